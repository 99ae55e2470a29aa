//! The firmware's release image in the emulator, on a PTY and in lockstep with `busctl`.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use avbus::drivers::bridge::Pty;
use serde_json::{Value, json};

use crate::MS;
use crate::process::{Background, Desk, Ran, wait_until};
use crate::scope::Scope;

/// What `firmware/build` makes.
pub const IMAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../firmware/avbus-bridge.uf2");
const EMULATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../firmware/emulator/main.js");

/// An emulated board with its pins looped back. In the desk's folder its device is `./pico`.
pub struct Pico<'a> {
    desk: &'a Desk,
    node: Child,
    answers: BufReader<ChildStdout>,
    pty: Pty,
    clock: UnixListener,
    /// The emulator's answer to the last step.
    pub state: Value,
    /// All that it was sent on its serial port.
    pub heard: Vec<u8>,
    /// When the last `busctl` began.
    pub origin: u64,
}

impl<'a> Pico<'a> {
    /// Powers it up with `image` in its flash, and lets USB settle.
    pub fn start(desk: &'a Desk, image: impl AsRef<Path>) -> Self {
        let mut node = Command::new("node");
        node.args([EMULATOR.as_ref(), image.as_ref(), &desk.path("edges")]);
        let mut node = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("cannot run node");
        let (answers, pty) = (BufReader::new(node.stdout.take().unwrap()), Pty::open().unwrap());
        std::os::unix::fs::symlink(&pty.device, desk.path("pico")).unwrap();
        let clock = UnixListener::bind(desk.path("clock")).unwrap();
        clock.set_nonblocking(true).unwrap();
        let mut pico = Self {
            desk,
            node,
            answers,
            pty,
            clock,
            state: json!({ "now": 0 }),
            heard: Vec::new(),
            origin: 0,
        };
        pico.idle(15 * MS);
        pico
    }

    /// One of the numbers in its `state`.
    pub fn number(&self, name: &str) -> u64 {
        self.state[name].as_u64().unwrap()
    }

    /// Nanoseconds since the power came on.
    pub fn now(&self) -> u64 {
        self.number("now")
    }

    /// Runs one step, as the emulator's `main.js` describes them.
    pub fn step(&mut self, mut step: Value) {
        let (mut input, mut answer) = (Vec::new(), String::new());
        self.pty.read(&mut input).unwrap();
        step["input"] = hex::encode(&input).into();
        self.heard.extend(input);
        self.node.stdin.as_ref().unwrap().write_all(format!("{step}\n").as_bytes()).unwrap();
        self.answers.read_line(&mut answer).unwrap();
        self.state = serde_json::from_str(&answer).expect("the emulator has ended");
        self.pty.write(&hex::decode(self.state["output"].as_str().unwrap()).unwrap()).unwrap();
    }

    /// Lets it run with no host.
    pub fn idle(&mut self, duration: u64) {
        let until = self.now() + duration;
        while self.now() < until {
            self.step(json!({ "until": until }));
        }
    }

    /// Runs `busctl` on this board's clock.
    pub fn busctl(&mut self, arguments: &str) -> Ran {
        self.busctl_with(arguments, |_, _| ())
    }

    /// The same, with a look at both after every step.
    pub fn busctl_with(&mut self, arguments: &str, mut look: impl FnMut(&mut Self, &Background)) -> Ran {
        let mut busctl = Background::start(&mut self.desk.command(&format!("{arguments} --clock clock")));
        let mut connection = None;
        wait_until("busctl connects", || {
            connection = self.clock.accept().ok();
            connection.is_some() || busctl.has_ended()
        });
        self.origin = self.now();
        let mut deadline = [0; 8];
        while let Some((socket, _)) = &mut connection
            && socket.read_exact(&mut deadline).is_ok()
        {
            self.step(json!({ "until": self.origin + u64::from_le_bytes(deadline) }));
            look(self, &busctl);
            // It may have been killed.
            let _ = socket.write_all(&(self.now() - self.origin).to_le_bytes());
        }
        busctl.join()
    }

    /// What its pins have done so far.
    pub fn scope(&self) -> Scope {
        Scope::read(&self.desk.path("edges"))
    }
}

impl Drop for Pico<'_> {
    fn drop(&mut self) {
        let _ = self.node.kill().and_then(|()| self.node.wait());
    }
}
