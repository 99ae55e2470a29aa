use avbus_icd::file::Source;
use avbus_icd::schema::afdx::{Afdx, AfdxBus};
use avbus_icd::{BusId, Icd, MessageId, Value};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{FWS, load, loaded};

/// Each change to the sample, the text that its one problem points at, and a part of the message.
const MISTAKES: &[(&str, &str, &str, &str)] = &[
    (
        "bit = 1, status_byte = 4",
        "bit = 0, status_byte = 4",
        "8, bit = 0",
        "LOOP_2 overlaps LOOP_1 in byte 11",
    ),
    (
        "byte = 20, status_byte = 5",
        "byte = 20, status_byte = 9",
        "9,",
        "status byte of HEARTBEAT overlaps N1",
    ),
    ("byte = 20,", "byte = 21,", "21,", "HEARTBEAT lies outside its message"),
    ("size = 12", "size = 82", "82", "too big for Lmax 128"),
    ("bag = \"16ms\"", "bag = \"10ms\"", "\"10ms\"", "10 ms is not a legal BAG"),
    ("period = \"16ms\"", "period = \"3ms\"", "\"3ms\"", "VL 101 cannot carry ENGINE every 3 ms"),
    ("size = 8192", "size = 8192\nperiod = \"90ms\"", "\"90ms\"", "VL 102 cannot carry MAINTENANCE"),
    ("period = \"50ms\"", "period = \"360us\"", "ADC1]", "ADC1 cannot carry its periods"),
    ("label = \"206\"", "label = \"203\"\nsdi = 1", "\"203\"", "duplicate label and SDI: ALT"),
    (
        "102\nport = \"queuing\"\nudp = [10002, 20002]",
        "101\nport = \"queuing\"\nudp = [1, 20001]",
        "[1,",
        "duplicate address",
    ),
    ("default = 1013.2", "default = 29.92", "29.92", "bad default: 29.92 is out of range for QNH"),
    ("default = 15", "default = true", "true", "EGT takes a number"),
    ("period = \"16ms\"", "peroid = \"16ms\"", "peroid", "unknown key `peroid`"),
    ("period = \"16ms\"", "period = 16", "16", "must be a duration"),
    ("period = \"16ms\"", "period = \"0ms\"", "\"0ms\"", "cannot be zero"),
    ("label = \"206\"", "label = 206", "206", "octal digits"),
    ("label = \"206\"", "label = \"208\"", "\"208\"", "octal digits"),
    ("vl = 100", "vl = 110", "110", "no VL 110"),
    ("bag = \"16ms\", ", "", "102 =", "102 needs `bag`"),
    ("bits = [12, 29]", "bits = [29, 12]", "[29", "low bit comes first"),
    ("bits = [12, 29]", "bits = [12, 30]", "30", "30 is out of range"),
    (
        "param.ALTITUDE = { type = \"bnr\", bits = [12",
        "sdi = 1\nparam.A = { type = \"bnr\", bits = [9",
        "[9",
        "A overlaps the label, SDI",
    ),
    ("min = 0, max = 120", "min = 120, max = 0", "120", "no value is in range"),
    ("resolution = 0.5", "resolution = 0", "0,", "above zero"),
    ("resolution = 0.5", "resolution = nan", "nan", "finite"),
    ("\"counter\"", "{ crc = \"CRC-32/MPEG-2\", over = [0, 20] }", "[0", "would cover itself"),
    ("\"counter\"", "{ crc = \"CRC-64/XZ\", over = [0, 19] }", "\"CRC", "cannot hold this CRC"),
    ("unit = \"ft\"", "unit = \"deg\", wrap = true", "true", "would wrap at 262144 degrees"),
    ("unit = \"ft\"", "range = 131072", "range", "both give the step"),
    ("resolution = 0.1", "minutes = 0.5", "0.5", "cannot have `minutes` of 0.5"),
    ("unit = \"ft\"", "fine = { label = \"204\", bits = [18, 28] }", "fine", "needs `negatives`"),
    (
        "unit = \"kt\"",
        "fine = { label = '203', bits = [18, 28], negatives = 'append' }",
        "\"206\"",
        "duplicate label",
    ),
    ("LOOP_1 =", "\"A/B\" =", "\"A/B\"", "cannot be part of a path"),
    ("format = 1", "format = 2", "2", "format 2 is unknown"),
    ("type = \"afdx\"", "like = \"AFDX1\"", "\"AFDX1\"", "like itself"),
];

#[test]
fn each_mistake_is_pointed_at_with_a_hint() {
    for &(old, new, culprit, message) in MISTAKES {
        let text = FWS.replacen(old, new, 1);
        let problems = load(&text).err().unwrap_or_else(|| panic!("accepted {new}"));
        let [problem] = &problems.0[..] else { panic!("{problems}") };
        assert!(problem.message.contains(message) && problem.hint.is_some(), "{problem}");
        let line = text.lines().nth(problem.line - 1).unwrap();
        assert!(line[problem.column - 1..].starts_with(culprit), "{problem}");
    }
}

