//! Random choices as a function of what they are for, so that no choice depends on how many were made before it.

const HASH: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);

/// A place in the tree of all choices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Random(u64);

impl Random {
    /// The root, for a seed.
    pub const fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// One of its branches.
    #[must_use]
    pub fn at(self, branch: u64) -> Self {
        Self(fastrand::Rng::with_seed(self.draw().u64(..) ^ branch).u64(..))
    }

    /// A branch that has a name.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        self.at(HASH.checksum(name.as_bytes()))
    }

    /// The numbers at this place.
    pub fn draw(self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.0)
    }
}
