//! `busctl campaign`, against the flight warning model.

use std::collections::BTreeMap;

use avbus::campaign::{Campaign, Class, Settings};
use avbus_tests::process::{Ran, wait_until};

use crate::wire::in_namespace;
use crate::*;

const SUT: &str = "--icd fws.toml --model fws.model";
const CALM: &str = "wait 100ms\nalways not ENG_FIRE\nexpect not DETECTION_LOST --for 900ms\n";

fn with_scenario(text: &str) -> Desk {
    let desk = desk();
    desk.write("t.scenario", text);
    desk
}

fn campaign(desk: &Desk, options: &str) -> Ran {
    desk.run(&format!("campaign t.scenario {SUT} {options}"))
}

fn files(desk: &Desk, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let paths = std::fs::read_dir(desk.path(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.file_name().unwrap().to_str().unwrap().into(), std::fs::read(path).unwrap()))
        .collect()
}

/// The runs that a campaign has made, each as its columns by name.
fn runs(desk: &Desk, folder: &str) -> Vec<BTreeMap<String, String>> {
    let mut table = csv::Reader::from_path(desk.path(folder).join("campaign.csv")).unwrap();
    table.deserialize().map(Result::unwrap).collect()
}

#[test]
fn a_violation_is_shrunk_to_a_scenario_that_fails_and_would_not_if_it_were_shorter() {
    let desk = with_scenario(CALM);
    let summary =
        campaign(&desk, "--kinds stop --instants 320ms --pairs 20 --out out --json").expect(1).json();
    let findings = summary["findings"].as_array().unwrap();
    let singles = findings
        .iter()
        .filter_map(|finding| finding["target"].as_str())
        .filter(|target| !target.contains('+'));
    assert!(singles.eq(["FWS", "FWS/AFDX1", "FWS/AFDX1/vl:100", "FWS/AFDX1/FIRE"]));
    // FIRE comes every 32 ms and is stale after 96, and the SUT tells that only every 32 ms.
    let smallest = "inject --stop FWS/AFDX1/FIRE --after 320ms --for 65ms";
    assert!(
        findings.len() > 4
            && findings.iter().all(|finding| finding["faults"] == serde_json::json!([smallest])),
        "{summary}"
    );

    let again = format!("run out/finding-1.scenario {SUT}");
    desk.run(&again).expect(1).prints("DETECTION_LOST = true");
    let recording = Capture::read(&desk.path("out/finding-1.pcapng"));
    assert_eq!(
        [100, 101].map(|vl| recording.frames(vl, 'A').last().unwrap().time / avbus_tests::MS),
        [288, 385]
    );
    let text = std::fs::read_to_string(desk.path("out/finding-1.scenario")).unwrap();
    desk.write("out/finding-1.scenario", text.replace("65ms", "64ms"));
    desk.run(&again).expect(0);

    let html = std::fs::read_to_string(desk.path("out/campaign.html")).unwrap();
    assert!(
        ["href=\"#finding-1.scenario\"", "href=\"finding-1.pcapng\"", "<svg"]
            .iter()
            .all(|text| html.contains(text))
    );
    let junit = std::fs::read_to_string(desk.path("out/campaign.xml")).unwrap();
    assert_eq!(
        roxmltree::Document::parse(&junit)
            .unwrap()
            .descendants()
            .filter(|node| node.has_tag_name("failure"))
            .count(),
        5
    );
}

#[test]
fn each_class_has_its_runs() {
    let classes = |scenario: &str, options: &str| {
        let desk = with_scenario(scenario);
        let status = campaign(&desk, &format!("--kinds stop --instants 320ms --out out {options}")).status;
        let rows = runs(&desk, "out").into_iter();
        (status.unwrap(), Vec::from_iter(rows.map(|run| run["class"].clone())).join(", "))
    };
    let fire = "--targets FIRE --detected DETECTION_LOST";
    // One hit, just inside the time-out, just outside it, and to the end.
    assert_eq!(classes(CALM, "--targets FIRE"), (1, "tolerated, tolerated, violated, violated".into()));
    assert_eq!(classes(CALM, fire), (0, "tolerated, tolerated, detected, detected".into()));
    assert_eq!(
        classes(CALM, &format!("{fire} --within 60ms")),
        (1, "tolerated, tolerated, violated, violated".into())
    );
    let always = "wait 100ms\nalways not DETECTION_LOST\nwait 900ms";
    assert_eq!(classes(always, fire), (1, "tolerated, tolerated, violated, violated".into()));
    assert_eq!(classes(CALM, "--targets MAINTENANCE"), (1, ["not exercised"; 3].join(", ")));
}

