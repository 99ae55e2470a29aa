//! Expressions against the flight warning ICD.

use std::sync::LazyLock;

use avbus_expr::{Condition, Input, World};
use avbus_icd::schema::{afdx::Afdx, arinc429::Arinc429};
use avbus_icd::{Icd, MessageId, ParamId, Status, Value, file::Source};
use proptest::{prelude::*, test_runner::RngSeed};

static ICD: LazyLock<Icd> = LazyLock::new(|| {
    let more = "[bus.AFDX1.message.MAINTENANCE.param]\n2ND = { type = 'u64', byte = 0 }\n\
                'TAIL NO' = { type = 'string', byte = 8, length = 6 }\nKEY = { type = 'opaque', byte = 16, length = 1 }";
    let text = format!("{}\n{more}", include_str!("../../../examples/fws.toml"));
    Icd::load(&[Source::new("fws.toml", text)], &[&Afdx, &Arinc429]).unwrap()
});

/// The four loops as given, N1 unknown, and some fixed values.
struct Loops([Option<bool>; 4]);

impl World for Loops {
    fn value(&self, input: Input) -> Option<Value> {
        match &*ICD[input.param].name {
            "EGT" => Some(Value::Float(if input.commanded { 20.0 } else { -12.5 })),
            "MODE" => Some(Value::Int(2)),
            "2ND" => Some(Value::Int(u64::MAX.into())),
            "TAIL NO" => Some(Value::Text("F-WWOW".into())),
            "KEY" => Some(Value::Text("ab".into())),
            name if name.starts_with("LOOP") => self.0[input.param.1].map(Value::Bool),
            _ => None,
        }
    }

    fn fresh(&self, message: MessageId) -> Option<bool> {
        Some(ICD[message].name == "FIRE")
    }

    fn status(&self, _: ParamId) -> Option<Status> {
        Some(Status::NoData)
    }

    fn hits(&self, fault: usize) -> u64 {
        3 + fault as u64
    }
}

fn truth(text: &str, loops: [Option<bool>; 4]) -> Option<bool> {
    Condition::compile(text, &ICD)
        .unwrap_or_else(|refusal| panic!("{text}: {refusal}"))
        .evaluate(&Loops(loops))
}

const MIXED: [Option<bool>; 4] = [Some(true), Some(false), None, None];

#[test]
fn true_and_its_negation_false() {
    for text in [
        "1 + 2 * 3 == 7 and (1 + 2) * 3 == 9 and 10 - 2 - 3 == 5 and 7 / 2 == 3.5 and -1 % 4 == 3",
        "EGT == -12.5 and EGT-0.5 == -13 and -EGT > 1e+1 and 1e-3 < 0.01 and 0x10 == 16",
        "abs(EGT) == 12.5 and min(3, 1, 2) == 1 and max(EGT, 0) == 0 and sqrt(16) == 4 and sin(0) == 0",
        "MODE == RUN and START != MODE and MODE > START and commanded(MODE) == RUN",
        "FWS/AFDX1/FIRE/LOOP_1 and not LOOP_2 and LOOP_1 == true",
        "true or false and false",
        "not EGT > 0",
        "LOOP_3 or LOOP_1",
        "not (LOOP_3 and LOOP_2)",
        "count(LOOP_1, LOOP_2, LOOP_3, LOOP_4) <= 3 and count(LOOP_1, LOOP_3) >= 1 and count(LOOP_3) != 2",
        "fresh(FIRE) and fresh(LOOP_1) and not fresh(ALARMS)",
        "status(N1) == no-data and ncd != status(N1)",
        "hits(cut) == 3 and hits(7) == 4 and hits(cut) == 3",
        "commanded(EGT) == 20",
        "2ND == 0xFFFFFFFFFFFFFFFF and 2ND != 0xFFFFFFFFFFFFFFFE",
        "`TAIL NO` == \"F-WWOW\" and KEY == \"AB\"",
    ] {
        assert_eq!(truth(text, MIXED), Some(true), "{text}");
        assert_eq!(truth(&format!("not ({text})"), MIXED), Some(false), "{text}");
    }
}

