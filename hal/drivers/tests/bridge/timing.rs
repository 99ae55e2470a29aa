//! Clocks, queues and silence.

use avbus_bridge::{Event, frame::Deframer, protocol::Request};
use avbus_drivers::bridge::Losses;

use crate::*;

#[test]
fn a_drifting_clock_is_followed() {
    for ppm in [-150.0, 40.0] {
        let mut rig = Rig::new();
        rig.drift = ppm * 1e-6;
        rig.run(20_000 * MS).unwrap();
        let start = rig.now + LEAD;
        rig.give(start);
        let mut deframer = Deframer::default();
        rig.session.take_turn(rig.now + MS).unwrap();
        let frame = deframer.next::<Request>(&mut &rig.session.output()[..]);
        let due = frame.unwrap().unwrap().words().next().unwrap().time(rig.board_micros(start));
        let error = due.abs_diff(rig.board_micros(start));
        assert!(error <= 20, "{error} us at {ppm} ppm, where no correction would leave {} us", 20.0 * ppm);

        rig.run(2 * LEAD).unwrap();
        assert!(rig.session.received(0)[0].0.abs_diff(start + 320 * US) <= 2 * US);
    }
}

#[test]
fn a_burst_far_larger_than_the_boards_queue_loses_nothing_and_is_punctual() {
    let mut rig = Rig::new();
    let start = rig.now + LEAD;
    (0..2000).for_each(|number| rig.give(start + number * 370 * US));
    rig.run(800 * MS).unwrap();
    for channel in 0..CHANNELS {
        assert_eq!(rig.numbers(channel), Vec::from_iter(0..2000));
        assert_eq!([rig.session.tx_losses(channel), rig.session.rx_losses(channel)], [Losses::default(); 2]);
    }
}

#[test]
fn a_word_that_comes_too_late_goes_out_and_is_reported() {
    let mut rig = Rig::new();
    rig.give(rig.now - 5 * MS);
    rig.run(LEAD).unwrap();
    assert_eq!(rig.numbers(0), [0]);
    assert!((4 * MS..7 * MS).contains(&rig.session.tx_losses(0).delay));
}

#[test]
fn nothing_arrives_from_before_the_time_that_was_called_settled() {
    let mut rig = Rig::new();
    (rig.session.speeds.tx[1], rig.session.speeds.rx[1]) = (Some(Speed::LOW), Some(Speed::LOW));
    let start = rig.now + LEAD;
    (0..50).for_each(|number| rig.give(start + number * 3100 * US));
    let mut count = 0;
    while count < 50 {
        let settled = rig.session.settled();
        rig.step().unwrap();
        assert!(rig.now - rig.session.settled() < 8 * MS);
        while let Some((end, _)) = rig.session.received(1).pop_front() {
            assert!(end > settled && end.abs_diff(start + count * 3100 * US + 2560 * US) <= 2 * US);
            count += 1;
        }
    }
}

#[test]
fn words_that_the_board_had_no_room_for_are_counted_exactly() {
    let mut rig = Rig::new();
    // One frame in four milliseconds carries a third of what the lines bring.
    rig.usb_pause = 4 * MS;
    rig.stream(SLOT, 400 * MS).unwrap();
    rig.usb_pause = 0;
    rig.run(100 * MS).unwrap();
    let lost: Vec<_> = (0..CHANNELS).map(|channel| rig.session.rx_losses(channel).words).collect();
    assert!(lost.iter().sum::<u64>() > 1000);
    for (channel, lost) in lost.into_iter().enumerate() {
        assert_eq!(rig.numbers(channel).len() as u64 + lost, rig.given.into());
    }
    rig.session.log(rig.now);
    rig.run(5 * MS).unwrap();
    assert!(rig.session.log(rig.now).unwrap().iter().any(|entry| entry.1 == Event::Overflow(3)));
}

#[test]
fn after_a_second_of_silence_the_board_sends_no_more() {
    let mut rig = Rig::new();
    [900, 1100].into_iter().for_each(|delay| rig.give(rig.now + delay * MS));
    rig.run(5 * MS).unwrap();
    rig.host_sleeps = true;
    rig.run(1500 * MS).unwrap();
    rig.host_sleeps = false;
    assert!(matches!(rig.run(5 * MS), Err(BridgeError::SessionOver)));
    assert_eq!(rig.numbers(0), [0]);
}

#[test]
fn a_host_that_pauses_for_less_goes_on_with_its_clock_intact() {
    let mut rig = Rig::new();
    rig.run(5 * MS).unwrap();
    rig.host_sleeps = true;
    rig.run(900 * MS).unwrap();
    rig.host_sleeps = false;
    rig.stream(MS, 2000 * MS).unwrap();
    rig.run(2 * LEAD).unwrap();
    assert_eq!((rig.numbers(0).len(), rig.session.tx_losses(0)), (2000, Losses::default()));
}

#[test]
fn a_host_may_take_its_time_before_it_turns_a_channel_on() {
    let mut rig = Rig::new();
    rig.host_sleeps = true;
    rig.run(5000 * MS).unwrap();
    rig.host_sleeps = false;
    rig.stream(MS, 10 * MS).unwrap();
    rig.run(2 * LEAD).unwrap();
    assert_eq!(rig.numbers(3).len(), 10);
}
