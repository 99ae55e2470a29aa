//! Working out which messages a fault can hit, and refusing one that the bench cannot make.

use std::collections::{BTreeMap, BTreeSet};

use avbus_icd::{BusId, Element, Kind, Lanes, MessageId, Reason, Refusal, Value, time};

use super::harm::{ON_ANYTHING, ON_PARAMS, any_traffic, edit};
use crate::fault::{Aim, Harm, PlannedFault};
use crate::forward::UNKNOWN;
use crate::{Argument, Config, FaultSpec, PortTraits, Target};

const LEVELS: &[Kind] = &[Kind::Sut, Kind::Bus, Kind::Link, Kind::Message, Kind::Param];

/// What a fault does to one message, and on which lanes it can.
type Harmed = (MessageId, (Harm, Lanes));

impl Config {
    pub(super) fn plan_fault(&self, spec: &FaultSpec) -> Result<PlannedFault, Refusal> {
        check_trigger(spec)?;
        let (kind, value) = (spec.effect.kind(), spec.effect.argument());
        let elements = self.fault_targets(&spec.target, kind)?;
        let target = match (&spec.target, &elements[..]) {
            (Target::Path(glob), [_, _, ..]) => glob.clone(),
            _ => self.icd.path(elements[0]),
        };

        let argument = Argument { kind, value: value.as_deref() };
        let mut harms = self.harms(spec, argument, &elements)?;
        if harms.is_empty() {
            return Err(unsuited(kind, &target));
        }
        harms.retain(|&(message, _)| !self.exit(message).1.omits.contains(&message.1));
        if harms.is_empty() {
            return Err(Refusal::new(Reason::Unsupported, format!("its port does not carry {target}")));
        }
        let aim = |(message, (harm, lanes)): Harmed| {
            let lanes = self.lanes(message.0, spec.network.as_deref())?.and(lanes);
            (!lanes.and(self.icd[message].lanes).is_empty()).then(|| Aim::new(message, lanes, harm))
        };
        let mut aims: Vec<_> = harms.into_iter().filter_map(aim).collect();
        if aims.is_empty() {
            let network = spec.network.as_deref().unwrap_or_default();
            return Err(Refusal::new(
                Reason::Unsupported,
                format!("this bench sends nothing of {target} on network {network}"),
            )
            .hint("only AFDX has networks, A and B; both the VL and the port must use the one named"));
        }
        aims.iter().try_for_each(|aim| self.check_driver(aim, spec))?;

        let mut what = format!("{} {target}", spec.effect.kind());
        what.extend(spec.effect.argument().map(|argument| format!("={argument}")));
        what.extend(spec.network.iter().map(|network| format!(" on network {}", network.to_uppercase())));
        let affects = aims.iter().map(|aim| self.icd.path(Element::Message(aim.message))).collect();
        aims.extend(self.aims_at_unknown(spec, argument, &elements)?);
        aims.sort_by_key(|aim| aim.message);
        Ok(PlannedFault { spec: spec.clone(), what, affects, aims })
    }

    pub(super) fn fault_targets(&self, target: &Target, kind: &str) -> Result<Vec<Element>, Refusal> {
        let (above_params, params) = LEVELS.split_at(LEVELS.len() - 1);
        let levels = if ON_PARAMS.contains(&kind) {
            params
        } else if ON_ANYTHING.contains(&kind) {
            LEVELS
        } else {
            above_params
        };
        self.breakable(target, levels)
    }

    fn harms(
        &self,
        spec: &FaultSpec,
        argument: Argument<'_>,
        elements: &[Element],
    ) -> Result<Vec<Harmed>, Refusal> {
        let above_params = elements.iter().filter(|element| element.as_param().is_none());
        let messages = above_params.flat_map(|&element| self.icd.messages(element));
        let sent: BTreeSet<_> = messages.filter(|&message| self.passes(message)).collect();

        let mut edits = BTreeMap::<_, Vec<_>>::new();
        for id in elements.iter().filter_map(|element| element.as_param()).filter(|id| !sent.contains(&id.0))
        {
            edits.entry(id.0).or_default().push((id.1, edit(&spec.effect, argument, &self.icd[id])?));
        }
        let mut harms =
            Vec::from_iter(edits.into_iter().map(|(id, edits)| (id, (Harm::Edit(edits), Lanes::ALL))));
        for id in sent {
            harms.extend(self.harm(id, argument)?.map(|(harm, lanes)| (id, (narrowed(harm, spec), lanes))));
        }
        Ok(harms)
    }

    /// A fault on a whole bus in line hits the traffic that the ICD lacks too, if its kind needs no ICD.
    fn aims_at_unknown(
        &self,
        spec: &FaultSpec,
        argument: Argument<'_>,
        elements: &[Element],
    ) -> Result<Vec<Aim>, Refusal> {
        let is_whole = |&(id, _): &(BusId, _)| {
            let bus = Element::Bus(id);
            (self.is_in_line(id) || self.is_replayed(id))
                && elements.iter().any(|&element| element == bus || Some(element) == self.icd.parent(bus))
        };
        let mut aims = Vec::new();
        for (bus, _) in self.icd.buses().filter(is_whole) {
            let harm = any_traffic(argument)?.zip(self.lanes(bus, spec.network.as_deref()));
            aims.extend(
                harm.map(|(harm, lanes)| Aim::new(MessageId(bus, UNKNOWN), lanes, narrowed(harm, spec))),
            );
        }
        Ok(aims)
    }

