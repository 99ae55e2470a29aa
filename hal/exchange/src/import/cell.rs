//! What one cell says.

use std::borrow::Cow;

use avbus_arinc429::Label;
use avbus_icd::file::cell::{number, shown};
use avbus_icd::{Nanos, Value, time};

use super::Mapping;
use super::heading::{Style, Unit, duration_unit, squeezed};
use super::remark::{Mistake, Place, argument, question, wrong};
use crate::column::{Column, Kind};
use crate::text;

/// A cell that is not empty.
#[derive(Clone)]
pub(super) struct Cell<'a> {
    pub column: Column,
    pub text: Cow<'a, str>,
    pub style: Style,
    pub place: Place,
}

/// A row, or what another format has in its stead.
#[derive(Clone)]
pub(super) struct Record<'a> {
    pub place: Place,
    pub cells: Vec<Cell<'a>>,
}

impl<'a> Record<'a> {
    pub fn get(&self, column: Column) -> Option<&Cell<'a>> {
        self.cells.iter().find(|cell| cell.column == column)
    }

    /// What `read` makes of a cell, if it is there.
    pub fn read<T>(
        &self,
        column: Column,
        read: impl FnOnce(&Cell<'a>) -> Result<T, Mistake>,
    ) -> Result<Option<T>, Mistake> {
        self.get(column).map(read).transpose()
    }
}

/// How a question is answered.
pub(super) fn answers(option: &str, answers: &str, heading: &str) -> String {
    format!("add --{option} {answers}, or let the heading say it, as in `{heading}`")
}

