//! Emulated boards on pseudo-terminals, where a bench opens them like real ones.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use avbus_bridge::POLL_MICROS;
use avbus_icd::{Nanos, time::MICROSECOND};
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, ioctl_tiocnxcl, tcgetattr, tcsetattr};

use super::emulated_boards;
use crate::Clock;

/// A board's end of a serial port. Dropping it is like unplugging the board.
pub struct Pty {
    /// What a bench opens.
    pub device: PathBuf,
    near: File,
    /// Without it, the near end would hang up whenever no bench is there.
    far: OwnedFd,
}

impl Pty {
    /// Makes a new one.
    pub fn open() -> io::Result<Self> {
        let near = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        unlockpt(&near)?;
        rustix::io::ioctl_fionbio(&near, true)?;
        let device = PathBuf::from(&*ptsname(&near, Vec::new())?.to_string_lossy());
        let far = rustix::fs::open(&device, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        let mut settings = tcgetattr(&far)?;
        settings.make_raw();
        tcsetattr(&far, OptionalActions::Now, &settings)?;
        Ok(Self { device, near: near.into(), far })
    }

    /// Adds to `bytes` all that the bench has written.
    pub fn read(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        if let Err(error) = (&self.near).read_to_end(bytes)
            && error.kind() != ErrorKind::WouldBlock
        {
            return Err(error);
        }
        // A real port forgets at its last close that it was exclusive. This one is never closed.
        if !bytes.is_empty() {
            ioctl_tiocnxcl(&self.far)?;
        }
        Ok(())
    }

    /// Gives the bench as many of `bytes` as there is room for, and returns how many.
    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        match (&self.near).write(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            written => written,
        }
    }
}

/// Runs one of the [`emulated_boards`] on each of `ptys`, for as long as `go_on` says at each time.
pub fn emulate(ptys: &[Pty], go_on: impl Fn(Nanos) -> bool) -> io::Result<()> {
    let (clock, mut boards) = (Clock::start(), emulated_boards(ptys.len()));
    let mut wakers: Vec<_> = ptys.iter().map(|pty| PollFd::new(&pty.near, PollFlags::IN)).collect();
    let micros = || clock.now() / MICROSECOND;
    let (mut next_poll, mut bytes) = (0, Vec::new());
    while go_on(clock.now()) {
        clock.wait(next_poll * MICROSECOND, &mut wakers)?;
        let woken = micros();
        for (board, pty) in boards.iter_mut().zip(ptys) {
            bytes.clear();
            pty.read(&mut bytes)?;
            board.receive(micros(), &bytes);
        }
        // Hardware does not stall with this machine, so every poll that was missed is made up for.
        while next_poll <= woken {
            boards.iter_mut().for_each(|board| board.poll(next_poll));
            next_poll += POLL_MICROS;
        }
        for (board, pty) in boards.iter_mut().zip(ptys) {
            while let output @ [_, ..] = board.output(micros())
                && let count @ 1.. = pty.write(output)?
            {
                board.sent(count);
            }
        }
    }
    Ok(())
}
