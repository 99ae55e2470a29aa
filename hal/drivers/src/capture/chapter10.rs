//! The ARINC 429 packets of an IRIG 106 Chapter 10 recording. All its numbers are little-endian.

use std::collections::BTreeMap;

use avbus_arinc429::Word;
use avbus_engine::bus::LINK_TYPE_ARINC429;
use avbus_icd::{Nanos, Reason, Refusal};

use super::{Format, Found, Halt, Interface, Record};

const SYNC: [u8; 2] = [0x25, 0xEB];
const HEADER: usize = 24;
const SECONDARY_HEADER: usize = 12;
const HAS_SECONDARY_HEADER: u8 = 1 << 7;
const ARINC429_FORMAT_0: u8 = 0x38;
/// The relative time counter has 48 bits, and runs at 10 MHz.
const COUNTER_BITS: u32 = 48;
const TICK: Nanos = 100;

/// In the four bytes before each word: the ticks since the start of the word before, on whichever bus.
const GAP: u32 = (1 << 20) - 1;
const PARITY_ERROR: u32 = 1 << 22;
const FORMAT_ERROR: u32 = 1 << 23;
const BUS_SHIFT: u32 = 24;

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Whether `bytes` end in the sum of all before that, taken in numbers of `width` bytes.
fn sum_is_right(bytes: &[u8], width: usize) -> bool {
    let (body, sum) = bytes.split_at(bytes.len() - width);
    body.chunks(width).map(number).sum::<u64>().to_le_bytes()[..width] == *sum
}

struct Header {
    channel: u16,
    length: usize,
    /// Where its data starts, and how much there is.
    data: (usize, usize),
    checksum_width: usize,
    data_type: u8,
    counter: u64,
}

impl Header {
    fn parse(bytes: &[u8; HEADER]) -> Option<Self> {
        let (flags, length, size) =
            (bytes[14], number(&bytes[4..8]) as usize, number(&bytes[8..12]) as usize);
        let start = HEADER + if flags & HAS_SECONDARY_HEADER == 0 { 0 } else { SECONDARY_HEADER };
        let checksum_width = [0, 1, 2, 4][usize::from(flags & 3)];
        let is_sound =
            bytes.starts_with(&SYNC) && sum_is_right(bytes, 2) && start + size + checksum_width <= length;
        is_sound.then(|| Self {
            channel: number(&bytes[2..4]) as u16,
            length,
            data: (start, size),
            checksum_width,
            data_type: bytes[15],
            counter: number(&bytes[16..22]),
        })
    }
}

#[derive(Default)]
pub(super) struct Chapter10 {
    /// By channel and bus.
    interfaces: BTreeMap<(u16, u8), usize>,
    /// The latest packet's time in ticks, counted on past the end of the counter.
    ticks: Option<u64>,
    /// How much is left of a packet of another kind.
    skipping: usize,
    /// Whether it is looking for the next packet after damage.
    is_lost: bool,
}

impl Chapter10 {
    pub fn starts(bytes: &[u8]) -> bool {
        bytes.starts_with(&SYNC)
    }

    fn time(&mut self, counter: u64) -> Nanos {
        // One turn is added at the start, so that a packet from just before a wrap has a time too.
        let (latest, spare) = (self.ticks.unwrap_or(counter + (1 << COUNTER_BITS)), 64 - COUNTER_BITS);
        let step = (counter.wrapping_sub(latest) << spare).cast_signed() >> spare;
        self.ticks.insert(latest.saturating_add_signed(step)).saturating_mul(TICK)
    }

    fn interface(&mut self, channel: u16, bus: u8, found: &mut Found) -> Result<usize, Halt> {
        if let Some(&known) = self.interfaces.get(&(channel, bus)) {
            return Ok(known);
        }
        let new = found.add_interface(Interface {
            link_type: LINK_TYPE_ARINC429.into(),
            name: format!("{channel}.{bus}"),
            scheme: Some("ch10"),
            ..Interface::default()
        })?;
        self.interfaces.insert((channel, bus), new);
        Ok(new)
    }

    /// `data` may be cut short.
    fn words(&mut self, header: &Header, data: &[u8], found: &mut Found) -> Result<(), Halt> {
        let Some((count, entries)) = data.split_first_chunk::<4>() else { return Ok(()) };
        let mut time = self.time(header.counter);
        for entry in entries.chunks_exact(8).take(number(&count[..2]) as usize) {
            let (about, word) = (number(&entry[..4]) as u32, Word::from_wire(number(&entry[4..]) as u32));
            time = time.saturating_add(TICK * Nanos::from(about & GAP));
            let interface = self.interface(header.channel, (about >> BUS_SHIFT) as u8, found)?;
            let damaged = about & FORMAT_ERROR != 0 || about & PARITY_ERROR != 0 && word.has_odd_parity();
            found.add(Record { damaged, ..Record::new(interface, time, &word.to_wire().to_be_bytes()) });
        }
        Ok(())
    }
}

impl Format for Chapter10 {
    fn parse(&mut self, bytes: &[u8], found: &mut Found) -> Result<usize, Halt> {
        if let skipped @ 1.. = self.skipping.min(bytes.len()) {
            self.skipping -= skipped;
            return Ok(skipped);
        }
        let header = Header::parse(bytes.first_chunk().ok_or(Halt::Hungry)?);
        let was_lost = std::mem::replace(&mut self.is_lost, header.is_none());
        let Some(header) = header else {
            found.contents.unread += u64::from(!was_lost);
            return Ok(1 + bytes[1..].iter().take_while(|&&byte| byte != SYNC[0]).count());
        };
        if header.data_type != ARINC429_FORMAT_0 {
            self.skipping = header.length;
            return Ok(0);
        }
        let body = bytes.get(header.data.0..header.length).ok_or(Halt::Hungry)?;
        let holds_its_count = header.data.1 >= 4 && 4 + 8 * number(&body[..2]) as usize <= header.data.1;
        if holds_its_count && (header.checksum_width == 0 || sum_is_right(body, header.checksum_width)) {
            self.words(&header, &body[..header.data.1], found)?;
        } else {
            found.contents.unread += 1;
        }
        Ok(header.length)
    }

    fn finish(&mut self, rest: &[u8], found: &mut Found) -> Result<(), Halt> {
        found.contents.cut_off |= self.skipping > 0 || !rest.is_empty() && !self.is_lost;
        if let Some(header) = rest.first_chunk().and_then(Header::parse) {
            self.words(&header, rest.get(header.data.0..).unwrap_or_default(), found)?;
        }
        match self.interfaces.is_empty() {
            true => Err(Halt::Refused(Refusal::new(
                Reason::Unsupported,
                "this Chapter 10 recording has no ARINC 429 word, and only those are read",
            ))),
            false => Ok(()),
        }
    }
}
