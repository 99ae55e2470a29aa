//! The regulator that keeps a VL's frames one BAG apart.

/// Gives each frame of one VL its slot.
#[derive(Clone, Copy, Debug)]
pub struct Shaper {
    bag: u64,
    allowance: u64,
    next_slot: u64,
}

impl Shaper {
    /// Starts with a slot free. `bag` must not be zero.
    pub const fn new(bag: u64, max_jitter: u64) -> Self {
        // A tenth is left for what happens to a frame after it was handed over.
        let jitter = if max_jitter < bag { max_jitter } else { bag };
        Self { bag, allowance: jitter - jitter / 10, next_slot: 0 }
    }

    /// The slot of a frame that is ready at `ready`.
    pub fn slot(&self, ready: u64) -> u64 {
        ready.max(self.next_slot)
    }

    /// Uses up `slot`.
    pub fn take(&mut self, slot: u64) {
        self.next_slot = slot + self.bag;
    }

    /// Puts the next slot at `time`, whatever the BAG says.
    pub fn overrule(&mut self, time: u64) {
        self.next_slot = time;
    }

    /// Notes when the last frame had really left, and returns whether that cost a slot.
    ///
    /// A little lateness is jitter and moves no slot, or a VL whose period equals its BAG would drift. After more,
    /// the slots that would follow too closely are given up: there is no burst, and the later ones stay in place.
    pub fn left_by(&mut self, time: u64) -> bool {
        let lost = (time + self.bag - self.allowance).saturating_sub(self.next_slot).div_ceil(self.bag);
        self.next_slot += lost * self.bag;
        lost > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jitter_costs_no_slot_and_a_stall_costs_whole_ones() {
        let mut shaper = Shaper::new(1_000, 500);
        assert_eq!(shaper.slot(30), 30);
        shaper.take(30);
        assert!(!shaper.left_by(480));
        assert_eq!(shaper.slot(40), 1_030);
        shaper.take(1_030);
        assert!(shaper.left_by(8_481));
        assert_eq!(shaper.slot(40), 10_030);
    }
}
