//! Tests that compare a unit with its model, through its buses alone.
//!
//! Every test comes from a mutant. A transition's contract test is the shortest that tells the model from one
//! without that transition, since such a test must reach it, fire it, and show its effect on some output.

mod hunt;
mod mutant;
mod oracle;
mod part;
mod proof;
mod report;
mod run;
mod script;
mod walk;

use std::collections::BTreeMap;
use std::time::Duration;

use avbus_icd::time::{MILLISECOND, SECOND, from_duration};
use avbus_icd::{Direction, Nanos, Reason, Refusal};

use self::hunt::{Hunter, Purse, Verdict, Wish};
use self::mutant::{Draft, Edit, Mutator};
use self::part::Part;
pub use self::report::{Fate, Mutant, MutantKind, Purpose, Score, Test, Tests};
use self::script::Scribe;
pub use self::script::{Line, Term};
use crate::Model;
use crate::program::Program;
use crate::search::Space;

/// The rules and the clauses of each part that use something.
type Users = BTreeMap<usize, [Vec<usize>; 2]>;

/// A part, and one of its trials.
type TrialId = (usize, usize);

struct Generator<'a> {
    program: &'a Program,
    space: &'a Space,
    hunters: Vec<Hunter<'a>>,
    /// The part of each rule.
    parts: Vec<usize>,
    /// Of each formula.
    users: Vec<Users>,
    purse: Purse,
}

impl Model {
    /// The tolerance of `busctl model tests`.
    pub const USUAL_TOLERANCE: Duration = Duration::from_millis(50);

    /// Makes contract tests and mutation tests. A unit may act `tolerance` sooner or later than the model.
    pub fn tests(&self, tolerance: Duration) -> Result<Tests, Refusal> {
        if !(MILLISECOND..=3600 * SECOND).contains(&from_duration(tolerance)) {
            return Err(Refusal::new(Reason::OutOfRange, "the tolerance can be from 1 ms to an hour"));
        }
        if self.sends() == Some(Direction::ToSut) {
            let refusal = Refusal::new(
                Reason::WrongDirection,
                format!("{} sends to the SUT, so it is no model of it", self.name()),
            );
            return Err(refusal.hint("to test a neighbour, give it an ICD in which it is the SUT"));
        }
        let (program, tolerance) = (&self.program, from_duration(tolerance).next_multiple_of(MILLISECOND));
        let (space, parts) = (Space::new(program), Part::all(program));
        let mut generator = Generator::new(program, &space, &parts, tolerance);
        let mut mutator = Mutator { program, space: &space, drafts: Vec::new() };
        mutator.mutate(|rule| {
            let part = &parts[generator.parts[rule]];
            part.spread() + tolerance + part.tail()
        });

        // The contract tests first, for the other mutants to be tried on; then outwards from the start.
        let mut drafts = mutator.drafts;
        drafts.sort_by_cached_key(|draft| {
            (draft.kind != MutantKind::Missing, generator.depth(&draft.edit), draft.span)
        });
        let mut judged = Vec::from_iter(drafts.iter().map(|draft| generator.judge(draft)));
        let mut tests = generator.write();
        tests.sort_by_key(|(_, test)| test.purpose);
        let (width, mut counts, mut names) = (tests.len().to_string().len().max(2), [0; 2], BTreeMap::new());
        for (id, test) in &mut tests {
            let (word, count) =
                (["contract", "mutation"][test.purpose as usize], &mut counts[test.purpose as usize]);
            *count += 1;
            test.name = format!("{word}_{count:0width$}");
            names.insert(*id, test.name.clone());
        }
        judged.sort_by_key(|(mutant, _)| mutant.span);
        let mutant = |(number, (mutant, trial)): (usize, (Mutant, Option<TrialId>))| {
            let fate = trial.map_or(mutant.fate, |trial| Fate::Killed { test: names[&trial].clone() });
            Mutant { number, fate, ..mutant }
        };
        Ok(Tests {
            mutants: (1..).zip(judged).map(mutant).collect(),
            tests: tests.into_iter().map(|(_, test)| test).collect(),
            tolerance: Duration::from_nanos(tolerance),
            model: self.clone(),
        })
    }
}

impl<'a> Generator<'a> {
    fn new(program: &'a Program, space: &'a Space, all: &'a [Part], tolerance: Nanos) -> Self {
        let (mut parts, mut users) =
            (vec![0; program.rules.len()], vec![Users::new(); program.formulas.len()]);
        for (place, part) in all.iter().enumerate() {
            let mut note =
                |formula: usize, side: usize, user| users[formula].entry(place).or_default()[side].push(user);
            for &rule in &part.program.live_rules.all {
                parts[rule] = place;
                program.rules[rule].formulas().for_each(|formula| note(formula, 0, rule));
            }
            for &clause in &part.program.live_clauses.all {
                program.facts.clauses[clause].formulas().for_each(|formula| note(formula, 1, clause));
            }
        }
        let hunters = all.iter().map(|part| Hunter::new(part, space, tolerance)).collect();
        Self { program, space, hunters, parts, users, purse: Purse::new() }
    }

