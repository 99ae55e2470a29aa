//! The words that people have for directions, speeds, types and the like.

use avbus_icd::Value;
use avbus_icd::file::cell::{number, shown};

use super::Mapping;
use super::cell::{Cell, whole};
use super::heading::{Unit, rate_unit, squeezed};
use super::remark::{Mistake, argument, question};
use crate::column::Column;

/// Each word of an ICD or of this importer, and the others for it.
type Synonyms = &'static [(&'static str, &'static str)];

const BUS_TYPES: Synonyms = &[("arinc429", "a429 429"), ("afdx", "arinc664 a664 664 arinc664p7 a664p7")];
const NETWORKS: Synonyms = &[("AB", "both aandb ba redundant"), ("A", ""), ("B", "")];
const PORTS: Synonyms = &[
    ("sampling", "s sample sampled samplingport"),
    ("queuing", "q queue queued queueing queuingport"),
    ("sap", ""),
    ("echo-request", ""),
    ("echo-reply", ""),
];
const SSM_TABLES: Synonyms = &[("bnr", "binary"), ("bcd", ""), ("discrete", "dis dsc disc")];
const BYTE_ORDERS: Synonyms =
    &[("big", "bigendian be motorola msbfirst network"), ("little", "littleendian le intel lsbfirst")];
const LAYOUTS: Synonyms = &[("wire", ""), ("natural", "")];
const NEGATIVES: Synonyms = &[("append", ""), ("magnitude", ""), ("signed", "")];
/// `sut` and `bench` say who sends; `out` and `in` leave open whose view it is.
const DIRECTIONS: Synonyms = &[
    ("to-sut", "sutin sutinput sutrx"),
    ("from-sut", "sutout sutoutput suttx"),
    ("out", "o output outgoing tx transmit transmitted send sent"),
    ("in", "i input incoming rx receive received"),
];
/// `ubnr`, `discrete`, `int` and `float` become one of the others, by the rest of their row.
const TYPES: Synonyms = &[
    (
        "bnr",
        "binary scaled sbnr signedbnr bnrsigned twoscomplement 2scomplement bnrtwoscomplement bnr2scomplement",
    ),
    ("ubnr", "uscaled unsignedbnr bnrunsigned"),
    ("bcd", ""),
    ("iso5", "iso iso646"),
    ("discrete", "dis dsc disc discretes"),
    ("bool", "boolean bit flag"),
    ("uint", "unsigned unsignedint unsignedinteger enum enumerated enumeration"),
    ("int", "integer signed sint signedint signedinteger"),
    ("float", "real ieee754"),
    ("i8", "int8 int8t sint8 s8 signed8"),
    ("i16", "int16 int16t sint16 s16 signed16"),
    ("i32", "int32 int32t sint32 s32 signed32"),
    ("i64", "int64 int64t sint64 s64 signed64"),
    ("u8", "uint8 uint8t unsigned8"),
    ("u16", "uint16 uint16t unsigned16"),
    ("u32", "uint32 uint32t unsigned32"),
    ("u64", "uint64 uint64t unsigned64"),
    ("f32", "float32 real32 single"),
    ("f64", "float64 real64 double"),
    ("string", "str text"),
    ("opaque", "bytes"),
];

