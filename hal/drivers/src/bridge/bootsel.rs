//! The drive that a Pico shows when it is plugged in with its BOOTSEL button held.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use avbus_icd::{Reason, Refusal};

use super::Image;
use crate::DriverError;

const HOW: &str = "hold the BOOTSEL button while you plug the board in, and mount the drive RPI-RP2";

fn is_bootsel(folder: &Path) -> bool {
    fs::read_to_string(folder.join("INFO_UF2.TXT"))
        .is_ok_and(|text| text.lines().any(|line| line == "Board-ID: RPI-RP2"))
}

/// The BOOTSEL drives that are mounted.
pub fn bootsel_drives() -> Vec<PathBuf> {
    drives_in(&fs::read_to_string("/proc/self/mounts").unwrap_or_default())
}

fn drives_in(mounts: &str) -> Vec<PathBuf> {
    let fat = mounts.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, folder, "vfat" | "msdos", ..] => Some(PathBuf::from(folder.replace("\\040", " "))),
        _ => None,
    });
    fat.filter(|folder| is_bootsel(folder)).collect()
}

/// Copies `image` to `drive`, or to the only one that is mounted, and returns which. The board then restarts.
pub fn flash(image: &Image, drive: Option<&Path>) -> Result<PathBuf, DriverError> {
    let drives = drive.map_or_else(bootsel_drives, |drive| vec![drive.into()]);
    let refusal = match &drives[..] {
        [drive] if is_bootsel(drive) => {
            let file = drive.join("avbus.uf2");
            let copy = |mut file: File| file.write_all(&image.to_uf2()).and_then(|()| file.sync_all());
            let failed = |cause| DriverError::Io { device: file.display().to_string(), cause };
            return File::create(&file).and_then(copy).map(|()| drive.clone()).map_err(failed);
        }
        [other] => {
            Refusal::new(Reason::Unknown, format!("{} is not the drive of an RP2040", other.display()))
                .hint(HOW)
        }
        [] => Refusal::new(Reason::Unknown, "no board is waiting for firmware").hint(HOW),
        _ => Refusal::new(Reason::Ambiguous, format!("several boards are waiting for firmware: {drives:?}"))
            .hint("choose one with --drive"),
    };
    Err(refusal.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_drive_of_an_rp2040_is_found() {
        let media = tempfile::tempdir().unwrap();
        let mut mounts = String::new();
        for (name, board) in [("my pico", "RPI-RP2"), ("pico2", "RP2350")] {
            let folder = media.path().join(name);
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join("INFO_UF2.TXT"), format!("UF2 Bootloader v3.0\nBoard-ID: {board}\n"))
                .unwrap();
            mounts +=
                &format!("/dev/sda1 {} vfat rw 0 0\n", folder.display().to_string().replace(' ', "\\040"));
        }
        assert_eq!(drives_in(&mounts), [media.path().join("my pico")]);
    }
}
