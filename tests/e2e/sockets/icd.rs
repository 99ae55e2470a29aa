//! What is refused in an ICD, and in a port.

use super::*;

fn refusal(builder: Builder) -> String {
    builder.start().err().expect("it was not refused").to_string()
}

#[test]
fn each_mistake_in_an_icd_is_named_with_its_line() {
    let icd = std::fs::read_to_string("examples/radar.toml").unwrap();
    for (right, wrong, says) in [
        (", counts = \"payload\"", "", "length needs `counts`"),
        ("byte = 3 }", "byte = 2 }", "`counter` overlaps `id`"),
        ("order = \"little\"", "header = 5", "5 is out of range for `header`"),
        ("value = 0xA55A", "value = 0x1A55A", "out of range for `value`"),
        ("\"from-sut\"", "\"to-sut\"", "TRACKS cannot be told from CONTROL"),
        ("id = 1\n", "id = 256\n", "256 is out of range for `id`"),
        ("id = { type = \"u8\", byte = 2 }", "", "this bus has no id field"),
        ("count = \"COUNT\"", "count = \"CUONT\"", "did you mean `COUNT`"),
        ("count = \"COUNT\"", "count = \"INTERRUPTED\"", "INTERRUPTED cannot count up to 4"),
        ("most = 4", "most = 256", "COUNT cannot count up to 256"),
        ("most = 4", "", "TRACK needs `most`"),
        ("count = \"COUNT\"\nmost = 4", "count = 60000", "with its header and all its parts"),
        ("\"u8\", byte = 1 }", "\"u8\", byte = 1, default = 5 }", "more than 4 entries"),
        ("MODE = \"SCAN\"", "MODE = \"SCAM\"", "did you mean `SCAN`"),
        ("MODE = \"SCAN\"", "STARE_BEARING = 1", "no parameter STARE_BEARING comes before"),
        ("\"i16\", byte = 2", "\"i16\", byte = 1", "RIGHT overlaps LEFT"),
        ("param.INTERRUPTED", "param.TRACK_1_RANGE", "two parameters called TRACK_1_RANGE"),
        ("\"20ms\"", "\"1us\"", "more than its `speed` carries"),
    ] {
        assert!(icd.contains(right), "{right}");
        let said = refusal(Bench::builder().icd_text("radar.toml", &icd.replacen(right, wrong, 1)));
        assert!(said.contains(says) && said.contains("radar.toml:"), "{wrong}: {said}");
    }
}

#[test]
fn a_port_must_name_its_address_and_fit_its_bus() {
    for (port, says) in [
        ("tcp:listen:5000", "not an address and a port"),
        ("udp:listen::5000", "not an address and a port"),
        ("udp:5000", "not an address and a port"),
        ("tcp:127.0.0.1:1,listen:127.0.0.1:2", "either listens or connects"),
    ] {
        let said = refusal(the_box().port("LINK", port));
        assert!(said.contains(says), "{port}: {said}");
    }
    let port = format!("tcp:{}", free_address());
    assert!(refusal(alone().port("AFDX1", &port)).contains("not a socket bus"));
    let unframed = std::fs::read_to_string("examples/radar.toml").unwrap().replace("length = {", "# {");
    assert!(
        refusal(Bench::builder().icd_text("r", &unframed).port("LINK", &port)).contains("where TRACKS ends")
    );

    let taken = TcpListener::bind(free_address()).unwrap();
    let port = format!("tcp:listen:{}", taken.local_addr().unwrap());
    assert!(refusal(the_box().port("LINK", &port)).contains("in use"));
}
