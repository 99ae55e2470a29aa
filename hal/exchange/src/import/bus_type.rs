//! How the rows of each bus type differ.

use avbus_icd::Value;

use super::Mapping;
use super::cell::{Cell, Record};
use super::heading::Unit;
use super::position::{self, Shape};
use super::remark::Mistake;
use super::write::Keys;
use crate::column::{Column, Level};

pub(super) struct BusType {
    /// Its `type` in an ICD.
    pub name: &'static str,
    /// What tells a message that has no name from the others, and what stands before each in the name that it is given.
    pub address: [(Column, &'static str); 2],
    /// Whether several messages in a row often have the first half of their address in common.
    pub shares_address: bool,
    /// The name of a bus that has none, where sheets are not buses.
    pub usual_name: Option<&'static str>,
    /// What the bus itself cannot do without.
    pub needs: &'static [Column],
    /// The unit of a speed that has none.
    speed_unit: Option<Unit>,
    /// The columns that only the other bus type has.
    pub lacks: &'static [Column],
    speeds: fn(&Value) -> bool,
    levels: &'static [(Column, Level)],
    /// Reads a parameter's type and position.
    pub place_param: fn(&Record<'_>, &mut Keys) -> Result<Shape, Mistake>,
}

pub(super) static AFDX: BusType = BusType {
    name: "afdx",
    address: [(Column::Vl, "VL"), (Column::DestinationPort, "_")],
    shares_address: true,
    usual_name: Some("AFDX"),
    needs: &[],
    speed_unit: Some(Unit::Rate(1_000_000)),
    lacks: &[Column::MinInterval, Column::MaxInterval],
    speeds: is_ethernet,
    levels: &[],
    place_param: position::in_message,
};

pub(super) static ARINC429: BusType = BusType {
    name: "arinc429",
    address: [(Column::Label, "L"), (Column::Sdi, "_")],
    shares_address: false,
    usual_name: None,
    needs: &[Column::Direction, Column::Speed],
    speed_unit: None,
    lacks: &[
        Column::MacConstant,
        Column::Bag,
        Column::Lmax,
        Column::Networks,
        Column::Equipment,
        Column::SkewMax,
        Column::MaxJitter,
        Column::Integrity,
        Column::Redundancy,
        Column::Reply,
        Column::Port,
        Column::SourcePort,
        Column::DestinationPort,
        Column::Size,
        Column::Depth,
        Column::Partition,
        Column::SubVl,
        Column::SourceIp,
        Column::DestinationIp,
        Column::StatusByte,
    ],
    speeds: |speed| !is_ethernet(speed),
    levels: &[
        (Column::Direction, Level::Bus),
        (Column::Label, Level::Message),
        (Column::Sdi, Level::Message),
        (Column::Ssm, Level::Message),
    ],
    place_param: position::in_word,
};

fn is_ethernet(speed: &Value) -> bool {
    matches!(speed, Value::Text(word) if word.ends_with(['M', 'G']))
}

impl BusType {
    /// Whether a value that is meant for every bus can be meant for one of this type.
    pub fn takes(&self, cell: &Cell<'_>, mapping: &Mapping) -> bool {
        let speed = (cell.column == Column::Speed).then(|| cell.value(mapping).ok().flatten()).flatten();
        !self.lacks.contains(&cell.column) && speed.as_ref().is_none_or(self.speeds)
    }

    pub fn level(&self, column: Column) -> Level {
        self.levels.iter().find(|&&(moved, _)| moved == column).map_or(column.level(), |&(_, level)| level)
    }

    /// Gives a cell what this bus type knows about it.
    pub fn complete(&self, cell: &mut Cell<'_>) {
        if cell.column == Column::Speed {
            cell.style.unit = cell.style.unit.or(self.speed_unit);
        }
    }

    /// The type that a row names or shows, or else that its table's `columns` show.
    pub fn of(record: &Record<'_>, columns: &[Column]) -> Result<Option<&'static Self>, Mistake> {
        let named = record.read(Column::BusType, Cell::bus_type_word)?;
        let filled = |column| record.get(column).is_some();
        let is_afdx = |has: &dyn Fn(Column) -> bool| has(Column::Vl) || has(Column::Byte);
        let shown = match (is_afdx(&filled), filled(Column::Label)) {
            (true, _) => Some(&AFDX),
            (false, true) => Some(&ARINC429),
            _ => match (is_afdx(&|column| columns.contains(&column)), columns.contains(&Column::Label)) {
                (true, false) => Some(&AFDX),
                (false, true) => Some(&ARINC429),
                _ => None,
            },
        };
        Ok([&AFDX, &ARINC429].into_iter().find(|known| Some(known.name) == named).or(shown))
    }
}
