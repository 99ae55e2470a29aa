//! The regulator that keeps a VL's frames one BAG apart.

/// Gives each frame of one VL its slot.
#[derive(Clone, Copy, Debug)]
pub struct Shaper {
    bag: u64,
    catch_up: u64,
    next_slot: u64,
}

impl Shaper {
    /// Starts with a slot free.
    pub const fn new(bag: u64, max_jitter: u64) -> Self {
        // Half of the jitter is left for what happens to a frame after it was handed over.
        let jitter = if max_jitter < bag { max_jitter } else { bag };
        Self { bag, catch_up: jitter / 2, next_slot: 0 }
    }

    /// The slot of a frame that is ready at `ready`.
    pub fn slot(&self, ready: u64) -> u64 {
        ready.max(self.next_slot)
    }

    /// Uses up `slot`.
    pub fn take(&mut self, slot: u64) {
        self.next_slot = slot + self.bag;
    }

    /// Notes when the last frame had really left.
    ///
    /// A little lateness is jitter and moves no slot, or a VL whose period equals its BAG would drift.
    /// More than that puts the next slot off, so that a stall is not followed by a burst.
    pub fn left_by(&mut self, time: u64) {
        self.next_slot = self.next_slot.max(time + self.bag - self.catch_up);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jitter_moves_no_slot_and_a_stall_does() {
        let mut shaper = Shaper::new(1_000, 500);
        assert_eq!(shaper.slot(30), 30);
        shaper.take(30);
        shaper.left_by(280);
        assert_eq!(shaper.slot(40), 1_030);
        shaper.take(1_030);
        shaper.left_by(9_000);
        assert_eq!(shaper.slot(40), 9_750);
    }
}
