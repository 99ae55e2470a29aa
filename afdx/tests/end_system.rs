//! Two end systems with networks between them that the test can harm, and a switch.

use std::net::SocketAddrV4;

use avbus_afdx::*;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

const MS: u64 = 1_000_000;
const QUEUE: PortMode = PortMode::Queuing(1000);
const LINK: VirtualLink = VirtualLink { bag: 2 * MS, lmax: 200, ..VirtualLink::new(7) };

/// Each with its time and its network.
type Frames = Vec<(u64, Network, Vec<u8>)>;

fn address(port: u16) -> SocketAddrV4 {
    SocketAddrV4::new([10, 1, 2, 3].into(), port)
}

fn drain(sender: &mut EndSystem) -> Frames {
    let mut frames = Vec::new();
    while let Some(now) = sender.next_due() {
        sender.transmit(now, |network, frame| frames.push((now, network, frame.into())));
    }
    frames
}

fn sent(messages: &[Vec<u8>]) -> Frames {
    let mut sender = EndSystem::new([LINK], []);
    let port = sender.tx_port(7, 0, QUEUE, address(1));
    messages.iter().for_each(|message| sender.send(0, port, address(2), message).unwrap());
    drain(&mut sender)
}

fn delivered(link: VirtualLink, mut frames: Frames) -> Vec<Vec<u8>> {
    let mut receiver = EndSystem::new([], [link]);
    let port = receiver.rx_port(7, QUEUE, address(2));
    frames.sort_by_key(|frame| frame.0);
    frames.iter().for_each(|(now, network, frame)| receiver.receive(*now, *network, frame));
    std::iter::from_fn(|| receiver.read(port).unwrap()).map(|message| message.payload).collect()
}

/// Frames with these numbers one BAG apart, B's `skew` later. Each carries its number; −1 is one that is lost.
fn numbers_delivered(link: VirtualLink, a: &[i32], b: &[i32], skew: u64) -> Vec<u8> {
    let mut frames = Frames::new();
    for (network, numbers, skew) in [(Network::A, a, 0), (Network::B, b, skew)] {
        for (slot, &number) in (0..).zip(numbers).filter(|(_, number)| **number >= 0) {
            let mut frame = sent(&[vec![number as u8]]).swap_remove(network as usize).2;
            frame[59] = number as u8;
            frames.push((slot * LINK.bag + skew, network, frame));
        }
    }
    delivered(link, frames).concat()
}

#[test]
fn the_five_worked_cases_of_the_standard() {
    let all = [1, 2, 3, 4, 5, 6];
    assert_eq!(numbers_delivered(LINK, &all, &[1, 2, 99, 4, 5, 6], 10), [1, 2, 3, 4, 5, 6]);
    assert_eq!(numbers_delivered(LINK, &[], &[1, 2, 99, 4, 5, 6], 10), [1, 2, 5, 6]);
    assert_eq!(numbers_delivered(LINK, &[1, 2, 3, -1, 5, 6], &all, 10), [1, 2, 3, 4, 5, 6]);
    assert_eq!(numbers_delivered(LINK, &[255, 1, 0, 1, 2], &[255, 1, 0, 1, 2], 10), [255, 1, 0, 1, 2]);
    assert_eq!(numbers_delivered(LINK, &all, &[1, 9, 9, 9, 9, 9], 10), [1, 2, 3, 4, 5, 6]);
    assert_eq!(numbers_delivered(LINK, &[], &[1, 9, 9, 9, 9, 9], 10), [1]);
    assert_eq!(numbers_delivered(LINK, &[1, -1, 3, 4, 5, 6], &all, 3 * MS), [1, 3, 4, 5, 6]);
}

#[test]
fn each_check_can_be_switched_off_and_a_copy_past_skew_max_comes_twice() {
    let (lax, single) = (
        VirtualLink { integrity: false, redundancy: false, ..LINK },
        VirtualLink { redundancy: false, ..LINK },
    );
    assert_eq!(numbers_delivered(lax, &[1, 99, 3], &[], 0), [1, 99, 3]);
    assert_eq!(numbers_delivered(single, &[1, 99, 3], &[1, 2, 3], 10), [1, 1, 2, 3]);
    let tight = VirtualLink { skew_max: 400, ..LINK };
    assert_eq!(numbers_delivered(tight, &[1, 2], &[1, 2], 400), [1, 2]);
    assert_eq!(numbers_delivered(tight, &[1, 2], &[1, 2], 401), [1, 1, 2, 2]);
}

