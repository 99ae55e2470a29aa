use avbus_icd::{BusId, Icd, Message, MessageId, Param, Reason, Status, Value};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::loaded;

/// An ICD whose only message has `size` bytes and these parameters.
fn afdx(size: usize, params: &str) -> Icd {
    loaded(&format!(
        "format = 1\nsut = 'S'\n[bus.B]\ntype = 'afdx'\nvl.1 = {{ direction = 'from-sut' }}\n\
         [bus.B.message.M]\nvl = 1\nport = 'sampling'\nudp = [1, 2]\nsize = {size}\n[bus.B.message.M.param]\n{params}"
    ))
}

/// An ICD whose only word has these keys.
fn word(keys: &str) -> Icd {
    loaded(&format!(
        "format = 1\nsut = 'S'\n[bus.B]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'high'\n[bus.B.message.M]\n{keys}"
    ))
}

fn message(icd: &Icd) -> &Message {
    &icd[MessageId(BusId(0), 0)]
}

fn first(icd: &Icd) -> &Param {
    &message(icd).params[0]
}

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

/// The payload in hex, once the first parameter is set to what a user typed.
fn encoded(icd: &Icd, typed: &str) -> String {
    let mut payload = message(icd).default_payload();
    first(icd).layout.write(&mut payload, &first(icd).encode(&text(typed)).unwrap());
    message(icd).words.iter().for_each(|word| word.seal(&mut payload));
    hex::encode(payload)
}

fn decoded(icd: &Icd, payload: &str) -> (Option<Value>, Status) {
    first(icd).decode(&hex::decode(payload).unwrap())
}

fn assert_both_ways(icd: &Icd, typed: &str, payload: &str) {
    assert_eq!(encoded(icd, typed), payload, "{typed}");
    let (value, status) = decoded(icd, payload);
    assert_eq!((value.unwrap().to_string(), status), (typed.into(), Status::Normal));
}

#[test]
fn afdx_types_against_bytes_from_pythons_struct() {
    for (keys, typed, payload) in [
        ("type = 'i8'", "-2", "fe"),
        ("type = 'i16'", "-300", "fed4"),
        ("type = 'u16', bits = [4, 11]", "171", "0ab0"),
        ("type = 'i32', bits = [8, 11]", "-1", "00000f00"),
        ("type = 'i32', resolution = 0.5, offset = -40", "-59.5", "ffffffd9"),
        ("type = 'i64'", "-9223372036854775807", "8000000000000001"),
        ("type = 'u64'", "18446744073709551614", "fffffffffffffffe"),
        ("type = 'f32'", "85.3", "42aa999a"),
        ("type = 'f64'", "-0.1", "bfb999999999999a"),
        ("type = 'bool', bit = 9", "true", "00000200"),
        ("type = 'string', length = 4", "AF1", "000341463100"),
        ("type = 'opaque', length = 3", "c0ffee", "c0ffee"),
    ] {
        assert_both_ways(&afdx(payload.len() / 2, &format!("P = {{ byte = 0, {keys} }}")), typed, payload);
    }
}

#[test]
fn words_against_a_recording_of_a_kc135() {
    for (keys, typed, payload) in [
        ("label = '203'\nparam.P = { type = 'bnr', bits = [12, 29] }", "1980", "603de0c1"),
        (
            "label = '164'\nsdi = 1\nparam.P = { type = 'bnr', bits = [13, 29], resolution = 0.125 }",
            "-0.875",
            "ffff912e",
        ),
        (
            "label = '165'\nsdi = 1\nparam.P = { type = 'bcd', bits = [11, 29], resolution = 0.1 }",
            "-0.9",
            "e00025ae",
        ),
    ] {
        assert_both_ways(&word(keys), typed, payload);
    }
    let airspeed = word("label = '206'\nparam.P = { type = 'bnr', bits = [15, 29], resolution = 0.0625 }");
    assert_eq!(decoded(&airspeed, "20640061"), (Some(Value::Float(25.0)), Status::Ncd));
}

