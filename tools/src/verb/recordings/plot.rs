//! `busctl plot`

use std::io::Write;
use std::path::PathBuf;

use avbus::recordings::plot;
use avbus::{Failure, Part, Reason, Refusal, Result};
use clap::Args;
use serde_json::json;

use super::{ReadOptions, check_free, conclude, create, strs};
use crate::output::message;
use crate::{Context, Output};

#[derive(Args)]
pub struct Plot {
    /// pcap, pcapng, IRIG 106 Chapter 10 or a text log, gzipped or not; - is standard input
    capture: PathBuf,
    /// The parameters at and beneath these [default: all]
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
    /// The picture: NAME.svg or NAME.png
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Let it replace an existing file
    #[arg(long)]
    overwrite: bool,
    /// What stands above it [default: the name of the capture]
    #[arg(long)]
    title: Option<String>,
    /// Its width in pixels
    #[arg(long, value_name = "N", default_value_t = plot::Plot::default().width, value_parser = width)]
    width: u32,
    #[command(flatten)]
    read: ReadOptions,
}

fn width(text: &str) -> Result<u32, String> {
    let widths = plot::Plot::WIDTHS;
    let width = text.parse().ok().filter(|width| widths.contains(width));
    width.ok_or_else(|| format!("it is {} to {}", widths.start(), widths.end()))
}

impl Plot {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let name = self.output.display();
        let is =
            |format| self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(format));
        if !is("svg") && !is("png") {
            return Err(
                Refusal::new(Reason::Unsupported, format!("{name} does not end in .svg or .png")).into()
            );
        }
        check_free(&self.output, &self.capture, self.overwrite)?;
        let capture = self.read.capture(&self.capture, false);
        let (mut plot, summary) = self.read.apply(context.builder).open(capture)?.plot(&strs(&self.globs))?;
        (plot.title, plot.width) = (self.title.unwrap_or(plot.title), self.width);

        let picture = if is("png") { plot.png() } else { Ok(plot.svg().into()) };
        let mut file = create(&self.output)?;
        picture.and_then(|picture| file.write_all(&picture)).map_err(|error| Failure {
            part: Part::Recording,
            message: format!("cannot write {name}: {error}"),
        })?;

        let status = conclude(&summary);
        let series = plot.series().iter().map(|series| {
            let (min, max) = series.extremes().unzip();
            json!({ "path": series.name(), "samples": series.samples(), "min": min, "max": max })
        });
        output.data(
            json!({ "file": name.to_string(), "series": Vec::from_iter(series), "notes": summary.notes }),
        );
        let samples: u64 = plot.series().iter().map(plot::Series::samples).sum();
        message(format_args!("wrote {name}: {samples} valid samples"));
        Ok(status)
    }
}
