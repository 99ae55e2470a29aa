//! All that the buses can say to a model, as one number for each dimension.

use std::{cell::RefCell, rc::Rc, sync::Arc};

use avbus_icd::{Element, Icd, Kind, MessageId, Param, ParamId, Raw, Status, Value, ValueType};
use rustc_hash::FxHashMap;

use super::choices::Bounds;
use crate::machine::number;
use crate::program::{Facts, Program, Trigger};

/// The values of a message's dimension. Before the first message it is neither fresh nor stale for a while.
pub(crate) const FRESH: f64 = 0.0;
pub(crate) const STALE: f64 = 1.0;
pub(super) const UNDECIDED: f64 = 2.0;
/// Past this, whole numbers are not exact as floats.
pub(super) const EXACT: f64 = (1u64 << 53) as f64;
/// A parameter with no more values than this is tried with all of them.
const FEW: f64 = 16.0;
const MOST_SAMPLES: usize = 24;

/// One number for each dimension.
pub(crate) type Inputs = Rc<[f64]>;

/// The nearest value below a number, whether that number is a value itself, and the nearest above.
type Neighbours = (f64, bool, f64);

pub(super) struct Dimension {
    pub message: MessageId,
    pub axis: Axis,
}

pub(super) enum Axis {
    /// `matters` unless a bad status would tell the model just as much as silence.
    Freshness { matters: bool },
    /// The status that some parameters share.
    Status(Vec<Status>),
    /// A flag or a text.
    Choice(Vec<Value>),
    /// The samples are for calculations; `are_all` if there is no other value.
    Number { param: ParamId, bounds: Bounds, samples: Vec<f64>, named: Vec<f64>, are_all: bool },
}

/// The dimensions of one input.
#[derive(Clone, Copy)]
pub(super) struct Wiring {
    pub message: usize,
    pub status: usize,
    pub value: usize,
}

/// Something that a bench does to change the inputs.
pub(crate) enum Change {
    Set(ParamId, Value, Status),
    Stop(MessageId),
    Resume(MessageId),
}

pub(crate) struct Space {
    pub(super) facts: Arc<Facts>,
    /// First one for each of the model's messages.
    pub(super) dimensions: Vec<Dimension>,
    /// One for each of its inputs.
    pub(super) wiring: Vec<Wiring>,
    /// What a bench sends until it is told otherwise.
    pub defaults: Inputs,
    /// The same before anything has come.
    pub silence: Inputs,
    /// The dimensions of messages with no period that are read between arrivals, and so are part of a state.
    pub lasting: Vec<usize>,
    /// Whether some status can be `invalid`, which takes a fault.
    pub has_invalid: bool,
    neighbours: RefCell<FxHashMap<(usize, u64), Neighbours>>,
}

/// The same for parameters that share a status.
pub(crate) fn status_place(icd: &Icd, id: ParamId) -> (MessageId, Option<usize>) {
    let layout = &icd[id].layout;
    (id.0, layout.status_byte.or(layout.word.map(|word| word.byte)))
}

impl Space {
    pub fn new(program: &Program) -> Self {
        let facts = program.facts.clone();
        let (icd, all_reads) =
            (&facts.icd, || program.formulas.iter().map(|formula| formula.expression.reads()));
        let mut constants = FxHashMap::<ParamId, Vec<Value>>::default();
        for expression in program.formulas.iter().map(|formula| &formula.expression) {
            for input in &expression.reads().inputs {
                constants.entry(input.param).or_default().extend(expression.constants());
            }
        }
        let asked: Vec<_> =
            all_reads().flat_map(|reads| &reads.statuses).map(|&id| status_place(icd, id)).collect();

        let freshness = |&message: &MessageId| {
            let mut inputs = facts.inputs.iter().filter(|param| param.0 == message);
            let matters = all_reads().any(|reads| reads.clocked.contains(&message))
                || inputs.any(|&param| statuses(icd, param, false).len() == 1);
            Dimension { message, axis: Axis::Freshness { matters } }
        };
        let mut dimensions: Vec<_> = facts.messages.iter().map(freshness).collect();
        let mut defaults: Vec<_> =
            facts.messages.iter().map(|&id| if icd[id].period.is_some() { FRESH } else { STALE }).collect();
        let (mut wiring, mut shared) = (Vec::new(), FxHashMap::default());
        for &param in &facts.inputs {
            let mut add = |axis, default| {
                dimensions.push(Dimension { message: param.0, axis });
                defaults.push(default);
                defaults.len() - 1
            };
            let place = status_place(icd, param);
            let status = *shared
                .entry(place)
                .or_insert_with(|| add(Axis::Status(statuses(icd, param, asked.contains(&place))), 0.0));
            let (axis, default) =
                value_axis(param, &icd[param], constants.get(&param).map_or(&[], |all| all));
            let message = facts.messages.binary_search(&param.0).unwrap_or_default();
            wiring.push(Wiring { message, status, value: add(axis, default) });
        }
        let mut silence = defaults.clone();
        for (place, _) in facts.messages.iter().enumerate().filter(|(_, id)| icd[**id].timeout.is_some()) {
            silence[place] = UNDECIDED;
        }
        let (defaults, silence, neighbours) = (defaults.into(), silence.into(), RefCell::default());
        let mut space = Self {
            facts,
            dimensions,
            wiring,
            defaults,
            silence,
            lasting: Vec::new(),
            has_invalid: !asked.is_empty(),
            neighbours,
        };
        space.lasting = space.find_lasting(program);
        space
    }

