//! Socket buses on loopback and in virtual time, and a request on the control socket.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use avbus::{Bench, Builder, Result, Role};
use avbus_tests::cpu::process_seconds;
use avbus_tests::process::Desk;

/// One message each millisecond, with a group of so many entries.
fn with_group(entries: usize) -> String {
    format!(
        "format = 1\nsut = 'S'\n[bus.LINK]\ntype = 'socket'\nid = {{ type = 'u8', byte = 0 }}
        length = {{ type = 'u16', byte = 1, counts = 'message' }}
        [bus.LINK.message.M]\nid = 1\ndirection = 'to-sut'\nperiod = '1ms'
        param.N = {{ type = 'u16', byte = 0, default = {entries} }}
        part.E = {{ count = 'N', most = 1000, param.V = {{ type = 'f64', byte = 0 }} }}"
    )
}

fn builder(entries: usize) -> Builder {
    Bench::builder().icd_text("icd", &with_group(entries))
}

fn cpu() -> f64 {
    process_seconds(std::process::id())
}

fn flood(scheme: &str, entries: usize) -> Result<()> {
    let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap();
    let far = builder(entries).role(Role::Sut).port("LINK", &format!("{scheme}:listen:{address}")).start()?;
    let near = builder(entries).port("LINK", &format!("{scheme}:{address}")).start()?;
    let before = cpu();
    let _flood = near.tx_bus("LINK")?.custom_fault("babble", Some("max")).inject()?;
    near.wait(Duration::from_secs(2))?;
    let received = far.status()?.buses[0].received as f64;
    let each = (cpu() - before) / received * 1e6;
    println!(
        "{scheme}, {entries:>4} entries: {:>9.0} a second received, {each:.2} µs each for both ends",
        received / 2.0
    );
    Ok(())
}

fn main() -> Result<()> {
    let desk = Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"));
    for entries in [4, 1000] {
        ["udp", "tcp"].iter().try_for_each(|scheme| flood(scheme, entries))?;
        let (bench, before) = (builder(entries).start()?, cpu());
        bench.wait(Duration::from_secs(1000))?;
        println!("virtual, {entries:>4} entries: {:.2} µs of processor time a message", cpu() - before);

        let (file, seconds) = (format!("{entries}.pcapng"), if entries < 10 { 400 } else { 20 });
        let bench = builder(entries).record(desk.path(&file)).start()?;
        bench.wait(Duration::from_secs(seconds)).and_then(|()| bench.close())?;
        desk.write("icd.toml", with_group(entries));
        let before = avbus_tests::cpu::children_seconds();
        let mut decode = desk.command(&format!("decode {file} --icd icd.toml E_?_V"));
        assert!(decode.stdout(std::process::Stdio::null()).status().unwrap().success());
        let each = (avbus_tests::cpu::children_seconds() - before) / (9.0 * seconds as f64) * 1e6;
        println!("decode, {entries:>4} entries: {each:.0} ns of processor time a row");
    }

    let _server = desk.serve("--icd fws.toml");
    let bench = Bench::connect(desk.path("bench.sock"))?;
    let n1 = bench.tx_param::<f64>("N1")?;
    let mut times = Vec::new();
    for _ in 0..10_000 {
        let start = Instant::now();
        n1.set(50.0)?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("a set through the control socket: median {:.0?}", times[times.len() / 2]);
    Ok(())
}
