//! Who publishes on each topic, and who subscribes to it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;
use plugsync_workspace_model::{DVec3, EntityId, WorkspaceId};

use crate::Tile;

/// A channel has the place of its space.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    Tile(Tile),
    /// Only that entity publishes here, and it is not listed.
    Entity(EntityId),
    Number(usize, i64),
    Text(usize, Box<str>),
    Reference(usize, EntityId),
}

#[derive(Default)]
pub(crate) struct Boards(IndexMap<Topic, Board, RandomState>);

#[derive(Default)]
pub(crate) struct Board {
    /// Each with where it is.
    pub(crate) publishers: BTreeMap<EntityId, DVec3>,
    pub(crate) subscribers: BTreeSet<WorkspaceId>,
}

impl Boards {
    pub(crate) fn get(&self, topic: &Topic) -> Option<&Board> {
        self.0.get(topic)
    }

    /// A board lasts only while it is in use.
    pub(crate) fn edit(&mut self, topic: &Topic, edit: impl FnOnce(&mut Board)) {
        let mut board = match self.0.entry(topic.clone()) {
            Entry::Occupied(board) => board,
            vacant => vacant.insert_entry(Board::default()),
        };
        edit(board.get_mut());
        if board.get().publishers.is_empty() && board.get().subscribers.is_empty() {
            board.swap_remove();
        }
    }
}

/// Those of one sorted list that another lacks.
pub(crate) fn apart_from<'t>(topics: &'t [Topic], others: &[Topic]) -> impl Iterator<Item = &'t Topic> {
    topics.iter().filter(|topic| others.binary_search(topic).is_err())
}
