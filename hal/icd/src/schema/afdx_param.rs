//! The types and positions of parameters in an AFDX message.

use avbus_afdx::size::MAX_MESSAGE;

use super::word::{self, WORD_TYPES, WordKeys, WordParam};
use super::{PARAM_KEYS, ascending, read_params};
use crate::file::Table;
use crate::{Coding, Field, Layout, Param, WordSlot};

const OFFSETS: std::ops::RangeInclusive<usize> = 0..=u16::MAX as usize;

/// Each type with its coding and the bytes of its container.
const TYPES: &[(&str, (Coding, usize))] = &[
    ("i8", (Coding::Signed, 1)),
    ("i16", (Coding::Signed, 2)),
    ("i32", (Coding::Signed, 4)),
    ("i64", (Coding::Signed, 8)),
    ("u8", (Coding::Unsigned, 1)),
    ("u16", (Coding::Unsigned, 2)),
    ("u32", (Coding::Unsigned, 4)),
    ("u64", (Coding::Unsigned, 8)),
    ("f32", (Coding::Float, 4)),
    ("f64", (Coding::Float, 8)),
    ("bool", (Coding::Bool, 4)),
    ("string", (Coding::String, 0)),
    ("opaque", (Coding::Opaque, 0)),
];

/// Reads the parameters of `message`, and the ARINC 429 words that they lie in.
pub(super) fn read_all(message: Table<'_>, size: Option<usize>) -> (Vec<Param>, Vec<WordSlot>) {
    let tables = message.named_tables("param");
    let in_word = |table: &Table<'_>| table.get("word").is_some();
    let (places, mut in_words): (Vec<_>, Vec<_>) = tables
        .iter()
        .enumerate()
        .filter(|(_, t)| in_word(t))
        .filter_map(|(at, t)| Some((at, read_in_word(*t)?)))
        .unzip();
    let words = word::settle_all(&mut in_words);

    let mut layouts: Vec<_> =
        tables.iter().map(|table| if in_word(table) { None } else { read_plain(*table) }).collect();
    places.into_iter().zip(in_words).for_each(|(at, (_, param))| layouts[at] = Some(param.layout));
    let with_status = |(table, layout): (Table<'_>, Option<Layout>)| {
        let status_byte = table.get("status_byte").and_then(|item| item.integer(OFFSETS));
        Some(Layout { status_byte, ..layout? })
    };
    let placed = tables.into_iter().zip(layouts).filter_map(|pair| Some((pair.0, with_status(pair)?)));
    (read_params(placed.collect(), size), words)
}

fn read_in_word(table: Table<'_>) -> Option<(WordKeys, WordParam<'_>)> {
    let word = table.get("word")?.table()?;
    word.allow(&[&["byte", "label", "sdi", "layout", "ssm"]]);
    let byte = word.require("byte", "8").and_then(|item| item.integer(OFFSETS));
    let natural = word.get("layout").and_then(|item| item.choice(&[("wire", false), ("natural", true)]));
    let keys = WordKeys::read(word, byte.unwrap_or(0), natural.unwrap_or(false));
    let param = word::read_param(table, byte?, &["word", "status_byte"]);
    keys.zip(param)
}

fn read_plain(table: Table<'_>) -> Option<Layout> {
    let type_item = table.require("type", "\"i32\"")?;
    let name = type_item.text()?.trim().to_lowercase();
    if name != "bool" && WORD_TYPES.iter().any(|&(known, _)| known == name) {
        let hint = "say where the word lies, as in word = { byte = 8, label = \"203\" }";
        type_item.problem(format!("a {name} lies in an ARINC 429 word"), hint);
        return None;
    }
    let (coding, width) = type_item.choice(TYPES)?;
    let own_keys: &[&str] = match coding {
        Coding::Signed | Coding::Unsigned => &["bits"],
        Coding::Bool => &["bit"],
        Coding::String => &["length"],
        Coding::Opaque => &["length", "variable"],
        _ => &[],
    };
    table.allow(&[PARAM_KEYS, &["byte", "status_byte", "word"], own_keys]);

    let byte = table.require("byte", "8").and_then(|item| item.integer(OFFSETS));
    let length = || table.require("length", "16")?.integer(1..=MAX_MESSAGE);
    let counted = |coding| length().zip(byte).map(|(length, byte)| Layout::counted(byte, length, coding));
    let [low, high] = match (coding, table.get("bits")) {
        (Coding::String, _) => return counted(coding),
        (Coding::Opaque, _) if table.get("variable").and_then(|item| item.flag()) == Some(true) => {
            return counted(Coding::CountedOpaque);
        }
        (Coding::Opaque, _) => {
            return length().zip(byte).map(|(n, byte)| Layout::new(Field::whole(byte, n), coding));
        }
        (Coding::Bool, _) => [table.require("bit", "0")?.integer(0..=31)?; 2],
        (Coding::Signed | Coding::Unsigned, Some(bits)) => ascending(bits, 0..=8 * width as u32 - 1)?,
        _ => [0, 8 * width as u32 - 1],
    };
    Some(Layout::new(Field { low, bits: high - low + 1, ..Field::whole(byte?, width) }, coding))
}
