//! A line on the terminal that says how far a long job has got.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use avbus::recordings::Progress;

const FIRST_AFTER: Duration = Duration::from_millis(500);
const EVERY: Duration = Duration::from_millis(200);

/// It is wiped when it is dropped.
pub struct ProgressLine {
    next: Instant,
    is_shown: bool,
}

impl ProgressLine {
    /// There is none unless standard error is a terminal.
    pub fn new() -> Option<Self> {
        io::stderr().is_terminal().then(|| Self { next: Instant::now() + FIRST_AFTER, is_shown: false })
    }

    /// Shows a text, if it is time for another.
    pub fn say(&mut self, text: impl FnOnce() -> String) {
        if Instant::now() >= self.next {
            (self.next, self.is_shown) = (Instant::now() + EVERY, true);
            draw(&text());
        }
    }

    /// Says how much of a capture has been read.
    pub fn show(&mut self, Progress { read, size, .. }: Progress) {
        self.say(|| {
            let of = size.map(|size| format!(" of {} MB, {} %", size / 1_000_000, 100 * read / size.max(1)));
            format!("read {} MB{}", read / 1_000_000, of.unwrap_or_default())
        });
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.is_shown {
            draw("");
        }
    }
}

/// The cursor goes back to the start, so that other output covers the line.
fn draw(text: &str) {
    let _ = io::stderr().write_all(format!("\x1b[K{text}\r").as_bytes());
}
