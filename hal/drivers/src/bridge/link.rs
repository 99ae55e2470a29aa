//! A session on a serial port.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use avbus_bridge::Event;
use rustix::event::{PollFd, PollFlags};
use serialport::{ClearBuffer, SerialPort, TTYPort};

use super::{BridgeError, Session};
use crate::{Clock, DriverError};

/// USB ignores it.
const BAUD_RATE: u32 = 115_200;
/// A flood is read in this many pieces at a time, so that sending goes on between them.
const READS_PER_TURN: usize = 16;

/// An open board. No other program can use it meanwhile.
pub struct Link {
    device: PathBuf,
    /// It holds the settings and the lock.
    port: TTYPort,
    /// The same port, for I/O that never blocks.
    pub(super) file: Arc<File>,
    pub(super) clock: Clock,
    pub(super) session: Session,
}

impl Link {
    /// Greets the board and learns its clock. Its lines stay off.
    pub fn open(device: &Path, clock: Clock) -> Result<Self, DriverError> {
        let (file, port) =
            open_port(device).map_err(|cause| DriverError::Bridge { device: device.into(), cause })?;
        let session = Session::new(clock.epoch().subsec_nanos());
        let mut link = Self { device: device.into(), port, file: file.into(), clock, session };
        while !link.session.is_ready() {
            link.wait()?;
        }
        Ok(link)
    }

    /// Whether it has no real lines.
    pub fn is_emulated(&self) -> bool {
        self.session.is_emulated() || self.clock.is_emulated()
    }

    /// What the board remembers, each with its time in microseconds since the board started.
    pub fn log(&mut self) -> Result<Vec<(u64, Event)>, DriverError> {
        loop {
            match self.session.log(self.clock.now()) {
                Some(log) => return Ok(log),
                None => self.wait()?,
            }
        }
    }

    /// Lets time pass until there is something to do, and does it.
    pub(super) fn wait(&mut self) -> Result<(), DriverError> {
        let waited = self.clock.wait(self.session.next_turn(), &mut [PollFd::new(&self.file, PollFlags::IN)]);
        waited.map_err(|error| self.blame(BridgeError::Clock(error)))?;
        self.exchange()
    }

    /// Reads what the board has sent, and writes what is due.
    pub(super) fn exchange(&mut self) -> Result<(), DriverError> {
        let exchanged =
            self.read().and_then(|()| self.session.take_turn(self.clock.now())).and_then(|()| self.write());
        exchanged.map_err(|cause| self.blame(cause))
    }

    fn blame(&mut self, cause: BridgeError) -> DriverError {
        // Closing a port waits for its output, which a board in trouble may never take.
        let _ = self.port.clear(ClearBuffer::Output);
        DriverError::Bridge { device: self.device.clone(), cause }
    }

    fn read(&mut self) -> Result<(), BridgeError> {
        let mut bytes = [0; 2048];
        for _ in 0..READS_PER_TURN {
            match (&*self.file).read(&mut bytes) {
                Ok(0) => return Err(BridgeError::Unplugged(io::Error::other("its port has hung up"))),
                Ok(count) => self.session.receive(self.clock.now(), &bytes[..count])?,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(BridgeError::Unplugged(error)),
            }
        }
        Ok(())
    }

    fn write(&mut self) -> Result<(), BridgeError> {
        let output = self.session.output();
        if !output.is_empty() {
            match (&*self.file).write(output) {
                Ok(count) => drop(output.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(BridgeError::Unplugged(error)),
            }
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // A board that misses this stops by itself.
        if self.session.is_ready() {
            self.session.end(self.clock.now());
            let _ = self.write();
        }
    }
}

fn open_port(device: &Path) -> Result<(File, TTYPort), BridgeError> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let file =
        File::options().read(true).write(true).custom_flags(flags).open(device).map_err(
            |error| match error.kind() {
                ErrorKind::PermissionDenied => BridgeError::Permission,
                ErrorKind::ResourceBusy => BridgeError::Busy,
                _ => BridgeError::Open(error),
            },
        )?;
    match serialport::new(device.to_string_lossy(), BAUD_RATE).open_native() {
        Ok(port) => Ok((file, port)),
        // That is how it reports a lock, and the device has just been seen to exist.
        Err(error) if error.kind() == serialport::ErrorKind::NoDevice => Err(BridgeError::Busy),
        Err(error) => Err(BridgeError::Open(error.into())),
    }
}
