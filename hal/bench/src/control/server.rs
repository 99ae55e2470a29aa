//! The bench's end of the socket. Each client has threads of its own, so a slow one holds up nobody.

use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::{thread, time::Duration};

use crossbeam_channel::{Receiver, Sender, bounded};
use rustix::io::Errno;

use super::Listener;
use super::conversation::Conversation;
use crate::run::{Hub, Worker};
use crate::{Failure, Part};

/// How long a bench that stops waits for its clients to be told why.
const FAREWELL: Duration = Duration::from_millis(200);

/// Accepts clients until it is dropped.
pub(crate) struct Server {
    listener: Option<Listener>,
    /// Cut off once the last of its threads has ended.
    threads: Receiver<()>,
}

impl Server {
    pub fn start(listener: Listener, hub: Arc<Hub>) -> Result<Self, Failure> {
        let socket = listener.socket.try_clone().map_err(|error| Failure::new(Part::Socket, error))?;
        let (running, threads) = bounded(0);
        Worker::spawn("control", move || {
            accept_all(&socket, &hub, &running);
            Ok(())
        })?;
        Ok(Self { listener: Some(listener), threads })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener = None;
        let _ = self.threads.recv_timeout(FAREWELL);
    }
}

fn accept_all(socket: &UnixListener, hub: &Arc<Hub>, running: &Sender<()>) {
    for stream in socket.incoming() {
        match stream {
            Ok(stream) => {
                let (hub, running) = (hub.clone(), running.clone());
                // With no thread to be had, the client finds its connection closed.
                let _ = Worker::spawn("client", move || {
                    let _running = running;
                    Conversation::new(stream, hub.join()?).run();
                    Ok(())
                });
            }
            Err(error) if Errno::from_io_error(&error) == Some(Errno::INVAL) => return,
            // Out of descriptors, until some client goes.
            Err(_) => thread::sleep(Duration::from_millis(10)),
        }
    }
}
