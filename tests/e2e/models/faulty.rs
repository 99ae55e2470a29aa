//! The sample's generated tests against SUTs in Rust, which know nothing of the model.

use std::time::Duration;

use avbus::demo::{self, FlightWarning};
use avbus::{Equipment, Input, Io, Output, Result, Status, Watch, Wiring};

use super::*;
use crate::{alone, ms};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    Sound,
    RaisesAfter(u64),
    ClearsAfter(u64),
    IgnoresLoop(usize),
    ThreeLoopsRaise,
    OneLoopClears,
    Latches,
    KeepsCountingAcrossABreak,
    IgnoresLoopStatus,
    TakesUnknownForNoFire,
    MissesSilence,
    OverspeedAtTheLimit,
    IgnoresSsm,
}

struct Sut {
    flaw: Flaw,
    loops: Vec<Input<bool>>,
    message: Watch,
    airspeed: Input<f64>,
    outputs: [Output<bool>; 3],
    alarm: bool,
    since: Option<Duration>,
}

impl Sut {
    fn new(wiring: &mut Wiring<'_>, flaw: Flaw) -> Result<Self> {
        Ok(Self {
            flaw,
            loops: (1..=4).map(|number| wiring.input(&format!("LOOP_{number}"))).collect::<Result<_>>()?,
            message: wiring.watch("FIRE")?,
            airspeed: wiring.input("AIRSPEED")?,
            outputs: [
                wiring.output("ENG_FIRE")?,
                wiring.output("DETECTION_LOST")?,
                wiring.output("OVERSPEED")?,
            ],
            alarm: false,
            since: None,
        })
    }
}

impl Equipment for Sut {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        let flaw = self.flaw;
        let read = |(place, input)| match flaw {
            Flaw::IgnoresLoop(ignored) if place == ignored => Some(true),
            Flaw::IgnoresLoopStatus => io.read(input).and_then(|reading| reading.value),
            Flaw::TakesUnknownForNoFire => io.get(input).or(Some(false)),
            _ => io.get(input),
        };
        let loops = Vec::from_iter(self.loops.iter().enumerate().map(read));
        let saying = |fire| loops.iter().filter(|&&it| it == Some(fire)).count();
        let (changes, delay) = match (self.alarm, flaw) {
            (false, Flaw::RaisesAfter(delay)) => (saying(true) == 4, delay),
            (false, Flaw::ThreeLoopsRaise) => (saying(true) >= 3, 500),
            (false, _) => (saying(true) == 4, 500),
            (true, Flaw::ClearsAfter(delay)) => (saying(false) >= 2, delay),
            (true, Flaw::OneLoopClears) => (saying(false) >= 1, 5000),
            (true, _) => (saying(false) >= 2 && flaw != Flaw::Latches, 5000),
        };
        self.since = match changes {
            true => self.since.or(Some(io.now())),
            false => self.since.filter(|_| flaw == Flaw::KeepsCountingAcrossABreak),
        };
        match self.since.map(|since| since + ms(delay)).filter(|_| changes) {
            Some(due) if due <= io.now() => (self.alarm, self.since) = (!self.alarm, None),
            Some(due) => io.wake_at(due),
            None => {}
        }

        let [fire, lost, overspeed] = &self.outputs;
        io.set(fire, self.alarm);
        io.set(lost, !io.is_fresh(&self.message) && flaw != Flaw::MissesSilence);
        let raw =
            io.read(&self.airspeed).and_then(|reading| reading.value).filter(|_| flaw == Flaw::IgnoresSsm);
        match io.get(&self.airspeed).or(raw) {
            Some(knots) => {
                io.set(overspeed, knots > 350.0 || knots == 350.0 && flaw == Flaw::OverspeedAtTheLimit)
            }
            None => io.set_status(overspeed, Status::Ncd),
        }
        Ok(())
    }
}

#[test]
fn faulty_suts_fail_and_those_within_the_tolerance_pass() {
    let mut tests = compile(demo::ICD, demo::MODEL).tests(Model::USUAL_TOLERANCE).unwrap();
    let timed = Vec::from_iter(
        tests
            .tests
            .iter()
            .filter(|test| test.titles[0].ends_with("-> Off`"))
            .map(|test| tests.scenario(test)),
    );
    tests.tests.sort_by_key(|test| test.ms);
    let all = scenarios(&tests);
    let verdict = |flaw, tests: &[String]| {
        let sut = move |wiring: &mut Wiring<'_>| Sut::new(wiring, flaw);
        tests
            .iter()
            .map(|text| run(alone().stand_in(sut), text).verdict)
            .find(|&verdict| verdict != Verdict::Pass)
    };
    assert_eq!(timed.len(), 1);
    use Flaw::*;
    assert_eq!(verdict(Sound, &all), None);
    for flaw in [RaisesAfter(450), RaisesAfter(550), ClearsAfter(4950), ClearsAfter(5050)] {
        assert_eq!(verdict(flaw, &timed), None, "{flaw:?}");
    }
    for flaw in [RaisesAfter(380), RaisesAfter(620), ClearsAfter(4880), ClearsAfter(5120), Latches] {
        assert_eq!(verdict(flaw, &timed), Some(Verdict::Fail), "{flaw:?}");
    }
    let of_logic =
        [ThreeLoopsRaise, OneLoopClears, KeepsCountingAcrossABreak, MissesSilence, OverspeedAtTheLimit];
    let of_status = [IgnoresLoopStatus, TakesUnknownForNoFire, IgnoresSsm];
    for flaw in of_logic.into_iter().chain(of_status).chain((0..4).map(IgnoresLoop)) {
        assert_eq!(verdict(flaw, &all), Some(Verdict::Fail), "{flaw:?}");
    }
    // Nothing resets Rust equipment between scenarios, so each must find its way back.
    let reports = run_all(alone().stand_in(FlightWarning::new), &all);
    assert!(reports.iter().all(|report| report.verdict == Verdict::Pass));
}
