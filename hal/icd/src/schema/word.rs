//! Parameters in ARINC 429 words, on a 429 bus or inside a larger message.

use std::collections::BTreeMap;

use avbus_arinc429::{Bnr, Digits, Label, Negatives, Split, SsmTable, iso5};

use super::PARAM_KEYS;
use crate::file::Table;
use crate::{Coding, Field, Fine, Layout, WordSlot};

pub(super) const WORD_BYTES: usize = 4;
/// Label, SSM and parity leave these bits for data.
const DATA_BITS: std::ops::RangeInclusive<u32> = 9..=29;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum WordType {
    Bnr,
    Bcd,
    Uint,
    Bool,
    Iso5,
}

pub(super) const WORD_TYPES: &[(&str, WordType)] = &[
    ("bnr", WordType::Bnr),
    ("bcd", WordType::Bcd),
    ("uint", WordType::Uint),
    ("bool", WordType::Bool),
    ("iso5", WordType::Iso5),
];

/// A parameter whose word has not yet been given its SSM table.
pub(super) struct WordParam<'a> {
    pub table: Table<'a>,
    pub layout: Layout,
    word_type: WordType,
}

/// What the ICD says about a word itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct WordKeys {
    pub byte: usize,
    pub label: Label,
    pub sdi: Option<u8>,
    pub natural: bool,
    pub ssm: Option<SsmTable>,
}

impl WordKeys {
    /// Reads `label`, `sdi` and `ssm`.
    pub fn read(table: Table<'_>, byte: usize, natural: bool) -> Option<Self> {
        let tables = [("bnr", SsmTable::Bnr), ("bcd", SsmTable::Bcd), ("discrete", SsmTable::Discrete)];
        let label = table
            .require("label", "\"203\"")
            .and_then(|item| item.parse("octal digits up to 377", "\"203\""));
        let sdi = table.get("sdi").and_then(|item| item.integer(0..=3));
        let ssm = table.get("ssm").and_then(|item| item.choice(&tables));
        Some(Self { byte, label: label?, sdi, natural, ssm })
    }
}

/// Reads a parameter's type and bits. `other_keys` are those that its bus type adds.
pub(super) fn read_param<'a>(table: Table<'a>, byte: usize, other_keys: &[&str]) -> Option<WordParam<'a>> {
    let word_type = table.require("type", "\"bnr\"")?.choice(WORD_TYPES)?;
    let own_keys: &[&str] = match word_type {
        WordType::Bnr => &["signed", "wrap", "range", "significant", "fine"],
        WordType::Bcd => &["signed", "digits", "minutes"],
        WordType::Uint => &["wrap"],
        WordType::Bool | WordType::Iso5 => &[],
    };
    table.allow(&[PARAM_KEYS, &["bits", "bit"], own_keys, other_keys]);

    let [low, high] = read_bits(table)?;
    let bits = high - low + 1;
    let misfit = |message: &str, hint: &str| {
        table.problem_at(&["digits", "bits", "bit"], message, hint);
        None
    };
    let coding = match word_type {
        WordType::Bnr if signed(table) != Some(false) => Coding::Signed,
        WordType::Bnr | WordType::Uint => Coding::Unsigned,
        WordType::Bool if bits == 1 => Coding::Bool,
        WordType::Bool => return misfit("a bool has one bit", "use `bit`, or the type uint"),
        WordType::Iso5 if bits % u32::from(iso5::CHARACTER_BITS) == 0 => Coding::Iso5,
        WordType::Iso5 => return misfit("an iso5 has seven bits a character", "three take bits = [9, 29]"),
        WordType::Bcd => match read_digits(table, bits as u8)? {
            Some(digits) => Coding::Bcd { digits: read_minutes(table, digits)?, signed: false },
            None => {
                return misfit(
                    "`digits` does not fill `bits`",
                    &format!("list up to 8 widths that add up to {bits}"),
                );
            }
        },
    };
    let layout = Layout::new(field(byte, [low, high]), coding);
    Some(WordParam { table, layout, word_type })
}

fn field(byte: usize, [low, high]: [u32; 2]) -> Field {
    Field { low: low - 1, bits: high - low + 1, ..Field::whole(byte, WORD_BYTES) }
}

fn read_bits(table: Table<'_>) -> Option<[u32; 2]> {
    match (table.get("bit"), table.get("bits"), table.get("significant")) {
        (Some(bit), None, None) => Some([bit.integer(DATA_BITS)?; 2]),
        (None, Some(bits), None) => super::ascending(bits, DATA_BITS),
        (None, None, Some(significant)) => {
            let (low, sign) = Bnr::by_range(1.0, significant.integer(1..=20)?)?.bits().into_inner();
            // The standard leaves the sign of a value that is never negative at zero.
            Some([low.into(), u32::from(sign) - u32::from(signed(table) == Some(false))])
        }
        _ => {
            let hint = "as in bits = [11, 29], or bit = 11; a bnr may have significant = 18 instead";
            table.problem(format!("{} needs either `bits` or `bit`", table.name()), hint);
            None
        }
    }
}

