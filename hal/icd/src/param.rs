//! A parameter: from engineering units to raw values and back.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Auto, Coding, Layout, Raw, Reason, Refusal, Scale, Status, Value, suggest};

/// In raw steps, between two values that a field can hold.
const WIDEST_GAP: i128 = 1 << 20;

/// The kind of value that a parameter has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ValueType {
    /// True or false.
    Bool,
    /// A whole number, with the limits of its field.
    Integer {
        /// The least that the field can hold.
        min: i64,
        /// The greatest.
        max: u64,
    },
    /// A 32-bit float that is not scaled.
    Single,
    /// Any other number.
    Real,
    /// Characters.
    Text,
    /// An opaque.
    Bytes,
}

/// One named value in a message.
#[derive(Clone)]
pub struct Param {
    /// The last segment of its path.
    pub name: String,
    /// Its `type` in the ICD.
    pub type_name: String,
    /// Where and how it is stored.
    pub layout: Layout,
    /// From raw to physical.
    pub scale: Scale,
    /// Its unit.
    pub unit: Option<String>,
    /// The least value that may be sent.
    pub min: Option<f64>,
    /// The greatest value that may be sent.
    pub max: Option<f64>,
    /// Whether it is an angle, whose field spans one turn.
    pub wraps: bool,
    /// What is sent until it is set.
    pub default: Raw,
    /// Names for raw values.
    pub values: Vec<(String, i128)>,
    /// How the bench fills it in by itself.
    pub auto: Option<Auto>,
    /// Free text from the ICD.
    pub description: Option<String>,
}

impl Param {
    /// The kind of value that [`Param::decode`] gives.
    pub fn value_type(&self) -> ValueType {
        let plain = self.scale.is_identity() && !self.wraps;
        match (self.layout.coding, self.layout.raw_range()) {
            (Coding::Bool, _) => ValueType::Bool,
            (Coding::Iso5 | Coding::String, _) => ValueType::Text,
            (Coding::Opaque | Coding::CountedOpaque, _) => ValueType::Bytes,
            (_, Some(range)) if plain => {
                ValueType::Integer { min: *range.start() as i64, max: *range.end() as u64 }
            }
            (_, None) if plain && self.layout.field.bits == 32 => ValueType::Single,
            _ => ValueType::Real,
        }
    }

    /// Whether its value is a number.
    pub fn is_numeric(&self) -> bool {
        !matches!(
            self.layout.coding,
            Coding::Bool | Coding::Iso5 | Coding::String | Coding::Opaque | Coding::CountedOpaque
        )
    }

    /// The values that may be sent: what the field holds, narrowed by `min` and `max`.
    pub fn range(&self) -> RangeInclusive<f64> {
        let (low, high) = match self.turn().or(self.layout.raw_range()) {
            Some(raw) => (*raw.start() as f64, *raw.end() as f64),
            None if self.layout.field.bits == 32 => (f32::MIN.into(), f32::MAX.into()),
            None => (f64::MIN, f64::MAX),
        };
        let (low, high) = (self.scale.value(low), self.scale.value(high));
        self.min.map_or(low, |min| min.max(low))..=self.max.map_or(high, |max| max.min(high))
    }

    /// The `default` of one that states none: zero in engineering units where the field can hold it, whatever `min`
    /// and `max` allow.
    pub fn zero(&self) -> Raw {
        let raw = self.scale.raw(0.0);
        match (self.layout.coding, self.layout.raw_range()) {
            (Coding::Float, _) => {
                let fits = raw.is_finite() && (self.layout.field.bits == 64 || (raw as f32).is_finite());
                Raw::Float(if fits { raw } else { 0.0 })
            }
            (_, Some(field)) if raw.is_finite() => {
                let whole = raw.round() as i128;
                let whole = if self.wraps { wrap(whole % (1 << 64), &field) } else { whole };
                Raw::Int(if self.holds(whole) { whole } else { 0 })
            }
            (_, Some(_)) => Raw::Int(0),
            (_, None) => Raw::Bytes(Vec::new()),
        }
    }

    /// The raw values of one turn of an angle. It starts at `min`, so that a heading can read 0 to 360.
    fn turn(&self) -> Option<RangeInclusive<i128>> {
        let field = self.layout.raw_range().filter(|_| self.wraps)?;
        let first = self.min.map_or(*field.start(), |min| (self.scale.raw(min).round() as i64).into());
        Some(first..=first + (field.end() - field.start()))
    }

