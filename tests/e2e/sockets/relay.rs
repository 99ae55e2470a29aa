//! What SSH does to a control socket: it passes bytes late, and may fall silent without closing anything.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

pub struct Relay {
    is_dead: Arc<AtomicBool>,
}

impl Relay {
    /// Each way takes `delay`.
    pub fn start(near: &Path, far: PathBuf, delay: Duration) -> Self {
        let (listener, is_dead) = (UnixListener::bind(near).unwrap(), Arc::<AtomicBool>::default());
        let relay = Self { is_dead: is_dead.clone() };
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let Ok(bench) = UnixStream::connect(&far) else { continue };
                for (from, to) in [(&client, &bench), (&bench, &client)] {
                    carry(from.try_clone().unwrap(), to.try_clone().unwrap(), delay, is_dead.clone());
                }
            }
        });
        relay
    }

    /// From now on nothing passes, not even the end of a connection.
    pub fn die(&self) {
        self.is_dead.store(true, Relaxed);
    }
}

fn carry(mut from: UnixStream, mut to: UnixStream, delay: Duration, is_dead: Arc<AtomicBool>) {
    let (under_way, arriving) = mpsc::sync_channel(100);
    thread::spawn(move || {
        let mut buffer = [0; 1 << 14];
        while let Ok(size @ 1..) = from.read(&mut buffer) {
            let _ = under_way.send((Instant::now() + delay, buffer[..size].to_vec()));
        }
    });
    thread::spawn(move || {
        let hang = || {
            while is_dead.load(Relaxed) {
                thread::park();
            }
        };
        for (due, bytes) in arriving {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            hang();
            let _ = to.write_all(&bytes);
        }
        hang();
        let _ = to.shutdown(Shutdown::Write);
    });
}
