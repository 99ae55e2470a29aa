//! `busctl dump`

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use avbus::Result;
use avbus::control::{SeenPacket, TrafficWatch};
use avbus::icd::Nanos;
use avbus::verbs::duration;
use clap::Args;

use super::recordings::{ReadOptions, conclude};
use crate::output::{SUCCESS, message};
use crate::{Context, Output};

/// After so many lines of a capture, it looks whether anybody still reads them.
const FLUSH_LINES: usize = 1024;

#[derive(Args)]
#[command(mut_arg("icd", |icd| icd.requires("capture")), mut_arg("bench", |bench| bench.requires("capture")))]
pub struct Dump {
    /// A capture to show in place of the running bench; - is standard input
    capture: Option<PathBuf>,
    /// Stop after this many frames and words
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// Stop after this time
    #[arg(long = "for", value_name = "D", value_parser = duration)]
    duration: Option<Nanos>,
    /// Show every byte too
    #[arg(long)]
    hex: bool,
    #[command(flatten)]
    read: ReadOptions,
}

fn show(packet: &SeenPacket, with_bytes: bool, output: &mut Output) {
    output.report(packet);
    if with_bytes {
        output.line(format_args!("{:12} {}", "", hex::encode(&packet.bytes)));
    }
}

impl Dump {
    pub fn run(mut self, context: Context, output: &mut Output) -> Result<u8> {
        match self.capture.take() {
            Some(path) => self.read(&path, context, output),
            None => self.watch(&context, output),
        }
    }

    fn read(self, path: &Path, context: Context, output: &mut Output) -> Result<u8> {
        let (capture, mut shown, mut start) = (self.read.capture(path, true), 0, None);
        let summary = self.read.apply(context.builder).dump(capture, |packet| {
            if let Some(packet) = &packet {
                let elapsed = packet.time.saturating_sub(*start.get_or_insert(packet.time));
                if self.count == Some(0) || self.duration.is_some_and(|duration| elapsed >= duration) {
                    return ControlFlow::Break(());
                }
                show(packet, self.hex, output);
                shown += 1;
            }
            let has_no_reader = (packet.is_none() || shown % FLUSH_LINES == 0) && !output.flush();
            if has_no_reader || self.count == Some(shown) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        Ok(if output.flush() { conclude(&summary) } else { SUCCESS })
    }

    fn watch(self, context: &Context, output: &mut Output) -> Result<u8> {
        let mut watch = TrafficWatch::connect(context.socket()?)?;
        let (mut left, mut end) = (self.count.unwrap_or(usize::MAX), None);
        while let Some(traffic) = watch.read()? {
            let end = *end.get_or_insert_with(|| {
                message("watching; times are seconds since the bench began");
                self.duration.map_or(Nanos::MAX, |duration| traffic.until + duration)
            });
            for packet in traffic.packets.iter().filter(|packet| packet.time < end).take(left) {
                show(packet, self.hex, output);
                left -= 1;
            }
            if traffic.skipped > 0 {
                message(format_args!(
                    "{} frames and words are not shown: this output is too slow",
                    traffic.skipped
                ));
            }
            if !output.flush() || left == 0 || traffic.until >= end {
                break;
            }
        }
        Ok(SUCCESS)
    }
}
