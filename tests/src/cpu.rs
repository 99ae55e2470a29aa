//! Processor time, which a busy machine disturbs less than the time on the clock.

/// Linux counts in hundredths of a second here, whatever its own tick.
const TICKS_A_SECOND: f64 = 100.0;

/// User and system time together, from the field at `first` after the program's name in `/proc/PROCESS/stat`.
fn seconds(process: &str, first: usize) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(first).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

/// That of the children that have ended, in seconds.
pub fn children_seconds() -> f64 {
    seconds("self", 13)
}

/// That of a running process, in seconds.
pub fn process_seconds(id: u32) -> f64 {
    seconds(&id.to_string(), 11)
}
