//! Plays a log's turns again, and holds the result to its verdicts and its snapshots.

use std::fs::File;
use std::io::BufReader;
use std::ops::RangeInclusive;
use std::path::Path;

use plugsync_persistence::{Auditor, Flag};
use plugsync_refinery::Plan;
use plugsync_runtime::empty_copy;
use plugsync_workspace_model::{EntityId, NodeId, Problem, Store, Tick, Time, Turn, Verdict, Write};

use super::entry::{Changes, Entry, Game};
use super::reader::{Reader, unreadable};

/// A session, as far as it has been replayed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Session {
    /// Its last plan, without behaviours.
    pub plan: Plan,
    /// The server's store on each sync connector, if a snapshot of it was within the time.
    pub stores: Vec<Option<Store>>,
    /// How long after its start the last entry was that was played.
    pub elapsed: Time,
    /// How many operations were played.
    pub operations: u64,
    /// How many snapshots were reproduced.
    pub snapshots: u64,
    /// Whether the log stops without the server's last word.
    pub is_cut_off: bool,
    /// What first came out differently. The replay stops there.
    pub divergence: Option<String>,
}

/// Replays the part of a log that is `within` those times after its start. It begins at the first snapshot there.
///
/// `flag` gets a line for each breach of a type's `bounds`.
pub fn replay(path: &Path, within: RangeInclusive<Time>, flag: &mut dyn FnMut(String)) -> Result<Session, Problem> {
    let file = File::open(path).map_err(|error| unreadable(path, error))?;
    let (mut reader, game) = Reader::open(path, BufReader::new(file))?;
    let read_plan = |game: Game| {
        let refuse = |why| {
            Problem::new(
                format!("this program cannot run the game of {}: {why}", path.display()),
                "use the one that wrote it",
            )
        };
        game.into_plan().map_err(refuse)
    };
    let mut player = Player::new(read_plan(game)?, flag);
    while let Some(entry) = reader.next()? {
        let elapsed = reader.elapsed();
        player.session.is_cut_off = !matches!(entry, Entry::End { .. }) && elapsed <= *within.end();
        match entry {
            _ if elapsed > *within.end() => break,
            Entry::Game(game) => {
                let next = read_plan(game)?;
                player
                    .session
                    .plan
                    .architecture()
                    .check_successor(next.architecture())
                    .map_err(|it| reader.damaged(it))?;
                player.session.plan = next;
            }
            _ if elapsed < *within.start() => {}
            entry => {
                player.session.elapsed = elapsed;
                player.play(entry).map_err(|why| reader.damaged(why))?;
            }
        }
        if player.session.divergence.is_some() {
            player.session.is_cut_off = false;
            break;
        }
    }
    Ok(player.session)
}

struct Player<'f> {
    session: Session,
    auditors: Vec<Auditor>,
    flag: &'f mut dyn FnMut(String),
}

impl<'f> Player<'f> {
    fn new(plan: Plan, flag: &'f mut dyn FnMut(String)) -> Self {
        let auditors =
            Vec::from_iter(plan.architecture().syncs.iter().map(|it| Auditor::new(plan.architecture(), it.authority)));
        let (stores, (elapsed, operations, snapshots, divergence)) = (vec![None; auditors.len()], Default::default());
        Self {
            session: Session { plan, stores, elapsed, operations, snapshots, is_cut_off: true, divergence },
            auditors,
            flag,
        }
    }

    fn play(&mut self, entry: Entry) -> Result<(), String> {
        let (Entry::Snapshot { time, connector, .. }
        | Entry::Turn { time, connector, .. }
        | Entry::Changes { time, connector, .. }
        | Entry::Amended { time, connector }) = entry
        else {
            return Ok(());
        };
        let Session { plan, stores, operations, snapshots, divergence, elapsed, .. } = &mut self.session;
        let sync = plan.architecture().syncs.get(connector).ok_or("it names a connector that the game lacks")?;
        let master = plan.home(sync.authority).node(0);
        let mut diverge =
            |what: &str| *divergence = Some(format!("after {:.3} s, {what} on `{}`", elapsed.secs(), sync.terms.name));
        let written = match (entry, &mut stores[connector]) {
            (Entry::Snapshot { world, past, .. }, first @ None) => {
                first.insert(restore(empty_copy(plan, connector), &world, &past, (master, time))?).view().ids().to_vec()
            }
            (Entry::Snapshot { checksum, .. }, Some(store)) => {
                if checksum == format!("{:016x}", store.checksum()) {
                    *snapshots += 1
                } else {
                    diverge("the world is not that of the snapshot")
                }
                return Ok(());
            }
            (Entry::Turn { adopted: Some(changes), .. } | Entry::Changes { changes, .. }, Some(store)) => {
                *operations += u64::from(sync.terms.schema.rules().is_some());
                changes.apply(store, master, time)?;
                changes.ids().collect()
            }
            (Entry::Turn { turn, tick, verdict, .. }, Some(store)) => {
                let turn = Turn::from(turn);
                let (replayed, written) = play_turn(store, &turn, tick, time);
                *operations += u64::from(turn.decides().is_some());
                if replayed != verdict {
                    diverge(&format!("a turn has the verdict {replayed:?} instead of {verdict:?}"));
                }
                written
            }
            (Entry::Amended { .. }, Some(store)) => {
                store.amend(&sync.terms.schema);
                Vec::new()
            }
            _ => return Ok(()),
        };
        for (store, id) in stores[connector].iter().flat_map(|store| written.iter().map(move |id| (store, *id))) {
            let mut tell = |flag: Flag| (self.flag)(flag.describe(&plan.workspace_name(flag.entity.owner())));
            self.auditors[connector].examine(time, store, id, &mut tell);
        }
        Ok(())
    }
}

fn restore(
    mut store: Store,
    world: &Changes,
    past: &[Changes],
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
