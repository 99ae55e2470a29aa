//! What an analysis gives. JSON carries times as seconds.

use std::fmt;

use avbus_afdx::analysis::Spread;
use avbus_arinc429::Label;
use avbus_icd::Nanos;
use avbus_icd::time::{seconds, to_seconds};
use serde::{Deserialize, Serialize};

use super::{Subject, Violation};

/// One way in which some traffic is wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Its class, such as `sequence`.
    pub kind: String,
    /// How often.
    pub count: u64,
    /// What exactly, in a few words.
    pub what: String,
    /// The path of its bus.
    pub bus: String,
    /// Its VL.
    pub vl: Option<u16>,
    /// The UDP destination port of its message.
    pub port: Option<u16>,
    /// Its label, in octal.
    pub label: Option<String>,
    /// Its network.
    pub network: Option<String>,
    /// Its first times, in seconds.
    pub first: Vec<f64>,
}

impl Finding {
    pub(super) fn new(bus: &str, violation: &Violation, count: u64, times: &[Nanos]) -> Self {
        Self {
            kind: violation.kind.into(),
            count,
            what: violation.what.into(),
            bus: bus.into(),
            vl: if let Subject::Vl(id) | Subject::Port(id, _) = violation.subject { Some(id) } else { None },
            port: if let Subject::Port(_, port) = violation.subject { Some(port) } else { None },
            label: if let Subject::Label(label) = violation.subject {
                Some(Label(label).to_string())
            } else {
                None
            },
            network: violation.network.map(Into::into),
            first: times.iter().copied().map(to_seconds).collect(),
        }
    }

    /// Its bus, VL or label, and network.
    pub fn place(&self) -> String {
        let mut place = self.bus.clone();
        place.extend(self.vl.map(|id| format!(" VL {id}")));
        place.extend(self.port.map(|port| format!(" port {port}")));
        place.extend(self.label.iter().map(|label| format!(" label {label}")));
        place.extend(self.network.iter().map(|network| format!(" on {network}")));
        place
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} × {}: {}, {}", self.count, self.kind, self.what, self.place())?;
        self.first.first().map_or(Ok(()), |time| write!(f, ", from {time:.6} s"))
    }
}

/// Percentiles of some times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Percentiles {
    /// The least.
    #[serde(with = "seconds")]
    pub min: Nanos,
    /// The median.
    #[serde(with = "seconds")]
    pub p50: Nanos,
    /// The 99th percentile.
    #[serde(with = "seconds")]
    pub p99: Nanos,
    /// The greatest.
    #[serde(with = "seconds")]
    pub max: Nanos,
}

impl From<Spread> for Percentiles {
    fn from(Spread { min, p50, p99, max }: Spread) -> Self {
        Self { min, p50, p99, max }
    }
}

/// What was measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Statistics {
    /// Each VL that was seen.
    pub vls: Vec<VlReport>,
    /// Each ARINC 429 line.
    pub lines: Vec<LineReport>,
    /// What is worth knowing, and is no defect.
    pub notes: Vec<String>,
}

/// One VL.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VlReport {
    /// Its number.
    pub id: u16,
    /// Its frames, on both networks together.
    pub frames: u64,
    /// The path of its bus.
    pub bus: String,
    /// The times between the two copies of a frame.
    pub skew: Option<Percentiles>,
    /// Each network on which it was seen.
    pub networks: Vec<NetworkReport>,
}

/// One VL on one network.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NetworkReport {
    /// `A` or `B`.
    pub name: &'static str,
    /// How many frames.
    pub frames: u64,
    /// Frames a second, over the whole capture.
    pub rate: f64,
    /// Bits a second, over the whole capture.
    pub bit_rate: f64,
    /// The shortest and the longest frame, with the FCS.
    pub sizes: (usize, usize),
    /// The times from frame to frame.
    pub period: Option<Percentiles>,
    /// How far the times between the messages of each port are from their median.
    pub jitter: Option<Percentiles>,
    /// Sequence numbers that never came.
    pub lost: u64,
    /// Those that came again.
    pub repeated: u64,
    /// Those that came after a later one, or fit nowhere.
    pub out_of_order: u64,
    /// How often the sender began again at 0.
    pub resets: u64,
}

/// One ARINC 429 line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LineReport {
    /// Its path.
    pub bus: String,
    /// How many words.
    pub words: u64,
    /// Its speed in bit/s.
    pub speed: u32,
    /// Whether that is only assumed, since there is no ICD and the words would fit the low speed too.
    pub speed_is_assumed: bool,
    /// The share of the time that its words and their gaps take.
    pub load: f64,
    /// Each label that was seen.
    pub labels: Vec<LabelReport>,
}

/// One label, with one SDI if that tells messages apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LabelReport {
    /// In octal.
    pub label: String,
    /// Its SDI.
    pub sdi: Option<u8>,
    /// How many words.
    pub words: u64,
    /// The times from word to word.
    pub period: Option<Percentiles>,
    /// How far those are from their median.
    pub jitter: Option<Percentiles>,
}
