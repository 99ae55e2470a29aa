//! The bench's side of one connection. One thread listens, one answers and one passes on events, so that a client
//! which has gone is found even while the other two wait to write to it.

use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{thread, time::Duration};

use avbus_engine::Command;
use avbus_icd::{Reason, Refusal, time};
use crossbeam_channel::{Receiver, SendTimeoutError, Sender, bounded};
use rustix::net::SendFlags;

use super::protocol::{self, HEARTBEAT, LEASES, Request, Response, USUAL_LEASE, VERSION};
use super::watch;
use crate::connection::Mode;
use crate::run::Client;
use crate::{Failure, Part};

/// How long a client that has left is given to read the last words.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub(super) type Requests = Receiver<Result<Request, Refusal>>;

pub(super) struct Conversation {
    stream: UnixStream,
    /// Events wait while a request is being answered, so that no task finishes before its reply.
    turn: Mutex<()>,
    /// Held for a whole line.
    writing: Mutex<()>,
    client: Client,
    /// Whether the client is still there, and any second one that plays its scenarios.
    player: Mutex<(bool, Option<Arc<Client>>)>,
    why_given_up: OnceLock<Failure>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Conversation {
    pub fn new(stream: UnixStream, client: Client) -> Self {
        let (turn, writing, why_given_up) = Default::default();
        Self { stream, turn, writing, client, player: Mutex::new((true, None)), why_given_up }
    }

    pub fn run(&self) {
        if self.say(&Response::Avbus(VERSION)).is_err() {
            return;
        }
        // The last two never carry anything: each is cut off when its thread ends.
        let ((queue, requests), (answering, answered), (telling, told)) =
            (bounded(1), bounded::<()>(0), bounded::<()>(0));
        thread::scope(|scope| {
            let answer = move || drop((self.answer_all(&requests), answering));
            let tell = move || drop((self.pass_on_events(), telling));
            let spawned = (thread::Builder::new().spawn_scoped(scope, answer))
                .and_then(|_| thread::Builder::new().spawn_scoped(scope, tell));
            let patience = spawned.map_or(Duration::ZERO, |_| self.listen(queue));

            std::mem::take(&mut *lock(&self.player)).1.inspect(|player| player.leave());
            // One that has only closed its sending side still gets its answers.
            let _ = answered.recv_timeout(patience);
            self.client.leave();
            let _ = told.recv_timeout(LAST_WORDS);
            let _ = self.stream.shutdown(Shutdown::Both);
        });
    }

    /// Reads until the client has gone. Returns how long its last requests may yet take.
    fn listen(&self, queue: Sender<Result<Request, Refusal>>) -> Duration {
        let (mut input, mut lease) = (BufReader::new(&self.stream), Duration::from_nanos(USUAL_LEASE));
        let _ = self.stream.set_read_timeout(Some(lease));
        let offence = loop {
            let request = match protocol::read(&mut input) {
                Ok(None) => {
                    self.echo();
                    continue;
                }
                Ok(Some(Ok(Request::Lease(asked)))) if !LEASES.contains(&asked) => {
                    Err(protocol::bad_lease(&time::show(asked)))
                }
                Ok(Some(Ok(Request::Lease(asked)))) => {
                    lease = Duration::from_nanos(asked);
                    let _ = self.stream.set_read_timeout(Some(lease));
                    Ok(Request::Lease(asked))
                }
                Ok(Some(request)) => request.map_err(|error| {
                    Refusal::new(Reason::Syntax, format!("the request makes no sense: {error}"))
                }),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break "said nothing",
                Err(_) => return lease,
            };
            match queue.send_timeout(request, lease) {
                Ok(()) => {}
                Err(SendTimeoutError::Timeout(_)) => break "took no answer",
                Err(SendTimeoutError::Disconnected(_)) => return Duration::ZERO,
            }
        };
        let lease = time::show(time::from_duration(lease));
        let message = format!("the bench gave this client up and ended its faults: it {offence} for {lease}");
        let _ = self.why_given_up.set(Failure::new(Part::Socket, message));
        Duration::ZERO
    }

    /// Never waits: if it would have to, the client has something to read anyway.
    fn echo(&self) {
        if let Ok(_line) = self.writing.try_lock() {
            let _ = rustix::net::send(&self.stream, HEARTBEAT, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
        }
    }

    pub fn say(&self, response: &Response) -> io::Result<()> {
        let _line = lock(&self.writing);
        protocol::write(&self.stream, response)
    }

    /// A client of its own for one play, which leaves at once if this one goes.
    pub fn new_player(&self) -> Result<Arc<Client>, Failure> {
        let player = Arc::new(self.client.hub.join()?);
        match &mut *lock(&self.player) {
            (true, slot) => Ok(slot.insert(player).clone()),
            (false, _) => Err(Failure::new(Part::Socket, "the client has closed its side of the connection")),
        }
    }

    fn answer_all(&self, requests: &Requests) -> io::Result<()> {
        for request in requests {
            let response = match request {
                Ok(Request::Run(commands)) => self.carry_out(commands, Mode::Run).map(|()| None)?,
                Ok(Request::DryRun(commands)) => self.carry_out(commands, Mode::DryRun).map(|()| None)?,
                Ok(Request::Watch) => {
                    watch::stream(&self.client.hub, |seen| self.say(&Response::Traffic(seen)))
                        .map(|()| None)?
                }
                Ok(Request::Lease(lease)) => Some(Response::Lease(lease)),
                Ok(Request::Play(play)) => Some(play.perform(self, requests)),
                Ok(Request::Consent(_)) => {
                    Some(Response::refusal(Refusal::new(Reason::Conflict, "no prompt waits for consent")))
                }
                Err(refusal) => Some(Response::refusal(refusal)),
            };
            response.iter().try_for_each(|response| self.say(response))?;
        }
        Ok(())
    }

    fn carry_out(&self, commands: Vec<Command>, mode: Mode) -> io::Result<()> {
        let _turn = lock(&self.turn);
        self.say(&match self.client.request(commands, mode) {
            Ok(answer) => answer.map_or_else(Response::Refused, Response::Replies),
            Err(failure) => self.last_words(failure),
        })
    }

    pub fn last_words(&self, failure: Failure) -> Response {
        Response::Failed(self.why_given_up.get().cloned().unwrap_or(failure))
    }

    fn pass_on_events(&self) -> io::Result<()> {
        loop {
            let response = self.client.next_event().map_or_else(|why| self.last_words(why), Response::Event);
            let _turn = lock(&self.turn);
            if self.say(&response).is_err() || matches!(response, Response::Failed(_)) {
                return self.stream.shutdown(Shutdown::Both);
            }
        }
    }
}
