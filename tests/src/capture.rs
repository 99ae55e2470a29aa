//! Reading a recording with none of avbus's own code.

use std::{fs::File, path::Path};

use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketOption;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionOption;
use pcap_file::pcapng::blocks::interface_statistics::InterfaceStatisticsOption;
use pcap_file::pcapng::blocks::opt_common::CommonOption;
use pcap_file::pcapng::{Block, PcapNgReader};

/// One frame or word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Its time in nanoseconds.
    pub time: u64,
    /// The name of its interface.
    pub interface: String,
    /// All of it.
    pub bytes: Vec<u8>,
    /// Whether its flags say that its FCS is wrong.
    pub damaged: bool,
}

impl Record {
    /// A frame's last byte.
    pub fn number(&self) -> u8 {
        self.bytes[self.bytes.len() - 1]
    }

    /// Four bytes of a frame's UDP payload.
    pub fn field(&self, offset: usize) -> [u8; 4] {
        *self.bytes[42 + offset..].first_chunk().unwrap()
    }

    /// A word.
    pub fn word(&self) -> u32 {
        u32::from_be_bytes(*self.bytes.first_chunk().unwrap())
    }
}

/// A pcapng file.
#[derive(Default)]
pub struct Capture {
    /// The name and link type of each interface.
    pub interfaces: Vec<(String, u32)>,
    /// The packets.
    pub records: Vec<Record>,
    /// The comments of the statistics blocks, with their times.
    pub notes: Vec<(u64, serde_json::Value)>,
}

impl Capture {
    /// Reads a whole file.
    pub fn read(path: &Path) -> Self {
        let (mut reader, mut capture) =
            (PcapNgReader::new(File::open(path).unwrap()).unwrap(), Self::default());
        while let Some(block) = reader.next_block() {
            match block.unwrap().0 {
                Block::InterfaceDescription(block) => {
                    let name = block.options.iter().find_map(|option| match option {
                        InterfaceDescriptionOption::IfName(name) => Some(name.to_string()),
                        _ => None,
                    });
                    capture.interfaces.push((name.unwrap_or_default(), block.linktype.into()));
                }
                Block::EnhancedPacket(block) => capture.records.push(Record {
                    time: block.timestamp.as_nanos() as u64,
                    interface: capture.interfaces[block.interface_id as usize].0.clone(),
                    damaged: block.options.iter().any(
                        |option| matches!(option, EnhancedPacketOption::Flags(flags) if flags >> 24 & 1 == 1),
                    ),
                    bytes: block.data.into(),
                }),
                Block::InterfaceStatistics(block) => {
                    let comment = |option| match option {
                        InterfaceStatisticsOption::Common(CommonOption::Comment(text)) => Some(text),
                        _ => None,
                    };
                    let text: String = block.options.into_iter().filter_map(comment).collect();
                    // dumpcap writes a comment of its own here, which is no JSON.
                    let note = serde_json::from_str(&text).ok();
                    capture.notes.extend(note.map(|note| (block.timestamp.as_nanos() as u64, note)));
                }
                _ => {}
            }
        }
        capture
    }

    /// The packets of the interface whose name ends so.
    pub fn on(&self, interface: &str) -> Vec<Record> {
        self.records.iter().filter(|record| record.interface.ends_with(interface)).cloned().collect()
    }

    /// The frames of a VL on network `A` or `B`.
    pub fn frames(&self, vl: u16, network: char) -> Vec<Record> {
        let start = [[3, 0], [0, 0], vl.to_be_bytes()].concat();
        self.on(&format!(":{network}"))
            .into_iter()
            .filter(|record| record.bytes.starts_with(&start))
            .collect()
    }

    /// The words of a bus that have an octal label.
    pub fn words(&self, bus: &str, label: u8) -> Vec<Record> {
        self.on(bus).into_iter().filter(|record| record.bytes[3].reverse_bits() == label).collect()
    }
}

/// The time from each record to the next.
pub fn gaps(records: &[Record]) -> Vec<u64> {
    records.windows(2).map(|pair| pair[1].time - pair[0].time).collect()
}
