//! Which message of an ARINC 429 bus a word belongs to, and how to tell a person.

use avbus_arinc429::{Flaws, Label, Signal, Speed, Word};
use avbus_icd::{Bus, Value};

use crate::{Description, Mismatch};

/// A message, and which of its words.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Address {
    pub message: usize,
    pub part: usize,
}

/// By label, then by SDI.
pub(super) struct Directory(Vec<[Option<Address>; 4]>);

impl Directory {
    pub fn new(bus: &Bus) -> Self {
        let mut addresses = vec![[None; 4]; 256];
        for (message, words) in bus.messages.iter().map(|message| &message.words).enumerate() {
            for (part, word) in words.iter().enumerate() {
                let sdis = word.sdi.map_or(0..=3, |sdi| usize::from(sdi)..=usize::from(sdi));
                addresses[usize::from(word.label.0)][sdis].fill(Some(Address { message, part }));
            }
        }
        Self(addresses)
    }

    fn has(&self, label: u8) -> bool {
        self.0[usize::from(label)] != [None; 4]
    }

    /// A word that belongs to no message: by its label or, if all are taken, by its parity.
    pub fn stray_word(&self) -> Word {
        let free = (0..=u8::MAX).find(|&label| !self.has(label));
        free.map_or(Word::default(), |label| Word::default().with_label(Label(label)).with_odd_parity())
    }

    pub fn find(&self, word: Word) -> Result<Address, Mismatch> {
        let label = word.label().0;
        self.0[usize::from(label)][usize::from(word.sdi())].ok_or_else(|| match self.has(label) {
            false => Mismatch { field: "label", near: 0, found: label.into() },
            true => Mismatch { field: "sdi", near: label.into(), found: word.sdi().into() },
        })
    }

    pub fn explain(&self, Mismatch { field, near, found }: Mismatch) -> String {
        match field {
            "label" => {
                let label = found as u8;
                let likely = [
                    (label.reverse_bits(), "has its bits the other way round"),
                    (!label, "arrives like this when wires A and B are crossed"),
                ];
                let hints = likely.iter().filter(|(other, _)| self.has(*other));
                let hints: String =
                    hints.map(|&(other, why)| format!("; {} is, which {why}", Label(other))).collect();
                format!("label {} is not in the ICD{hints}", Label(label))
            }
            "sdi" => format!(
                "label {} came with SDI {found}, which the ICD does not have for it",
                Label(near as u8)
            ),
            _ => "words came in on a bus that this bench sends".into(),
        }
    }

    pub fn describe(&self, signal: Signal, line: Speed) -> Description {
        let Signal { word, flaws } = signal;
        let mut fields = vec![
            ("label", Value::Text(word.label().to_string())),
            ("sdi", Value::Int(word.sdi().into())),
            ("ssm", Value::Int(word.ssm().into())),
            ("word", Value::Text(format!("{:08x}", word.to_wire()))),
        ];
        fields.extend(signal.error(line).map(|error| ("problem", Value::Text(error.name().into()))));
        fields.extend((flaws != Flaws::default()).then(|| ("line", Value::Text(flaws.to_string()))));
        Description { message: self.find(word).ok().map(|address| address.message), fields }
    }
}