#[test]
fn sub_vls_take_turns_frame_by_frame_one_bag_apart() {
    let mut sender = EndSystem::new([LINK], []);
    for (sub_vl, sizes) in [(1, &[400][..]), (2, &[1, 2]), (4, &[300])] {
        let port = sender.tx_port(7, sub_vl, QUEUE, address(1));
        sizes.iter().for_each(|&size| sender.send(0, port, address(2), &vec![sub_vl; size]).unwrap());
    }
    let frames = drain(&mut sender);
    let on_a = frames.iter().filter(|frame| frame.1 == Network::A);
    let seen: Vec<_> =
        on_a.map(|(time, _, frame)| (time / LINK.bag, frame[42], frame[frame.len() - 1])).collect();
    assert_eq!(seen, [(0, 1, 0), (1, 2, 1), (2, 4, 2), (3, 1, 3), (4, 2, 4), (5, 4, 5), (6, 1, 6)]);
    assert_eq!(delivered(LINK, frames), [vec![2], vec![2; 2], vec![4; 300], vec![1; 400]]);
}

#[test]
fn a_full_queue_is_an_error_on_either_side() {
    let (mut sender, mut receiver) = (EndSystem::new([LINK], []), EndSystem::new([], [LINK]));
    let (outlet, sampling) = (
        sender.tx_port(7, 0, PortMode::Queuing(4), address(1)),
        sender.tx_port(7, 0, PortMode::Sampling, address(1)),
    );
    let results = [0, 1, 2, 3, 4].map(|byte| sender.send(0, outlet, address(2), &[byte]));
    assert_eq!(results, [Ok(()), Ok(()), Ok(()), Ok(()), Err(SendError::Full)]);
    assert_eq!(sender.send(0, sampling, address(3), &[0; 154]), Err(SendError::Size(153)));

    let (inlet, frames) = (receiver.rx_port(7, PortMode::Queuing(2), address(2)), drain(&mut sender));
    let mut reads = Vec::new();
    for (place, (now, network, frame)) in frames.iter().enumerate() {
        reads.extend((place == 6).then(|| receiver.read(inlet)));
        receiver.receive(*now, *network, frame);
    }
    reads.extend((0..4).map(|_| receiver.read(inlet)));
    let reads: Vec<_> =
        reads.into_iter().map(|read| read.map(|message| message.map(|message| message.payload[0]))).collect();
    assert_eq!(reads, [Ok(Some(0)), Ok(Some(1)), Err(Overflow(1)), Ok(Some(3)), Ok(None)]);
}

