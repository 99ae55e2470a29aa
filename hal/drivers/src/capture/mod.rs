//! Reading capture files: pcap and pcapng, gzipped or not. The format is told by the content.

mod order;

use std::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use avbus_icd::{Reason, Refusal};
use flate2::read::MultiGzDecoder;
use pcap_file::pcap::{PcapReadError, PcapReader, PcapTsResolution};
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketOption;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption,
};
use pcap_file::pcapng::blocks::interface_statistics::{InterfaceStatisticsBlock, InterfaceStatisticsOption};
use pcap_file::pcapng::blocks::opt_common::CommonOption;
use pcap_file::pcapng::{Block, ContentValidationError, OptionEntryError, PcapNgReadError, PcapNgReader};

use self::order::Sorter;
use crate::recording::{CRC_ERROR, SHARED_WITH};

const GZIP: [u8; 2] = [0x1F, 0x8B];
const PCAPNG: [u8; 4] = [0x0A, 0x0D, 0x0D, 0x0A];
const FCS_LENGTH_IS_GIVEN: u32 = 1 << 26;
const MAX_INTERFACES: usize = 4096;

/// Where some records were captured.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    /// The pcap link type of its records.
    pub link_type: u32,
    /// Its name; empty if it has none.
    pub name: String,
    /// In a bench's recording, the paths of the other buses that shared its port.
    pub shared_with: Vec<String>,
    /// The step of its clock, if the file says.
    pub clock_step: Duration,
    /// Whether the file says that its frames keep their FCS.
    pub keeps_fcs: bool,
}

/// One frame or word.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Its place in [`Contents::interfaces`].
    pub interface: usize,
    /// Its date.
    pub time: Duration,
    /// What was kept of it.
    pub bytes: &'a [u8],
    /// How long it was.
    pub length: usize,
    /// Whether the file says that its FCS was wrong.
    pub damaged: bool,
}

/// What a file has told about itself so far.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Its interfaces, those of all sections together.
    pub interfaces: Vec<Interface>,
    /// The first comment of its statistics, where a bench describes itself.
    pub first_note: Option<String>,
    /// How many frames the capturing machine says that it dropped, for each interface.
    pub dropped: std::collections::BTreeMap<usize, u64>,
    /// How many blocks were passed over, since they are damaged or have no time.
    pub unread: u64,
    /// How many records were too far from their place in time to be put there.
    pub misplaced: u64,
    /// Whether the file ends in the middle of a record.
    pub cut_off: bool,
    /// Why the rest of the file could not be read.
    pub damage: Option<String>,
}

