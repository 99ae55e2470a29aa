//! `busctl bridge`

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use avbus::drivers::bridge::{self, CHANNELS, Image, Link, Pty};
use avbus::drivers::{Clock, DriverError};
use avbus::icd::Nanos;
use avbus::verbs::duration;
use avbus::{Reason, Refusal, Result, Verdict};
use clap::{Args, Subcommand, builder::RangedU64ValueParser};
use serde_json::json;

use crate::Output;
use crate::options::stop_on_signals;
use crate::output::{SUCCESS, exit_status, message};

/// Twice a UF2 file for the largest flash that an RP2040 can have.
const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Subcommand)]
pub enum Bridge {
    /// Show the boards that are plugged in; none is opened
    List,
    /// Copy firmware to a Pico that was plugged in with its BOOTSEL button held
    Flash {
        /// The firmware, as `firmware/build` makes it
        #[arg(value_name = "FILE.uf2")]
        file: PathBuf,
        /// A name for `bridge:SERIAL:tx0`, which the board keeps through later flashing
        #[arg(long, value_name = "NAME")]
        serial: Option<String>,
        /// Where its drive is mounted [default: the only one]
        #[arg(long, value_name = "FOLDER")]
        drive: Option<PathBuf>,
    },
    /// Send good and faulty words through loopback cables, from each txN to rxN
    Selftest {
        #[command(flatten)]
        board: Board,
        /// Test only this channel; repeat it for several
        #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(..CHANNELS as u64))]
        channel: Vec<usize>,
    },
    /// Show what a board remembers since it started
    Log(Board),
    /// Run a board without hardware, its transmitters looped back, and print its device
    Emulate {
        /// Run two, each one's transmitters wired to the other's receivers
        #[arg(long)]
        pair: bool,
        /// Stop after this time
        #[arg(long = "for", value_name = "D", value_parser = duration)]
        duration: Option<Nanos>,
    },
    /// Turn the firmware's ELF file into a UF2 file
    Pack {
        /// What the linker made
        elf: PathBuf,
        /// The UF2 file
        #[arg(long, value_name = "FILE.uf2")]
        out: PathBuf,
    },
}

#[derive(Args)]
pub struct Board {
    /// Its device or its serial number [default: the only one]
    board: Option<String>,
    /// Follow the clock of the emulator at this socket
    #[arg(long, value_name = "SOCKET")]
    clock: Option<PathBuf>,
}

impl Board {
    fn open(&self) -> Result<Link> {
        let device = bridge::find(self.board.as_deref())?;
        let clock = self.clock.as_deref().map_or_else(|| Ok(Clock::start()), Clock::follow)?;
        Ok(Link::open(&device, clock)?)
    }
}

impl Bridge {
    pub fn run(self, output: &mut Output) -> Result<u8> {
        match self {
            Self::List => list(output)?,
            Self::Flash { file, serial, drive } => {
                let mut image = read_image(&file, Image::from_uf2)?;
                serial.map(|serial| image.set_serial(&serial)).transpose()?;
                let drive = bridge::flash(&image, drive.as_deref())?;
                output.line(format_args!("copied to {}; the board restarts by itself", drive.display()));
                output.data(json!({ "drive": drive.to_string_lossy() }));
            }
            Self::Selftest { board, channel } => return selftest(board.open()?, &channel, output),
            Self::Log(board) => {
                for (micros, event) in board.open()?.log()? {
                    let time = micros as f64 / 1e6;
                    output.line(format_args!("{time:12.6}  {event}"));
                    output.data(json!({ "time": time, "event": event.to_string() }));
                }
            }
            Self::Emulate { pair, duration } => emulate(if pair { 2 } else { 1 }, duration, output)?,
            Self::Pack { elf, out } => {
                let image = read_image(&elf, Image::from_elf)?;
                let failed = |cause| DriverError::Io { device: out.display().to_string(), cause };
                fs::write(&out, image.to_uf2()).map_err(failed)?;
                output.line(format_args!("{}: {} KiB of flash", out.display(), image.size() / 1024));
                output.data(json!({ "file": out.to_string_lossy(), "flash": image.size() }));
            }
        }
        Ok(SUCCESS)
    }
}

