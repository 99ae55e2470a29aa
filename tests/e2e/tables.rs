//! Waveforms from CSV files, as people save them.

use std::fs;

use avbus::{Point, Refusal, Waveform, read_table};
use avbus_tests::MS;

use crate::stimulation::{RIG, values};
use crate::*;

fn read(contents: impl AsRef<[u8]>, column: Option<&str>) -> Result<Waveform, Refusal> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("t.csv"), contents).unwrap();
    read_table(folder.path().join("t.csv"), column, false)
}

#[test]
fn a_table_beside_its_scenario_is_held_or_interpolated() {
    let desk = desk();
    fs::create_dir(desk.path("sub")).unwrap();
    desk.write("rig.toml", RIG);
    desk.write("sub/a b.csv", "time (ms),up,down\n10,1,-1\n30,5,-5\n30,7,-7\n50,8,-8\n");
    desk.write(
        "sub/test",
        "stimulate X table 'a b.csv' --column up\n\
         stimulate Y constant 0 --plus \"table 'a b.csv' --column down --interpolate\"\nwait 65ms",
    );
    desk.run("run sub/test --icd rig.toml --record out.pcapng").expect(1).prints("none");
    let capture = Capture::read(&desk.path("out.pcapng"));
    assert_eq!(values(&capture, 0), [1.0, 1.0, 1.0, 7.0, 7.0, 8.0, 8.0]);
    assert_eq!(values(&capture, 8), [-1.0, -1.0, -3.0, -7.0, -7.5, -8.0, -8.0]);

    desk.write("sub/a b.csv", "time,up,down\n0,1,1\n1,x,1\n");
    desk.run("run sub/test --icd rig.toml")
        .expect(2)
        .says("sub/test:1:")
        .says("sub/a b.csv:3: `x` is not a number");
}

#[test]
fn an_untidy_file_reads_as_the_clean_one() {
    let clean =
        Ok(Waveform::Table { points: vec![Point(0, 1.5), Point(1500 * MS, -20.0)], interpolate: false });
    for text in [
        "time,value\n0,1.5\n1.5,-20\n",
        "0,1.5\n1.5,-20",
        "time,value,remarks\n0,1.5,\n1.5,-20,checked\n",
        "0;1,5\r1,5;-20\r",
        "\u{feff}TIME;Value\r\n0;1,500\r\n1,500;\u{2212}20\r\n",
        "Time\tN1\n0\t1,5\n1,5\t-2,0E+01\n",
        "\"time\",\"value\"\n\"0\",\"1,5\"\n\"1,5\",\"-20\"\n",
        "sep=;\nRun 3, cold start;;\n;;\n\nZeit [ms];N1 [%];\n\n0; 1,5 ;\n;;\n1500;-20;\n\n",
        "Engine run\n\n0,1.5\n1.5,-20\n",
        "Rate,100\nStart time,noon\n\ntime_ms,value\n0,1.5\n1500,-20\n",
        ",,\n,t/min,value\n,0,1.5\n,0.025,-20\n",
        "value,Elapsed time (us)\n1.5,0\n-20,1500000\n",
        ",TimeMs,value\n0,0,1.5\n1,1500,-20\n",
        "ms elapsed,value\n0,1.5\n1500,-20\n",
        "Time,N1\nms,%\n0,1.5\n1500,-20\n",
        "# time,value\n0s,1.5,idle\n1500 ms,-20\n",
    ] {
        assert_eq!(read(text, None), clean, "{text:?}");
    }
    let utf16: Vec<_> =
        "\u{feff}time\tN1\r\n0\t1.5\r\n1.5\t-20".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16, None), clean);
    assert_eq!(read(b"time (\xb5s);EGT (\xb0C)\n0;1,5\n1500000;-20\n", Some("egt")), clean);
    for column in ["N1", "n1 (%)", "3"] {
        assert_eq!(
            read("time,N2,N1 (%),note\n0,9,1.5,a;b\n1.5,,-20,\"c\nd\"\n", Some(column)),
            clean,
            "{column}"
        );
    }
}

#[test]
fn a_mistake_is_named_with_its_file_and_line() {
    let cases = [
        ("", None, "1: no row has a time and a number"),
        ("time,value\n", None, "1: no row has"),
        ("time,value\r\n\r\n0,1\r\n\r\n\r\n1,abc\r\n", None, "6: `abc` is not a number"),
        ("time,value\n0,1O\n1,2\n", None, "2: `1O` is not a number"),
        ("O,1\n1,2\n", None, "1: `O` is not a time"),
        ("0,1\n1,NaN\n", None, "2: `NaN` is not a number"),
        ("0,1\n1,1e999\n", None, "2: `1e999` is not a number"),
        ("0,1\n1\n", None, "2: the value in column 2 is missing"),
        ("0,1\n,2\n", None, "2: the time is missing"),
        ("0,1\n2,1\n1,1\n", None, "3: the time `1` is earlier"),
        ("-1,1\n2,1\n", None, "1: the time `-1` is negative"),
        ("time,value\n1700000000,1\n", None, "2: a duration can be 366 days"),
        ("time,value\n0,1,5\n", None, "2: this row has more than 2 cells"),
        ("time,feet\n0,900\n1,\"1,250\"\n", None, "3: `1,250` may have"),
        ("time,feet\n0,900\n\"1,250 ms\",1\n", None, "3: `1,250 ms` may have"),
        ("time;feet\n0,5;900\n1;1.250\n", None, "3: `1.250` may have"),
        ("time;feet\n0;1.250,5\n1;2\n", None, "2: `1.250,5` is not a number"),
        ("Title\ntime (ticks),value\n0,1\n", None, "2: the unit of the times in `time (ticks)`"),
        ("time (10 ms),value\n0,1\n", None, "1: the unit of the times"),
        ("0,1\n1,2,\"note\n2,3\n", None, "2: a quote is never closed"),
        ("time,feet\n900,1\n\"1,250\",1\n", None, "3: `1,250` may have"),
        ("time,a,b\n0,x,2\n1,1,2\n", None, "1: there are several columns"),
        ("time,a,b\n0,1,2\n", None, "1: there are several columns"),
        ("time,a,b\n0,1,2\n", Some("c"), "1: there is no column of values `c`\n  hint: choose from a, b"),
        ("time,a,A\n0,1,2\n", Some("a"), "1: several columns are called `a`"),
    ];
    for (text, column, cause) in cases {
        let message = read(text, column).unwrap_err().to_string();
        assert!(message.contains(&format!("t.csv:{cause}")), "{text:?}: {message}");
    }
    assert!(read(b"PK\x03\x04\0\0\xff", None).unwrap_err().message.ends_with("t.csv is not text"));
}

#[test]
fn size_has_its_stated_limits() {
    let message = read("0,1\n".repeat(1_000_001), None).unwrap_err().message;
    assert!(message.ends_with("t.csv:1000001: a table can have a million rows"), "{message}");
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((128 << 20) + 1).unwrap();
    assert!(read_table(file.path(), None, false).unwrap_err().message.ends_with("limit of 128 MiB"));
}
