//! The generated dissector, run by tshark.

use std::fmt::Write;

use avbus::Value;
use avbus::icd::{Auto, Element, Kind};
use avbus_tests::process::output;

use crate::*;

const EVERY_KEY: &str = include_str!("../../../hal/exchange/tests/exchange/every_key.toml");

/// Records `scenario` in `out.pcapng`, and writes the dissector of `icd`.
fn prepared(icd: &str, scenario: &str) -> Desk {
    let desk = desk();
    desk.write("icd.toml", icd);
    desk.write("test", scenario);
    desk.run("run test --icd icd.toml --record out.pcapng").expect(1);
    desk.run("dissector icd.toml -o icd.lua").expect(0);
    desk
}

fn tshark(desk: &Desk, arguments: &str) -> String {
    let ran =
        output(&mut desk.tool("tshark", &format!("-n -X lua_script:icd.lua -r out.pcapng {arguments}")))
            .expect(0);
    assert!(!ran.stderr.contains("Lua") && !ran.stdout.contains("Lua Error"), "{}{}", ran.stderr, ran.stdout);
    ran.stdout
}

#[test]
#[ignore = "needs tshark"]
fn tshark_shows_vl_sequence_number_label_and_named_values() {
    let scenario = "set N1 85.3\nset MODE RUN\nset ALTITUDE 1980\nsend MAINTENANCE --hex 01\nwait 100ms\n\
                    inject --status AIRSPEED=ncd\ninject --parity ALT\ninject --label BARO=1\nwait 100ms";
    let desk = prepared(ICD, scenario);
    let (summary, details) = (tshark(&desk, ""), tshark(&desk, "-V"));
    for line in [
        "VL 101 B SN 3 AFDX1/ENGINE: N1=85.3 %, EGT=15 degC, MODE=RUN (2), HEARTBEAT=3\n",
        "VL 102 A SN 0 AFDX1/MAINTENANCE\n",
        "Label 203 ADC1/ALT: ALTITUDE=1980 ft\n",
        "Label 203 ADC1/ALT: ALTITUDE=1980 ft [invalid]\n",
        "Label 206 ADC1/CAS: AIRSPEED=0 kt [ncd]\n",
        "Label 001, not in the ICD\n",
    ] {
        assert!(summary.contains(line), "no {line:?} in:\n{summary}");
    }
    for line in
        ["Virtual link: 101\n", "Sequence number: 3\n", "Label: 234\n", "QNH: 1013.2 mbar\n", "Wrong parity"]
    {
        assert!(details.contains(line), "no {line:?}");
    }
    // FIRE goes to the port of DNP3, which must not be asked about it.
    assert!(!details.contains("Malformed") && !details.contains("Distributed Network"));

    let numbers =
        tshark(&desk, "-2 -Y avbus.AFDX1.ENGINE.MODE==\"RUN\"&&avbus.network==\"A\" -T fields -e avbus.sn");
    let sent = Capture::read(&desk.path("out.pcapng")).frames(101, 'A');
    assert_eq!(numbers, sent.iter().map(|frame| format!("{}\n", frame.number())).collect::<String>());
    assert_eq!(tshark(&desk, "-Y avbus.ADC1.BARO.QNH==1013.2 -T fields -e avbus.label"), "234\n");
}

