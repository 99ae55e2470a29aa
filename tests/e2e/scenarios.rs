//! Scenario files, and bench files around them.

use std::fs;

use avbus::{Error, Verdict};
use avbus_tests::process::output;

use crate::*;

const ENGINE_FIRE: &str = include_str!("../../examples/engine_fire.scenario");

#[test]
fn the_example_passes_against_its_sut_and_fails_without_one() {
    let report = play(with_sut(), ENGINE_FIRE).0;
    assert_eq!((report.verdict, report.checks.len()), (Verdict::Pass, 6));
    assert_eq!(
        (report.checks[2].line, report.checks[2].section.as_deref()),
        (Some(12), Some("The alarm stops within 10 s"))
    );
    // A failed check does not end it.
    let report = play(alone(), ENGINE_FIRE).0;
    assert_eq!(report.checks.iter().filter(|checked| checked.outcome.verdict == Verdict::Fail).count(), 6);
}

#[test]
fn every_mistake_is_reported_before_the_first_line_runs() {
    let mistakes = [
        ("sett N1 5", "sett", "no command `sett`"),
        ("busctl set N1 5", "busctl", "no command `busctl`"),
        ("set N2 5", "N2", "no parameter matches"),
        ("set N1 500", "500", "out of range"),
        ("set N1 1,5", "1,5", "takes a number"),
        ("set ENG_FIRE true", "ENG_FIRE", "does not send"),
        ("set HEARTBEAT 5", "set", "filled in for every message"),
        ("set QNH --status failure", "set", "cannot be sent as failure"),
        ("wait 5", "5", "not a duration"),
        ("wait -5s", "-5s", "not a duration"),
        ("wait", "wait", "required"),
        ("expect ENG_FIRE", "expect", "required"),
        ("expect ENG_FIRE --for 1s --within 1s", "--for", "cannot be used with"),
        ("expect ENG_FIRE --within 1s --not-before 2s", "expect", "later than"),
        ("expect ENG_FIRE --withn 1s", "--withn", "unexpected argument"),
        ("always N1 > 5 and EGTT", "EGTT", "no parameter matches"),
        ("always commanded(ENG_FIRE)", "ENG_FIRE", "does not send"),
        ("stimulate N1 sine --amplitude 5 --period 1s", "stimulate", "-5 is out of range"),
        ("stimulate N1 sine --amplitude 5 --offset 9 --period 1s --wait", "stimulate", "never ends"),
        ("stimulate LOOP_1 ramp --from 0 --to 2 --for 1s", "stimulate", "is true or false"),
        ("inject --stop ALARMS", "ALARMS", "does not send"),
        ("inject --stop N1", "N1", "is a parameter"),
        ("inject --stop ADC1 --network A", "inject", "on network A"),
        ("inject --drop FIRE --probability 30", "inject", "1 at most"),
        ("clear later", "later", "no fault `later`"),
        ("clear 1", "1", "no fault `1`"),
        ("send FIRE --hex 00", "send", "has 12 bytes, not 1"),
        ("section It's over", "section", "never closed"),
    ];
    let text = mistakes
        .iter()
        .fold("set N1 1\nwait 1s\n".to_owned(), |text, (line, ..)| format!("{text}  {line}\n"));
    let bench = alone().start().unwrap();
    let scenarios = [
        Scenario::from_text("good", "wait 1s"),
        Scenario::from_text("bad", &format!("{text}inject --stop FIRE --name later")),
    ];
    let Err(Error::Files(problems)) = bench.run(&scenarios, None, &mut Unattended) else { panic!() };

    assert_eq!((bench.now().unwrap(), problems.0.len()), (ms(0), mistakes.len()), "{problems}");
    for ((number, (line, culprit, message)), problem) in (3..).zip(mistakes).zip(problems.0) {
        assert!(problem.line == number && problem.message.contains(message), "{problem}");
        assert!(line[problem.column - 3..].starts_with(culprit), "{problem}");
    }
}

#[test]
fn between_scenarios_traffic_goes_on_while_values_and_faults_are_reset() {
    let desk = desk();
    desk.write("one", "set MODE RUN\nstimulate N1 ramp --from 1 --to 2 --for 9s\nset EGT --status ncd\ninject --stop FIRE\nexpect MODE == RUN --for 100ms");
    desk.write("two", "inject --drop CAS\nexpect MODE == OFF and N1 == 0 and not LOOP_1 and HEARTBEAT > 5 --for 100ms\nclear 1");
    desk.run("run one two --icd fws.toml --record out").expect(0).prints("pass: 2 of 2 scenarios passed");
    assert_eq!(
        avbus_tests::capture::gaps(&Capture::read(&desk.path("out")).frames(101, 'A')),
        [16_000_000; 12]
    );

    desk.write("idle", "wait 1s");
    assert_eq!(desk.run("run one idle --icd fws.toml --json").expect(1).json()["verdict"], "none");
}

