//! The frames and words of a capture, described for people.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use avbus_engine::{Description, Role, Side};
use avbus_icd::{MessageId, Value};

use super::receivers::protocols;
use super::source::Found;
use super::{Capture, Summary, bare};
use crate::control::SeenPacket;
use crate::{Builder, Result};

impl Builder {
    /// Gives `visit` each frame and word of a capture, until it breaks, and `None` when a pipe pauses. It needs no
    /// ICD. Where the capture has no directions, what the ICD says is `to-sut` counts as sent.
    pub fn dump(
        mut self,
        capture: impl Into<Capture>,
        mut visit: impl FnMut(Option<SeenPacket>) -> ControlFlow<()>,
    ) -> Result<Summary> {
        let (icd, mut capture) = (self.load_if_named()?, capture.into());
        let source = self.source(icd, &mut capture)?;
        let (homes, icd) = (source.homes.clone(), source.homes.icd.clone().unwrap_or_default());
        let link_types = homes.bus_types.iter().map(|bus_type| u32::from(bus_type.link_type()));
        let nameless = BTreeMap::from_iter(link_types.map(|link| (bare::path(&format!("L{link}")), link)));
        let nameless = bare::icd(&homes, &nameless)?;
        let (known, unknown) = (protocols(&icd, &homes)?, protocols(&nameless, &homes)?);

        let outline = source.read(capture.range.end, |found| {
            let (port, lane, record) = match found {
                Found::Record(port, lane, record) if record.time >= capture.range.start => {
                    (port, lane, record)
                }
                Found::Pause => return Ok(visit(None)),
                _ => return Ok(ControlFlow::Continue(())),
            };
            let of_its_type = || {
                let mut buses = nameless.buses().zip(&unknown);
                buses.find(|((_, bus), _)| homes.bus_type(Some(bus), port.interface.link_type).is_some())
            };
            let bus = port.home.id.map(|id| ((id, &icd[id]), &known[id.0])).or_else(of_its_type);
            let Description { message, fields } = bus.map_or_else(
                || Description { message: None, fields: vec![("length", Value::Int(record.length as i128))] },
                |(_, protocol)| protocol.describe(record.bytes),
            );
            let message = port.home.id.zip(message).map(|(bus, place)| &icd[MessageId(bus, place)]);
            let network = bus.and_then(|((_, bus), _)| bus.lanes.get(lane)).filter(|name| !name.is_empty());
            let flag = record.damaged.then_some(("damaged", Value::Bool(true)));
            Ok(visit(Some(SeenPacket {
                time: record.time,
                bus: port.home.name().escape_debug().to_string(),
                network: network.map(|&name| name.into()),
                direction: record
                    .side
                    .or(message.map(|it| Role::Tester.side(it.direction)))
                    .unwrap_or(Side::Rx),
                message: message.map(|message| message.name.clone()),
                fields: fields
                    .into_iter()
                    .chain(flag)
                    .map(|(name, value)| (name.into(), serde_json::json!(value)))
                    .collect(),
                bytes: record.bytes.into(),
            })))
        })?;
        Ok(Summary::new(&outline, capture.range.start, Vec::new()))
    }
}
