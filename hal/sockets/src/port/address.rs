//! What follows `udp:` or `tcp:`.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use avbus_icd::{Reason, Refusal};

const HINT: &str =
    "write HOST:PORT for the far end, or listen:ADDRESS:PORT; on UDP also both, with a comma between";

/// At least one of the two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Addresses {
    pub listen: Option<SocketAddr>,
    pub remote: Option<SocketAddr>,
}

pub fn parse(text: &str) -> Result<Addresses, Refusal> {
    let mut found = Addresses::default();
    for piece in text.split(',').map(str::trim) {
        let (slot, address) = match piece.split_once(':') {
            Some((word, rest)) if word.eq_ignore_ascii_case("listen") => (&mut found.listen, rest.trim()),
            _ => (&mut found.remote, piece),
        };
        if slot.replace(resolve(address)?).is_some() {
            return Err(Refusal::new(Reason::Syntax, format!("`{text}` names one end twice")).hint(HINT));
        }
    }
    let refuse = |why: &str| Err(Refusal::new(Reason::Conflict, format!("in `{text}`, {why}")).hint(HINT));
    match (found.listen, found.remote) {
        (_, Some(remote)) if remote.ip().is_unspecified() => refuse("the far end is no particular host"),
        (Some(own), Some(remote)) if own == remote => refuse("the bench would talk to itself"),
        (Some(own), Some(remote)) if own.is_ipv4() != remote.is_ipv4() => refuse("IPv4 is mixed with IPv6"),
        _ => Ok(found),
    }
}

fn resolve(text: &str) -> Result<SocketAddr, Refusal> {
    let parts = text.rsplit_once(':').filter(|(host, _)| !host.is_empty());
    if !parts.is_some_and(|(_, port)| port.parse::<u16>().is_ok_and(|port| port > 0)) {
        let message =
            format!("`{text}` is not an address and a port from 1 to 65535, such as 127.0.0.1:5000");
        return Err(Refusal::new(Reason::Syntax, message).hint(HINT));
    }
    let unknown = |cause: String| Refusal::new(Reason::Unknown, format!("cannot find `{text}`: {cause}"));
    let all = text.to_socket_addrs().map_err(|error| unknown(error.to_string()))?;
    // Equipment is far more often on IPv4.
    let address = all.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| unknown("it has no address".into()))?;
    if address.ip().is_multicast() || matches!(address.ip(), IpAddr::V4(ip) if ip.is_broadcast()) {
        return Err(Refusal::new(
            Reason::Unsupported,
            format!("{address} is a group, and a socket bus has two ends"),
        ));
    }
    Ok(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_end_is_read_in_any_order() {
        let (own, far) = ("127.0.0.1:1".parse().ok(), "127.0.0.2:2".parse().ok());
        assert_eq!(parse("127.0.0.2:2"), Ok(Addresses { listen: None, remote: far }));
        assert_eq!(parse("LISTEN:127.0.0.1:1, 127.0.0.2:2"), Ok(Addresses { listen: own, remote: far }));
        assert_eq!(parse("listen:[::1]:7").unwrap().listen, "[::1]:7".parse().ok());
    }

    #[test]
    fn no_address_is_ever_guessed() {
        for text in ["", "5000", ":5000", "listen", "listen:5000", "listen::5000", "127.0.0.1", "127.0.0.1:0"]
        {
            assert_eq!(parse(text).unwrap_err().reason, Reason::Syntax, "{text}");
        }
        for text in ["0.0.0.0:1", "224.0.0.9:1", "127.0.0.1:1,127.0.0.1:2", "127.0.0.1:1,listen:127.0.0.1:1"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
