//! The keys of an AFDX bus that would carry what an analyser saw.

use avbus_afdx::analysis::{Link, Stream};
use avbus_afdx::{BAGS, MAC_CONSTANT, Transport, VirtualLink, size};
use avbus_icd::Nanos;
use avbus_icd::schema::afdx::DEFAULT_BIT_RATE;
use avbus_icd::time::MILLISECOND;

use super::skeleton::{duration_key, period};

pub(super) fn bus(bus: &str, links: &[&Link], end: Nanos) -> String {
    let mut text = format!("[bus.{bus}]\ntype = \"afdx\"\n");
    let constant =
        links.iter().find_map(|link| link.first).map_or(MAC_CONSTANT, |header| header.mac_constant);
    if constant != MAC_CONSTANT {
        text += &format!("mac_constant = \"{}\"\n", constant.map(|byte| format!("{byte:02x}")).join(":"));
    }
    // VLs that burst at different times can keep to BAGs that no link could reserve together.
    let share = |link: &&Link| {
        bag(link, end)
            .map_or(0.0, |bag| VirtualLink { bag, lmax: lmax(link), ..link.link }.share(DEFAULT_BIT_RATE))
    };
    let bags_fit = links.iter().map(share).sum::<f64>() <= 1.0;
    for link in links {
        text += &vl(bus, link, bag(link, end).filter(|_| bags_fit));
        text += &messages(bus, link, end);
    }
    text
}

fn lmax(link: &Link) -> usize {
    let longest = link.lanes.iter().filter_map(|lane| Some(lane.lengths?.1));
    longest.fold(*size::FRAME.start(), usize::max).min(*size::FRAME.end())
}

fn is_sampling(link: &Link, stream: &Stream) -> bool {
    let fits = |(least, most)| least == most && most > 0 && most + size::OVERHEAD <= lmax(link);
    !stream.fragmented && stream.sizes.is_some_and(fits)
}

fn period_of(link: &Link, stream: &Stream, end: Nanos) -> Option<Nanos> {
    stream.gaps.iter().find_map(|gaps| period(gaps, end)).filter(|_| is_sampling(link, stream))
}

/// The longest that the traffic kept to, and that carries its periods.
fn bag(link: &Link, end: Nanos) -> Option<Nanos> {
    let rate: f64 =
        link.streams().filter_map(|(_, stream)| Some(1.0 / period_of(link, stream, end)? as f64)).sum();
    BAGS.into_iter().rfind(|&bag| Some(bag) <= link.longest_bag() && rate * bag as f64 <= 1.0 + 1e-9)
}

fn vl(bus: &str, link: &Link, bag: Option<Nanos>) -> String {
    let heard = ["A", "B"].into_iter().zip(&link.lanes).filter(|(_, lane)| lane.frames > 0);
    let networks: String = heard.map(|(name, _)| name).collect();
    let mut text = format!("\n[bus.{bus}.vl.{}]\ndirection = \"from-sut\"\n", link.link.id);
    text.extend(bag.map(|bag| duration_key("bag", bag)));
    text += &format!("lmax = {}\nnetworks = \"{networks}\"\n", lmax(link));
    text.extend(link.first.map(|header| format!("equipment = {:#06x}\n", header.equipment)));
    let skew = link.skew.spread().map(|skew| skew.max).filter(|&skew| bag.is_some_and(|bag| skew >= bag));
    text.extend(skew.map(|skew| {
        duration_key("skew_max", (skew + 1).next_multiple_of(MILLISECOND).min(link.link.skew_max))
    }));
    text
}

fn messages(bus: &str, link: &Link, end: Nanos) -> String {
    let (id, mut text) = (link.link.id, String::new());
    for (number, (destination, stream)) in (1..).zip(link.streams()) {
        let kind = if is_sampling(link, stream) { "sampling" } else { "queuing" };
        let port = match stream.transport {
            Transport::Udp { source, destination } => format!("\"{kind}\"\nudp = [{source}, {destination}]"),
            Transport::Echo { reply, .. } => format!("\"echo-{}\"", if reply { "reply" } else { "request" }),
        };
        let most = stream.sizes.map_or(size::MAX_MESSAGE, |(_, most)| most);
        text += &format!("\n[bus.{bus}.message.VL{id}_{number}]\nvl = {id}\nport = {port}\n");
        text += &format!("size = {}\n", most.clamp(1, size::MAX_MESSAGE));
        text += &format!("source_ip = \"{}\"\ndestination_ip = \"{destination}\"\n", stream.source);
        text.extend(period_of(link, stream, end).map(|period| duration_key("period", period)));
    }
    text
}
