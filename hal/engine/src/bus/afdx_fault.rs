//! The faults that only an AFDX frame has. They act after shaping and numbering.

use std::any::Any;
use std::net::Ipv4Addr;

use avbus_afdx::{Frame, SequenceNumber, VirtualLink, size, view};
use avbus_icd::{Nanos, Refusal, Value, suggest};

use super::afdx_carrier::Networks;
use crate::{Argument, Carrier, Flight, Hold, WireFault};

/// From an Ethernet header with its FCS, to a jumbo frame.
pub(super) const LENGTHS: std::ops::RangeInclusive<usize> = 18..=9018;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Deed {
    Drop,
    Repeat,
    Swap,
}

pub(super) enum FrameFault {
    Jump(u8),
    Stuck,
    Reset,
    /// The lane that is late, and by how much.
    Skew(usize, Nanos),
    /// With the FCS.
    Length(usize),
    SwapNetworks,
    Header(view::Field, u64),
    IpChecksum,
    /// What happens to which fragment, counting from 1, on a VL of this Lmax.
    Fragment(Deed, usize, usize),
    Fcs,
}

impl FrameFault {
    pub fn parse(argument: Argument<'_>, lmax: usize) -> Option<Result<Self, Refusal>> {
        let plain = |fault| argument.none().map(|()| fault);
        Some(match argument.kind {
            "sn-jump" => argument.whole("a number of steps", -254..=254).and_then(|steps| match steps {
                0 => Err(argument.refuse("a number of steps other than 0")),
                _ => Ok(Self::Jump(steps.rem_euclid(255) as u8)),
            }),
            "sn-stuck" => plain(Self::Stuck),
            "sn-reset" => plain(Self::Reset),
            "skew" => {
                let (late, time) =
                    argument.text().strip_prefix('-').map_or((1, argument.text()), |time| (0, time));
                Argument { value: Some(time), ..argument }
                    .duration(Argument::LONGEST_DELAY)
                    .map(|skew| Self::Skew(late, skew))
            }
            "length" => argument
                .whole("a frame's bytes with its FCS", *LENGTHS.start() as i128..=*LENGTHS.end() as i128)
                .map(|length| Self::Length(length as usize)),
            "swap-networks" => plain(Self::SwapNetworks),
            "header" => header(argument),
            "ip-checksum" => plain(Self::IpChecksum),
            "fragment" => fragment(argument, lmax),
            "fcs" => plain(Self::Fcs),
            _ => return None,
        })
    }

    /// On both sides of each limit of a VL.
    pub fn telling(link: VirtualLink) -> Vec<(&'static str, Option<String>)> {
        let micros = |time: Nanos| format!("{}us", time / 1000);
        let (inside, outside) = (micros(link.skew_max * 9 / 10), micros(link.skew_max * 11 / 10));
        let bags = [
            link.bag.saturating_sub(link.max_jitter),
            link.bag.saturating_sub(2 * link.max_jitter).max(link.bag / 4),
        ];
        let arguments: [(_, Vec<String>); 6] = [
            // A receiver takes the next number and the one after that.
            ("sn-jump", ["1", "2", "128"].map(Into::into).into()),
            ("skew", vec![inside.clone(), format!("-{inside}"), outside.clone(), format!("-{outside}")]),
            ("bag", bags.map(micros).into()),
            ("length", [link.lmax + 1, size::FRAME.start() - 1].map(|length| length.to_string()).into()),
            ("header", ["ttl:0", "source-ip:10.255.255.254", "destination-port:9"].map(Into::into).into()),
            ("fragment", ["drop:1", "drop:2", "repeat:1", "swap:1"].map(Into::into).into()),
        ];
        let plain = ["sn-stuck", "sn-reset", "swap-networks", "ip-checksum", "fcs"].map(|kind| (kind, None));
        let others =
            arguments.into_iter().flat_map(|(kind, all)| all.into_iter().map(move |one| (kind, Some(one))));
        plain.into_iter().chain(others).collect()
    }

