//! The sequence numbers of one VL on one network.

use super::dissect::NO_NUMBER;
use crate::SequenceNumber;
use crate::checks::NEWER;

const OUT_OF_ORDER: &str = "a number is out of order";

/// Counts what is irregular about them.
#[derive(Clone, Debug, Default)]
pub struct Numbering {
    /// Numbers that were skipped, and never came.
    pub lost: u64,
    /// Numbers that came again.
    pub repeated: u64,
    /// Numbers that came after a later one, or that fit nowhere.
    pub out_of_order: u64,
    /// How often the sender began again at 0.
    pub resets: u64,
    /// The furthest that the count has got.
    front: Option<SequenceNumber>,
    last: SequenceNumber,
    /// Where the front was, if the last frame made it jump.
    before_jump: Option<SequenceNumber>,
    /// For each number, whether it was skipped on the present round.
    skipped: [u64; 4],
    has_counted: bool,
    /// The number before the latest reset, and how many resets in a row came after that number.
    before_reset: (SequenceNumber, u32),
    /// How many more numbers have followed on than have not.
    credit: i64,
}

impl Numbering {
    /// Learns of a frame whose number is not known.
    pub(super) fn take_unknown(&mut self) {
        self.front = self.front.filter(|_| self.has_counted).map(SequenceNumber::next);
        self.last = self.front.unwrap_or_default();
    }

    /// Learns of a frame that was sent without one. Where such a frame is padded, it seems to have a 0.
    pub(super) fn take_none(&mut self) {
        match self.has_counted {
            true => self.take_unknown(),
            false => self.front = Some(SequenceNumber::RESET),
        }
    }

    /// Learns of a frame whose number may be only the first of the bytes that an adapter added.
    pub(super) fn take_doubtful(&mut self, number: SequenceNumber) -> Option<(&'static str, &'static str)> {
        let follows = self.front.is_none() || number == self.last.next();
        self.credit += if follows { 1 } else { -1 };
        if follows || self.credit > 0 {
            return self.take(number);
        }
        (self.front, self.last) = (Some(number), number);
        Some(("malformed", NO_NUMBER))
    }

    /// A reset is legal at any number, but one that always comes at the same number is a counter that wraps wrongly.
    fn reset_after(&mut self, last: SequenceNumber) -> Option<(&'static str, &'static str)> {
        let in_a_row = if self.before_reset.0 == last { self.before_reset.1.saturating_add(1) } else { 1 };
        (self.resets, self.skipped, self.before_reset) = (self.resets + 1, [0; 4], (last, in_a_row));
        let believable = if last.0 == u8::MAX { 1 } else { 2 };
        (in_a_row > believable).then_some(("sequence", "the count wraps to 0, which only a reset may send"))
    }

    /// Returns the kind of defect, and what it is.
    pub(super) fn take(&mut self, number: SequenceNumber) -> Option<(&'static str, &'static str)> {
        let (last, before_jump) = (std::mem::replace(&mut self.last, number), self.before_jump.take());
        let has_counted = self.has_counted;
        self.has_counted |= number != SequenceNumber::RESET;
        let front = self.front.replace(number)?;
        if number == SequenceNumber::RESET && last != number {
            return self.reset_after(last);
        }
        // The count goes on from before the 0, so that was no reset.
        if last == SequenceNumber::RESET
            && self.resets > 0
            && number != last.next()
            && number == self.before_reset.0.next().next()
        {
            (self.resets, self.out_of_order) = (self.resets - 1, self.out_of_order + 1);
            return Some(("sequence", OUT_OF_ORDER));
        }
        if number == SequenceNumber::RESET && !has_counted {
            return Some(("malformed", NO_NUMBER));
        }

        let was_skipped = self.mark(number, false);
        let step = if number == SequenceNumber::RESET { 0 } else { number.steps_after(front) };
        let what = match (step, before_jump) {
            (1, _) => {
                self.before_reset.1 *= u32::from(front.0 != u8::MAX);
                return None;
            }
            // The count goes on from before the jump, so that frame only had a wild number.
            (_, Some(before)) if number.steps_after(before) == 2 && front.steps_after(before) > 3 => {
                self.lost -= u64::from(front.steps_after(before) - 1);
                (self.out_of_order, self.skipped) = (self.out_of_order + 1, [0; 4]);
                return None;
            }
            // The count goes on from the last frame, which was far behind: it is the new front.
            _ if last != front && number == last.next() && !was_skipped => {
                self.skipped = [0; 4];
                return None;
            }
            (2..=NEWER, _) => {
                let between = std::iter::successors(Some(front.next()), |number| Some(number.next()));
                between.take(usize::from(step) - 1).for_each(|number| _ = self.mark(number, true));
                (self.lost, self.before_jump) = (self.lost + u64::from(step) - 1, Some(front));
                return Some(("sequence", "numbers are skipped"));
            }
            _ if !was_skipped && front.steps_after(number) <= 2 || step == 0 => {
                self.repeated += 1;
                "a number is repeated"
            }
            _ => {
                self.lost -= u64::from(was_skipped);
                self.out_of_order += 1;
                OUT_OF_ORDER
            }
        };
        self.front = Some(front);
        Some(("sequence", what))
    }

    /// Returns how it was marked before.
    fn mark(&mut self, number: SequenceNumber, skipped: bool) -> bool {
        let (word, bit) = (&mut self.skipped[usize::from(number.0 / 64)], number.0 % 64);
        let before = *word >> bit & 1 == 1;
        *word = *word & !(1 << bit) | u64::from(skipped) << bit;
        before
    }
}