impl Cell<'_> {
    /// The mistake that it is not `what`.
    pub fn is_not(&self, what: &str, hint: impl Into<String>) -> Mistake {
        self.place.refuses(wrong(format!("{} is not {what}", shown(&self.text)), hint))
    }

    /// Its value in an ICD, for a column that needs no other to be understood. `None` says that there is none.
    pub fn value(&self, mapping: &Mapping) -> Result<Option<Value>, Mistake> {
        Ok(match self.column.kind() {
            Kind::Word => self.word(mapping)?,
            Kind::Whole => Some(Value::Int(self.whole()?)),
            Kind::Number => Some(Value::Float(self.number()?)),
            Kind::Flag => Some(Value::Bool(self.flag()?)),
            Kind::Duration => self.duration()?.map(|nanos| Value::Text(text::duration(nanos))),
            Kind::Label => Some(Value::Text(self.label()?.to_string())),
            Kind::Sdi => self.sdi()?.map(Value::Int),
            Kind::Byte => Some(Value::Int(self.byte()?)),
            Kind::Name => Some(Value::Text(self.name())),
            Kind::Text | Kind::Bits | Kind::Other => Some(Value::Text(text::from_cell(&self.text).into())),
        })
    }

    /// The name that it shows, which may not be fit for a path.
    pub fn shown_name(&self) -> Cow<'_, str> {
        match text::from_cell(&self.text) {
            Cow::Borrowed(typed) => text::tidy(typed),
            exact => exact,
        }
    }

    pub fn name(&self) -> String {
        fit_name(&self.shown_name())
    }

    pub fn whole(&self) -> Result<i128, Mistake> {
        let whole = match self.style.radix {
            Some(radix @ (8 | 16)) if !self.text.starts_with("0x") => {
                i128::from_str_radix(&self.text, radix).ok()
            }
            _ => whole(&self.text),
        };
        whole.ok_or_else(|| {
            self.is_not("a whole number", "write it with no unit, and no separator between thousands")
        })
    }

    pub fn number(&self) -> Result<f64, Mistake> {
        real(&self.text).ok_or_else(|| {
            self.is_not(
                "a number",
                "write it with no unit and no separator between thousands, as in 0.25 or 1/16",
            )
        })
    }

    pub fn flag(&self) -> Result<bool, Mistake> {
        match &*squeezed(&self.text) {
            "true" | "yes" | "y" | "1" | "on" | "x" | "enabled" | "signed" | "wahr" | "vrai" => Ok(true),
            "false" | "no" | "n" | "0" | "off" | "disabled" | "unsigned" | "falsch" | "faux" => Ok(false),
            _ => Err(self.is_not("true or false", "write yes or no")),
        }
    }

    pub fn duration(&self) -> Result<Option<Nanos>, Mistake> {
        let lower = self.text.to_lowercase();
        let never = [
            "aperiodic",
            "acyclic",
            "async",
            "asynchronous",
            "event",
            "onevent",
            "ondemand",
            "onrequest",
            "none",
        ];
        if never.contains(&&*squeezed(&lower)) {
            return Ok(None);
        }
        let figure = lower.trim_end_matches(char::is_alphabetic);
        let (count, own) = (real(figure.trim()).filter(|&count| count >= 0.0), &lower[figure.len()..]);
        let nanos = match (count, if own.is_empty() { self.style.unit } else { duration_unit(own) }) {
            (Some(count), Some(Unit::Time(unit))) => Ok((count * unit as f64).round() as Nanos),
            (Some(count), Some(Unit::Hertz)) => Ok((time::SECOND as f64 / count).round() as Nanos),
            (Some(_), _) if own.is_empty() => {
                let name = self.column.name();
                let hint = format!(
                    "let the heading say it, or add --column 'HEADING={name} (ms)'; us, s and Hz do too"
                );
                return Err(self.place.refuses(question(format!("the unit of `{name}` is not known"), hint)));
            }
            _ => time::parse(&lower),
        };
        nanos
            .and_then(time::checked)
            .map(Some)
            .map_err(|_| self.is_not("a duration", "write it as in 50ms or 20 Hz"))
    }

    fn label(&self) -> Result<Label, Mistake> {
        // People keep a leading zero by typing an apostrophe before it.
        let lower = self.text.trim_matches('\'').to_lowercase();
        let marked = [("0o", 8), ("0x", 16)]
            .into_iter()
            .find_map(|(mark, radix)| Some((lower.strip_prefix(mark)?, radix)));
        let Some((digits, radix)) = marked.or(self.style.radix.map(|radix| (&*lower, radix))) else {
            let hint = answers("labels", "octal or --labels decimal", "Label (octal)");
            return Err(self.place.refuses(question("are labels octal or decimal?", hint)));
        };
        // A spreadsheet may have made `270.0` or `2.70E+02` of it.
        let plain = whole(digits).filter(|_| digits.contains(['.', ','])).map(|whole| whole.to_string());
        u8::from_str_radix(plain.as_deref().unwrap_or(digits), radix).map(Label).map_err(|_| match radix {
            8 => self.is_not("an octal label", "it has the digits 0 to 7, and goes up to 377"),
            10 => self.is_not("a decimal label", "it goes up to 255"),
            _ => self.is_not("a label in hex", "it goes up to FF"),
        })
    }

    fn sdi(&self) -> Result<Option<i128>, Mistake> {
        match (&*self.text.to_lowercase(), whole(&self.text)) {
            ("all" | "any" | "x" | "xx" | "*" | "none", _) => Ok(None),
            (_, Some(sdi @ 0..=3)) => Ok(Some(sdi)),
            (_, Some(binary @ (10 | 11))) => Ok(Some(binary - 8)),
            _ => {
                let text = shown(&self.text);
                let word = argument(&format!("sdi:{}=any", text.trim_matches('`')));
                let hint = format!("say what it means, as in --word {word}");
                Err(self
                    .place
                    .refuses(question(format!("{text} is not an SDI: 0 to 3, 00 to 11, or any"), hint)))
            }
        }
    }

    pub fn byte(&self) -> Result<i128, Mistake> {
        let byte = self.whole()?;
        let hint = answers("first-byte", "0 or --first-byte 1", "Byte offset");
        let first = self
            .style
            .first
            .ok_or_else(|| self.place.refuses(question("are bytes counted from 0 or from 1?", hint)))?;
        Ok(byte - i128::from(first))
    }

    /// One whole number or two, as in `11-29`, `29..11` or `[11, 29]`, with the lower first.
    pub fn run(&self) -> Result<(i128, Option<i128>), Mistake> {
        let text = self.text.trim_matches(['[', ']']);
        let ends = ["...", "..", "-", "\u{2013}", "\u{2026}", ":", "to", ", "]
            .into_iter()
            .find_map(|mark| text.split_once(mark));
        let ends = ends.or(text.split_once(',').filter(|_| self.text.starts_with('[')));
        let run = match ends {
            Some((one, other)) => {
                whole(one.trim()).zip(whole(other.trim())).map(|(a, b)| (a.min(b), Some(a.max(b))))
            }
            None => whole(text).map(|only| (only, None)),
        };
        // `LSB` is as often what the lowest bit is worth.
        let hint = match self.column {
            Column::LowBit if real(text).is_some() => {
                "if this column has the step, add --column 'HEADING=resolution'"
            }
            _ => "write one number or two, as in 11 or 11..29",
        };
        run.ok_or_else(|| self.is_not("a position", hint))
    }
}

/// A name with `_` for each character that cannot be in a path.
pub(super) fn fit_name(name: &str) -> String {
    name.replace(|c: char| c.is_control() || "/:*?=`".contains(c), "_")
}

/// Also one that a spreadsheet has given decimals, as in `3.0`.
pub(super) fn whole(text: &str) -> Option<i128> {
    match Value::parse_number(text) {
        Some(Value::Int(whole)) => Some(whole),
        _ => number(text).filter(|real| real.fract() == 0.0 && real.abs() < 1e20).map(|real| real as i128),
    }
}

/// Also a fraction or a power, as in `180/2^15`.
pub(super) fn real(text: &str) -> Option<f64> {
    let power = |text: &str| match text.split_once('^') {
        Some((base, exponent)) => {
            let base = number(base.trim()).filter(|&base| base > 0.0)?;
            Some(base.powf(number(exponent.trim_matches(['(', ')', ' ']))?))
        }
        None => number(text.trim()).or_else(|| Value::parse_number(text)?.as_f64()),
    };
    let real = match text.split_once('/') {
        Some((above, below)) => power(above)? / power(below)?,
        None => power(text)?,
    };
    real.is_finite().then_some(real)
}
