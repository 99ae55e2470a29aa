//! `busctl list`

use std::collections::HashSet;

use avbus::icd::time::{show, to_seconds};
use avbus::icd::{Auto, Bus, Element, Icd, Kind, Load, Message, Param, Transmitter};
use avbus::{Result, Value};
use clap::Args;
use serde_json::json;

use super::diagram;
use crate::options::IcdOptions;
use crate::output::SUCCESS;
use crate::{Context, Output};

#[derive(Args)]
pub struct List {
    /// Only what matches, and what lies in that
    glob: Option<String>,
    #[command(flatten)]
    files: IcdOptions,
}

impl List {
    pub fn run(self, context: Context, output: &mut Output) -> Result<u8> {
        let icd = self.files.apply(context.builder).load_icd()?;
        let shown = selection(&icd, self.glob.as_deref())?;
        if output.json {
            output.data(shown.iter().map(|&element| data(&icd, element)).collect::<Vec<_>>());
            return Ok(SUCCESS);
        }
        for (place, &element) in shown.iter().enumerate() {
            output.line(line(&icd, element));
            if let Element::Param(param) = element
                && shown.get(place + 1).is_none_or(|next| next.kind() != Kind::Param)
            {
                let listed = shown[..=place]
                    .iter()
                    .rev()
                    .map_while(|element| element.as_param())
                    .map(|id| id.1)
                    .collect();
                diagram::lines(&icd[param.0], &listed)
                    .iter()
                    .for_each(|line| output.line(format_args!("      {line}")));
            }
        }
        Ok(SUCCESS)
    }
}

/// The elements that match, with those above and beneath them, in the order of the tree.
fn selection(icd: &Icd, glob: Option<&str>) -> Result<Vec<Element>> {
    let Some(glob) = glob else { return Ok(icd.elements().collect()) };
    let mut matches: HashSet<_> = icd.matching(glob, &Kind::ALL, |_| true)?.into_iter().collect();
    let links = matches.iter().filter(|element| element.kind() == Kind::Link);
    matches.extend(links.flat_map(|&link| icd.messages(link)).map(Element::Message).collect::<Vec<_>>());
    let above: HashSet<_> = matches.iter().flat_map(|&element| icd.ancestry(element)).collect();
    Ok(icd
        .elements()
        .filter(|&element| above.contains(&element) || icd.ancestry(element).any(|e| matches.contains(&e)))
        .collect())
}

fn line(icd: &Icd, element: Element) -> String {
    let name = icd.name(element);
    match element {
        Element::Sut(_) => name.into(),
        Element::Bus(id) => {
            let bus = &icd[id];
            let loads = shares("load", bus.load) + &shares("reserved", bus.reserved.unwrap_or_default());
            let transmitters: String = bus.transmitters.iter().map(transmitter).collect();
            format!("  {name}  {}, {}{loads}{transmitters}", bus.type_name, bus.summary)
        }
        Element::Link(id) => format!("    {name}  {}", icd[id].summary),
        Element::Message(id) => format!("    {name}  {}{}", icd[id].summary, timing(&icd[id])),
        Element::Param(id) => {
            let width = icd[id.0].params.iter().map(|param| param.name.chars().count()).max().unwrap_or(0);
            format!("      {} {name:<width$}  {}", diagram::letter(id.1), facts(&icd[id]).join(", "))
        }
    }
}

fn shares(what: &str, load: Load) -> String {
    let ways = [(load.to_sut, "to"), (load.from_sut, "from")].into_iter().filter(|&(share, _)| share > 0.0);
    let ways: Vec<_> = ways.map(|(share, way)| format!("{:.2} % {way}", 100.0 * share)).collect();
    if ways.is_empty() { String::new() } else { format!(", {what} {} the SUT", ways.join(" and ")) }
}

fn transmitter(Transmitter { name, direction, links, jitter_bound, jitter_limit }: &Transmitter) -> String {
    let excess =
        (jitter_bound > jitter_limit).then(|| format!(", over the {} that are allowed", show(*jitter_limit)));
    let links = format!("{links} link{}", if *links == 1 { "" } else { "s" });
    format!(
        "\n    {name}  {direction}, {links}, jitter up to {}{}",
        show(*jitter_bound),
        excess.unwrap_or_default()
    )
}

fn timing(message: &Message) -> String {
    let period = message.period.map(|period| format!(", every {}", show(period)));
    period
        .into_iter()
        .chain(message.timeout.map(|timeout| format!(", stale after {}", show(timeout))))
        .collect()
}

fn facts(param: &Param) -> Vec<String> {
    let mut facts = vec![param.type_name.clone()];
    let unit = param.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    let bounded = param.layout.raw_range().is_some() || param.min.and(param.max).is_some();
    if !param.values.is_empty() {
        facts.push(
            param.values.iter().map(|(name, raw)| format!("{name}={raw}")).collect::<Vec<_>>().join(" "),
        );
    } else if let Some(auto) = &param.auto {
        facts.push(if matches!(auto, Auto::Counter(_)) { "counter" } else { "CRC" }.into());
    } else if param.is_numeric() && bounded {
        facts.push(format!(
            "{} to {}{unit}",
            Value::Float(*param.range().start()),
            Value::Float(*param.range().end())
        ));
    } else {
        facts.extend(
            param.min.map(|min| format!("from {min}")).or(param.max.map(|max| format!("up to {max}"))),
        );
        facts.extend(param.unit.as_ref().map(|unit| format!("in {unit}")));
    }
    facts.extend((param.scale.resolution() != 1.0).then(|| format!("step {}", param.scale.resolution())));
    let default = param.value_of(param.default.clone());
    let is_zero = default.as_f64() == Some(0.0)
        || default == Value::Bool(false)
        || default == Value::Text(String::new());
    facts.extend((!is_zero).then(|| format!("default {default}")));
    facts.extend(param.layout.status_byte.map(|byte| format!("status in byte {byte}")));
    facts.extend(param.description.as_ref().map(|text| format!("\"{}\"", text.escape_debug())));
    facts
}

fn data(icd: &Icd, element: Element) -> serde_json::Value {
    let (path, kind) = (icd.path(element), element.kind());
    match element {
        Element::Sut(_) => json!({ "path": path, "kind": kind }),
        Element::Bus(id) => {
            let Bus { type_name, summary, load, reserved, transmitters, .. } = &icd[id];
            json!({
                "path": path, "kind": kind, "type": type_name, "summary": summary,
                "load": load, "reserved": reserved, "transmitters": transmitters,
            })
        }
        Element::Link(id) => {
            json!({ "path": path, "kind": kind, "direction": icd[id].direction, "summary": icd[id].summary })
        }
        Element::Message(id) => {
            let Message { direction, size, period, timeout, summary, .. } = &icd[id];
            let (period, timeout) = (period.map(to_seconds), timeout.map(to_seconds));
            json!({ "path": path, "kind": kind, "direction": direction, "size": size, "period": period, "timeout": timeout, "summary": summary })
        }
        Element::Param(id) => {
            let param = &icd[id];
            let range = param.is_numeric().then(|| param.range());
            let values: serde_json::Map<_, _> =
                param.values.iter().map(|(name, raw)| (name.clone(), json!(Value::Int(*raw)))).collect();
            json!({
                "path": path, "kind": kind, "direction": icd[id.0].direction, "type": param.type_name, "unit": param.unit,
                "min": range.as_ref().map(|range| range.start()), "max": range.as_ref().map(|range| range.end()),
                "resolution": param.scale.resolution(), "offset": param.scale.offset(),
                "default": param.value_of(param.default.clone()), "values": values, "description": param.description,
            })
        }
    }
}
