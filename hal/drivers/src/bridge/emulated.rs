//! Boards without hardware: the firmware's own logic, with cables in memory.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::rc::Rc;

use avbus_arinc429::{Edge, Level, Symbols};
use avbus_bridge::protocol::CHANNELS;
use avbus_bridge::{Board, Channel, Event, Overrun, Receiver, Transmitter};
use embedded_hal::digital::{ErrorType, OutputPin};

/// A board whose lines are in memory.
pub type EmulatedBoard = Board<Cable, Unconnected, Cable>;

/// Makes boards that share a clock. Each one's transmitters feed the receivers of the next, and the last one's those
/// of the first: so one board is looped back, and two are crossed.
pub fn emulated_boards(count: usize) -> Vec<EmulatedBoard> {
    let cables: Vec<[Cable; CHANNELS]> = (0..count).map(|_| Default::default()).collect();
    let board = |number: usize| {
        let channels = std::array::from_fn(|channel| Channel {
            transmitter: cables[(number + 1) % count][channel].clone(),
            slope: Unconnected,
            receiver: cables[number][channel].clone(),
        });
        let mut board = Board::new(channels, true);
        board.note(0, Event::Started);
        board
    };
    (0..count).map(board).collect()
}

/// A line from one transmitter to one receiver.
#[derive(Clone, Default)]
pub struct Cable {
    edges: Rc<RefCell<Edges>>,
    /// What its receiving end was last given.
    arrived: Vec<Edge>,
}

/// Times are in nanoseconds.
#[derive(Default)]
struct Edges {
    coming: VecDeque<(u64, Level)>,
    /// The receiver has seen the line up to here, so nothing can start earlier.
    seen: u64,
}

impl Transmitter for Cable {
    fn has_room(&self) -> bool {
        true
    }

    fn play(&mut self, start: u64, half_bit: u32, symbols: &Symbols) -> u64 {
        let Edges { coming, seen } = &mut *self.edges.borrow_mut();
        let (begin, mut last) = (start.max(*seen), Level::Null);
        let levels = (begin..).step_by(half_bit as usize).zip(symbols.levels());
        coming.extend(levels.filter(|&(_, level)| std::mem::replace(&mut last, level) != level));
        begin - start
    }
}

impl Receiver for Cable {
    fn edges(&mut self, now: u64) -> Result<[&[Edge]; 2], Overrun> {
        let Edges { coming, seen } = &mut *self.edges.borrow_mut();
        *seen = now * 1000;
        let arrived = coming.drain(..coming.partition_point(|(time, _)| time <= seen));
        self.arrived.clear();
        self.arrived.extend(arrived.map(|(time, level)| Edge::new((time / 1000) as u32, level)));
        Ok([&self.arrived, &[]])
    }
}

/// A pin that leads nowhere.
pub struct Unconnected;

impl ErrorType for Unconnected {
    type Error = Infallible;
}

impl OutputPin for Unconnected {
    fn set_low(&mut self) -> Result<(), Infallible> {
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
