//! `busctl serve`

use std::time::Duration;

use avbus::icd::Nanos;
use avbus::verbs::duration;
use avbus::{Error, Part, Result};
use clap::Args;

use crate::Context;
use crate::options::BenchOptions;
use crate::output::{SUCCESS, message};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    bench: BenchOptions,
    #[command(flatten)]
    feed: super::recordings::FeedOptions,
    /// Stay silent until `busctl start`
    #[arg(long)]
    hold: bool,
    /// Stop after this time
    #[arg(long = "for", value_name = "D", value_parser = duration)]
    duration: Option<Nanos>,
}

impl Serve {
    pub fn run(self, context: Context) -> Result<u8> {
        let socket = context.socket()?;
        let builder = self.bench.apply(self.feed.apply(context.builder))?.listen(&socket);
        let builder =
            self.duration.map(Duration::from_nanos).into_iter().fold(builder, avbus::Builder::duration);
        let served = if self.hold { builder.hold() } else { builder }.start().and_then(|bench| {
            if let Ok(status) = bench.status() {
                let ports: Vec<_> =
                    status.buses.iter().map(|bus| format!("{} {}", bus.path, bus.port)).collect();
                message(format_args!(
                    "listening on {}: {}; {}",
                    socket.display(),
                    super::status::settings(&status),
                    ports.join(", ")
                ));
            }
            bench.run_until_stopped()
        });
        match served {
            // It was told to stop while it was still starting.
            Err(Error::Bench(failure)) if failure.part == Part::Stopped => Ok(SUCCESS),
            served => served.map(|()| SUCCESS),
        }
    }
}
