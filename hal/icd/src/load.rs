//! From TOML files to one checked [`Icd`].

use std::collections::HashMap;

use toml::de::{DeTable, DeValue};

use crate::file::{Problems, Source, Table, read_toml};
use crate::{Bus, Icd, Schema, Sut, suggest};

/// Twenty times a whole aircraft. Without a limit, `like` lets a small file fill the memory.
const MAX_ELEMENTS: usize = 2_000_000;
const MAX_LIKE_DEPTH: usize = 100;

impl Icd {
    /// Reads one SUT from each source, with the bus types in `schemas`.
    pub fn load(sources: &[Source], schemas: &[&dyn Schema]) -> Result<Self, Problems> {
        let mut icd = Self::default();
        let failures = sources.iter().filter_map(|source| {
            read_toml(source, |top| icd.read_sut(top, fingerprint(source), schemas)).err()
        });
        Problems::check(failures.flat_map(|problems| problems.0).collect())?;

        let mut names = HashMap::<String, Vec<_>>::new();
        for element in icd.elements() {
            names.entry(icd.name(element).to_owned()).or_default().push(element);
        }
        Ok(Self { names, ..icd })
    }

    fn read_sut(&mut self, top: Table<'_>, fingerprint: u64, schemas: &[&dyn Schema]) {
        top.allow(&[&["format", "sut", "bus"]]);
        let name = top.require("sut", "\"FWS\"").and_then(|item| item.name()).unwrap_or_default();
        if !name.is_empty() && self.suts.iter().any(|sut| sut.name == name) {
            top.problem_at(&["sut"], format!("another file describes {name} too"), "give each SUT one file");
        }
        let first = self.buses.len();
        let tables = top.named_tables("bus");
        let by_name = tables.iter().map(|table| (table.name(), *table)).collect();
        let mut elements = 0;
        for table in &tables {
            let bus = match table.get("like") {
                None => read_bus(*table, schemas),
                Some(_) => inherit(*table, &by_name)
                    .and_then(|merged| read_bus(table.with_entries(&merged), schemas)),
            };
            elements += bus
                .iter()
                .flat_map(|bus| &bus.messages)
                .map(|message| 1 + message.params.len())
                .sum::<usize>();
            if elements > MAX_ELEMENTS {
                table.problem(
                    format!("a SUT can have {MAX_ELEMENTS} messages and parameters"),
                    "split the file",
                );
                break;
            }
            self.buses.extend(bus);
        }
        self.suts.push(Sut { name: name.into(), fingerprint, buses: first..self.buses.len() });
    }
}

fn fingerprint(source: &Source) -> u64 {
    static HASH: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
    let mut digest = HASH.digest();
    source.text().lines().flat_map(|line| [line, "\n"]).for_each(|piece| digest.update(piece.as_bytes()));
    digest.finalize()
}

fn read_bus(table: Table<'_>, schemas: &[&dyn Schema]) -> Option<Bus> {
    let types: Vec<_> = schemas.iter().map(|&schema| (schema.name(), schema)).collect();
    table.require("type", "\"afdx\"")?.choice(&types)?.read_bus(table)
}

/// The keys of `bus`, laid over those of the buses that it is `like`.
fn inherit<'a>(bus: Table<'a>, buses: &HashMap<&str, Table<'a>>) -> Option<DeTable<'a>> {
    let mut chain = vec![bus];
    while let Some(like) = chain.last()?.get("like") {
        let name = like.text()?;
        let Some(&model) = buses.get(name) else {
            let mut others: Vec<_> = buses.keys().copied().filter(|&other| other != bus.name()).collect();
            others.sort_unstable();
            like.problem(format!("there is no bus {name} in this file"), suggest(name, others));
            return None;
        };
        if chain.iter().any(|earlier| earlier.name() == name) {
            like.problem(format!("{name} is like itself in the end"), "describe one of these buses in full");
            return None;
        }
        if chain.len() > MAX_LIKE_DEPTH {
            like.problem(
                format!("`like` can be {MAX_LIKE_DEPTH} buses deep"),
                "name the first bus of the chain",
            );
            return None;
        }
        chain.push(model);
    }
    let mut merged = chain.pop()?.entries.clone();
    chain.iter().rev().for_each(|table| overlay(&mut merged, table.entries));
    Some(merged)
}

fn overlay<'a>(base: &mut DeTable<'a>, over: &DeTable<'a>) {
    for (key, value) in over {
        match (base.get_mut(&**key.get_ref()).map(|old| old.get_mut()), value.get_ref()) {
            // A parameter that states its type starts afresh: the old position keys may not suit it.
            (Some(DeValue::Table(old)), DeValue::Table(new))
                if !new.get("type").is_some_and(|t| t.get_ref().is_str()) =>
            {
                overlay(old, new);
            }
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}
