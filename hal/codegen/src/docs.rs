//! What an editor shows for a handle. Text from the ICD stays text: it cannot become code, a doctest or a link.

use avbus_icd::{Auto, Direction, Message, Param, Value, ValueType, time};

/// The attribute that documents an item with `markdown`.
pub(crate) fn attribute(markdown: &str) -> String {
    format!("#[doc = {markdown:?}]\n")
}

/// Markdown that shows `text` as it is, on one line.
pub(crate) fn plain(text: &str) -> String {
    let turns_text = |c| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control() || turns_text(c))
        .filter(|word| !word.is_empty());
    let mut markdown = String::new();
    for c in words.collect::<Vec<_>>().join(" ").chars() {
        if c.is_ascii_punctuation() && !",;:%/()".contains(c) {
            markdown.push('\\');
        }
        markdown.push(c);
    }
    markdown
}

/// A name with what is known of it, as one sentence.
pub(crate) fn sentence(name: &str, facts: impl IntoIterator<Item = String>) -> String {
    let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    let colon = if facts.is_empty() { "" } else { ": " };
    format!("{}{colon}{}.", plain(name), facts.join(", "))
}

pub(crate) fn direction(direction: Direction) -> String {
    if direction == Direction::ToSut { "to the SUT" } else { "from the SUT" }.into()
}

pub(crate) fn message(message: &Message) -> String {
    let period = message.period.map(|period| format!("every {}", time::show(period)));
    sentence(&message.name, [direction(message.direction), plain(&message.summary)].into_iter().chain(period))
}

pub(crate) fn param(param: &Param) -> String {
    let unit = param.unit.as_ref().map(|unit| format!(" {}", plain(unit))).unwrap_or_default();
    let step = (param.value_type() == ValueType::Real && param.layout.raw_range().is_some())
        .then(|| format!("in steps of {}", Value::Float(param.scale.resolution())));
    let auto = param.auto.as_ref().map(|auto| match auto {
        Auto::Crc(_) => "a CRC that its sender fills in".into(),
        _ => "a counter that its sender fills in".into(),
    });
    let facts = [plain(&param.type_name), extent(param, &unit)].into_iter().chain(step).chain(auto);
    let description = param.description.as_ref().map(|text| format!("\n\n{}", plain(text)));
    sentence(&param.name, facts) + &description.unwrap_or_default()
}

/// The values that it can have, with their `unit`.
fn extent(param: &Param, unit: &str) -> String {
    let capacity = param.layout.capacity();
    let (low, high) = param.range().into_inner();
    let is_float = param.layout.raw_range().is_none();
    let [least, greatest] = [low, high].map(Value::Float);
    match (param.value_type(), param.min, param.max) {
        (ValueType::Text, ..) => format!("up to {capacity} characters"),
        (ValueType::Bytes, ..) => format!("room for {capacity} bytes"),
        (ValueType::Bool, ..) => unit.trim().into(),
        (ValueType::Integer { min, max }, ..) => {
            // The limits of a 64-bit field are more than a float can say.
            let low = param.min.map_or(min.into(), |_| low.ceil() as i128);
            let high = param.max.map_or(max.into(), |_| high.floor() as i128);
            format!("{low} to {high}{unit}")
        }
        (_, None, None) if is_float && unit.is_empty() => String::new(),
        (_, None, None) if is_float => format!("in{unit}"),
        (_, Some(_), None) if is_float => format!("at least {least}{unit}"),
        (_, None, Some(_)) if is_float => format!("at most {greatest}{unit}"),
        _ => format!("{least} to {greatest}{unit}"),
    }
}
