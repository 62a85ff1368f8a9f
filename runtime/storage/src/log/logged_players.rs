//! A behaviour that submits the operations of a log's players again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, FilePath, Prepared, Problem, StoreHandle, Time};
use plugsync_workspace_model::{Wiring, WorkspaceId};
use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize, Serializer};

use super::entry::{LogEntry, LoggedTurn};
use super::reader::{LogReader, unreadable};

/// The players of a log, with their operations.
#[derive(Debug)]
pub struct LoggedPlayers {
    workspaces: Vec<String>,
    /// For each connector, the name of its store in each workspace, by the workspace's index.
    stores: Vec<BTreeMap<usize, String>>,
    /// Each player's operations, with the time since the session's start and the connector's index.
    operations: BTreeMap<WorkspaceId, Vec<(Time, usize, EncodedOperation)>>,
    duration: Time,
}

/// An operation's bytes. Serializing this gives the same bytes as serializing the original operation.
#[derive(Debug)]
struct EncodedOperation(Vec<u8>);

impl Serialize for EncodedOperation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = serializer.serialize_tuple(self.0.len())?;
        for byte in &self.0 {
            bytes.serialize_element(byte)?;
        }
        bytes.end()
    }
}

impl LoggedPlayers {
    /// Reads a log.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(path, BufReader::new(File::open(path).map_err(|error| unreadable(path, error))?))
    }

    fn parse(path: &Path, source: impl BufRead) -> Result<Self, Problem> {
        let (mut reader, game) = LogReader::open(path, source)?;
        let mut operations = BTreeMap::<_, Vec<_>>::new();
        while let Some(entry) = reader.next()? {
            if let LogEntry::Turn { connector, turn: LoggedTurn::Act { player, operation, .. }, .. } = entry {
                operations.entry(player).or_default().push((reader.elapsed(), connector, EncodedOperation(operation)));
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

    /// For each workspace that submitted an operation: its index, its name, and how many instances a replay needs.
    pub fn workspaces(&self) -> impl Iterator<Item = (usize, &str, u32)> {
        let counts = self.operations.keys().map(|id| (usize::from(id.index), id.instance.saturating_add(1)));
        BTreeMap::from_iter(counts)
            .into_iter()
            .filter_map(|(at, count)| Some((at, self.workspaces.get(at)?.as_str(), count)))
    }
}

/// Each instance submits the operations of the logged player with the same id. An operation is submitted in the first
/// frame after the time at which the logged server decided it.
#[derive(Debug, Serialize, Deserialize)]
struct Logged {
    file: FilePath,
}

#[typetag::serde]
impl Behaviour for Logged {
    fn prepare(&self, wiring: &Wiring, assets: &mut Assets) -> Result<Prepared, Problem> {
        let players = assets
            .load(&self.file, "", |bytes| LoggedPlayers::parse(self.file.path(), bytes))
            .map_err(|it| it.at("file"))?;
        let with_rules = wiring.stores().iter().filter(|store| store.schema.rules().is_some());
        let handles = BTreeMap::from_iter(with_rules.map(|store| (store.name.clone(), store.handle)));
        if !players.stores.iter().flat_map(BTreeMap::values).any(|name| handles.contains_key(name)) {
            let help = "use it in the game that was logged, for an actor that submits operations";
            return Err(Problem::new("this actor calls no store with rules that the log knows", help));
        }
        Ok(Prepared::new(move |actor| resubmit(actor, Arc::clone(&players), handles.clone())))
    }
}

async fn resubmit(
    mut actor: Actor,
    players: Arc<LoggedPlayers>,
    handles: BTreeMap<String, StoreHandle>,
) -> Result<(), CallError> {
    let (start, player) = (actor.now(), actor.workspace());
    let handle = |connector: usize| handles.get(players.stores.get(connector)?.get(&player.index.into())?).copied();
    let mut operations = players.operations.get(&player).into_iter().flatten().peekable();
    loop {
        actor.frame().await;
        actor.read_all().await?;
        while let Some((_, connector, operation)) = operations.next_if(|(at, ..)| start + *at <= actor.now()) {
            if let Some(store) = handle(*connector) {
                // The behaviour does not react to verdicts, so it has no use for the ticket.
                let _ticket = actor.submit(store, operation);
            }
        }
    }
}
