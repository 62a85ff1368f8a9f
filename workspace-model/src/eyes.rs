//! The entities through which players see.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DVec3;

use crate::{EntityId, Store, WorkspaceId};

/// One of a player's own entities, with its position in the world.
pub type Eye = (EntityId, DVec3);

/// Each player's eyes in another connector's store.
pub(crate) type LentEyes = Option<Arc<BTreeMap<WorkspaceId, Vec<Eye>>>>;

impl Store {
    /// The entities in this store that a player has spawned, in the order of their ids. Orphans are left out.
    pub fn own_eyes(&self, player: WorkspaceId) -> impl Iterator<Item = Eye> {
        let own = self.owned_by(player).filter(move |id| id.is_of(player));
        own.filter_map(|id| Some((id, self.known_position(self.row(id)?)?)))
    }

    /// The entities through which a player sees this store: those of the store that has [lent](Self::lend_eyes) its
    /// eyes, if one has, and otherwise the player's [own](Self::own_eyes).
    pub fn eyes(&self, player: WorkspaceId) -> impl Iterator<Item = Eye> {
        let lent = self.lent_eyes.as_ref().and_then(|eyes| eyes.get(&player)).into_iter().flatten().copied();
        lent.chain(self.lent_eyes.is_none().then(|| self.own_eyes(player)).into_iter().flatten())
    }

    /// Makes the players see `other` from where their entities in this store are now.
    #[doc(hidden)]
    pub fn lend_eyes(&self, other: &mut Self) {
        let mut eyes = BTreeMap::<_, Vec<_>>::new();
        for row in self.rows_by_id() {
            let id = self.view().ids()[row];
            if let Some(position) = self.known_position(row).filter(|_| id.is_of(id.owner())) {
                eyes.entry(id.owner()).or_default().push((id, position));
            }
        }
        other.lent_eyes = Some(Arc::new(eyes));
    }

    /// Makes the players see this store through their own entities in it again.
    #[doc(hidden)]
    pub fn forget_lent_eyes(&mut self) {
        self.lent_eyes = None;
    }
}
