use std::sync::atomic::{AtomicU64, Ordering};

/// Names one state of a view's ids and teleport counts. They seldom change, and this saves copying and comparing them.
#[derive(Debug, Clone, Copy)]
pub struct EntitySetVersion(u64);

impl EntitySetVersion {
    /// Matches nothing, not even itself.
    pub const UNKNOWN: Self = Self(0);

    /// A name that no other state has, in any store. Only equality is ever asked, so the number affects no result.
    pub(super) fn fresh() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// Whether the two views are known to hold the same entities in the same rows, with the same teleport counts.
    #[inline]
    pub fn matches(self, other: Self) -> bool {
        self.0 == other.0 && self.0 != Self::UNKNOWN.0
    }
}
