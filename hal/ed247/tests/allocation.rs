//! The port runs on the wire thread, which must not allocate for each packet.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use avbus_drivers::{Clock, PortRequest};
use avbus_ed247::{Addresses, export, transports};
use avbus_engine::bus::Afdx;
use avbus_engine::{BusType, Role, Traffic};
use avbus_icd::file::Source;
use avbus_icd::{BusId, Icd};

const ICD: &str = "format = 1\nsut = 'S'\n[bus.B]\ntype = 'afdx'
    vl.1 = { direction = 'to-sut', bag = '8ms', lmax = 100 }
    message.M = { vl = 1, port = 'queuing', udp = [1, 2], size = 200 }";

#[test]
fn steady_traffic_allocates_nothing() {
    let icd = Icd::load(&[Source::new("test", ICD)], &[&Afdx]).unwrap();
    let [.., high, low] = std::process::id().to_be_bytes();
    let (own, folder) = (Ipv4Addr::new(127, high | 0x80, low, 1), tempfile::tempdir().unwrap());
    let [bench, sut] = export(&icd, Addresses { bench: own, sut: own, ..Addresses::default() }).unwrap();
    let (clock, streams) = (Clock::start(), &HashMap::new());
    let [mut sender, mut receiver] = [(bench, Role::Tester), (sut, Role::Sut)].map(|(ecic, role)| {
        let (address, id, folder) = (&*ecic.name, BusId(0), folder.path());
        std::fs::write(folder.join(address), ecic.to_string()).unwrap();
        let request =
            PortRequest { address, id, bus: &icd[id], link_type: Afdx.link_type(), role, folder, streams };
        transports()[0].open(&request, clock.clone()).unwrap()
    });

    // A message of three fragments on two networks. What is received is sent again.
    let frame = [&[0; 12][..], &[0, 1, 0, 130], &[0; 8], &[0, 120], &[7; 120]].concat();
    std::net::UdpSocket::bind((own, 0)).unwrap().send_to(&frame, (own, 24_700)).unwrap();
    let mut traffic = Traffic::default();
    let mut go_round = || {
        for _ in 0..300 {
            traffic.clear();
            while traffic.is_empty() && clock.now() < 20_000_000_000 {
                receiver.receive(clock.now(), &mut traffic).unwrap();
            }
            assert_eq!((traffic.len(), sender.send(&traffic).unwrap()), (6, [0, 0]));
        }
    };
    go_round();
    assert_eq!(allocation_counter::measure(go_round).count_total, 0);
}
