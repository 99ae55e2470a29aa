//! The mistakes in a test's structure that do not compile.

use avbus_tests::compiler::compile;

use crate::desk;

const START: &str = "let (mut writer, reader) = shared(0); let (mut notifier, mut listener) = event(\"e\"); \
    let (d, n1, alarms) = (Duration::ZERO, fws.afdx1.engine.n1.clone(), &fws.afdx1.alarms);";

/// Each mistake, beside its correction and what the compiler must say of it.
const MISTAKES: &[[&str; 3]] = &[
    [
        "test.periodic(N, d, |tick| tick.wait(d))",
        "test.sequential(N, move |test| test.wait(d))",
        "no method named `wait`",
    ],
    [
        "test.periodic(N, d, move |_| listener.wait(test))",
        "test.periodic(N, d, move |_| Ok(drop(listener.take())))",
        "escapes outside",
    ],
    [
        "test.monitor(N, N, move |_| test.wait(d))",
        "test.monitor(N, N, move |tick| tick.expect_for(N, d))",
        "escapes outside",
    ],
    [
        "test.cyclic(N, alarms, Cycles::new().once(move |_| test.wait(d)))",
        "test.cyclic(N, alarms, Cycles::new().once(|_| Ok(())))",
        "escapes outside",
    ],
    ["Mode::cont(N).each_step(move |_| test.wait(d))", "Mode::cont(N).until(d)", "escapes outside"],
    [
        "test.cyclic(N, &fws.afdx1.fire, Cycles::new())",
        "test.cyclic(N, alarms, Cycles::new())",
        "mismatched types",
    ],
    ["writer.clone()", "reader.clone()", "no method named `clone`"],
    ["notifier.clone()", "listener.clone()", "no method named `clone`"],
    ["reader.set(1)", "writer.set(1)", "no method named `set`"],
    [
        "(test.sequential(N, move |_| Ok(writer.set(1))), test.sequential(N, move |_| Ok(writer.set(2))))",
        "test.sequential(N, move |_| Ok(writer.set(1)))",
        "use of moved value: `writer`",
    ],
    [
        "(test.sequential(N, move |_| n1.set(1.0)), test.periodic(N, d, move |_| n1.set(2.0)))",
        "test.periodic(N, d, move |_| n1.set(2.0))",
        "use of moved value: `n1`",
    ],
    ["n1.above(true)", "n1.above(1.0)", "expected `f32`, found `bool`"],
    ["alarms.eng_fire.above(true)", "alarms.eng_fire.is(true)", "the method `above` exists"],
];

#[test]
fn mistakes_do_not_compile_and_their_corrections_do() {
    let check = |column: usize| {
        let function = |(n, case): (usize, &[&str; 3])| {
            format!("pub fn case_{n}(test: &Test, fws: &fws::Fws) {{ {START} let _ = {}; }}\n", case[column])
        };
        let source = MISTAKES.iter().enumerate().map(function).collect::<String>()
            + "use {std::time::Duration, avbus::testing::*}; const N: &str = \"\"; avbus::handles!(pub mod fws = \"fws.toml\");";
        compile(&desk(), "rustc", "--emit metadata --error-format short --allow warnings", &source)
    };
    check(1).expect(0);

    let errors = check(0).expect(1).stderr;
    for (line, [mistake, _, reason]) in (1..).zip(MISTAKES) {
        let found =
            Vec::from_iter(errors.lines().filter(|error| error.starts_with(&format!("user.rs:{line}:"))));
        assert!(matches!(found[..], [only] if only.contains(reason)), "{mistake}:\n{errors}");
    }
}
