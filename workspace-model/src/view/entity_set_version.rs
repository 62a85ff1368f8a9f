use std::sync::atomic::{AtomicU64, Ordering};

/// Identifies one state of a view's ids and teleport counts. They seldom change, so comparing versions saves copying
/// and comparing the lists.
#[derive(Debug, Clone, Copy)]
pub struct EntitySetVersion(u64);

impl EntitySetVersion {
    /// A version that matches no version, not even itself.
    pub const UNKNOWN: Self = Self(0);

    /// A version that is unique across all stores. Versions are only compared for equality, so the number affects no
    /// result.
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
