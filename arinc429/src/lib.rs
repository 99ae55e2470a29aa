//! ARINC 429 words and their codings, without `std` or allocation.
//!
//! Bits are numbered 1 to 32 as in the standard, bit 1 first on the wire. A [`Word`] has fields such as [`Bnr`] and
//! [`Digits`]. A [`Signal`] is a word on the line, which [`Symbols`] spell and a [`Decoder`] reads.
//!
//! ```
//! use avbus_arinc429::{SsmTable, Word, WordStatus};
//!
//! let word = Word::from_wire(0x603D_E0C1);
//! assert_eq!(word.label(), "203".parse().unwrap());
//! assert_eq!(SsmTable::Bnr.status(word.ssm()), WordStatus::Normal);
//! assert!(word.has_odd_parity());
//! ```
#![no_std]

mod bcd;
mod bnr;
pub mod iso5;
mod label;
mod receive;
mod signal;
mod speed;
mod split;
mod ssm;
mod transmit;
mod word;

pub use bcd::Digits;
pub use bnr::Bnr;
pub use label::{Label, LabelError};
pub use receive::{Decoder, Edge};
pub use signal::{Flaws, Level, LineError, Signal};
pub use speed::Speed;
pub use split::{Negatives, Split};
pub use ssm::{SsmTable, WordStatus};
pub use transmit::{Pacer, Symbols};
pub use word::Word;