#[test]
fn a_sampling_port_keeps_the_newest_and_a_reset_starts_the_count_again() {
    let (mut sender, mut receiver) = (EndSystem::new([LINK], []), EndSystem::new([], [LINK]));
    let (outlet, inlet) = (
        sender.tx_port(7, 0, PortMode::Sampling, address(1)),
        receiver.rx_port(7, PortMode::Sampling, address(2)),
    );
    let mut numbers = Vec::new();
    for value in 0..12 {
        if value == 3 {
            sender.reset();
        }
        sender.send(0, outlet, address(2), &[value]).unwrap();
        let (now, network, frame) = drain(&mut sender).remove(0);
        numbers.push(frame[59]);
        // Two gaps that integrity checking would not pass, the second with a reset of the receiver in it.
        match value {
            4 | 5 | 8 | 9 => {}
            10 => receiver.reset(),
            _ => receiver.receive(now, network, &frame),
        }
    }
    assert_eq!(numbers, [0, 1, 2, 0, 1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(receiver.counters(7).unwrap()[0], Counters { frames: 7, out_of_sequence: 1, copies: 0 });
    let newest = Some(Message { time: 11 * LINK.bag, source: address(1), payload: vec![11] });
    assert_eq!([receiver.read(inlet), receiver.read(inlet)], [Ok(newest.clone()), Ok(newest)]);
}

#[test]
fn an_echo_request_is_answered_with_its_own_data() {
    // Its checksum is the one that RFC 1071 gives: the complement of 0x0800 + 0x1234 + 0x0001 + 0x6162.
    let request = [8, 0, 0x84, 0x68, 0x12, 0x34, 0, 1, b'a', b'b'];
    let header = Header {
        protocol: Header::ICMP,
        ..LINK.header(Network::A, [10, 9, 9, 9].into(), [10, 1, 2, 3].into())
    };
    let (mut unit, mut frame) = (EndSystem::new([VirtualLink::new(8)], [LINK]), Vec::new());
    unit.answer_echoes(7, 8, [10, 1, 2, 3].into());
    header.emit(&[&request], SequenceNumber(1), &mut frame);
    unit.receive(0, Network::A, &frame);
    header.emit(&[&request[..9], b"c"], SequenceNumber(2), &mut frame);
    unit.receive(1, Network::A, &frame);

    let replies = drain(&mut unit);
    assert_eq!((replies.len(), unit.undelivered()), (2, 1));
    assert_eq!(
        replies[0].2[26..44],
        [10, 1, 2, 3, 10, 9, 9, 9, 0, 0, 0x8C, 0x68, 0x12, 0x34, 0, 1, b'a', b'b']
    );
}

#[test]
fn a_switch_polices_by_frames_or_by_bytes() {
    let link = VirtualLink { bag: MS, lmax: 400, max_jitter: MS / 2, ..LINK };
    let frame = |vl: u8, length: usize| [vec![3, 0, 0, 0, 0, vl], vec![0; length - 10]].concat();
    let passed = |policing, length, times: &[u64]| {
        let mut switch = Switch::new(MAC_CONSTANT, policing, [link]);
        Vec::from_iter(
            times.iter().copied().filter(|micros| switch.admit(micros * 1000, &frame(7, length)).is_ok()),
        )
    };
    assert_eq!(
        passed(Policing::Frames, 64, &[0, 499, 500, 1499, 1500, 2500, 9000, 9001]),
        [0, 500, 1500, 2500, 9000]
    );
    // 84 bytes on the line are a fifth of 420, and the bucket holds one and a half of those.
    assert_eq!(passed(Policing::Bytes, 64, &[0; 9]).len(), 7);
    assert_eq!(passed(Policing::Bytes, 400, &[0, 499, 500]), [0, 500]);

    let mut switch = Switch::new(MAC_CONSTANT, Policing::Frames, [link]);
    let verdicts =
        [frame(7, 63), frame(7, 401), frame(8, 64), frame(7, 400)].map(|frame| switch.admit(0, &frame));
    assert_eq!(verdicts, [Err(Dropped::Runt), Err(Dropped::Lmax), Err(Dropped::UnknownVl), Ok(())]);
}

#[test]
fn four_longest_frames_exceed_the_jitter_that_is_allowed() {
    assert_eq!(jitter_bound([1518; 4].into_iter(), 100_000_000), 532_160);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_loss_on_one_network_loses_and_repeats_no_message(
        sizes in vec(prop_oneof![4 => 1..300usize, 1 => 1..=size::MAX_MESSAGE], 1..80),
        runs in vec((any::<bool>(), prop_oneof![4 => 1..4usize, 1 => 1..600usize]), 1..200),
        (skew_max, share) in (1..20 * MS, 0.0..1.0),
        (lossy, slow) in (0..2usize, 0..2usize),
    ) {
        let messages: Vec<Vec<u8>> = sizes.iter().enumerate().map(|(n, &size)| (n..n + size).map(|byte| byte as u8).collect()).collect();
        let skew = (LINK.bag.min(skew_max) as f64 * share) as u64;
        let mut lost = runs.iter().flat_map(|&(lost, length)| std::iter::repeat_n(lost, length)).cycle();
        let mut frames = sent(&messages);
        frames.retain(|frame| frame.1 as usize != lossy || lost.next() == Some(false));
        frames.iter_mut().filter(|frame| frame.1 as usize == slow).for_each(|frame| frame.0 += skew);
        prop_assert_eq!(delivered(VirtualLink { skew_max, ..LINK }, frames), messages);
    }
}
