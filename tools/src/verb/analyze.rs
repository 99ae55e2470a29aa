//! `busctl analyze`

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use avbus::engine::analysis::{Finding, LineReport, Percentiles, VlReport};
use avbus::icd::time::show;
use avbus::{Reason, Refusal, Result};
use clap::Args;

use super::recordings::ReadOptions;
use super::table;
use crate::output::{FINDINGS, SUCCESS, message};
use crate::{Context, Output};

/// Of the places that have one kind of finding.
const MOST_PLACES: usize = 5;

#[derive(Args)]
pub struct Analyze {
    /// pcap, pcapng, IRIG 106 Chapter 10 or a text log, gzipped or not; - is standard input
    capture: PathBuf,
    /// Write an ICD that would carry the traffic to this new file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["icd", "bench"])]
    skeleton: Option<PathBuf>,
    #[command(flatten)]
    read: ReadOptions,
}

impl Analyze {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let capture = self.read.capture(&self.capture, false);
        let builder = match self.skeleton {
            // Not the bench file of the environment either.
            Some(_) => ReadOptions::ports(&self.read.port, context.builder),
            None => self.read.apply(context.builder),
        };
        let analysis = builder.analyze(capture)?;
        if let Some((path, text)) = self.skeleton.zip(analysis.skeleton.as_ref()) {
            File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(
                |error| Refusal::new(Reason::Conflict, format!("cannot create {}: {error}", path.display())),
            )?;
            message(format_args!("wrote {}", path.display()));
        }

        output.data(&analysis);
        output.line(format_args!("{} frames and words in {}", analysis.frames, show(analysis.duration)));
        let statistics = &analysis.statistics;
        let vls = statistics.vls.chunk_by(|a, b| a.bus == b.bus).map(vl_table);
        let notes = Vec::from_iter(statistics.notes.iter().map(|note| format!("note: {note}")));
        let sections = vls
            .chain(statistics.lines.iter().map(label_table))
            .chain([notes, finding_lines(&analysis.findings)]);
        for section in sections.filter(|section| !section.is_empty()) {
            output.line("");
            section.iter().for_each(|line| output.line(line));
        }
        let count = analysis.findings.len();
        output.line(match count {
            0 => "\nno findings".into(),
            _ => format!("\n{count} finding{}", if count == 1 { "" } else { "s" }),
        });
        Ok(if count == 0 { SUCCESS } else { FINDINGS })
    }
}

fn cells(times: Option<Percentiles>, pick: fn(Percentiles) -> [u64; 2]) -> [String; 2] {
    times.map_or(["-", "-"].map(String::from), |times| pick(times).map(show))
}

fn typical(times: Percentiles) -> [u64; 2] {
    [times.p50, times.p99]
}

fn vl_table(vls: &[VlReport]) -> Vec<String> {
    let heading =
        "VL|NET|FRAMES|PER S|BYTES|PERIOD p50|p99|JITTER p99|max|LOST|REPEATED|DISORDER|RESETS|SKEW max";
    let rows = vls.iter().flat_map(|vl| {
        vl.networks.iter().map(|network| {
            let (least, most) = network.sizes;
            let sizes = if least == most { least.to_string() } else { format!("{least}-{most}") };
            let mut row = vec![
                vl.id.to_string(),
                network.name.into(),
                network.frames.to_string(),
                format!("{:.1}", network.rate),
                sizes,
            ];
            row.extend(cells(network.period, typical));
            row.extend(cells(network.jitter, |jitter| [jitter.p99, jitter.max]));
            row.extend(
                [network.lost, network.repeated, network.out_of_order, network.resets]
                    .map(|count| count.to_string()),
            );
            row.push(vl.skew.map_or("-".into(), |skew| show(skew.max)));
            row
        })
    });
    [vec![vls[0].bus.clone()], table::lines(heading, 0, rows)].concat()
}

fn label_table(line: &LineReport) -> Vec<String> {
    let title = format!(
        "{}: {} words, load {:.2} % {} {} kbit/s",
        line.bus,
        line.words,
        100.0 * line.load,
        if line.speed_is_assumed { "if it runs at" } else { "at" },
        f64::from(line.speed) / 1e3
    );
    let rows = line.labels.iter().map(|label| {
        let mut row = vec![
            label.label.clone(),
            label.sdi.map_or("-".into(), |sdi| sdi.to_string()),
            label.words.to_string(),
        ];
        row.extend(cells(label.period, typical));
        row.extend(cells(label.period, |period| [period.min, period.max]));
        row
    });
    [vec![title], table::lines("LABEL|SDI|WORDS|PERIOD p50|p99|min|max", 0, rows)].concat()
}

/// Each kind of finding once, with its first few places. They must come in the order of their kinds.
pub(super) fn finding_lines(findings: &[Finding]) -> Vec<String> {
    let mut lines = Vec::new();
    for alike in findings.chunk_by(|a, b| (&a.kind, &a.what) == (&b.kind, &b.what)) {
        lines.push(format!("{}: {}", alike[0].kind, alike[0].what));
        lines.extend(alike.iter().take(MOST_PLACES).map(|finding| {
            let times: Vec<_> = finding.first.iter().map(|time| format!("{time:.6}")).collect();
            let more = if finding.count > times.len() as u64 { " …" } else { "" };
            format!("{:>10} × {}, at {} s{more}", finding.count, finding.place(), times.join(", "))
        }));
        if let Some(rest @ [_, ..]) = alike.get(MOST_PLACES..) {
            let count: u64 = rest.iter().map(|finding| finding.count).sum();
            lines.push(format!("{count:>10} × in {} more places, which --json lists", rest.len()));
        }
    }
    lines
}
