//! Turning a chain into a state variable, with a state for each place at which it can wait, and rules between those.

use avbus_expr::{Variable, VariableKind};
use avbus_icd::suggest;

use super::Compiler;
use crate::files::Span;
use crate::program::{Action, Deed, InState, Role, Rule, STOPPED, Slot};
use crate::syntax::{Cue, Event, Step};

pub(super) const FIRST_STEP: usize = 1;

/// Where the next step goes.
#[derive(Clone, Copy)]
enum Cursor {
    /// It leaves this state.
    At(usize),
    /// It is one more action of this rule.
    In(usize),
    /// Nothing leads to it.
    AfterJump,
}

struct Chain<'a, 'b> {
    compiler: &'a mut Compiler<'b>,
    slot: usize,
    labels: Vec<(&'b str, usize)>,
}

impl Compiler<'_> {
    pub(super) fn chain(&mut self, name: Span, steps: &[Step]) {
        let Some(slot) = self.slots.iter().position(|slot| slot.span == name) else { return };
        let mut chain = Chain { compiler: self, slot, labels: Vec::new() };
        chain.find_labels(steps);
        let end = chain.steps(steps, Cursor::At(FIRST_STEP));
        chain.jump(end, STOPPED);
    }
}

impl Chain<'_, '_> {
    fn states(&mut self) -> &mut Vec<(Span, bool)> {
        &mut self.compiler.slots[self.slot].states
    }

    fn new_state(&mut self, span: Span) -> usize {
        self.states().push((span, false));
        self.states().len() - 1
    }

    fn label(&self, span: Span) -> Option<usize> {
        self.labels.iter().find(|(name, _)| *name == self.compiler.files.text(span)).map(|label| label.1)
    }

    fn find_labels(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Label(span) if self.label(*span).is_some() => {
                    self.compiler.complain::<()>(
                        *span,
                        "this chain has that label twice",
                        "give each a name of its own",
                    );
                }
                Step::Label(span) => {
                    let state = self.new_state(*span);
                    self.labels.push((self.compiler.files.text(*span), state));
                }
                Step::Select(branches) => branches.iter().for_each(|(_, steps)| self.find_labels(steps)),
                _ => {}
            }
        }
    }

    fn steps(&mut self, steps: &[Step], start: Cursor) -> Cursor {
        steps.iter().fold(start, |cursor, step| self.step(step, cursor))
    }

    fn step(&mut self, step: &Step, cursor: Cursor) -> Cursor {
        match step {
            Step::Action(action) => {
                let rule = self.open_rule(cursor, action.span);
                let action = self.compiler.action(*action);
                // A chain that stops or restarts itself takes no further step.
                let own = action
                    .as_ref()
                    .and_then(|action| action.deed.target())
                    .filter(|target| target.0 == self.slot);
                self.compiler.rules[rule].actions.extend(action);
                own.map_or(Cursor::In(rule), |_| Cursor::AfterJump)
            }
            Step::Label(span) => {
                let state = self.label(*span).unwrap_or(STOPPED);
                self.jump(cursor, state);
                Cursor::At(state)
            }
            Step::Goto(span) => {
                let state = self.label(*span).or_else(|| {
                    let name = self.compiler.files.text(*span);
                    let hint = suggest(name, self.labels.iter().map(|label| label.0));
                    self.compiler.complain(*span, format!("this chain has no label `{name}`"), hint)
                });
                let rule = self.open_rule(cursor, *span);
                self.jump(Cursor::In(rule), state.unwrap_or(STOPPED));
                Cursor::AfterJump
            }
            Step::Select(branches) => self.select(branches, cursor),
            Step::All(events) => self.all(events, cursor),
        }
    }

    fn select(&mut self, branches: &[(Event, Vec<Step>)], cursor: Cursor) -> Cursor {
        let span = branches[0].0.span;
        let state = self.wait_state(cursor, span);
        let mut ends = Vec::new();
        for (event, steps) in branches {
            let rule = self.await_event(*event, vec![(self.slot, state)]);
            ends.push(self.steps(steps, Cursor::In(rule)));
        }
        ends.retain(|end| !matches!(end, Cursor::AfterJump));
        if ends.len() <= 1 {
            return ends.pop().unwrap_or(Cursor::AfterJump);
        }
        let join = self.new_state(span);
        ends.into_iter().for_each(|end| self.jump(end, join));
        Cursor::At(join)
    }

    /// Each event sets a latch of its own, and the chain goes on once all are set.
    fn all(&mut self, events: &[Event], cursor: Cursor) -> Cursor {
        let span = events[0].span;
        let entry = self.open_rule(cursor, span);
        let waiting = (self.slot, self.new_state(span));
        let mut complete = Vec::new();
        for event in events {
            self.compiler.slots.push(Slot {
                span: event.span,
                role: Role::Latch,
                initial: 0.0,
                states: vec![(event.span, false); 2],
            });
            let latch =
                self.compiler.variables.add(Variable { name: String::new(), kind: VariableKind::Flag });
            self.add_move(entry, (latch, 0));
            let rule = self.await_event(*event, vec![(latch, 0), waiting]);
            self.add_move(rule, (latch, 1));
            complete.push((latch, 1));
        }
        self.add_move(entry, waiting);
        complete.push(waiting);
        Cursor::In(self.add_rule(Event { span, condition: None, cue: Cue::AtOnce }, complete))
    }

    /// The state in which the chain waits for what is written at `span`.
    fn wait_state(&mut self, cursor: Cursor, span: Span) -> usize {
        let state = if let Cursor::At(state) = cursor { state } else { self.new_state(span) };
        self.states()[state].0 = span;
        if let Cursor::In(_) = cursor {
            self.jump(cursor, state);
        }
        state
    }

    /// A rule that can take more actions.
    fn open_rule(&mut self, cursor: Cursor, span: Span) -> usize {
        if let Cursor::In(rule) = cursor {
            return rule;
        }
        let state = self.wait_state(cursor, span);
        self.add_rule(Event { span, condition: None, cue: Cue::AtOnce }, vec![(self.slot, state)])
    }

    fn jump(&mut self, cursor: Cursor, target: usize) {
        let span = match cursor {
            Cursor::AfterJump => return,
            Cursor::At(state) => self.states()[state].0,
            Cursor::In(rule) => self.compiler.rules[rule].span,
        };
        let rule = self.open_rule(cursor, span);
        self.add_move(rule, (self.slot, target));
    }

    fn await_event(&mut self, event: Event, at: Vec<InState>) -> usize {
        let rule = self.add_rule(event, at);
        self.compiler.rules[rule].removal = Some((event.span, "false"));
        rule
    }

    fn add_rule(&mut self, event: Event, at: Vec<InState>) -> usize {
        let rule = Rule { chain: Some(self.slot), at, ..self.compiler.rule(event) };
        self.compiler.rules.push(rule);
        self.compiler.rules.len() - 1
    }

    fn add_move(&mut self, rule: usize, target: InState) {
        self.compiler.rules[rule].actions.push(Action { span: None, deed: Deed::Move(target) });
    }
}