#[test]
fn discretes_text_and_bad_digits() {
    assert_both_ways(&word("label = '270'\nparam.P = { type = 'bool', bit = 11 }"), "true", "0000041d");
    assert_both_ways(&word("label = '356'\nparam.P = { type = 'iso5', bits = [9, 29] }"), "AB", "80214177");
    let bcd = word("label = '001'\nparam.P = { type = 'bcd', bits = [11, 29], resolution = 0.1 }");
    assert_both_ways(&bcd, "121.5", "80485480");
    assert_eq!(decoded(&bcd, "80486880"), (None, Status::Invalid));
}

#[test]
fn angles_wrap() {
    let heading = |more| {
        word(&format!(
            "label = '320'\nsdi = 1\nparam.P = {{ type = 'bnr', bits = [14, 29], resolution = 0.0054931640625, wrap = true{more} }}"
        ))
    };
    assert_both_ways(&heading(""), "-133.41796875", "f424010b");
    assert_eq!(encoded(&heading(""), "226.58203125"), "f424010b");
    assert_eq!(encoded(&heading(""), "180"), encoded(&heading(""), "-180"));
    assert_both_ways(&heading(", min = 0, max = 360"), "226.58203125", "f424010b");
    assert_eq!(encoded(&heading(", min = 0, max = 360"), "-133.41796875"), "f424010b");
}

#[test]
fn a_word_in_a_message_has_the_worst_of_three_statuses() {
    let icd = afdx(
        5,
        "P = { type = 'bnr', bits = [12, 29], status_byte = 0, word = { byte = 1, label = '203', layout = 'natural' } }",
    );
    assert_both_ways(&icd, "1980", "03603de083");
    for (payload, status) in [
        ("0c603de083", Status::Test),
        ("0ca03de083", Status::Ncd),
        ("00a03de083", Status::NoData),
        ("03e03de083", Status::Invalid),
        ("03603de0c1", Status::Invalid),
        ("07603de083", Status::Invalid),
    ] {
        assert_eq!(decoded(&icd, payload).1, status, "{payload}");
    }
}

#[test]
fn nonsense_is_never_normal() {
    assert_eq!(decoded(&afdx(4, "P = { type = 'f32', byte = 0 }"), "7fc00000"), (None, Status::Invalid));
    assert_eq!(
        decoded(&afdx(4, "P = { type = 'string', byte = 0, length = 2 }"), "00034141"),
        (None, Status::Invalid)
    );
    assert_eq!(decoded(&afdx(4, "P = { type = 'u32', byte = 0 }"), "0000"), (None, Status::NoData));
    let crc = afdx(13, "P = { type = 'u32', byte = 9, auto = { crc = 'CRC-32/MPEG-2', over = [0, 8] } }");
    assert_eq!(decoded(&crc, "3132333435363738390376e6e7").1, Status::Normal);
    assert_eq!(decoded(&crc, "3132333435363738380376e6e7").1, Status::Invalid);
}

#[test]
fn out_of_range_is_refused_and_never_clamped() {
    let icd = afdx(1, "P = { type = 'i8', byte = 0, resolution = 0.5, min = -10 }");
    assert_eq!([encoded(&icd, "63.7"), encoded(&icd, "0.26"), encoded(&icd, "-10")], ["7f", "01", "ec"]);
    for value in [63.75, -10.01, 1e300, f64::NAN, f64::INFINITY] {
        assert_eq!(
            first(&icd).encode(&Value::Float(value)).unwrap_err().reason,
            Reason::OutOfRange,
            "{value}"
        );
    }
    assert_eq!(first(&icd).encode(&text("1,5")).unwrap_err().reason, Reason::WrongType);
    assert!(first(&afdx(4, "P = { type = 'f32', byte = 0 }")).encode(&Value::Float(1e39)).is_err());
    assert!(first(&afdx(4, "P = { type = 'string', byte = 0, length = 2 }")).encode(&text("ABC")).is_err());
}

