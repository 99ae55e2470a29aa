//! The check that every bit of a message has one owner at most, and lies within it.

use std::collections::BTreeMap;

use crate::Layout;
use crate::file::Table;

#[derive(Clone, Copy, PartialEq)]
enum Owner<'a> {
    Param(&'a str),
    StatusByte,
    /// The label, SDI, SSM and parity of the word at this byte.
    Word(usize),
}

impl Owner<'_> {
    fn describe(self) -> String {
        match self {
            Self::Param(name) => name.into(),
            Self::StatusByte => "a status byte".into(),
            Self::Word(_) => "the label, SDI, SSM or parity of a word".into(),
        }
    }
}

/// For each byte, who has which of its bits.
#[derive(Default)]
struct Claims<'a>(BTreeMap<usize, Vec<(u8, Owner<'a>)>>);

impl<'a> Claims<'a> {
    /// Claims the bits, and returns the first place where another owner had them.
    fn add(
        &mut self,
        owner: Owner<'a>,
        masks: impl Iterator<Item = (usize, u8)>,
    ) -> Option<(usize, Owner<'a>)> {
        for (byte, mask) in masks {
            let claims = self.0.entry(byte).or_default();
            match claims.iter().find(|&&(taken, _)| taken & mask != 0) {
                Some(&(_, other)) if other != owner => return Some((byte, other)),
                Some(_) => {}
                None => claims.push((mask, owner)),
            }
        }
        None
    }
}

pub(super) fn check(placed: &[(Table<'_>, Layout)], size: Option<usize>) {
    let mut claims = Claims::default();
    for (table, layout) in placed.iter().filter(|(_, layout)| layout.locator.is_none()) {
        let name = table.name();
        let claim = |owner: Owner<'_>, keys: &[&str], end: usize, clash: Option<(usize, Owner<'_>)>| {
            let what = if matches!(owner, Owner::StatusByte) {
                format!("the status byte of {name}")
            } else {
                name.into()
            };
            if let Some(size) = size.filter(|&size| end > size) {
                let message =
                    format!("{what} lies outside its message: it ends at byte {} of {size}", end - 1);
                table.problem_at(keys, message, format!("bytes count from 0; move it, or make `size` {end}"));
            } else if let Some((byte, other)) = clash {
                let place = if layout.word.is_some() { String::new() } else { format!(" in byte {byte}") };
                table.problem_at(
                    keys,
                    format!("{what} overlaps {}{place}", other.describe()),
                    "move one of them",
                );
            }
        };
        if let Some(byte) = layout.status_byte {
            let clash = claims.add(Owner::StatusByte, [(byte, 0xFF)].into_iter());
            claim(Owner::StatusByte, &["status_byte"], byte + 1, clash);
        }
        let keys: &[&str] = if layout.word.is_some() { &["bits", "bit", "significant"] } else { &["byte"] };
        let fine = layout.fine.iter().map(|fine| (Some(fine.word), fine.field, &["fine"][..]));
        for (word, field, keys) in [(layout.word, layout.field, keys)].into_iter().chain(fine) {
            let word_clash = word.and_then(|word| {
                claims.add(Owner::Word(word.byte), (word.byte..).zip(word.reserved_bits().to_be_bytes()))
            });
            let clash = word_clash.or(claims.add(Owner::Param(name), field.masks()));
            claim(Owner::Param(name), keys, field.bytes().end, clash);
        }
    }
}
