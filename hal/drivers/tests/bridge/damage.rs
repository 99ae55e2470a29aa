//! A serial stream that is damaged, cut, or not a bridge's at all.

use std::num::NonZeroU32;

use avbus_arinc429::{Flaws, Level};
use avbus_bridge::Event;
use avbus_bridge::frame::{Deframer, Framer, Message};
use avbus_bridge::protocol::{BATCH, LOG_LENGTH, Report, Request, Status, TimedWord, TxStatus, VERSION};

use crate::*;

/// Harms one piece in `rarity`: a bit, a byte, a stretch, noise, or all of it once more.
fn noise(seed: u64, rarity: u32) -> Harm {
    let mut random = fastrand::Rng::with_seed(seed);
    Box::new(move |bytes| {
        let (at, end) = (random.usize(..bytes.len()), bytes.len());
        match random.u32(..7 * rarity) {
            0 => bytes[at] ^= 1 << random.u8(..8),
            1 => bytes[at] = 0,
            2 => drop(bytes.remove(at)),
            3 => drop(bytes.drain(at..random.usize(at..=end))),
            4 => drop(bytes.splice(at..at, vec![0; random.usize(..2000)].iter().map(|_| random.u8(1..)))),
            5 => bytes.extend_from_within(..),
            6 => bytes.clear(),
            _ => {}
        }
    })
}

#[test]
fn damage_never_gives_a_wrong_word_and_every_loss_is_counted() {
    for seed in 0..12 {
        let mut rig = Rig::new();
        let rarity = [2, 5, 30][seed as usize % 3];
        rig.run(2 * MS).unwrap();
        (rig.to_board.harm, rig.to_host.harm) = (noise(seed, rarity), noise(!seed, rarity));
        rig.stream(SLOT + 10 * US, 300 * MS).unwrap();
        rig.run(100 * MS).unwrap();
        assert!(rig.now - rig.session.settled() < 50 * MS, "seed {seed}");
        for channel in 0..CHANNELS {
            let lost = [rig.session.tx_losses(channel).words, rig.session.rx_losses(channel).words];
            let received = rig.numbers(channel).len() as u64;
            assert!(received > 100 && !lost.contains(&0), "seed {seed}: {received} {lost:?}");
            assert_eq!(received + lost[0] + lost[1], rig.given.into(), "seed {seed}");
        }
    }
}

#[test]
fn a_session_begins_through_noise() {
    for seed in 0..20 {
        let mut rig = Rig::unready();
        (rig.to_board.harm, rig.to_host.harm) = (noise(seed, 4), noise(!seed, 4));
        rig.run(600 * MS).unwrap();
        assert!(rig.session.is_ready(), "seed {seed}");
    }
}

#[test]
fn a_cable_that_is_cut_either_way_is_an_error_within_a_second_and_no_check_gets_past_it() {
    for towards_board in [true, false] {
        let mut rig = Rig::new();
        rig.stream(MS, 20 * MS).unwrap();
        if towards_board { &mut rig.to_board } else { &mut rig.to_host }.harm = Box::new(Vec::clear);
        let cut = rig.now;
        assert!(matches!(rig.stream(MS, 600 * MS), Err(BridgeError::Silent)));
        assert!(rig.session.settled() <= cut);
    }
}

#[test]
fn a_port_that_echoes_is_no_bridge() {
    let mut session = Session::new(0);
    let echo = |now| {
        let echoed = std::mem::take(session.output());
        session.receive(now, &echoed).and_then(|()| session.take_turn(now))
    };
    assert!(matches!((0..600).map(|turn| turn * MS).try_for_each(echo), Err(BridgeError::NoBridge)));
}

#[test]
fn another_version_is_refused_and_an_old_answer_ignored() {
    let (mut session, mut board) = (Session::new(7), Framer::new(0));
    session.take_turn(0).unwrap();
    let mut answer = |answers| {
        board.make(&Report::Hello { version: VERSION + 1, answers, emulated: false }, [].into_iter());
        session.receive(0, board.frame())
    };
    assert!(answer(7).is_ok());
    assert!(matches!(answer(8), Err(BridgeError::Version(version)) if version == VERSION + 1));
}

#[test]
fn the_greeting_has_the_bytes_that_the_manual_gives() {
    let mut framer = Framer::new(0);
    framer.make(&Request::Hello, [].into_iter());
    assert_eq!(framer.frame(), [0x00, 0x03, 0x3E, 0x01, 0x05, 0x41, 0x75, 0xC0, 0x0B, 0x00]);
}

#[test]
fn the_largest_messages_fit_a_frame() {
    fn survives<M: Message + PartialEq>(message: M, words: &[TimedWord]) -> bool {
        let (mut framer, mut deframer) = (Framer::new(u32::MAX - 1), Deframer::default());
        framer.make(&message, words.iter().copied());
        let frame = deframer.next::<M>(&mut framer.frame()).unwrap();
        frame.is_ok_and(|frame| frame.message == message && frame.words().eq(words.iter().copied()))
    }
    let (byte, speed) = (Some(u8::MAX), Some(Speed(NonZeroU32::MAX)));
    let stuck = Some(Level::Both);
    let flaws = Flaws { length: byte, extra: !0, gap: byte, speed, unreturned: byte, missing: byte, stuck };
    let words = [TimedWord::new(3, !0, Signal { word: Word::from_wire(!0), flaws }); BATCH];
    let tx = [TxStatus { accepted: !0, queued: !0, delays: !0, worst: !0 }; CHANNELS];
    let status = Status { heard: !0, heard_at: !0, now: !0, settled: !0, tx, rx: [!0; CHANNELS] };
    assert!(survives(Report::Status(status), &words));
    assert!(survives(Report::Log([(!0, Event::Overflow(3)); LOG_LENGTH].into()), &[]));
}
