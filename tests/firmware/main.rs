//! The firmware's release image in an emulated RP2040, driven by `busctl`. `tests/run firmware` runs these.
//!
//! Only emulated time counts here, so a slow machine changes no result.

mod load;
mod upkeep;
mod waveforms;

use avbus_bridge::{frame::Deframer, protocol::Request};
use avbus_tests::{icd::wire_up, process::Desk};

/// How far from its time a word may start, in nanoseconds.
const PUNCTUAL: u64 = 10_000;

fn desk() -> Desk {
    Desk::new(env!("CARGO_BIN_EXE_busctl-under-test"))
}

/// When the host asked for each word of a channel to start, in the board's nanoseconds.
fn due_times(mut heard: &[u8], channel: usize) -> Vec<u64> {
    let (mut deframer, mut times) = (Deframer::default(), Vec::new());
    while let Some(frame) = deframer.next::<Request>(&mut heard) {
        let frame = frame.unwrap();
        let ours = frame.words().filter(|word| usize::from(word.channel) == channel);
        times.extend(ours.map(|word| word.time(0) * 1000));
    }
    times
}