#[test]
#[ignore = "needs tshark"]
fn any_bytes_read_as_the_bench_reads_them() {
    // No message is sent by itself, so that the recording has these payloads and no others.
    let icd: String = EVERY_KEY
        .replace("period = \"200ms\", ", "")
        .lines()
        .filter(|line| !line.starts_with("period"))
        .map(|line| format!("{line}\n"))
        .collect();
    let loaded = Bench::builder().icd_text("icd", &icd).load_icd().unwrap();
    let names = [
        "NET/PLAIN",
        "NET/WORDS",
        "NET/LONG",
        "LINE/HEADING",
        "LINE/MIXED",
        "LINE/POSITION",
        "LINE/GNSS",
        "LINE/IDENT",
        "LINE/DATE",
    ];
    let (mut random, mut scenario, mut expected) = (fastrand::Rng::with_seed(5), String::new(), Vec::new());
    for name in names.repeat(40) {
        let Ok(Element::Message(id)) = loaded.resolve(name, &[Kind::Message]) else { panic!("{name}") };
        let (message, share) = (&loaded[id], random.u8(1..5));
        let mut payload = message.default_payload();
        payload
            .iter_mut()
            .for_each(|byte| *byte = if random.u8(..4) < share { random.u8(..) } else { *byte });
        for word in &message.words {
            payload[word.byte + 2] =
                payload[word.byte + 2] & !3 | word.sdi.unwrap_or(payload[word.byte + 2] & 3);
            payload[word.byte + 3] = if word.natural { word.label.0 } else { word.label.0.reverse_bits() };
            word.seal(&mut payload);
        }
        writeln!(scenario, "send {name} --hex {}\nwait 10ms", hex::encode(&payload)).unwrap();
        // The dissector checks no CRC.
        let params = message.params.iter().filter(|param| !matches!(param.auto, Some(Auto::Crc(_))));
        expected.extend(params.map(|param| (param, param.decode(&payload))));
    }

    let details = tshark(&prepared(&icd, &scenario), "-O avbus -Y avbus.message&&!(avbus.network==\"B\")");
    let is_param = |line: &&str| {
        let name = line.strip_prefix("    ").and_then(|line| line.split(':').next());
        expected.iter().any(|(param, _)| Some(&*param.name) == name)
    };
    let shown = Vec::from_iter(details.lines().filter(is_param));
    assert_eq!(shown.len(), expected.len());
    for (line, (param, (value, status))) in shown.into_iter().zip(&expected) {
        let text = line.strip_prefix(&format!("    {}: ", param.name)).expect(line);
        let text = if *status == avbus::Status::Normal {
            Some(text)
        } else {
            text.strip_suffix(&format!(" [{status}]"))
        };
        let text = text.unwrap_or_else(|| panic!("{line} is not {status}"));
        let figure = text.split(' ').next().unwrap();
        let agrees = match value {
            None => text == "no value",
            Some(value) if let Some(name) = param.name_of(value) => text == format!("{name} ({value})"),
            Some(Value::Text(own)) => text == format!("\"{}\"", own.replace(char::is_control, " ")),
            Some(Value::Float(real)) => {
                figure.parse().is_ok_and(|read: f64| read == *real || (read / real - 1.0).abs() < 1e-14)
            }
            Some(exact) => figure == exact.to_string(),
        };
        assert!(agrees, "{line} is not {value:?}");
    }
}

#[test]
#[ignore = "needs tshark"]
fn names_stay_text_whatever_they_say() {
    let code = r#"\"), os.exit(7) --]] \\ %s%n é"#;
    let icd = format!(
        "format = 1\nsut = \"{code}\"\n[bus.\"{code}\"]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'high'\n\
         [bus.\"{code}\".message.\"{code}\"]\nlabel = '1'\nperiod = '10ms'\n\
         param.\"{code}\" = {{ type = 'uint', bits = [11, 12], values = {{ \"{code}\\n\" = 0 }} }}\n\
         param.'a b' = {{ type = 'uint', bits = [13, 14], unit = \"\\n{code}\", default = 1 }}\n\
         param.'a-b' = {{ type = 'uint', bits = [15, 16], default = 2 }}"
    );
    let (desk, text) = (prepared(&icd, "wait 5ms"), r#""), os.exit(7) --]] \ %s%n é"#);
    let details = tshark(&desk, "-V");
    for line in [format!("    {text}: {text}  (0)\n"), format!("    a b: 1  {text}\n"), "    a-b: 2\n".into()]
    {
        assert!(details.contains(&line), "no {line:?} in:\n{details}");
    }
}
