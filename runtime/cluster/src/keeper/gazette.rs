//! What each fellow has still to be told, and how soon.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use plugsync_cccm::REST;
use plugsync_workspace_model::{EntityId, NodeId, Store, Time};

use super::Ward;
use crate::chart::Atlas;

/// Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// Near fellows hear of it at the next beat, and the others at the next checkpoint.
    Moved,
    /// The same, but it must not be lost.
    Rested,
    /// All hear of it at the next beat, in one piece with every other such change.
    Altered,
}

#[derive(Default)]
pub(super) struct Gazette {
    fellows: BTreeMap<NodeId, Fellow>,
    heir: Option<NodeId>,
    /// Changes that have not been sorted out to the fellows, each with the one that it came from.
    fresh: BTreeMap<(Ward, Option<NodeId>), Change>,
    /// The entities that are not known to rest, each with its last change if that was first known here.
    moving: BTreeMap<EntityId, Option<Time>>,
    /// Those changes, in order.
    recent: VecDeque<(Time, EntityId)>,
    /// How many bulletins have asked to be confirmed.
    serial: u64,
    near: Vec<NodeId>,
}

#[derive(Default)]
pub(super) struct Fellow {
    /// If not, it hears of changes through others, and from here only with a hand-over.
    pub(super) is_neighbour: bool,
    /// Whether it has had the world from the start, or has been sent it from here.
    pub(super) has_world: bool,
    pub(super) owed: BTreeSet<Ward>,
    pub(super) moved: BTreeSet<EntityId>,
    /// Those that wait for the checkpoint.
    far: BTreeSet<EntityId>,
    /// The last serials that it has been asked to confirm, and has confirmed.
    asked: u64,
    confirmed: u64,
}

impl Gazette {
    /// Follows a new chart, and returns the fellows that have become neighbours.
    pub(super) fn redraw(&mut self, atlas: &Atlas, own_place: usize) -> Vec<NodeId> {
        let (keepers, mut earlier, mut met) = (&atlas.chart.keepers, mem::take(&mut self.fellows), Vec::new());
        for (place, node) in keepers.iter().enumerate().filter(|(place, _)| *place != own_place) {
            let (fellow, is_neighbour) =
                (earlier.remove(node).unwrap_or_default(), atlas.routing.joins(place, own_place));
            met.extend((is_neighbour && !fellow.is_neighbour).then_some(*node));
            let has_world = fellow.has_world || atlas.chart.version == 1;
            self.fellows.insert(*node, Fellow { is_neighbour, has_world, ..fellow });
        }
        self.heir = atlas.routing.heir(own_place, keepers.len()).map(|place| keepers[place]);
        met
    }

    pub(super) fn knows(&self, node: NodeId) -> bool {
        self.fellows.contains_key(&node)
    }

    pub(super) fn fellow(&mut self, node: NodeId) -> Option<&mut Fellow> {
        self.fellows.get_mut(&node)
    }

    pub(super) fn neighbours(&self) -> Vec<NodeId> {
        self.fellows.iter().filter(|(_, fellow)| fellow.is_neighbour).map(|(node, _)| *node).collect()
    }

    pub(super) fn heir(&self) -> Option<NodeId> {
        self.heir
    }

    /// The heir, unless it has a bulletin still to confirm. Changes gather meanwhile, and go together.
    pub(super) fn free_heir(&self) -> Option<NodeId> {
        self.heir.filter(|heir| self.fellows.get(heir).is_some_and(|it| it.confirmed >= it.asked))
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.serial + 1
    }

    pub(super) fn ask(&mut self, node: NodeId) -> u64 {
        self.serial += 1;
        self.fellows.entry(node).and_modify(|fellow| fellow.asked = self.serial);
        self.serial
    }

    /// Returns the serial, unless it was never asked for.
    pub(super) fn confirm(&mut self, node: NodeId, serial: u64) -> Option<u64> {
        let fellow = self.fellows.get_mut(&node).filter(|fellow| serial <= fellow.asked)?;
        fellow.confirmed = serial;
        Some(serial)
    }

    pub(super) fn is_confirmed(&self) -> bool {
        self.fellows.values().all(|fellow| fellow.confirmed >= fellow.asked)
    }

    /// Learns of a change to an entity that is first known here.
    pub(super) fn author(&mut self, id: EntityId, change: Change, now: Time) {
        self.note(Ward::Entity(id), change, None);
        if self.moving.insert(id, Some(now)) != Some(Some(now)) {
            self.recent.push_back((now, id));
        }
    }

    /// Has all fellows told who a ward's master is, or that it is gone.
    pub(super) fn announce(&mut self, ward: Ward) {
        self.note(ward, Change::Altered, None);
    }

    pub(super) fn note(&mut self, ward: Ward, change: Change, source: Option<NodeId>) {
        self.fresh.entry((ward, source)).and_modify(|noted| *noted = change.max(*noted)).or_insert(change);
    }

    /// Learns that it is for a fellow to say when an entity rests.
    pub(super) fn set_moving(&mut self, id: EntityId) {
        self.moving.insert(id, None);
    }

    /// Returns whether that is news.
    pub(super) fn set_resting(&mut self, id: EntityId) -> bool {
        self.moving.remove(&id).is_some()
    }

    pub(super) fn is_resting(&self, id: EntityId) -> bool {
        !self.moving.contains_key(&id)
    }

    /// Returns the entities that have come to rest.
    pub(super) fn notice_rests(&mut self, now: Time) -> Vec<EntityId> {
        let mut rested = Vec::new();
        while let Some((changed, id)) = self.recent.pop_front_if(|(changed, _)| now - *changed >= REST) {
            if self.moving.get(&id) == Some(&Some(changed)) {
                self.set_resting(id);
                self.note(Ward::Entity(id), Change::Rested, None);
                rested.push(id);
            }
        }
        rested
    }

    /// Gives each fresh change to the fellows that are to hear of it from here.
    pub(super) fn sort_out(&mut self, store: &Store, atlas: &Atlas) {
        for ((ward, source), change) in mem::take(&mut self.fresh) {
            let others = self.fellows.iter_mut().filter(|(node, _)| Some(**node) != source);
            let (Ward::Entity(id), Change::Moved | Change::Rested) = (ward, change) else {
                let hearers = others.filter(|(_, fellow)| fellow.is_neighbour || source.is_none());
                hearers.for_each(|(_, fellow)| _ = fellow.owed.insert(ward));
                continue;
            };
            let Some(row) = store.row(id) else { continue };
            let is_narrowed = atlas.narrow_down(store.view().entity(row), &mut self.near);
            for (node, fellow) in others.filter(|(_, fellow)| fellow.is_neighbour) {
                match !is_narrowed || self.near.contains(node) || Some(*node) == self.heir {
                    true if change == Change::Moved => fellow.moved.insert(id),
                    true => fellow.owed.insert(ward),
                    false => fellow.far.insert(id),
                };
            }
        }
    }

    /// Has far fellows told of movement. Those that are no neighbours stay owed only the wards that `may_be_lost`.
    pub(super) fn checkpoint(&mut self, may_be_lost: impl Fn(Ward) -> bool) {
        for fellow in self.fellows.values_mut() {
            fellow.owed.extend(mem::take(&mut fellow.far).into_iter().map(Ward::Entity));
            if !fellow.is_neighbour {
                fellow.owed.retain(|ward| may_be_lost(*ward));
            }
        }
    }
}