fn read_minutes(table: Table<'_>, digits: Digits) -> Option<Digits> {
    let Some(item) = table.get("minutes") else { return Some(digits) };
    let step = item.number()?;
    let decimals = [1.0, 0.1, 0.01].iter().position(|&known| known == step);
    decimals.and_then(|decimals| digits.degrees_minutes(decimals as u8)).or_else(|| {
        let hint = "it is the step in minutes, 1, 0.1 or 0.01, and must leave a digit for the degrees";
        item.problem(format!("{} cannot have `minutes` of {step}", table.name()), hint);
        None
    })
}

/// Gives the parameter that has a `fine` its second word. That is like the first, but for its label and place:
/// at `byte` if the bus type knows that, or else where the ICD says.
pub(super) fn read_fine(
    param: &mut WordParam<'_>,
    byte: Option<usize>,
    words: &mut Vec<WordSlot>,
) -> Option<()> {
    let (table, coarse) = (param.table.get("fine")?.table()?, param.layout.word?);
    table.allow(&[&["label", "sdi", "bits", "negatives"], if byte.is_none() { &["byte"] } else { &[] }]);
    let byte = byte.or_else(|| table.require("byte", "12")?.integer(0..=u16::MAX.into()));
    let keys = WordKeys::read(table, byte.unwrap_or(0), coarse.natural);
    let bits = table.require("bits", "[18, 28]").and_then(|bits| super::ascending(bits, DATA_BITS));
    let rules =
        [("append", Negatives::Append), ("magnitude", Negatives::Magnitude), ("signed", Negatives::Signed)];
    let negatives = table.require("negatives", "\"append\"")?.choice(&rules)?;

    let (field, keys) = (field(byte?, bits?), keys?);
    let word = WordSlot { byte: field.byte, label: keys.label, sdi: keys.sdi.or(coarse.sdi), ..coarse };
    match words.iter().find(|other| other.byte == word.byte) {
        None => words.push(word),
        Some(other) if *other == word && word != coarse => {}
        Some(_) => {
            table.problem("another word is in this one's place", "a fine word needs a place of its own")
        }
    }
    let split = Split { fine_bits: field.bits as u8, negatives };
    param.layout.fine = Some(Box::new(Fine { field, word, split }));
    Some(())
}

fn signed(table: Table<'_>) -> Option<bool> {
    table.get("signed")?.flag()
}

/// The outer `None` is a problem that was already noted.
fn read_digits(table: Table<'_>, bits: u8) -> Option<Option<Digits>> {
    let Some(item) = table.get("digits") else { return Some(Some(Digits::usual(bits))) };
    let widths: Option<Vec<u8>> = item.list()?.iter().map(|width| width.integer(1..=4)).collect();
    Some(Digits::new(&widths?).filter(|digits| digits.bits() == bits))
}

/// Chooses a word's SSM table and which BCD parameter its sign belongs to, and tells the parameters.
pub(super) fn settle(keys: WordKeys, params: &mut [&mut WordParam<'_>]) -> WordSlot {
    let count = |word_type| params.iter().filter(|param| param.word_type == word_type).count();
    let (binaries, decimals) = (count(WordType::Bnr), count(WordType::Bcd));
    let table = keys.ssm.unwrap_or_else(|| match (binaries, decimals) {
        (0, 0) => SsmTable::Discrete,
        (_, 0) => SsmTable::Bnr,
        (0, _) => SsmTable::Bcd,
        _ => {
            params[0]
                .table
                .problem("this word has both bnr and bcd data", "say which SSM it has, as in ssm = \"bnr\"");
            SsmTable::Bnr
        }
    });
    let slot = WordSlot { byte: keys.byte, label: keys.label, sdi: keys.sdi, natural: keys.natural, table };

    let mut sign_is_free = table == SsmTable::Bcd;
    for param in params {
        param.layout.word = Some(slot);
        if let Coding::Bcd { signed: has_sign, .. } = &mut param.layout.coding {
            *has_sign = signed(param.table).unwrap_or(sign_is_free && decimals == 1);
            if *has_sign && !std::mem::take(&mut sign_is_free) {
                let hint = "only the bcd SSM carries a sign, and for one parameter";
                param.table.problem_at(&["signed"], "this word has no sign to give", hint);
            }
        }
    }
    slot
}

/// Settles each of the words that lie in one message. Parameters in the same word must agree about it.
pub(super) fn settle_all(params: &mut [(WordKeys, WordParam<'_>)]) -> Vec<WordSlot> {
    let mut words = BTreeMap::<usize, (WordKeys, Vec<_>)>::new();
    for (keys, param) in params.iter_mut() {
        let (first, sharing) = words.entry(keys.byte).or_insert((*keys, Vec::new()));
        if first != keys {
            let message = format!("the word at byte {} is described differently above", keys.byte);
            param.table.problem_at(&["word"], message, "give parameters in one word the same `word`");
        }
        sharing.push(param);
    }
    let mut slots = words.into_values().map(|(keys, mut sharing)| settle(keys, &mut sharing)).collect();
    for (_, param) in params {
        read_fine(param, None, &mut slots);
    }
    slots
}
