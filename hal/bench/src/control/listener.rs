//! The socket's place in the file system: private, taken by one bench at a time, and removed after.

use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, thread};

use avbus_icd::{Reason, Refusal};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

const BACKLOG: i32 = 128;

/// `BUSCTL_SOCKET`, or else a socket in a folder that only this user can enter.
pub fn default_socket() -> Result<PathBuf, Refusal> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(path) = variable("BUSCTL_SOCKET") {
        return Ok(path);
    }
    let user = rustix::process::geteuid().as_raw();
    let is_private = |folder: &Path| {
        folder.symlink_metadata().is_ok_and(|m| m.is_dir() && m.uid() == user && m.mode() & 0o077 == 0)
    };
    let runtime = variable("XDG_RUNTIME_DIR").filter(|folder| is_private(folder));
    let folder = runtime.unwrap_or_else(env::temp_dir).join(format!("avbus-{user}"));
    // It may be there already, and whoever made it, it is checked.
    let _ = DirBuilder::new().mode(0o700).create(&folder);
    if !is_private(&folder) {
        let message = format!("{} is not a folder that only this user can enter", folder.display());
        return Err(Refusal::new(Reason::Conflict, message)
            .hint("name another socket with --socket or BUSCTL_SOCKET"));
    }
    Ok(folder.join("bench.sock"))
}

/// A bound socket, whose file goes when this does.
pub(crate) struct Listener {
    pub(super) socket: UnixListener,
    path: PathBuf,
    inode: u64,
}

impl Listener {
    pub fn bind(path: &Path) -> Result<Self, Refusal> {
        let name = path.display();
        let unusable =
            |error: io::Error| Refusal::new(Reason::Unsupported, format!("cannot listen on {name}: {error}"));
        let _one_at_a_time = lock_folder(path);
        match path.symlink_metadata() {
            Err(_) => {}
            Ok(file) if !file.file_type().is_socket() => {
                return Err(Refusal::new(Reason::Conflict, format!("{name} exists and is not a socket")));
            }
            Ok(_) => match UnixStream::connect(path) {
                Ok(_) => {
                    let refusal =
                        Refusal::new(Reason::Conflict, format!("a bench is already running on {name}"));
                    return Err(refusal.hint("stop it, or give this one another --socket"));
                }
                // Nobody listens: its bench was killed.
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                    fs::remove_file(path).map_err(unusable)?
                }
                Err(error) => return Err(unusable(error)),
            },
        }
        Self::create(path).map_err(unusable)
    }

    fn create(path: &Path) -> io::Result<Self> {
        let socket =
            rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        // Linux gives the file the socket's own mode, so it is never open to others, whatever the umask.
        let socket = File::from(socket);
        socket.set_permissions(Permissions::from_mode(0o600))?;
        rustix::net::bind(&socket, &SocketAddrUnix::new(path)?)?;
        rustix::net::listen(&socket, BACKLOG)?;
        Ok(Self {
            socket: std::os::fd::OwnedFd::from(socket).into(),
            path: path.into(),
            inode: path.symlink_metadata()?.ino(),
        })
    }
}

/// Keeps two benches that start together from both taking over a dead socket. Somebody else's lock on the folder
/// is not waited for long.
fn lock_folder(socket: &Path) -> Option<File> {
    let folder = File::open(socket.parent()?.join(".")).ok()?;
    (0..100).find(|_| folder.try_lock().inspect_err(|_| thread::sleep(Duration::from_millis(10))).is_ok())?;
    Some(folder)
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.path.symlink_metadata().is_ok_and(|file| file.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
        // This wakes the thread that waits in `accept`.
        let _ = rustix::net::shutdown(&self.socket, rustix::net::Shutdown::Both);
    }
}
