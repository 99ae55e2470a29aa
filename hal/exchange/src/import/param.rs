//! From one row to the keys of its parameter.

use avbus_icd::Value;
use avbus_icd::file::cell::shown;
use toml::de::{DeTable, DeValue};

use super::Mapping;
use super::bus_type::BusType;
use super::cell::{Cell, Record, real, whole};
use super::position::{Shape, from_zero, sign_counted, stated_bits};
use super::remark::{Log, Mistake, question, wrong};
use super::write::Keys;
use crate::column::{Column, Level};
use crate::text;

/// How far the standard's tables round a resolution: they print 0.05 for 0.0439.
const ROUNDING: f64 = 0.25;

/// The cell which shows that a row only accounts for bits that hold no parameter.
pub(super) fn filler<'r>(record: &'r Record<'_>, bus_type: &BusType) -> Option<&'r Cell<'r>> {
    let (name, kind) = (record.get(Column::Param), record.get(Column::Type));
    let stem = text::stem(&kind.or(name)?.text);
    if stem == "pad" || text::is_spare(&stem) || text::word_part(&stem).is_some() {
        return name.or(kind);
    }
    // Apostrophes say that it is a name and no more, and a default that the bits must be sent.
    let is_set = |column| record.get(column).is_some_and(|cell| whole(&cell.text) != Some(0));
    let name = name
        .filter(|name| !name.text.starts_with('\'') && !is_set(Column::Default) && !is_set(Column::Auto))?;
    let stem = text::stem(&name.text);
    let in_word = bus_type.level(Column::Label) != Level::Param || record.get(Column::Label).is_some();
    let is_part = || {
        let part = text::word_part(&stem).filter(|_| in_word)?;
        let bits = stated_bits(record)?;
        // Unless the fields leave out their signs, a bit of this name is a discrete.
        let is_own = part != (29..=29) || sign_counted(record, name.place).ok() == Some(false);
        Some(is_own && bits.iter().all(|bit| part.contains(bit)))
    };
    (text::is_spare(&stem) || is_part() == Some(true)).then_some(name)
}

pub(super) fn read(
    record: &Record<'_>,
    bus_type: &BusType,
    mapping: &Mapping,
    log: &mut Log,
) -> Result<Keys, Mistake> {
    let mut row = Reader { record, mapping, keys: Keys::default() };
    record.read(Column::ByteOrder, Cell::big_endian)?;
    let shape = (bus_type.place_param)(record, &mut row.keys)?;
    let places_words = bus_type.level(Column::Label) == Level::Param;
    let idle: &[Column] = match (shape.in_word, places_words) {
        (false, _) => &[Column::Sdi, Column::Ssm, Column::Layout, Column::Significant, Column::SignBit],
        (true, false) => &[Column::Byte, Column::Layout],
        (true, true) => &[],
    };
    for cell in idle.iter().filter_map(|&column| record.get(column)).filter(|cell| cell.place.row > 0) {
        let (name, type_name) = (cell.column.name(), &shape.type_name);
        log.note_once(
            cell.place,
            format!("not imported, here and below: the `{name}` of a {type_name} on {}", bus_type.name),
        );
    }
    if shape.in_word && places_words {
        row.nested("word", &[Column::Byte, Column::Label, Column::Sdi, Column::Ssm, Column::Layout], |_| {
            Ok(())
        })?;
    }
    row.nested("fine", &[Column::FineByte, Column::FineLabel, Column::FineSdi, Column::Negatives], |keys| {
        let Some(cell) = record.get(Column::FineBits) else { return Ok(()) };
        let (low, high) = from_zero(cell)?;
        keys.pair("bits", [low + 1, high.unwrap_or(low) + 1], cell.place);
        Ok(())
    })?;
    if let Some(cell) = record.get(Column::Digits) {
        let widths: Option<Vec<_>> =
            cell.text.split(['+', ',', ' ']).filter(|w| !w.is_empty()).map(whole).collect();
        let widths = widths.ok_or_else(|| cell.is_not("the widths of digits", "write them as in 3+4+4"))?;
        row.keys.raw("digits", format_args!("{widths:?}"), cell.place);
    }
    row.plain(&[Column::StatusByte, Column::Variable])?;
    row.scale(&shape, log)?;
    row.plain(&[Column::Wrap, Column::Unit])?;
    row.values_and_default(&shape)?;
    row.auto()?;
    row.plain(&[Column::Description])?;
    Ok(row.keys)
}

