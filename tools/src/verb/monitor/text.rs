//! Text for the screen. All of it passes through here, since an ICD or a SUT may have written it.

use avbus::Value;
use avbus::icd::Nanos;
use avbus::icd::time::{MICROSECOND, MILLISECOND, SECOND};
use ratatui::style::Style;
use ratatui::text::Span;

use super::feed::{self, widest};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Shows `text`, with an escape such as `\u{1b}` for each character that a terminal would obey.
pub fn span(text: impl AsRef<str>, style: impl Into<Style>) -> Span<'static> {
    let turns_text = |c| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::new();
    for c in text.as_ref().chars() {
        if c.is_control() || turns_text(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Span::styled(shown, style)
}

/// Makes it `width` columns at most, and marks the cut, so that part of a number is not taken for all of it.
pub fn cut(mut span: Span<'static>, width: usize) -> Span<'static> {
    if span.width() > width {
        let mut room = width.saturating_sub(1);
        let fits = |c: &char| {
            let left = room.checked_sub(Span::raw(&*c.encode_utf8(&mut [0; 4])).width());
            left.inspect(|&left| room = left).is_some()
        };
        span.content = span.content.chars().take_while(fits).chain(['…']).collect::<String>().into();
    }
    span
}

/// With ten digits at most, unless it is a whole number.
pub fn value(value: &Value) -> String {
    let exact = value.to_string();
    match *value {
        Value::Float(real) if exact.len() > 12 && (1e-3..1e10).contains(&real.abs()) => {
            format!("{real:.*}", 9 - real.abs().log10().max(0.0) as usize)
        }
        Value::Float(real) if exact.len() > 12 => format!("{real:.6e}"),
        _ => exact,
    }
}

/// With few digits, so that it can be read as it changes.
pub fn duration(nanos: Nanos) -> String {
    let units = [(SECOND, "s"), (MILLISECOND, "ms"), (MICROSECOND, "us")];
    let (size, unit) = units.into_iter().find(|&(size, _)| nanos >= size).unwrap_or(units[2]);
    let number = nanos as f64 / size as f64;
    format!("{number:.*} {unit}", usize::from(number < 100.0))
}

/// How far `value` is from `least` to `greatest`, from 0 to 1.
pub fn share(value: f64, least: f64, greatest: f64) -> f64 {
    // Halves, since the whole difference can overflow.
    if value > least { (value / 2.0 - least / 2.0) / (greatest / 2.0 - least / 2.0) } else { 0.0 }
}

/// The last `width` of a history, scaled to their own range. Where there was no usable value there is a gap.
pub fn sparkline(history: &[feed::Span], width: usize) -> String {
    let shown = &history[history.len().saturating_sub(width)..];
    let Some((least, greatest)) = shown.iter().copied().fold(None, widest) else { return String::new() };
    let level = |value| share(value, least, greatest);
    let mut last = 0.0;
    let bar = |span: &feed::Span| {
        let Some((low, high)) = span.map(|(low, high)| (level(low), level(high))) else { return ' ' };
        // Of a tick with several values, the one that stands out.
        last = if (high - last).abs() >= (low - last).abs() { high } else { low };
        BARS[(last * (BARS.len() - 1) as f64).round() as usize]
    };
    format!("{:>width$}", shown.iter().map(bar).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparkline_shows_gaps_spikes_and_extremes() {
        let points = |values: &[f64]| Vec::from_iter(values.iter().map(|&value| Some((value, value))));
        assert_eq!(sparkline(&points(&[99.0, 0.0, 1.0, 4.0, 7.0]), 4), "▁▂▅█");
        assert_eq!(sparkline(&points(&[5.0, 5.0]), 3), " ▁▁");
        assert_eq!(sparkline(&points(&[f64::MIN, f64::MAX]), 2), "▁█");
        let high = Some((1.0, 1.0));
        assert_eq!(sparkline(&[high, Some((0.0, 1.0)), high, None, high], 5), "█▁█ █");
    }

    #[test]
    fn long_text_and_numbers_are_shortened_visibly() {
        let shown = |text, width| cut(span(text, Style::new()), width).content;
        assert_eq!(
            [shown("123456", 6), shown("1234567", 6), shown("高度高度", 6)],
            ["123456", "12345…", "高度…"]
        );
        let long = [1.0 / 3.0, -1e9 / 7.0, 1e-9 / 3.0, 1013.2].map(|real| value(&Value::Float(real)));
        assert_eq!(long, ["0.333333333", "-142857142.9", "3.333333e-10", "1013.2"]);
    }
}
