//! The part of `busctl export` that writes ED-247 ECIC files.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use avbus::ed247::{Addresses, export};
use avbus::icd::Icd;
use avbus::{Reason, Refusal, Result};
use clap::Args;
use serde_json::json;

use super::{exists_already, save};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "ED-247")]
pub struct Link {
    /// The address of the bench's machine [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    bench_ip: Option<Ipv4Addr>,
    /// The address of the SUT's machine [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    sut_ip: Option<Ipv4Addr>,
    /// Send to this multicast group, so that a monitor can listen too
    #[arg(long, value_name = "GROUP")]
    multicast: Option<Ipv4Addr>,
    /// The UDP port of the first channel; the others follow [default: 24700]
    #[arg(long, value_name = "PORT")]
    first_port: Option<u16>,
}

impl Link {
    /// Whether the name asks for ECIC files. With any other, these options are a mistake.
    pub fn is_meant_by(&self, output: &Path) -> Result<bool, Refusal> {
        let is_xml = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"));
        if !is_xml && *self != Self::default() {
            let message = format!("addresses belong in ECIC files, and {} is none", output.display());
            return Err(Refusal::new(Reason::Conflict, message).hint("write -o NAME.xml"));
        }
        Ok(is_xml)
    }

    /// Writes both files, and gives what `--json` says of that.
    pub fn save(&self, icd: &Icd, output: &Path, overwrite: bool) -> Result<serde_json::Value> {
        let usual = Addresses::default();
        let addresses = Addresses {
            bench: self.bench_ip.unwrap_or(usual.bench),
            sut: self.sut_ip.unwrap_or(usual.sut),
            group: self.multicast,
            first_port: self.first_port.unwrap_or(usual.first_port),
        };
        let paths = ["-bench.xml", "-sut.xml"].map(|end| {
            let mut name = output.with_extension("").into_os_string();
            name.push(end);
            PathBuf::from(name)
        });
        // A new file beside an old one would be a pair that does not agree.
        if let Some(path) = paths.iter().find(|path| !overwrite && path.exists()) {
            return Err(exists_already(path).into());
        }
        for (path, ecic) in paths.iter().zip(export(icd, addresses)?) {
            save(path, ecic.to_string().as_bytes(), overwrite)?;
        }
        Ok(json!({ "files": paths.map(|path| path.display().to_string()) }))
    }
}
