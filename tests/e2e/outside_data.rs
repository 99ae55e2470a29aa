//! Against recordings and known answers that others made. They are read in place, from the folder `AVBUS_DATA`.

use std::path::PathBuf;

use avbus::icd::{BusId, MessageId};
use avbus_arinc429::{Bnr, Digits, Word};
use avbus_tests::process::output;

use crate::wire::{NEAR, in_namespace};
use crate::*;

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("AVBUS_DATA").expect("AVBUS_DATA is not set")).join(name)
}

#[test]
#[ignore = "needs outside data, unshare, ip and tcpreplay"]
fn a_foreign_capture_shows_in_dump_and_status_though_the_icd_does_not_know_it() {
    in_namespace(|desk| {
        let _bench = desk.serve(&format!("{NEAR} --hold"));
        let (text, json) =
            (desk.start("dump --count 35", "watching"), desk.start("dump --count 35 --json", "watching"));
        output(desk.tool("tcpreplay", "--intf1 a1 --pps 1000").arg(data("afdx/snmp.pcapng"))).expect(0);

        text.join().expect(0).prints(
            "FWS/AFDX1:A  rx ?           vl 33700 sn 36 length 174 from 10.7.77.77:61018 to 10.42.34.0:161",
        );
        let frames: Vec<serde_json::Value> =
            json.join().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let numbers = |vl: u64| {
            frames
                .iter()
                .filter(|frame| frame["vl"] == vl)
                .map(|frame| frame["sn"].as_u64().unwrap())
                .collect::<Vec<_>>()
        };
        assert_eq!((numbers(33700), numbers(34040)), (Vec::from_iter(36..=53), Vec::from_iter(27..=43)));
        desk.run("status")
            .prints("18  vl differs: VL 33700 is not in the ICD")
            .prints("17  vl differs: VL 34040");
    });
}

#[test]
#[ignore = "needs outside data"]
fn known_words_decode_and_encode_to_the_same_field() {
    let text = std::fs::read_to_string(data("arinc429/vectors.csv")).unwrap();
    let rows: Vec<Vec<_>> = text.lines().skip(1).map(|line| line.split(',').collect()).collect();
    assert!(rows.len() > 40);
    for row in rows {
        let [_, word, layout, label, sdi, ssm, coding, low, high, resolution, value] = row[..] else {
            panic!("{row:?}")
        };
        let icd = format!(
            "format = 1\nsut = 'S'\nbus.B = {{ type = 'afdx', vl.1.direction = 'from-sut', message.M = {{ vl = 1, port = 'sampling', udp = [1, 1], size = 4, \
             param.P = {{ type = '{coding}', bits = [{low}, {high}], resolution = {resolution}, word = {{ byte = 0, label = '{label}', sdi = {sdi}, layout = '{layout}' }} }} }} }}"
        );
        let icd = Bench::builder().icd_text("icd", &icd).load_icd().unwrap();
        let (param, word) = (&icd[MessageId(BusId(0), 0)].params[0], hex::decode(&word[2..]).unwrap());
        let (value, step): (f64, f64) = (value.parse().unwrap(), resolution.parse().unwrap());

        let (decoded, status) = param.decode(&word);
        assert!(
            (decoded.unwrap().as_f64().unwrap() - value).abs() <= step / 2.0
                && status != avbus::Status::Invalid,
            "{row:?}"
        );
        let mut again = word.clone();
        param.layout.field.masks().for_each(|(byte, mask)| again[byte] ^= mask);
        param.layout.write(&mut again, &param.encode_number(value).unwrap());
        assert_eq!(again, word, "{row:?}");

        // The same with the codec alone, as firmware would use it.
        let number = u32::from_be_bytes(*word.first_chunk().unwrap());
        let word = if layout == "wire" { Word::from_wire(number) } else { Word::from_natural(number) };
        let bits = low.parse().unwrap()..=high.parse().unwrap();
        assert_eq!([word.sdi(), word.ssm()].map(|field| field.to_string()), [sdi, ssm], "{row:?}");
        assert_eq!(word.label(), label.parse().unwrap(), "{row:?}");
        if coding == "BCD" {
            let (digits, steps) = (Digits::usual(bits.len() as u8), (value / step).abs().round() as u32);
            assert_eq!(digits.decode(word.field(bits.clone())), Some(steps), "{row:?}");
            assert_eq!(digits.encode(steps), Some(word.field(bits)), "{row:?}");
        } else {
            let field = Bnr::by_resolution(bits.clone(), step).unwrap();
            let field = if coding == "BNR" { field } else { field.unsigned() };
            assert!((field.decode(word) - value).abs() <= step / 2.0, "{row:?}");
            assert_eq!(
                field.encode(word.with_field(bits.clone(), !word.field(bits)), value),
                Some(word),
                "{row:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs outside data"]
fn a_real_capture_has_no_finding_and_its_skeleton_fits_it() {
    let (desk, capture) = (desk(), data("afdx/snmp.pcapng"));
    let report = output(desk.command("analyze --json --skeleton seen.toml").arg(&capture)).expect(0).json();
    let vls: Vec<_> = report["vls"].as_array().unwrap().iter().map(|vl| [&vl["id"], &vl["frames"]]).collect();
    assert_eq!((&report["frames"], &report["findings"]), (&35.into(), &serde_json::json!([])));
    assert_eq!(vls, [[33700, 18], [34040, 17]]);
    output(desk.command("analyze --icd seen.toml").arg(&capture)).expect(0);
}