fn list(output: &mut Output) -> Result<()> {
    let (boards, drives) = (bridge::attached()?, bridge::bootsel_drives());
    if boards.is_empty() && drives.is_empty() {
        message("no bridge is plugged in; `busctl bridge emulate` makes one to try things on");
    }
    boards
        .iter()
        .for_each(|board| output.line(format_args!("{}  serial {}", board.device.display(), board.serial)));
    drives.iter().for_each(|drive| output.line(format_args!("{}  waiting for firmware", drive.display())));
    let boards = boards
        .iter()
        .map(|board| json!({ "device": board.device.to_string_lossy(), "serial": board.serial }));
    let drives = drives.iter().map(|drive| drive.to_string_lossy());
    output.data(json!({ "boards": Vec::from_iter(boards), "drives": Vec::from_iter(drives) }));
    Ok(())
}

fn read_image(path: &Path, parse: fn(&[u8]) -> Result<Image, Refusal>) -> Result<Image, Refusal> {
    let mut bytes = Vec::new();
    let image = match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
    {
        Ok(size) if size as u64 <= MAX_FILE_BYTES => parse(&bytes),
        Ok(_) => Err(Refusal::new(Reason::OutOfRange, "it is larger than any firmware")),
        Err(error) => Err(Refusal::new(Reason::Unknown, format!("it cannot be read: {error}"))),
    };
    image.map_err(|mut refusal| {
        refusal.message = format!("{}: {}", path.display(), refusal.message);
        refusal
    })
}

fn selftest(mut link: Link, chosen: &[usize], output: &mut Output) -> Result<u8> {
    let channels: Vec<_> =
        (0..CHANNELS).filter(|channel| chosen.is_empty() || chosen.contains(channel)).collect();
    let results = link.selftest(&channels)?;
    let mut loops = Vec::new();
    for bridge::LoopResult { channel, speed, words, problem } in &results {
        let (verdict, seen) = match problem {
            Some(problem) => (Verdict::Fail, problem.clone()),
            None => (Verdict::Pass, format!("{words} good and faulty words came back as they went")),
        };
        output.line(format_args!("{verdict}  tx{channel} to rx{channel} at {speed:>6} bit/s: {seen}"));
        loops.push(json!({ "channel": channel, "speed": speed, "verdict": verdict, "seen": seen }));
    }
    let passed = results.iter().filter(|result| result.problem.is_none()).count();
    let verdict = if passed == results.len() { Verdict::Pass } else { Verdict::Fail };
    let board = if link.is_emulated() { "emulated" } else { "real" };
    output.line(format_args!("{verdict}: {passed} of {} loops passed [{board} board]", results.len()));
    output.data(json!({ "verdict": verdict, "board": board, "loops": loops }));
    Ok(exit_status(verdict))
}

fn emulate(boards: usize, duration: Option<Nanos>, output: &mut Output) -> Result<()> {
    let failed = |cause| DriverError::Io { device: "the emulated board".into(), cause };
    let stop = stop_on_signals()?;
    let ptys = (0..boards).map(|_| Pty::open()).collect::<Result<Vec<_>, _>>().map_err(failed)?;
    ptys.iter().for_each(|pty| output.line(pty.device.display()));
    output.data(json!({ "devices": Vec::from_iter(ptys.iter().map(|pty| pty.device.to_string_lossy())) }));
    output.flush();
    let wiring = if boards == 1 { "its own rxN" } else { "rxN of the other" };
    message(format_args!("emulating; each txN is wired to {wiring}"));
    let go_on = |now| !stop.load(Ordering::Relaxed) && duration.is_none_or(|end| now < end);
    Ok(bridge::emulate(&ptys, go_on).map_err(failed)?)
}