    fn users(&self, edit: &Edit) -> Users {
        match *edit {
            Edit::Formula(formula, _) => self.users[formula].clone(),
            Edit::Rule(rule, _) | Edit::Remove(rule) | Edit::Restrict(rule, _) => {
                [(self.parts[rule], [vec![rule], Vec::new()])].into()
            }
        }
    }

    /// How many steps it takes to get to an edit's place.
    fn depth(&self, edit: &Edit) -> usize {
        let (program, users) = (self.program, self.users(edit));
        users.first_key_value().map_or(0, |(&part, [rules, clauses])| {
            let of_rule = rules.iter().take(1).flat_map(|&rule| program.needs(&program.rules[rule]));
            let of_clause =
                clauses.iter().take(1).flat_map(|&it| program.required(&program.facts.clauses[it].givens));
            self.hunters[part].depth(of_rule.chain(of_clause))
        })
    }

    /// A killed mutant comes with its trial, which has no name yet.
    fn judge(&mut self, draft: &Draft) -> (Mutant, Option<TrialId>) {
        let files = &self.program.facts.files;
        let equivalent = |why: &str| Fate::Equivalent { why: why.into() };
        let mut mutant = Mutant {
            number: 0,
            kind: draft.kind,
            place: files.place(draft.span),
            original: files.quote(draft.span),
            replacement: draft.text.clone(),
            fate: equivalent("it sends the same as the model, whatever the inputs"),
            span: draft.span,
        };
        if proof::is_rewording(self.program, self.space, &draft.edit) {
            return (
                Mutant {
                    fate: equivalent("it is the same condition, for all values that the ICD allows"),
                    ..mutant
                },
                None,
            );
        }
        for (part, [rules, clauses]) in self.users(&draft.edit) {
            let verdict = match draft.edit {
                Edit::Remove(rule) => self.contract(rule),
                _ => {
                    let wish =
                        Wish { purpose: Purpose::Mutation, title: mutant.to_string(), wants_own: false };
                    self.hunters[part].hunt(&draft.edit, [&rules, &clauses], wish, &mut self.purse)
                }
            };
            match verdict {
                Verdict::Caught(trial) => return (mutant, Some((part, trial))),
                Verdict::Equivalent => {}
                Verdict::Invalid => return (Mutant { fate: Fate::Invalid, ..mutant }, None),
                Verdict::Undecided(_) if draft.is_slight => {
                    mutant.fate =
                        equivalent("the difference is within the tolerance and the periods of the messages")
                }
                Verdict::Undecided(why) => mutant.fate = Fate::Undecided { why },
            }
        }
        (mutant, None)
    }

    /// Makes the contract tests of a transition, and says what they do to the model that lacks it.
    fn contract(&mut self, id: usize) -> Verdict {
        let (program, rule) = (self.program, &*self.program.rules[id]);
        let title = format!("{}: `{}`", program.facts.files.place(rule.span), program.rule_name(rule));
        let (hunter, mut is_tested) = (&mut self.hunters[self.parts[id]], false);
        for (source, edit) in mutant::sources(program, self.space, id) {
            let title = format!("{title}, from {}", program.state_name(source));
            let wish = Wish { purpose: Purpose::Contract, title, wants_own: true };
            is_tested |=
                matches!(hunter.hunt(&edit, [&[id], &[]], wish, &mut self.purse), Verdict::Caught(_));
        }
        let wish = Wish { purpose: Purpose::Contract, title: title.clone(), wants_own: !is_tested };
        let verdict = hunter.hunt(&Edit::Remove(id), [&[id], &[]], wish, &mut self.purse);
        if let Verdict::Caught(trial) = verdict {
            hunter.vary(trial, id, &title);
        }
        verdict
    }

    fn write(&self) -> Vec<(TrialId, Test)> {
        let (mut scribe, mut tests, mut purse) =
            (Scribe::new(self.space, &self.hunters), Vec::new(), Purse::new());
        for (part, hunter) in self.hunters.iter().enumerate() {
            for (place, trial) in hunter.trials.iter().enumerate() {
                let Some(last) = trial.steps.last().map(|last| hunter.homecoming(last, &mut purse)) else {
                    continue;
                };
                let (lines, returns) = scribe.lines(part, &last, trial.steps.len());
                let (titles, ms) = (trial.titles.clone(), lines.iter().map(Line::ms).sum());
                tests.push((
                    (part, place),
                    Test { name: String::new(), purpose: trial.purpose, titles, ms, returns, lines },
                ));
            }
        }
        tests
    }
}
