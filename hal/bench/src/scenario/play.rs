//! Running scenarios on a bench.

use avbus_engine::{Command, FaultId, Outcome, Reply, TaskId, Verdict};

use avbus_icd::{Reason, Refusal};

use super::{Line, Operator, Progress, Scenario, Step};
use crate::connection::Mode;
use crate::control::Play;
use crate::session::Session;
use crate::{Bench, Checked, Error, Failure, Report, Result};

impl Bench {
    /// Checks every line of every scenario, and then runs them in turn. A bench of this process that is held is
    /// started, with the first commands in its very first messages. `seed` replaces the bench's. A bench of another
    /// process is sent the scenarios, and plays them itself.
    ///
    /// There is a report for each scenario that began: after a failure of the bench, no more do. Their checks
    /// also count towards [`Bench::finish`].
    pub fn run(
        &self,
        scenarios: &[Scenario],
        seed: Option<u64>,
        operator: &mut dyn Operator,
    ) -> Result<Vec<Report>> {
        let mut session = self.shared.lock();
        if !session.crew.is_alone() {
            return Err(
                session.misuse(Refusal::new(Reason::Conflict, "a scenario cannot run beside components"))
            );
        }
        Scenario::check_all(scenarios, |commands| session.request(commands, Mode::DryRun))?;
        if session.connection()?.as_remote().is_none() {
            drop(session);
            return self.play_all(scenarios, seed, true, operator);
        }
        let (play, status) = (Play::new(scenarios, seed, session.evidence.wants_plot), session.status()?);
        let remote = session.connection()?.as_remote().ok_or_else(Failure::stopped)?;
        let reports = play.send(remote, status, operator)?;
        reports.iter().for_each(|report| session.report.absorb(report));
        Ok(reports)
    }

    /// Runs scenarios that are known to be right.
    pub(crate) fn play_all(
        &self,
        scenarios: &[Scenario],
        seed: Option<u64>,
        lists_elements: bool,
        operator: &mut dyn Operator,
    ) -> Result<Vec<Report>> {
        let session = &mut *self.shared.lock();
        let mut reports = Vec::new();
        let mut status = session.status()?;
        for (index, scenario) in scenarios.iter().enumerate() {
            let report =
                Report { seed: seed.unwrap_or(status.seed), ..Report::new(scenario.name(), &status) };
            let outer = session.evidence.set_aside(lists_elements);
            let mut player =
                Player { scenario, session, operator, report, tasks: Vec::new(), faults: Vec::new() };
            let played = self
                .prepare(player.session, index == 0, status.held)
                .and_then(|first| player.play(first, seed));
            let played = played.and_then(|()| player.session.status()).map(|after| {
                player.report.close(after.clone());
                status = after;
            });
            if let Err(error) = &played {
                player.add(None, player.report.incident(Verdict::Error, "the bench works", error));
            }
            let mut report = player.report;
            std::mem::replace(&mut session.evidence, outer).hand_to(&mut report);
            operator.show(Progress::Verdict(&report));
            session.report.absorb(&report);
            reports.push(report);
            if played.is_err() {
                break;
            }
        }
        Ok(reports)
    }

    /// Gets the bench and the SUT ready, and returns what is left to do together with the scenario's first lines.
    fn prepare(&self, session: &mut Session, first: bool, held: bool) -> Result<Vec<Command>> {
        let mut commands = Vec::from_iter((!first).then_some(Command::Reset));
        let Some(control) = self.sut_control.as_ref().filter(|_| held || !first) else { return Ok(commands) };
        commands.extend(held.then_some(Command::Start));
        if control.takes_time(first) {
            session.execute(std::mem::take(&mut commands))?;
            if !first {
                control.reset()?;
            }
            control.wait_until_ready(session)?;
        }
        Ok(commands)
    }
}

struct Player<'a, 'b> {
    scenario: &'a Scenario,
    session: &'b mut Session,
    operator: &'b mut dyn Operator,
    report: Report,

