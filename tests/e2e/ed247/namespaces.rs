//! Links between two network namespaces, which a veth pair joins and nothing else reaches.

use std::process::Command;

use avbus_tests::MS;
use avbus_tests::capture::gaps;
use avbus_tests::network::ip;
use avbus_tests::process::{Background, output, wait_until};

use crate::wire::in_namespace;
use crate::*;

const ADDRESSES: &str = "--bench-ip 192.0.2.1 --sut-ip 192.0.2.2";

/// A second namespace, which has `a1` as 192.0.2.2. This one keeps `a0` as 192.0.2.1.
struct Neighbour(Background);

impl Neighbour {
    fn new(desk: &Desk) -> Self {
        let mut holder = Command::new("unshare");
        holder.args(["-n", "sh", "-c", "echo $$ is ready; exec sleep 120"]);
        let neighbour = Self(Background::start(&mut holder).once_it_says("ready"));
        ip(&format!("link set a1 netns {}", neighbour.process()));
        ip("address add 192.0.2.1/24 dev a0");
        for arguments in ["ip address add 192.0.2.2/24 dev a1", "ip link set a1 up"] {
            output(&mut neighbour.command(desk, arguments)).expect(0);
        }
        wait_until("the link is up", || ip("link show a0").contains("state UP"));
        neighbour
    }

    fn process(&self) -> String {
        self.0.stdout().split(' ').next().unwrap().into()
    }

    fn command(&self, desk: &Desk, arguments: &str) -> Command {
        desk.tool("nsenter", &format!("--target {} --net {arguments}", self.process()))
    }

    fn serve(&self, desk: &Desk, arguments: &str) -> Background {
        let mut command = self.command(desk, "");
        command.arg(env!("CARGO_BIN_EXE_busctl-under-test")).args(["serve", "--for", "2min"]);
        Background::start(command.args(arguments.split(' '))).once_it_says("listening on")
    }
}

#[test]
#[ignore = "needs unshare, nsenter and ip"]
fn the_flight_warning_scenario_passes_between_two_namespaces() {
    in_namespace(|desk| {
        let neighbour = Neighbour::new(&desk);
        desk.run(&format!("export fws.toml -o fws.xml {ADDRESSES}")).expect(0);
        let run = |name: &str| desk.run(&format!("run {name} --icd fws.toml --port *=ed247:fws-bench.xml"));
        run("engine_fire.scenario").expect(2).says("`--network` has no meaning");

        // All but the section on one network. The time-outs here are longer, and so is the wait for them.
        let whole = std::fs::read_to_string(desk.path("engine_fire.scenario")).unwrap();
        let sections = whole.split_inclusive("\n\n").filter(|section| !section.contains("--network"));
        desk.write("s", String::from_iter(sections).replace("--within 200ms", "--within 1s"));
        let sut = "--icd fws.toml --port *=ed247:fws-sut.xml --as sut --model fws.model --socket sut.sock";
        let _sut = neighbour.serve(&desk, sut);
        run("s").expect(0).prints("pass: s: 5 of 5 checks passed");
    });
}

#[test]
#[ignore = "needs unshare, nsenter and ip"]
fn multicast_reaches_the_other_end_and_a_monitor() {
    in_namespace(|desk| {
        let neighbour = Neighbour::new(&desk);
        desk.run(&format!("export fws.toml -o fws.xml {ADDRESSES} --multicast 239.1.2.47")).expect(0);
        let _sut =
            neighbour.serve(&desk, "--icd fws.toml --port *=ed247:fws-sut.xml --as sut --socket sut.sock");
        let _bench = desk.serve("--icd fws.toml --port *=ed247:fws-bench.xml");
        let _monitor =
            desk.serve("--icd fws.toml --port *=ed247:fws-bench.xml --as monitor --socket spy.sock");
        for line in [
            "set ALTITUDE 1234",
            "set ENG_FIRE true --socket sut.sock",
            "expect ALTITUDE == 1234 --within 5s --socket sut.sock",
            "expect ENG_FIRE --within 5s",
            "expect ENG_FIRE and ALTITUDE == 1234 and fresh(FIRE) --within 5s --socket spy.sock",
        ] {
            desk.run(line).expect(0);
        }
        desk.run("serve --icd fws.toml --port *=ed247:fws-sut.xml --as sut --socket wrong.sock")
            .expect(2)
            .says("ED-247 channel AFDX1_to-sut cannot listen");
    });
}