    fn harm(&self, flight: &mut Flight<'_>, networks: &mut Networks) -> Option<()> {
        let number = view::number(flight.bytes);
        match *self {
            Self::Jump(steps) => view::set_number(flight.bytes, number?.ahead(steps)),
            Self::Stuck => {
                let last = networks.numbers(flight)?.last?;
                view::set_number(flight.bytes, last);
            }
            Self::Reset => {
                let (numbers, number) = (networks.numbers(flight)?, number?);
                numbers.resetting[0] = true;
                // Once for a run of hits, and then the count goes on from there.
                if !numbers.resetting[1] {
                    numbers.shift = SequenceNumber(numbers.shift).steps_after(number);
                    view::set_number(flight.bytes, SequenceNumber::RESET);
                }
            }
            Self::Skew(late, skew) => flight.time += if flight.lane == late { skew } else { 0 },
            Self::Length(length) => view::resize(flight.bytes, length),
            Self::SwapNetworks => flight.lane = 1 - flight.lane,
            Self::Header(field, value) => view::set(flight.bytes, field, value),
            Self::IpChecksum => view::spoil_checksum(flight.bytes),
            Self::Fcs => flight.damaged = true,
            Self::Fragment(deed, wanted, _) => {
                let (offset, length) = Frame::parse(flight.bytes)
                    .map(|frame| (frame.header.fragment_offset, frame.data.len()))
                    .ok()?;
                let numbers = networks.numbers(flight)?;
                if offset == 0 {
                    numbers.fragment_size = length;
                }
                match deed {
                    _ if usize::from(offset).div_ceil(numbers.fragment_size.max(1)) + 1 != wanted => {}
                    Deed::Drop => flight.copies = 0,
                    Deed::Repeat => flight.copies = flight.copies.saturating_mul(2),
                    Deed::Swap => flight.hold = Some(Hold::NextPacket),
                }
            }
        }
        Some(())
    }
}

fn header(argument: Argument<'_>) -> Result<FrameFault, Refusal> {
    let names = || view::FIELDS.iter().map(|field| field.name);
    let (name, text) = argument.text().split_once(':').unwrap_or((argument.text(), ""));
    let name = name.to_lowercase().replace('_', "-");
    let field = view::FIELDS.iter().find(|field| field.name == name);
    let field = field.ok_or_else(|| argument.refuse("FIELD:VALUE").hint(suggest(&name, names())))?;
    let value = match (Value::parse_number(text), text.parse::<Ipv4Addr>()) {
        (Some(Value::Int(number)), _) => u64::try_from(number).ok(),
        (_, Ok(address)) => Some(address.to_bits().into()),
        _ => u64::from_str_radix(&text.replace(':', ""), 16).ok().filter(|_| text.contains(':')),
    };
    let value = value.filter(|value| value >> (8 * field.bytes) == 0);
    let takes = || argument.refuse(&format!("for {name} a number or an address of {} bytes", field.bytes));
    value.map(|value| FrameFault::Header(*field, value)).ok_or_else(takes)
}

fn fragment(argument: Argument<'_>, lmax: usize) -> Result<FrameFault, Refusal> {
    let parsed = argument.text().split_once(':').and_then(|(deed, number)| {
        let deeds = [("drop", Deed::Drop), ("repeat", Deed::Repeat), ("swap", Deed::Swap)];
        let (_, deed) = deeds.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(deed))?;
        Some(FrameFault::Fragment(
            deed,
            number.parse().ok().filter(|number| (1..=1000).contains(number))?,
            lmax,
        ))
    });
    parsed.ok_or_else(|| argument.refuse("drop:N, repeat:N or swap:N, counting fragments from 1"))
}

impl WireFault for FrameFault {
    fn apply(&self, flight: &mut Flight<'_>, carrier: &mut dyn Carrier) {
        (carrier as &mut dyn Any).downcast_mut().and_then(|networks| self.harm(flight, networks));
    }

    fn suits(&self, size: usize) -> bool {
        let Self::Fragment(deed, wanted, lmax) = *self else { return true };
        size::frames(size, lmax).count() >= (wanted + usize::from(deed == Deed::Swap)).max(2)
    }

    fn length(&self) -> Option<usize> {
        if let Self::Length(length) = self { Some(length - size::FCS) } else { None }
    }

    fn needs_both_lanes(&self) -> bool {
        matches!(self, Self::Skew(..) | Self::SwapNetworks)
    }
}
