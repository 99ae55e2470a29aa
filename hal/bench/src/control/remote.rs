//! A client's end of the socket.

use std::collections::VecDeque;
use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use avbus_engine::{Command, Event};
use avbus_icd::{Nanos, time};
use crossbeam_channel::{RecvTimeoutError, Sender, bounded};

use super::SeenTraffic;
use super::protocol::{self, HEARTBEAT, LEASES, Request, Response, USUAL_LEASE, VERSION};
use crate::connection::{Answer, Connection, Mode};
use crate::run::Worker;
use crate::{Failure, Part, Result};

const LEASE_VARIABLE: &str = "AVBUS_LEASE";
const BEATS_PER_LEASE: u32 = 5;

pub(crate) struct Remote {
    path: PathBuf,
    input: BufReader<UnixStream>,
    /// Shared with the thread that sends the heartbeats.
    output: Arc<Mutex<UnixStream>>,
    /// That thread ends when this is dropped.
    _beating: Sender<()>,
    lease: Nanos,
    /// Those that came while a reply was awaited.
    events: VecDeque<Event>,
    /// Why nothing more can be read.
    ended: Option<Failure>,
}

fn failure(text: impl ToString) -> Failure {
    Failure::new(Part::Socket, text)
}

fn wanted_lease() -> Result<Nanos> {
    let Some(text) = std::env::var(LEASE_VARIABLE).ok().filter(|text| !text.is_empty()) else {
        return Ok(USUAL_LEASE);
    };
    let lease = time::parse(&text).ok().filter(|lease| LEASES.contains(lease));
    Ok(lease.ok_or_else(|| protocol::bad_lease(&format!("{LEASE_VARIABLE}={text}")))?)
}

impl Remote {
    pub fn connect(path: &Path) -> Result<Self> {
        let (name, lease) = (path.display(), wanted_lease()?);
        let stream = UnixStream::connect(path).map_err(|error| {
            failure(match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
                    format!("no bench is running on {name}\n  hint: start one with `busctl serve --icd FILE`, or name its --socket")
                }
                _ => format!("cannot reach the bench on {name}: {error}"),
            })
        })?;
        let patience = Duration::from_nanos(lease);
        let limited = stream.set_read_timeout(Some(patience)).and(stream.set_write_timeout(Some(patience)));
        let output = Arc::new(Mutex::new(limited.and(stream.try_clone()).map_err(failure)?));
        let (_beating, stop) = bounded(0);
        let (input, events) = (BufReader::new(stream), VecDeque::new());
        let mut remote =
            Self { path: path.into(), input, output: output.clone(), _beating, lease, events, ended: None };
        remote.greet()?;

        // A test may compute, or wait for its operator, for any time.
        Worker::spawn("heartbeat", move || {
            while stop.recv_timeout(patience / BEATS_PER_LEASE) == Err(RecvTimeoutError::Timeout) {
                let _ = output.lock().unwrap_or_else(PoisonError::into_inner).write_all(HEARTBEAT);
            }
            Ok(())
        })?;
        Ok(remote)
    }

    fn greet(&mut self) -> Result<(), Failure> {
        let (greeting, name) = (self.read(), self.path.display());
        match greeting {
            Ok(Response::Avbus(VERSION)) if self.lease == USUAL_LEASE => Ok(()),
            Ok(Response::Avbus(VERSION)) => {
                self.write(&Request::Lease(self.lease));
                self.read().map(drop)
            }
            Ok(Response::Avbus(other)) => Err(failure(format!(
                "the bench on {name} speaks version {other}, and this program {VERSION}"
            ))),
            _ => Err(failure(format!(
                "no bench answers on {name}\n  hint: if that socket is forwarded, see that one runs at its far end"
            ))),
        }
    }

    pub(super) fn write(&mut self, request: &Request) {
        let output = self.output.lock().unwrap_or_else(PoisonError::into_inner);
        // If the bench has gone, the next read finds that, and any last words that say why.
        if protocol::write(&*output, request).is_err() {
            let _ = output.shutdown(Shutdown::Both);
        }
    }

    fn read(&mut self) -> Result<Response, Failure> {
        loop {
            self.ended.clone().map_or(Ok(()), Err)?;
            let (line, name) = (protocol::read(&mut self.input), self.path.display());
            self.ended = Some(match line {
                Ok(None) => continue,
                Ok(Some(Ok(Response::Failed(failure)))) => failure,
                Ok(Some(Ok(response))) => return Ok(response),
                Ok(Some(Err(_))) => Failure::unexpected_reply(),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => failure(format!(
                    "nothing has come from the bench on {name} for {}, so the connection is given up",
                    time::show(self.lease)
                )),
                Err(_) => {
                    failure(format!("the bench has stopped, or the connection through {name} is broken"))
                }
            });
            // Or the heartbeats would keep this client's faults alive.
            let _ = self.input.get_ref().shutdown(Shutdown::Both);
        }
    }

    /// The next thing that is no event.
    pub(super) fn answer(&mut self) -> Result<Response, Failure> {
        loop {
            match self.read()? {
                Response::Event(event) => self.events.push_back(event),
                other => return Ok(other),
            }
        }
    }
}

impl Connection for Remote {
    fn request(&mut self, commands: Vec<Command>, mode: Mode) -> Result<Answer, Failure> {
        self.write(&if mode == Mode::Run { Request::Run(commands) } else { Request::DryRun(commands) });
        match self.answer()? {
            Response::Replies(replies) => Ok(Ok(replies)),
            Response::Refused(refused) => Ok(Err(refused)),
            _ => Err(Failure::unexpected_reply()),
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

    fn as_remote(&mut self) -> Option<&mut Remote> {
        Some(self)
    }

    fn close(mut self: Box<Self>) -> Result<(), Failure> {
        // The bench hangs up once it has ended this client's faults, so whoever comes next finds them gone.
        if self.input.get_ref().shutdown(Shutdown::Write).is_ok() {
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
