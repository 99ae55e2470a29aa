//! Showing that no test at all can tell a mutant from its model.

use std::collections::BTreeSet;

use avbus_expr::Wanted;

use super::mutant::Edit;
use super::part::Part;
use crate::machine::{Desk, Effect};
use crate::program::Program;
use crate::search::{Explorer, Mode, Space, Visit, are_alike};

/// Whether an edit puts the same condition in other words.
pub(super) fn is_rewording(program: &Program, space: &Space, edit: &Edit) -> bool {
    let Edit::Formula(place, new) = edit else { return false };
    let old = &program.formulas[*place];
    old.wanted == Wanted::Bool
        && old.requires == new.requires
        && are_alike(space, &old.expression, &new.expression)
}

/// True only if the two always send the same. The mutant differs in these `rules`, and in the lines of the outputs
/// that are `changed`. It spends from `budget`.
pub(super) fn is_equivalent(
    part: &Part,
    mutant: &Program,
    rules: &[usize],
    changed: &[usize],
    space: &Space,
    budget: &mut usize,
) -> bool {
    // If the variables around the change stay alike, the rest of the part need not be searched with them.
    let touched = part.islands.iter().filter(|island| rules.iter().any(|rule| island.contains(rule)));
    let island = BTreeSet::from_iter(touched.flatten().copied());
    if changed.is_empty() && island.len() < part.program.live_rules.all.len() {
        let narrowed = |program: &Program| {
            let live = program.live_rules.all.iter().copied().filter(|rule| island.contains(rule));
            program.narrowed(live.collect(), Vec::new())
        };
        let are_alike = |visit: &Visit<'_>| visit.machines()[0].slots == visit.machines()[1].slots;
        if always(part, [&narrowed(&part.program), &narrowed(mutant)], space, budget, are_alike) {
            return true;
        }
    }
    let programs = [&part.program, mutant];
    always(part, programs, space, budget, |visit| {
        let machines = visit.machines();
        let suspects = part.suspects(changed, [&machines[0].slots, &machines[1].slots]);
        let output = |side: usize, driven| machines[side].output(programs[side], driven, visit.buses);
        let shows_the_same = |&driven: &usize| output(0, driven) == output(1, driven);
        match visit.is_start() {
            true => suspects.iter().all(shows_the_same),
            // One at a time, so that their inputs add up rather than multiply.
            false => suspects.get(visit.buses.choices.choose(suspects.len())).is_none_or(shows_the_same),
        }
    })
}

/// Runs two side by side, with any inputs and with timers running out in any possible order. True only if they
/// `agree` after every step, and act alike in it.
fn always(
    part: &Part,
    programs: [&Program; 2],
    space: &Space,
    budget: &mut usize,
    agree: impl Fn(&Visit<'_>) -> bool,
) -> bool {
    let mut explorer = Explorer::new(&programs, space, Mode::Abstract, part.slots.clone(), *budget);
    explorer.desks.iter_mut().for_each(|desk| (desk.sets, desk.idle) = (true, part.idle.clone()));
    let is_complete = explorer.run(|visit| {
        let desks = &visit.explorer.desks;
        visit.to.is_ok() && acts(&desks[0]).eq(acts(&desks[1])) && agree(visit)
    });
    *budget = explorer.budget;
    is_complete && explorer.sampled.is_none()
}

fn acts(desk: &Desk) -> impl Iterator<Item = &Effect> {
    desk.effects.iter().filter(|effect| matches!(effect, Effect::Set { .. } | Effect::Order(_)))
}
