//! The port `tcp:`, against the standard library's sockets.

use std::io::{Read, Write};
use std::net::TcpStream;

use avbus::engine::{Command, Effect, FaultSpec};
use avbus_tests::process::wait_until;

use super::*;

fn patient(stream: TcpStream) -> TcpStream {
    stream.set_read_timeout(Some(PATIENCE)).and(stream.set_nodelay(true)).unwrap();
    stream
}

fn accept(listener: &TcpListener) -> TcpStream {
    listener.set_nonblocking(true).unwrap();
    let mut stream = None;
    wait_until("the bench connects", || listener.accept().map(|accepted| stream = Some(accepted.0)).is_ok());
    patient(stream.unwrap())
}

fn connect(address: SocketAddr) -> TcpStream {
    let mut stream = None;
    wait_until("the bench listens", || TcpStream::connect(address).map(|made| stream = Some(made)).is_ok());
    patient(stream.unwrap())
}

/// Reads whole messages until this one.
fn awaits(mut stream: &TcpStream, wanted: &[u8]) {
    let mut messages = (0..2000).map(|_| {
        let mut message = vec![0; 3];
        stream.read_exact(&mut message).unwrap();
        message.resize(message[2].into(), 0);
        stream.read_exact(&mut message[3..]).unwrap();
        message
    });
    assert!(messages.any(|message| message == wanted));
}

fn is_closed(mut stream: &TcpStream) -> bool {
    let read = std::io::copy(&mut (&mut stream).take(10_000), &mut std::io::sink());
    read.map_or_else(|error| error.kind() == std::io::ErrorKind::ConnectionReset, |size| size < 10_000)
}

fn next_y(bench: &Bench) -> i16 {
    let received = bench.rx_message("NEWS").unwrap().receive(PATIENCE).unwrap().unwrap();
    i16::from_be_bytes(received.payload.try_into().unwrap())
}

const TICK: &[u8] = &[1, 0, 5, 0, 0];

#[test]
fn messages_are_found_however_the_stream_is_cut_with_a_length_field_or_without() -> Result<()> {
    for icd in [BOX.into(), BOX.replace("length = {", "header = 3 # {")] {
        let address = free_address();
        let bench =
            Bench::builder().icd_text("box", &icd).port("LINK", &format!("tcp:listen:{address}")).start()?;
        let (mut stream, mut random) = (connect(address), fastrand::Rng::with_seed(3));
        let mut bytes = &Vec::from_iter((0..300).flat_map(news))[..];
        while let Some(piece) = bytes.split_off(..random.usize(1..24).min(bytes.len().max(1))) {
            stream.write_all(piece).unwrap();
            std::thread::sleep(Duration::from_micros(200));
        }
        assert!((0..300).all(|y| next_y(&bench) == y));
    }
    Ok(())
}

#[test]
fn a_client_waits_for_its_server_and_comes_back_after_it() -> Result<()> {
    let address = free_address();
    let bench = the_box().port("LINK", &format!("tcp:{address}")).start()?;
    assert!(link(&bench).port.ends_with("(not connected: connection refused)"));
    let listener = TcpListener::bind(address).unwrap();
    for y in [1, 2] {
        let mut stream = accept(&listener);
        awaits(&stream, TICK);
        // Half a message must not spoil the next connection.
        stream.write_all(&[news(y), vec![3, 0]].concat()).unwrap();
        assert_eq!(next_y(&bench), y);
    }
    assert_eq!(link(&bench).dropped, 0);
    Ok(())
}

#[test]
fn a_server_takes_a_new_client_in_place_of_one_that_never_said_goodbye() -> Result<()> {
    let address = free_address();
    let bench = the_box().port("LINK", &format!("tcp:listen:{address}")).start()?;
    TcpListener::bind((free_address().ip(), address.port())).unwrap();
    let old = connect(address);
    awaits(&old, TICK);
    let new = connect(address);
    awaits(&new, TICK);
    assert!(is_closed(&old) && link(&bench).port.contains("connection 2"));
    Ok(())
}

#[test]
fn a_length_that_makes_no_sense_ends_the_connection_and_is_a_violation() -> Result<()> {
    let address = free_address();
    let bench = the_box().port("LINK", &format!("tcp:listen:{address}")).start()?;
    let mut stream = connect(address);
    stream.write_all(&[vec![3, 0, 1], news(1)].concat()).unwrap();
    assert!(is_closed(&stream));
    connect(address).write_all(&news(2)).unwrap();
    assert_eq!((next_y(&bench), link(&bench).violations), (2, 1));
    Ok(())
}

