//! What guards allow by themselves, whichever states can be reached.

use avbus_expr::Expression;

use super::choices::{Choices, Unknown};
use super::{Buses, Freedom, Space};
use crate::program::{InState, Program, Rule};

/// Past this many tries, the guards are taken to be possible.
const MOST_TRIES: usize = 20_000;

/// False only if the guards of these rules can never hold all at once, with any `state`.
pub(crate) fn can_hold(program: &Program, space: &Space, rules: &[&Rule], state: Option<InState>) -> bool {
    let needs = || rules.iter().flat_map(|rule| program.needs(rule)).chain(state);
    if needs().any(|one| needs().any(|other| one.0 == other.0 && one.1 != other.1)) {
        return false;
    }
    let (choices, mut tries) = (Choices::default(), 0);
    let buses = anything(space, &choices);
    let never = choices.for_each(|| {
        tries += 1;
        needs()
            .for_each(|(slot, state)| _ = choices.narrow(Unknown::Slot(slot), (state as f64, state as f64)));
        tries < MOST_TRIES && !rules.iter().all(|rule| program.guard_holds(rule, &buses))
    });
    !never || choices.sampled.get().is_some()
}

/// True only if two conditions have the same truth for all inputs and in every state.
pub(crate) fn are_alike(space: &Space, first: &Expression, second: &Expression) -> bool {
    let (choices, mut tries) = (Choices::default(), 0);
    let buses = anything(space, &choices);
    let always = choices.for_each(|| {
        tries += 1;
        tries < MOST_TRIES && first.truth(&buses) == second.truth(&buses)
    });
    always && choices.sampled.get().is_none()
}

fn anything<'a>(space: &'a Space, choices: &'a Choices) -> Buses<'a> {
    Buses { space, before: &space.defaults, choices, freedom: Freedom::AnyState, arrival: None }
}
