//! Scenarios that are sent to a bench and played there, so that the time which a line takes to travel is no part of
//! their timing.

use std::sync::Arc;

use avbus_engine::{BenchStatus, Command, Event, Reply, Verdict};
use avbus_icd::{Reason, Refusal};
use serde::{Deserialize, Serialize};

use super::Remote;
use super::conversation::{Conversation, Requests};
use super::protocol::{Request, Response};
use crate::connection::{Answer, Connection, Mode};
use crate::run::Client;
use crate::scenario::Parcel;
use crate::{Bench, Checked, Error, Failure, Operator, Progress, Report, Result, Results, Scenario};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Play {
    scenarios: Vec<Parcel>,
    seed: Option<u64>,
    /// Whether each report is to come with its plot.
    plots: bool,
    /// Whether the bench is to write these, for a client that cannot.
    html: bool,
    junit: bool,
}

/// A [`Progress`] on its way.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Shown {
    Section(String),
    Command { text: String, reply: Reply },
    Check(Checked),
    Verdict { report: Box<Report>, plot: Option<String> },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Played {
    verdicts: Vec<Verdict>,
    html: Option<String>,
    junit: Option<String>,
}

impl Play {
    pub fn new(scenarios: &[Scenario], seed: Option<u64>, plots: bool) -> Self {
        Self { scenarios: scenarios.iter().map(Parcel::of).collect(), seed, plots, ..Self::default() }
    }

    /// At the bench.
    pub(super) fn perform(self, conversation: &Conversation, requests: &Requests) -> Response {
        match self.try_to_perform(conversation, requests) {
            Ok(played) => Response::Played(played),
            Err(Error::Bench(failure)) => conversation.last_words(failure),
            Err(Error::Refused(refusal)) => Response::refusal(refusal),
            Err(other) => Response::refusal(Refusal::new(Reason::Syntax, other.to_string())),
        }
    }

    fn try_to_perform(self, conversation: &Conversation, requests: &Requests) -> Result<Played> {
        let scenarios = self.scenarios.into_iter().map(Parcel::open).collect::<Result<Vec<_>, _>>()?;
        if scenarios.is_empty() {
            return Err(Refusal::new(Reason::Syntax, "`play` needs `scenarios`").into());
        }
        let bench = Bench::new(Box::new(Inside(conversation.new_player()?)), None)?;
        if self.plots || self.html {
            bench.keep_plots();
        }
        let reports = bench.run(&scenarios, self.seed, &mut FarOperator { conversation, requests })?;
        let (verdicts, mut results) =
            (reports.iter().map(|it| it.verdict).collect(), Results::new("busctl run"));
        reports.into_iter().for_each(|report| results.add_case(report));
        let (html, junit) = (self.html.then(|| results.html()), self.junit.then(|| results.junit()));
        Ok(Played { verdicts, html: html.transpose()?, junit: junit.transpose()? })
    }

    /// At the client. If the connection fails, the scenario that was running gets the verdict `error`.
    pub fn send(
        self,
        remote: &mut Remote,
        status: BenchStatus,
        operator: &mut dyn Operator,
    ) -> Result<Vec<Report>> {
        let seed = self.seed.unwrap_or(status.seed);
        let names = Vec::from_iter(self.scenarios.iter().map(|parcel| parcel.name.clone()));
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let (mut reports, mut checks) = (Vec::new(), Vec::new());
        remote.write(&Request::Play(self));
        let failure = loop {
            match remote.answer() {
                Ok(Response::Progress(shown)) => match *shown {
                    Shown::Section(name) => operator.show(Progress::Section(&name)),
                    Shown::Command { text, reply } => {
                        operator.show(Progress::Command { text: &text, reply: &reply })
                    }
                    Shown::Check(checked) => {
                        operator.show(Progress::Check(&checked));
                        checks.push(checked);
                    }
                    Shown::Verdict { report, plot } => {
                        let report = Report { plot, ..*report };
                        operator.show(Progress::Verdict(&report));
                        reports.push(report);
                        checks.clear();
                    }
                },
                Ok(Response::Prompt(text)) => remote.write(&Request::Consent(operator.consents(&text))),
                Ok(Response::Played(_)) => return Ok(reports),
                Ok(Response::Refused(ref refused)) if let Some(first) = refused.first() => {
                    return Err(first.refusal.clone().into());
                }
                other => break other.err().unwrap_or_else(Failure::unexpected_reply),
            }
        };
        if let Some(name) = names.get(reports.len()) {
            let status = reports.last().and_then(|last| last.bench.as_ref()).unwrap_or(&status);
            let mut report = Report { seed, ..Report::new(name, status) };
            checks.into_iter().for_each(|checked| report.add(checked));
            let incident = report.incident(Verdict::Error, "the bench works", failure).into();
            operator.show(Progress::Check(&incident));
            report.add(incident);
            operator.show(Progress::Verdict(&report));
            reports.push(report);
        }
        Ok(reports)
    }
}

/// Whoever sits at the client.
struct FarOperator<'a> {
    conversation: &'a Conversation,
    requests: &'a Requests,
}

impl Operator for FarOperator<'_> {
    fn show(&mut self, progress: Progress<'_>) {
        let shown = match progress {
            Progress::Section(name) => Shown::Section(name.into()),
            Progress::Command { text, reply } => Shown::Command { text: text.into(), reply: reply.clone() },
            Progress::Check(checked) => Shown::Check(checked.clone()),
            Progress::Verdict(report) => {
                Shown::Verdict { report: report.clone().into(), plot: report.plot.clone() }
            }
        };
        // If the client has gone, the play is being ended.
        let _ = self.conversation.say(&Response::Progress(shown.into()));
    }

    fn consents(&mut self, prompt: &str) -> bool {
        self.conversation.say(&Response::Prompt(prompt.into())).is_ok()
            && matches!(self.requests.recv(), Ok(Ok(Request::Consent(true))))
    }
}

/// A connection within the bench's process that does not own the bench.
struct Inside(Arc<Client>);

impl Connection for Inside {
    fn request(&mut self, commands: Vec<Command>, mode: Mode) -> Result<Answer, Failure> {
        self.0.request(commands, mode)
    }

    fn next_event(&mut self) -> Result<Event, Failure> {
        self.0.next_event()
    }

    fn wait_for_stop(&mut self) {
        self.0.hub.wait_for_stop();
    }

    fn close(self: Box<Self>) -> Result<(), Failure> {
        self.0.leave();
        Ok(())
    }
}
