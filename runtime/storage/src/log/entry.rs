//! The entries of a log. The names of their variants and fields are part of the format.
//!
//! Times are in nanoseconds on the game's clock, and a connector is identified by its index in the architecture.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use plugsync_refinery::Plan;
use plugsync_runtime::TurnRunner;
use plugsync_workspace_model::document::Tree;
use plugsync_workspace_model::{Assets, CallError, EntityId, NodeId, Operation, OperationId, Store, Tick, Time, Turn};
use plugsync_workspace_model::{Master, Verdict, View, WorkspaceId, Write};
use serde::{Deserialize, Serialize};

use crate::json::{self, EntityJson};

/// The first line of a log is `MAGIC` followed by `FORMAT`.
pub(super) const MAGIC: &str = "plugsync log ";
pub(super) const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) enum LogEntry {
    /// The architecture. This is the first entry, and is written again before each change of the architecture.
    Game(LoggedGame),
    /// A whole store, with the `past` worlds that its lag compensation can rewind to.
    Snapshot { time: Time, connector: usize, checksum: String, world: EntityChanges, past: Vec<EntityChanges> },
    /// A turn, and the store's tick after it. If the server did not run the rules itself, `adopted` holds the changes
    /// that it took from another node. With several masters, those are empty and the ticks are 0.
    Turn {
        time: Time,
        connector: usize,
        turn: LoggedTurn,
        tick: Tick,
        verdict: Verdict,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        adopted: Option<EntityChanges>,
        /// With several masters: the entities that the turn read or wrote as it found them, and their checksum after it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        effect: Option<(EntityChanges, String)>,
        /// With several masters: the one that ran the turn. By default it is the first, under the latest rules.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        runner: Option<TurnRunner>,
    },
    /// What has changed in a store without rules, or of several masters, since it was last logged.
    Changes { time: Time, connector: usize, changes: EntityChanges },
    /// From here on, a store is under the rules of the latest `Game` entry.
    Amended { time: Time, connector: usize },
    /// The server has shut down cleanly.
    End { time: Time },
}

impl LogEntry {
    pub(super) fn time(&self) -> Option<Time> {
        match self {
            Self::Game(_) => None,
            Self::Snapshot { time, .. } | Self::Turn { time, .. } | Self::Changes { time, .. } => Some(*time),
            Self::Amended { time, .. } | Self::End { time } => Some(*time),
        }
    }
}

/// An architecture without its behaviours, and the files that it names.
#[derive(Serialize, Deserialize)]
pub(super) struct LoggedGame {
    architecture: String,
    /// Each file's contents, in hexadecimal.
    files: BTreeMap<PathBuf, String>,
    pub(super) workspaces: Vec<String>,
    /// For each connector, the name of its store in each workspace that has one, by the workspace's index.
    pub(super) stores: Vec<BTreeMap<usize, String>>,
    /// For each connector, how often it has been swapped.
    #[serde(default)]
    pub(super) epochs: Vec<u32>,
}

impl LoggedGame {
    pub(super) fn of(plan: &Plan) -> io::Result<Self> {
        let (valid, paths) = (plan.architecture(), RefCell::new(BTreeMap::new()));
        let tree = Tree::encode(&valid.excerpt(|id| valid.actor(id).is_none()));
        let architecture =
            tree.map_err(|_| io::Error::other("a plug-in cannot be written as RON"))?.pretty(&|path: &Path| {
                let paths = &mut *paths.borrow_mut();
                let name = format!("{}-{}", paths.len(), path.file_name().unwrap_or_default().display());
                paths.entry(path.to_owned()).or_insert(name).clone()
            });
        let files = paths.into_inner().into_iter().map(|(path, name)| Ok((name.into(), hex::encode(fs::read(path)?))));
        let stores = valid
            .syncs
            .iter()
            .map(|sync| sync.stores.iter().map(|id| (id.workspace, valid.component(*id).name.clone())));
        Ok(Self {
            architecture,
            files: files.collect::<io::Result<_>>()?,
            workspaces: valid.workspaces.iter().map(|workspace| workspace.name.clone()).collect(),
            stores: stores.map(BTreeMap::from_iter).collect(),
            epochs: plan.epochs().into(),
        })
    }

