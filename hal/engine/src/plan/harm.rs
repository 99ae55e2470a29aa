//! What each kind of fault does to each message, from its name and its argument.

use std::sync::Arc;

use avbus_icd::time::{self, SECOND};
use avbus_icd::{Lanes, MessageId, Nanos, Param, Reason, Refusal, Status, Value};

use crate::fault::{Edit, Harm, TimingFault};
use crate::{Argument, Config, Effect};

/// The kinds that act on parameters alone.
pub(super) const ON_PARAMS: &[&str] = &["force", "force-raw", "bias", "drift", "gain", "noise", "flip"];
/// The kinds that act on parameters and on all above them.
pub(super) const ON_ANYTHING: &[&str] = &["freeze", "status"];

/// What a fault does to a parameter.
pub(super) fn edit(effect: &Effect, argument: Argument<'_>, param: &Param) -> Result<Edit, Refusal> {
    let cannot = |why: &str| {
        Refusal::new(Reason::WrongType, format!("`{}` cannot act on {}: {why}", argument.kind, param.name))
    };
    let number = || if param.is_numeric() { argument.number() } else { Err(cannot("it is no number")) };
    let width = || param.layout.bit_count().ok_or_else(|| cannot("it is no field of up to 64 bits"));
    Ok(match (effect, argument.kind) {
        (Effect::Force(value), _) => {
            Edit::Force(param.encode(value).map_err(|refusal| match refusal.reason {
                Reason::OutOfRange if param.min.or(param.max).is_some() => {
                    let hint = format!(
                        "{}; `--force-raw` goes past `min` and `max`",
                        refusal.hint.clone().unwrap_or_default()
                    );
                    refusal.hint(hint)
                }
                _ => refusal,
            })?)
        }
        (_, "force-raw") => {
            let width = width()?;
            Edit::Bits(argument.whole("a raw number", -(1 << (width - 1))..=(1 << width) - 1)? as u64)
        }
        (_, "flip") => Edit::Flip(argument.whole("a bit of the field", 0..=i128::from(width()?) - 1)? as u32),
        (_, "bias") => Edit::Bias(number()?),
        (_, "drift") => Edit::Drift(number()?),
        (_, "gain") => Edit::Gain(number()?),
        (_, "noise") => Edit::Noise(number()?),
        (_, "status") => match argument.text().parse()? {
            status if can_say(param, status) => Edit::Status(status),
            status => return Err(cannot(&format!("its message has no way to say {status}"))),
        },
        (_, "freeze") => argument.none().map(|()| Edit::Freeze)?,
        _ => return Err(argument.refuse("a value")),
    })
}

fn can_say(param: &Param, status: Status) -> bool {
    let layout = &param.layout;
    layout.status_byte.is_some() || layout.word.is_some() && layout.can_say(status)
}

impl Config {
    /// What a fault does to a whole message, and on which lanes. There is nothing if it does not suit the message.
    pub(super) fn harm(
        &self,
        id: MessageId,
        argument: Argument<'_>,
    ) -> Result<Option<(Harm, Lanes)>, Refusal> {
        let (bus, bus_type, message) = (&self.icd[id.0], &self.buses[id.0.0].bus_type, &self.icd[id]);
        let harm = match argument.kind {
            "freeze" => Some(argument.none().map(|()| Harm::Freeze)?),
            "corrupt" => Some(argument.none().map(|()| Harm::Corrupt)?),
            "spurious" => Some(argument.none().map(|()| Harm::Spurious)?),
            "period" => match (
                argument.duration(time::LONGEST)?,
                message.period.map(|_| bus_type.line_time(bus, id.1)),
            ) {
                (period, Some(least)) if period < least => {
                    return Err(argument.refuse(&format!(
                        "at least the {} that {} takes on the line",
                        time::show(least),
                        message.name
                    )));
                }
                (period, least) => least.map(|_| Harm::Period(period)),
            },
            "babble" => Some(Harm::Babble(babble_interval(argument, bus_type.line_time(bus, id.1))?)),
            "status" => {
                let status = argument.text().parse()?;
                let able = (0..message.params.len()).filter(|&at| can_say(&message.params[at], status));
                Some(Vec::from_iter(able.map(|at| (at, Edit::Status(status)))))
                    .filter(|edits| !edits.is_empty())
                    .map(Harm::Edit)
            }
            "bag" => {
                let spacing = argument.duration(SECOND)?;
                bus_type.least_spacing(bus, id.1).map(|least| Harm::Spacing(spacing, least))
            }
            "diverge" => {
                argument.none()?;
                // A parameter, so that any CRC can stay right. Failing one, any bit will do.
                let plain = message
                    .params
                    .iter()
                    .position(|param| param.auto.is_none() && param.layout.bit_count().is_some());
                let harm = plain.map_or(Harm::Corrupt, |at| Harm::Edit(vec![(at, Edit::Flip(0))]));
                return Ok((message.lanes == Lanes::ALL).then_some((harm, Lanes::only(1))));
            }
            "skew" if message.lanes != Lanes::ALL => None,
            _ => match any_traffic(argument)? {
                Some(harm) => Some(harm),
                None => bus_type
                    .fault(bus, id.1, argument)
                    .transpose()?
                    .filter(|fault| fault.suits(message.size))
                    .map(Harm::Wire),
            },
        };
        Ok(harm.map(|harm| (harm, Lanes::ALL)))
    }
}

/// The kinds that need to know nothing about a message.
pub(super) fn any_traffic(argument: Argument<'_>) -> Result<Option<Harm>, Refusal> {
    let fault = match argument.kind {
        "stop" => return argument.none().map(|()| Some(Harm::Stop)),
        "drop" => return argument.none().map(|()| Some(Harm::Drop)),
        "delay" => TimingFault::Delay(argument.duration(Argument::LONGEST_DELAY)?),
        "jitter" => TimingFault::Jitter(argument.duration(Argument::LONGEST_DELAY)?),
        "duplicate" => argument.none().map(|()| TimingFault::Duplicate)?,
        "reorder" => argument.none().map(|()| TimingFault::Reorder)?,
        _ => return Ok(None),
    };
    Ok(Some(Harm::Wire(Arc::new(fault))))
}

fn babble_interval(argument: Argument<'_>, line_time: Nanos) -> Result<Option<Nanos>, Refusal> {
    let line_rate = SECOND / line_time.max(1);
    match (argument.value, &*argument.text().to_lowercase()) {
        (None, _) => Ok(Some(0)),
        (_, "max") => Ok(None),
        (_, text) => match Value::parse_number(text).and_then(|rate| rate.as_f64()) {
            Some(rate) if (0.001..=line_rate as f64).contains(&rate) => {
                Ok(Some((SECOND as f64 / rate) as Nanos))
            }
            _ => Err(argument.refuse(&format!("`max`, or a rate up to the line's {line_rate} a second"))),
        },
    }
}