#[test]
fn a_command_that_nobody_connects_for_is_the_benchs_loss() -> Result<()> {
    let bench = the_box().port("LINK", &format!("tcp:listen:{}", free_address())).start()?;
    bench.tx_message("ORDER")?.send()?;
    wait_until("it is given up", || link(&bench).dropped == 1);
    assert!(link(&bench).discarded["nobody was there to take it"] > 0);
    Ok(())
}

#[test]
fn a_disconnected_server_refuses_clients_until_the_fault_ends() -> Result<()> {
    let address = free_address();
    let bench = the_box().port("LINK", &format!("tcp:listen:{address}")).start()?;
    let stream = connect(address);
    awaits(&stream, TICK);
    let fault = bench.tx_bus("LINK")?.socket()?.disconnect().inject()?;
    assert!(is_closed(&stream));
    // A program that another test is just starting may hold a copy of the listener.
    wait_until("it refuses", || TcpStream::connect(address).is_err());
    bench.wait(ms(300))?;
    assert!(TcpStream::connect(address).is_err());
    drop(fault);
    awaits(&connect(address), TICK);
    assert_eq!(link(&bench).dropped, 0);
    Ok(())
}

#[test]
fn a_stall_keeps_the_connection_and_reads_afterwards_what_came_meanwhile() -> Result<()> {
    let listener = TcpListener::bind(free_address()).unwrap();
    let bench = the_box().port("LINK", &format!("tcp:{}", listener.local_addr().unwrap())).start()?;
    let mut stream = accept(&listener);
    let fault = bench.tx_bus("LINK")?.socket()?.stall().inject()?;
    wait_until("it stalls", || link(&bench).port.contains("stalled"));
    stream.set_nonblocking(true).unwrap();
    let _earlier = stream.read_to_end(&mut Vec::new());
    stream.write_all(&news(5)).unwrap();
    assert_eq!(bench.rx_message("NEWS")?.receive(ms(200))?, None);
    assert_eq!(stream.read(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);

    drop(fault);
    assert_eq!(next_y(&bench), 5);
    stream.set_nonblocking(false).unwrap();
    awaits(&stream, TICK);
    Ok(())
}

#[test]
fn a_peer_that_does_not_read_costs_a_bounded_queue_and_no_half_message() -> Result<()> {
    let (address, icd) = (free_address(), BOX.replace("id = 1,", "id = 1, size = 60000,"));
    let bench =
        Bench::builder().icd_text("box", &icd).port("LINK", &format!("tcp:listen:{address}")).start()?;
    let mut stream = connect(address);
    let flood = bench.tx_message("TICK")?.custom_fault("babble", Some("max")).inject()?;
    wait_until("the queue is full", || link(&bench).dropped > 0);
    drop(flood);
    let mut message = vec![0; 60_003];
    for _ in 0..100 {
        stream.read_exact(&mut message).unwrap();
        assert!(message[..3] == [1, 0xEA, 0x63] && message[3..] == [0; 60_000]);
    }
    Ok(())
}

#[test]
fn in_line_it_forwards_between_tcp_and_udp_through_the_faults() -> Result<()> {
    let (address, sut) = (free_address(), std::net::UdpSocket::bind(free_address()).unwrap());
    let builder = the_box().port("LINK", &format!("udp:{}", sut.local_addr().unwrap()));
    let bench = builder.inline("LINK", &format!("tcp:listen:{address}")).start()?;
    let bias = Effect::Other { kind: "bias".into(), argument: Some("1".into()) };
    bench.execute(vec![Command::Inject(FaultSpec::new("X".into(), bias))])?;
    let mut stream = connect(address);
    stream.write_all(&[1, 0, 5, 0, 41]).unwrap();
    let mut datagram = [0; 5];
    let (_, from) = sut.set_read_timeout(Some(PATIENCE)).and_then(|()| sut.recv_from(&mut datagram)).unwrap();
    assert_eq!(datagram, [1, 0, 5, 0, 42]);
    sut.send_to(&news(9), from).unwrap();
    awaits(&stream, &news(9));
    Ok(())
}