struct Reader<'a> {
    record: &'a Record<'a>,
    mapping: &'a Mapping,
    keys: Keys,
}

impl Reader<'_> {
    /// The keys of columns that need no more than reading. Those that say nothing new are left out.
    fn gather(&self, columns: &[Column]) -> Result<Keys, Mistake> {
        let mut keys = Keys::default();
        for cell in columns.iter().filter_map(|&column| self.record.get(column)) {
            let name = cell.column.name();
            let key =
                ["fine_", "counter_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
            match (cell.column, cell.value(self.mapping)?) {
                (_, None | Some(Value::Bool(false))) | (Column::Offset, Some(Value::Float(0.0))) => {}
                (_, Some(value)) => keys.add(key, &value, cell.place),
            }
        }
        Ok(keys)
    }

    fn plain(&mut self, columns: &[Column]) -> Result<(), Mistake> {
        let mut keys = self.gather(columns)?;
        self.keys.0.append(&mut keys.0);
        Ok(())
    }

    fn nested(
        &mut self,
        key: &'static str,
        columns: &[Column],
        more: impl FnOnce(&mut Keys) -> Result<(), Mistake>,
    ) -> Result<(), Mistake> {
        let mut inner = self.gather(columns)?;
        more(&mut inner)?;
        self.keys.table(key, inner);
        Ok(())
    }

    fn scale(&mut self, shape: &Shape, log: &mut Log) -> Result<(), Mistake> {
        let record = self.record;
        let resolution = record.get(Column::Resolution).map(|cell| Ok((cell.number()?, cell))).transpose()?;
        let range = record.get(Column::Range).map(|cell| Ok((limits(cell)?, cell))).transpose()?;
        let full_scale =
            range.and_then(|(limits, cell)| self.full_scale(limits, cell, shape).transpose()).transpose()?;
        match (full_scale.zip(range), resolution) {
            (Some((full_scale, (_, cell))), _) => {
                self.keys.add("range", &Value::Float(full_scale), cell.place)
            }
            (None, Some((step, cell))) if step != 1.0 => {
                self.keys.add("resolution", &Value::Float(step), cell.place)
            }
            (None, None)
                if matches!(&*shape.type_name, "bnr" | "bcd") && record.get(Column::Minutes).is_none() =>
            {
                // A row that has any of these describes a quantity, whose step is seldom 1.
                let signs = [Column::Significant, Column::Range, Column::Min, Column::Max];
                if let Some(cell) = signs.into_iter().find_map(|column| record.get(column)) {
                    let hint = "fill in the column `resolution`, or a BNR's `range` with the one number that the \
                                standard gives; for steps of 1, add --default resolution=1";
                    return Err(cell.place.refuses(wrong("nothing says what these bits are worth", hint)));
                }
                log.note_once(
                    record.place,
                    "here and below, a bnr or bcd with no resolution has steps of 1".into(),
                );
            }
            _ => {}
        }
        self.plain(&[Column::Minutes, Column::Offset])?;

        let range = range.filter(|_| full_scale.is_none());
        let ends = range
            .map_or([None, None], |((least, most), cell)| [least, Some(most)].map(|end| Some((end?, cell))));
        for (column, end, of_bool) in [(Column::Min, ends[0], 0.0), (Column::Max, ends[1], 1.0)] {
            let own = record.get(column).map(|cell| Ok((cell.number()?, cell))).transpose()?;
            if let Some((limit, cell)) =
                own.or(end).filter(|&(limit, _)| shape.type_name != "bool" || limit != of_bool)
            {
                self.keys.add(column.name(), &Value::Float(limit), cell.place);
            }
        }
        Ok(())
    }

    /// A BNR's range, if it is the one that gives its step rather than a limit of its values.
    fn full_scale(
        &self,
        (least, most): (Option<f64>, f64),
        cell: &Cell<'_>,
        shape: &Shape,
    ) -> Result<Option<f64>, Mistake> {
        let Some(bits) =
            shape.bits.filter(|_| shape.type_name == "bnr" && least.is_none_or(|least| least == -most))
        else {
            return Ok(None);
        };
        let exact = most / 2f64.powi(bits as i32 - i32::from(shape.signed));
        // A default for every row says less than this row's own range.
        let printed = self.record.get(Column::Resolution).filter(|cell| cell.place.row > 0);
        let gives_step = match printed.map(Cell::number).transpose()? {
            Some(printed) if (printed / exact - 1.0).abs() < 1e-9 => Some(true),
            Some(printed) if (printed / exact - 1.0).abs() > ROUNDING => Some(false),
            None if least.is_none() || self.record.get(Column::Significant).is_some() => Some(true),
            _ => self.mapping.answer_to("step_from").map(|answer| answer == "range"),
        };
        let hint = format!(
            "by its range, this one is {exact}. Add --step-from range if ranges are full scale and resolutions rounded, \
             or --step-from resolution if ranges are only limits"
        );
        let open = || {
            cell.place
                .refuses(question("does the step of a BNR follow from its range or its resolution?", hint))
        };
        Ok(gives_step.ok_or_else(open)?.then_some(most))
    }

    fn values_and_default(&mut self, shape: &Shape) -> Result<(), Mistake> {
        let values =
            self.record.read(Column::Values, |cell| named_values(cell, shape.bits))?.unwrap_or_default();
        if let Some(cell) = self.record.get(Column::Values) {
            self.keys.raw("values", text::named_values(&values), cell.place);
        }
        let Some(cell) = self.record.get(Column::Default) else { return Ok(()) };
        let typed = text::from_cell(&cell.text);
        let is_text = matches!(&*shape.type_name, "string" | "opaque" | "iso5") || typed != cell.text;
        let value = match (cell.text.parse().ok(), real(&cell.text)) {
            _ if is_text => Value::Text(typed.into()),
            (Some(whole), _) => Value::Int(whole),
            (_, Some(real)) if real.abs() < 1e15 && real.fract() == 0.0 => Value::Int(real as i128),
            (_, Some(real)) => whole(&cell.text)
                .filter(|_| cell.text.starts_with("0x"))
                .map_or(Value::Float(real), Value::Int),
            _ if shape.type_name != "bool" || values.iter().any(|(name, _)| *name == typed) => {
                Value::Text(typed.into())
            }
            _ => Value::Bool(cell.flag()?),
        };
        self.keys.add("default", &value, cell.place);
        Ok(())
    }

    fn auto(&mut self) -> Result<(), Mistake> {
        let mut inner = self.gather(&[Column::CounterStart, Column::CounterStep, Column::CounterWrap])?;
        let (kind, over) = (self.record.get(Column::Auto), self.record.get(Column::CrcOver));
        match kind.filter(|cell| cell.text.eq_ignore_ascii_case("counter")) {
            Some(cell) if inner.0.is_empty() && over.is_none() => {
                self.keys.text("auto", "counter", cell.place)
            }
            Some(_) => {}
            None => kind.into_iter().for_each(|cell| inner.text("crc", &cell.text, cell.place)),
        }
        if let Some(cell) = over {
            let (first, last) = cell.run()?;
            inner.pair("over", [first, last.unwrap_or(first)], cell.place);
        }
        self.keys.table("auto", inner);
        Ok(())
    }
}

