//! Plays a log's turns again, and checks the results against the logged verdicts and snapshots.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::mem;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use plugsync_persistence::{Auditor, Flag};
use plugsync_refinery::Plan;
use plugsync_runtime::{TurnRunner, empty_copy};
use plugsync_workspace_model::{EntityId, NodeId, Problem, Schema, Store, Tick, Time, Turn, Verdict, Write};

use super::entry::{EntityChanges, LogEntry, LoggedGame, LoggedTurn};
use super::reader::{LogReader, unreadable};

/// A session, as far as it has been replayed.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReplayedLog {
    /// The session's latest plan, without behaviours.
    pub plan: Plan,
    /// The server's store on each sync connector, if the replayed period has a snapshot of that store.
    pub stores: Vec<Option<Store>>,
    /// The time from the session's start to the last entry that was played.
    pub elapsed: Time,
    /// How many operations were played.
    pub operations: u64,
    /// How many snapshots were reproduced.
    pub snapshots: u64,
    /// Whether the log ends without the entry that a server writes at a clean shutdown.
    pub is_cut_off: bool,
    /// The first result that differs from the log. The replay stops there.
    pub divergence: Option<String>,
}

/// Replays the part of a log whose times, counted from the session's start, are `within` a range. The replay begins at
/// the first snapshot in that range.
///
/// `flag` gets a line for each breach of a type's `bounds`.
pub fn replay(path: &Path, within: RangeInclusive<Time>, flag: &mut dyn FnMut(String)) -> Result<ReplayedLog, Problem> {
    let file = File::open(path).map_err(|error| unreadable(path, error))?;
    let (mut reader, mut game) = LogReader::open(path, BufReader::new(file))?;
    let read_plan = |game: LoggedGame| {
        let refuse = |why| {
            Problem::new(
                format!("this program cannot run the game of {}: {why}", path.display()),
                "use the one that wrote it",
            )
        };
        game.into_plan().map_err(refuse)
    };
    let epochs = mem::take(&mut game.epochs);
    let mut replayer = Replayer::new(read_plan(game)?, flag);
    replayer.keep_schemas(&epochs);
    while let Some(entry) = reader.next()? {
        let elapsed = reader.elapsed();
        replayer.session.is_cut_off = !matches!(entry, LogEntry::End { .. }) && elapsed <= *within.end();
        match entry {
            _ if elapsed > *within.end() => break,
            LogEntry::Game(mut game) => {
                let epochs = mem::take(&mut game.epochs);
                let next = read_plan(game)?;
                replayer
                    .session
                    .plan
                    .architecture()
                    .check_successor(next.architecture())
                    .map_err(|it| reader.damaged(it))?;
                replayer.session.plan = next;
                replayer.keep_schemas(&epochs);
            }
            _ if elapsed < *within.start() => {}
            entry => {
                replayer.session.elapsed = elapsed;
                replayer.play(entry).map_err(|why| reader.damaged(why))?;
            }
        }
        if replayer.session.divergence.is_some() {
            replayer.session.is_cut_off = false;
            break;
        }
    }
    Ok(replayer.session)
}

struct Replayer<'f> {
    session: ReplayedLog,
    auditors: Vec<Auditor>,
    /// By connector and epoch. Several masters change their rules one after another, so a turn may be under earlier ones.
    schemas: BTreeMap<(usize, u32), Arc<Schema>>,
    flag: &'f mut dyn FnMut(String),
}

impl<'f> Replayer<'f> {
    fn new(plan: Plan, flag: &'f mut dyn FnMut(String)) -> Self {
        let auditors =
            Vec::from_iter(plan.architecture().syncs.iter().map(|it| Auditor::new(plan.architecture(), it.authority)));
        let session = ReplayedLog {
            plan,
            stores: vec![None; auditors.len()],
            elapsed: Time::ZERO,
            operations: 0,
            snapshots: 0,
            is_cut_off: true,
            divergence: None,
        };
        Self { session, auditors, schemas: BTreeMap::new(), flag }
    }

    /// Keeps the rules of the latest plan, whose connectors have these `epochs`.
    fn keep_schemas(&mut self, epochs: &[u32]) {
        for (connector, (sync, epoch)) in self.session.plan.architecture().syncs.iter().zip(epochs).enumerate() {
            self.schemas.insert((connector, *epoch), Arc::clone(&sync.terms.schema));
        }
    }

