//! pcap and pcapng.

use std::error::Error;

use avbus_engine::Side;
use avbus_icd::time::{SECOND, from_duration};
use avbus_icd::{Reason, Refusal};
use pcap_file::Endianness;
use pcap_file::pcap::{PcapParseError, PcapParser, PcapTsResolution};
use pcap_file::pcapng::blocks::ENHANCED_PACKET_BLOCK;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption,
};
use pcap_file::pcapng::blocks::interface_statistics::{InterfaceStatisticsBlock, InterfaceStatisticsOption};
use pcap_file::pcapng::blocks::opt_common::CommonOption;
use pcap_file::pcapng::{Block, ContentValidationError, OptionEntryError, PcapNgParseError, PcapNgParser};

use super::{Format, Found, Halt, Interface, Record};
use crate::recording::{CRC_ERROR, INBOUND, OUTBOUND, SHARED_WITH};

const FCS_LENGTH_IS_GIVEN: u32 = 1 << 26;
const FLAGS_OPTION: u16 = 2;

impl From<PcapParseError> for Halt {
    fn from(error: PcapParseError) -> Self {
        match error {
            PcapParseError::IncompleteBuffer(..) => Self::Hungry,
            error => Self::Damage(error.to_string()),
        }
    }
}

impl From<PcapNgParseError> for Halt {
    fn from(error: PcapNgParseError) -> Self {
        match error {
            PcapNgParseError::IncompleteBuffer(..) => Self::Hungry,
            error if is_too_fine(&error) => Self::Refused(
                Refusal::new(Reason::OutOfRange, "the capture counts time in steps finer than 1 ns")
                    .hint("convert it with `editcap -F nsecpcap`"),
            ),
            error => Self::Damage(error.to_string()),
        }
    }
}

/// pcap. Once its header is read: its parser, and the nanoseconds of a tick.
#[derive(Default)]
pub(super) struct Classic(Option<(PcapParser, u64)>);

impl Classic {
    pub fn starts(bytes: &[u8]) -> bool {
        matches!(
            bytes,
            [0xA1, 0xB2, 0xC3, 0xD4, ..]
                | [0xA1, 0xB2, 0x3C, 0x4D, ..]
                | [0xD4, 0xC3, 0xB2, 0xA1, ..]
                | [0x4D, 0x3C, 0xB2, 0xA1, ..]
        )
    }
}

impl Format for Classic {
    fn parse(&mut self, bytes: &[u8], found: &mut Found) -> Result<usize, Halt> {
        let Some((parser, tick)) = &self.0 else {
            let (rest, parser) = PcapParser::new(bytes)?;
            let header = parser.header();
            let link = u32::from(header.datalink);
            // The top four bits are the length of the FCS.
            let (link_type, keeps_fcs) = (link & 0xFFFF, link & FCS_LENGTH_IS_GIVEN != 0 && link >> 28 != 0);
            found.add_interface(Interface { link_type, keeps_fcs, ..Interface::default() })?;
            self.0 =
                Some((parser, if header.ts_resolution == PcapTsResolution::MicroSecond { 1000 } else { 1 }));
            return Ok(bytes.len() - rest.len());
        };
        // Raw, since the checked form refuses a record longer than the snap length, which real tools write.
        let (rest, packet) = parser.next_raw_packet(bytes)?;
        let time = SECOND * u64::from(packet.ts_sec) + tick * u64::from(packet.ts_frac);
        found.add(Record { length: packet.orig_len as usize, ..Record::new(0, time, &packet.data) });
        Ok(bytes.len() - rest.len())
    }
}

/// pcapng.
#[derive(Default)]
pub(super) struct Next {
    parser: Option<PcapNgParser>,
    /// Each section counts its interfaces from zero.
    base: usize,
}

impl Next {
    pub fn starts(bytes: &[u8]) -> bool {
        bytes.starts_with(b"\n\r\r\n")
    }
}