/// `120`, `±180`, `-60..1200`, `0 to 5` or `0-5`.
fn limits(cell: &Cell<'_>) -> Result<(Option<f64>, f64), Mistake> {
    let text = cell.text.trim_matches(['[', ']']);
    let number = |text: &str| real(text.trim());
    let both_ways = ["\u{b1}", "+/-", "+-"].into_iter().find_map(|mark| number(text.strip_prefix(mark)?));
    let marks = ["...", "..", "\u{2026}", "to", "\u{2013}", ";", "-"]
        .into_iter()
        .flat_map(|mark| text.match_indices(mark));
    let mut ends =
        marks.filter_map(|(at, mark)| Some((Some(number(&text[..at])?), number(&text[at + mark.len()..])?)));
    // `0/100` may be two limits, which must not pass for a fraction.
    let alone = || number(text).filter(|_| !text.contains('/')).map(|most| (None, most));
    (both_ways.map(|most| (Some(-most), most)).or_else(|| ends.next()).or_else(alone))
        .ok_or_else(|| cell.is_not("a range", "write it with no unit, as in -60..1200, \u{b1}180 or 512"))
}

/// `OFF=0; ON=1`, `0: OFF, 1: ON`, one a line, or a TOML table.
fn named_values(cell: &Cell<'_>, bits: Option<i128>) -> Result<Vec<(String, i128)>, Mistake> {
    let unclear = || cell.is_not("names with their values", "write them as in OFF=0; ON=1");
    if cell.text.starts_with('{')
        && let Ok(table) = DeTable::parse(&format!("values = {}", cell.text))
    {
        let entries = table
            .get_ref()
            .get("values")
            .and_then(|values| values.get_ref().as_table())
            .ok_or_else(unclear)?;
        let entry = |name: &str, raw: &DeValue<'_>| {
            Some((
                name.into(),
                raw.as_integer().and_then(|raw| i128::from_str_radix(raw.as_str(), raw.radix()).ok())?,
            ))
        };
        return entries
            .iter()
            .map(|(name, raw)| entry(name.get_ref(), raw.get_ref()).ok_or_else(unclear))
            .collect();
    }
    let text = cell.text.trim_matches(['{', '}']);
    let separators: &[char] = if text.contains([';', '\n', '|']) { &[';', '\n', '|'] } else { &[','] };
    let items =
        text.split(separators).map(|item| item.trim().trim_end_matches(',')).filter(|item| !item.is_empty());
    let pairs = items.map(|item| {
        let (left, right) = ["=", ":", " - ", " \u{2013} "]
            .into_iter()
            .find_map(|mark| item.split_once(mark))
            .filter(|(_, right)| !right.contains('='))?;
        match [left.trim(), right.trim()].map(|side| (side, whole(side).is_some())) {
            [(name, false), (code, true)] | [(code, true), (name, false)] if !name.is_empty() => {
                Some((name, code))
            }
            _ => None,
        }
    });
    let pairs: Vec<_> =
        pairs.collect::<Option<_>>().filter(|pairs: &Vec<_>| !pairs.is_empty()).ok_or_else(unclear)?;

    // Codes that spell out each bit of the field are binary: read as decimal, the greatest would not fit it.
    let only_bits = pairs.iter().all(|(_, code)| code.bytes().all(|digit| matches!(digit, b'0' | b'1')));
    let is_binary = only_bits && pairs.iter().all(|(_, code)| Some(code.len() as i128) == bits);
    if only_bits
        && !is_binary
        && pairs.iter().any(|(_, code)| code.starts_with("01") && code.len() > 2 || *code == "00")
        && pairs.iter().any(|(_, code)| whole(code) > Some(1))
    {
        return Err(cell.is_not("clearly binary or decimal", "write binary codes as in 0b10"));
    }
    let mut values = Vec::<(String, i128)>::new();
    for (name, code) in pairs {
        if values.iter().any(|(earlier, _)| earlier == name) {
            return Err(cell
                .place
                .refuses(wrong(format!("{} names two values", shown(name)), "give each its own name")));
        }
        let raw = if is_binary { i128::from_str_radix(code, 2).ok() } else { whole(code) };
        values.push((name.into(), raw.ok_or_else(unclear)?));
    }
    Ok(values)
}
