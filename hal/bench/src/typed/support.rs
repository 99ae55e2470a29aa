//! What generated code calls. It names everything through here, since a name in the ICD could hide any other.

pub use std::ops::Deref;
use std::{iter::Peekable, vec};

use avbus_engine::{Command, Reply, Resolved, Role};
use avbus_icd::{Kind, Reason, Refusal};

pub use super::branch::{Make, Place, plain, wrapped};
pub use super::{Branch, Named};
use crate::handle::Node;
use crate::{Bench, Failure, Result};
pub use crate::{Bus, Link, Message, Param, Rx, Sut, Tx};

/// How many paths go into one request. The wire thread hands each reply on, and must not be kept from the traffic.
const BATCH: usize = 500;

/// Makes the tree of the elements in `paths`. Each has a line, before those within it: the initial of its kind, and
/// its path.
///
/// Directions are left for each command to check, so a tree also fits a bench that is in line or shares a bus.
pub fn bind<T>(bench: &Bench, sut: &str, fingerprint: &str, paths: &str) -> Result<Branch<T>> {
    check_bench(bench, sut, fingerprint)?;
    let mut elements = resolve(bench, paths)?.into_iter().peekable();
    let root = elements.next().ok_or_else(Failure::unexpected_reply)?;
    Ok(Branch::make(&grow(bench, root, &mut elements)))
}

/// Takes from `rest` all that lies within `element`.
fn grow(bench: &Bench, element: Resolved, rest: &mut Peekable<vec::IntoIter<Resolved>>) -> Place {
    let depth = |element: &Resolved| element.path.matches('/').count();
    let (own_depth, mut children) = (depth(&element), Vec::new());
    while let Some(next) = rest.next_if(|next| depth(next) > own_depth) {
        children.push(grow(bench, next, rest));
    }
    Place::new(Node::new(&bench.shared, element), children)
}

fn check_bench(bench: &Bench, sut: &str, fingerprint: &str) -> Result<(), Refusal> {
    let status = &bench.shared.lock().baseline;
    let (message, hint) = match status.icds.get(sut) {
        None => (
            format!("these handles are for {sut}, and the bench has no such SUT"),
            format!("it has {}", status.icds.keys().cloned().collect::<Vec<_>>().join(", ")),
        ),
        Some(running) if running != fingerprint => (
            format!("the bench runs another ICD of {sut} than these handles were generated from"),
            "give both the same file; if it was edited, build the test and start the bench again".into(),
        ),
        Some(_) if status.role == Role::Sut => (
            format!("these handles are for testing {sut}, and the bench plays it"),
            "on such a bench use `tx_param` and `rx_param`, or a stand-in".into(),
        ),
        Some(_) => return Ok(()),
    };
    Err(Refusal::new(Reason::Conflict, message).hint(hint))
}

fn resolve(bench: &Bench, paths: &str) -> Result<Vec<Resolved>> {
    let command = |line: &str| {
        let (initial, path) = line.split_at(1);
        let kind = Kind::ALL.into_iter().find(|kind| kind.noun().starts_with(initial));
        Command::Resolve { path: path.into(), kind: kind.unwrap_or(Kind::Param), side: None }
    };
    let mut elements = Vec::new();
    for batch in paths.lines().collect::<Vec<_>>().chunks(BATCH) {
        for reply in bench.execute(batch.iter().copied().map(command).collect())? {
            let Reply::Resolved(element) = reply else { return Err(Failure::unexpected_reply().into()) };
            elements.push(element);
        }
    }
    Ok(elements)
}
