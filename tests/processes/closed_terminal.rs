//! Closing the terminal stops a command gracefully, with all its files written, unless it runs under `nohup`.

use crate::support::{Folder, SPLIT, wait_until};

const PROGRAM: &str = env!("CARGO_BIN_EXE_plugsync");

/// A walker on the server, whose store is saved only at the start and as the server stops.
fn folder() -> Folder {
    let game = SPLIT.replace(r#", node: "logic""#, "").replace(r#", node: "screen""#, "");
    let (start, rest) = game.split_once("Store(").unwrap();
    let saved = format!("{start}Store(persistence: Periodic(every_s: 9999), {rest}");
    Folder::new().with("game.ron", saved).with("split.ron", SPLIT)
}

/// The world's clock at its last save.
fn saved_s(folder: &Folder) -> f64 {
    let query = "SELECT value / 1e9 FROM records WHERE key = 'time_ns'";
    rusqlite::Connection::open(folder.path("w.db")).unwrap().query_row(query, [], |row| row.get(0)).unwrap()
}

#[track_caller]
fn assert_all_is_written(folder: &Folder) {
    assert!(!folder.path("w.db-wal").exists() && saved_s(folder) > 0.2);
    assert!(folder.read("server.csv").lines().count() > 2);
    assert!(!folder.run("replay s.log").succeeded().output.contains("cut off"));
}

fn wait_for_a_while_of_play(folder: &Folder) {
    let changes = || std::fs::read_to_string(folder.path("s.log")).unwrap_or_default().matches("Changes").count();
    let before = changes();
    wait_until("the walker has moved", || changes() > before + 10);
}

const SERVE: &str = "serve game.ron --state w.db --log s.log --record server.csv";

#[test]
fn serve_and_join_write_their_files() {
    let folder = folder();
    let server = folder.start(SERVE);
    let client = folder.join(&server, "--record client.csv");
    wait_for_a_while_of_play(&folder);
    for process in [client, server] {
        process.hang_up();
        process.finish().succeeded();
    }
    assert_all_is_written(&folder);
    assert!(folder.read("client.csv").lines().count() > 2);
}

/// Killing `script` closes the terminal that it made, so every later write to that terminal fails.
#[cfg(target_os = "linux")]
#[test]
fn serve_writes_its_files_when_the_terminal_is_really_gone() {
    let folder = folder().with("serve.sh", format!("exec '{PROGRAM}' {SERVE}"));
    let mut terminal = folder.paste("script --quiet --command 'exec sh serve.sh' /dev/null");
    terminal.line_with("To join:");
    wait_for_a_while_of_play(&folder);
    terminal.kill();
    wait_until("the recording is written", || folder.path("server.csv").exists());
    assert_all_is_written(&folder);
}

#[test]
fn play_writes_its_recording_and_bots_their_report() {
    let folder = Folder::new();
    let play = folder.start("play avatars.ron --set client.count=2 --record play.csv");
    play.line_with("Play: ");
    let server = folder.start("serve avatars.ron");
    let bots = folder.start(&format!("join {} --bots 2", server.invite()));
    server.line_with("client[1] joined");
    std::thread::sleep(std::time::Duration::from_millis(500));
    for process in [&play, &bots] {
        process.hang_up();
    }
    assert!(bots.finish().succeeded().output.contains("2 of 2 bots were playing"));
    assert!(play.finish().succeeded().log.contains("samples in play.csv"));
}

#[test]
fn a_child_process_leaves_in_good_order_too() {
    let folder = folder();
    let server = folder.start("serve split.ron");
    let client = folder.join(&server, "");
    client.line_with("@screen");
    client.hang_up();
    client.finish().succeeded();
    server.line_with(" left");
    server.hang_up();
    assert!(!server.finish().succeeded().log.contains("dropped"));
}

#[test]
fn under_nohup_a_server_and_its_child_go_on() {
    let folder = folder();
    let server = folder.paste(&format!("nohup '{PROGRAM}' serve split.ron"));
    server.line_with("running server@logic");
    server.hang_up();
    let client = folder.join(&server, "--monitor");
    client.monitor().wait_for_movement_of("server");
    server.terminate();
    server.finish().succeeded();
}
