//! Buses of several SUTs that are one medium: an equal link or message is one element, under each SUT's names.

use std::collections::HashMap;

use crate::{
    Bus, BusId, Direction, Element, Icd, LinkId, Message, MessageId, Param, ParamId, Reason, Refusal, Schema,
};

/// Where the links and the messages of a bus are on the medium that it has joined.
#[derive(Debug, Default)]
pub struct Places {
    /// For each of its links.
    pub links: Vec<usize>,
    /// For each of its messages.
    pub messages: Vec<usize>,
}

/// The files' own trees, which give the names, beside the joined buses.
pub(crate) struct Aliases {
    pub tree: Icd,
    pub joined: HashMap<Element, Element>,
    /// The first name of each joined element.
    pub named: HashMap<Element, Element>,
}

impl Aliases {
    fn add(&mut self, name: Element, joined: Element) {
        self.joined.insert(name, joined);
        self.named.entry(joined).or_insert(name);
    }

    /// The joined elements that these names stand for, each once.
    pub fn follow(&self, names: impl IntoIterator<Item = Element>) -> Vec<Element> {
        let mut seen = std::collections::HashSet::new();
        names.into_iter().map(|name| self.joined[&name]).filter(|&element| seen.insert(element)).collect()
    }
}

impl Icd {
    /// Makes one bus of those that have the same `medium`. Ids then count the joined buses; paths stay as they were.
    pub fn share<K: PartialEq>(
        self,
        medium: impl Fn(BusId) -> Option<K>,
        schemas: &[&dyn Schema],
    ) -> Result<Self, Refusal> {
        let keys: Vec<_> = self.buses().map(|(id, _)| medium(id)).collect();
        let first =
            |id: BusId| keys.iter().position(|key| key.is_some() && *key == keys[id.0]).map_or(id, BusId);
        if self.buses().all(|(id, _)| first(id) == id) {
            return Ok(self);
        }

        let (mut buses, mut pairs) = (Vec::<Bus>::new(), Vec::new());
        let mut homes = Vec::<BusId>::new();
        for (id, bus) in self.buses() {
            let home = homes.get(first(id).0).copied().unwrap_or(BusId(buses.len()));
            homes.push(home);
            let (places, params) = match buses.get_mut(home.0) {
                None => {
                    buses.push(bus.clone());
                    let params =
                        bus.messages.iter().map(|message| (0..message.params.len()).collect()).collect();
                    (
                        Places {
                            links: (0..bus.links.len()).collect(),
                            messages: (0..bus.messages.len()).collect(),
                        },
                        params,
                    )
                }
                Some(medium) => join(medium, bus, schemas).map_err(|why| {
                    let [one, other] = [first(id), id].map(|bus| self.path(Element::Bus(bus)));
                    Refusal::new(Reason::Conflict, format!("{one} and {other} have the same port, but {why}"))
                        .hint("make their ICDs agree, or give each a port of its own")
                })?,
            };
            pairs.push((Element::Bus(id), Element::Bus(home)));
            let link = |(own, &place)| (Element::Link(LinkId(id, own)), Element::Link(LinkId(home, place)));
            pairs.extend(places.links.iter().enumerate().map(link));
            for (own, (&place, params)) in places.messages.iter().zip(params).enumerate() {
                let (name, joined) = (MessageId(id, own), MessageId(home, place));
                pairs.push((Element::Message(name), Element::Message(joined)));
                let param = |(own, place)| {
                    (Element::Param(ParamId(name, own)), Element::Param(ParamId(joined, place)))
                };
                pairs.extend(params.into_iter().enumerate().map(param));
            }
        }
        for &(name, joined) in &pairs {
            if let (Element::Message(name), Element::Message(MessageId(bus, place))) = (name, joined) {
                let message = &mut buses[bus.0].messages[place];
                message.between_suts |= message.direction != self[name].direction;
            }
        }

        let suts = self.suts.clone();
        let mut aliases = Aliases { tree: self, joined: HashMap::new(), named: HashMap::new() };
        let all_suts = (0..suts.len()).map(|sut| (Element::Sut(sut), Element::Sut(sut)));
        all_suts.chain(pairs).for_each(|(name, joined)| aliases.add(name, joined));
        Ok(Self { suts, buses, names: HashMap::new(), aliases: Some(aliases.into()) })
    }
}

