//! A word as it is on the line, with whatever is wrong with it. The same type says what to send and what was seen.

use core::{fmt, num::NonZeroU32};

use crate::{Speed, Word};

/// The state of a line, numbered as the two logic pins of a line driver or receiver spell it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Level {
    /// No voltage.
    Null = 0,
    /// The pulse of a zero.
    Low = 1,
    /// The pulse of a one.
    High = 2,
    /// Both pins, which no working receiver gives.
    Both = 3,
}

impl Level {
    /// The level in the two low bits of `pins`.
    #[inline]
    pub const fn from_pins(pins: u32) -> Self {
        match pins & 3 {
            0 => Self::Null,
            1 => Self::Low,
            2 => Self::High,
            _ => Self::Both,
        }
    }
}

/// How a word's waveform differs from a good one. Bits count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Flaws {
    /// Its length, if not 32; up to [`Signal::MAX_BITS`].
    pub length: Option<u8>,
    /// Bits 33 to 64.
    pub extra: u32,
    /// The gap before it in bit times, if not the usual four or more.
    pub gap: Option<u8>,
    /// Its speed, if not the line's.
    pub speed: Option<Speed>,
    /// A bit that does not return to null.
    pub unreturned: Option<u8>,
    /// A bit that has no pulse.
    pub missing: Option<u8>,
    /// The level at which the line stays, in place of the bits.
    pub stuck: Option<Level>,
}

/// One word on the line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signal {
    /// Its first 32 bits.
    pub word: Word,
    /// What is wrong with its waveform.
    pub flaws: Flaws,
}

/// Why a receiver rejects a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LineError {
    /// The line stayed away from null.
    Stuck,
    /// Its speed is out of tolerance.
    Speed,
    /// A bit did not return to null.
    Coding,
    /// A bit had no pulse.
    MissingPulse,
    /// It has fewer than 32 bits.
    Short,
    /// It has more than 32 bits.
    Long,
    /// It came less than four bit times after the last.
    Gap,
    /// Its count of ones is even.
    Parity,
}

impl LineError {
    /// Its name in counters.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Stuck => "stuck line",
            Self::Speed => "wrong speed",
            Self::Coding => "coding error",
            Self::MissingPulse => "missing pulse",
            Self::Short => "short word",
            Self::Long => "long word",
            Self::Gap => "short gap",
            Self::Parity => "bad parity",
        }
    }
}

impl From<Word> for Signal {
    fn from(word: Word) -> Self {
        Self { word, flaws: Flaws::default() }
    }
}

impl Signal {
    /// The bits of a good word.
    pub const BITS: u8 = 32;
    /// The bits of the longest word that can be sent or seen.
    pub const MAX_BITS: u8 = 64;
    /// The least legal gap, in bit times.
    pub const GAP: u8 = 4;
    /// The size of a packet that has flaws.
    pub const MAX_BYTES: usize = 17;

    /// How many bit times it takes.
    pub fn length(&self) -> u8 {
        self.flaws.length.unwrap_or(Self::BITS).min(Self::MAX_BITS)
    }

    /// All its bits, with bit 1 lowest.
    pub fn bits(&self) -> u64 {
        u64::from(self.flaws.extra) << 32 | u64::from(self.word.to_wire())
    }

    /// Its speed on a line of speed `line`.
    pub fn speed(&self, line: Speed) -> Speed {
        self.flaws.speed.unwrap_or(line)
    }

    /// How long it occupies a line of speed `line`, in nanoseconds.
    pub fn nanos(&self, line: Speed) -> u64 {
        self.speed(line).nanos(self.length())
    }

    /// What a receiver for speed `line` holds against it. Of several, it is the one that may explain the others.
    pub fn error(&self, line: Speed) -> Option<LineError> {
        let errors = [
            (self.flaws.stuck.is_some(), LineError::Stuck),
            (self.flaws.speed.is_some_and(|speed| !line.band().contains(&speed.0.get())), LineError::Speed),
            (self.flaws.unreturned.is_some(), LineError::Coding),
            (self.flaws.missing.is_some(), LineError::MissingPulse),
            (self.length() < Self::BITS, LineError::Short),
            (self.length() > Self::BITS, LineError::Long),
            (self.flaws.gap.is_some_and(|gap| gap < Self::GAP), LineError::Gap),
            (!self.word.has_odd_parity(), LineError::Parity),
        ];
        errors.into_iter().find_map(|(found, error)| found.then_some(error))
    }

    /// Its packet in a recording: the word and, only if it has any, its flaws.
    pub fn to_bytes(&self) -> impl Iterator<Item = u8> + use<> {
        let flaws = self.flaws;
        let mut bytes = [0; Self::MAX_BYTES];
        bytes[..4].copy_from_slice(&self.word.to_wire().to_be_bytes());
        bytes[4..8].copy_from_slice(&flaws.extra.to_be_bytes());
        bytes[8..12].copy_from_slice(&flaws.speed.map_or(0, |speed| speed.0.get()).to_be_bytes());
        bytes[12..].copy_from_slice(&[
            self.length(),
            flaws.gap.unwrap_or(u8::MAX),
            flaws.unreturned.unwrap_or(0),
            flaws.missing.unwrap_or(0),
            flaws.stuck.unwrap_or(Level::Null) as u8,
        ]);
        bytes.into_iter().take(if flaws == Flaws::default() { 4 } else { Self::MAX_BYTES })
    }

    /// The inverse of [`Signal::to_bytes`]. There is none for a packet that is cut off.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let number = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
        let word = Word::from_wire(number(0)?);
        if bytes.len() == 4 {
            return Some(word.into());
        }
        let &[length, gap, unreturned, missing, stuck] = bytes.get(12..)?.first_chunk()?;
        let unless = |usual, byte| (byte != usual).then_some(byte);
        let flaws = Flaws {
            length: unless(Self::BITS, length),
            extra: number(4)?,
            gap: unless(u8::MAX, gap),
            speed: NonZeroU32::new(number(8)?).map(Speed),
            unreturned: unless(0, unreturned),
            missing: unless(0, missing),
            stuck: unless(0, stuck).map(|pins| Level::from_pins(pins.into())),
        };
        Some(Self { word, flaws })
    }
}

/// Each flaw in a few words, with commas between.
impl fmt::Display for Flaws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        let mut say =
            |flaw: fmt::Arguments<'_>| write!(f, "{}{flaw}", core::mem::replace(&mut separator, ", "));
        if let Some(level) = self.stuck {
            say(format_args!("stuck {}", ["null", "low", "high", "on both pins"][level as usize]))?;
        }
        self.speed.iter().try_for_each(|speed| say(format_args!("{} bit/s", speed.0)))?;
        self.unreturned.iter().try_for_each(|bit| say(format_args!("no return to null in bit {bit}")))?;
        self.missing.iter().try_for_each(|bit| say(format_args!("no pulse in bit {bit}")))?;
        self.length.iter().try_for_each(|length| say(format_args!("{length} bits")))?;
        if self.extra != 0 {
            say(format_args!("{:08x} above bit 32", self.extra))?;
        }
        self.gap.iter().try_for_each(|gap| say(format_args!("after a gap of {gap}")))
    }
}
