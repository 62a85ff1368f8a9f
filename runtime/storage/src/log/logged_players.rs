//! A behaviour that submits what a log's players did.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, FilePath, Prepared, Problem, StoreHandle, Time};
use plugsync_workspace_model::{Wiring, WorkspaceId};
use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize, Serializer};

use super::entry::{self, Entry};
use super::reader::{Reader, unreadable};

/// The players of a log, with their operations.
#[derive(Debug)]
pub struct LoggedPlayers {
    workspaces: Vec<String>,
    /// For each connector, its store's name in each workspace.
    stores: Vec<BTreeMap<usize, String>>,
    /// Each with its time since the start, and its connector.
    operations: BTreeMap<WorkspaceId, Vec<(Time, usize, Encoded)>>,
    duration: Time,
}

/// Serializes as the operation that it was encoded from.
#[derive(Debug)]
struct Encoded(Vec<u8>);

impl Serialize for Encoded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| bytes.serialize_element(byte))?;
        bytes.end()
    }
}

impl LoggedPlayers {
    /// Reads a log.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(path, BufReader::new(File::open(path).map_err(|error| unreadable(path, error))?))
    }

    fn parse(path: &Path, source: impl BufRead) -> Result<Self, Problem> {
        let ((mut reader, game), mut operations) = (Reader::open(path, source)?, BTreeMap::<_, Vec<_>>::new());
        while let Some(entry) = reader.next()? {
            if let Entry::Turn { connector, turn: entry::Logged::Act { player, operation, .. }, .. } = entry {
                operations.entry(player).or_default().push((reader.elapsed(), connector, Encoded(operation)));
            }
        }
        if operations.is_empty() {
            let help = "for a game without rules, use `serve --record` and the behaviour `Recording`";
            return Err(Problem::new(format!("{} holds no operation", path.display()), help));
        }
        Ok(Self { workspaces: game.workspaces, stores: game.stores, operations, duration: reader.elapsed() })
    }

    /// How long the session lasted.
    pub fn duration(&self) -> Time {
        self.duration
    }

    /// The place and the name of each workspace that has submitted anything, and how many instances that takes.
    pub fn workspaces(&self) -> impl Iterator<Item = (usize, &str, u32)> {
        let counts = self.operations.keys().map(|id| (usize::from(id.index), id.instance.saturating_add(1)));
        BTreeMap::from_iter(counts)
            .into_iter()
            .filter_map(|(at, count)| Some((at, self.workspaces.get(at)?.as_str(), count)))
    }
}

/// Each instance submits the operations of its namesake in a log, each in its first frame after the server had decided it.
#[derive(Debug, Serialize, Deserialize)]
struct Logged {
    file: FilePath,
}

#[typetag::serde]
impl Behaviour for Logged {
    fn prepare(&self, wiring: &Wiring, assets: &mut Assets) -> Result<Prepared, Problem> {
        let roster = assets
            .load(&self.file, "", |bytes| LoggedPlayers::parse(self.file.path(), bytes))
            .map_err(|it| it.at("file"))?;
        let ruled = wiring.stores().iter().filter(|store| store.schema.rules().is_some());
        let handles = BTreeMap::from_iter(ruled.map(|store| (store.name.clone(), store.handle)));
        if !roster.stores.iter().flat_map(BTreeMap::values).any(|name| handles.contains_key(name)) {
            let help = "use it in the game that was logged, for an actor that submits operations";
            return Err(Problem::new("this actor calls no store with rules that the log knows", help));
        }
        Ok(Prepared::new(move |actor| repeat(actor, Arc::clone(&roster), handles.clone())))
    }
}

async fn repeat(
    mut actor: Actor,
    roster: Arc<LoggedPlayers>,
    handles: BTreeMap<String, StoreHandle>,
) -> Result<(), CallError> {
    let (start, player) = (actor.now(), actor.workspace());
    let handle = |connector: usize| handles.get(roster.stores.get(connector)?.get(&player.index.into())?).copied();
    let mut operations = roster.operations.get(&player).into_iter().flatten().peekable();
    loop {
        actor.frame().await;
        actor.read_all().await?;
        while let Some((_, connector, operation)) = operations.next_if(|(at, ..)| start + *at <= actor.now()) {
            handle(*connector).into_iter().for_each(|store| _ = actor.submit(store, operation));
        }
    }
}
