//! Generates the handles. The macro could not, since it does not know the bus type.

mod schema;

use avbus_codegen::{Handles, icd};

fn main() {
    Handles::new("custom_bus/gear.toml").bus_type_with_faults(schema::Wires, "crate::Wired").build("gear");
}
