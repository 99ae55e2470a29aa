//! Starting the bench of a test case, which may have to share its hardware with others.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

use avbus_engine::Role;

use super::Builder;
use crate::{Bench, Failure, Part, Result};

const RETRY: Duration = Duration::from_millis(20);

/// The right to use some devices. An abstract socket is seen by all users of one set of interfaces, and is given
/// up however its process ends.
pub(crate) type Turn = Vec<UnixDatagram>;

impl Builder {
    /// Takes `AVBUS_BENCH`, waits for the hardware that it names, and brings the SUT to its first state.
    pub(crate) fn start_for_case(self) -> Result<(Bench, Turn)> {
        let mut builder = self.bench_file_from_env();
        let devices = builder.devices()?;
        // In one order for all, so that no two wait for each other.
        let turn = devices.iter().map(|device| take_turn(device)).collect::<Result<_, _>>()?;
        if !devices.is_empty() && builder.role == Role::Tester {
            builder.drop_stand_in();
        }
        let is_held = builder.hold;
        let bench = builder.hold().start()?;
        bench.sut_control.iter().try_for_each(|control| control.reset())?;
        if !is_held {
            bench.start()?;
        }
        Ok((bench, turn))
    }

    pub(super) fn devices(&self) -> Result<BTreeSet<String>> {
        let file = self.read_bench_file()?;
        let mut devices = BTreeSet::new();
        for choice in [&file.ports, &file.inline, &self.ports, &self.inline].into_iter().flatten() {
            let (scheme, address) = choice.spec.trim().split_once(':').unwrap_or((choice.spec.trim(), ""));
            let mut schemes = self.transports.iter().map(|transport| transport.scheme());
            let Some(scheme) = schemes.find(|known| known.eq_ignore_ascii_case(scheme)) else { continue };
            // An interface has one name. A board has several, so all of a kind are taken as one.
            let is_plain = !address.contains([':', '/']);
            devices.extend(if is_plain { address } else { scheme }.split(',').map(|name| name.trim().into()));
        }
        Ok(devices)
    }
}

fn take_turn(device: &str) -> Result<UnixDatagram, Failure> {
    loop {
        match SocketAddr::from_abstract_name(format!("avbus/{device:.24}"))
            .and_then(|name| UnixDatagram::bind_addr(&name))
        {
            Err(error) if error.kind() == ErrorKind::AddrInUse => std::thread::sleep(RETRY),
            bound => {
                return bound
                    .map_err(|error| Failure::new(Part::Port, format!("cannot reserve {device}: {error}")));
            }
        }
    }
}
