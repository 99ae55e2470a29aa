//! The ICD as its users meet it: files in, elements, bytes and problems out.

mod checks;
mod codings;
mod paths;

use avbus_icd::Icd;
use avbus_icd::file::{Problems, Source};
use avbus_icd::schema::{afdx::Afdx, arinc429::Arinc429};

const FWS: &str = include_str!("../../../../examples/fws.toml");

fn load(text: &str) -> Result<Icd, Problems> {
    Icd::load(&[Source::new("icd.toml", text)], &[&Afdx, &Arinc429])
}

fn loaded(text: &str) -> Icd {
    load(text).unwrap_or_else(|problems| panic!("{problems}"))
}
