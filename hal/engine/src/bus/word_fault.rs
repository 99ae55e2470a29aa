//! The faults that only an ARINC 429 line has.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;

use avbus_arinc429::{Label, Level, Signal, Speed, Word};
use avbus_icd::Refusal;

use crate::{Argument, Carrier, Flight, WireFault};

const WORD_BITS: RangeInclusive<u32> = 1..=Signal::BITS as u32;
const PARITY_BIT: u32 = 1 << 31;

/// What can be wrong with an ARINC 429 word. Bits count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WordFault {
    /// Its count of ones is even.
    Parity,
    /// It has this label, such as `0o203`.
    Label(u8),
    /// It has this SDI.
    Sdi(u8),
    /// It is cut off, or filled with zeros, to this many bits; up to 64.
    Bits(u8),
    /// It comes this many bit times after a word that is sent for the purpose, with a label that the ICD lacks.
    Gap(u8),
    /// It is sent at this many bit/s.
    Rate(u32),
    /// This bit does not return to null.
    Coding(u8),
    /// This bit has no pulse.
    MissingPulse(u8),
    /// Every bit is inverted, as when wires A and B are crossed.
    SwapLegs,
    /// The line is high for as long as the word would take.
    StuckHigh,
    /// The line is low for as long as the word would take.
    StuckLow,
}

impl WordFault {
    /// There is none for a kind that is not one of these.
    pub fn parse(argument: Argument<'_>) -> Option<Result<Self, Refusal>> {
        let (kind, text, refuse) =
            (argument.kind, argument.text().to_lowercase(), |takes| argument.refuse(takes));
        let number = |what: &str, range: RangeInclusive<u32>| {
            argument.whole(what, (*range.start()).into()..=(*range.end()).into()).map(|number| number as u32)
        };
        let small =
            |what, range, fault: fn(u8) -> Self| number(what, range).map(|number| fault(number as u8));
        Some(match (kind, &*text) {
            ("parity", "") => Ok(Self::Parity),
            ("swap-legs", "") => Ok(Self::SwapLegs),
            ("parity" | "swap-legs", _) => Err(refuse("no argument")),
            ("label", _) => text
                .parse()
                .map(|Label(label)| Self::Label(label))
                .map_err(|_| refuse("octal digits from 000 to 377")),
            ("sdi", _) => small("an SDI", 0..=3, Self::Sdi),
            ("bits", _) => small("a length", 1..=Signal::MAX_BITS.into(), Self::Bits),
            ("gap", _) => small("bit times", 0..=Signal::BITS.into(), Self::Gap),
            ("coding", _) => small("a bit", WORD_BITS, Self::Coding),
            ("missing-pulse", _) => small("a bit", WORD_BITS, Self::MissingPulse),
            ("rate", "high") => Ok(Self::Rate(Speed::HIGH.0.get())),
            ("rate", "low") => Ok(Self::Rate(Speed::LOW.0.get())),
            ("rate", _) => number("high, low or bit/s", Speed::RANGE).map(Self::Rate),
            ("stuck", "high") => Ok(Self::StuckHigh),
            ("stuck", "low") => Ok(Self::StuckLow),
            ("stuck", _) => Err(refuse("high or low")),
            _ => return None,
        })
    }

    fn harm(self, Signal { word, flaws }: &mut Signal) {
        let with_parity = |word: Word, odd: bool| {
            Word::from_wire(word.with_odd_parity().to_wire() ^ if odd { 0 } else { PARITY_BIT })
        };
        match self {
            Self::Parity => *word = with_parity(*word, false),
            Self::Label(label) => *word = with_parity(word.with_label(Label(label)), word.has_odd_parity()),
            Self::Sdi(sdi) => *word = with_parity(word.with_sdi(sdi), word.has_odd_parity()),
            Self::SwapLegs => *word = Word::from_wire(!word.to_wire()),
            Self::Bits(length) => flaws.length = (length != Signal::BITS).then_some(length),
            Self::Gap(gap) => flaws.gap = Some(gap),
            Self::Rate(rate) => flaws.speed = NonZeroU32::new(rate).map(Speed),
            Self::Coding(bit) => flaws.unreturned = Some(bit),
            Self::MissingPulse(bit) => flaws.missing = Some(bit),
            Self::StuckHigh => flaws.stuck = Some(Level::High),
            Self::StuckLow => flaws.stuck = Some(Level::Low),
        }
        // Bits that are not sent must not be on record either.
        if let Some(length) = flaws.length {
            *word = Word::from_wire(word.field(1..=length));
        }
    }
}

impl WireFault for WordFault {
    fn apply(&self, flight: &mut Flight<'_>, _: &mut dyn Carrier) {
        if let Some(mut signal) = Signal::from_bytes(flight.bytes) {
            self.harm(&mut signal);
            flight.bytes.clear();
            flight.bytes.extend(signal.to_bytes());
        }
    }
}
