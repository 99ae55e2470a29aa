//! Writing pcapng.

use std::io::{self, Write};
use std::time::Duration;

use avbus_engine::{Config, End, Packet, Side};
use avbus_icd::{Element, Lanes, Nanos};
use pcap_file::pcapng::blocks::enhanced_packet::{EnhancedPacketBlock, EnhancedPacketOption};
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pcap_file::pcapng::blocks::interface_statistics::{InterfaceStatisticsBlock, InterfaceStatisticsOption};
use pcap_file::pcapng::blocks::opt_common::CommonOption;
use pcap_file::pcapng::{PcapNgBlock, PcapNgWriteError, PcapNgWriter};

/// The two low bits of `epb_flags`.
pub(crate) const INBOUND: u32 = 1;
pub(crate) const OUTBOUND: u32 = 2;
/// The bit of `epb_flags` for a wrong FCS.
pub(crate) const CRC_ERROR: u32 = 1 << 24;
/// It writes once it has this much.
const CHUNK: usize = 1 << 16;
/// An option's length has 16 bits.
const LONGEST_COMMENT: usize = 65_000;

/// An interface's comment that starts so goes on with the path of another bus on the same port.
pub(crate) const SHARED_WITH: &str = "shared with ";

/// What follows the path of a bus, in the name of an interface towards the aircraft.
pub const INLINE_SUFFIX: &str = "~inline";

/// A pcapng file with nanosecond times and one interface for each lane that is connected.
/// Each write ends with a whole block, so that a process that is killed leaves a sound file.
pub struct Recording<W: Write> {
    writer: PcapNgWriter<Vec<u8>>,
    output: W,
    written: u64,
    /// For each bus, end and lane.
    interfaces: Vec<[[u32; Lanes::MAX]; 2]>,
    epoch: Duration,
}

impl<W: Write> Recording<W> {
    /// Writes the header. `epoch` is the date of the bench's time zero.
    pub fn new(output: W, config: &Config, epoch: Duration) -> io::Result<Self> {
        let writer = PcapNgWriter::new(Vec::new()).map_err(io_error)?;
        let interfaces = vec![Default::default(); config.buses.len()];
        let mut recording = Self { writer, output, written: 0, interfaces, epoch };
        let ports = config
            .icd
            .buses()
            .zip(&config.buses)
            .flat_map(|(bus, setup)| setup.ports().map(move |port| (bus, setup, port)));
        for ((id, bus), setup, (end, port, traits)) in ports {
            for (lane, lane_name) in
                bus.lanes.iter().enumerate().filter(|&(lane, _)| traits.lanes.contains(lane))
            {
                let path =
                    config.icd.path(Element::Bus(id)) + if end == End::Aircraft { INLINE_SUFFIX } else { "" };
                let name = if lane_name.is_empty() { path } else { format!("{path}:{lane_name}") };
                recording.interfaces[id.0][end as usize][lane] = recording.writer.interfaces().len() as u32;
                let others = config.icd.paths(Element::Bus(id), "*").into_iter().skip(1);
                let others = others.map(|path| CommonOption::Comment(format!("{SHARED_WITH}{path}").into()));
                recording.write(InterfaceDescriptionBlock {
                    linktype: u32::from(setup.bus_type.link_type()).into(),
                    // Not 0, which libpcap reads as a different length for each link type and then refuses.
                    snaplen: 65_535,
                    options: [
                        InterfaceDescriptionOption::IfName(name.into()),
                        InterfaceDescriptionOption::IfDescription(port.into()),
                        InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO),
                    ]
                    .into_iter()
                    .chain(others.map(InterfaceDescriptionOption::Common))
                    .collect(),
                })?;
            }
        }
        recording.flush().map(|()| recording)
    }

    /// Adds a frame or a word.
    pub fn packet(&mut self, packet: Packet<'_>) -> io::Result<()> {
        let direction = if packet.side == Side::Tx { OUTBOUND } else { INBOUND };
        self.write(EnhancedPacketBlock {
            interface_id: self.interfaces[packet.bus.0][packet.end as usize][packet.lane],
            timestamp: self.epoch + Duration::from_nanos(packet.time),
            original_len: packet.bytes.len() as u32,
            data: packet.bytes.into(),
            options: vec![EnhancedPacketOption::Flags(
                direction | if packet.damaged { CRC_ERROR } else { 0 },
            )],
        })
    }

    /// Adds a text as the comment of a statistics block, which has a time, and which no reader takes for a packet.
    pub fn note(&mut self, time: Nanos, mut text: &str) -> io::Result<()> {
        if self.writer.interfaces().is_empty() {
            return Ok(());
        }
        let mut options = Vec::new();
        while !text.is_empty() {
            let comment;
            (comment, text) = text.split_at(text.floor_char_boundary(LONGEST_COMMENT));
            options.push(InterfaceStatisticsOption::Common(CommonOption::Comment(comment.into())));
        }
        self.write(InterfaceStatisticsBlock {
            interface_id: 0,
            timestamp: self.epoch + Duration::from_nanos(time),
            options,
        })
    }

    /// How many bytes all that was added takes.
    pub fn size(&self) -> u64 {
        self.written + self.writer.get_ref().len() as u64
    }

    /// Hands all that was added to the system.
    pub fn flush(&mut self) -> io::Result<()> {
        self.output.write_all(self.writer.get_ref())?;
        self.written = self.size();
        self.writer.get_mut().clear();
        self.output.flush()
    }

    fn write<'a>(&mut self, block: impl PcapNgBlock<'a>) -> io::Result<()> {
        self.writer.write_pcapng_block(block).map_err(io_error)?;
        if self.writer.get_ref().len() >= CHUNK { self.flush() } else { Ok(()) }
    }
}

fn io_error(error: PcapNgWriteError) -> io::Error {
    match error {
        PcapNgWriteError::Io(error) => error,
        other => io::Error::other(other),
    }
}
