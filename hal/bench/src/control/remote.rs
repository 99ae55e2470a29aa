//! A client's end of the socket.

use std::collections::VecDeque;
use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::{path::Path, time::Duration};

use avbus_engine::{Command, Event};

use super::SeenTraffic;
use super::protocol::{self, Request, Response, VERSION};
use crate::connection::{Answer, Connection, Mode};
use crate::{Failure, Part, Result};

/// A bench greets at once; something else on the socket may never speak.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Remote {
    stream: BufReader<UnixStream>,
    /// Those that came while a reply was awaited.
    events: VecDeque<Event>,
}

impl Remote {
    pub fn connect(path: &Path) -> Result<Self, Failure> {
        let failure = |text: String| Failure::new(Part::Socket, text);
        let (name, broken) = (path.display(), |error: io::Error| failure(error.to_string()));
        let stream = UnixStream::connect(path).map_err(|error| {
            failure(match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
                    format!("no bench is running on {name}\n  hint: start one with `busctl serve --icd FILE`, or name its --socket")
                }
                _ => format!("cannot reach the bench on {name}: {error}"),
            })
        })?;
        stream.set_read_timeout(Some(GREETING_TIMEOUT)).map_err(broken)?;
        let mut remote = Self { stream: BufReader::new(stream), events: VecDeque::new() };
        match remote.read() {
            Ok(Response::Avbus(VERSION)) => {
                remote.stream.get_ref().set_read_timeout(None).map_err(broken).map(|()| remote)
            }
            Ok(Response::Avbus(other)) => Err(failure(format!(
                "the bench on {name} speaks version {other}, and this program {VERSION}"
            ))),
            _ => Err(failure(format!("no bench answers on {name}"))),
        }
    }

    fn write(&mut self, request: &Request) {
        // If the bench has gone, the next read finds that, and any last words that say why.
        let _ = protocol::write(self.stream.get_ref(), request);
    }

    fn read(&mut self) -> Result<Response, Failure> {
        match protocol::read(&mut self.stream).map_err(|_| Failure::stopped())? {
            Ok(Response::Failed(failure)) => Err(failure),
            Ok(response) => Ok(response),
            Err(_) => Err(Failure::unexpected_reply()),
        }
    }
}

impl Connection for Remote {
    fn request(&mut self, commands: Vec<Command>, mode: Mode) -> Result<Answer, Failure> {
        self.write(&if mode == Mode::Run { Request::Run(commands) } else { Request::DryRun(commands) });
        loop {
            match self.read()? {
                Response::Replies(replies) => return Ok(Ok(replies)),
                Response::Refused(refused) => return Ok(Err(refused)),
                Response::Event(event) => self.events.push_back(event),
                _ => return Err(Failure::unexpected_reply()),
            }
        }
    }

    fn next_event(&mut self) -> Result<Event, Failure> {
        match self.events.pop_front().map_or_else(|| self.read(), |event| Ok(Response::Event(event)))? {
            Response::Event(event) => Ok(event),
            _ => Err(Failure::unexpected_reply()),
        }
    }

    fn wait_for_stop(&mut self) {
        while self.read().is_ok() {}
    }

    fn close(mut self: Box<Self>) -> Result<(), Failure> {
        // The bench hangs up once it has ended this client's faults, so whoever comes next finds them gone.
        if self
            .stream
            .get_ref()
            .shutdown(Shutdown::Write)
            .and(self.stream.get_ref().set_read_timeout(Some(GREETING_TIMEOUT)))
            .is_ok()
        {
            self.wait_for_stop();
        }
        Ok(())
    }
}

/// Every frame and word of a running bench, whether or not its ICD knows them.
pub struct TrafficWatch(Remote);

impl TrafficWatch {
    /// Begins to watch the bench that listens on `socket`.
    pub fn connect(socket: impl AsRef<Path>) -> Result<Self> {
        let mut remote = Remote::connect(socket.as_ref())?;
        remote.write(&Request::Watch);
        Ok(Self(remote))
    }

    /// The next few milliseconds of traffic, which may hold none. There are no more once the bench has stopped.
    pub fn read(&mut self) -> Result<Option<SeenTraffic>> {
        match self.0.read() {
            Ok(Response::Traffic(traffic)) => Ok(Some(traffic)),
            Ok(_) => Err(Failure::unexpected_reply().into()),
            Err(failure) if failure.part == Part::Stopped => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }
}
