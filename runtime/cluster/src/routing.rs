use plugsync_workspace_model::{Count, limits};
use serde::{Deserialize, Serialize};

/// The value of a sync connector's `routing` attribute: the route that updates take between its masters.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Routing {
    /// Through the oldest master.
    Hub,
    /// Directly from each master to every other.
    Mesh,
    /// Along a tree whose root is the oldest master. Each master relays what it has received at its next interval.
    Tree {
        /// How many children each master has.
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

    fn parent(self, index: usize) -> Option<usize> {
        let fan_out = if let Self::Tree { fan_out } = self { fan_out.get() as usize } else { usize::MAX };
        index.checked_sub(1).map(|before| before / fan_out)
    }

    /// Whether updates pass directly between the servers at two indices.
    pub(crate) fn are_neighbours(self, one: usize, other: usize) -> bool {
        !self.relays() || self.parent(one.max(other)) == Some(one.min(other))
    }

    /// The neighbour that a server sends every change at once, so that little is lost if the server dies.
    pub(crate) fn backup(self, index: usize, count: usize) -> Option<usize> {
        let backup = self.parent(index).filter(|_| self.relays()).unwrap_or((index + 1) % count);
        (backup != index).then_some(backup)
    }
}