    /// Refines the logged architecture. Its plug-ins can open only the files that the log holds.
    pub(super) fn into_plan(self) -> Result<Plan, String> {
        let read = move |name: &Path| {
            self.files.get(name).and_then(|it| hex::decode(it).ok()).ok_or(io::ErrorKind::NotFound.into())
        };
        Plan::from_ron("the log's architecture", &self.architecture, &mut Assets::new(read)).map_err(|it| it.summary())
    }
}

/// The log's own copy of [`Turn`], so that a change to `Turn` does not change the format.
#[derive(Serialize, Deserialize)]
pub(super) enum LoggedTurn {
    Step(Tick),
    Act {
        player: WorkspaceId,
        number: u64,
        seen: Tick,
        #[serde(with = "hex")]
        operation: Vec<u8>,
    },
    Refusal {
        player: WorkspaceId,
        number: u64,
        why: CallError,
    },
    Leave(WorkspaceId),
    Pause(WorkspaceId),
}

impl From<Turn> for LoggedTurn {
    fn from(turn: Turn) -> Self {
        match turn {
            Turn::Step(tick) => Self::Step(tick),
            Turn::Act(Operation { id: OperationId { player, number }, seen, bytes }) => {
                Self::Act { player, number, seen, operation: bytes }
            }
            Turn::Refusal(OperationId { player, number }, why) => Self::Refusal { player, number, why },
            Turn::Leave(player) => Self::Leave(player),
            Turn::Pause(player) => Self::Pause(player),
        }
    }
}

impl From<LoggedTurn> for Turn {
    fn from(turn: LoggedTurn) -> Self {
        match turn {
            LoggedTurn::Step(tick) => Self::Step(tick),
            LoggedTurn::Act { player, number, seen, operation } => {
                Self::Act(Operation { id: OperationId { player, number }, seen, bytes: operation })
            }
            LoggedTurn::Refusal { player, number, why } => Self::Refusal(OperationId { player, number }, why),
            LoggedTurn::Leave(player) => Self::Leave(player),
            LoggedTurn::Pause(player) => Self::Pause(player),
        }
    }
}

/// The full state of some entities, and the ids of those that were removed.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct EntityChanges {
    tick: Tick,
    entities: Vec<(String, EntityJson)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gone: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) teleported: Vec<String>,
}

impl EntityChanges {
    pub(super) fn all_of(view: &View) -> Self {
        let entities =
            view.entities().map(|it| (it.id().to_string(), json::entity_to_json(it, view.schema()))).collect();
        Self { tick: view.tick(), entities, gone: Vec::new(), teleported: Vec::new() }
    }

    /// The current state of some entities. Those that the store lacks are listed as `gone`.
    pub(super) fn of(store: &Store, ids: impl IntoIterator<Item = EntityId>) -> Self {
        let (view, mut entities, mut gone) = (store.view(), Vec::new(), Vec::new());
        for id in ids {
            match store.row(id) {
                Some(row) => entities.push((id.to_string(), json::entity_to_json(view.entity(row), view.schema()))),
                None => gone.push(id.to_string()),
            }
        }
        Self { tick: view.tick(), entities, gone, teleported: Vec::new() }
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = EntityId> {
        self.entities.iter().map(|(id, _)| id).chain(&self.gone).filter_map(|id| json::parse_id(id))
    }

    pub(super) fn apply(&self, store: &mut Store, master: NodeId, now: Time) -> Result<(), String> {
        for id in self.gone.iter().filter_map(|id| json::parse_id(id)) {
            store.remove(id);
        }
        for (id, state) in &self.entities {
            json::put(store, (id, state), master, now)?;
        }
        for id in self.teleported.iter().filter_map(|id| json::parse_id(id)) {
            let jump = store.row(id).map(|row| Write::Teleport(id, store.view().entity(row).position()));
            store.apply(jump.as_slice(), Master::first(master), now);
        }
        store.set_tick(self.tick);
        Ok(())
    }
}