impl Format for Next {
    fn parse(&mut self, bytes: &[u8], found: &mut Found) -> Result<usize, Halt> {
        let Some(parser) = &mut self.parser else {
            let (rest, parser) = PcapNgParser::new(bytes)?;
            self.parser = Some(parser);
            return Ok(bytes.len() - rest.len());
        };
        if let Some((length, record)) = enhanced_packet(parser, bytes) {
            found.add(Record { interface: self.base + record.interface, ..record });
            return Ok(length);
        }
        let (rest, block) = match parser.next_block(bytes).map_err(Halt::from) {
            Ok(parsed) => parsed,
            // A block whose frame is whole can be stepped over.
            Err(damage @ Halt::Damage(_)) => {
                let (rest, _) = parser.next_raw_block(bytes).map_err(|_| damage)?;
                found.contents.unread += 1;
                return Ok(bytes.len() - rest.len());
            }
            Err(halt) => return Err(halt),
        };
        match block {
            Block::Packet(packet) if usize::from(packet.interface_id) < parser.interfaces().len() => {
                let (interface, time) = (self.base + usize::from(packet.interface_id), packet.timestamp);
                let record = Record::new(interface, from_duration(time), &packet.data);
                found.add(Record { length: packet.original_len as usize, ..record });
            }
            Block::EnhancedPacket(_) | Block::Packet(_) | Block::SimplePacket(_) => {
                found.contents.unread += 1
            }
            Block::SectionHeader(_) => self.base = found.contents.interfaces.len(),
            Block::InterfaceDescription(block) => drop(found.add_interface(interface(&block))?),
            Block::InterfaceStatistics(block) => statistics(self.base, &block, found),
            _ => {}
        }
        Ok(bytes.len() - rest.len())
    }
}

/// A sound block of the kind that holds nearly all packets, and its length. The parser would allocate for each.
fn enhanced_packet<'a>(parser: &PcapNgParser, bytes: &'a [u8]) -> Option<(usize, Record<'a>)> {
    let is_big = parser.section().endianness == Endianness::Big;
    let number = |bytes: &[u8], at: usize| {
        let four = *bytes.get(at..)?.first_chunk()?;
        Some(if is_big { u32::from_be_bytes(four) } else { u32::from_le_bytes(four) })
    };
    let length = number(bytes, 4).filter(|_| number(bytes, 0) == Some(ENHANCED_PACKET_BLOCK))?;
    let end =
        (length as usize).checked_sub(4).filter(|&end| end % 4 == 0 && number(bytes, end) == Some(length))?;
    let body = bytes.get(8..end)?;
    let (interface, kept) = (number(body, 0)?, number(body, 12)? as usize);
    let time = parser.state().decode_timestamp(interface, number(body, 4)?, number(body, 8)?).ok()?;
    let (data, mut options) = body.get(20..)?.split_at_checked(kept.checked_next_multiple_of(4)?)?;

    let mut flags = 0;
    while let Some(head @ 1..) = number(options, 0) {
        let head = if is_big { head.rotate_left(16) } else { head };
        if head as u16 == FLAGS_OPTION {
            flags = number(options, 4)?;
        }
        options = options.get(4 + (head as usize >> 16).next_multiple_of(4)..)?;
    }
    let side = match flags & (INBOUND | OUTBOUND) {
        INBOUND => Some(Side::Rx),
        OUTBOUND => Some(Side::Tx),
        _ => None,
    };
    let record = Record::new(interface as usize, from_duration(time), &data[..kept]);
    Some((
        end + 4,
        Record { length: number(body, 16)? as usize, damaged: flags & CRC_ERROR != 0, side, ..record },
    ))
}

fn statistics(base: usize, block: &InterfaceStatisticsBlock<'_>, Found { contents, sorter }: &mut Found) {
    let mut note = String::new();
    for option in &block.options {
        match option {
            InterfaceStatisticsOption::Common(CommonOption::Comment(text)) => note += text,
            &InterfaceStatisticsOption::IsbIfDrop(count @ 1..)
            | &InterfaceStatisticsOption::IsbOsDrop(count @ 1..) => {
                let dropped = contents.dropped.entry(base + block.interface_id as usize).or_default();
                *dropped = count.max(*dropped);
            }
            _ => {}
        }
    }
    if !note.is_empty() {
        let time = from_duration(block.timestamp);
        sorter.push_note(time, &note);
        contents.first_note.get_or_insert((time, note));
    }
}

fn is_too_fine(error: &(dyn Error + 'static)) -> bool {
    std::iter::successors(Some(error), |&error| error.source())
        .filter_map(|cause| cause.downcast_ref::<Box<OptionEntryError>>())
        .any(|cause| {
            matches!(**cause, OptionEntryError::Validation(ContentValidationError::InvalidTsResolution(..)))
        })
}

fn interface(block: &InterfaceDescriptionBlock<'_>) -> Interface {
    let mut interface = Interface { link_type: block.linktype.into(), ..Interface::default() };
    for option in &block.options {
        match option {
            InterfaceDescriptionOption::IfName(name) => interface.name = name.trim_end_matches('\0').into(),
            InterfaceDescriptionOption::IfTsResol(resolution) => {
                interface.clock_step = from_duration(resolution.decode_timestamp(1))
            }
            InterfaceDescriptionOption::IfFcsLen(length) => interface.keeps_fcs = *length > 0,
            InterfaceDescriptionOption::Common(CommonOption::Comment(text)) => {
                interface.shared_with.extend(text.strip_prefix(SHARED_WITH).map(String::from));
            }
            _ => {}
        }
    }
    interface
}
