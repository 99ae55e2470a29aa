//! Comparing revisions.

use crate::*;

fn after(edits: &[(&str, &str)]) -> Vec<String> {
    let edit = |text: String, &(old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    };
    let new =
        load(&edits.iter().fold(EVERY_KEY.into(), edit)).unwrap_or_else(|problems| panic!("{problems}"));
    changes(&load(EVERY_KEY).unwrap(), &new)
}

#[test]
fn another_spelling_is_no_change() {
    let edits = [
        ("\"1s\"", "\"1000 ms\""),
        ("range = 180, significant = 15", "bits = [14, 29], resolution = 0.0054931640625"),
        ("default = \"HIGH\"", "default = 70000"),
        ("partition = 7", "source_ip = \"10.1.2.7\""),
        ("9 = { direction = \"from-sut\"", "0x9 = { networks = \"ab\", direction = \"from-sut\""),
        ("label = \"007\"", "label = \"7\"\ntimeout = \"0.3s\""),
    ];
    assert_eq!(after(&edits), [""; 0]);
}

#[test]
fn each_change_is_told_once_with_its_path() {
    let edits = [
        ("period = \"20ms\"", "period = \"40ms\""),
        ("F32 = {", "SINGLE = {"),
        ("U32 = { type = \"u32\", byte = 12, auto = \"counter\" }", "NEW = { type = \"u8\", byte = 12 }"),
        ("[bus.SILENT]", "[bus.QUIET]"),
        ("bag = \"8ms\"", "bag = \"4ms\""),
        ("resolution = 0.125, default = -0.875", "resolution = 0.25, unit = \"ft\""),
    ];
    let expected = [
        "~ ALL/NET/vl:2: bag 8ms -> 4ms",
        "- ALL/NET/PLAIN/U32: parameter removed",
        "+ ALL/NET/PLAIN/NEW: new parameter",
        "~ ALL/NET/PLAIN/SINGLE: renamed from F32",
        "~ ALL/NET/WORDS: period 20ms -> 40ms",
        "~ ALL/NET/WORDS/HEIGHT: resolution 0.125 -> 0.25, unit (none) -> ft, default -0.875 -> 0",
        "~ ALL/QUIET: renamed from SILENT",
    ];
    assert_eq!(after(&edits), expected);
}

/// A key that the comparison overlooked would be lost in an export too.
#[test]
fn no_key_can_be_left_out_unnoticed() {
    let (old, mut noticed) = (load(EVERY_KEY).unwrap(), 0);
    let whole = crate::schema::parsed(EVERY_KEY);
    for pointer in crate::schema::pointers(&whole, "") {
        let (mut less, (parent, key)) = (whole.clone(), pointer.rsplit_once('/').unwrap());
        less.pointer_mut(parent).unwrap().as_object_mut().unwrap().shift_remove(key);
        // An unsigned BCD is the only kind that a word with the BNR table can have.
        if let Ok(new) = load(&crate::schema::toml(&less))
            && !pointer.ends_with("DAY/signed")
        {
            assert!(!changes(&old, &new).is_empty(), "{pointer}");
            noticed += 1;
        }
    }
    assert!(noticed > 100, "{noticed}");
}
