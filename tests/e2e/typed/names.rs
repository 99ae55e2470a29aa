//! An ICD whose names fight back.

use std::collections::BTreeSet;

use avbus::{Param, Result, Tx, Value};

use crate::*;

avbus::handles!(mod odd = "e2e/typed/awkward.toml");

#[test]
fn each_field_is_the_parameter_that_it_is_named_after() -> Result<()> {
    let bench = odd::builder().start()?;
    let odd = odd::bind(&bench)?;
    let message = &odd.self_.vl_1__VL_1;
    let fields: [(&Param<u8, Tx>, &str); 16] = [
        (&message.type_, "TYPE"),
        (&message.crate_, "crate"),
        (&message._28v, "28V"),
        (&message.speed__SPEED, "SPEED"),
        (&message.speed__speed, "speed"),
        (&message.a_b__A_2d_B, "A-B"),
        (&message.a_b__A_B, "A_B"),
        (&message.hohe, "Höhe"),
        (&message.gao_du, "高度"),
        (&message.nameless, "_"),
        (&message.fn_x, "\"); } fn x() { \\"),
        (&message.stop, "STOP"),
        (&message.own, "__own"),
        (&message.e___e9_, "\u{e9}"),
        (&message.e__e_301_, "e\u{301}"),
        (&message.oil_temp, " oil temp "),
    ];
    for (number, (field, name)) in (1..).zip(fields) {
        assert_eq!(field.path(), format!("Self/self/VL_1/{name}"));
        field.set(number)?;
    }
    bench.wait(ms(20))?;
    assert_eq!(message.latest()?.payload[..16], Vec::from_iter(1..=16));

    // A field hides no method, and a link no message.
    assert_eq!(message.stop().inject()?.report()?.affects, ["Self/self/VL_1"]);
    let paths =
        [odd.self_.vl_1__vl_3a_1.path(), odd.self_.vl_3.path(), odd.self_.result.path(), odd.bind.path()];
    assert_eq!(paths, ["Self/self/vl:1", "Self/self/vl:3", "Self/self/Result", "Self/bind"]);
    Ok(())
}

#[test]
fn each_variant_is_its_number_on_the_wire() -> Result<()> {
    use odd::Option as Choice;

    let bench = odd::builder().start()?;
    let odd = odd::bind(&bench)?;
    let message = &odd.self_.u8;
    for (variant, byte) in [
        (Choice::None, 0x80),
        (Choice::Some, 1),
        (Choice::Self_, 2),
        (Choice::Unnamed_, 3),
        (Choice::N28v, 4),
        (Choice::Also, 4),
        (Choice::Nameless___2b_, 5),
        (Choice::Nameless___2d_, 6),
        (Choice::Nameless__, 7),
        (Choice::Unnamed(-2), 0xFE),
    ] {
        message.option.set(variant)?;
        message.option.expect(variant).within(ms(20))?;
        assert_eq!((message.latest()?.payload[0], message.option.get()?), (byte, variant));
    }
    Ok(())
}

#[test]
fn each_kind_of_value_has_its_type() -> Result<()> {
    let bench = odd::builder().start()?;
    let odd = odd::bind(&bench)?;
    let message = &odd.self_.u8;
    // Equal `values` are one enum.
    message.lever.set(odd::Gear::Down)?;
    // A quantity stays a number.
    message.flaps.set(odd::Flaps::Landing + 1.0)?;
    message.wide.set(odd::Wide::Unnamed(u64::MAX))?;
    message.least.set(i64::MIN)?;
    message.nine_bits.set(0x1FF_u16)?;
    message.text.set("ABC".into())?;
    message.bytes.set(vec![0xAB, 0xCD])?;
    bench.wait(ms(20))?;

    let expected =
        "00000000 00000002 0053000000000000 ffffffffffffffff 8000000000000000 000001ff 0003414243000000 abcd";
    assert_eq!(hex::encode(&message.latest()?.payload[..46]), expected.replace(' ', ""));
    // It has no `Unnamed`, since its bit can say nothing else.
    let (odd::Gear::Up | odd::Gear::Down) = message.gear.get()?;
    assert_eq!((message.gear.get()?, message.flaps.get()?), (odd::Gear::Up, 41.5));
    assert_eq!(avbus::ParamValue::into_value(odd::Wide::Top), Value::Int(i64::MAX.into()));
    Ok(())
}

#[test]
fn buses_that_are_alike_have_one_type() -> Result<()> {
    let bench = odd::builder().start()?;
    let odd = odd::bind(&bench)?;
    let mut affected = BTreeSet::new();
    for bus in [&odd.avbus, &odd.vec] {
        bus.string.box_.set(odd::vec::string::Box::On)?;
        bus.bool.std.set(odd::Std::Set)?;
        affected.extend(bus.bool.parity().inject()?.report()?.affects);
    }
    assert_eq!(Vec::from_iter(affected), ["Self/Vec/bool", "Self/avbus/bool"]);
    assert_eq!(odd.icd.string.box_.read()?, None);
    Ok(())
}
