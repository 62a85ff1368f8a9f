//! After a crash, a stored world either opens with every acknowledged transaction, or is refused and left unchanged.

use std::fs;

use plugsync::persistence::{Disk, Outline, Record, WorldFile};
use plugsync_runtime::outline_of;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Game, Sandbox, client, plan_of, project, seeded};

/// The sizes in bytes of the write-ahead log's header, and of one of its frames including the page.
const HEADER: usize = 32;
const FRAME: usize = 24 + 4096;

/// The database file and its write-ahead log (the journal), as a crash leaves them.
#[derive(Clone, PartialEq)]
struct WorldFiles {
    world: Vec<u8>,
    journal: Option<Vec<u8>>,
}

impl WorldFiles {
    fn of(sandbox: &Sandbox) -> Self {
        Self { world: fs::read(sandbox.path("w.db")).unwrap(), journal: fs::read(sandbox.path("w.db-wal")).ok() }
    }

    fn journal(&self) -> &[u8] {
        self.journal.as_ref().unwrap()
    }

    fn with_journal(&self, journal: &[u8]) -> Self {
        Self { world: self.world.clone(), journal: Some(journal.into()) }
    }

    fn with_flip_at(&self, place: usize) -> Self {
        let mut journal = self.journal().to_vec();
        journal[place] ^= 0x10;
        self.with_journal(&journal)
    }

    fn put_in_sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write("w.db", &self.world);
        if let Some(journal) = &self.journal {
            sandbox.write("w.db-wal", journal);
        }
        sandbox
    }

    /// Opens the world, and returns its number of players or the error message. Asserts that a refusal changes no file.
    #[track_caller]
    fn open(&self, outline: &Outline) -> Result<usize, String> {
        let sandbox = self.put_in_sandbox();
        let outcome = WorldFile::new(sandbox.path("w.db")).load(outline);
        assert!(outcome.is_ok() || (Self::of(&sandbox) == *self && sandbox.files("").len() <= 2));
        outcome.map(|saved| saved.players.len()).map_err(|problem| problem.to_string())
    }
}

fn outline() -> Outline {
    outline_of(&plan_of(&Game::of_trades("NonPredictive").saved_by("Synchronous", 0.0))).unwrap()
}

/// Acts as a server that stores one more player in each transaction. Returns the files as they were before the first
/// transaction and after each transaction.
fn serve(sandbox: &Sandbox, transactions: u32) -> Vec<WorldFiles> {
    let mut file = WorldFile::new(sandbox.path("w.db"));
    let first = file.load(&outline()).unwrap().players.len() as u32;
    // Reading the world's file drops this process's lock on it, which no other process is waiting for.
    let mut history = vec![WorldFiles::of(sandbox)];
    for number in first..first + transactions {
        let key = std::array::from_fn(|place| number.to_le_bytes()[place % 4]);
        file.write(&[Record::Player { id: client(number), key: Some(key) }]).unwrap();
        history.push(WorldFiles::of(sandbox));
    }
    history
}

#[track_caller]
fn assert_refused(files: &WorldFiles, outline: &Outline, why: &str) {
    let complaint = files.open(outline).unwrap_err();
    assert!(complaint.contains(why) && complaint.contains("put the right w.db-wal beside it"), "{complaint}");
}

#[test]
fn a_crash_at_any_point_of_a_transaction_loses_at_most_that_one() {
    let (history, outline) = (serve(&Sandbox::new(), 4), outline());
    for (count, pair) in history.windows(2).enumerate() {
        let [before, after] = [pair[0].journal().len(), pair[1].journal().len()];
        for end in (before..after).step_by(FRAME / 3) {
            assert_eq!(pair[0].with_journal(&pair[1].journal()[..end]).open(&outline), Ok(count));
        }
        // The crash may come before or after the database file has recorded the commit.
        assert_eq!(pair[0].with_journal(pair[1].journal()).open(&outline), Ok(count + 1));
        assert_eq!(pair[1].open(&outline), Ok(count + 1));
        // A disk may also tear a write that it has reported as flushed.
        for cut in [1, FRAME] {
            assert_eq!(pair[1].with_journal(&pair[1].journal()[..after - cut]).open(&outline), Ok(count));
        }
    }
}

#[test]
fn a_journal_that_is_missing_empty_older_or_cut_short_is_refused() {
    let (history, outline) = (serve(&Sandbox::new(), 5), outline());
    let crashed = &history[5];
    assert_refused(&WorldFiles { journal: None, ..crashed.clone() }, &outline, "is missing");
    assert_refused(&crashed.with_journal(&[]), &outline, "is empty");
    for (count, older) in history.iter().enumerate().take(5).skip(1) {
        let why = format!("lacks the last {} of them", 5 - count);
        assert_refused(&crashed.with_journal(older.journal()), &outline, &why);
    }
    let cut_short = &crashed.journal()[..history[4].journal().len() - 1];
    assert_refused(&crashed.with_journal(cut_short), &outline, "lacks the last 2 of them");
}

