//! Carrying out commands.

use std::collections::HashMap;

use avbus_expr::Condition;
use avbus_icd::{BusId, Element, LinkId, Message, MessageId, Nanos, Reason, Refusal};

use super::{Engine, Owner};
use crate::observe::{Check, TRIGGERS, Timer};
use crate::plan::Action;
use crate::send::Change;
use crate::{
    BenchStatus, FaultId, FaultState, Faults, Lateness, LinkStatus, Plan, Refused, Reply, Side, TaskId,
};

impl Engine {
    /// Adds to a plan's own checks those that depend on the bench's state.
    pub(super) fn admit(&self, owner: Owner, plan: Plan) -> Result<Vec<Action>, Vec<Refused>> {
        let (mut faults, mut held, dry_run) = (self.faults.preview(owner), self.held, plan.dry_run);
        let mut sends = HashMap::<MessageId, usize>::new();
        plan.admitted(|action| {
            match action {
                Action::Start => held = false,
                Action::BeginScenario(_) => faults.begin_scenario(),
                Action::Inject(fault, when) => {
                    when.iter()
                        .flat_map(|(_, condition)| &condition.reads().faults)
                        .try_for_each(|label| faults.require(label))?;
                    faults.add(&fault.spec)
                }
                Action::Clear(Faults::Label(label))
                | Action::Trigger(Faults::Label(label))
                | Action::Faults(Faults::Label(label)) => faults.require(label)?,
                Action::Check(_, condition) | Action::Follow(_, condition) => {
                    condition.reads().faults.iter().try_for_each(|label| faults.require(label))?
                }
                Action::Change(_, Some(_)) if held && !dry_run => {
                    let refusal =
                        Refusal::new(Reason::Conflict, "the bench is held, so the waveform would never end");
                    return Err(refusal.hint("`start` it first"));
                }
                Action::Change(changes, _) if !dry_run => {
                    for (message, _) in
                        changes.iter().filter(|(_, change)| matches!(change, Change::Send(..)))
                    {
                        let waiting = sends
                            .entry(*message)
                            .or_insert(self.senders[message.0.0].sends_waiting(message.1));
                        *waiting += 1;
                        let Message { name, depth, .. } = &self.config.icd[*message];
                        if *waiting > *depth {
                            let text = format!("the queue of {name} is full: {depth} are waiting to go out");
                            return Err(
                                Refusal::new(Reason::Conflict, text).hint("wait for its bus to carry them")
                            );
                        }
                    }
                }
                _ => {}
            }
            Ok(())
        })
    }

    pub(super) fn act(&mut self, now: Nanos, owner: Owner, action: Action) -> Reply {
        let at = now + self.lead;
        match action {
            Action::Resolved(resolved) => return Reply::Resolved(resolved),
            Action::Elements(elements) => return Reply::Elements(elements),
            Action::Subscribe(source) => {
                let task = self.new_task();
                self.observer.subscribe(owner, task, source, now, &mut self.journal);
                return Reply::Task(task);
            }
            Action::Follow(spec, condition) => {
                let (hits, task) = (self.prepare(owner, &condition), self.new_task());
                let check = Check::new(owner, task, spec, *condition, hits, self.observer.clock());
                self.observer.follow(check, &mut self.journal);
                return Reply::Task(task);
            }
            Action::Cancel(task) => {
                self.observer.cancel(owner, task);
                return Reply::Task(task);
            }
            Action::Get(param) => return Reply::Reading(self.store().reading(param, self.observer.clock())),
            Action::Activity(message) => {
                return Reply::Activity(self.store().activity(message, self.observer.clock()));
            }
            Action::Latest(message) => {
                return Reply::Latest(self.store().latest(message, self.observer.clock()));
            }
            Action::Receive(message) => {
                return self.take_message(message).map_or_else(Reply::Overflow, Reply::Received);
            }
            Action::Await(message, limit) => {
                let task = self.new_task();
                self.inboxes.wait(owner, task, message, at + limit);
                return Reply::Task(task);
            }
            Action::Restart(links) => links.into_iter().for_each(|link| self.restart(link, at)),
            Action::Audit(spec) => {
                let task = self.new_task();
                self.auditor.begin(owner, task, spec, at);
                return Reply::Task(task);
            }
            Action::Status => return Reply::Status(self.status(now)),
            Action::Links => return Reply::Links(self.links()),
            Action::Faults(which) => {
                return Reply::Faults(self.faults.report(&self.faults.select(owner, &which), at));
            }
            Action::SendRaw(bus, lanes, bytes) => self.senders[bus.0].send_raw(at, lanes, &bytes),
            Action::Inject(fault, when) => {
                let when = when.map(|(spec, condition)| (spec, self.prepare(owner, &condition), condition));
                let id = self.faults.add(*fault, owner, self.config.seed);
                if let Some((spec, hits, condition)) = when {
                    self.observer.add_check(Check::new(TRIGGERS, TaskId(id.0), spec, *condition, hits, at));
                }
                self.begin_faults(at);
                return Reply::Faults(self.faults.report(&[id], at));
            }
            Action::Trigger(which) => {
                let mut ids = self.faults.select(owner, &which);
                // One that waits for a condition is started early only by its own number or name.
                let is_named = matches!(which, Faults::Id(_) | Faults::Label(_));
                ids.retain(|&id| self.faults.waits(id) && (is_named || self.faults.is_armed(id)));
                ids.iter().for_each(|&id| self.faults.trigger(id));
                self.begin_faults(at);
                return Reply::Faults(self.faults.report(&ids, at));
            }
            Action::Clear(which) => {
                let mut cleared = self.faults.report(&self.faults.select(owner, &which), at);
                cleared.retain(|fault| {
                    fault.state != FaultState::Ended || matches!(which, Faults::Id(_) | Faults::Label(_))
                });
                let ids: Vec<_> = cleared.iter().map(|fault| fault.id).collect();
                self.faults.clear(&ids, at);
                return Reply::Faults(self.faults.report(&ids, at));
            }
            Action::Check(spec, condition) => {
                let (hits, task) = (self.prepare(owner, &condition), self.new_task());
                self.observer.add_check(Check::new(owner, task, spec, *condition, hits, at));
                return Reply::Task(task);
            }
            Action::Wait(duration) => return self.wait(owner, at + duration, Vec::new()),
            Action::Change(changes, wait) => {
                let task = wait.map(|duration| {
                    self.wait(owner, at + duration, changes.iter().map(|pair| pair.0).collect())
                });
                let seed = self.faults.scenario_seed(owner).unwrap_or(self.config.seed);
                for (message, mut change) in changes {
                    if let Change::Stimulate { random, .. } = &mut change {
                        *random = random.at(seed);
                    }
                    self.senders[message.0.0].change(at, message.1, change);
                }
                return task.unwrap_or(Reply::Done(at));
            }
            Action::Conclude(task) => {
                self.observer.conclude(owner, task, at);
                self.auditor.conclude(owner, task, at);
            }
            Action::BeginScenario(seed) => self.faults.begin_scenario(owner, seed),
            Action::EndScenario => {
                let ids = self.faults.end_scenario(owner);
                self.faults.clear(&ids, at);
                return Reply::Faults(self.faults.report(&ids, at));
            }
            Action::Reset => {
                self.senders.iter_mut().for_each(|sender| sender.reset(at));
                self.inboxes.clear();
                self.resets += 1;
            }
            Action::Start if self.held => {
                self.held = false;
                self.senders.iter_mut().for_each(|sender| sender.start(&self.config, at));
                self.start_replay(at);
                self.begin_faults(at);
                self.observer.begin(at);
            }
            Action::Start => {}
        }
        Reply::Done(at)
    }

