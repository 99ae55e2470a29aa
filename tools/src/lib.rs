//! `busctl` as a library, so that a program with bus types or ports of its own can be a `busctl` that knows them.

mod options;
mod output;
mod verb;

use std::path::PathBuf;
use std::process::ExitCode;

use avbus::verbs::{Verb, shield_minus};
use avbus::{Builder, Result};
use clap::{Parser, Subcommand};

use crate::output::Output;

/// Drive and break avionics buses by the names in the ICD
#[derive(Parser)]
#[command(name = "busctl", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    verb: AnyVerb,
    /// The control socket of the bench [default: $BUSCTL_SOCKET, or a private path]
    #[arg(long, global = true, value_name = "PATH", help_heading = "For every verb")]
    socket: Option<PathBuf>,
    /// Report in JSON
    #[arg(long, global = true, help_heading = "For every verb")]
    json: bool,
}

const EXIT_STATUS: &str =
    "Exit status: 0 success or pass; 1 fail, inconclusive or none; 2 bad usage or input; 3 the bench failed.";

#[derive(Subcommand)]
enum AnyVerb {
    /// Run the built-in flight warning example; it needs no file, privilege or hardware
    Demo(verb::demo::Demo),
    /// Check ICD files, and report every problem in them
    Check(verb::check::Check),
    /// Show an ICD's tree, bit diagrams and bus load
    List(verb::list::List),
    /// Run a bench in real time, for the other verbs to act on
    Serve(verb::serve::Serve),
    /// Run scenarios: in virtual time if no port is real, or on the bench at --socket
    Run(verb::run::Run),
    /// Run a scenario with every fault that the ICD allows, and shrink those that break it
    Campaign(Box<verb::campaign::Campaign>),
    #[command(flatten)]
    OnBench(Verb),
    /// Take the oldest of a queuing, SAP or echo message from the running bench
    Receive(verb::receive::Receive),
    /// Find what is wrong in a capture, and measure its traffic
    Analyze(verb::analyze::Analyze),
    /// Show each frame and word of the running bench, or of a capture
    Dump(verb::dump::Dump),
    #[command(flatten)]
    IcdFiles(verb::icd_files::Verb),
    #[command(flatten)]
    Recordings(verb::recordings::Verb),
    #[command(flatten)]
    Model(verb::model::Verb),
    #[command(flatten)]
    Monitor(verb::monitor::Verb),
    /// Look after the ARINC 429 board
    #[command(subcommand)]
    Bridge(verb::bridge::Bridge),
}

/// What a verb has besides its own arguments.
struct Context {
    builder: Builder,
    /// Only if it was given on the command line.
    socket: Option<PathBuf>,
}

impl Context {
    fn socket(&self) -> Result<PathBuf> {
        Ok(self.socket.clone().map_or_else(avbus::control::default_socket, Ok)?)
    }
}

/// Runs the command line. Every bench starts from `builder`.
pub fn main(builder: Builder) -> ExitCode {
    let Cli { verb, socket, json } = Cli::parse_from(std::env::args_os().map(shield_minus));
    let (context, mut output) = (Context { builder, socket }, Output::new(json));
    let status = match verb {
        AnyVerb::Demo(demo) => demo.run(context, &mut output),
        AnyVerb::Check(check) => check.run(context, &mut output),
        AnyVerb::List(list) => list.run(context, &mut output),
        AnyVerb::Serve(serve) => serve.run(context),
        AnyVerb::Run(run) => run.run(context, &mut output),
        AnyVerb::Campaign(campaign) => campaign.run(context, &mut output),
        AnyVerb::OnBench(verb) => verb::on_bench::run(&verb, &context, &mut output),
        AnyVerb::Bridge(bridge) => bridge.run(&mut output),
        AnyVerb::Receive(receive) => receive.run(&context, &mut output),
        AnyVerb::Analyze(analyze) => analyze.run(context, &mut output),
        AnyVerb::IcdFiles(verb) => verb.run(context, &mut output),
        AnyVerb::Recordings(verb) => verb.run(context, &mut output),
        AnyVerb::Model(verb) => verb.run(context, &mut output),
        AnyVerb::Monitor(verb) => verb.run(context, &mut output),
        AnyVerb::Dump(dump) => dump.run(context, &mut output),
    };
    ExitCode::from(output.finish(status))
}
