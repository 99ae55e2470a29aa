//! The air data examples, against a voter that is right and against ones that are not.

use avbus::{Equipment, Input, Io, Output, Result, Verdict, Wiring};

use crate::*;

const AIR_DATA: &str = include_str!("../../examples/air_data.toml");

struct Voter {
    sources: Vec<Input<f64>>,
    vote: fn(&[f64]) -> f64,
    voted: Output<f64>,
    disagree: Output<bool>,
    source_lost: Output<bool>,
}

impl Equipment for Voter {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        let mut values: Vec<_> = self.sources.iter().filter_map(|source| io.get(source)).collect();
        values.sort_by(f64::total_cmp);
        io.set(&self.source_lost, values.len() < self.sources.len());
        if !values.is_empty() {
            let voted = (self.vote)(&values);
            io.set(&self.voted, voted);
            io.set(&self.disagree, values.iter().any(|value| (value - voted).abs() > 100.0));
        }
        Ok(())
    }
}

fn median(sorted: &[f64]) -> f64 {
    sorted[sorted.len() / 2]
}

fn verdict(icd: &str, vote: fn(&[f64]) -> f64, scenario: &str) -> Verdict {
    let voter = move |wiring: &mut Wiring<'_>| {
        Ok(Voter {
            sources: (1..=3).map(|n| wiring.input(&format!("ADC{n}/ALT/ALTITUDE"))).collect::<Result<_>>()?,
            vote,
            voted: wiring.output("VOTED")?,
            disagree: wiring.output("DISAGREE")?,
            source_lost: wiring.output("SOURCE_LOST")?,
        })
    };
    play(Bench::builder().icd_text("air_data.toml", icd).stand_in(voter), scenario).0.verdict
}

#[test]
fn a_median_outvotes_a_drifting_source_and_a_mean_does_not() {
    let scenario = include_str!("../../examples/voter.scenario");
    assert_eq!(verdict(AIR_DATA, median, scenario), Verdict::Pass);
    assert_eq!(
        verdict(AIR_DATA, |values| values.iter().sum::<f64>() / values.len() as f64, scenario),
        Verdict::Fail
    );
}

#[test]
fn only_a_receiver_that_flags_the_third_bad_word_passes() {
    let scenario = include_str!("../../examples/parity.scenario");
    let with_timeout = |timeout| verdict(&AIR_DATA.replace("175ms", timeout), median, scenario);
    assert_eq!(["125ms", "175ms", "225ms"].map(with_timeout), [Verdict::Fail, Verdict::Pass, Verdict::Fail]);
}