    /// Makes sure that what a condition reads is reported, and returns the hits so far of the faults that it names.
    fn prepare(&mut self, owner: Owner, condition: &Condition) -> Vec<(FaultId, u64)> {
        let reads = condition.reads();
        for message in reads.inputs.iter().filter(|input| input.commanded).map(|input| input.param.0) {
            self.senders[message.0.0].report_commanded(message.1);
        }
        let newest = |label: &String| self.faults.select(owner, &Faults::Label(label.clone())).pop();
        reads.faults.iter().filter_map(newest).map(|id| (id, self.faults.hits(id))).collect()
    }

    fn restart(&mut self, link: LinkId, at: Nanos) {
        let sender = &mut self.senders[link.0.0];
        match self.config.icd.messages(Element::Link(link))[..] {
            [message, ..] if self.config.side(message) == Side::Tx => {
                sender.change(at, message.1, Change::Restart)
            }
            _ => sender.protocol.restart(link.1),
        }
    }

    fn links(&self) -> Vec<LinkStatus> {
        let icd = &self.config.icd;
        let status = |link: LinkId| {
            let counters = self.senders[link.0.0].protocol.link_counters(link.1);
            let networks = icd[link.0].lanes.iter().map(|&name| name.into()).zip(counters).collect();
            LinkStatus { path: icd.path(Element::Link(link)), networks }
        };
        icd.buses()
            .flat_map(|(id, bus)| (0..bus.links.len()).map(move |link| LinkId(id, link)))
            .map(status)
            .collect()
    }

    fn new_task(&mut self) -> TaskId {
        self.last_task += 1;
        TaskId(self.last_task)
    }

    fn wait(&mut self, owner: Owner, until: Nanos, awaited: Vec<MessageId>) -> Reply {
        let task = self.new_task();
        self.observer.add_timer(Timer::new(owner, task, until, awaited, &self.config.icd));
        Reply::Task(task)
    }

    fn status(&self, time: Nanos) -> BenchStatus {
        let config = &self.config;
        let bus = |(id, _): (BusId, _)| {
            let tally = self.auditor.tally(id, self.observer.clock());
            self.counters[id.0].report(config, id, &*self.senders[id.0].protocol, &tally)
        };
        BenchStatus {
            time,
            role: config.role,
            sut: config.sut(),
            real: config.is_real(),
            held: self.held,
            seed: config.seed,
            icds: config.icd.fingerprints(),
            parameters: config
                .icd
                .buses()
                .flat_map(|(_, bus)| &bus.messages)
                .map(|message| message.params.len())
                .sum(),
            lead: self.lead,
            schedule: Lateness {
                missed: self.senders.iter().map(|sender| sender.missed).sum(),
                ..self.lateness
            },
            buses: config.icd.buses().map(bus).collect(),
        }
    }
}
