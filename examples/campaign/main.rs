//! A fault campaign on a correct SUT and on three with a defect: `cargo run --release --example campaign -- FOLDER`.

mod sut;

use std::path::{Path, PathBuf};

use avbus::campaign::{Campaign, Settings, Summary};
use avbus::{Bench, Result, Scenario, demo};

use crate::sut::{Defect, Sut};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).map_or("target/campaign".into(), PathBuf::from);
    let defects = [Defect::IgnoresTheSsm, Defect::HearsNetworkAAlone, Defect::TrustsAFrozenHeartbeat];
    for defect in [None].into_iter().chain(defects.map(Some)) {
        let name = defect.map_or("Correct".into(), |defect| format!("{defect:?}"));
        println!("== {name}\n{}\n", campaign(defect, Settings::default(), &folder.join(&name))?);
    }
    Ok(())
}

fn campaign(defect: Option<Defect>, mut settings: Settings, out: &Path) -> Result<Summary> {
    let scenario = Scenario::from_text("campaign.scenario", include_str!("../campaign.scenario"));
    let bench =
        || Bench::builder().icd_text("fws.toml", demo::ICD).stand_in(move |wiring| Sut::new(wiring, defect));
    settings.detected = Some("DETECTION_LOST".into());
    Campaign::new(&scenario, &bench, &settings)?.overwrite().run(out)
}

#[cfg(test)]
mod tests {
    use avbus::campaign::Class;

    use super::*;

    /// Few enough runs for a debug build.
    fn narrowed(defect: Option<Defect>, target: &str, kind: &str) -> Summary {
        let mut settings = Settings::default();
        (settings.targets, settings.kinds) = (vec![target.into()], vec![kind.into()]);
        settings.instants.push(std::time::Duration::from_millis(5000));
        campaign(defect, settings, tempfile::tempdir().unwrap().path()).unwrap()
    }

    #[track_caller]
    fn assert_finds(defect: Defect, target: &str, kind: &str, smallest: &str) {
        let summary = narrowed(Some(defect), target, kind);
        assert!(
            summary.findings.iter().any(|finding| finding.is_reproduced && finding.faults == [smallest]),
            "{summary}"
        );
        let correct = narrowed(None, target, kind);
        assert_eq!(correct.exit_status(), 0, "{correct}");
    }

    #[test]
    fn the_loss_of_either_network_is_tolerated() {
        let summary = narrowed(None, "AFDX1", "drop");
        let losses = summary.matrix.values().flat_map(|row| [&row["drop A"], &row["drop B"]]);
        // Nothing is sent on the third VL.
        let classes = Vec::from_iter(
            losses.flat_map(|counts| counts.keys()).filter(|&&class| class != Class::NotExercised),
        );
        assert_eq!(classes, [&Class::Tolerated; 10]);
    }

    #[test]
    fn an_ignored_ssm_is_found() {
        assert_finds(
            Defect::IgnoresTheSsm,
            "AIRSPEED",
            "status",
            "inject --status FWS/ADC1/CAS/AIRSPEED=ncd --after 5s --for 517ms",
        );
    }

    #[test]
    fn an_unheard_network_is_found() {
        assert_finds(
            Defect::HearsNetworkAAlone,
            "FIRE",
            "drop",
            "inject --drop FWS/AFDX1/FIRE --network A --after 5s --for 57ms",
        );
    }

    #[test]
    fn a_trusted_frozen_heartbeat_is_found() {
        assert_finds(
            Defect::TrustsAFrozenHeartbeat,
            "ENGINE",
            "freeze",
            "inject --freeze FWS/AFDX1/ENGINE/HEARTBEAT --after 5s --for 506ms",
        );
    }
}
