//! A world's file gives back what was saved, survives changes to its types, and is left unchanged if it is refused.

use std::fs;
use std::path::Path;

use plugsync::model::*;
use plugsync::persistence::{Disk, Record, Saved, Selection, WorldFile};
use plugsync_persistence::SaveBatcher;
use plugsync_runtime::outline_of;
use plugsync_workspace_model::Store;

use crate::support::{EVERY_KIND, Game, Sandbox, client, plan_of, project};

const FIELDS: &str = r#""position": Position, "hp": Int, "pose": Enum(["idle", "run"]), "old": Text"#;

fn ron(fields: &str, migrations: &str) -> String {
    let ron = Game { fields, server: "Churn(stop_s: 1)", ..Game::default() }.saved_by("Periodic", 5.0);
    ron.replace("rules: None", &format!("migrations: [{migrations}]"))
}

fn open(path: &Path, ron: &str) -> Result<(WorldFile, Saved), String> {
    let mut file = WorldFile::new(path);
    let saved = file.load(&outline_of(&plan_of(ron)).unwrap()).map_err(|problem| problem.to_string())?;
    Ok((file, saved))
}

fn store_of(saved: &Saved) -> &Store {
    &saved.stores.values().next().unwrap().entities
}

/// Saves a world that an actor has filled with random values, and returns the open file and the world.
fn save(path: &Path, fields: &str) -> (WorldFile, Store) {
    let game = Game { fields, server: "Churn(stop_s: 1)", ..Game::default() };
    let mut simulation = game.start("Constant(ms: 0)", 1, None);
    simulation.run_until(Time::from_secs(2.0)).unwrap();
    let store = simulation.nodes().next().unwrap().store("things").unwrap().clone();
    let (plan, (mut file, _)) = (plan_of(&ron(fields, "")), open(path, &ron(fields, "")).unwrap());
    let (id, strategy) = plan.architecture().persistent.first_key_value().unwrap();
    let batch = SaveBatcher::new(*id, strategy.clone(), &store, None).cut(Time::from_secs(2.0), &store).unwrap();
    file.write(&[Record::Player { id: client(4), key: Some([7; 32]) }, Record::Batch(batch)]).unwrap();
    assert!(store.view().len() > 5);
    (file, store)
}

fn column(store: &Store, field: &str) -> Vec<Value> {
    store.rows_by_id().map(|row| store.view().entity(row).get(store.view().schema().field(field).unwrap())).collect()
}

/// Returns the error from opening the world, and asserts that no file has changed.
#[track_caller]
fn refusal(sandbox: &Sandbox, ron: &str) -> String {
    let files = || Vec::from_iter(["w.db", "w.db-wal", "w.db-journal"].map(|name| fs::read(sandbox.path(name)).ok()));
    let before = files();
    let complaint = open(&sandbox.path("w.db"), ron).err().unwrap();
    assert!(before == files(), "it has changed a file: {complaint}");
    complaint.replace(sandbox.path("w.db").to_str().unwrap(), "w.db")
}

#[test]
fn players_entities_are_refused_by_a_game_in_which_players_own_none() {
    let sandbox = Sandbox::new();
    let game = Game { fields: FIELDS, client: "Churn(stop_s: 1)", ownership: "Spawner", ..Game::default() };
    let mut simulation = game.start("Constant(ms: 0)", 1, None);
    simulation.run_until(Time::from_secs(2.0)).unwrap();
    let store = simulation.nodes().next().unwrap().store("things").unwrap();
    let spawners = game.saved_by("Periodic", 5.0);
    let (plan, (mut file, _)) = (plan_of(&spawners), open(&sandbox.path("w.db"), &spawners).unwrap());
    let (id, strategy) = plan.architecture().persistent.first_key_value().unwrap();
    let batch = SaveBatcher::new(*id, strategy.clone(), store, None).cut(Time::from_secs(2.0), store).unwrap();
    file.write(&[Record::Batch(batch)]).unwrap();
    drop(file);
    assert!(refusal(&sandbox, &ron(FIELDS, "")).contains("keep `ownership: Spawner`"));
    assert_eq!(store_of(&open(&sandbox.path("w.db"), &spawners).unwrap().1).checksum(), store.checksum());
}

