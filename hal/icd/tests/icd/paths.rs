use avbus_icd::{Element, Icd, Kind, Reason};

use crate::{FWS, loaded};

fn two_air_data_buses() -> Icd {
    loaded(&format!("{FWS}\n[bus.ADC2]\nlike = 'ADC1'\nmessage.FWS.label = '001'"))
}

#[test]
fn leading_segments_may_be_left_out() {
    let icd = two_air_data_buses();
    for (typed, path) in [
        ("FWS", "FWS"),
        ("AFDX1", "FWS/AFDX1"),
        ("vl:100", "FWS/AFDX1/vl:100"),
        ("FIRE/LOOP_1", "FWS/AFDX1/FIRE/LOOP_1"),
        ("ADC2/ALT/ALTITUDE", "FWS/ADC2/ALT/ALTITUDE"),
    ] {
        assert_eq!(icd.path(icd.resolve(typed, &Kind::ALL).unwrap()), path);
    }
    assert_eq!(icd.path(icd.resolve("FWS", &[Kind::Message]).unwrap()), "FWS/ADC2/FWS");
}

#[test]
fn refusals_say_what_to_type() {
    let icd = two_air_data_buses();
    for (typed, reason, hint) in [
        ("ALTITUDE", Reason::Ambiguous, "it could be FWS/ADC1/ALT/ALTITUDE, FWS/ADC2/ALT/ALTITUDE"),
        ("ENG_FRIE", Reason::Unknown, "did you mean FWS/AFDX1/ALARMS/ENG_FIRE?"),
        ("ADC2/altitude", Reason::Unknown, "did you mean FWS/ADC2/ALT/ALTITUDE?"),
        ("OOP_1", Reason::Unknown, "did you mean FWS/AFDX1/FIRE/LOOP_1?"),
        ("ALARMS", Reason::WrongType, "it holds ENG_FIRE, DETECTION_LOST"),
    ] {
        let refusal = icd.resolve(typed, &[Kind::Param]).unwrap_err();
        assert_eq!((refusal.reason, refusal.hint.as_deref()), (reason, Some(hint)));
    }
}

#[test]
fn globs_match_segment_by_segment() {
    let icd = two_air_data_buses();
    let paths = |pattern| icd.glob(pattern, &[Kind::Param], |_| true).map(|found| found.len());
    assert_eq!([paths("ADC*/ALT/ALTITUDE"), paths("LOOP_?"), paths("ENGINE/*")], [Ok(2), Ok(4), Ok(4)]);
    assert!(paths("AFDX1/*").is_err());
}

#[test]
fn only_what_a_command_accepts_can_make_a_name_ambiguous() {
    let icd = two_air_data_buses();
    let on_adc2 = |element: Element| icd.path(element).contains("ADC2");
    assert_eq!(icd.path(icd.resolve_among("QNH", &[Kind::Param], on_adc2).unwrap()), "FWS/ADC2/BARO/QNH");
}
