//! Working out which messages a fault can hit, and refusing one that the bench cannot make.

use std::collections::{BTreeMap, BTreeSet};

use avbus_icd::{Element, Kind, Lanes, MessageId, Reason, Refusal, Value, time};

use crate::fault::{Aim, Harm, PlannedFault};
use crate::{Config, Effect, FaultSpec, Side, Target};

const ABOVE_PARAMS: &[Kind] = &[Kind::Sut, Kind::Bus, Kind::Link, Kind::Message];

impl Config {
    pub(super) fn plan_fault(&self, spec: &FaultSpec) -> Result<PlannedFault, Refusal> {
        check_trigger(spec)?;
        let kinds = if matches!(spec.effect, Effect::Force(_)) { &[Kind::Param] } else { ABOVE_PARAMS };
        let elements = self.elements(&spec.target, kinds, Some(Side::Tx), true)?;
        let target = match (&spec.target, &elements[..]) {
            (Target::Path(glob), [_, _, ..]) => glob.clone(),
            _ => self.icd.path(elements[0]),
        };

        let harms = match &spec.effect {
            Effect::Force(value) => self.forces(&elements, value)?,
            _ => self.message_harms(spec, &elements)?,
        };
        if harms.is_empty() {
            let message = format!("no bus of {target} has the fault `{}`", spec.effect.kind());
            return Err(Refusal::new(Reason::Unsupported, message));
        }
        let aim = |(message, harm)| {
            Some(Aim { message, lanes: self.lanes(message, spec.network.as_deref())?, harm })
        };
        let aims: Vec<_> = harms.into_iter().filter_map(aim).collect();
        if aims.is_empty() {
            let network = spec.network.as_deref().unwrap_or_default();
            return Err(Refusal::new(
                Reason::Unsupported,
                format!("this bench sends nothing of {target} on network {network}"),
            )
            .hint("only AFDX has networks, A and B; both the VL and the port must use the one named"));
        }
        aims.iter().try_for_each(|aim| self.check_driver(aim.message, spec.effect.kind()))?;

        let mut what = format!("{} {target}", spec.effect.kind());
        what.extend(spec.effect.argument().map(|argument| format!("={argument}")));
        what.extend(spec.network.iter().map(|network| format!(" on network {}", network.to_uppercase())));
        let affects = aims.iter().map(|aim| self.icd.path(Element::Message(aim.message))).collect();
        Ok(PlannedFault { spec: spec.clone(), what, affects, aims })
    }

    fn forces(&self, params: &[Element], value: &Value) -> Result<Vec<(MessageId, Harm)>, Refusal> {
        let mut forced = BTreeMap::<_, Vec<_>>::new();
        for id in params.iter().filter_map(|element| element.as_param()) {
            forced.entry(id.0).or_default().push((id.1, self.icd[id].encode(value)?));
        }
        Ok(forced.into_iter().map(|(message, params)| (message, Harm::Force(params))).collect())
    }

    fn message_harms(
        &self,
        spec: &FaultSpec,
        elements: &[Element],
    ) -> Result<Vec<(MessageId, Harm)>, Refusal> {
        let messages = elements.iter().flat_map(|&element| self.icd.messages(element));
        let sent: BTreeSet<_> = messages.filter(|&message| self.side(message) == Side::Tx).collect();
        let harm = |message: MessageId| match &spec.effect {
            Effect::Other { kind, argument } => {
                Some(self.buses[message.0.0].bus_type.fault(kind, argument.as_deref())?.map(Harm::Wire))
            }
            // The other network goes on, and so must the numbering.
            Effect::Stop if spec.network.is_none() => Some(Ok(Harm::Stop)),
            _ => Some(Ok(Harm::Drop)),
        };
        sent.into_iter().filter_map(|message| Some(harm(message)?.map(|harm| (message, harm)))).collect()
    }

    /// The lanes that a fault acts on, unless `network` does not carry the message.
    fn lanes(&self, message: MessageId, network: Option<&str>) -> Option<Lanes> {
        let Some(network) = network else { return Some(Lanes::ALL) };
        let names = self.icd[message.0].lanes;
        let lane = names.iter().position(|name| !name.is_empty() && name.eq_ignore_ascii_case(network))?;
        let connected = self.is_off(message.0) || self.buses[message.0.0].traits.lanes.contains(lane);
        (connected && self.icd[message].lanes.contains(lane)).then_some(Lanes::only(lane))
    }

    fn check_driver(&self, message: MessageId, kind: &str) -> Result<(), Refusal> {
        let bus = &self.buses[message.0.0];
        match bus.traits.refuses.iter().find(|(refused, _)| *refused == kind) {
            Some((_, reason)) => {
                Err(Refusal::new(Reason::Unsupported, format!("{} cannot do `{kind}`: {reason}", bus.port)))
            }
            None => Ok(()),
        }
    }
}

fn check_trigger(spec: &FaultSpec) -> Result<(), Refusal> {
    time::checked(spec.after.max(spec.duration.unwrap_or(0)))?;
    let message = if [spec.duration, spec.count, spec.every].contains(&Some(0)) {
        "a fault's `--for`, `--count` and `--every` cannot be zero"
    } else if spec.probability.is_some_and(|chance| !(chance > 0.0 && chance <= 1.0)) {
        "a probability is above 0, and 1 at most"
    } else if spec.name.as_ref().is_some_and(|name| name.is_empty() || Value::parse_number(name).is_some()) {
        "a fault's name cannot be empty or a number, which would be taken for an id"
    } else {
        return Ok(());
    };
    Err(Refusal::new(Reason::OutOfRange, message))
}