#[test]
fn a_running_server_reads_back_the_entities_that_it_asks_for() {
    let sandbox = Sandbox::new();
    let (mut file, mut store) = save(&sandbox.path("w.db"), EVERY_KIND);
    let plan = plan_of(&ron(EVERY_KIND, ""));
    let (id, strategy) = plan.architecture().persistent.first_key_value().unwrap();
    let mut batcher = SaveBatcher::new(*id, strategy.clone(), &store, None);
    let except = store.view().ids()[..3].to_vec();
    batcher.read_back(Selection::AllBut(except.iter().copied().collect()));
    assert!(batcher.take_read_backs().is_empty(), "a read must follow the changes before it");
    batcher.cut(Time::ZERO, &store).unwrap();

    let mut read = store.emptied();
    read.overwrite(&file.read_back(&batcher.take_read_backs()[0]).unwrap(), Time::ZERO);
    except.iter().for_each(|id| _ = store.remove(*id));
    assert_eq!(read.checksum(), store.checksum());
}

#[test]
fn a_divided_store_is_migrated_as_it_opens_and_then_read_in_pages() {
    let sandbox = Sandbox::new();
    let (_, store) = save(&sandbox.path("w.db"), FIELDS);
    let open_divided = |ron: &str| {
        let (mut file, mut outline) = (WorldFile::new(sandbox.path("w.db")), outline_of(&plan_of(ron)).unwrap());
        outline.stores[0].is_divided = true;
        file.load(&outline).map(|saved| (file, saved))
    };
    let refused = open_divided(&ron(&FIELDS.replace("\"idle\", \"run\"", "\"rest\""), "")).err().unwrap();
    assert!(refused.to_string().contains("keep each choice"), "{refused}");

    let renamed = ron(&FIELDS.replace("\"hp\"", "\"health\""), r#"Rename(from: "hp", to: "health")"#);
    let (mut file, saved) = open_divided(&renamed).unwrap();
    let (mut read, plan) = (store_of(&saved).clone(), plan_of(&renamed));
    assert!(read.view().is_empty());
    let (id, strategy) = plan.architecture().persistent.first_key_value().unwrap();
    let mut batcher = SaveBatcher::buffered(*id, strategy.clone(), read.view().schema(), &saved.stores[id]);
    let (mut after, mut lengths) = (None, Vec::new());
    while lengths.last().is_none_or(|length| *length == 2) {
        batcher.read_back(Selection::Page { after, length: 2 });
        let page = file.read_back(&batcher.take_read_backs()[0]).unwrap();
        read.overwrite(&page, Time::ZERO);
        after = page.ids().last().copied();
        lengths.push(page.len());
        // As when the entities of a player without a key are despawned.
        batcher.add(&View::new(page.schema().clone()), page.ids(), true);
        file.write(&Vec::from_iter(batcher.cut(Time::ZERO, &read).map(Record::Batch))).unwrap();
    }
    assert_eq!((lengths.iter().sum(), column(&read, "health")), (store.view().len(), column(&store, "hp")));
}

#[test]
fn every_kind_comes_back_bit_for_bit() {
    let sandbox = Sandbox::new();
    let (_, store) = save(&sandbox.path("w.db"), EVERY_KIND);
    let (_, saved) = open(&sandbox.path("w.db"), &ron(EVERY_KIND, "")).unwrap();
    assert_eq!((store_of(&saved).checksum(), saved.time), (store.checksum(), Time::from_secs(2.0)));
    assert_eq!((saved.players[&[7; 32]], saved.instances[&1]), (client(4), 5));
}

#[test]
fn fields_are_added_removed_renamed_and_reordered_once() {
    let sandbox = Sandbox::new();
    let (_, old) = save(&sandbox.path("w.db"), FIELDS);
    let fields =
        r#""pose": Enum(["fly", "run", "idle"]), "health": Int, "hp": Scalar, "position": Position, "bag": List(Int)"#;
    let migrations =
        r#"Rename(from: "hp", to: "health"), Remove(field: "old"), Add(field: "hp", value: 2.5), Add(field: "bag")"#;
    for _ in 0..2 {
        let (_, saved) = open(&sandbox.path("w.db"), &ron(fields, migrations)).unwrap();
        let new = store_of(&saved);
        assert_eq!((column(new, "health"), column(new, "position")), (column(&old, "hp"), column(&old, "position")));
        let moved = |pose: &Value| if *pose == Value::Choice(0) { Value::Choice(2) } else { pose.clone() };
        assert_eq!(column(new, "pose"), Vec::from_iter(column(&old, "pose").iter().map(moved)));
        assert!(
            column(new, "hp").iter().all(|it| *it == 2.5.into())
                && column(new, "bag").iter().all(|it| *it == Value::List(Vec::new()))
        );
    }
    assert!(refusal(&sandbox, &ron(FIELDS, "")).contains("use the game's newest version"));
}

#[test]
fn another_game_or_another_type_is_refused_with_the_migration_to_write() {
    let sandbox = Sandbox::new();
    let (file, _) = save(&sandbox.path("open.db"), FIELDS);
    // These copies are what a crash leaves: the last transaction is still in the journal.
    for end in ["db", "db-wal"] {
        fs::copy(sandbox.path(&format!("open.{end}")), sandbox.path(&format!("w.{end}"))).unwrap();
    }
    drop(file);
    let same = ron(FIELDS, "");
    let games = [
        same.replace("name: \"game\"", "name: \"other\""),
        same.replace("client", "player"),
        same.replace("\"things\": Store(of: \"Thing\", pers", "\"stuff\": Store(of: \"Thing\", pers")
            .replace("server.things", "server.stuff"),
        ron(&FIELDS.replace("\"hp\"", "\"health\""), ""),
        ron(&FIELDS.replace("\"hp\": Int", "\"hp\": Scalar"), ""),
        ron(&FIELDS.replace(", \"old\": Text", ""), ""),
        ron(FIELDS, r#"Add(field: "hp")"#),
        // The first migration is valid, but must not be applied either.
        ron(&FIELDS.replace("\"idle\"", "\"rest\"").replace(", \"old\": Text", ""), r#"Remove(field: "old")"#),
    ];
    insta::assert_snapshot!(games.map(|game| refusal(&sandbox, &game)).join("\n"));
    assert!(open(&sandbox.path("w.db"), &same).is_ok_and(|(_, saved)| store_of(&saved).view().len() > 5));
}

#[test]
fn a_file_that_is_in_use_newer_foreign_or_read_only_is_refused() {
    let (sandbox, game) = (Sandbox::new(), ron(FIELDS, ""));
    let path = sandbox.path("w.db");
    let (file, _) = save(&path, FIELDS);
    let mut complaints = vec![open(&path, &game).err().unwrap().replace(path.to_str().unwrap(), "w.db")];
    drop(file);
    let writable = fs::metadata(&path).unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(&path, read_only).unwrap();
    complaints.push(refusal(&sandbox, &game));
    fs::set_permissions(&path, writable).unwrap();
    for statement in ["PRAGMA user_version = 3", "PRAGMA application_id = 0; PRAGMA user_version = 0"] {
        rusqlite::Connection::open(&path).unwrap().execute_batch(statement).unwrap();
        complaints.push(refusal(&sandbox, &game));
    }
    sandbox.write("w.db", &game);
    complaints.push(refusal(&sandbox, &game));
    insta::assert_snapshot!(complaints.join("\n"));
}

#[test]
fn damage_anywhere_is_refused_or_harmless() {
    let (sandbox, game) = (Sandbox::new(), ron(FIELDS, ""));
    let (_, store) = save(&sandbox.path("w.db"), FIELDS);
    let (whole, plan, mut refused) = (fs::read(sandbox.path("w.db")).unwrap(), plan_of(&game), 0);
    let flipped =
        (0..whole.len()).step_by(61).map(|place| [&whole[..place], &[whole[place] ^ 4], &whole[place + 1..]].concat());
    for bytes in flipped.chain((100..whole.len()).step_by(1000).map(|end| whole[..end].to_vec())) {
        let outcome = WorldFile::new(sandbox.write("w.db", &bytes)).load(&outline_of(&plan).unwrap());
        match outcome {
            Ok(saved) => assert_eq!((store_of(&saved).checksum(), saved.players.len()), (store.checksum(), 1)),
            Err(problem) => {
                assert!(fs::read(sandbox.path("w.db")).unwrap() == bytes, "{problem}");
                refused += 1;
            }
        }
    }
    assert!(refused > 20);
}

/// The expected checksums were printed by the server that wrote the fixture.
#[test]
fn a_world_of_format_1_opens() {
    let (sandbox, folder) = (Sandbox::new(), project("tests/fixtures/format-1"));
    let path = sandbox.write("w.db", fs::read(folder.join("world.db")).unwrap());
    let (_, saved) = open(&path, &fs::read_to_string(folder.join("game.ron")).unwrap()).unwrap();
    let printed = fs::read_to_string(folder.join("printed.txt")).unwrap();
    assert!(saved.stores.len() == 2 && saved.players.len() == 2);
    assert!(saved.stores.values().all(|store| printed.contains(&format!("{:016x}", store.entities.checksum()))));
}

#[test]
fn a_world_and_a_journal_that_do_not_belong_together_are_refused() {
    let (sandbox, game) = (Sandbox::new(), ron(FIELDS, ""));
    let (path, read) = (sandbox.path("open.db"), |name| fs::read(sandbox.path(name)).unwrap());
    drop(save(&path, FIELDS));
    let backup = read("open.db");
    let (mut file, _) = open(&path, &game).unwrap();
    file.write(&[Record::Player { id: client(5), key: Some([8; 32]) }]).unwrap();
    let (crashed, journal) = (read("open.db"), read("open.db-wal"));

    sandbox.write("w.db-wal", &journal);
    assert!(refusal(&sandbox, &game).contains("it is gone or empty, but w.db-wal holds changes"));
    sandbox.write("w.db", backup);
    assert!(refusal(&sandbox, &game).contains("w.db-wal is of another copy"));
    sandbox.write("w.db", &crashed);
    fs::remove_file(sandbox.path("w.db-wal")).unwrap();
    assert!(refusal(&sandbox, &game).contains("w.db-wal, which holds its last changes, is missing"));
    sandbox.write("w.db-wal", journal);
    assert_eq!(open(&sandbox.path("w.db"), &game).unwrap().1.players.len(), 2);
    assert!(!sandbox.path("w.db-wal").exists());
}

#[test]
fn a_missing_record_and_a_file_of_one_byte_are_refused() {
    let (sandbox, game) = (Sandbox::new(), ron(FIELDS, ""));
    drop(save(&sandbox.path("w.db"), FIELDS));
    let statement = "DELETE FROM records WHERE section = 'players'";
    rusqlite::Connection::open(sandbox.path("w.db")).unwrap().execute_batch(statement).unwrap();
    assert!(refusal(&sandbox, &game).contains("records are missing"));
    sandbox.write("w.db", "x");
    assert!(refusal(&sandbox, &game).contains("no stored world"));
}

#[cfg(unix)]
#[test]
fn a_crashed_world_that_is_refused_behind_a_link_is_left_as_it_is() {
    let sandbox = Sandbox::new();
    let (_file, _) = save(&sandbox.path("open.db"), FIELDS);
    let journal = fs::read(sandbox.path("open.db-wal")).unwrap();
    sandbox.write("real.db", fs::read(sandbox.path("open.db")).unwrap());
    sandbox.write("real.db-wal", &journal);
    std::os::unix::fs::symlink("real.db", sandbox.path("w.db")).unwrap();
    assert!(refusal(&sandbox, &ron(FIELDS, r#"Add(field: "hp")"#)).contains("does not fit"));
    assert!(fs::read(sandbox.path("real.db-wal")).unwrap() == journal);
}
