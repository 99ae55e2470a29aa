//! `busctl dump`

use avbus::Result;
use avbus::control::TrafficWatch;
use avbus::icd::Nanos;
use avbus::verbs::duration;
use clap::Args;

use crate::output::{SUCCESS, message};
use crate::{Context, Output};

#[derive(Args)]
pub struct Dump {
    /// Stop after this many frames and words
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// Stop after this time
    #[arg(long = "for", value_name = "D", value_parser = duration)]
    duration: Option<Nanos>,
    /// Show every byte too
    #[arg(long)]
    hex: bool,
}

impl Dump {
    pub fn run(self, context: &Context, output: &mut Output) -> Result<u8> {
        let mut watch = TrafficWatch::connect(context.socket()?)?;
        let (mut left, mut end) = (self.count.unwrap_or(usize::MAX), None);
        while let Some(traffic) = watch.read()? {
            let end = *end.get_or_insert_with(|| {
                message("watching; times are seconds since the bench began");
                self.duration.map_or(Nanos::MAX, |duration| traffic.until + duration)
            });
            for packet in traffic.packets.iter().filter(|packet| packet.time < end).take(left) {
                output.report(packet);
                if self.hex {
                    output.line(format_args!("{:12} {}", "", hex::encode(&packet.bytes)));
                }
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
