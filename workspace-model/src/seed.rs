use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Time;

/// The generator behind every random stream. Its output is the same on all machines and in all releases of `rand`.
pub type Random = Xoshiro256PlusPlus;

/// The key of a random stream.
///
/// Seeds are derived by hashing a purpose, and never drawn from another stream. The numbers that one part of a run
/// draws therefore cannot affect those of another part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Seed(u64);

impl Seed {
    /// The root of all streams.
    pub const fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The seed for one named purpose.
    pub fn named(self, purpose: &str) -> Self {
        Self(xxh3_64_with_seed(purpose.as_bytes(), self.0))
    }

    /// The seed for one of many numbered things, such as replications, links or entities.
    #[inline]
    pub fn numbered(self, number: u64) -> Self {
        Self(xxh3_64_with_seed(&number.to_le_bytes(), self.0))
    }

    /// The stream that this seed names.
    #[inline]
    pub fn random(self) -> Random {
        Random::seed_from_u64(self.0)
    }

    /// A random time within one period for a periodic timer to first fire, so that timers do not stay in phase with
    /// each other.
    pub fn phase(self, period: Time) -> Time {
        Time::from_nanos((self.named("phase").random().random::<f64>() * period.nanos() as f64) as i64)
    }
}