    /// The value and status that `payload` holds. There is no value where the bits spell none.
    pub fn decode(&self, payload: &[u8]) -> (Option<Value>, Status) {
        let status = self.layout.status(payload);
        match self.layout.read(payload) {
            Ok(raw) => {
                let wrong_crc =
                    matches!(&self.auto, Some(Auto::Crc(crc)) if crc.over(payload) != Some(raw.clone()));
                (Some(self.value_of(raw)), if wrong_crc { Status::Invalid } else { status })
            }
            Err(cause) => (None, status.max(cause)),
        }
    }

    /// The physical value of a raw one.
    pub fn value_of(&self, raw: Raw) -> Value {
        match (self.value_type(), raw) {
            (ValueType::Bool, Raw::Int(whole)) => Value::Bool(whole != 0),
            (ValueType::Integer { .. }, Raw::Int(whole)) => Value::Int(whole),
            (_, Raw::Int(whole)) => {
                Value::Float(self.scale.value(self.turn().map_or(whole, |turn| wrap(whole, &turn)) as f64))
            }
            (_, Raw::Float(real)) => {
                let real =
                    if self.layout.field.bits == 32 { Value::from(real as f32).as_f64() } else { Some(real) };
                let real = real.unwrap_or_default();
                Value::Float(if self.scale.is_identity() { real } else { self.scale.value(real) })
            }
            (ValueType::Bytes, Raw::Bytes(bytes)) => Value::Text(hex::encode(bytes)),
            (_, Raw::Bytes(text)) => Value::Text(String::from_utf8_lossy(&text).into_owned()),
        }
    }

    /// The raw value that `name` stands for in `values`.
    pub fn named(&self, name: &str) -> Option<Raw> {
        self.values.iter().find(|(known, _)| known == name).map(|&(_, raw)| Raw::Int(raw))
    }

    /// The name that `values` has for a physical value.
    pub fn name_of(&self, value: &Value) -> Option<&str> {
        self.values.iter().find(|&&(_, raw)| self.value_of(Raw::Int(raw)) == *value).map(|(name, _)| &**name)
    }

    /// Checks a value and rounds it to the nearest step. Text may be a name, a number, `true` or `false`.
    pub fn encode(&self, value: &Value) -> Result<Raw, Refusal> {
        let boolean = self.layout.coding == Coding::Bool;
        match value {
            Value::Text(text) => self.encode_text(text).map_err(|refusal| refusal.blame(text)),
            &Value::Bool(flag) if boolean => Ok(Raw::Int(flag.into())),
            &Value::Int(bit @ (0 | 1)) if boolean => Ok(Raw::Int(bit)),
            &Value::Int(whole) if matches!(self.value_type(), ValueType::Integer { .. }) => {
                self.fit(whole, whole as f64).ok_or_else(|| self.out_of_range(value))
            }
            _ => match value.as_f64().filter(|_| self.is_numeric()) {
                Some(number) => self.encode_number(number).ok_or_else(|| self.out_of_range(value)),
                None => Err(self.wrong_type(&value.to_string())),
            },
        }
    }

    /// Rounds a number to the nearest step, if it is in range.
    pub fn encode_number(&self, number: f64) -> Option<Raw> {
        let raw = Some(self.scale.raw(number)).filter(|raw| raw.is_finite())?;
        let Some(field) = self.layout.raw_range() else {
            let fits = self.layout.field.bits == 64 || (raw as f32).is_finite();
            return (fits && self.allows(number)).then_some(Raw::Float(raw));
        };
        let whole = raw.round() as i128;
        match self.turn() {
            Some(turn) => {
                let whole = wrap(whole % (1 << 64), &turn);
                let below_max = self.max.is_none_or(|max| whole as f64 <= self.scale.raw(max).round());
                Some(wrap(whole, &field)).filter(|&raw| below_max && self.holds(raw)).map(Raw::Int)
            }
            None => self.fit(whole, number),
        }
    }

    /// The raw value nearest to a number, whatever `min` and `max` say. It stops at the ends of the field, or goes
    /// round for an angle.
    pub fn nearest(&self, number: f64) -> Raw {
        let raw = self.scale.raw(number);
        let Some(field) = self.layout.raw_range() else {
            let most = if self.layout.field.bits == 32 { f32::MAX.into() } else { f64::MAX };
            return Raw::Float(raw.clamp(-most, most));
        };
        let whole = raw.round() as i128;
        let whole = if self.wraps {
            wrap(whole % (1 << 64), &field)
        } else {
            whole.clamp(*field.start(), *field.end())
        };
        // Uneven digits and split numbers leave gaps.
        let mut neighbours = (0..WIDEST_GAP).flat_map(|step| [whole - step, whole + step]);
        Raw::Int(neighbours.find(|&raw| self.holds(raw)).unwrap_or(0))
    }

