//! A parameter's `auto` key.

use crate::file::{Item, Table};
use crate::{Auto, Checksum, Coding, Counter, Param, crc_catalog};

pub(super) fn read(item: Item<'_>, param: &Param, size: Option<usize>) -> Option<Auto> {
    if item.is_text() {
        item.choice(&[("counter", ())])?;
        return counter(item, None, param);
    }
    let table = item.table()?;
    if table.get("crc").or(table.get("over")).is_some() {
        crc(table, param, size)
    } else {
        counter(item, Some(table), param)
    }
}

fn counter(item: Item<'_>, table: Option<Table<'_>>, param: &Param) -> Option<Auto> {
    let Some(field) = param.layout.raw_range() else {
        item.problem(format!("a {} cannot be a counter", param.type_name), "give it a type of whole numbers");
        return None;
    };
    let floor = param.min.map_or(0, |min| (param.scale.raw(min).ceil() as i128).max(0));
    let top = param.max.map_or(*field.end(), |max| (param.scale.raw(max).floor() as i128).min(*field.end()));
    if top <= floor {
        item.problem(
            format!("{} has no room to count", param.name),
            "a counter needs two values from zero up",
        );
        return None;
    }
    table.inspect(|table| table.allow(&[&["start", "step", "wrap"]]));
    let key = |key, range| table?.get(key)?.integer(range);
    let end = key("wrap", floor + 1..=top + 1).unwrap_or(top + 1);
    let start = key("start", floor..=end - 1).unwrap_or(floor);
    let step = key("step", i32::MIN.into()..=i32::MAX.into()).unwrap_or(1);
    Some(Auto::Counter(Counter { start, step, cycle: floor..end }))
}

fn crc(table: Table<'_>, param: &Param, size: Option<usize>) -> Option<Auto> {
    table.allow(&[&["crc", "over"]]);
    let (name, over) = (table.require("crc", "\"CRC-32/MPEG-2\""), table.require("over", "[0, 15]"));
    let algorithm = name.and_then(|name| {
        let unknown = |near: Option<String>| {
            let hint = near.map_or("use its name in the RevEng catalogue".into(), |near| {
                format!("did you mean {near}?")
            });
            name.problem("no CRC has this name", hint);
        };
        crc_catalog::find(name.text()?).map_err(unknown).ok()
    });
    let [first, last] = over?.pair(0..=size?.saturating_sub(1), "[first, last]")?;
    let (algorithm, layout) = (algorithm?, &param.layout);

    let plain = layout.coding == Coding::Unsigned && layout.word.is_none() && param.scale.is_identity();
    if !plain || layout.field.bits < algorithm.width.into() {
        let hint =
            format!("it needs an unsigned type of {} bits or more, not scaled or in a word", algorithm.width);
        name?.problem(format!("{} cannot hold this CRC", param.name), hint);
    }
    if first > last {
        over?.problem("the first byte comes after the last", format!("write over = [{last}, {first}]"));
    } else if layout.field.masks().any(|(byte, _)| (first..=last).contains(&byte)) {
        over?.problem(format!("{} would cover itself", param.name), "`over` includes its last byte");
    }
    Some(Auto::Crc(Checksum { crc: Box::new(crc::Crc::<u64>::new(algorithm)), bytes: first..=last }))
}