    fn play(&mut self, entry: LogEntry) -> Result<(), String> {
        let (LogEntry::Snapshot { time, connector, .. }
        | LogEntry::Turn { time, connector, .. }
        | LogEntry::Changes { time, connector, .. }
        | LogEntry::Amended { time, connector }) = entry
        else {
            return Ok(());
        };
        let ReplayedLog { plan, stores, operations, snapshots, divergence, elapsed, .. } = &mut self.session;
        let sync = plan.architecture().syncs.get(connector).ok_or("it names a connector that the game lacks")?;
        let master = plan.home(sync.authority).node(0);
        let mut diverge =
            |what: &str| *divergence = Some(format!("after {:.3} s, {what} on `{}`", elapsed.secs(), sync.terms.name));
        let is_operation =
            matches!(entry, LogEntry::Turn { turn: LoggedTurn::Act { .. } | LoggedTurn::Refusal { .. }, .. });
        let written = match (entry, &mut stores[connector]) {
            (LogEntry::Snapshot { world, past, .. }, first @ None) => {
                first.insert(restore(empty_copy(plan, connector), &world, &past, (master, time))?).view().ids().to_vec()
            }
            (LogEntry::Snapshot { checksum, .. }, Some(store)) => {
                if checksum == format!("{:016x}", store.checksum()) {
                    *snapshots += 1
                } else {
                    diverge("the world is not that of the snapshot")
                }
                return Ok(());
            }
            (LogEntry::Turn { turn, verdict, effect: Some((before, after)), runner, .. }, Some(store)) => {
                let (turn, mut found) = (Turn::from(turn), store.emptied());
                *operations += u64::from(turn.decides().is_some());
                if let Some(TurnRunner { master, epoch }) = runner {
                    found.set_schema(self.schemas.get(&(connector, epoch)).ok_or("it names rules that the log lacks")?);
                    found.share(master);
                }
                before.apply(&mut found, master, time)?;
                let replayed = found.play(&turn, None, time).verdict;
                if replayed != verdict {
                    diverge(&format!("a turn has the verdict {replayed:?} instead of {verdict:?}"));
                } else if after != format!("{:016x}", found.checksum()) {
                    diverge(match turn {
                        Turn::Step(_) => "a step has another effect",
                        Turn::Leave(_) | Turn::Pause(_) => "a departure has another effect",
                        _ => "an operation has another effect",
                    });
                }
                return Ok(());
            }
            (LogEntry::Turn { adopted: Some(changes), .. } | LogEntry::Changes { changes, .. }, Some(store)) => {
                *operations += u64::from(is_operation);
                changes.apply(store, master, time)?;
                changes.ids().collect()
            }
            (LogEntry::Turn { turn, tick, verdict, .. }, Some(store)) => {
                let turn = Turn::from(turn);
                let (replayed, written) = play_turn(store, &turn, tick, time);
                *operations += u64::from(turn.decides().is_some());
                if replayed != verdict {
                    diverge(&format!("a turn has the verdict {replayed:?} instead of {verdict:?}"));
                }
                written
            }
            (LogEntry::Amended { .. }, Some(store)) => {
                store.set_schema(&sync.terms.schema);
                Vec::new()
            }
            _ => return Ok(()),
        };
        let Some(store) = &stores[connector] else { return Ok(()) };
        for id in written {
            let mut report = |flag: Flag| (self.flag)(flag.describe(&plan.workspace_name(flag.entity.owner())));
            self.auditors[connector].examine(time, store, id, &mut report);
        }
        Ok(())
    }
}

/// Fills an empty store from a snapshot, with the past worlds that lag compensation needs.
fn restore(
    mut store: Store,
    world: &EntityChanges,
    past: &[EntityChanges],
    (master, now): (NodeId, Time),
) -> Result<Store, String> {
    for changes in past {
        let mut earlier = store.emptied();
        changes.apply(&mut earlier, master, now)?;
        store.remember(earlier.view().clone());
    }
    world.apply(&mut store, master, now).map(|()| store)
}

fn play_turn(store: &mut Store, turn: &Turn, tick: Tick, now: Time) -> (Verdict, Vec<EntityId>) {
    let effect = store.replay(turn, tick, now);
    (effect.verdict, effect.writes.iter().map(Write::entity).collect())
}
