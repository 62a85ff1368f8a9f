//! `serve` and `join` stop gracefully: they print a summary, exit with status 0, and tell their peers.

use crate::support::{Ended, Folder, Process, Relay};

#[track_caller]
fn assert_summary(ended: Ended, node: &str) {
    let ended = ended.succeeded();
    assert!(ended.output.contains(&format!("{node} ran for ")) && ended.store().contains("checksum"), "{ended:#?}");
}

#[track_caller]
fn assert_client_leaves(client: Process, server: &Process) {
    assert_summary(client.finish(), "client[0]");
    server.line_with("client[0] left");
    assert!(!server.has_logged("dropped"));
}

#[track_caller]
fn assert_game_ends(server: Process, client: Process) {
    assert_summary(server.finish(), "server");
    client.line_with("the game is over: the server has stopped");
    assert_summary(client.finish(), "client[1]");
}

#[test]
fn serve_and_join_stop_after_their_duration() {
    let folder = Folder::new();
    let server = folder.start("serve avatars.ron --duration-s 6");
    let (brief, lasting) = (folder.join(&server, "--duration-s 3"), folder.join(&server, ""));
    assert_client_leaves(brief, &server);
    assert_game_ends(server, lasting);
}

#[cfg(unix)]
#[test]
fn serve_and_join_stop_at_ctrl_c_and_at_sigterm() {
    let folder = Folder::new();
    for stop in [Process::press_ctrl_c, Process::terminate] {
        let server = folder.start("serve avatars.ron");
        let (brief, lasting) = (folder.join(&server, ""), folder.join(&server, ""));
        stop(&brief);
        assert_client_leaves(brief, &server);
        stop(&server);
        assert_game_ends(server, lasting);
    }
}

#[test]
fn a_client_that_never_got_in_has_failed() {
    let (folder, leading_nowhere) = (Folder::new(), Relay::open());
    let server = folder.start(&format!("serve avatars.ron --public-address {}", leading_nowhere.address()));
    folder.run(&format!("join {} --duration-s 0.2", server.invite())).failed(2, "before the server had answered");
}