#[test]
#[ignore = "needs unshare, nsenter and ip"]
fn in_line_the_bench_is_a_gateway_to_real_afdx() {
    in_namespace(|desk| {
        let neighbour = Neighbour::new(&desk);
        ip("link add c0 up type veth peer name c1");
        ip("link set c1 up");
        wait_until("the link is up", || ip("link show c0").contains("state UP"));
        desk.run("export fws.toml -o air.xml --bench-ip 192.0.2.2 --sut-ip 192.0.2.1").expect(0);
        let others = "--icd fws.toml --port ADC1=off --port WARN1=off";
        let sut = desk.serve(&format!(
            "{others} --port AFDX1=eth:b1,c1 --as sut --socket sut.sock --record sut.pcapng"
        ));
        // The gateway stands for the SUT on ED-247. The simulator knows no BAG worth the name.
        let _gateway =
            desk.serve(&format!("{others} --port AFDX1=eth:b0,c0 --inline AFDX1=ed247:air-sut.xml"));
        let hasty = std::fs::read_to_string(desk.path("fws.toml"))
            .unwrap()
            .replace("bag = \"16ms\"", "bag = \"1ms\"");
        desk.write("hasty.toml", hasty);
        let simulator =
            format!("{} --port AFDX1=ed247:air-bench.xml --socket air.sock", others.replace("fws", "hasty"));
        let _simulator = neighbour.serve(&desk, &simulator);

        let big: Vec<_> = (0..8_000).map(|at| (at % 253) as u8).collect();
        desk.write("big", &big);
        for line in [
            "send MAINTENANCE --file big --socket air.sock",
            "set N1 50 --socket air.sock",
            "set ENG_FIRE true --socket sut.sock",
            "expect N1 == 50 --within 5s --socket sut.sock",
            "expect ENG_FIRE --within 5s --socket air.sock",
            "inject --bias N1=5",
            "inject --force DETECTION_LOST=true",
            "expect N1 == 55 --within 5s --socket sut.sock",
            "expect DETECTION_LOST --within 5s --socket air.sock",
            // These act on the real side.
            "inject --ip-checksum FIRE --network B",
            "inject --stop ALARMS --network A --socket sut.sock",
            "expect ENG_FIRE --for 500ms --socket air.sock",
        ] {
            desk.run(line).expect(0);
        }
        desk.run("inject --ip-checksum ALARMS").expect(2).says("ed247:air-sut.xml cannot do");
        desk.run("receive MAINTENANCE --within 5s --socket sut.sock").expect(0).prints(&hex::encode(big));
        let counter = |socket: &str, name: &str| {
            desk.run(&format!("status --json --socket {socket}")).json()["buses"][0]["networks"][1][name]
                .as_u64()
        };
        // Each message crosses once, though it came on two networks.
        assert!(counter("air.sock", "received") <= counter("sut.sock", "sent"));
        sut.stop().expect(0);

        let capture = Capture::read(&desk.path("sut.pcapng"));
        for network in ['A', 'B'] {
            let fragments = capture.frames(102, network);
            assert_eq!(Vec::from_iter(fragments.iter().map(|frame| frame.number())), [0, 1, 2, 3, 4, 5]);
            // A stall can bring two of them nearer, but the whole takes its time.
            assert!(gaps(&fragments).iter().sum::<u64>() > 40 * MS);
        }
    });
}
