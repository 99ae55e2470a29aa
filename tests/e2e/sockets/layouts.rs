//! Headers, byte orders, groups and variants, against bytes that were worked out without avbus.

use std::net::UdpSocket;

use avbus::{Status, Verdict};

use super::*;

/// Two groups, one of them within a variant, and fields after both.
const NESTED: &str = "
format = 1
sut = 'BOX'
[bus.LINK]
type = 'socket'
[bus.LINK.message.M]
direction = 'to-sut'
param = { N = { type = 'u8', byte = 0, bits = [0, 3] }, LONG = { type = 'bool', byte = 0, bit = 7 } }
part.A = { count = 'N', most = 3, param.V = { type = 'u16', byte = 0 } }
part.MORE = { when = { LONG = true }, param.N = { type = 'u8', byte = 0 } }
part.B = { count = 'MORE_N', most = 2, param.V = { type = 'i16', byte = 0, order = 'little' } }
part.END = { param.V = { type = 'u8', byte = 0 } }
";

#[test]
fn a_variant_keeps_its_values_while_another_is_sent() {
    let scenario = "set STARE_BEARING -1\nwait 19ms\nset MODE SCAN\nwait 20ms\nset MODE STARE\nwait 20ms\n\
        set MODE SCAN\nwait 20ms";
    // As Python's struct.pack("<HBBHBhh", 0xA55A, 1, 1, 5, 1, -6000, 6000), and so on.
    let expected =
        ["5aa50100010000", "5aa5010105000190e87017", "5aa501020300029cff", "5aa5010305000190e87017"];
    assert_eq!(radar_sends(scenario).1, expected);
}

#[test]
fn what_is_not_sent_has_no_value_even_for_its_sender() -> Result<()> {
    let bench = radar::builder().start()?;
    let bearing = bench.tx_param::<f64>("STARE_BEARING")?;
    bearing.set(5.0)?;
    assert!(bench.expect("STARE_BEARING == 5").within(ms(100)).is_err());
    assert_eq!(bearing.read()?.unwrap().status, Status::NoData);
    Ok(())
}

#[test]
fn a_length_field_counts_what_the_icd_says_in_its_byte_order() {
    for (order, counts, expected) in [
        ("big", "message", "0100070000beef"),
        ("little", "payload", "0102000000efbe"),
        ("big", "rest", "0100040000beef"),
    ] {
        let keys = format!("counts = '{counts}' }}\nheader = 5\norder = '{order}'");
        let builder = Bench::builder().icd_text("box", &BOX.replace("counts = 'message' }", &keys));
        let capture = play(builder, "set X 0xBEEF\nwait 1ms").1;
        assert_eq!(hex::encode(&capture.records[0].bytes[1..]), expected);
    }
}

/// A message of [`NESTED`] with random counts, and each parameter that it carries.
fn random_message(random: &mut fastrand::Rng) -> (Vec<u8>, Vec<(String, i64)>) {
    let (a, more) = (random.u8(..=3), random.bool().then(|| random.u8(..=2)));
    let mut bytes = vec![a | u8::from(more.is_some()) << 7];
    let mut values = vec![("N".into(), a.into())];
    for entry in 1..=a {
        let value = random.u16(..);
        bytes.extend(value.to_be_bytes());
        values.push((format!("A_{entry}_V"), value.into()));
    }
    bytes.extend(more);
    values.extend(more.map(|count| ("MORE_N".into(), count.into())));
    for entry in 1..=more.unwrap_or(0) {
        let value = random.i16(..);
        bytes.extend(value.to_le_bytes());
        values.push((format!("B_{entry}_V"), value.into()));
    }
    bytes.push(random.u8(..));
    values.push(("END_V".into(), bytes[bytes.len() - 1].into()));
    (bytes, values)
}

#[test]
fn any_counts_and_choices_are_sent_right_in_any_order_of_setting() {
    let (mut random, mut scenario, mut expected) = (fastrand::Rng::with_seed(1), String::new(), Vec::new());
    for _ in 0..100 {
        let (bytes, mut values) = random_message(&mut random);
        values.push(("LONG".into(), (bytes[0] >> 7).into()));
        random.shuffle(&mut values);
        scenario.extend(values.iter().map(|(name, value)| format!("set {name} {value}\n")));
        scenario += "send M\nwait 1ms\n";
        expected.push([b">", &bytes[..]].concat());
    }
    let capture = play(Bench::builder().icd_text("box", NESTED), &scenario).1;
    assert_eq!(Vec::from_iter(capture.records.into_iter().map(|record| record.bytes)), expected);
}

#[test]
fn any_counts_and_choices_are_read_right_and_no_other_size_is_taken() -> Result<()> {
    let (address, peer) = (free_address(), UdpSocket::bind(free_address()).unwrap());
    let builder = Bench::builder().icd_text("box", &NESTED.replace("to-sut", "from-sut"));
    let bench = builder.port("LINK", &format!("udp:listen:{address}")).start()?;
    let (queue, mut random) = (bench.rx_message("M")?, fastrand::Rng::with_seed(2));
    for _ in 0..60 {
        let (bytes, values) = random_message(&mut random);
        let mut wrong = bytes.clone();
        wrong.resize((bytes.len() + random.usize(1..15)) % 15, 0);
        [&wrong, &bytes].iter().for_each(|datagram| _ = peer.send_to(datagram, address).unwrap());
        assert_eq!(queue.receive(PATIENCE)?.unwrap().payload, bytes);
        for name in ["N", "A_1_V", "A_2_V", "A_3_V", "MORE_N", "B_1_V", "B_2_V", "END_V"] {
            let expected = values.iter().find(|(known, _)| known == name).map(|&(_, value)| value);
            assert_eq!(bench.rx_param::<i64>(name)?.get().ok(), expected, "{name} in {bytes:02x?}");
        }
    }
    assert_eq!((link(&bench).discarded.values().sum::<u64>(), link(&bench).violations), (60, 60));
    Ok(())
}

#[test]
fn a_count_past_the_room_is_refused_unless_a_fault_forces_it() {
    let builder = || Bench::builder().icd_text("box", NESTED);
    assert!(builder().start().unwrap().tx_param::<u8>("N").unwrap().set(4).is_err());
    let (report, capture) = play(builder(), "inject --force-raw N=9\nsend M\nwait 1ms");
    assert_eq!(
        (report.verdict, &capture.records[0].bytes[1..]),
        (Verdict::None, &[9, 0, 0, 0, 0, 0, 0, 0][..])
    );
}
