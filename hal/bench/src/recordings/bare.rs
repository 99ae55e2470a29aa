//! An ICD with buses and nothing on them, for showing or sending a capture whose ICD is not at hand.

use std::collections::BTreeMap;

use avbus_engine::analysis::Scope;
use avbus_icd::file::Source;
use avbus_icd::{Icd, Lanes, Schema};

use super::homes::Homes;
use crate::Result;
use crate::analysis::bare_key;

const NO_SUT: &str = "CAPTURE";

/// The path in such an ICD of what a capture calls `name`.
pub(super) fn path(name: &str) -> String {
    let (sut, bus) = name.split_once('/').unwrap_or((NO_SUT, name));
    format!("{}/{}", bare_key(sut), bare_key(bus))
}

/// `buses` are each a [`path`] and a link type. One of a link type that no bus type has is left out.
pub(super) fn icd(homes: &Homes, buses: &BTreeMap<String, u32>) -> Result<Icd> {
    let scope = Scope {
        lanes: Lanes::ALL,
        directions: Vec::new(),
        statistics: false,
        clock_step: 0,
        keeps_fcs: false,
    };
    let mut files = BTreeMap::new();
    for (path, &link_type) in buses {
        // The skeleton of no traffic at all.
        let analyser = homes.bus_type(None, link_type).and_then(|bus_type| bus_type.analyser(None, &scope));
        if let Some(((sut, bus), analyser)) = path.split_once('/').zip(analyser) {
            let file = files.entry(sut).or_insert_with(|| format!("format = 1\nsut = \"{sut}\"\n"));
            *file += &analyser.skeleton(bus, 0);
        }
    }
    let sources: Vec<_> = files.iter().map(|(sut, text)| Source::new(*sut, text)).collect();
    let schemas: Vec<_> = homes.bus_types.iter().map(|bus_type| &**bus_type as &dyn Schema).collect();
    Ok(Icd::load(&sources, &schemas)?)
}