#[test]
fn the_journal_of_another_world_or_of_another_run_is_refused() {
    let (sandbox, outline) = (Sandbox::new(), outline());
    let (earlier_run, crashed) = (serve(&sandbox, 9).remove(9), serve(&sandbox, 3).remove(3));
    let (twin, longer) = (serve(&Sandbox::new(), 3).remove(3), serve(&Sandbox::new(), 200).remove(200));
    for other in [earlier_run, twin, longer] {
        assert_refused(&crashed.with_journal(other.journal()), &outline, "does not fit");
    }
}

/// SQLite checkpoints once the journal has 1,000 frames, and then overwrites the journal from its start.
#[test]
fn recovery_and_refusal_also_work_across_a_checkpoint() {
    let (sandbox, outline) = (Sandbox::new(), outline());
    let mut file = WorldFile::new(sandbox.path("w.db"));
    file.load(&outline).unwrap();
    let mut history = Vec::new();
    for number in 0..400 {
        let key = std::array::from_fn(|place| u32::to_le_bytes(number)[place % 4]);
        file.write(&[Record::Player { id: client(number), key: Some(key) }]).unwrap();
        history.extend((number % 100 == 99).then(|| WorldFiles::of(&sandbox)));
    }
    assert!(history[0].journal()[..HEADER] != history[3].journal()[..HEADER], "there was no checkpoint");
    for (place, crashed) in history.iter().enumerate() {
        assert_eq!(crashed.open(&outline), Ok(100 * (place + 1)));
        for older in &history[..place] {
            assert_refused(&crashed.with_journal(older.journal()), &outline, "w.db-wal, which holds");
        }
    }
}

#[test]
fn the_advice_for_a_lost_journal_opens_the_world_as_it_was_before() {
    let sandbox = Sandbox::new();
    serve(&sandbox, 2);
    let sandbox = WorldFiles { journal: None, ..serve(&sandbox, 3).remove(3) }.put_in_sandbox();
    rusqlite::Connection::open(sandbox.path("w.db")).unwrap().pragma_update(None, "journal_mode", "DELETE").unwrap();
    assert_eq!(WorldFiles::of(&sandbox).open(&outline()), Ok(2));
}

#[test]
fn a_world_opens_after_another_tool_has_checkpointed_its_journal() {
    let sandbox = serve(&Sandbox::new(), 3)[3].put_in_sandbox();
    rusqlite::Connection::open(sandbox.path("w.db")).unwrap().execute_batch("SELECT * FROM records").unwrap();
    assert!(WorldFiles::of(&sandbox).journal.is_none());
    assert_eq!(WorldFiles::of(&sandbox).open(&outline()), Ok(3));
}

/// A world's records, read directly with SQLite.
fn records(sandbox: &Sandbox) -> String {
    let query = "SELECT group_concat(section || key || value) FROM records WHERE key != 'commit'";
    rusqlite::Connection::open(sandbox.path("w.db")).unwrap().query_row(query, [], |row| row.get(0)).unwrap()
}

/// A server that wrote format 1 stored one player in these files, and was then killed.
#[test]
fn a_crashed_world_of_format_1_opens_whole_and_damage_to_its_journal_is_refused() {
    let folder = project("tests/fixtures/format-1-crashed");
    let read = |name: &str| fs::read(folder.join(name)).unwrap();
    let outline = outline_of(&plan_of(&String::from_utf8(read("game.ron")).unwrap())).unwrap();
    let crashed = WorldFiles { world: read("world.db"), journal: Some(read("world.db-wal")) };
    let (sandbox, expected) = (crashed.put_in_sandbox(), records(&crashed.put_in_sandbox()));
    for _ in 0..2 {
        let saved = WorldFile::new(sandbox.path("w.db")).load(&outline).unwrap();
        assert_eq!((saved.players.len(), saved.stores.values().next().unwrap().entities.view().len()), (1, 2));
        assert_eq!(records(&sandbox), expected);
    }
    for place in (0..HEADER + 24).chain([HEADER + 100, HEADER + FRAME + 8, HEADER + 2 * FRAME + 100]) {
        assert_refused(&crashed.with_flip_at(place), &outline, "is damaged");
    }
    let torn = &crashed.journal()[..crashed.journal().len() - 100];
    assert_eq!(crashed.with_journal(torn).open(&outline), Ok(1));
    assert_refused(&crashed.with_journal(serve(&Sandbox::new(), 3)[3].journal()), &outline, "does not fit");
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn a_changed_byte_before_the_last_transaction_is_refused(
        places in prop::collection::vec((any::<Index>(), prop_oneof![0..24usize, 0..FRAME]), 25),
        in_header in 0..HEADER,
    ) {
        let (history, outline) = (serve(&Sandbox::new(), 5), outline());
        let frames = (history[4].journal().len() - HEADER) / FRAME;
        let places = places.iter().map(|(frame, offset)| HEADER + frame.index(frames) * FRAME + offset);
        for place in places.chain([in_header]) {
            assert_refused(&history[5].with_flip_at(place), &outline, "w.db-wal, which holds");
        }
    }
}
