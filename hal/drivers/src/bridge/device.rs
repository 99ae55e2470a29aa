//! Finding boards. Nothing here opens one.

use std::path::{Path, PathBuf};

use avbus_bridge::identity::{PRODUCT, USB_IDS};
use avbus_icd::{Reason, Refusal};
use serialport::{SerialPortInfo, SerialPortType};

/// A board on this machine's USB that has the firmware.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attached {
    /// Its serial port.
    pub device: PathBuf,
    /// Its serial number.
    pub serial: String,
}

/// The boards that are plugged in.
pub fn attached() -> Result<Vec<Attached>, Refusal> {
    // `serialport` panics without this folder, which a container may lack.
    let ports = Path::new("/sys/class/tty")
        .read_dir()
        .map_err(Into::into)
        .and_then(|_| serialport::available_ports());
    let cannot = |error| Refusal::new(Reason::Unsupported, format!("serial ports cannot be listed: {error}"));
    Ok(bridges_among(ports.map_err(cannot)?))
}

fn bridges_among(ports: Vec<SerialPortInfo>) -> Vec<Attached> {
    let bridge = |port: SerialPortInfo| match port.port_type {
        SerialPortType::UsbPort(usb)
            if (usb.vid, usb.pid) == USB_IDS && usb.product.as_deref() == Some(PRODUCT) =>
        {
            Some(Attached { device: port.port_name.into(), serial: usb.serial_number.unwrap_or_default() })
        }
        _ => None,
    };
    let mut bridges: Vec<_> = ports.into_iter().filter_map(bridge).collect();
    bridges.sort();
    bridges
}

/// The device of the board that `name` is the path or the serial number of; without a name, of the only board.
pub fn find(name: Option<&str>) -> Result<PathBuf, Refusal> {
    match name {
        Some(path) if path.contains('/') => std::fs::canonicalize(path).map_err(|error| {
            Refusal::new(Reason::Unknown, format!("there is no bridge at {path}: {error}"))
                .hint("`busctl bridge list` shows the boards that are plugged in")
        }),
        serial => choose(&attached()?, serial),
    }
}

fn choose(boards: &[Attached], serial: Option<&str>) -> Result<PathBuf, Refusal> {
    let fitting: Vec<_> = boards
        .iter()
        .filter(|board| serial.is_none_or(|serial| board.serial.eq_ignore_ascii_case(serial)))
        .collect();
    let which = serial.map(|serial| format!(" with the serial number `{serial}`")).unwrap_or_default();
    let all: Vec<_> =
        boards.iter().map(|board| format!("{} at {}", board.serial, board.device.display())).collect();
    let none = || Refusal::new(Reason::Unknown, format!("no bridge{which} is plugged in"));
    match fitting[..] {
        [board] => Ok(board.device.clone()),
        [] if boards.is_empty() => Err(none()
            .hint("a device's path has a `/` in it; `busctl bridge emulate` makes a board to try things on")),
        [] => Err(none().hint(format!("there is {}", all.join(", ")))),
        _ => Err(Refusal::new(
            Reason::Ambiguous,
            format!("several bridges{which} are plugged in: {}", all.join(", ")),
        )
        .hint("name one by its device, or give each a serial number with `busctl bridge flash --serial`")),
    }
}

#[cfg(test)]
mod tests {
    use serialport::UsbPortInfo;

    use super::*;

    fn usb(device: &str, product: &str, serial: &str) -> SerialPortInfo {
        let (product, serial_number) = (Some(product.into()), Some(serial.into()));
        let usb = UsbPortInfo { vid: 0x1209, pid: 1, serial_number, manufacturer: None, product };
        SerialPortInfo { port_name: device.into(), port_type: SerialPortType::UsbPort(usb) }
    }

    #[test]
    fn a_board_is_chosen_only_if_no_other_fits() {
        let boards = bridges_among(vec![
            usb("/dev/ttyACM0", "somebody's prototype", "left"),
            usb("/dev/ttyACM1", PRODUCT, "left"),
            usb("/dev/ttyACM2", PRODUCT, "pico"),
            usb("/dev/ttyACM3", PRODUCT, "pico"),
        ]);
        let chosen = |boards, serial| choose(boards, serial).map_err(|refusal| refusal.reason);
        assert_eq!(chosen(&boards, Some("LEFT")), Ok("/dev/ttyACM1".into()));
        assert_eq!(chosen(&boards[..1], None), Ok("/dev/ttyACM1".into()));
        assert_eq!(chosen(&boards, Some("right")), Err(Reason::Unknown));
        assert_eq!(chosen(&boards, Some("pico")), Err(Reason::Ambiguous));
        assert_eq!(chosen(&boards, None), Err(Reason::Ambiguous));
    }
}