    /// Those that have not finished.
    tasks: Vec<(TaskId, &'a Line)>,
    faults: Vec<(FaultId, &'a Line)>,
}

impl<'a> Player<'a, '_> {
    fn play(&mut self, mut first: Vec<Command>, seed: Option<u64>) -> Result<()> {
        first.push(Command::BeginScenario { seed });
        if self.session.evidence.wants_plot {
            // The checked signals first, and each from the very start.
            let mut all =
                Vec::from_iter(self.scenario.lines.iter().filter_map(|line| line.step.command().cloned()));
            all.sort_by_key(|command| !matches!(command, Command::Check(_)));
            self.session.uses(&all);
        }
        let lets_time_pass = |line: &Line| {
            matches!(line.step, Step::Prompt(_)) || line.step.command().is_some_and(Command::lets_time_pass)
        };
        for lines in self.scenario.lines.split_inclusive(lets_time_pass) {
            if !self.play_instant(std::mem::take(&mut first), lines)? {
                break;
            }
        }

        // Faults go on until the last `always` has its answer.
        self.session.execute(
            first.into_iter().chain(self.tasks.iter().map(|&(task, _)| Command::Conclude(task))).collect(),
        )?;
        while let Some(&(task, _)) = self.tasks.first() {
            self.wait_for(task)?;
        }
        for fault in self.session.faults(Command::EndScenario)? {
            if let Some(outcome) = self.report.idle_fault(&fault) {
                self.add(self.faults.iter().find(|(id, _)| *id == fault.id).map(|&(_, line)| line), outcome);
            }
            self.report.faults.push(fault);
        }
        Ok(())
    }

    /// Gives the bench lines that take effect together, and waits for the last. Returns whether to go on.
    fn play_instant(&mut self, mut commands: Vec<Command>, lines: &'a [Line]) -> Result<bool> {
        let before = commands.len();
        commands.extend(lines.iter().filter_map(|line| line.step.command().cloned()));
        let mut replies = self.session.execute(commands)?.into_iter().skip(before);
        for line in lines {
            let command = match &line.step {
                Step::Command(command) | Step::Until(command) => command,
                Step::Section(name) => {
                    self.operator.show(Progress::Section(name));
                    continue;
                }
                Step::Verifies(tags) => {
                    self.report.requirements.extend(tags.iter().cloned());
                    continue;
                }
                Step::Prompt(text) => {
                    let consent = self.operator.consents(text);
                    if !consent {
                        self.add(
                            Some(line),
                            self.report.incident(Verdict::Inconclusive, text, "the operator did not consent"),
                        );
                    }
                    return Ok(consent);
                }
            };
            let reply = replies.next().ok_or_else(Failure::unexpected_reply)?;
            if !matches!((&line.step, command), (Step::Command(_), Command::Check(_))) {
                self.operator.show(Progress::Command {
                    text: &self.scenario.source.text()[line.span.clone()],
                    reply: &reply,
                });
            }
            match (command, reply) {
                (Command::Inject(_), Reply::Faults(added)) => {
                    self.faults.extend(added.iter().map(|fault| (fault.id, line)))
                }
                (_, Reply::Task(task)) => {
                    self.tasks.push((task, line));
                    if command.lets_time_pass() {
                        self.wait_for(task)?;
                    }
                }
                _ => {}
            }
        }
        Ok(true)
    }

    /// Waits for a task, and reports every check that is decided meanwhile.
    fn wait_for(&mut self, wanted: TaskId) -> Result<(), Error> {
        loop {
            let Some((task, outcome)) = self.session.pump()? else { continue };
            let Some(place) = self.tasks.iter().position(|&(ours, _)| ours == task) else {
                self.session.finished.push((task, outcome));
                continue;
            };
            let (_, line) = self.tasks.remove(place);
            let counts =
                |outcome: &Outcome| outcome.verdict != Verdict::Pass || !matches!(line.step, Step::Until(_));
            outcome.into_iter().filter(counts).for_each(|outcome| self.add(Some(line), outcome));
            if task == wanted {
                return Ok(());
            }
        }
    }

    fn add(&mut self, line: Option<&Line>, outcome: Outcome) {
        let checked = Checked {
            line: line.map(|line| line.number),
            section: line.and_then(|line| line.section.as_deref()).map(Into::into),
            ..outcome.into()
        };
        self.operator.show(Progress::Check(&checked));
        self.report.add(checked);
    }
}