/// The direction of something that two SUTs have, unless both send it.
pub fn joint_direction(what: &str, one: Direction, other: Direction) -> Result<Direction, String> {
    match (one, other) {
        (Direction::FromSut, Direction::FromSut) => Err(format!("both SUTs send {what}")),
        (Direction::ToSut, direction) | (direction, Direction::ToSut) => Ok(direction),
    }
}

/// What two ICDs say of one key, where either may leave it out.
pub fn agreed<T: PartialEq>(
    what: &str,
    key: &str,
    one: Option<T>,
    other: Option<T>,
) -> Result<Option<T>, String> {
    match (one, other) {
        (Some(one), Some(other)) if one != other => Err(format!("they differ on the `{key}` of {what}")),
        (one, other) => Ok(one.or(other)),
    }
}

/// Also returns where each message's parameters are.
fn join(medium: &mut Bus, bus: &Bus, schemas: &[&dyn Schema]) -> Result<(Places, Vec<Vec<usize>>), String> {
    let schema =
        schemas.iter().find(|schema| schema.name() == bus.type_name && bus.type_name == medium.type_name);
    let known = medium.messages.len();
    let places = schema.ok_or("they are of different types")?.join(medium, bus)?;
    let mut params = Vec::new();
    for (message, &place) in bus.messages.iter().zip(&places.messages) {
        let (joint, reply) = (&mut medium.messages[place], message.reply.map(|own| places.messages[own]));
        if place >= known {
            joint.reply = reply;
            params.push((0..message.params.len()).collect());
        } else {
            joint.reply = agreed(&message.name, "reply", joint.reply, reply)?;
            params.push(join_message(joint, message)?);
        }
    }
    Ok((places, params))
}

fn join_message(joint: &mut Message, other: &Message) -> Result<Vec<usize>, String> {
    let what = if joint.name == other.name {
        joint.name.clone()
    } else {
        format!("{} or {}", joint.name, other.name)
    };
    agreed(&what, "size", Some((joint.size, joint.variable)), Some((other.size, other.variable)))?;
    joint.period = agreed(&what, "period", joint.period, other.period)?;
    joint.timeout = crate::time::sooner(joint.timeout, other.timeout);
    for word in &other.words {
        let same_place = joint.words.iter().find(|known| known.byte == word.byte).copied();
        agreed(&what, "label, SDI or SSM", same_place, Some(*word))?;
        joint.words.extend(same_place.is_none().then_some(*word));
    }

    let known = joint.params.len();
    let mut place = |param: &Param| {
        let rival =
            joint.params[..known].iter().position(|known| known.name == param.name || overlap(known, param));
        match rival {
            Some(place) if same_meaning(&joint.params[place], param) => Ok(place),
            Some(place) => {
                Err(format!("{} and {} in {what} are not alike", joint.params[place].name, param.name))
            }
            None => {
                joint.params.push(param.clone());
                Ok(joint.params.len() - 1)
            }
        }
    };
    other.params.iter().map(&mut place).collect()
}

fn overlap(one: &Param, other: &Param) -> bool {
    let covers = |param: &Param, byte: usize, mask: u8| {
        let fields = [param.layout.field].into_iter().chain(param.layout.fine.iter().map(|fine| fine.field));
        fields
            .filter(|field| field.bytes().contains(&byte))
            .flat_map(|field| field.masks())
            .any(|own| own.0 == byte && own.1 & mask != 0)
    };
    let meets = |one: &Param, other: &Param| {
        let status = one.layout.status_byte.map(|byte| (byte, 0xFF));
        one.layout.field.masks().chain(status).any(|(byte, mask)| covers(other, byte, mask))
    };
    meets(one, other) || meets(other, one)
}

fn same_meaning(one: &Param, other: &Param) -> bool {
    let layout = |param: &Param| {
        let layout = &param.layout;
        (layout.field, layout.coding, layout.status_byte, layout.word, layout.fine.clone())
    };
    let numbers = |param: &Param| (param.scale, param.min, param.max, param.wraps);
    layout(one) == layout(other)
        && numbers(one) == numbers(other)
        && (&one.unit, &one.default, &one.values, &one.auto)
            == (&other.unit, &other.default, &other.values, &other.auto)
}
