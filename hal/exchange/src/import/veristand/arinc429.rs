//! `<parameters>`: channels, their labels, and the parameters in those.

use avbus_icd::time::MICROSECOND;
use roxmltree::Node;

use super::{Cells, Reader};
use crate::column::Column;
use crate::import::remark::Mistake;

const SDIS: [&str; 5] = ["00", "01", "10", "11", "All"];

struct Word<'a, 'i> {
    node: Node<'a, 'i>,
    label: i128,
    sdi: Option<usize>,
}

pub(super) fn read(reader: &mut Reader<'_, '_>, root: Node<'_, '_>) {
    for channel in reader.children(root, &["channel"]) {
        reader.attempt(channel, |reader| read_channel(reader, channel));
    }
}

fn read_channel(reader: &mut Reader<'_, '_>, channel: Node<'_, '_>) -> Result<(), Mistake> {
    let name = format!("CH{}", reader.required(channel, "hardwareChannel", Column::Size)?.whole()?);
    let way = reader.word(channel, "direction", &["outgoing", "incoming"])?;
    let mut bus =
        vec![reader.made(channel, Column::Bus, &name), reader.made(channel, Column::BusType, "arinc429")];
    bus.extend(way.map(|way| {
        reader.made(channel, Column::Direction, if way == "outgoing" { "to-sut" } else { "from-sut" })
    }));
    let mut given =
        reader.draft.mapping.defaults.iter().filter(|fallback| fallback.heading.column == Column::Speed);
    match reader.one(channel, "speed", Column::Speed) {
        Some(speed) => bus.push(speed),
        None if given.any(|fallback| fallback.bus.as_ref().is_none_or(|only| *only == name)) => {}
        None => {
            let note = "a channel with no <speed> is high speed, by the vendor's default; if its hardware file differs, add --speed";
            reader.log.note_once(reader.place(channel), note.into());
            bus.push(reader.made(channel, Column::Speed, "high"));
        }
    }
    reader.add(channel, bus.clone());

    let mut words = Vec::new();
    for node in reader.children(channel, &["label"]) {
        reader.attempt(node, |reader| address(reader, node).map(|word| words.push(word)));
    }
    let sends = way == Some("outgoing");
    for word in &words {
        // The vendor lets a label for all SDIs stand beside those for one. In an ICD, a word has one message.
        let is_taken =
            |&sdi: &usize| words.iter().any(|other| (other.label, other.sdi) == (word.label, Some(sdi)));
        let free = Vec::from_iter((0..4).filter(|sdi| !is_taken(sdi)));
        let sdis = match word.sdi {
            None if free.len() < 4 => {
                Vec::from_iter(free.into_iter().filter(|&sdi| !sends || sdi == 0).map(Some))
            }
            own => vec![own],
        };
        if sdis.is_empty() {
            reader.skip(
                word.node,
                &format!("the SDIs of label {:03o} are taken by entries of their own", word.label),
            );
        } else if sdis != [word.sdi] {
            let note = format!(
                "label {:03o} for all SDIs is imported for each that has no entry of its own",
                word.label
            );
            reader.log.note(reader.place(word.node), note);
        }
        for sdi in sdis {
            reader.attempt(word.node, |reader| read_word(reader, &Word { sdi, ..*word }, &bus[..1], sends));
        }
    }
    Ok(())
}

fn address<'a, 'i>(reader: &mut Reader<'_, '_>, node: Node<'a, 'i>) -> Result<Word<'a, 'i>, Mistake> {
    let octal = reader.one(node, "labelOctal", Column::Size).map(|mut cell| {
        cell.style.radix = Some(8);
        cell
    });
    let label = match (octal, reader.whole(node, "labelDecimal")?) {
        (Some(octal), Some(decimal)) if octal.whole()? != decimal => {
            return Err(octal.is_not("the same label as <labelDecimal>", "remove one"));
        }
        (Some(octal), _) => octal.whole()?,
        (None, _) => reader.required(node, "labelDecimal", Column::Size)?.whole()?,
    };
    let sdi = reader.word(node, "sdi", &SDIS)?;
    Ok(Word { node, label, sdi: SDIS[..4].iter().position(|&known| Some(known) == sdi) })
}

fn read_word(
    reader: &mut Reader<'_, '_>,
    &Word { node, label, sdi }: &Word<'_, '_>,
    bus: &[crate::import::cell::Cell<'static>],
    sends: bool,
) -> Result<(), Mistake> {
    let name = format!("L{label:03o}{}", sdi.map(|sdi| format!("_{sdi}")).unwrap_or_default());
    let mut message =
        [bus, &[reader.made(node, Column::Message, name), reader.made(node, Column::Label, label)]].concat();
    message.extend(sdi.map(|sdi| reader.made(node, Column::Sdi, sdi)));
    if sends && reader.word(node, "transferType", &["0", "1"])? != Some("1") {
        let period = reader.time(node, "period", Column::Period, MICROSECOND);
        if period.is_none() {
            let note = format!(
                "label {label:03o} is scheduled, but has no <period>; until it has one, only `send` sends it"
            );
            reader.log.note(reader.place(node), note);
        }
        message.extend(period);
    }
    reader.add(node, message.clone());
    for param in reader.children(node, &["parameter"]) {
        reader.attempt(param, |reader| read_param(reader, param, &message));
    }
    Ok(())
}

fn read_param(reader: &mut Reader<'_, '_>, node: Node<'_, '_>, message: &Cells) -> Result<(), Mistake> {
    let encoding = reader.word(node, "encoding", &["BNR", "BCD", "Discrete"])?.unwrap_or("BNR");
    let start = reader.required(node, "startBit", Column::LowBit)?.whole()?;
    let count = reader.required(node, "numberOfBits", Column::BitCount)?.whole()?;
    if start < 8 || start + count > 29 {
        reader.skip(node, "it covers the label, the SSM or the parity, which the bench looks after");
        return Ok(());
    }
    let signed =
        reader.one(node, "signed", Column::Signed).unwrap_or(reader.made(node, Column::Signed, false));
    let (mut shared, mut defaults) = (reader.scaling(node), reader.defaults(node).into_iter());
    let mut names = reader.all(node, "name", Column::Param);
    let is_discrete = encoding == "Discrete";
    if !is_discrete || names.len() as i128 != count {
        names = vec![reader.required(node, "name", Column::Param)?];
    }
    // The vendor scales no discretes, and names each of their bits.
    if is_discrete {
        shared.retain(|cell| cell.column == Column::Unit)
    } else {
        shared.push(signed)
    }
    let width = count / names.len() as i128;
    for (place, name) in (0..).zip(names) {
        let position = [(Column::LowBit, start + place), (Column::BitCount, width)];
        let own = position.map(|(column, number)| reader.made(node, column, number));
        let own = own
            .into_iter()
            .chain([name, reader.made(node, Column::Type, encoding)])
            .chain(defaults.next().flatten());
        reader.add(node, message.iter().chain(&shared).cloned().chain(own));
    }
    Ok(())
}
