//! Firmware for an RP2040, from the linker's ELF file to the UF2 file that its boot ROM takes.

use std::collections::BTreeMap;
use std::ops::Range;

use avbus_bridge::identity::{self, MAX_SERIAL, SERIAL_ADDRESS, SERIAL_MARK};
use avbus_icd::{Reason, Refusal};
use elf::{ElfBytes, abi, endian::LittleEndian};

const FLASH: Range<u32> = 0x1000_0000..0x1100_0000;
const PAGE: usize = 256;
const SECTOR: usize = 4096;

const BLOCK: usize = 512;
const MAGIC: [u32; 2] = [0x0A32_4655, 0x9E5D_5157];
const END_MAGIC: u32 = 0x0AB1_6F30;
const HAS_FAMILY: u32 = 0x2000;
const RP2040_FAMILY: u32 = 0xE48B_FF56;

/// What is to be in a board's flash. It holds whole sectors, since the boot ROM may skip part of one that is not
/// full (erratum RP2040-E14).
#[derive(Default)]
pub struct Image(BTreeMap<u32, Box<[u8; SECTOR]>>);

fn refuse(message: impl Into<String>) -> Refusal {
    Refusal::new(Reason::Syntax, message)
}

impl Image {
    /// Reads what the linker made.
    pub fn from_elf(file: &[u8]) -> Result<Self, Refusal> {
        let not_elf = |error| refuse(format!("it is no ELF file: {error}"));
        let (elf, mut image) =
            (ElfBytes::<LittleEndian>::minimal_parse(file).map_err(not_elf)?, Self::default());
        if elf.ehdr.e_machine != abi::EM_ARM {
            return Err(refuse("it is not built for an ARM processor"));
        }
        for segment in elf.segments().into_iter().flatten().filter(|segment| segment.p_type == abi::PT_LOAD) {
            image.write(segment.p_paddr, elf.segment_data(&segment).map_err(not_elf)?)?;
        }
        image.bootable()
    }

    /// Reads a UF2 file.
    pub fn from_uf2(file: &[u8]) -> Result<Self, Refusal> {
        let mut image = Self::default();
        if !file.starts_with(&MAGIC[0].to_le_bytes()) {
            return Err(refuse("it is no UF2 file").hint("`firmware/build` makes one"));
        }
        let damaged = |place: usize| refuse(format!("it is damaged or cut off, in block {place}"));
        let (blocks, rest) = file.as_chunks::<BLOCK>();
        for (place, block) in blocks.iter().enumerate() {
            let field = |at: usize| u32::from_le_bytes(block.as_chunks().0[at]);
            if field(2) != HAS_FAMILY || field(7) != RP2040_FAMILY {
                return Err(refuse(format!("its block {place} is not for an RP2040")));
            }
            let frame = [MAGIC[0], MAGIC[1], PAGE as u32, place as u32, blocks.len() as u32, END_MAGIC];
            if [0, 1, 4, 5, 6, 127].map(field) != frame {
                return Err(damaged(place));
            }
            image.write(field(3).into(), &block[32..][..PAGE])?;
        }
        if rest.is_empty() { image.bootable() } else { Err(damaged(blocks.len())) }
    }

    /// Gives the board a serial number, which later firmware leaves alone.
    pub fn set_serial(&mut self, serial: &str) -> Result<(), Refusal> {
        if !identity::is_serial(serial) {
            let hint = format!("use up to {MAX_SERIAL} letters, digits, `-` and `_`");
            return Err(refuse(format!("`{serial}` cannot be a serial number")).hint(hint));
        }
        self.write(SERIAL_ADDRESS.into(), &[SERIAL_MARK, serial.as_bytes(), &[0]].concat())
    }

    /// How much flash it takes, in bytes.
    pub fn size(&self) -> usize {
        self.0.len() * SECTOR
    }

    /// Writes a UF2 file.
    pub fn to_uf2(&self) -> Vec<u8> {
        let pages =
            self.0.iter().flat_map(|(&start, sector)| (start..).step_by(PAGE).zip(sector.chunks(PAGE)));
        let (mut file, count) = (Vec::new(), (self.size() / PAGE) as u32);
        for (place, (address, page)) in (0..).zip(pages) {
            let header = [MAGIC[0], MAGIC[1], HAS_FAMILY, address, PAGE as u32, place, count, RP2040_FAMILY];
            file.extend(header.into_iter().flat_map(u32::to_le_bytes).chain(page.iter().copied()));
            file.resize(file.len().next_multiple_of(BLOCK) - 4, 0);
            file.extend(END_MAGIC.to_le_bytes());
        }
        file
    }

    fn write(&mut self, start: u64, bytes: &[u8]) -> Result<(), Refusal> {
        for (&byte, address) in bytes.iter().zip(start..=u64::MAX) {
            let address = u32::try_from(address).ok().filter(|address| FLASH.contains(address));
            let address =
                address.ok_or_else(|| refuse(format!("what it has at {start:#x} is not in the flash")))?;
            let offset = address % SECTOR as u32;
            self.0.entry(address - offset).or_insert_with(|| Box::new([0; SECTOR]))[offset as usize] = byte;
        }
        Ok(())
    }

    fn bootable(self) -> Result<Self, Refusal> {
        self.0
            .contains_key(&FLASH.start)
            .then_some(self)
            .ok_or_else(|| refuse("it has nothing at the start of the flash"))
    }
}
