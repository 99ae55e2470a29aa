//! The engine by itself, with the test as its clock and its drivers. This is where stalls and losses are staged.

mod in_line;
mod reception;
mod schedule;
mod trouble;
mod waveforms;

use std::sync::Arc;

use avbus_engine::bus::{Afdx, Arinc429};
use avbus_engine::*;
use avbus_icd::{BusId, Icd, Lanes, Nanos, file::Source};

const FWS: &str = include_str!("../../../../examples/fws.toml");
const MS: Nanos = 1_000_000;
const AFDX1: BusId = BusId(0);
const ADC1: BusId = BusId(1);
const WARN1: BusId = BusId(2);

/// What was handed to a driver.
struct Sent {
    at: Nanos,
    time: Nanos,
    bus: BusId,
    end: End,
    lane: usize,
    bytes: Vec<u8>,
}

struct Rig {
    engine: Engine,
    now: Nanos,
    sent: Vec<Sent>,
    outcomes: Vec<Outcome>,
    /// How long the next send takes.
    send_stall: Nanos,
    /// How many frames of the next send are lost on network A.
    send_loss: u64,
}

impl Rig {
    fn new(icd: &str) -> Self {
        Self::with_ports(icd, |_, _| ())
    }

    fn with_ports(icd: &str, adjust: impl Fn(BusId, &mut PortTraits)) -> Self {
        Self::with_buses(icd, |id, setup| adjust(id, &mut setup.traits))
    }

    fn with_buses(icd: &str, adjust: impl Fn(BusId, &mut BusSetup)) -> Self {
        let icd = Arc::new(Icd::load(&[Source::new("icd.toml", icd)], &[&Afdx, &Arinc429]).unwrap());
        let setup = |(id, bus): (BusId, &avbus_icd::Bus)| {
            let bus_type: Arc<dyn BusType> =
                if bus.type_name == "afdx" { Arc::new(Afdx) } else { Arc::new(Arinc429) };
            let traits =
                PortTraits { lanes: Lanes::first(bus.lanes.len()), real: true, ..PortTraits::default() };
            let mut setup = BusSetup { bus_type, port: "test".into(), traits, inline: None };
            adjust(id, &mut setup);
            setup
        };
        let config = Config {
            buses: icd.buses().map(setup).collect(),
            icd,
            role: Role::Tester,
            stand_in: false,
            seed: 0,
        };
        let engine = Engine::new(Arc::new(config)).unwrap();
        let mut rig =
            Self { engine, now: 0, sent: Vec::new(), outcomes: Vec::new(), send_stall: 0, send_loss: 0 };
        rig.ask(Command::Start);
        rig
    }

    fn try_ask(&mut self, command: Command) -> Result<Reply, avbus_icd::Refusal> {
        let plan = Plan::new(self.engine.config(), &[command]);
        self.engine
            .execute(self.now, Owner(0), plan)
            .map(|mut all| all.remove(0))
            .map_err(|mut all| all.remove(0).refusal)
    }

    fn ask(&mut self, command: Command) -> Reply {
        self.try_ask(command).unwrap()
    }

    fn check(&mut self, condition: &str, window: Window) {
        self.ask(Command::Check(CheckSpec { condition: condition.into(), window }));
    }

    fn status(&mut self) -> BenchStatus {
        let Reply::Status(status) = self.ask(Command::Status) else { panic!() };
        status
    }

    /// One turn of a runner that wakes at `time`, however late that is.
    fn wake(&mut self, time: Nanos) {
        self.now = self.now.max(time);
        self.engine.observe(self.now, self.now);
        let at = self.now;
        self.engine.transmit(at, |_, traffic| {
            self.now += std::mem::take(&mut self.send_stall);
            let sent = |p: Packet<'_>| Sent {
                at: self.now,
                time: p.time,
                bus: p.bus,
                end: p.end,
                lane: p.lane,
                bytes: p.bytes.into(),
            };
            self.sent.extend(traffic.iter().map(sent));
            Departure { time: self.now, dropped: [std::mem::take(&mut self.send_loss), 0] }
        });
        for (_, _, event) in self.engine.events() {
            if let Event::Finished { outcome, .. } = event {
                self.outcomes.extend(outcome);
            }
        }
    }

    /// Wakes `late` after each deadline before `end`.
    fn run_late(&mut self, end: Nanos, late: Nanos) {
        while let Some(next) =
            self.engine.next_transmission().into_iter().chain(self.engine.next_observation()).min()
            && next < end
        {
            self.wake(next + late);
        }
        self.now = self.now.max(end);
    }

    fn run(&mut self, end: Nanos) {
        self.run_late(end, 0);
    }

    fn receive(&mut self, bus: BusId, lane: usize, bytes: &[u8]) {
        self.engine.receive(Packet {
            time: self.now,
            duration: 0,
            bus,
            end: End::Sut,
            lane,
            side: Side::Rx,
            damaged: false,
            bytes,
        });
    }

    fn read(&mut self, path: &str) -> ParamReading {
        self.engine.observe(self.now, self.now);
        let Reply::Reading(reading) = self.ask(Command::Get(path.into())) else { panic!() };
        reading
    }

    /// When each frame of a VL left on network A.
    fn departures(&self, vl: u8) -> Vec<Nanos> {
        self.sent
            .iter()
            .filter(|sent| (sent.bus, sent.lane) == (AFDX1, 0) && sent.bytes[5] == vl)
            .map(|sent| sent.at)
            .collect()
    }
}

/// An ALARMS frame, written out by hand. `change` acts before the IP checksum is filled in.
fn alarms_with(number: u8, fire: bool, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let headers =
        "0300000000c8 020000020120 0800  4500002c 00000000 01110000 0a020101 e0e000c8  2af85208 00180000";
    let payload = format!("00000000 03030000 0000000{} 00000000  00 {number:02x}", u8::from(fire));
    let mut frame = hex::decode(format!("{headers}{payload}").replace(' ', "")).unwrap();
    change(&mut frame);
    let sum: u32 = frame[14..34].chunks(2).map(|pair| u32::from(pair[0]) << 8 | u32::from(pair[1])).sum();
    frame[24..26].copy_from_slice(&(!((sum % 0xFFFF) as u16)).to_be_bytes());
    frame
}

fn alarms(number: u8, fire: bool) -> Vec<u8> {
    alarms_with(number, fire, |_| ())
}