    /// The lanes that `network` means, unless it is not connected.
    pub(super) fn lanes(&self, bus: BusId, network: Option<&str>) -> Option<Lanes> {
        let Some(network) = network else { return Some(Lanes::ALL) };
        let names = self.icd[bus].lanes;
        let lane = names.iter().position(|name| !name.is_empty() && name.eq_ignore_ascii_case(network))?;
        (self.is_off(bus) || self.buses[bus.0].traits.lanes.contains(lane)).then_some(Lanes::only(lane))
    }

    fn check_driver(&self, aim: &Aim, spec: &FaultSpec) -> Result<(), Refusal> {
        let (kind, (port, traits)) = (spec.effect.kind(), self.exit(aim.message));
        let (id, bus) = (aim.message.0, &self.buses[aim.message.0.0]);
        let refuse = |reason: &str| {
            Err(Refusal::new(Reason::Unsupported, format!("{port} cannot do `{kind}`: {reason}")))
        };
        let wire = if let Harm::Wire(fault) = &*aim.harm { Some(fault) } else { None };
        let needs_both = kind == "diverge" || wire.is_some_and(|fault| fault.needs_both_lanes());
        let in_line = (self.is_in_line(id) || self.is_replayed(id)).then_some(&*aim.harm);
        let how = if self.is_replayed(id) { "in a replay" } else { "in line" };
        let cut_at = || bus.bus_type.cut_at(&self.icd[id], aim.message.1);
        let astride = in_line.and_then(|harm| harm.needs_later_part(&self.icd[aim.message], cut_at()?));
        match traits.refuses.iter().find(|(refused, _)| *refused == kind) {
            Some((_, reason)) => refuse(reason),
            None if traits.whole_messages && spec.network.is_some() => {
                refuse("it carries each message once, on no network, so `--network` has no meaning")
            }
            None if in_line.is_some_and(|harm| harm.originates() || matches!(harm, Harm::Spacing(..))) => {
                refuse(&format!("{how}, the bench makes and shapes no messages"))
            }
            None if let Some(param) = astride => refuse(&format!(
                "{how}, it passes on each part of {} before it has the rest, on which {} depends",
                self.icd[aim.message].name, param.name
            )),
            None if needs_both && !self.is_off(id) && bus.traits.lanes != Lanes::ALL => {
                refuse("it has only one network")
            }
            None => wire.and_then(|fault| fault.length()).map_or(Ok(()), |length| fits(port, traits, length)),
        }
    }

    pub(super) fn check_length(&self, bus: BusId, length: usize) -> Result<(), Refusal> {
        self.buses[bus.0].ports().try_for_each(|(_, port, traits)| fits(port, traits, length))
    }
}

fn fits(port: &str, traits: &PortTraits, length: usize) -> Result<(), Refusal> {
    match &traits.lengths {
        Some((lengths, why)) if !lengths.contains(&length) => {
            Err(Refusal::new(Reason::Unsupported, format!("{port} cannot send that length: {why}")))
        }
        _ => Ok(()),
    }
}

/// Where the other network goes on, so must the numbering.
fn narrowed(harm: Harm, spec: &FaultSpec) -> Harm {
    if matches!(harm, Harm::Stop) && spec.network.is_some() { Harm::Drop } else { harm }
}

fn unsuited(kind: &str, target: &str) -> Refusal {
    let lack = match kind {
        "period" => "has a period",
        "status" => "can say that status",
        "fragment" => "has enough fragments",
        "diverge" | "skew" => "travels on two networks",
        _ => return Refusal::new(Reason::Unsupported, format!("no bus of {target} has the fault `{kind}`")),
    };
    Refusal::new(Reason::Unsupported, format!("`{kind}` cannot act on {target}: no message there {lack}"))
}

fn check_trigger(spec: &FaultSpec) -> Result<(), Refusal> {
    time::checked(spec.after.max(spec.duration.unwrap_or(0)))?;
    let message = if [spec.duration, spec.count, spec.every].contains(&Some(0)) {
        "a fault's `--for`, `--count` and `--every` cannot be zero"
    } else if spec.probability.is_some_and(|chance| !(chance > 0.0 && chance <= 1.0)) {
        "a probability is above 0, and 1 at most"
    } else if spec.armed && spec.when.is_some() {
        "a fault waits either for `--when` or, with `--arm`, for `trigger`"
    } else if spec.effect.kind() == "period" && (spec.every.is_some() || spec.probability.is_some()) {
        "a period holds for every message, so it has no `--every` or `--probability`"
    } else if ["period", "bag"].contains(&spec.effect.kind()) && spec.network.is_some() {
        "both networks share one schedule, so this fault has no `--network`"
    } else if spec.effect.kind() == "sn-reset" && spec.network.is_some() {
        "the two networks would stay out of step for good, so this fault has no `--network`"
    } else if spec.name.as_ref().is_some_and(|name| name.is_empty() || Value::parse_number(name).is_some()) {
        "a fault's name cannot be empty or a number, which would be taken for an id"
    } else {
        return Ok(());
    };
    Err(Refusal::new(Reason::OutOfRange, message))
}