#[test]
fn a_stand_in_that_fails_or_panics_is_a_bench_error() {
    struct Fragile(avbus::Input<f64>, bool);
    impl avbus::Equipment for Fragile {
        fn step(&mut self, io: &mut avbus::Io<'_>) -> avbus::Result<()> {
            if io.read(&self.0).is_some_and(|reading| !reading.fresh) {
                assert!(self.1, "it cannot bear this");
                return Err(avbus::Refusal::new(avbus::Reason::Conflict, "it cannot bear this").into());
            }
            Ok(())
        }
    }
    for is_polite in [true, false] {
        let bench = || alone().stand_in(move |wiring| Ok(Fragile(wiring.input("N1")?, is_polite)));
        let (scenario, mut settings) =
            (Scenario::from_text("t", "expect not ENG_FIRE --for 500ms"), Settings::default());
        (settings.kinds, settings.targets) = (vec!["stop".into()], vec!["ENGINE".into()]);
        let summary =
            Campaign::new(&scenario, &bench, &settings).unwrap().run(tempfile::tempdir().unwrap()).unwrap();
        assert_eq!(
            (summary.exit_status(), summary.count(Class::BenchError), summary.count(Class::Tolerated)),
            (3, 8, 8)
        );
    }
}

#[test]
fn faults_have_telling_arguments_and_lies_come_only_when_asked_for() {
    let desk = with_scenario("expect fresh(FIRE) --for 10ms");
    let plan = campaign(&desk, "--dry-run --json").expect(0).json();
    assert!(
        ["force", "bias", "diverge"].iter().all(|kind| plan["faults"][kind].is_null())
            && plan["seconds"].as_f64() > Some(0.0)
    );
    // Those of other bus types follow.
    let help = desk.run("inject --help").stdout.split("\nOn ").take(6).collect::<String>();
    let all = campaign(&desk, "--dry-run --lies --json").expect(0).json();
    for kind in help.lines().filter_map(|line| line.rsplit_once(": --")?.1.split(' ').next()) {
        assert!(all["faults"][kind].as_u64() > Some(0), "{kind}");
    }

    campaign(&desk, "--kinds force-raw,skew,delay,freeze --instants 0s --out out");
    let runs = runs(&desk, "out");
    let arguments = |target: &str, kind: &str| {
        let rows = runs.iter().filter(|run| {
            run["target"].ends_with(target) && run["kind"] == kind && run["length"] == "one hit"
        });
        Vec::from_iter(rows.map(|run| run["argument"].clone()))
    };
    assert_eq!(arguments("/EGT", "force-raw"), ["-121", "2401"]);
    assert_eq!(arguments("/QNH", "force-raw"), [0x7449, 0x10501, 0x7FFFF].map(|bits: u32| bits.to_string()));
    assert_eq!(arguments("/MODE", "force-raw"), ["3"]);
    assert_eq!(arguments("/FIRE", "skew"), ["4500us", "'-4500us", "5500us", "'-5500us"]);
    assert_eq!(arguments("/FIRE", "delay"), ["64ms", "65ms"]);
    assert_eq!(
        ["/FIRE", "/ENGINE", "/N1", "/HEARTBEAT"].map(|target| arguments(target, "freeze").len()),
        [0, 1, 0, 1]
    );
}

#[test]
fn results_do_not_depend_on_cores_shards_or_interruptions() {
    let desk = with_scenario(CALM);
    let options = "--targets FIRE --kinds drop,jitter,status --budget 40 --pairs 10 --seed 5";
    let run = |more: &str| campaign(&desk, &format!("{options} {more}"));
    run("--jobs 1 --out whole").expect(1);
    let whole = files(&desk, "whole");
    assert!(runs(&desk, "whole").len() == 50 && whole.contains_key("finding-1.pcapng"));
    run("--jobs 3 --out three").expect(1);
    assert!(files(&desk, "three") == whole);

    (1..=3).for_each(|shard| drop(run(&format!("--shard {shard}/3 --out s{shard}"))));
    run("--merge s3 s1 s2 --out merged").expect(1);
    assert!(files(&desk, "merged") == whole);
    run("--merge s1 s2 --out few").expect(2).says("is shard 1/3, where 1/2 is wanted");
    run("--merge s1 s2 s2 --out twice").expect(2).says("name each shard once");
    run("--detected DETECTION_LOST --merge s1 s2 s3 --out other").expect(2).says("is of another scenario");

    // Cut off in the middle of a line.
    std::fs::create_dir(desk.path("cut")).unwrap();
    desk.write("cut/runs.jsonl", &whole["runs.jsonl"][..whole["runs.jsonl"].len() / 2]);
    desk.write("fws.model", avbus::demo::MODEL.replace("350", "351"));
    run("--out cut").expect(2).says("has the files of another campaign");
    desk.write("fws.model", avbus::demo::MODEL);
    run("--out cut").expect(1).says("going on after ");
    assert!(files(&desk, "cut") == whole);
    run("--out cut").expect(2).says("--overwrite");
}

