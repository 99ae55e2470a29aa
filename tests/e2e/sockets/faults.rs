//! Faults on a socket bus, judged by the bytes that leave.

use avbus::Verdict;

use super::*;

#[test]
fn each_fault_changes_only_what_it_names() {
    for (fault, expected) in [
        ("--force MODE=STARE", &["5aa501000300020000", "5aa50101010000"][..]),
        ("--header CONTROL=id:7", &["5aa50700010000", "5aa50101010000"]),
        ("--header LINK=length:0x102", &["5aa50100020100", "5aa50101010000"]),
        ("--length LINK=9", &["5aa501000300000000", "5aa50101010000"]),
        ("--length LINK=3", &["5aa501", "5aa50101010000"]),
        ("--drop LINK", &["5aa50101010000"]),
        ("--stop LINK", &["5aa50100010000"]),
        ("--duplicate LINK", &["5aa50100010000", "5aa50100010000", "5aa50101010000"]),
        ("--reorder LINK", &["5aa50101010000", "5aa50100010000"]),
        ("--disconnect LINK", &["", "5aa50101010000"]),
    ] {
        assert_eq!(radar_sends(&format!("inject {fault} --count 1\nwait 30ms")).1, expected, "{fault}");
    }
    assert_eq!(radar_sends("inject --babble LINK=10000 --for 10ms\nwait 15ms").1.len(), 101);
}

#[test]
fn a_fault_on_a_field_that_is_not_sent_is_no_hit() {
    let scenario = "inject --force STARE_BEARING=1\nexpect fresh(CONTROL) --within 1s\nwait 100ms";
    assert_eq!(radar_sends(scenario).0.verdict, Verdict::Inconclusive);
    let (report, sent) = radar_sends(&format!("set MODE STARE\n{scenario}"));
    assert_eq!((report.verdict, &*sent[0]), (Verdict::Pass, "5aa501000300026400"));
}

#[test]
fn every_corruption_reaches_the_wire() {
    let clean = radar_sends("set MODE STARE\nwait 2s").1;
    let corrupt = radar_sends("set MODE STARE\ninject --corrupt LINK\nwait 2s").1;
    assert!(clean.len() >= 100 && clean.len() == corrupt.len());
    assert!(clean.iter().zip(&corrupt).all(|(clean, corrupt)| clean != corrupt));
}

#[test]
fn a_disconnection_cuts_both_ways_in_virtual_time_too_and_ends_with_its_fault() -> Result<()> {
    let bench = radar::builder().model("examples/radar.model").start()?;
    bench.wait(ms(100))?;
    let tracks = || Ok::<_, avbus::Error>(bench.rx_param::<u8>("COUNT")?.read()?.unwrap().time);
    let _fault = bench.tx_bus("LINK")?.socket()?.disconnect().lasting(ms(3000)).inject()?;
    bench.wait(ms(30))?;
    let last = tracks()?;
    bench.wait(ms(2960))?;
    assert_eq!(tracks()?, last);
    bench.expect("fresh(TRACKS)").within(ms(60)).map(drop)
}

#[test]
fn what_a_header_lacks_is_refused_by_name() -> Result<()> {
    let bench = the_box().start()?;
    let link = bench.tx_bus("LINK")?.socket()?;
    let said = |fault: avbus::Fault| fault.inject().err().unwrap().to_string();
    assert!(said(link.header("counter", 1)).contains("one of id, length"));
    assert!(said(link.header("id", 256)).contains("0 to 255"));
    Ok(())
}
