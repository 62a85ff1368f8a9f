//! Who publishes on each topic, and who subscribes to it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;
use plugsync_workspace_model::{DVec3, EntityId, WorkspaceId};

use crate::Tile;

/// Something that entities publish on and players subscribe to. A topic made from a field's value carries the index of
/// its space.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum InterestTopic {
    Tile(Tile),
    /// Every player subscribes to this.
    Everyone,
    /// Only this entity publishes here, and it is not listed among the publishers.
    Entity(EntityId),
    Number(usize, i64),
    Text(usize, Box<str>),
    Reference(usize, EntityId),
}

#[derive(Default)]
pub(crate) struct TopicTable(IndexMap<InterestTopic, TopicMembers, RandomState>);

#[derive(Default)]
pub(crate) struct TopicMembers {
    /// Each publisher, with its position.
    pub(crate) publishers: BTreeMap<EntityId, DVec3>,
    pub(crate) subscribers: BTreeSet<WorkspaceId>,
}

impl TopicTable {
    pub(crate) fn get(&self, topic: &InterestTopic) -> Option<&TopicMembers> {
        self.0.get(topic)
    }

    /// Changes a topic's entry, which is kept only while it has publishers or subscribers.
    pub(crate) fn edit(&mut self, topic: &InterestTopic, edit: impl FnOnce(&mut TopicMembers)) {
        let mut members = match self.0.entry(topic.clone()) {
            Entry::Occupied(members) => members,
            vacant => vacant.insert_entry(TopicMembers::default()),
        };
        edit(members.get_mut());
        if members.get().publishers.is_empty() && members.get().subscribers.is_empty() {
            members.swap_remove();
        }
    }
}

/// The topics in `topics` that are not in `others`, which must be sorted.
pub(crate) fn difference<'t>(
    topics: &'t [InterestTopic],
    others: &[InterestTopic],
) -> impl Iterator<Item = &'t InterestTopic> {
    topics.iter().filter(|topic| others.binary_search(topic).is_err())
}
