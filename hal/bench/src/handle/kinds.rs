//! Which faults each type of handle offers.

use std::{ops::Deref, time::Duration};

use avbus_engine::Effect;
use avbus_icd::{Reason, Refusal, Status};

use super::value::Numeric;
use super::{Bus, Fault, Link, Message, Node, Param, ParamValue, Sut, Tx};
use crate::Result;

/// A bus, link or message that is known to be AFDX, and so offers the faults of frames. In a
/// [generated tree](crate::typed) it derefs to its handle `H`.
///
/// It has none of ARINC 429's:
/// ```compile_fail,E0599
/// fn test(bench: &avbus::Bench) -> avbus::Result<avbus::Fault> {
///     Ok(bench.tx_message("FIRE")?.afdx()?.parity())
/// }
/// ```
#[derive(Clone)]
pub struct AfdxPart<H = ()>(Node, H);

/// A bus or message that is known to be ARINC 429, and so offers the faults of words. Bits count from 1.
#[derive(Clone)]
pub struct Arinc429Part<H = ()>(Node, H);

/// A bus or message that is known to be on a socket bus, and so offers the faults of its link and its header.
#[derive(Clone)]
pub struct SocketPart<H = ()>(Node, H);

fn time(duration: Duration) -> String {
    format!("{}ns", duration.as_nanos())
}

