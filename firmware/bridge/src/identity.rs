//! How a board is told from other USB devices, and from other boards.

/// The vendor and product id that pid.codes keeps for private use. Others use them too, so [`PRODUCT`] decides.
pub const USB_IDS: (u16, u16) = (0x1209, 0x0001);
/// The USB product string.
pub const PRODUCT: &str = "avbus ARINC 429 bridge";
/// Where a Pico keeps its serial number: the last sector of its flash, which new firmware leaves alone.
pub const SERIAL_ADDRESS: u32 = 0x101F_F000;
/// What stands before the serial number there. A zero ends it.
pub const SERIAL_MARK: &[u8] = b"avbus serial ";
/// The serial number of a board that was never given one.
pub const NO_SERIAL: &str = "pico";
/// The most characters in a serial number.
pub const MAX_SERIAL: usize = 32;

/// Whether `name` can be a serial number, and stand in a port's name.
pub fn is_serial(name: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    (1..=MAX_SERIAL).contains(&name.len()) && name.bytes().all(plain)
}

/// The serial number in the bytes at [`SERIAL_ADDRESS`], which other firmware may have left anything in.
pub fn serial(stored: &[u8]) -> &str {
    let name =
        stored.strip_prefix(SERIAL_MARK).and_then(|rest| core::ffi::CStr::from_bytes_until_nul(rest).ok());
    name.and_then(|name| name.to_str().ok()).filter(|name| is_serial(name)).unwrap_or(NO_SERIAL)
}