#[test]
fn all_problems_come_at_once_in_the_order_of_the_file() {
    let text = [0, 3, 4, 8, 10, 12]
        .iter()
        .fold(FWS.to_owned(), |text, &at| text.replacen(MISTAKES[at].0, MISTAKES[at].1, 1));
    let lines: Vec<_> = load(&text).err().unwrap().0.iter().map(|problem| problem.line).collect();
    assert_eq!(lines, [11, 19, 23, 31, 68, 76]);
}

#[test]
fn capacity_may_be_used_to_the_full() {
    loaded(&FWS.replace("period = \"16ms\"", "period = \"4ms\"").replace("size = 12", "size = 81"));
    loaded(&FWS.replace("label = \"270\"\nperiod = \"100ms\"", "label = \"270\"\nperiod = \"2880us\""));
}

#[test]
fn afdx_defaults() {
    let icd = loaded(FWS);
    let bus: &AfdxBus = icd[BusId(0)].detail.downcast_ref().unwrap();
    assert_eq!(bus.vls.iter().map(|vl| vl.skew_max / 1_000_000).collect::<Vec<_>>(), [5, 4, 5, 5]);
    assert_eq!(
        (bus.ports[1].source.octets(), bus.ports[1].destination.octets()),
        ([10, 1, 2, 1], [224, 224, 0, 101])
    );
    assert_eq!(icd[MessageId(BusId(0), 0)].timeout, Some(96_000_000));
    assert_eq!(icd[MessageId(BusId(0), 2)].timeout, None);
}

#[test]
fn like_copies_a_bus_and_keys_beside_it_override() {
    let more = r#"
        [bus.ADC3]
        like = "ADC2"
        message.CAS.param.AIRSPEED = { type = "bool", bit = 11 }
        [bus.ADC2]
        like = "ADC1"
        speed = "low"
        message.ALT.sdi = 2
        message.BARO.param.QNH.default = 1000
    "#;
    let icd = loaded(&format!("{FWS}{more}"));
    let default = |path| {
        let id = icd.param(path).unwrap();
        icd[id].decode(&icd[id.0].default_payload()).0.unwrap()
    };
    assert_eq!(default("ADC1/BARO/QNH"), Value::Float(1013.2));
    assert_eq!(default("ADC3/BARO/QNH"), Value::Float(1000.0));
    assert_eq!(default("ADC3/CAS/AIRSPEED"), Value::Bool(false));
    let altitude = icd.param("ADC3/ALT/ALTITUDE").unwrap().0;
    assert_eq!(
        (&*icd[altitude].summary, &*icd[altitude.0].summary),
        ("label 203, SDI 2", "to-sut, 12.5 kbit/s")
    );
}

#[test]
fn two_files_cannot_describe_one_sut() {
    let source = |name| Source::new(name, "format = 1\nsut = \"X\"");
    let problems = Icd::load(&[source("a.toml"), source("b.toml")], &[&Afdx]).err().unwrap();
    assert!(problems.to_string().starts_with("b.toml:2:7: another file describes X too"), "{problems}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_loads_or_says_where_it_is_wrong(
        place in any::<prop::sample::Index>(),
        new in prop::sample::select(vec![
            "0", "-1", "65535", "1e308", "1e-320", "9223372036854775807", "\"\"", "\"é\"", "[]", "{}", "true", "[0, 63]",
        ]),
    ) {
        let values: Vec<_> = FWS.match_indices("= ").map(|(at, _)| at + 2).collect();
        let start = *place.get(&values);
        let end = start + FWS[start..].find([',', '\n', '}']).unwrap();
        match load(&format!("{}{new}{}", &FWS[..start], &FWS[end..])) {
            Ok(icd) => for message in icd.buses().flat_map(|(_, bus)| &bus.messages) {
                let payload = message.default_payload();
                prop_assert!(message.params.iter().all(|param| param.decode(&payload).0.is_some()));
            },
            Err(problems) => prop_assert!(problems.0.iter().all(|problem| problem.line > 0 && problem.hint.is_some())),
        }
    }
}

#[test]
fn what_cannot_be_seen_in_a_broken_line_is_named() {
    for (text, cause) in [
        ("format\u{a0}= 1", "no-break space"),
        ("format = 1\nsut = \u{201c}S\u{201d}", "curly quotes"),
        ("format = 1\rsut = 'S'\r", "line ends"),
    ] {
        let problems = avbus_icd::Icd::load(&[avbus_icd::file::Source::new("f", text)], &[]).err().unwrap();
        assert!(problems.to_string().contains(cause), "{problems}");
    }
}
