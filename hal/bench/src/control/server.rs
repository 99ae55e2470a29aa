//! The bench's end of the socket. Each client has threads of its own, so a slow one holds up nobody.

use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::{thread, time::Duration};

use avbus_engine::Refused;
use avbus_icd::{Reason, Refusal};
use crossbeam_channel::{Receiver, Sender, bounded};
use rustix::io::Errno;

use super::protocol::{self, Request, Response, VERSION};
use super::{Listener, watch};
use crate::connection::Mode;
use crate::run::{Client, Hub, Worker};
use crate::{Failure, Part};

/// How long a bench that stops waits for its clients to be told why.
const FAREWELL: Duration = Duration::from_millis(200);

/// Accepts clients until it is dropped.
pub(crate) struct Server {
    listener: Option<Listener>,
    /// Cut off once the last of its threads has ended.
    threads: Receiver<()>,
}

impl Server {
    pub fn start(listener: Listener, hub: Arc<Hub>) -> Result<Self, Failure> {
        let socket = listener.socket.try_clone().map_err(|error| Failure::new(Part::Socket, error))?;
        let (running, threads) = bounded(0);
        Worker::spawn("control", move || {
            accept_all(&socket, &hub, &running);
            Ok(())
        })?;
        Ok(Self { listener: Some(listener), threads })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener = None;
        let _ = self.threads.recv_timeout(FAREWELL);
    }
}

fn accept_all(socket: &UnixListener, hub: &Arc<Hub>, running: &Sender<()>) {
    for stream in socket.incoming() {
        match stream {
            Ok(stream) => {
                let (hub, running) = (hub.clone(), running.clone());
                // With no thread to be had, the client finds its connection closed.
                let _ = Worker::spawn("client", move || {
                    let _running = running;
                    Conversation { stream: &stream, writing: Mutex::new(()), client: hub.join()? }.run();
                    Ok(())
                });
            }
            Err(error) if Errno::from_io_error(&error) == Some(Errno::INVAL) => return,
            // Out of descriptors, until some client goes.
            Err(_) => thread::sleep(Duration::from_millis(10)),
        }
    }
}

struct Conversation<'a> {
    stream: &'a UnixStream,
    /// Events wait while a request is being answered, so that no task finishes before its reply.
    writing: Mutex<()>,
    client: Client,
}

impl Conversation<'_> {
    fn run(&self) {
        if protocol::write(self.stream, &Response::Avbus(VERSION)).is_err() {
            return;
        }
        thread::scope(|scope| {
            if thread::Builder::new().spawn_scoped(scope, || self.pass_on_events()).is_ok() {
                // It ends with an error either way: the client has gone, or the bench has.
                let _ = self.answer_requests();
            }
            self.client.leave();
        });
    }

    fn respond(&self, response: impl FnOnce() -> Response) -> io::Result<()> {
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        protocol::write(self.stream, &response())
    }

    fn answer_requests(&self) -> io::Result<()> {
        let mut input = BufReader::new(self.stream);
        loop {
            let (commands, mode) = match protocol::read(&mut input)? {
                Ok(Request::Run(commands)) => (commands, Mode::Run),
                Ok(Request::DryRun(commands)) => (commands, Mode::DryRun),
                Ok(Request::Watch) => {
                    return watch::stream(&self.client.hub, |seen| self.respond(|| Response::Traffic(seen)));
                }
                Err(error) => {
                    let refusal =
                        Refusal::new(Reason::Syntax, format!("the request makes no sense: {error}"));
                    self.respond(|| Response::Refused(vec![Refused { index: 0, refusal }]))?;
                    continue;
                }
            };
            self.respond(|| match self.client.request(commands, mode) {
                Ok(answer) => answer.map_or_else(Response::Refused, Response::Replies),
                Err(failure) => Response::Failed(failure),
            })?;
        }
    }

    fn pass_on_events(&self) {
        loop {
            let response = self.client.next_event().map_or_else(Response::Failed, Response::Event);
            let last = matches!(response, Response::Failed(_));
            if self.respond(|| response).is_err() || last {
                let _ = self.stream.shutdown(Shutdown::Both);
                return;
            }
        }
    }
}