#[test]
fn a_parameter_never_set_is_zero_in_its_units() {
    let icd = afdx(1, "P = { type = 'u8', byte = 0, offset = -40 }");
    assert_eq!(message(&icd).default_payload(), [40]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_write_changes_its_own_bits_only(ends: (u8, u8), old: u64, new: u64) {
        let (low, high) = ((ends.0 % 64).min(ends.1 % 64), (ends.0 % 64).max(ends.1 % 64));
        let icd = afdx(8, &format!("P = {{ type = 'u64', byte = 0, bits = [{low}, {high}] }}"));
        let mask = (low..=high).fold(0u64, |mask, bit| mask | 1 << bit);
        let value = Value::Int(((new & mask) >> low).into());
        let mut payload = old.to_be_bytes();
        first(&icd).layout.write(&mut payload, &first(&icd).encode(&value).unwrap());
        prop_assert_eq!(u64::from_be_bytes(payload), old & !mask | new & mask);
        prop_assert_eq!(first(&icd).decode(&payload).0, Some(value));
    }
}

#[test]
fn a_range_and_significant_bits_give_the_exact_step() {
    let heading = word(
        "label = '320'\nsdi = 1\nparam.P = { type = 'bnr', range = 180, significant = 15, wrap = true }",
    );
    assert_both_ways(&heading, "-133.41796875", "f424010b");
    assert_eq!(encoded(&heading, "226.582"), "f424010b");
    for keys in [
        "significant = 17",
        "bits = [12, 29]",
        "significant = 17, signed = false",
        "bits = [12, 28], signed = false",
    ] {
        let altitude = word(&format!("label = '203'\nparam.P = {{ type = 'bnr', range = 131072, {keys} }}"));
        assert_both_ways(&altitude, "1980", "603de0c1");
        assert_eq!(*first(&altitude).range().end(), 131_071.0);
    }
}

#[test]
fn degrees_and_minutes_read_as_degrees() {
    // West 169° 25.8', worked out by hand: digits 1 6 9 2 5 8 from bit 29 down, SSM 3, label 011.
    let longitude = word("label = '011'\nparam.P = { type = 'bcd', bits = [9, 29], minutes = 0.1 }");
    assert_both_ways(&longitude, "-169.43", "76925890");
    assert_eq!(encoded(&longitude, "44.99999"), "04500090");
    assert_eq!(decoded(&longitude, "84460090"), (None, Status::Invalid));
}

#[test]
fn coarse_and_fine_words_are_joined_by_the_rule_in_the_icd() {
    let keys = |fine: &str| {
        format!("type = 'bnr', bits = [9, 29], resolution = 2048, fine = {{ label = '120', {fine} }}")
    };
    let latitude = |fine: &str| word(&format!("label = '110'\nparam.P = {{ {} }}", keys(fine)));
    let append = latitude("bits = [18, 28], negatives = 'append'");
    let magnitude = latitude("bits = [18, 28], negatives = 'magnitude'");
    let signed = latitude("bits = [18, 29], negatives = 'signed'");

    // A coarse 3 or -3, and a fine 5.
    for icd in [&append, &magnitude, &signed] {
        assert_both_ways(icd, "6149", "e0000312e00a000a");
    }
    assert_both_ways(&append, "-6139", "fffffd12e00a000a");
    assert_both_ways(&magnitude, "-6149", "fffffd12e00a000a");
    assert_eq!(decoded(&signed, "fffffd12fff6000a").0, Some(Value::Int(-6149)));
    assert_eq!(decoded(&append, "e0000312200a000a").1, Status::Ncd);
    assert_eq!(first(&magnitude).encode(&text("-1")).unwrap_err().reason, Reason::OutOfRange);
    assert!(
        first(&magnitude).check_sweep([-9e8, 9e8]).is_err()
            && first(&append).check_sweep([-9e8, 9e8]).is_ok()
    );

    let fine = keys("byte = 8, bits = [18, 28], negatives = 'append'");
    let inside =
        afdx(12, &format!("P = {{ {fine}, word = {{ byte = 0, label = '110', layout = 'natural' }} }}"));
    assert_both_ways(&inside, "-6139", "fffffd4800000000e00a0050");
}