/// Each line is a method, the kind that it makes, and what would follow the `=` on a command line.
macro_rules! faults {
    ($($(#[$doc:meta])* $method:ident($($name:ident: $type:ty),*) => $kind:literal $(= $argument:expr)?;)*) => {$(
        $(#[$doc])*
        pub fn $method(&self, $($name: $type),*) -> Fault {
            self.0.named_fault($kind, None$(.or(Some($argument.to_string())))?)
        }
    )*};
}

impl<T: ParamValue> Param<T, Tx> {
    faults! {
        /// A fault by which its field has these bits, whatever they spell.
        force_raw(bits: u64) => "force-raw" = bits;
        /// A fault by which it keeps the value that was last sent.
        freeze() => "freeze";
        /// A fault that inverts one bit of its field, counting from 0 at the lowest.
        flip(bit: u8) => "flip" = bit;
        /// A fault by which it has this status, whatever it is set to.
        force_status(status: Status) => "status" = status;
    }
}

impl<T: Numeric> Param<T, Tx> {
    faults! {
        /// A fault that adds to it.
        bias(offset: f64) => "bias" = offset;
        /// A fault that adds more to it each second.
        drift(per_second: f64) => "drift" = per_second;
        /// A fault that multiplies it.
        gain(factor: f64) => "gain" = factor;
        /// A fault that adds or takes away up to `most`, by chance.
        noise(most: f64) => "noise" = most;
    }
}

macro_rules! breakable {
    ($($handle:ty),*) => {$(
        impl $handle {
            /// A fault by which its sender falls silent. No sequence number is used up, and nothing piles up.
            pub fn stop(&self) -> Fault {
                self.0.fault(Effect::Stop)
            }

            /// A fault by which its messages are lost on the way. Their sequence numbers are used up.
            pub fn drop_messages(&self) -> Fault {
                self.0.fault(Effect::Drop)
            }

            faults! {
                /// A fault by which its payloads stay as last sent, counters too.
                freeze() => "freeze";
                /// A fault by which every parameter that can has this status.
                force_status(status: Status) => "status" = status;
                /// A fault by which its messages leave later.
                delay(by: Duration) => "delay" = time(by);
                /// A fault by which each leaves up to `most` later, by chance.
                jitter(most: Duration) => "jitter" = time(most);
                /// A fault by which each leaves twice.
                duplicate() => "duplicate";
                /// A fault by which each changes places with the next.
                reorder() => "reorder";
                /// A fault that inverts one bit of each, after parity and CRCs.
                corrupt() => "corrupt";
                /// A fault by which its periodic messages have this period.
                period(period: Duration) => "period" = time(period);
                /// A fault that sends extra messages between the scheduled ones.
                spurious() => "spurious";
                /// A fault that floods the bus with its messages at the line rate.
                babble() => "babble";
                /// The same with so many frames or words a second.
                babble_at(rate: f64) => "babble" = rate;
            }

            /// A fault by its name and argument, such as one that a bus type of your own provides.
            pub fn custom_fault(&self, kind: &str, argument: Option<&str>) -> Fault {
                self.0.named_fault(kind, argument.map(Into::into))
            }
        }
    )*};
}

breakable!(Sut, Bus<Tx>, Link, Message<Tx>);

impl Node {
    fn on(&self, bus_type: &str) -> Result<Self> {
        if self.resolved.bus_type.as_deref() != Some(bus_type) {
            let article = if bus_type.starts_with('a') { "an" } else { "a" };
            let message = format!("{} is not on {article} {bus_type} bus", self.resolved.path);
            return Err(Refusal::new(Reason::WrongType, message).into());
        }
        Ok(self.clone())
    }
}

macro_rules! narrowing {
    ($method:ident -> $part:ident: $($handle:ty),*) => {$(
        impl $handle {
            /// The faults that only this type of bus has. Fails if it is on another.
            pub fn $method(&self) -> Result<$part> {
                self.0.on(stringify!($method)).map(|node| $part(node, ()))
            }
        }

        /// For generated handles, which know the type of their bus.
        #[doc(hidden)]
        impl From<$handle> for $part<$handle> {
            fn from(handle: $handle) -> Self {
                Self(handle.0.clone(), handle)
            }
        }
    )*

        impl<H> Deref for $part<H> {
            type Target = H;

            fn deref(&self) -> &H {
                &self.1
            }
        }
    };
}

narrowing!(afdx -> AfdxPart: Bus<Tx>, Link, Message<Tx>);
narrowing!(arinc429 -> Arinc429Part: Bus<Tx>, Message<Tx>);
narrowing!(socket -> SocketPart: Bus<Tx>, Message<Tx>);

impl<H> AfdxPart<H> {
    faults! {
        /// Sequence numbers are so many steps ahead, or behind.
        sn_jump(steps: i16) => "sn-jump" = steps;
        /// The last sequence number is repeated.
        sn_stuck() => "sn-stuck";
        /// Numbering starts again at 0.
        sn_reset() => "sn-reset";
        /// B is later than A.
        skew(by: Duration) => "skew" = time(by);
        /// A is later than B.
        skew_back(by: Duration) => "skew" = format!("-{}", time(by));
        /// Frames are this far apart, whatever the BAG.
        bag(spacing: Duration) => "bag" = time(spacing);
        /// Frames have this many bytes, with the FCS.
        length(bytes: usize) => "length" = bytes;
        /// Each copy leaves by the other port.
        swap_networks() => "swap-networks";
        /// B's payload differs from A's.
        diverge() => "diverge";
        /// A header field, such as `ttl`, has this value.
        header(field: &str, value: u64) => "header" = format!("{field}:{value}");
        /// The IP checksum is wrong.
        ip_checksum() => "ip-checksum";
        /// This fragment is lost, counting from 1.
        drop_fragment(nth: u16) => "fragment" = format!("drop:{nth}");
        /// This fragment leaves twice.
        repeat_fragment(nth: u16) => "fragment" = format!("repeat:{nth}");
        /// This fragment changes places with the next.
        swap_fragment(nth: u16) => "fragment" = format!("swap:{nth}");
        /// The FCS is wrong.
        fcs() => "fcs";
    }
}

impl<H> Arinc429Part<H> {
    faults! {
        /// Words have even parity.
        parity() => "parity";
        /// Words have this label, such as `0o203`.
        label(label: u8) => "label" = format!("{label:03o}");
        /// Words have this SDI.
        sdi(sdi: u8) => "sdi" = sdi;
        /// Words are cut off, or filled with zeros, to this many bits.
        bits(length: u8) => "bits" = length;
        /// Words come this many bit times after another.
        gap(bit_times: u8) => "gap" = bit_times;
        /// Words are sent at this many bit/s.
        rate(bit_rate: u32) => "rate" = bit_rate;
        /// This bit does not return to null.
        coding(bit: u8) => "coding" = bit;
        /// This bit has no pulse.
        missing_pulse(bit: u8) => "missing-pulse" = bit;
        /// Every bit is inverted, as when wires A and B are crossed.
        swap_legs() => "swap-legs";
        /// The line is high in place of each word.
        stuck_high() => "stuck" = "high";
        /// The line is low in place of each word.
        stuck_low() => "stuck" = "low";
    }
}

impl<H> SocketPart<H> {
    faults! {
        /// The connection is closed, and none is made meanwhile.
        disconnect() => "disconnect";
        /// The connection stays open, and the bench neither sends nor reads.
        stall() => "stall";
        /// The header's `id`, `length`, `sync` or `counter` has this value.
        header(field: &str, value: u64) => "header" = format!("{field}:{value}");
        /// Messages are cut off, or filled with zeros, to this many bytes with their header.
        length(bytes: usize) => "length" = bytes;
    }
}
