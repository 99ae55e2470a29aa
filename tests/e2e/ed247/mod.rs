//! ED-247 links. A test that runs outside a namespace uses loopback alone.

mod files;
mod namespaces;
mod outside_data;
mod peer;
mod signals;

use std::net::{Ipv4Addr, UdpSocket};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::*;

/// An address on loopback that no other test has, so that all can use the same ports.
fn own_address() -> Ipv4Addr {
    static TAKEN: AtomicU8 = AtomicU8::new(1);
    let [_, _, high, low] = std::process::id().to_be_bytes();
    Ipv4Addr::new(127, high | 0x80, low, TAKEN.fetch_add(1, Relaxed))
}

/// The flight warning ICD with its two ECICs.
struct Link {
    desk: Desk,
    address: Ipv4Addr,
}

impl Link {
    fn new() -> Self {
        let (desk, address) = (desk(), own_address());
        // Time-outs that outlast any stall.
        desk.write("fws.toml", ICD.replace("\nperiod", "\ntimeout = \"5s\"\nperiod"));
        desk.run(&format!("export fws.toml -o fws.xml --bench-ip {address} --sut-ip {address}")).expect(0);
        Self { desk, address }
    }

    /// For the end `bench` or `sut`.
    fn builder(&self, end: &str) -> Builder {
        let ecic = self.desk.path(&format!("fws-{end}.xml"));
        Bench::builder().icd(self.desk.path("fws.toml")).port("*", &format!("ed247:{}", ecic.display()))
    }

    /// Changes the first `from` in the bench's ECIC.
    fn edit(&self, from: &str, to: &str) {
        let text = std::fs::read_to_string(self.desk.path("fws-bench.xml")).unwrap();
        assert!(text.contains(from), "no {from} in {text}");
        self.desk.write("fws-bench.xml", text.replacen(from, to, 1));
    }
}

/// A plain socket at the far end.
struct Peer(UdpSocket, Ipv4Addr);

impl Peer {
    fn new(address: Ipv4Addr, port: u16) -> Self {
        let socket = UdpSocket::bind((address, port)).unwrap();
        socket.set_read_timeout(Some(ms(20_000))).unwrap();
        Self(socket, address)
    }

    fn send(&self, port: u16, hex: &str) {
        self.0.send_to(&hex::decode(hex.replace(' ', "")).unwrap(), (self.1, port)).unwrap();
    }

    fn receive(&self) -> Vec<u8> {
        let mut buffer = vec![0; 1 << 16];
        let size = self.0.recv(&mut buffer).unwrap();
        buffer[..size].into()
    }

    /// Skips up to a hundred others.
    fn wait_for(&self, wanted: impl Fn(&str) -> bool) -> String {
        (0..100)
            .map(|_| hex::encode(self.receive()))
            .find(|datagram| wanted(datagram))
            .expect("it never came")
    }
}