#[test]
fn unknown_and_its_negation_too() {
    for text in [
        "LOOP_3",
        "LOOP_1 and LOOP_3",
        "LOOP_2 or LOOP_3",
        "N1 > 5",
        "N1 == N1",
        "N1 * 0 == 0",
        "1 / 0 > 0",
        "sqrt(EGT) > 0",
        "count(LOOP_1, LOOP_2, LOOP_3, LOOP_4) <= 2",
        "count(LOOP_1, LOOP_3, LOOP_4) == 2",
    ] {
        assert_eq!(truth(text, MIXED), None, "{text}");
        assert_eq!(truth(&format!("not ({text})"), MIXED), None, "{text}");
    }
}

#[test]
fn refusals_name_the_cause() {
    for (text, said) in [
        ("", "ends where a value should be"),
        ("EGT", "EGT is a number, not true or false"),
        ("LOOP_1 > 0", "LOOP_1 is true or false, not a number"),
        ("EGT/2 > 0", "division needs spaces"),
        ("MODE == RUNN", "did you mean `RUN`?"),
        ("MODE != STOP", "takes a number or a name, not `STOP`"),
        ("status(N1) == nomal", "did you mean `normal`?"),
        ("MODE = RUN", "compare with `==`"),
        ("LOOP_1 AND LOOP_2", "lower case"),
        ("0 < EGT < 5", "cannot be chained"),
        ("fersh(FIRE)", "did you mean `fresh`?"),
        ("abs(1, 2) > 0", "takes one argument"),
        ("(LOOP_1", "`)`"),
        ("KEY != \"abc\"", "1 bytes in hex"),
        (&"(".repeat(10_000), "200 operators deep"),
        (&format!("{}1 > 0", "1 + ".repeat(10_000)), "200 operators deep"),
    ] {
        let refusal = Condition::compile(text, &ICD).unwrap_err().to_string();
        assert!(refusal.contains(said), "{text}: {refusal}");
    }
}

#[test]
fn long_and_deep_expressions_within_the_limits() {
    assert_eq!(truth(&["LOOP_1"; 5_000].join(" and "), MIXED), Some(true));
    assert_eq!(truth(&format!("{}LOOP_1", "not ".repeat(200)), MIXED), Some(true));
    for (open, close) in
        [("abs(", ")"), ("min(1, ", ")"), ("count(LOOP_1, 0 > ", ")"), ("if(LOOP_1, ", ", 0)")]
    {
        let depth = if open.contains('>') { 99 } else { 199 };
        let text = format!("{}1{} == 1", open.repeat(depth), close.repeat(depth));
        assert_eq!(truth(&text, MIXED), Some(true), "{open}");
    }
}

fn conditions() -> impl Strategy<Value = String> {
    let operator = || prop::sample::select(vec!["<", "<=", "==", "!=", ">", ">="]);
    let leaf = (1..=4).prop_map(|n| format!("LOOP_{n}"));
    leaf.prop_recursive(4, 24, 3, move |inner| {
        prop_oneof![
            inner.clone().prop_map(|a| format!("(not {a})")),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("({a} and {b})")),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("({a} or {b})")),
            (inner.clone(), inner.clone(), inner, operator(), -2..4)
                .prop_map(|(a, b, c, op, n)| format!("(abs(1 - 2 * count({a}, {b})) - count({c}) {op} {n})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_known_holds_whatever_the_unknowns_are(text in conditions(), loops: [Option<bool>; 4], guess: [bool; 4]) {
        let actual = truth(&text, std::array::from_fn(|at| loops[at].or(Some(guess[at]))));
        prop_assert!(actual.is_some());
        prop_assert!([None, actual].contains(&truth(&text, loops)));
    }
}
