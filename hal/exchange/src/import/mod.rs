//! From other people's files to an ICD.
//!
//! Each format gives records of cells. A draft gathers those into buses, messages and parameters, and writes TOML.
//! The real loader then checks that, and whatever it finds is traced back to its cell.

mod bus_type;
mod cell;
mod draft;
mod heading;
mod mapping;
mod node;
mod param;
mod position;
mod remark;
mod sheet;
mod table;
mod veristand;
mod words;
mod write;

use std::path::Path;

use avbus_icd::Icd;
use avbus_icd::file::{decode_text, read_bytes};

use self::draft::Draft;
pub use self::mapping::Mapping;
pub use self::remark::{ImportError, Remark};
use self::remark::{Log, Place, wrong};

/// An ICD that was made from another file.
pub struct Imported {
    /// The text of the ICD file.
    pub toml: String,
    /// The same, loaded and checked.
    pub icd: Icd,
    /// What was left out or changed.
    pub notes: Vec<Remark>,
}

/// Reads a CSV file, an XLSX workbook, or a parameter file of NI VeriStand for ARINC 429 or 664. The format is told
/// by the content.
pub fn import(path: impl AsRef<Path>, mapping: &Mapping) -> Result<Imported, ImportError> {
    let path = path.as_ref();
    let bytes = read_bytes(path)?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut log = Log::new(path.display().to_string());
    let mut draft = Draft::new(mapping);

    if bytes.is_empty() {
        return Err(log.fail(Place::default(), wrong("the file is empty", "save it again")));
    } else if decode_text(&bytes[..bytes.len().min(1024)]).trim_start().starts_with('<') {
        veristand::read(&decode_text(&bytes), &mut draft, &mut log)?;
    } else {
        let sheets = sheet::read(&bytes, &stem, mapping, &mut log)?;
        table::read(&sheets, &mut draft, &mut log);
    }
    draft.finish(&mut log);
    log.check()?;
    let (toml, icd) = write::checked(&draft, &stem, &mut log)?;
    Ok(Imported { toml, icd, notes: log.into_notes() })
}