#[test]
fn files_as_editors_save_them_give_the_same_recording() {
    let desk = desk();
    let scenario = "# Début\nsection \"A b\"\nset N1 5  # why\n\nexpect N1 == 5 --for 100ms\n";
    let utf16 =
        |text: &str| [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let savers: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into(),
        utf16,
        |text| text.replace('\n', " \t\n\n\t").trim_end().into(),
        |text| {
            text.replace("set ", "SET ")
                .replace("ms", "MS")
                .replace("\"afdx", "\"AFDX")
                .replace("to-sut", "To-SUT")
                .into()
        },
    ];
    let recordings = savers.map(|save| {
        desk.write("s", save(scenario));
        desk.write("icd", save(ICD));
        desk.run("run s --icd icd --record out --overwrite").expect(0);
        fs::read(desk.path("out")).unwrap()
    });
    assert!(recordings.iter().all(|recording| *recording == recordings[0]));

    desk.write("s", b"# D\xE9but\n");
    desk.run("run s --icd fws.toml").expect(2).says("s:1:4: this is not UTF-8");
    desk.write("s", "expect N1 == 0 --for 1s # first\rexpect N1 == 1 --for 1s\r");
    desk.run("run s --icd fws.toml").expect(2).says("carriage return");
}

#[test]
fn a_prompt_needs_a_yes() {
    let desk = desk();
    desk.write("s", "expect N1 == 0 --for 1s\nprompt Is the door shut?\nexpect N1 == 0 --for 1s");
    for (answer, status, summary) in [
        ("Yes\n", 0, "pass: s: 2 of 2"),
        ("n\n", 1, "inconclusive: s: 1 of 2"),
        ("", 1, "inconclusive: s: 1 of 2"),
    ] {
        desk.write("answer", answer);
        let ran =
            output(desk.command("run s --icd fws.toml").stdin(fs::File::open(desk.path("answer")).unwrap()));
        ran.expect(status).prints(summary).says("Is the door shut? [y/N]");
    }
}

/// A bench file in a folder of its own, whose `power` script logs its arguments.
fn rig(sut: &str) -> Desk {
    let desk = desk();
    fs::create_dir(desk.path("lab")).unwrap();
    // A link to the shell, since a script that another thread's child still has open for writing cannot be run.
    std::os::unix::fs::symlink("/bin/sh", desk.path("lab/shell")).unwrap();
    desk.write("lab/power", "echo \"$1\" | tee -a log; test \"$1\" != broken");
    desk.write(
        "lab/rig.toml",
        format!("format = 1\nicd = ['../fws.toml']\n[ports]\nWARN1 = 'off'\n[sut]\n{sut}"),
    );
    desk.write("s", "expect N1 == 0 --for 10ms");
    desk
}

#[test]
fn the_bench_file_powers_the_sut_resets_it_between_scenarios_and_waits_for_it() {
    let desk = rig(
        "setup = ['./shell', 'power', 'on; $HOME']\nreset = ['sh', 'power', 'cycle']\nready = { when = 'HEARTBEAT % 10 == 9', within = '1s' }",
    );
    let ran = output(desk.command("run s s s --json").env("AVBUS_BENCH", "lab/rig.toml")).expect(0);
    assert_eq!(fs::read_to_string(desk.path("lab/log")).unwrap(), "on; $HOME\ncycle\ncycle\n");
    let starts = [0, 1, 2].map(|scenario| ran.json()["scenarios"][scenario]["checks"][0]["start"].clone());
    assert_eq!(starts, [0.14525, 0.30525, 0.46525]);
}

#[test]
fn a_sut_that_does_not_come_up_is_a_bench_error() {
    let late = rig("ready = { when = 'fresh(ALARMS)', within = '1s' }");
    late.run("run s --bench lab/rig.toml").expect(3).prints("the SUT is not ready");
    late.run("serve --bench lab/rig.toml").expect(3).says("the SUT is not ready");
    rig("setup = ['sh', 'power', 'broken']")
        .run("run s --bench lab/rig.toml")
        .expect(3)
        .says("`sh power broken` failed");
    let ran = rig("reset = ['./missing']").run("run s s s --bench lab/rig.toml");
    ran.expect(3).prints("`./missing` failed").prints("error: 1 of 3 scenarios passed");
}

#[test]
fn nothing_is_powered_or_recorded_for_a_wrong_file_or_by_a_monitor() {
    let desk = rig("setup = ['sh', 'power', 'on']");
    desk.write("bad", "set N2 5");
    desk.run("run bad --bench lab/rig.toml --record out").expect(2);
    desk.run("run s --bench lab/rig.toml --as monitor").expect(1);
    assert!(!desk.path("lab/log").exists() && !desk.path("out").exists());

    let desk = rig("setup = ['sh', 'power', 'on']\nready = { when = 'fresh(ALRAMS)', within = '1s' }");
    desk.run("run s --bench lab/rig.toml").expect(2).says("lab/rig.toml:7:18: no message matches `ALRAMS`");
    assert!(!desk.path("lab/log").exists());
}
