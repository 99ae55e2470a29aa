//! A network namespace of one's own, with two veth pairs. No test or benchmark touches the machine's interfaces.

use std::process::Command;

use crate::process::{output, wait_until};

const INSIDE: &str = "AVBUS_TEST_NAMESPACE";

/// Whether this process is in a namespace of its own, where it has made `a0`–`a1` and `b0`–`b1`.
/// If not, it has run itself again in one with these arguments, and that run has succeeded.
pub fn enter(arguments: &[&str]) -> bool {
    if std::env::var_os(INSIDE).is_none() {
        let mut unshare = Command::new("unshare");
        unshare.arg("-rn").arg(std::env::current_exe().unwrap()).args(arguments).env(INSIDE, "1");
        assert!(unshare.status().expect("unshare is missing").success());
        return false;
    }
    assert_eq!(ip("-oneline link show up"), "", "this namespace is not new");
    // Or the kernel adds its own chatter to what is counted. A kernel without IPv6 has none.
    let _ = std::fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    for pair in ["a", "b"] {
        ip(&format!("link add {pair}0 type veth peer name {pair}1"));
        (0..2).for_each(|end| drop(ip(&format!("link set {pair}{end} up"))));
    }
    wait_until_up(4);
    true
}

/// Waits until so many interfaces have a carrier.
pub fn wait_until_up(count: usize) {
    wait_until("the links are up", || ip("-oneline link").matches("state UP").count() == count);
}

/// Runs `ip`, and returns what it prints.
pub fn ip(arguments: &str) -> String {
    output(Command::new("ip").args(arguments.split(' '))).expect(0).stdout
}

/// How many packets an interface has sent, by the kernel's count.
pub fn packets_sent(interface: &str) -> u64 {
    let links: serde_json::Value =
        serde_json::from_str(&ip(&format!("-json -stats link show {interface}"))).unwrap();
    links[0]["stats64"]["tx"]["packets"].as_u64().unwrap()
}