/// Gives `visit` each record in the order of their times. A file that breaks off is read as far as it goes.
pub fn read(
    path: &Path,
    visit: impl FnMut(&Contents, Record<'_>) -> Result<(), Refusal>,
) -> Result<Contents, Refusal> {
    let refuse =
        |why: &dyn std::fmt::Display| Refusal::new(Reason::Syntax, format!("{} {why}", path.display()));
    let unreadable = |error: io::Error| refuse(&format_args!("cannot be read: {error}"));
    let (magic, file) = File::open(path).and_then(peek).map_err(unreadable)?;
    let file: Box<dyn Read> =
        if magic.starts_with(&GZIP) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let (magic, file) = peek(file).map_err(unreadable)?;

    let no_capture = || refuse(&"is no pcap or pcapng file, or is cut off within its header");
    let mut reading = Reading { contents: Contents::default(), sorter: Sorter::default(), visit };
    if magic == PCAPNG {
        reading.pcapng(PcapNgReader::new(file).map_err(|_| no_capture())?)?;
    } else {
        reading.pcap(PcapReader::new(file).map_err(|_| no_capture())?)?;
    }
    reading.pass_on(true)?;
    Ok(reading.contents)
}

/// The first four bytes, and all of the input again. A pipe cannot be wound back.
fn peek(mut input: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    Ok((magic.clone(), io::Cursor::new(magic).chain(input)))
}

struct Reading<V> {
    contents: Contents,
    sorter: Sorter,
    visit: V,
}

impl<V: FnMut(&Contents, Record<'_>) -> Result<(), Refusal>> Reading<V> {
    fn add(
        &mut self,
        interface: usize,
        time: Duration,
        bytes: &[u8],
        length: u32,
        damaged: bool,
    ) -> Result<(), Refusal> {
        if interface >= self.contents.interfaces.len() {
            self.contents.unread += 1;
            return Ok(());
        }
        self.contents.misplaced +=
            u64::from(!self.sorter.push(Record { interface, time, bytes, length: length as usize, damaged }));
        if self.sorter.is_full() { self.pass_on(false) } else { Ok(()) }
    }

    fn pass_on(&mut self, all: bool) -> Result<(), Refusal> {
        self.sorter.drain(all, |record| (self.visit)(&self.contents, record))
    }

    fn broke_off(&mut self, error: &io::Error) {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => self.contents.cut_off = true,
            _ => self.contents.damage = Some(error.to_string()),
        }
    }

    fn pcap(&mut self, mut reader: PcapReader<impl Read>) -> Result<(), Refusal> {
        let header = reader.header();
        let link = u32::from(header.datalink);
        // The top four bits are the length of the FCS.
        let (link_type, keeps_fcs) = (link & 0xFFFF, link & FCS_LENGTH_IS_GIVEN != 0 && link >> 28 != 0);
        self.contents.interfaces.push(Interface { link_type, keeps_fcs, ..Interface::default() });
        let tick = if header.ts_resolution == PcapTsResolution::MicroSecond { 1000 } else { 1 };
        // Raw, since the checked form refuses a record longer than the snap length, which real tools write.
        while let Some(packet) = reader.next_raw_packet() {
            match packet {
                Ok(packet) => {
                    let time = Duration::from_secs(packet.ts_sec.into())
                        + Duration::from_nanos(tick * u64::from(packet.ts_frac));
                    self.add(0, time, &packet.data, packet.orig_len, false)?;
                    continue;
                }
                Err(PcapReadError::Io(error)) => self.broke_off(&error),
                Err(error) => self.contents.damage = Some(error.to_string()),
            }
            break;
        }
        Ok(())
    }

    fn pcapng(&mut self, mut reader: PcapNgReader<impl Read>) -> Result<(), Refusal> {
        // Each section counts its interfaces from zero.
        let mut base = 0;
        while let Some(block) = reader.next_block() {
            match block.map(|(block, _)| block) {
                Ok(Block::EnhancedPacket(packet)) => {
                    self.add(
                        base + packet.interface_id as usize,
                        packet.timestamp,
                        &packet.data,
                        packet.original_len,
                        packet.options.iter().any(is_crc_error),
                    )?;
                }
                Ok(Block::Packet(packet)) => {
                    self.add(
                        base + usize::from(packet.interface_id),
                        packet.timestamp,
                        &packet.data,
                        packet.original_len,
                        false,
                    )?;
                }
                Ok(Block::SimplePacket(_)) => self.contents.unread += 1,
                Ok(Block::SectionHeader(_)) => base = self.contents.interfaces.len(),
                Ok(Block::InterfaceDescription(_)) if self.contents.interfaces.len() >= MAX_INTERFACES => {
                    return Err(Refusal::new(
                        Reason::OutOfRange,
                        format!("a capture can have {MAX_INTERFACES} interfaces"),
                    ));
                }
                Ok(Block::InterfaceDescription(block)) => self.contents.interfaces.push(interface(&block)),
                Ok(Block::InterfaceStatistics(block)) => self.statistics(base, &block),
                Ok(_) => {}
                Err(PcapNgReadError::Io(error)) => {
                    self.broke_off(&error);
                    break;
                }
                Err(error) if is_too_fine(&error) => {
                    let refusal =
                        Refusal::new(Reason::OutOfRange, "the capture counts time in steps finer than 1 ns");
                    return Err(refusal.hint("convert it with `editcap -F nsecpcap`"));
                }
                // A block whose frame is whole can be stepped over.
                Err(error) => match reader.next_raw_block() {
                    Some(Ok(_)) => self.contents.unread += 1,
                    _ => {
                        self.contents.damage = Some(error.to_string());
                        break;
                    }
                },
            }
        }
        Ok(())
    }

    fn statistics(&mut self, base: usize, block: &InterfaceStatisticsBlock<'_>) {
        for option in &block.options {
            match option {
                InterfaceStatisticsOption::Common(CommonOption::Comment(text)) => {
                    self.contents.first_note.get_or_insert_with(|| text.to_string());
                }
                &InterfaceStatisticsOption::IsbIfDrop(count @ 1..)
                | &InterfaceStatisticsOption::IsbOsDrop(count @ 1..) => {
                    let dropped =
                        self.contents.dropped.entry(base + block.interface_id as usize).or_default();
                    *dropped = count.max(*dropped);
                }
                _ => {}
            }
        }
    }
}

fn is_crc_error(option: &EnhancedPacketOption<'_>) -> bool {
    matches!(option, EnhancedPacketOption::Flags(flags) if flags & CRC_ERROR != 0)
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
                interface.clock_step = resolution.decode_timestamp(1)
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
