//! `busctl monitor` in a terminal.

use avbus::drivers::{Clock, Delivery, Driver, DriverError, PortRequest, Transport};
use avbus::engine::{End, Packet, PortTraits, Side, Traffic};
use avbus::icd::{BusId, Lanes, Nanos};
use avbus_tests::process::{Background, wait_until};
use avbus_tests::{icd, terminal::Terminal};
use rustix::process::Signal;

use crate::*;

const ESC: &str = "\x1B";
const END: &str = "\x1B[F";
const UP: &str = "\x1B[A";
const LEFT: &str = "\x1B[D";

fn open(desk: &Desk, filter: &str) -> Terminal {
    let mut terminal = Terminal::start(&desk.command(&format!("monitor {filter}")), 120, 44);
    terminal.shows(&["seed 0"]);
    terminal
}

/// With no real port the bench's messages are exactly on time, however the machine stalls.
fn flight_warning(filter: &str) -> (Desk, Background, Terminal) {
    let desk = desk();
    let bench = desk.serve("--icd fws.toml --model fws.model");
    let terminal = open(&desk, filter);
    (desk, bench, terminal)
}

#[test]
fn it_shows_values_statuses_periods_errors_and_faults() {
    let (desk, _bench, mut terminal) = flight_warning("");
    terminal.shows(&["NAME VALUE UNIT STATUS AGE PERIOD ERR FAULT HISTORY"]);
    terminal.shows(&["EGT 15 degC normal", "s ▁"]).shows(&["MODE OFF normal"]);
    terminal.shows(&["FIRE", "sent fresh", "32.0 ms / 32 ms 0"]).shows(&["ALARMS", "received fresh"]);
    terminal.shows(&["MAINTENANCE 0 sent never"]).shows(&["HEARTBEAT", "normal", "▁", "▅", "█"]);

    for command in ["set N1 85.5", "set QNH --status ncd", "inject --period ALT=80ms", "inject --stop FIRE"] {
        desk.run(command).expect(0);
    }
    terminal.shows(&["N1 85.5 % normal", "▁█"]).shows(&["QNH 1013.2 mbar ncd"]);
    terminal.shows(&["ALT", "80.0 ms / 50 ms 0 period"]).shows(&["1 period FWS/ADC1/ALT=80ms: active"]);
    terminal.shows(&["FIRE", "stale", "- / 32 ms 1 stop"]).shows(&["LOOP_1 false stale"]);
    terminal.shows(&["DETECTION_LOST true normal"]);

    desk.run("clear --all").expect(0);
    terminal.lacks("Faults").shows(&["FIRE", "fresh", "32.0 ms / 32 ms 1"]).press("q").ends_with(0);
}

/// A port on which three words come in: two with a wrong parity, and one with a label that the ICD lacks.
struct Noisy(Option<BusId>);

impl Transport for Noisy {
    fn scheme(&self) -> &'static str {
        "noisy"
    }

    fn check(&self, _: &PortRequest<'_>) -> Result<Vec<String>, avbus::Refusal> {
        Ok(Vec::new())
    }

    fn open(&self, request: &PortRequest<'_>, _: Clock) -> Result<Box<dyn Driver>, DriverError> {
        Ok(Box::new(Self(Some(request.id))))
    }
}

impl Driver for Noisy {
    fn traits(&self) -> PortTraits {
        PortTraits { lanes: Lanes::only(0), real: true, ..PortTraits::default() }
    }

    fn send(&mut self, _: &Traffic) -> Result<[u64; 2], DriverError> {
        Ok([0; 2])
    }

    fn receive(&mut self, time: Nanos, traffic: &mut Traffic) -> Result<Delivery, DriverError> {
        if let Some(bus) = self.0.take() {
            for bytes in [&[0, 0, 0, 3], &[0, 0, 0, 5], &[0, 0, 0, 1]] {
                let (end, side) = (End::Sut, Side::Rx);
                traffic.push(Packet { time, duration: 0, bus, end, lane: 0, side, damaged: false, bytes });
            }
        }
        Ok(Delivery::up_to(time))
    }
}

