//! The ICD model: what each bus carries, where each parameter lies, and how users name them.
//!
//! [`Icd::load`] reads TOML files and reports every problem in them at once. A [`Schema`] teaches it a bus type.

mod auto;
mod crc_catalog;
pub mod file;
mod layout;
mod load;
mod model;
mod param;
mod path;
mod refusal;
mod scale;
pub mod schema;
pub mod share;
pub mod time;
mod tree;
mod value;
mod word_slot;

pub use auto::{Auto, Checksum, Counter};
pub use layout::{ByteOrder, Coding, Field, Fine, Layout, Locator, Presence, Raw};
pub use model::{
    Bus, BusId, Direction, Element, Kind, Lanes, Link, LinkId, Load, Message, MessageId, ParamId, Sut,
    Transmitter,
};
pub use param::{Param, ValueType};
pub use refusal::{Reason, Refusal, suggest};
pub use scale::Scale;
pub use schema::Schema;
pub use time::Nanos;
pub use tree::Icd;
pub use value::{Status, Value};
pub use word_slot::WordSlot;
