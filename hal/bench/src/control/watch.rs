//! The traffic of a running bench, described for people.

use std::{fmt, io};

use avbus_drivers::INLINE_SUFFIX;
use avbus_engine::{Config, End, Packet, Protocol, Role, Side};
use avbus_icd::time::{self, MILLISECOND, seconds};
use avbus_icd::{Element, MessageId, Nanos};
use serde::{Deserialize, Serialize};

use crate::run::{Hub, Tap};

const INTERVAL: Nanos = 20 * MILLISECOND;
/// Far less than a recording's, since there may be any number of watchers.
const BACKLOG_BYTES: usize = 8 << 20;

/// The frames and words of a short stretch of time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeenTraffic {
    /// Each of them.
    pub packets: Vec<SeenPacket>,
    /// The end of the stretch.
    #[serde(with = "seconds")]
    pub until: Nanos,
    /// How many were left out because the reader was too slow. The bench itself did not lose them.
    pub skipped: u64,
}

/// One frame or word.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeenPacket {
    /// When it left or arrived, since the bench began.
    #[serde(with = "seconds")]
    pub time: Nanos,
    /// The path of its bus, with `~inline` at the port towards the aircraft.
    pub bus: String,
    /// Its network, on a bus that has several.
    pub network: Option<String>,
    /// Whether the bench sent it or received it.
    pub direction: Side,
    /// The message that it is addressed as, if the ICD has one.
    pub message: Option<String>,
    /// What its protocol says it is: `vl` and `sn`, or `label` and `sdi`, and more.
    #[serde(flatten)]
    pub fields: serde_json::Map<String, serde_json::Value>,
    /// All of it.
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
}

impl fmt::Display for SeenPacket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let network = self.network.as_ref().map(|network| format!(":{network}")).unwrap_or_default();
        let direction = if self.direction == Side::Tx { "tx" } else { "rx" };
        let (port, message) = (format!("{}{network}", self.bus), self.message.as_deref().unwrap_or("?"));
        write!(f, "{:12.6} {port:<12} {direction} {message:<11}", time::to_seconds(self.time))?;
        self.fields.iter().try_for_each(|(name, value)| match value.as_str() {
            Some(text) => write!(f, " {name} {text}"),
            None => write!(f, " {name} {value}"),
        })
    }
}

/// Gives `send` the traffic until it fails or the bench stops.
pub(super) fn stream(hub: &Hub, mut send: impl FnMut(SeenTraffic) -> io::Result<()>) -> io::Result<()> {
    let config = &hub.config;
    let protocols = config
        .icd
        .buses()
        .zip(&config.buses)
        .map(|((_, bus), setup)| setup.bus_type.protocol(bus, Role::Monitor));
    let protocols = protocols.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
    let (mut tap, reader) = Tap::new(INTERVAL);
    tap.backlog = BACKLOG_BYTES;
    hub.watch(tap).map_err(io::Error::other)?;
    reader.for_each(|batch| {
        let mut packets =
            batch.traffic.iter().map(|packet| describe(config, &*protocols[packet.bus.0], packet)).peekable();
        // In pieces, so that a large backlog never becomes one huge line.
        loop {
            let piece = packets.by_ref().take(1000).collect();
            let (until, skipped) =
                packets.peek().map_or((batch.until, batch.lost), |next| (next.time.min(batch.until), 0));
            send(SeenTraffic { packets: piece, until, skipped })?;
            if packets.peek().is_none() {
                return Ok(());
            }
        }
    })
}

fn describe(config: &Config, protocol: &dyn Protocol, packet: Packet<'_>) -> SeenPacket {
    let (icd, description) = (&config.icd, protocol.describe(packet.bytes));
    SeenPacket {
        time: packet.time,
        bus: icd.path(Element::Bus(packet.bus))
            + if packet.end == End::Aircraft { INLINE_SUFFIX } else { "" },
        network: Some(icd[packet.bus].lanes[packet.lane]).filter(|name| !name.is_empty()).map(Into::into),
        direction: packet.side,
        message: description.message.map(|message| icd[MessageId(packet.bus, message)].name.clone()),
        fields: description
            .fields
            .into_iter()
            .map(|(name, value)| (name.into(), serde_json::json!(value)))
            .collect(),
        bytes: packet.bytes.into(),
    }
}