#[test]
fn a_bus_shows_what_is_wrong_with_its_traffic() -> avbus::Result<()> {
    let desk = desk();
    let ports =
        alone().transport(Noisy(None)).port("WARN1", "noisy:1").port("ADC1", "off").port("AFDX1", "off");
    let _bench = ports.listen(desk.path("bench.sock")).start()?;
    let mut terminal = open(&desk, "");
    terminal.shows(&["ALTITUDE ft off"]).shows(&["OVERSPEED never"]).shows(&["▾ WARN1", "violations 3"]);
    terminal.press(&format!("{END}kk")).shows(&["port noisy:1: 0 sent, 3 received"]);
    terminal.shows(&["1 not in the ICD", "2 discarded: bad parity"]).shows(&["1: ", "label 200"]);
    Ok(())
}

#[test]
fn the_filter_and_the_folds_choose_the_rows() {
    let (_desk, _bench, mut terminal) = flight_warning("");
    terminal.press("/fire loop_?").shows(&["filter: fire loop_?"]).lacks("ENGINE").lacks("ADC1");
    terminal.shows(&["▾ AFDX1"]).shows(&["LOOP_4"]).shows(&["FWS/AFDX1/FIRE/LOOP_1"]);
    terminal
        .press(&format!("\r{LEFT}{LEFT}"))
        .shows(&["▸ FIRE"])
        .lacks("LOOP_4")
        .press("\r")
        .shows(&["LOOP_4"]);
    terminal.press("/x").shows(&["no path matches"]).press("\rsijk\r").press(ESC).shows(&["ALTITUDE"]);
    terminal.press("-").lacks("ALTITUDE").shows(&["▸ ALT"]).press("+").shows(&["ALTITUDE"]);
    terminal
        .press("?")
        .shows(&["pause the screen"])
        .press("q")
        .shows(&["ALTITUDE"])
        .press("\x03")
        .ends_with(0);
}

#[test]
fn it_sets_values_and_says_why_it_cannot() {
    let (desk, _bench, mut terminal) = flight_warning("EGT");
    terminal.press("s-40.5\r").shows(&["EGT -40.5 degC normal"]);
    desk.run("get EGT").expect(0).prints("= -40.5 degC");
    terminal
        .press("s5000\r")
        .shows(&["5000 is out of range for EGT"])
        .shows(&["its range is -60 to 1200 degC"]);
    terminal.press("s--status odd\r").shows(&["`odd` is not a status"]);
    terminal.press("\x7F\x7F\x7Ftest\r").shows(&["EGT -40.5 degC test"]);
    terminal.press(&format!("{UP}s")).shows(&["select a parameter"]);
    terminal.press("/\x15eng_fire\rstrue\r").shows(&["this bench does not send FWS/AFDX1/ALARMS/ENG_FIRE"]);
}

#[test]
fn it_injects_and_clears_faults_and_its_own_end_with_it() {
    let (desk, _bench, mut terminal) = flight_warning("ALTITUDE");
    terminal.press("i").shows(&["force=VALUE"]).press("bias=-200 --name low\r");
    terminal
        .shows(&["ALTITUDE -200 ft normal", "bias"])
        .shows(&["1 (low) bias FWS/ADC1/ALT/ALTITUDE=-200: active"]);
    terminal.press(&format!("{UP}ipa")).shows(&["parity: Words have even parity"]).press("rity\r");
    terminal
        .shows(&["ALT", "bias,"])
        .press("isn-stuck\r")
        .shows(&["no bus of FWS/ADC1/ALT has the fault `sn-stuck`"]);
    terminal.press("iopen-circuit=2\r").shows(&["has the fault `open-circuit`"]);

    terminal.press("c").shows(&["clear fault", ": 2"]).press("\r").shows(&["2 parity FWS/ADC1/ALT: ended"]);
    assert_eq!(desk.run("faults").stdout.lines().count(), 1);
    desk.run("inject --stop FIRE").expect(0);
    terminal.press("q").ends_with(0);
    wait_until("the monitor's fault ends", || !desk.run("faults").stdout.contains("bias"));
    desk.run("faults").prints("stop FWS/AFDX1/FIRE: active");
}

#[test]
fn one_odd_sample_of_the_selected_parameter_shows() {
    let (desk, _bench, mut terminal) = flight_warning("EGT");
    terminal.shows(&["EGT 15 degC normal", "▁▁▁"]);
    for value in [700, 800, 900] {
        desk.run(&format!("inject --force EGT={value} --count 1")).expect(0);
        terminal.until("the plot's scale", |text| {
            text.lines().any(|line| line.starts_with(&format!("{value} ")))
        });
    }
}