#[test]
fn a_baseline_accepts_old_findings_and_no_new_kind_of_them() {
    let desk = with_scenario(CALM);
    let run = |kinds: &str, more: &str| {
        campaign(&desk, &format!("--targets FIRE --instants 320ms --kinds {kinds} {more}"))
    };
    run("stop", "--out old").expect(1);
    run("stop", "--baseline old/campaign.json --out same").expect(0).prints("1 finding, 0 new");
    run("stop,ip-checksum", "--baseline old/campaign.json --out more")
        .expect(1)
        .prints("inject --ip-checksum");
    run("stop", "--baseline t.scenario --out none").expect(2).says("this is no baseline");
}

#[test]
fn a_scenario_keeps_its_own_faults_and_files() {
    let own = "inject --bias N1=1\nstimulate EGT table egt.csv\nwait 100ms\nclear --all\n";
    let desk = with_scenario(&format!("{own}expect commanded(N1) == N1 and not DETECTION_LOST --for 900ms"));
    desk.write("egt.csv", "time,EGT\n0,1\n1,2\n");
    desk.write("few.toml", "format = 1\ntargets = 'FIRE'\nkinds = ['stop']\ninstants = ['320ms']");
    campaign(&desk, "--settings few.toml --out out").expect(1).prints("2 violated, 2 tolerated");
    std::fs::remove_file(desk.path("egt.csv")).unwrap();
    desk.run(&format!("run out/finding-1.scenario {SUT}")).expect(1).prints("DETECTION_LOST = true");
}

#[test]
fn what_cannot_make_a_campaign_is_refused() {
    for (scenario, options, cause) in [
        ("expect ENG_FIRE --within 100ms", "", "needs a scenario that passes"),
        ("wait 1s", "", "nothing was checked"),
        ("inject --stop FIRE --count 1\nclear 1", "", "give the fault a --name"),
        (CALM, "--kinds stpo", "did you mean `stop`"),
        (CALM, "--kinds bias", "--lies"),
        (CALM, "--targets ALARMS", "nothing to run"),
        (CALM, "--instants 2s", "would come after the scenario"),
        (CALM, "--detected fresh(FIRE)", "with no fault added"),
        (CALM, "--within 1s", "`detected`"),
        (CALM, "--shard 0/2", "K from 1"),
    ] {
        let desk = with_scenario(scenario);
        campaign(&desk, &format!("--out out {options}")).expect(2).says(cause);
        assert!(!desk.path("out").exists());
    }
}

#[test]
#[ignore = "needs unshare and ip"]
fn on_real_ports_it_resets_the_sut_and_stops_if_that_does_not_recover() {
    in_namespace(|desk| {
        let others = "--icd fws.toml --port ADC1=off --port WARN1=off";
        // It never gets over a status that is not normal.
        desk.write(
            "sut.model",
            "state S { Well, final Broken } = Well;\ngiven S == Well { when status(LOOP_1) == test then S -> Broken; }\n\
             output ENG_FIRE = S == Broken;",
        );
        let _sut = desk.serve(&format!("{others} --port AFDX1=eth:a1,b1 --as sut --model sut.model"));
        wait_until("it sends", || avbus_tests::network::packets_sent("a1") > 0);
        desk.write("t.scenario", "expect not ENG_FIRE --for 300ms");
        desk.write("reset.scenario", "expect not ENG_FIRE --for 50ms");
        let run = |more: &str| {
            let options = "--targets LOOP_1 --kinds status --instants 50ms --out out";
            desk.run(&format!("campaign t.scenario {others} --port AFDX1=eth:a0,b0 {options} {more}"))
        };
        run("").expect(2).says("needs a reset scenario");
        run("--reset reset.scenario")
            .expect(1)
            .prints("--status FWS/AFDX1/FIRE/LOOP_1=test")
            .prints("5 of 20 runs")
            .prints("real SUT");
        assert_eq!(runs(&desk, "out").len(), 5);
    });
}
