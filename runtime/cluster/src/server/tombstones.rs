use std::collections::{BTreeSet, VecDeque};

use plugsync_workspace_model::{Time, limits};

use super::MasteredItem;

/// Five times the longest time-out. A peer whose messages are any later has been removed from the shard map.
const TOMBSTONE_LIFETIME: Time = Time::from_secs(600.0);

/// The items that are gone, so that a late message cannot bring one back.
#[derive(Default)]
pub(super) struct Tombstones {
    items: BTreeSet<MasteredItem>,
    by_age: VecDeque<(Time, MasteredItem)>,
}

impl Tombstones {
    /// Adds a tombstone, and returns whether it is new.
    pub(super) fn add(&mut self, item: MasteredItem, now: Time) -> bool {
        let is_new = self.items.insert(item);
        self.by_age.extend(is_new.then_some((now, item)));
        is_new
    }

    pub(super) fn remove(&mut self, item: MasteredItem) {
        self.items.remove(&item);
    }

    pub(super) fn has(&self, item: MasteredItem) -> bool {
        self.items.contains(&item)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = MasteredItem> {
        self.items.iter().copied()
    }

    pub(super) fn expire(&mut self, now: Time) {
        while let Some((_, item)) =
            self.by_age.pop_front_if(|(at, _)| now - *at > TOMBSTONE_LIFETIME || self.items.len() > limits::ENTITIES)
        {
            self.items.remove(&item);
        }
    }
}