#[test]
fn a_pause_holds_the_screen_and_not_the_bench() {
    let (desk, _bench, mut terminal) = flight_warning("ENGINE");
    terminal.shows(&["N1 0 %"]).press("p").shows(&["PAUSED"]);
    desk.run("set N1 42").expect(0);
    wait_until("N1 is sent", || desk.run("get N1").stdout.contains("= 42"));
    terminal.watch(ms(400));
    assert!(terminal.text().contains("N1 0 %"));
    terminal.press(" ").shows(&["N1 42 %"]).lacks("PAUSED");
}

#[test]
fn text_from_the_icd_or_the_bus_cannot_command_the_terminal() {
    let desk = desk();
    desk.write(
        "odd.toml",
        r#"format = 1
        sut = "S\u202e"
        bus.B.type = "afdx"
        bus.B.vl.1 = { direction = "to-sut", bag = "1ms", lmax = 99 }
        [bus.B.message.M]
        vl = 1
        port = "sampling"
        udp = [1, 1]
        size = 32
        period = "10ms"
        param."高度" = { type = "u8", byte = 0, unit = "\u001b]2;x\u0007", values = { "\u001b[41m\u009b41m" = 0 } }
        param.TEXT = { type = "string", byte = 4, length = 9, default = "\u001b[41m\r\n" }"#,
    );
    let _bench = desk.serve("--icd odd.toml");
    let mut terminal = open(&desk, "");
    terminal.shows(&[r"高度 \u{1b}[41m\u{9b}41m \u{1…"]).shows(&[r"TEXT \u{1b}[41m\r\n"]);
    terminal.press("jjjs300\r").shows(&[r"its range is 0 to 255 \u{1b}]2;x\u{7}"]).press("q").ends_with(0);
    let received = String::from_utf8_lossy(&terminal.received);
    assert!(["\x1B[41m", "\x1B]", "\x07", "\u{9B}", "\u{202E}"].iter().all(|code| !received.contains(code)));
}

#[test]
fn it_fits_any_window() {
    let (_desk, _bench, mut terminal) = flight_warning("");
    terminal.press(&format!("{END}iba")).shows(&["fault on OVERSPEED: ba"]);
    for (columns, lines) in [(1, 1), (2, 40), (200, 2), (9, 16)] {
        terminal.resize(columns, lines).watch(ms(120));
    }
    terminal.resize(80, 24).press(ESC).shows(&["NAME VALUE UNIT STATUS AGE PERIOD ERR"]);
    terminal.shows(&["OVERSPEED false normal"]).press("q").ends_with(0);
}

#[test]
fn a_monitor_that_hangs_holds_nothing_up() {
    let desk = desk();
    let _bench = desk.serve("--icd fws.toml");
    let mut terminal = open(&desk, "HEARTBEAT");
    terminal.shows(&["HEARTBEAT", "normal", "█"]).signal(Signal::STOP);
    desk.run("set N1 7").expect(0);
    desk.run("expect N1==7 --within 1s").expect(0);
    desk.run("expect fresh(ENGINE) --for 500ms").expect(0);
    terminal.signal(Signal::CONT).press("/\x15n1\r").shows(&["N1 7 % normal"]);
}

#[test]
fn it_says_when_the_bench_hangs_or_stops() {
    let (desk, bench, mut terminal) = flight_warning("");
    let mut other = open(&desk, "");
    bench.signal(Signal::STOP);
    terminal.shows(&["NO ANSWER FROM THE BENCH"]);
    other.signal(Signal::TERM).ends_with(0);
    bench.signal(Signal::CONT);
    terminal.lacks("NO ANSWER");
    bench.stop().expect(0);
    terminal.ends_with(0).shows(&["the bench has stopped"]);

    Terminal::start(&desk.command("monitor"), 80, 24).ends_with(3).shows(&["no bench is running"]);
    desk.run("monitor").expect(2).says("the monitor needs a terminal");
}

#[test]
fn a_large_icd_starts_folded_and_any_parameter_is_in_reach() {
    let desk = desk();
    desk.write("large.toml", icd::large(30, 1));
    let _bench = desk.serve("--icd large.toml");
    let mut terminal = open(&desk, "");
    terminal.shows(&["▸ M30", "sent fresh"]).lacks("P0").press(END).shows(&["LARGE/NET/vl:30"]);
    terminal.shows(&["A:", "sent, 0 received, 0 out of sequence"]);
    terminal.press("/m29/p0\rs1.5\r").shows(&["P0 1.5 normal"]);
    desk.run("get M29/P0").expect(0).prints("= 1.5");
}
