//! Showing that no test at all can tell a mutant from its model.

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

/// Runs the two side by side, with any inputs and with timers running out in any possible order. True only if they
/// always send the same. It spends from `budget`.
pub(super) fn is_equivalent(
    part: &Part,
    mutant: &Program,
    changed: &[usize],
    space: &Space,
    budget: &mut usize,
) -> bool {
    let programs = [&part.program, mutant];
    let mut explorer = Explorer::new(&programs, space, Mode::Abstract, part.slots.clone(), *budget);
    explorer.desks.iter_mut().for_each(|desk| (desk.sets, desk.idle) = (true, part.idle.clone()));
    let agree = |visit: &Visit<'_>| {
        let (machines, desks) = (visit.machines(), &visit.explorer.desks);
        let suspects = part.suspects(changed, [&machines[0].slots, &machines[1].slots]);
        let output = |side: usize, driven| machines[side].output(programs[side], driven, visit.buses);
        let shows_the_same = |&driven: &usize| output(0, driven) == output(1, driven);
        visit.to.is_ok()
            && acts(&desks[0]).eq(acts(&desks[1]))
            && match visit.is_start() {
                true => suspects.iter().all(shows_the_same),
                // One at a time, so that their inputs add up rather than multiply.
                false => suspects.get(visit.buses.choices.choose(suspects.len())).is_none_or(shows_the_same),
            }
    };
    let is_proved = explorer.run(agree) && explorer.sampled.is_none();
    *budget = explorer.budget;
    is_proved
}

fn acts(desk: &Desk) -> impl Iterator<Item = &Effect> {
    desk.effects.iter().filter(|effect| matches!(effect, Effect::Set { .. } | Effect::Order(_)))
}
