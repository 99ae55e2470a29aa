//! The bus types that come with avbus.

mod afdx;
mod afdx_analyser;
mod afdx_carrier;
mod afdx_directory;
mod afdx_fault;
mod afdx_receive;
mod afdx_skeleton;
mod afdx_switch;
mod afdx_transmit;
mod arinc429;
mod arinc429_analyser;
mod arinc429_carrier;
mod arinc429_directory;
mod skeleton;
mod word_fault;

use std::any::Any;

use avbus_icd::{Bus, Reason, Refusal};

pub use avbus_icd::schema::{afdx::Afdx, arinc429::Arinc429};

/// The pcapng link type of Ethernet frames without their FCS.
pub const LINK_TYPE_ETHERNET: u16 = 1;
/// The first link type kept for private use. Wireshark misreads ARINC 429's own, 184, as Juniper.
pub const LINK_TYPE_ARINC429: u16 = 147;

/// What a bus type's own schema left in [`Bus::detail`].
pub fn detail<T: Any>(bus: &Bus) -> Result<&T, Refusal> {
    bus.detail
        .downcast_ref()
        .ok_or_else(|| Refusal::new(Reason::WrongType, format!("{} was read by another bus type", bus.name)))
}
