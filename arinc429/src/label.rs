//! The label: bits 1 to 8 of a word, written in octal.

use core::{fmt, str::FromStr};

/// A label, such as 203. The number is the one that the octal digits spell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub u8);

/// The text is not a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a label is octal digits from 000 to 377")]
pub struct LabelError;

impl FromStr for Label {
    type Err = LabelError;

    fn from_str(text: &str) -> Result<Self, LabelError> {
        if text.starts_with('+') {
            return Err(LabelError);
        }
        u8::from_str_radix(text, 8).map(Self).map_err(|_| LabelError)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:03o}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_octal() {
        assert_eq!("203".parse(), Ok(Label(0x83)));
        assert_eq!("12".parse(), Ok(Label(10)));
        for bad in ["", "208", "400", "+12", "-1", "0x12"] {
            assert_eq!(bad.parse::<Label>(), Err(LabelError), "{bad}");
        }
    }
}
