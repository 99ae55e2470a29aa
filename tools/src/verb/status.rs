//! How `busctl status` reads.

use avbus::icd::time::show;
use avbus::{BenchStatus, LinkStatus, Role};

use super::{analyze::finding_lines, table};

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
    let rows = status.buses.iter().flat_map(|bus| {
        let lanes = bus
            .networks
            .iter()
            .map(|lane| row([&format!("  {}", lane.name), ""], &[lane.sent, lane.received, lane.dropped]));
        [row([&bus.path, &bus.port], &[bus.sent, bus.received, bus.dropped, bus.unmatched])]
            .into_iter()
            .chain(lanes)
    });
    lines.extend(table::lines("BUS|PORT|SENT|RECEIVED|DROPPED|UNMATCHED", 2, rows));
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
    for bus in status.buses.iter().filter(|bus| bus.violations > 0) {
        lines.extend([String::new(), format!("Protocol violations on {}: {}", bus.path, bus.violations)]);
        lines.extend(finding_lines(&bus.findings).iter().map(|line| format!("  {line}")));
    }
    lines
}

pub fn link_lines(links: &[LinkStatus]) -> Vec<String> {
    let rows = links.iter().flat_map(|link| {
        link.networks.iter().map(|(name, lane)| {
            row([&link.path, name], &[lane.sent, lane.received, lane.out_of_sequence, lane.copies])
        })
    });
    table::lines("LINK|NET|SENT|RECEIVED|OUT OF SEQUENCE|SECOND COPIES", 2, rows)
}

fn row(names: [&str; 2], counts: &[u64]) -> Vec<String> {
    names.into_iter().map(String::from).chain(counts.iter().map(u64::to_string)).collect()
}
