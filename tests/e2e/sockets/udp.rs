//! The port `udp:`, against the standard library's sockets.

use std::net::UdpSocket;

use avbus_tests::process::wait_until;
use rustix::process::Signal;

use super::*;

fn peer() -> UdpSocket {
    let socket = UdpSocket::bind(free_address()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

/// Waits for these bytes, and returns who sent them.
fn awaits(peer: &UdpSocket, wanted: &[u8]) -> SocketAddr {
    let mut buffer = [0; 100];
    let mut datagrams =
        (0..2000).map(|_| peer.recv_from(&mut buffer).map(|(n, from)| (buffer[..n].to_vec(), from)));
    datagrams.find_map(|got| Some(got.unwrap()).filter(|(bytes, _)| bytes == wanted)).unwrap().1
}

#[test]
fn a_client_sends_and_is_answered_and_a_datagram_may_hold_several_messages() -> Result<()> {
    let peer = peer();
    let bench = the_box().port("LINK", &format!("udp:{}", peer.local_addr().unwrap())).start()?;
    bench.tx_param::<u16>("X")?.set(0x1234)?;
    let client = awaits(&peer, &[1, 0, 5, 0x12, 0x34]);
    assert!(client.ip().is_loopback());
    peer.send_to(&[news(-2), vec![9, 0, 3], news(7), vec![3, 0, 5, 0]].concat(), client).unwrap();

    let queue = bench.rx_message("NEWS")?;
    assert_eq!(
        [queue.receive(PATIENCE)?, queue.receive(PATIENCE)?].map(|it| it.unwrap().payload),
        [[255, 254], [0, 7]]
    );
    let link = link(&bench);
    assert_eq!(
        (&*link.mismatches[0].detail, link.discarded["a wrong length field"]),
        ("the ICD has no id 9 (0x9)", 1)
    );
    Ok(())
}

#[test]
fn a_server_answers_the_last_sound_message_and_listens_only_where_it_is_told() -> Result<()> {
    let (address, first, second) = (free_address(), peer(), peer());
    let bench = the_box().port("LINK", &format!("udp:listen:{address}")).start()?;
    // That port is still free on any other address.
    UdpSocket::bind((free_address().ip(), address.port())).unwrap();
    first.send_to(&news(1), address).unwrap();
    awaits(&first, &[1, 0, 5, 0, 0]);
    second.send_to(b"noise", address).unwrap();
    wait_until("the noise has come", || link(&bench).received == 2);
    assert!(link(&bench).port.ends_with(&format!("(answering {})", first.local_addr().unwrap())));
    second.send_to(&news(2), address).unwrap();
    awaits(&second, &[1, 0, 5, 0, 0]);
    Ok(())
}

#[test]
fn with_both_ends_named_other_hosts_are_not_heard() -> Result<()> {
    let (address, sut, stranger) = (free_address(), peer(), peer());
    let far = sut.local_addr().unwrap();
    let bench = the_box().port("LINK", &format!("udp:{far},listen:{address}")).start()?;
    assert_eq!(awaits(&sut, &[1, 0, 5, 0, 0]), address);
    stranger.send_to(&news(1), address).unwrap();
    UdpSocket::bind((far.ip(), 0)).unwrap().send_to(&news(2), address).unwrap();
    assert_eq!(bench.rx_message("NEWS")?.receive(PATIENCE)?.unwrap().payload, [0, 2]);
    assert_eq!(link(&bench).discarded["from another host"], 1);
    Ok(())
}

#[test]
fn a_bench_that_was_held_up_knows_when_things_came_and_counts_what_it_lost() -> Result<()> {
    let (desk, address, peer) = (desk(), free_address(), peer());
    desk.write("box.toml", BOX);
    let server = desk.serve(&format!("--icd box.toml --port LINK=udp:listen:{address}"));
    let bench = Bench::connect(desk.path("bench.sock"))?;
    server.signal(Signal::STOP);
    std::thread::sleep(ms(50));
    peer.send_to(&news(1), address).unwrap();
    std::thread::sleep(ms(300));
    peer.send_to(&news(2), address).unwrap();
    // Twice what the largest buffer that it asks for can hold.
    (0..600).for_each(|_| _ = peer.send_to(&[0; 60_000], address).unwrap());
    server.signal(Signal::CONT);

    let queue = bench.rx_message("NEWS")?;
    let [first, second] = [queue.receive(PATIENCE)?, queue.receive(PATIENCE)?].map(|it| it.unwrap().time);
    assert!(second - first >= 290 * avbus_tests::MS, "{first} {second}");
    wait_until("the loss is counted", || peer.send_to(&news(3), address).is_ok() && link(&bench).dropped > 0);
    Ok(())
}