    fn find_lasting(&self, program: &Program) -> Vec<usize> {
        let in_rules =
            program.rules.iter().flat_map(|rule| rule.formulas().map(|formula| (formula, rule.trigger)));
        let in_clauses = self.facts.clauses.iter().flat_map(|clause| clause.formulas());
        let mut lasting = Vec::new();
        for (formula, trigger) in in_rules.chain(in_clauses.map(|formula| (formula, Trigger::Held(0)))) {
            let reads = program.expression(formula).reads();
            let params = reads.inputs.iter().map(|input| input.param).chain(reads.statuses.iter().copied());
            let of_params = params
                .filter_map(|param| self.wiring_of(param))
                .flat_map(|it| [it.message, it.status, it.value]);
            let all = of_params.chain(reads.clocked.iter().filter_map(|&message| self.dimension_of(message)));
            lasting.extend(
                all.filter(|&it| !self.is_periodic(it) && trigger != Trigger::Arrival(self.message(it))),
            );
        }
        lasting.sort_unstable();
        lasting.dedup();
        lasting
    }

    pub(super) fn wiring_of(&self, param: ParamId) -> Option<Wiring> {
        Some(self.wiring[self.facts.inputs.binary_search(&param).ok()?])
    }

    /// The dimension that says whether a message is fresh.
    pub fn dimension_of(&self, message: MessageId) -> Option<usize> {
        self.facts.messages.binary_search(&message).ok()
    }

    pub fn message(&self, dimension: usize) -> MessageId {
        self.dimensions[dimension].message
    }

    pub fn is_periodic(&self, dimension: usize) -> bool {
        self.facts.icd[self.message(dimension)].period.is_some()
    }

    /// The parameter of a dimension that is a number.
    pub fn name(&self, dimension: usize) -> &str {
        match self.dimensions[dimension].axis {
            Axis::Number { param, .. } => &self.facts.icd[param].name,
            _ => &self.facts.icd[self.message(dimension)].name,
        }
    }

    pub(super) fn value(&self, dimension: usize, at: f64) -> Value {
        match &self.dimensions[dimension].axis {
            Axis::Choice(values) => values[at as usize].clone(),
            Axis::Number { param, .. }
                if matches!(self.facts.icd[*param].value_type(), ValueType::Integer { .. }) =>
            {
                Value::Int(at as i128)
            }
            _ => Value::Float(at),
        }
    }

    pub(super) fn status(&self, dimension: usize, at: f64) -> Status {
        if let Axis::Status(statuses) = &self.dimensions[dimension].axis {
            statuses[at as usize]
        } else {
            Status::Normal
        }
    }

    pub(super) fn around(&self, dimension: usize, param: ParamId, constant: f64) -> Neighbours {
        *self
            .neighbours
            .borrow_mut()
            .entry((dimension, constant.to_bits()))
            .or_insert_with(|| around(&self.facts.icd[param], constant))
    }

    /// How much a reader has to take in, of a change. Tests keep to good inputs and named values where they can.
    pub fn effort(&self, from: &[f64], to: &[f64]) -> usize {
        let effort = |at: usize| match &self.dimensions[at].axis {
            Axis::Number { named, .. } if !named.is_empty() && !named.contains(&to[at]) => 8,
            Axis::Freshness { .. } | Axis::Status(_) if to[at] != 0.0 => 8,
            _ => 1,
        };
        (0..to.len()).filter(|&at| from[at] != to[at]).map(effort).sum()
    }

    /// The same inputs with a bad status for one parameter, if it can have one.
    pub fn spoiled(&self, inputs: &[f64], param: ParamId) -> Option<Inputs> {
        let (status, mut inputs) = (self.wiring_of(param)?.status, inputs.to_vec());
        inputs[status] = 1.0;
        self.facts.icd[param].layout.can_say(Status::Ncd).then(|| inputs.into())
    }

    /// What it takes to get from one to the other. With `all` of a message, unchanged parameters are set too.
    pub fn changes(&self, from: &[f64], to: &[f64], all: impl Fn(MessageId) -> bool) -> Vec<Change> {
        let mut changes = Vec::new();
        for (&param, Wiring { status, value, .. }) in self.facts.inputs.iter().zip(&self.wiring) {
            // Of those that share a status, the first carries it. Its dimension comes just after the status's.
            let carries = *value == status + 1;
            if all(param.0) || from[*value] != to[*value] || carries && from[*status] != to[*status] {
                let status = if carries { self.status(*status, to[*status]) } else { Status::Normal };
                changes.push(Change::Set(param, self.value(*value, to[*value]), status));
            }
        }
        for (place, &message) in
            self.facts.messages.iter().enumerate().filter(|(place, _)| self.is_periodic(*place))
        {
            match (from[place] == STALE, to[place] == STALE) {
                (false, true) => changes.push(Change::Stop(message)),
                (true, false) => changes.push(Change::Resume(message)),
                _ => {}
            }
        }
        changes
    }

