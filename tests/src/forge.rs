//! Frames and capture files, made byte by byte with none of avbus's own code.

/// A frame of VL 100 in the example ICD, as a sender would have it, and when it was captured.
#[derive(Clone)]
pub struct Forged {
    /// In microseconds.
    pub time: u64,
    /// From the destination address to the sequence number.
    pub bytes: Vec<u8>,
    /// How many bytes the capture left off.
    pub cut: usize,
}

impl Forged {
    /// `network` is 0 or 1, and `data` follows the IP header.
    pub fn with_data(time: u64, network: u8, number: u8, data: &[u8]) -> Self {
        let length = (20 + data.len() as u16).to_be_bytes();
        let mac = [3, 0, 0, 0, 0, 100, 2, 0, 0, 1, 1, 0x20 << network, 8, 0];
        let ip = [0x45, 0, length[0], length[1], 0, 0, 0, 0, 1, 17, 0, 0, 10, 1, 1, 1, 224, 224, 0, 100];
        let mut bytes = [&mac[..], &ip, data].concat();
        bytes.resize(bytes.len().max(59), 0);
        bytes.push(number);
        Self { time, bytes, cut: 0 }.with_ip_checksum()
    }

    /// The same with a message in UDP.
    pub fn new(time: u64, network: u8, number: u8, message: &[u8]) -> Self {
        let udp = [10_000, 20_000, 8 + message.len() as u16, 0].map(u16::to_be_bytes);
        Self::with_data(time, network, number, &[udp.as_flattened(), message].concat())
    }

    /// Changes one byte, and keeps the IP checksum right.
    pub fn with(mut self, at: usize, byte: u8) -> Self {
        self.bytes[at] = byte;
        self.with_ip_checksum()
    }

    fn with_ip_checksum(mut self) -> Self {
        self.bytes[24..26].fill(0);
        let sum: u32 =
            self.bytes[14..34].chunks(2).map(|pair| u32::from(pair[0]) << 8 | u32::from(pair[1])).sum();
        self.bytes[24..26].copy_from_slice(&(!((sum + (sum >> 16)) as u16)).to_be_bytes());
        self
    }

    /// Appends its FCS.
    pub fn add_fcs(&mut self) {
        let bit = |crc: u32, _| crc >> 1 ^ if crc & 1 == 1 { 0xEDB8_8320 } else { 0 };
        let crc = self.bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), bit));
        self.bytes.extend((!crc).to_le_bytes());
    }
}

/// A classic pcap file of Ethernet frames.
pub fn pcap(frames: &[Forged]) -> Vec<u8> {
    let mut file: Vec<_> =
        [0xA1B2_C3D4, 0x0004_0002, 0, 0, 65_535, 1].into_iter().flat_map(u32::to_le_bytes).collect();
    for Forged { time, bytes, cut } in frames {
        let kept = bytes.len() - cut;
        let header = [1_700_000_000 + time / 1_000_000, time % 1_000_000, kept as u64, bytes.len() as u64];
        file.extend(
            header
                .into_iter()
                .flat_map(|field| (field as u32).to_le_bytes())
                .chain(bytes[..kept].iter().copied()),
        );
    }
    file
}

/// A pcapng file with an interface for every other frame, whose clocks count in steps of 10^-`digits` s.
pub fn pcapng(frames: &[Forged], digits: u8) -> Vec<u8> {
    let block = |kind: u32, fields: &[u32], data: &[u8]| {
        let mut body: Vec<_> =
            fields.iter().flat_map(|field| field.to_le_bytes()).chain(data.iter().copied()).collect();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = (body.len() as u32 + 12).to_le_bytes();
        [&kind.to_le_bytes(), &length, &body[..], &length].concat()
    };
    let interface = block(1, &[1, 0, 0x0001_0009, digits.into(), 0], &[]);
    let mut file = [block(0x0A0D_0D0A, &[0x1A2B_3C4D, 1, !0, !0], &[]), interface.repeat(2)].concat();
    for (place, Forged { time, bytes, cut }) in (0..).zip(frames) {
        let (ticks, kept) = (time * 10u64.pow(digits.into()) / 1_000_000, bytes.len() - cut);
        let fields = [place % 2, ticks >> 32, ticks, kept as u64, bytes.len() as u64];
        file.extend(block(6, &fields.map(|field| field as u32), &bytes[..kept]));
    }
    file
}
