use plugsync_workspace_model::{Count, limits};
use serde::{Deserialize, Serialize};

/// The value of a sync connector's `routing` attribute: the way that news takes between its masters.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Routing {
    /// Through the oldest.
    Hub,
    /// From each straight to each.
    Mesh,
    /// Along a tree, whose root is the oldest. Each passes on what it has heard, at its next interval.
    Tree {
        /// How many children each has.
        #[serde(default = "four")]
        fan_out: Count<{ limits::MASTERS as u32 }>,
    },
}

fn four() -> Count<{ limits::MASTERS as u32 }> {
    Count::clamped(4)
}

impl Routing {
    pub(crate) fn relays(self) -> bool {
        !matches!(self, Self::Mesh)
    }

    fn parent(self, place: usize) -> Option<usize> {
        let fan_out = if let Self::Tree { fan_out } = self { fan_out.get() as usize } else { usize::MAX };
        place.checked_sub(1).map(|before| before / fan_out)
    }

    /// Whether news passes straight between the keepers at two places.
    pub(crate) fn joins(self, one: usize, other: usize) -> bool {
        !self.relays() || self.parent(one.max(other)) == Some(one.min(other))
    }

    /// The neighbour that a keeper tells everything at once, so that its death loses little.
    pub(crate) fn heir(self, place: usize, count: usize) -> Option<usize> {
        let heir = self.parent(place).filter(|_| self.relays()).unwrap_or((place + 1) % count);
        (heir != place).then_some(heir)
    }
}
