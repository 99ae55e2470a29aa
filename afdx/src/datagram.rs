//! A message with its UDP or ICMP header, and the frames that it is cut into.

use etherparse::{IcmpEchoHeader, Icmpv4Header, Icmpv4Slice, Icmpv4Type, UdpHeader, UdpHeaderSlice};

use crate::size::{self, UDP_HEADER};
use crate::{Header, SequenceNumber};

/// What stands before a message. Each takes eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// UDP, whose checksum AFDX does not use.
    Udp {
        /// The source port.
        source: u16,
        /// The destination port.
        destination: u16,
    },
    /// An ICMP echo, which is all that AFDX has of ICMP.
    Echo {
        /// Whether it is the reply, rather than the request.
        reply: bool,
        /// The identifier, which the reply repeats.
        id: u16,
        /// The sequence number, which the reply repeats.
        sequence: u16,
    },
}

/// What a receiver tells the messages for one address apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    /// The UDP destination port.
    Udp(u16),
    /// Echo requests.
    EchoRequest,
    /// Echo replies.
    EchoReply,
}

impl std::fmt::Display for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Udp(port) => write!(f, "UDP port {port}"),
            Self::EchoRequest => f.write_str("echo request"),
            Self::EchoReply => f.write_str("echo reply"),
        }
    }
}

impl Transport {
    /// Where it is delivered.
    pub const fn service(self) -> Service {
        match self {
            Self::Udp { destination, .. } => Service::Udp(destination),
            Self::Echo { reply: false, .. } => Service::EchoRequest,
            Self::Echo { reply: true, .. } => Service::EchoReply,
        }
    }
}

/// Why IP data is no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.reason())]
pub enum DatagramError {
    /// It is neither UDP nor an ICMP echo.
    Protocol,
    /// Its UDP length is not its length.
    Length,
    /// Its ICMP checksum is wrong.
    Checksum,
}

impl DatagramError {
    /// The error in a few words.
    pub const fn reason(self) -> &'static str {
        match self {
            Self::Protocol => "neither UDP nor an ICMP echo",
            Self::Length => "bad UDP length",
            Self::Checksum => "bad ICMP checksum",
        }
    }
}

/// A message with its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datagram<'a> {
    /// The header.
    pub transport: Transport,
    /// The message.
    pub payload: &'a [u8],
}

/// Which frame of a datagram to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// The id that the datagram's fragments share.
    pub identification: u16,
    /// Where in the datagram this one starts: at 0, or where the one before ended.
    pub offset: u16,
    /// The link's Lmax.
    pub lmax: usize,
    /// The frame's sequence number.
    pub number: SequenceNumber,
}

impl Cut {
    /// Where the next fragment of a message of `size` bytes starts, if there is one.
    pub fn next_offset(&self, size: usize) -> Option<u16> {
        let remaining = (UDP_HEADER + size).saturating_sub(self.offset.into());
        let taken = size::next_fragment(remaining, self.lmax);
        (taken < remaining).then_some(self.offset + taken as u16)
    }
}

impl<'a> Datagram<'a> {
    /// Checks and reads the whole IP data of a datagram.
    pub fn parse(protocol: u8, data: &'a [u8]) -> Result<Self, DatagramError> {
        let datagram = Self::start(protocol, data)?;
        match datagram.transport {
            Transport::Udp { .. } if Self::size(protocol, data) != Some(datagram.payload.len()) => {
                Err(DatagramError::Length)
            }
            Transport::Echo { .. } if datagram.header() != data[..UDP_HEADER] => Err(DatagramError::Checksum),
            _ => Ok(datagram),
        }
    }

    /// Reads the header from a first fragment, and as much of the message as that holds.
    pub fn start(protocol: u8, data: &'a [u8]) -> Result<Self, DatagramError> {
        let echo = |reply, IcmpEchoHeader { id, seq }| Transport::Echo { reply, id, sequence: seq };
        let transport = match protocol {
            Header::UDP => {
                let udp = UdpHeaderSlice::from_slice(data).map_err(|_| DatagramError::Length)?;
                Transport::Udp { source: udp.source_port(), destination: udp.destination_port() }
            }
            Header::ICMP => match Icmpv4Slice::from_slice(data).map(|icmp| icmp.icmp_type()) {
                Ok(Icmpv4Type::EchoRequest(header)) => echo(false, header),
                Ok(Icmpv4Type::EchoReply(header)) => echo(true, header),
                _ => return Err(DatagramError::Protocol),
            },
            _ => return Err(DatagramError::Protocol),
        };
        Ok(Self { transport, payload: &data[UDP_HEADER..] })
    }

    /// The size of the whole message, if its first fragment says so.
    pub fn size(protocol: u8, data: &[u8]) -> Option<usize> {
        let udp = UdpHeaderSlice::from_slice(data).ok().filter(|_| protocol == Header::UDP)?;
        usize::from(udp.length()).checked_sub(UDP_HEADER)
    }

    /// Writes one of its frames to `out`.
    ///
    /// # Panics
    /// If the offset is neither 0 nor from [`Cut::next_offset`].
    pub fn emit(&self, header: Header, cut: Cut, out: &mut Vec<u8>) {
        let next = cut.next_offset(self.payload.len());
        let (start, end) =
            (usize::from(cut.offset), next.map_or(UDP_HEADER + self.payload.len(), usize::from));
        let first = (start == 0).then(|| self.header());
        let data = &self.payload[start.saturating_sub(UDP_HEADER)..end - UDP_HEADER];
        let header = Header {
            protocol: if matches!(self.transport, Transport::Udp { .. }) {
                Header::UDP
            } else {
                Header::ICMP
            },
            identification: cut.identification,
            more_fragments: next.is_some(),
            fragment_offset: cut.offset,
            ..header
        };
        header.emit(&[first.as_slice().as_flattened(), data], cut.number, out);
    }

    fn header(&self) -> [u8; UDP_HEADER] {
        match self.transport {
            Transport::Udp { source: source_port, destination: destination_port } => {
                let length = (UDP_HEADER + self.payload.len()) as u16;
                UdpHeader { source_port, destination_port, length, checksum: 0 }.to_bytes()
            }
            Transport::Echo { reply, id, sequence } => {
                let kind = if reply { Icmpv4Type::EchoReply } else { Icmpv4Type::EchoRequest };
                let header =
                    Icmpv4Header::with_checksum(kind(IcmpEchoHeader { id, seq: sequence }), self.payload);
                header.to_bytes().first_chunk().copied().unwrap_or_default()
            }
        }
    }
}
