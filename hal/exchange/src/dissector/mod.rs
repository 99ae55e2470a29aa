//! A Lua dissector for Wireshark: the ICD as data, and after it the same program for every ICD.

use std::collections::HashSet;
use std::fmt::Write;

use avbus_arinc429::SsmTable;
use avbus_icd::schema::afdx::AfdxBus;
use avbus_icd::schema::arinc429::Arinc429Bus;
use avbus_icd::{Bus, Coding, Element, Field, Icd, Message, Param, ValueType, WordSlot, time};

use crate::settings::negatives;

const PROGRAM: &str = include_str!("program.lua");

/// The text of a Wireshark plugin that shows the AFDX frames and ARINC 429 words of `icd` by name. Buses of other
/// types are left out.
pub fn dissector(icd: &Icd) -> String {
    let mut writer = Writer { lua: String::new(), filters: HashSet::new() };
    writer.lua +=
        "-- A Wireshark dissector, written by `busctl dissector`. Write it again when the ICD changes.\n\n";
    writer.lua += "local BUSES = {\n";
    for (id, bus) in icd.buses() {
        writer.bus(bus, &icd.paths(Element::Bus(id), "*"));
    }
    writer.lua + "}\n\n" + PROGRAM
}

/// A Lua string of printable ASCII, whatever the text.
fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.replace(char::is_control, " ").bytes() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => quoted.push(byte.into()),
            _ => _ = write!(quoted, "\\{byte:03}"),
        }
    }
    quoted + "\""
}

/// What Wireshark allows in the name of a field.
fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn word(word: &WordSlot) -> String {
    let ssm = match word.table {
        SsmTable::Bnr => "bnr",
        SsmTable::Bcd => "bcd",
        SsmTable::Discrete => "discrete",
    };
    let sdi = word.sdi.map(|sdi| format!(", sdi = {sdi}")).unwrap_or_default();
    let natural = if word.natural { ", natural = true" } else { "" };
    format!("{{ byte = {}, label = {}, ssm = \"{ssm}\"{sdi}{natural} }}", word.byte, word.label.0)
}

fn field(Field { byte, width, low, bits, .. }: Field) -> String {
    format!("byte = {byte}, width = {width}, low = {low}, bits = {bits}")
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    format!("{{ {} }}", Vec::from_iter(items.map(|item| item.to_string())).join(", "))
}

struct Writer {
    lua: String,
    filters: HashSet<String>,
}

impl Writer {
    fn key(&mut self, key: &str, value: impl std::fmt::Display) {
        let _ = write!(self.lua, ", {key} = {value}");
    }

    fn bus(&mut self, bus: &Bus, paths: &[String]) {
        let afdx = bus.detail.downcast_ref::<AfdxBus>();
        if afdx.is_none() && !bus.detail.is::<Arinc429Bus>() {
            return;
        }
        let _ = write!(self.lua, "  {{ name = {}", string(&bus.name));
        self.key("paths", list(paths.iter().map(|path| string(path))));
        afdx.inspect(|afdx| self.key("mac", u32::from_be_bytes(afdx.mac_constant)));
        self.lua += ", messages = {\n";
        for (place, message) in bus.messages.iter().enumerate() {
            let _ = write!(self.lua, "    {{ name = {}", string(&message.name));
            if let Some((afdx, port)) = afdx.map(|afdx| (afdx, &afdx.ports[place])) {
                let service = match port.service() {
                    avbus_afdx::Service::Udp(to) => format!("udp {to}"),
                    _ => port.kind.name().into(),
                };
                self.key(
                    "address",
                    string(&format!("{} {} {service}", afdx.vls[port.vl].id, port.destination)),
                );
            } else {
                self.key("words", list(message.words.iter().map(word)));
                message.period.inspect(|&period| self.key("period", time::to_seconds(period)));
            }
            self.lua += ", params = {\n";
            message.params.iter().for_each(|param| self.param(bus, message, param));
            self.lua += "    } },\n";
        }
        self.lua += "  } },\n";
    }

    fn param(&mut self, bus: &Bus, message: &Message, param: &Param) {
        let wanted = [&bus.name, &message.name, &param.name].map(|name| identifier(name)).join(".");
        let mut names =
            std::iter::once(wanted.clone()).chain((2..).map(|number| format!("{wanted}_{number}")));
        let filter = names.find(|name| self.filters.insert(name.clone())).unwrap_or_default();
        let layout = &param.layout;
        let coding = match layout.coding {
            Coding::Bool | Coding::Unsigned => "unsigned",
            Coding::Signed => "signed",
            Coding::Float => "float",
            Coding::Bcd { .. } => "bcd",
            Coding::Iso5 => "iso5",
            Coding::String => "string",
            Coding::Opaque => "opaque",
            Coding::CountedOpaque => "counted",
        };
        let shown_as = match param.value_type() {
            ValueType::Bool => "bool",
            ValueType::Integer { min: 0, max } => {
                if max <= u32::MAX.into() {
                    "uint32"
                } else {
                    "uint64"
                }
            }
            ValueType::Integer { max, .. } => {
                if max <= i32::MAX as u64 {
                    "int32"
                } else {
                    "int64"
                }
            }
            ValueType::Single | ValueType::Real => "double",
            ValueType::Text | ValueType::Bytes => "string",
        };
        let _ = write!(
            self.lua,
            "      {{ name = {}, filter = \"{filter}\", {}",
            string(&param.name),
            field(layout.field)
        );
        let _ = write!(self.lua, ", coding = \"{coding}\", shown_as = \"{shown_as}\"");
        if !param.scale.is_identity() {
            let _ = write!(
                self.lua,
                ", resolution = {:e}, offset = {:e}",
                param.scale.resolution(),
                param.scale.offset()
            );
        }
        if param.wraps {
            // Where the turn starts, in raw steps.
            param.min.inspect(|&min| self.key("turn", param.scale.raw(min).round()));
        }
        if let Coding::Bcd { digits, signed } = layout.coding {
            self.key("digits", list(digits.widths().rev()));
            self.key("signed", signed);
            digits.steps_per_degree().inspect(|steps| self.key("sixty", (steps / 6).ilog10() + 1));
        }
        layout.status_byte.inspect(|byte| self.key("status_byte", byte));
        layout.word.inspect(|slot| self.key("word", word(slot)));
        if let Some(fine) = &layout.fine {
            let (rule, steps) = (negatives(fine.split.negatives), fine.split.steps());
            let (field, word) = (field(fine.field), word(&fine.word));
            self.key(
                "fine",
                format_args!("{{ {field}, negatives = \"{rule}\", steps = {steps}, word = {word} }}"),
            );
        }
        param.unit.as_ref().inspect(|unit| self.key("unit", string(unit)));
        if !param.values.is_empty() {
            // Backwards, since the first name of a value counts and Lua keeps the last.
            let names = param.values.iter().rev();
            self.key("values", list(names.map(|(name, raw)| format!("[\"{raw}\"] = {}", string(name)))));
        }
        self.lua += " },\n";
    }
}
