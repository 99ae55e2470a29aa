//! ED-247 links.

use std::sync::Arc;

use avbus_drivers::Transport;
use avbus_engine::BusType;

/// The bus types that it adds to every bench.
pub fn bus_types() -> Vec<Arc<dyn BusType>> {
    Vec::new()
}

/// The kinds of port that it adds to every bench.
pub fn transports() -> Vec<Arc<dyn Transport>> {
    Vec::new()
}
