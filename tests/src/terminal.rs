//! A program in a pseudo-terminal, with an emulator that keeps its screen.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use pty_process::{Size, blocking::Pty};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use crate::process::PATIENCE;

/// The program is killed if this is dropped. Its output is read only while this is waited on, like a terminal that hangs.
pub struct Terminal {
    pty: Pty,
    child: Child,
    emulator: vt100::Parser,
    /// Every byte that it has written.
    pub received: Vec<u8>,
}

impl Terminal {
    /// Starts a program as `command` describes it.
    pub fn start(command: &Command, columns: u16, lines: u16) -> Self {
        let (pty, far_end) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(lines, columns)).unwrap();
        let mut program = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap())
            .env("TERM", "xterm-256color")
            .env_remove("NO_COLOR");
        for (name, value) in command.get_envs() {
            program = match value {
                Some(value) => program.env(name, value),
                None => program.env_remove(name),
            };
        }
        let emulator = vt100::Parser::new(lines.try_into().unwrap(), columns.try_into().unwrap(), 0);
        Self { pty, child: program.spawn(far_end).unwrap(), emulator, received: Vec::new() }
    }

    /// The program's process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What a user would see now.
    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    /// Sends keys.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.pty.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Changes the size of the window.
    pub fn resize(&mut self, columns: u16, lines: u16) -> &mut Self {
        self.emulator.set_size(lines.try_into().unwrap(), columns.try_into().unwrap());
        self.pty.resize(Size::new(lines, columns)).unwrap();
        self
    }

    /// Sends the program a signal.
    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    /// Takes what comes within a moment. Returns whether the program is still there.
    fn read(&mut self) -> bool {
        let moment = Timespec::try_from(Duration::from_millis(10)).unwrap();
        if poll(&mut [PollFd::new(&self.pty, PollFlags::IN)], Some(&moment)) == Ok(1) {
            let mut buffer = [0; 1 << 14];
            let Ok(length @ 1..) = self.pty.read(&mut buffer) else { return false };
            self.emulator.process(&buffer[..length]);
            self.received.extend(&buffer[..length]);
        }
        true
    }

    /// Lets it draw for a time.
    pub fn watch(&mut self, duration: Duration) -> &mut Self {
        let start = Instant::now();
        while start.elapsed() < duration && self.read() {}
        self
    }

    /// Waits until the text on the screen is `what`.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut is_so: impl FnMut(&str) -> bool) -> &mut Self {
        let start = Instant::now();
        while !is_so(&self.text()) {
            assert!(self.read() && start.elapsed() < PATIENCE, "never saw {what} on:\n{}", self.text());
        }
        self
    }

    /// The screen's lines, with one space between words.
    pub fn text(&self) -> String {
        let line = |line: String| Vec::from_iter(line.split_whitespace()).join(" ") + "\n";
        self.screen().rows(0, u16::MAX).map(line).collect()
    }

    /// Waits until a line has the `parts` in this order.
    #[track_caller]
    pub fn shows(&mut self, parts: &[&str]) -> &mut Self {
        let has_them = |line: &str| {
            parts.iter().try_fold(line, |rest: &str, part| Some(rest.split_once(part)?.1)).is_some()
        };
        self.until(&format!("{parts:?}"), |text| text.lines().any(has_them))
    }

    /// Waits until `text` is nowhere on the screen.
    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        self.until(&format!("no {text:?}"), |screen| !screen.contains(text))
    }

    /// Waits for the program's end, and asserts its exit status and that it left the terminal as it found it.
    #[track_caller]
    pub fn ends_with(&mut self, status: i32) -> &mut Self {
        self.watch(PATIENCE);
        assert!(!self.read(), "it goes on:\n{}", self.text());
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{}", self.text());
        assert!(tcgetattr(&self.pty).unwrap().local_modes.contains(LocalModes::ECHO | LocalModes::ICANON));
        assert!(!self.screen().alternate_screen() && !self.screen().hide_cursor());
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
