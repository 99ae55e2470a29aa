//! A bus type and a port added from outside, through the public traits alone.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};

use avbus::drivers::{Clock, Delivery, Driver, DriverError, PortRequest, Transport};
use avbus::engine::{
    Argument, BusType, Carrier, Description, Flight, Mismatch, Outgoing, Packet, PortTraits, Protocol,
    Reception, Traffic, Wire, WireFault,
};
use avbus::icd::schema::{BUS_KEYS, MESSAGE_KEYS, PARAM_KEYS, read_direction, read_params, read_timing};
use avbus::icd::{Bus, ByteOrder, Coding, Field, Lanes, Layout, Message, Nanos, Schema, file::Table};
use avbus::{Equipment, Error, Input, Io, Output, Refusal, Result, Role};

use crate::*;

const ICD: &str = "
format = 1
sut = 'BOX'
[bus.LINK]
type = 'tagged'
message.ASK = { direction = 'to-sut', period = '10ms', param = { SKIP = { byte = 0 }, X = { byte = 2, after_skip = true } } }
message.ANSWER = { direction = 'from-sut', period = '10ms', param.Y = { byte = 0, resolution = 0.5 } }
";

/// A packet is its message's place, then eight bytes of little-endian `u16`s, some of which move with the first.
struct Tagged;

impl Schema for Tagged {
    fn name(&self) -> &'static str {
        "tagged"
    }

    fn read_bus(&self, table: Table<'_>) -> Option<Bus> {
        table.allow(&[BUS_KEYS]);
        let message = |table: Table<'_>| {
            table.allow(&[MESSAGE_KEYS, &["direction"]]);
            let placed = table.named_tables("param").into_iter().filter_map(|table| {
                table.allow(&[PARAM_KEYS, &["byte", "after_skip"]]);
                let field = Field {
                    order: ByteOrder::Little,
                    ..Field::whole(table.require("byte", "0")?.integer(0..=6)?, 2)
                };
                let locator = table
                    .get("after_skip")
                    .map(|_| Arc::new(|payload: &[u8]| Some(usize::from(*payload.first()?))) as _);
                Some((table, Layout { locator, ..Layout::new(field, Coding::Unsigned) }))
            });
            let (params, (period, timeout)) = (read_params(placed.collect(), Some(8)), read_timing(table));
            Some(Message { period, timeout, ..Message::new(table.name(), read_direction(table)?, 8, params) })
        };
        let messages = table.named_tables("message").into_iter().filter_map(message).collect();
        Some(Bus::new(table.name(), self.name(), messages, Arc::new(())))
    }
}

impl BusType for Tagged {
    fn protocol(&self, _: &Bus, _: Role) -> Result<Box<dyn Protocol>, Refusal> {
        Ok(Box::new(Queue(VecDeque::new())))
    }

    fn link_type(&self) -> u16 {
        148
    }

    fn fault(
        &self,
        _: &Bus,
        _: usize,
        argument: Argument<'_>,
    ) -> Option<Result<Arc<dyn WireFault>, Refusal>> {
        (argument.kind == "bad-tag").then(|| {
            let tag = argument.value.map_or(Ok(99), |_| argument.whole("a tag", 0..=255))?;
            Ok(Arc::new(BadTag(tag as u8)) as _)
        })
    }
}

struct BadTag(u8);

impl WireFault for BadTag {
    fn apply(&self, flight: &mut Flight<'_>, _: &mut dyn Carrier) {
        flight.bytes[0] = self.0;
    }
}

struct Queue(VecDeque<Outgoing>);

impl Protocol for Queue {
    fn phase(&self, _: usize) -> Nanos {
        0
    }

    fn enqueue(&mut self, outgoing: Outgoing) {
        self.0.push_back(outgoing);
    }

    fn next_due(&self) -> Option<Nanos> {
        self.0.front().map(Outgoing::due)
    }

    fn transmit(&mut self, now: Nanos, _: Nanos, wire: &mut Wire<'_>) {
        for outgoing in self.0.drain(..) {
            for lane in outgoing.lanes().iter() {
                wire.put(
                    &outgoing,
                    lane,
                    now,
                    1_000,
                    &mut [&[outgoing.message() as u8], outgoing.payload(lane)].concat(),
                );
            }
            wire.finish(outgoing, now);
        }
    }

