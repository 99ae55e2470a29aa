//! The keys and checks of each bus type, and the pieces from which a new one is built.

pub mod afdx;
mod afdx_bus;
mod afdx_param;
pub mod arinc429;
mod auto;
mod overlap;
mod param;
mod word;

pub use param::{PARAM_KEYS, read_params};

use std::ops::RangeInclusive;

use crate::file::{Item, Table};
use crate::share::Places;
use crate::{Bus, Direction, Nanos};

/// The keys that every bus has.
pub const BUS_KEYS: &[&str] = &["type", "like", "message"];
/// The keys that every message has.
pub const MESSAGE_KEYS: &[&str] = &["period", "timeout", "param"];

/// What a bus type looks like in an ICD.
pub trait Schema: Send + Sync {
    /// The bus's `type` in the ICD.
    fn name(&self) -> &'static str;

    /// Reads and checks one bus. Any problem noted on `table` fails the load, so that it is fine to carry on
    /// with a stand-in value and find more.
    fn read_bus(&self, table: Table<'_>) -> Option<Bus>;

    /// Lets another SUT's bus share `medium`: adds the links and messages that are new, and gives each the direction
    /// that it has for all SUTs together. The caller sees to it that equal messages agree. An error says why not.
    fn join(&self, _medium: &mut Bus, _other: &Bus) -> Result<Places, String> {
        Err(format!("{} buses cannot be shared", self.name()))
    }
}

/// Reads `direction`.
pub fn read_direction(table: Table<'_>) -> Option<Direction> {
    table
        .require("direction", "\"to-sut\"")?
        .choice(&[("to-sut", Direction::ToSut), ("from-sut", Direction::FromSut)])
}

/// Reads a message's `period` and `timeout`, which is three periods by default.
pub fn read_timing(table: Table<'_>) -> (Option<Nanos>, Option<Nanos>) {
    let [period, timeout] = ["period", "timeout"].map(|key| {
        let item = table.get(key)?;
        let duration = item.duration()?;
        if duration == 0 {
            item.problem(format!("`{key}` cannot be zero"), "leave it out if there is none");
        }
        Some(duration).filter(|&duration| duration > 0)
    });
    (period, timeout.or(period.map(|period| 3 * period)))
}

/// Whether shares of a capacity add up to more than all of it, rounding aside.
fn overloaded(share: f64) -> bool {
    share > 1.0 + 1e-9
}

/// Reads `[low, high]` within `range`.
fn ascending(item: Item<'_>, range: RangeInclusive<u32>) -> Option<[u32; 2]> {
    let [low, high] = item.pair(range, "[low, high]")?;
    if low > high {
        item.problem("the low bit comes first", format!("write {} = [{high}, {low}]", item.key()));
    }
    (low <= high).then_some([low, high])
}
