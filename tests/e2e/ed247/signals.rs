//! Discrete, analogue and NAD streams as parameters.

use avbus_tests::process::wait_until;

use super::*;

/// The SUT's own file.
const ECIC: &str = "<ED247ComponentInstanceConfiguration Name='IO' StandardRevision='A' Identifier='7'><Channels>
<MultiChannel Name='in'>
  <ComInterface><UDP_Sockets><UDP_Socket DstIP='127.0.0.1' DstPort='1'/></UDP_Sockets></ComInterface>
  <Streams>
    <DIS_Stream Name='SWITCHES' UID='1' Direction='In' SampleMaxSizeBytes='3'><Signals SamplingPeriodUs='20000'>
      <Signal Name='WOW' ByteOffset='2'/><Signal Name='DOOR/LEFT' ByteOffset='0'/></Signals></DIS_Stream>
    <ANA_Stream Name='PROBES' UID='2' Direction='In' SampleMaxSizeBytes='4'><Signals>
      <Signal Name='SUPPLY' ByteOffset='0' ElectricalUnit='V'/></Signals></ANA_Stream>
  </Streams>
</MultiChannel>
<MultiChannel Name='out'>
  <ComInterface><UDP_Sockets><UDP_Socket DstIP='127.0.0.1' DstPort='2'/></UDP_Sockets></ComInterface>
  <Streams>
    <NAD_Stream Name='STATE' UID='1' Direction='Out' SampleMaxSizeBytes='20'><Signals>
      <Signal Name='GRID' Type='int16' Dimensions='2x3' ByteOffset='0'/>
      <Signal Name='MASS' Type='float64' ByteOffset='12' Unit='kg'/></Signals></NAD_Stream>
    <DIS_Stream Name='LAMPS' UID='2' Direction='Out' SampleMaxSizeBytes='1'><Signals>
      <Signal Name='CAUTION' ByteOffset='0'/></Signals></DIS_Stream>
  </Streams>
</MultiChannel>
</Channels></ED247ComponentInstanceConfiguration>";

const IO: &str = "format = 1\nsut = 'BOX'\n[bus.IO]\ntype = 'ed247'\necic = 'given.xml'\n\
    message.PROBES = { period = '20ms', param.SUPPLY = { default = 28, max = 32 } }\n";

fn io_desk(address: Ipv4Addr) -> Desk {
    let desk = desk();
    desk.write("given.xml", ECIC);
    desk.write("io.toml", IO);
    desk.run(&format!("export io.toml -o io.xml --bench-ip {address} --sut-ip {address}")).expect(0);
    desk
}

#[test]
fn signals_are_set_read_broken_and_recorded() {
    let address = own_address();
    let (desk, peer) = (io_desk(address), Peer::new(address, 24_700));
    let bench = desk.serve("--icd io.toml --port IO=ed247:io-bench.xml --record io.pcapng");
    // After the header and its date, each block has a date too.
    let samples = |datagram: &str| (datagram[48..54].to_owned(), datagram[78..].to_owned());
    let wait_for = |switches: &str, supply: &str| {
        wait_until(switches, || samples(&peer.wait_for(|_| true)) == (switches.into(), supply.into()));
    };
    wait_for("000000", "41e00000");
    desk.run("set WOW true").expect(0);
    desk.run("inject --bias SUPPLY=-4").expect(0);
    wait_for("0000ff", "41c00000");
    desk.run("inject --flip DOOR_LEFT=0").expect(0);
    desk.run("inject --force WOW=false").expect(0);
    wait_for("ff0000", "41c00000");
    desk.run("set SUPPLY 33").expect(2).says("32 V");

    let header = |sequence| format!("0007 000{sequence} 0000000000000000");
    let state = "0001 001c 0000000000000000 0001 0002 0003 fffc 0005 0006 3ff8000000000000";
    peer.send(24_701, &format!("{} {state} 0002 0009 0000000000000000 ff", header(0)));
    peer.send(24_701, &format!("{} 0002 0009 0000000000000000 80", header(1)));
    wait_until("both are in", || desk.run("status").stdout.contains("neither 0x00 nor 0xFF"));
    desk.run("get GRID_1_0").prints("= -4 ");
    desk.run("get MASS").prints("= 1.5 kg");
    desk.run("get CAUTION").prints("= true");
    bench.stop().expect(0);
    desk.run("decode io.pcapng --icd io.toml")
        .expect(0)
        .prints("BOX/IO/STATE/GRID_0_2,3,normal")
        .prints("WOW,true");
}

#[test]
fn in_line_between_two_links_a_discrete_is_forced_to_a_whole_byte() {
    let address = own_address();
    let (desk, sut) = (io_desk(address), Peer::new(address, 24_700));
    desk.run(&format!(
        "export io.toml -o air.xml --bench-ip {address} --sut-ip {address} --first-port 24800"
    ))
    .expect(0);
    let _bench = desk.serve("--icd io.toml --port IO=ed247:io-bench.xml --inline IO=ed247:air-sut.xml");
    desk.run("inject --force WOW=false").expect(0);
    desk.run("inject --force DOOR_LEFT=true").expect(0);
    sut.send(24_800, "0001 0000 0000000000000000 0001 000b 0000000000000000 0000ff");
    assert_eq!(sut.receive()[24..], [0xFF, 0, 0]);
}

#[test]
fn they_work_in_virtual_time_and_mistakes_have_their_places() {
    let desk = io_desk(Ipv4Addr::LOCALHOST);
    desk.write("io.toml", format!("{IO}period = '10ms'"));
    desk.write("box.model", "output CAUTION = WOW and SUPPLY < 20;");
    desk.write(
        "s",
        "set WOW true\nexpect not CAUTION --for 100ms\nset SUPPLY 19.5\nexpect CAUTION --within 50ms",
    );
    desk.run("run s --icd io.toml --model box.model").expect(0).prints("2 of 2 checks passed");

    for (from, to, problem) in [
        ("'WOW' ByteOffset='2'", "'WOW' ByteOffset='0'", "given.xml:6:43: DOOR/LEFT overlaps WOW"),
        ("2x3", "2x99999999999", "GRID ends past the 20 bytes"),
        ("'MASS'", "'GRID_0_0'", "two signals of STATE would be called GRID_0_0"),
        ("'SUPPLY'", "'SUPLY'", "the ECIC has no signal SUPPLY"),
        ("'PROBES'", "'PROBE'", "did you mean `PROBE`?"),
    ] {
        desk.write("given.xml", ECIC.replace(from, to));
        desk.run("list --icd io.toml").expect(2).says(problem);
    }
    desk.write("given.xml", ECIC.replace("'WOW' ByteOffset='2'", "'WOW' ByteOffset='1'"));
    desk.run("serve --icd io.toml --port IO=ed247:io-bench.xml")
        .expect(2)
        .says("the signal WOW as the ICD does");
}

avbus::handles!(mod gear = "examples/gear_signals.toml");

#[test]
fn signals_have_generated_handles() -> avbus::Result<()> {
    let bench = gear::builder().start()?;
    let supply = &gear::bind(&bench)?.io.probes.supply;
    supply.set(17.5)?;
    bench.wait(ms(30))?;
    assert_eq!((supply.get()?, supply.set(33.0).is_err()), (17.5, true));
    bench.close()
}