    fn receive<'a>(&'a mut self, packet: Packet<'a>) -> Reception<'a> {
        match packet.bytes {
            [tag @ (0 | 1), payload @ ..] => {
                Reception::Delivered { message: usize::from(*tag), payload, from: None }
            }
            _ => Reception::Unmatched(Mismatch { field: "tag", near: 0, found: 0 }),
        }
    }

    fn explain(&self, _: Mismatch) -> String {
        "an unknown tag".into()
    }

    fn describe(&self, _: &[u8]) -> Description {
        Description::default()
    }
}

struct Halver(Input<u16>, Output<f64>);

impl Equipment for Halver {
    fn step(&mut self, io: &mut Io<'_>) -> Result<()> {
        io.set(&self.1, f64::from(io.get(&self.0).unwrap_or(0)) / 2.0);
        Ok(())
    }
}

#[test]
fn a_new_bus_type_gets_handles_checks_faults_and_recording() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let builder = Bench::builder().bus_type(Tagged).icd_text("box", ICD).record(file.path());
    let bench = builder.stand_in(|wiring| Ok(Halver(wiring.input("X")?, wiring.output("Y")?))).start()?;
    bench.tx_param::<u16>("SKIP")?.set(3)?;
    bench.tx_param::<u16>("X")?.set(0x0105)?;
    bench.expect("Y == 130.5").within(ms(20))?;

    let link = bench.tx_bus("LINK")?;
    assert!(link.custom_fault("parity", None).inject().is_err());
    let _fault = link.custom_fault("bad-tag", None).inject()?;
    bench.expect("Y == 0").within(ms(50))?;
    bench.finish()?;

    let capture = Capture::read(file.path());
    assert_eq!(
        (&capture.interfaces[..], &capture.records[0].bytes[..]),
        (&[("BOX/LINK".into(), 148)][..], &[0, 3, 0, 0, 0, 0, 5, 1, 0][..])
    );
    assert!(capture.records.iter().any(|record| record.bytes[0] == 99));
    Ok(())
}

#[test]
fn a_scenario_can_name_a_fault_of_a_new_bus_type() {
    let scenario = "inject --custom ASK=bad-tag:7 --count 2\nwait 45ms";
    let builder = Bench::builder().bus_type(Tagged).icd_text("box", ICD);
    let tags: Vec<_> = play(builder, scenario).1.records.iter().map(|record| record.bytes[0]).collect();
    assert_eq!(tags, [7, 7, 0, 0, 0]);
}

/// A port that hands its packets to the test, and is unplugged when the test stops listening.
#[derive(Clone)]
struct Channel(mpsc::Sender<Vec<u8>>);

impl Transport for Channel {
    fn scheme(&self) -> &'static str {
        "channel"
    }

    fn check(&self, request: &PortRequest<'_>) -> Result<Vec<String>, Refusal> {
        Ok(vec![request.address.into()])
    }

    fn open(&self, _: &PortRequest<'_>, _: Clock) -> Result<Box<dyn Driver>, DriverError> {
        Ok(Box::new(self.clone()))
    }
}

impl Driver for Channel {
    fn traits(&self) -> PortTraits {
        PortTraits { lanes: Lanes::only(0), real: true, ..PortTraits::default() }
    }

    fn send(&mut self, traffic: &Traffic) -> Result<[u64; 2], DriverError> {
        let sent = traffic.iter().try_for_each(|packet| self.0.send(packet.bytes.into()));
        sent.map(|()| [0; 2]).map_err(|_| DriverError::Down("channel".into()))
    }

    fn receive(&mut self, now: Nanos, _: &mut Traffic) -> Result<Delivery, DriverError> {
        Ok(Delivery::up_to(now))
    }
}

#[test]
fn a_new_port_carries_the_traffic_and_its_death_is_the_benchs_error() -> Result<()> {
    let (sender, packets) = mpsc::channel();
    let bench = Bench::builder()
        .bus_type(Tagged)
        .transport(Channel(sender))
        .icd_text("box", ICD)
        .port("LINK", "channel:1")
        .real()
        .start()?;
    assert_eq!(packets.recv_timeout(ms(10_000)), Ok(vec![0; 9]));
    drop(packets);
    let unplugged =
        |error| matches!(error, Error::Bench(failure) if failure.message.contains("channel is down"));
    assert!(bench.expect("not fresh(ANSWER)").holds_for(ms(10_000)).is_err_and(unplugged));
    assert!(bench.finish().is_err_and(unplugged));
    Ok(())
}
