//! A message's bits, 32 to a row with the most significant on the left.

use std::collections::{BTreeMap, BTreeSet};

use avbus::icd::Message;

const FREE: char = '.';
const ROW_BYTES: usize = 4;

type Row = [[char; 8]; ROW_BYTES];

/// The mark of the parameter at this place in its message. Past the last they repeat.
pub fn letter(place: usize) -> char {
    let letters = "abcdefghijklmnopqrstuvwxyz0123456789";
    letters.chars().cycle().nth(place % letters.len()).unwrap_or(FREE)
}

/// The diagram of the `listed` parameters and of what gives them their status.
pub fn lines(message: &Message, listed: &BTreeSet<usize>) -> Vec<String> {
    let mut rows = BTreeMap::<usize, Row>::new();
    let mut mark = |byte: usize, mask: u8, mark: char| {
        let bits = &mut rows.entry(byte / ROW_BYTES).or_insert([[FREE; 8]; ROW_BYTES])[byte % ROW_BYTES];
        (0..8).filter(|bit| mask << bit & 0x80 != 0).for_each(|bit| bits[bit] = mark);
    };
    let mut legend = BTreeSet::new();
    for (place, layout) in listed.iter().map(|&place| (place, &message.params[place].layout)) {
        if let Some(byte) = layout.status_byte {
            mark(byte, 0xFF, 'S');
            legend.insert("S status");
        }
        for word in layout.words() {
            let sdi = word.sdi.map(|_| (2, 0x03, 'I', "I SDI"));
            for (byte, mask, letter, meaning) in
                [(0, 0x80, 'P', "P parity"), (0, 0x60, 'M', "M SSM"), (3, 0xFF, 'L', "L label")]
                    .into_iter()
                    .chain(sdi)
            {
                mark(word.byte + byte, mask, letter);
                legend.insert(meaning);
            }
        }
        let fine = layout.fine.iter().flat_map(|fine| fine.field.masks());
        layout.field.masks().chain(fine).for_each(|(byte, mask)| mark(byte, mask, letter(place)));
    }

    let only_words = message.size == ROW_BYTES * message.words.len() && message.size <= 2 * ROW_BYTES;
    let heading = if only_words {
        " bit 32    25 24    17 16     9 8      1"
    } else {
        "byte 31    24 23    16 15     8 7      0"
    };
    let mut lines = vec![format!("{heading}  {}", Vec::from_iter(legend).join(", ")).trim_end().to_owned()];
    for (&place, row) in &rows {
        // The inside of a long string or opaque.
        if place > 0 && [place - 1, place + 1].iter().all(|other| rows.get(other) == Some(row)) {
            lines.extend((lines.last().is_some_and(|last| last != "   :")).then(|| "   :".into()));
            continue;
        }
        let offset = place * ROW_BYTES;
        let bytes: Vec<String> =
            row.iter().take(message.size.saturating_sub(offset)).map(String::from_iter).collect();
        lines.push(format!(
            "{:>4} {}",
            if only_words { String::new() } else { offset.to_string() },
            bytes.join(" ")
        ));
    }
    lines
}
