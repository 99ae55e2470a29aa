//! `busctl plot`

use super::flown;

const FLIGHT: &str = "stimulate AIRSPEED ramp --from 250 --to 380 --for 8s
    inject --stop ADC1 --after 2s --for 1s
    inject --force ALTITUDE=13500 --after 4s --count 1
    inject --status AIRSPEED=ncd --after 6s --for 1s
    wait 10s";

/// The first and the last x of each stroke of a plot's first series.
fn strokes(svg: &str) -> Vec<[f64; 2]> {
    let path = svg.split(" d=\"M").nth(1).unwrap().split('"').next().unwrap();
    let x = |point: Option<&str>| point.unwrap().split(',').next().unwrap().parse().unwrap();
    path.split('M').map(|stroke| [x(stroke.split(' ').next()), x(stroke.rsplit(' ').next())]).collect()
}

#[test]
fn a_plot_has_units_gaps_and_the_windows_of_faults() {
    let desk = flown(FLIGHT);
    let json =
        desk.run("plot flight.pcapng AIRSPEED ALTITUDE LOOP_1 --icd fws.toml --output a.svg --json").json();
    assert_eq!((&json["series"][1]["max"], &json["series"][1]["samples"]), (&13500.0.into(), &180.into()));
    let svg = std::fs::read_to_string(desk.path("a.svg")).unwrap();
    for text in ["FWS/ADC1/CAS/AIRSPEED (kt)", "stop FWS/ADC1", "force FWS/ADC1/ALT/ALTITUDE=13500", "false"]
    {
        assert!(svg.contains(&format!(">{text}</text>")), "{text}");
    }
    // Stale three periods after its last word, and not valid while it has no computed data.
    let strokes = strokes(&svg).concat();
    let seconds =
        strokes.iter().map(|x| (100.0 * (x - strokes[0]) / (strokes[5] - strokes[0])).round() / 10.0);
    assert_eq!(Vec::from_iter(seconds), [0.0, 2.2, 3.0, 6.0, 7.0, 10.0]);
}

#[test]
fn a_range_leaves_out_what_lies_beside_it() {
    let desk = flown(FLIGHT);
    let json = desk
        .run("plot flight.pcapng ALTITUDE --icd fws.toml --output a.svg --from 4.51 --to 5.5 --json")
        .json();
    assert_eq!(json["series"][0]["max"], 0.0);
    assert!(!std::fs::read_to_string(desk.path("a.svg")).unwrap().contains("stop FWS"));
    desk.run("plot flight.pcapng ALTITUDE --icd fws.toml --output b.svg --from 11s")
        .expect(2)
        .says("ends after");
    assert!(!desk.path("b.svg").exists());
}

#[test]
fn a_picture_replaces_no_file_unasked() {
    let desk = flown("wait 1s");
    desk.write("a.PNG", "mine");
    let plot = "plot flight.pcapng N1 --icd fws.toml";
    desk.run(&format!("{plot} --output a.PNG")).expect(2).says("a.PNG already exists");
    desk.run(&format!("{plot} --output a.pdf")).expect(2).says("does not end in .svg or .png");
    assert_eq!(std::fs::read(desk.path("a.PNG")).unwrap(), b"mine");
    desk.run(&format!("{plot} --output a.PNG --overwrite --width 640")).expect(0);
    let png = std::fs::read(desk.path("a.PNG")).unwrap();
    assert_eq!((&png[..4], &png[16..20]), (&b"\x89PNG"[..], &640u32.to_be_bytes()[..]));
}
