//! How `busctl status` reads.

use avbus::icd::time::show;
use avbus::{BenchStatus, Role};

/// Which side a bench plays, and against what.
pub fn settings(status: &BenchStatus) -> String {
    let role = match status.role {
        Role::Tester => format!("testing, {}", status.sut),
        Role::Monitor => format!("monitoring, {}", status.sut),
        Role::Sut => "standing in for the SUT".into(),
    };
    format!("{role}, seed {}{}", status.seed, if status.held { ", held until `busctl start`" } else { "" })
}

pub fn lines(status: &BenchStatus) -> Vec<String> {
    let schedule = &status.schedule;
    let mut lines = vec![
        format!("up {}: {}", show(status.time), settings(status)),
        format!(
            "schedule: worst delay {}, {} over 1 ms, {} messages left out",
            show(schedule.worst),
            schedule.late,
            schedule.missed
        ),
        String::new(),
    ];
    let path = status.buses.iter().map(|bus| bus.path.chars().count()).max().unwrap_or(0).max("BUS".len());
    let port = status.buses.iter().map(|bus| bus.port.chars().count()).max().unwrap_or(0).max("PORT".len());
    let row = |name: &str, spec: &str, counts: &[String]| {
        format!(
            "{name:<path$}  {spec:<port$}{}",
            counts.iter().map(|count| format!(" {count:>10}")).collect::<String>()
        )
    };
    lines.push(row("BUS", "PORT", &["SENT", "RECEIVED", "DROPPED", "UNMATCHED"].map(String::from)));
    for bus in &status.buses {
        lines.push(row(
            &bus.path,
            &bus.port,
            &[bus.sent, bus.received, bus.dropped, bus.unmatched].map(|count| count.to_string()),
        ));
        for lane in &bus.networks {
            lines.push(row(
                &format!("  {}", lane.name),
                "",
                &[lane.sent, lane.received, lane.dropped].map(|count| count.to_string()),
            ));
        }
    }
    if status.buses.iter().any(|bus| bus.dropped > 0) {
        lines.extend([
            String::new(),
            "DROPPED is the bench's own loss: a port had no link, or a queue was full.".into(),
        ]);
    }
    for bus in status.buses.iter().filter(|bus| bus.unmatched > 0 || !bus.discarded.is_empty()) {
        lines.extend([String::new(), format!("Not delivered on {}:", bus.path)]);
        lines.extend(bus.mismatches.iter().map(|mismatch| {
            format!("{:>8}  {} differs: {}", mismatch.count, mismatch.field, mismatch.detail)
        }));
        let rest = bus.unmatched - bus.mismatches.iter().map(|mismatch| mismatch.count).sum::<u64>();
        lines.extend((rest > 0).then(|| format!("{rest:>8}  differ in yet other ways")));
        lines.extend(bus.discarded.iter().map(|(cause, count)| format!("{count:>8}  discarded: {cause}")));
    }
    lines
}