impl Cell<'_> {
    fn choose(&self, synonyms: Synonyms) -> Result<&'static str, Mistake> {
        if let Some((word, _)) = synonyms.iter().find(|(word, _)| word.eq_ignore_ascii_case(&self.text)) {
            return Ok(word);
        }
        let typed = squeezed(&self.text);
        let fits = |&&(word, others): &&(&str, &str)| {
            squeezed(word) == typed || others.split_whitespace().any(|o| o == typed)
        };
        synonyms.iter().find(fits).map(|&(word, _)| word).ok_or_else(|| {
            let (name, text) = (self.column.name(), shown(&self.text));
            let known = Vec::from_iter(synonyms.iter().map(|&(word, _)| word)).join(", ");
            let word = argument(&format!("{name}:{}=WORD", text.trim_matches('`')));
            let hint = format!("say with --word {word} which it means: {known}");
            self.place.refuses(question(format!("{text} is not known in the column `{name}`"), hint))
        })
    }

    pub fn type_word(&self) -> Result<&'static str, Mistake> {
        self.choose(TYPES)
    }

    pub fn bus_type_word(&self) -> Result<&'static str, Mistake> {
        self.choose(BUS_TYPES)
    }

    pub fn big_endian(&self) -> Result<(), Mistake> {
        match self.choose(BYTE_ORDERS)? {
            "big" => Ok(()),
            _ => Err(self.is_not(
                "a byte order that an ICD can have",
                "give it the type opaque, which leaves its bytes as they are, and empty this cell",
            )),
        }
    }

    pub(super) fn word(&self, mapping: &Mapping) -> Result<Option<Value>, Mistake> {
        let word = match self.column {
            Column::Speed => return self.speed().map(Some),
            Column::Direction => self.direction(mapping)?,
            Column::BusType => self.bus_type_word()?,
            Column::Networks => self.choose(NETWORKS)?,
            Column::Port => self.choose(PORTS)?,
            Column::Ssm => self.choose(SSM_TABLES)?,
            Column::Layout => self.choose(LAYOUTS)?,
            Column::Negatives => self.choose(NEGATIVES)?,
            _ => self.type_word()?,
        };
        Ok(Some(Value::Text(word.into())))
    }

    /// Whether it is the value of an SSM's two bits, where an ICD has the name of their table.
    pub fn is_ssm_value(&self) -> bool {
        self.column == Column::Ssm && whole(&self.text).is_some()
    }

    fn direction(&self, mapping: &Mapping) -> Result<&'static str, Mistake> {
        match (self.choose(DIRECTIONS)?, mapping.answer_to("seen_from")) {
            ("out", Some("sut")) | ("in", Some("bench")) => Ok("from-sut"),
            ("out" | "in", Some(_)) => Ok("to-sut"),
            ("out" | "in", None) => Err(self.place.refuses(question(
                "are the directions seen from the SUT or from the bench?",
                "add --seen-from sut if Tx or Out is what the SUT sends, or else --seen-from bench",
            ))),
            (plain, _) => Ok(plain),
        }
    }

    fn speed(&self) -> Result<Value, Mistake> {
        let figure = self.text.trim_end_matches(|c: char| c.is_alphabetic() || c == '/' || c == ' ');
        let unit = squeezed(&self.text[figure.len()..]);
        let named = |word: &str| Ok(Value::Text(word.into()));
        let rate = match (number(figure), &*unit, self.style.unit) {
            (None, "high" | "hi" | "h" | "hs" | "highspeed" | "fast", _) => return named("high"),
            (None, "low" | "lo" | "l" | "ls" | "lowspeed" | "slow", _) => return named("low"),
            (Some(count), "", Some(Unit::Rate(unit))) => Some(count * f64::from(unit)),
            // No line is slower than 1,000 bit/s, and its bus type has given any other unit.
            (Some(count), "", _) => Some(if count < 1e3 { count * 1e3 } else { count }),
            (count, unit, _) => count.zip(rate_unit(unit)).map(|(count, unit)| count * f64::from(unit)),
        };
        match rate.map(|rate| rate.round() as i64) {
            Some(12_500) => named("low"),
            Some(100_000) => named("high"),
            Some(10_000_000) => named("10M"),
            Some(100_000_000) => named("100M"),
            Some(1_000_000_000) => named("1G"),
            Some(rate) => Ok(Value::Int(rate.into())),
            None => {
                Err(self
                    .is_not("a speed", "write high, low, 100M, or a number with its unit, as in 50 kbit/s"))
            }
        }
    }
}