    /// The shortest path that names an element alone.
    pub fn path(&self, element: Element) -> String {
        let (icd, whole) = (&self.facts.icd, self.facts.icd.path(element));
        let kinds = if element.kind() == Kind::Param { &[Kind::Param][..] } else { &Kind::ALL };
        let mut tails = whole.rmatch_indices('/').map(|(at, _)| &whole[at + 1..]);
        tails.find(|tail| icd.resolve(tail, kinds) == Ok(element)).unwrap_or(&whole).into()
    }
}

/// The statuses with which a parameter can arrive: `all`, or just one good and one bad.
fn statuses(icd: &Icd, id: ParamId, all: bool) -> Vec<Status> {
    let layout = &icd[id].layout;
    let arrives = |&status: &Status| {
        let mut payload = icd[id.0].default_payload();
        layout.degrade(&mut payload, status);
        icd[id.0].words.iter().for_each(|word| word.seal(&mut payload));
        status == Status::Normal
            || status == Status::Invalid && all
            || layout.can_say(status) && layout.status(&payload) == status
    };
    let every = [Status::Normal, Status::Ncd, Status::Test, Status::Failure, Status::NoData, Status::Invalid];
    every.into_iter().filter(arrives).take(if all { every.len() } else { 2 }).collect()
}

fn value_axis(id: ParamId, param: &Param, constants: &[Value]) -> (Axis, f64) {
    let default = param.value_of(param.default.clone());
    if param.value_type() == ValueType::Bool {
        return (Axis::Choice([false, true].map(Value::Bool).into()), number(&default).unwrap_or(0.0));
    }
    if !param.is_numeric() {
        let others = ["A".into(), "B".into(), "01".repeat(param.layout.capacity())].map(Value::Text);
        let mut texts = vec![default];
        for text in
            constants.iter().chain(&others).filter_map(|text| Some(param.value_of(param.encode(text).ok()?)))
        {
            texts.extend((!texts.contains(&text)).then_some(text));
        }
        return (Axis::Choice(texts), 0.0);
    }

    let default = default.as_f64().unwrap_or(0.0);
    let (least, most) = param.range().into_inner();
    let inside = |end: f64, inwards: fn(Neighbours) -> f64| match around(param, end.clamp(-EXACT, EXACT)) {
        (_, true, _) => end.clamp(-EXACT, EXACT),
        near => inwards(near),
    };
    let bounds = (inside(least, |near| near.2).min(default), inside(most, |near| near.0).max(default));
    let named: Vec<_> =
        param.values.iter().filter_map(|&(_, raw)| param.value_of(Raw::Int(raw)).as_f64()).collect();
    let step = param.scale.resolution();
    let are_all = param.layout.raw_range().is_some() && bounds.1 - bounds.0 < FEW * step;
    let mut marks = vec![default];
    if are_all {
        marks.extend((0..FEW as u32).map(|steps| bounds.0 + f64::from(steps) * step));
    } else {
        let constants = constants.iter().filter_map(Value::as_f64);
        marks.extend(constants.flat_map(|constant| [constant, -constant, default + constant]));
        marks.extend([1.0, 100.0, bounds.0, bounds.1].into_iter().filter(|mark| mark.abs() < 1e9));
    }
    let mut samples = named.clone();
    for mark in marks.into_iter().take(4 * MOST_SAMPLES) {
        let (below, is_value, above) = around(param, mark);
        for sample in is_value.then_some(mark).into_iter().chain([above, below]) {
            samples.extend(
                ((bounds.0..=bounds.1).contains(&sample) && !samples.contains(&sample)).then_some(sample),
            );
        }
    }
    samples.truncate(MOST_SAMPLES.max(named.len()));
    (Axis::Number { param: id, bounds, samples, named, are_all }, default)
}

/// The nearest values below and above a number that can be sent, and whether it can be itself.
fn around(param: &Param, number: f64) -> Neighbours {
    let raws: Vec<_> = match param.nearest(number) {
        Raw::Float(raw) if param.layout.field.bits == 32 => {
            [(raw as f32).next_down(), raw as f32, (raw as f32).next_up()]
                .map(|raw| Raw::Float(raw.into()))
                .into()
        }
        // Scaling can make neighbours one.
        Raw::Float(raw) => {
            [-1e-12, 0.0, 1e-12].map(|share| Raw::Float(raw + raw.abs().max(1.0) * share)).into()
        }
        _ => (-2..=2)
            .map(|steps| param.nearest(number + f64::from(steps) * param.scale.resolution()))
            .collect(),
    };
    let values = raws.into_iter().filter_map(|raw| param.value_of(raw).as_f64());
    let values: Vec<_> = values.filter(|&value| param.encode_number(value).is_some()).collect();
    let below = values.iter().copied().filter(|&value| value < number).fold(f64::MIN, f64::max);
    let above = values.iter().copied().filter(|&value| value > number).fold(f64::MAX, f64::min);
    (below, values.contains(&number), above)
}