    /// Refuses a sweep between two values unless every value on the way can be sent.
    pub fn check_sweep(&self, ends: [f64; 2]) -> Result<(), Refusal> {
        let [low, high] = ends;
        for end in ends {
            self.encode(&Value::Float(end))?;
        }
        // Only these leave gaps, and their fields are small enough to try. A split number's gap spans a coarse step.
        let split = self.layout.fine.as_ref().is_some_and(|fine| fine.split.split(-1).is_none());
        if matches!(self.layout.coding, Coding::Bcd { .. }) || self.wraps && self.max.is_some() || split {
            let stride = self.scale.resolution() * (self.layout.fine_steps() / 2).max(1) as f64;
            let steps = ((high - low) / stride).min((1u32 << 22).into()) as u32;
            let mut values = (1..=steps).map(|step| low + f64::from(step) * stride);
            if let Some(gap) = values.find(|&value| value < high && self.encode_number(value).is_none()) {
                return Err(self.out_of_range(&Value::Float(gap)));
            }
        }
        Ok(())
    }

    fn allows(&self, number: f64) -> bool {
        self.min.is_none_or(|min| number >= min) && self.max.is_none_or(|max| number <= max)
    }

    fn fit(&self, raw: i128, number: f64) -> Option<Raw> {
        (self.allows(number) && self.holds(raw)).then_some(Raw::Int(raw))
    }

    /// Whether the field can hold a raw whole number.
    pub fn holds(&self, raw: i128) -> bool {
        self.layout.raw_range().is_some_and(|range| range.contains(&raw))
            && self.layout.fine.as_ref().is_none_or(|fine| fine.split.split(raw as i64).is_some())
            && match self.layout.coding {
                Coding::Bcd { digits, .. } => digits.encode(raw.unsigned_abs() as u32).is_some(),
                _ => true,
            }
    }

    fn encode_text(&self, text: &str) -> Result<Raw, Refusal> {
        let capacity = self.layout.capacity();
        let bytes = match self.value_type() {
            ValueType::Text => (text.is_ascii() && text.len() <= capacity).then(|| text.into()),
            ValueType::Bytes => {
                let least = if self.layout.coding == Coding::Opaque { capacity } else { 0 };
                hex::decode(text.trim_start_matches("0x"))
                    .ok()
                    .filter(|bytes| (least..=capacity).contains(&bytes.len()))
            }
            _ => {
                if let Some(raw) = self.named(text) {
                    return Ok(raw);
                }
                let typed =
                    text.to_lowercase().parse().ok().map(Value::Bool).or_else(|| Value::parse_number(text));
                return self.encode(&typed.ok_or_else(|| self.wrong_type(text))?);
            }
        };
        bytes.map(Raw::Bytes).ok_or_else(|| self.wrong_type(text))
    }

    fn out_of_range(&self, value: &Value) -> Refusal {
        let unit = self.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
        let (low, high) = self.range().into_inner();
        let hint = match value.as_f64() {
            Some(number) if low < number && number < high && self.layout.fine.is_some() => {
                "with negatives = \"magnitude\", a coarse word of zero has no sign".into()
            }
            Some(number) if low < number && number < high => {
                "one of its digits is too big for its place".into()
            }
            _ => format!("its range is {} to {}{unit}", Value::Float(low), Value::Float(high)),
        };
        Refusal::new(Reason::OutOfRange, format!("{value} is out of range for {}", self.name)).hint(hint)
    }

    fn wrong_type(&self, found: &str) -> Refusal {
        let takes = match self.value_type() {
            ValueType::Bool => "true or false".into(),
            ValueType::Text => format!("up to {} ASCII characters", self.layout.capacity()),
            ValueType::Bytes if self.layout.coding == Coding::CountedOpaque => {
                format!("up to {} bytes in hex", self.layout.capacity())
            }
            ValueType::Bytes => format!("{} bytes in hex", self.layout.capacity()),
            _ => "a number".into(),
        };
        let or_name = if self.values.is_empty() { "" } else { " or a name" };
        let refusal =
            Refusal::new(Reason::WrongType, format!("{} takes {takes}{or_name}, not `{found}`", self.name));
        if !self.values.is_empty() {
            refusal.hint(suggest(found, self.values.iter().map(|(name, _)| &**name)))
        } else if self.is_numeric() && found.contains(',') {
            refusal.hint("write a decimal point, and no separator between thousands")
        } else {
            refusal
        }
    }
}

fn wrap(raw: i128, range: &RangeInclusive<i128>) -> i128 {
    range.start() + (raw - range.start()).rem_euclid(range.end() - range.start() + 1)
}
