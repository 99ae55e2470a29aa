//! ARINC 429 words and their codings, without `std` or allocation.
//!
//! Bits are numbered 1 to 32 as in the standard, bit 1 first on the wire.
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
pub mod iso5;
mod label;
mod speed;
mod ssm;
mod word;

pub use bcd::Digits;
pub use label::{Label, LabelError};
pub use speed::Speed;
pub use ssm::{SsmTable, WordStatus};
pub use word::Word;
