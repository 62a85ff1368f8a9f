//! A workspace whose `node` hints name several nodes runs as several processes.

use crate::support::{Folder, Process, SPLIT};

fn folder() -> Folder {
    Folder::new().with("split.ron", SPLIT)
}

/// A server and a client, each of which has started a second process.
fn started_for_you(folder: &Folder, server_flags: &str) -> [Process; 2] {
    let server = folder.start(&format!("serve split.ron {server_flags}"));
    let client = folder.join(&server, "--monitor");
    // A child process shares its parent's log.
    server.line_with("running server@logic");
    client.line_with("@screen");
    [server, client]
}

/// Checks that the server's second process moves the entity, and that the client's first process shows it.
#[track_caller]
fn assert_all_four_play(server: &Process, client: &Process) {
    client.monitor().wait_for_movement_of("server");
    assert_eq!(server.monitor().state()["peers"].as_array().unwrap().len(), 3);
}

#[test]
fn the_other_processes_are_started_for_you() {
    let folder = folder();
    let [server, client] = started_for_you(&folder, "--monitor");
    assert_all_four_play(&server, &client);
}

#[test]
fn with_alone_you_start_the_other_processes_by_hand() {
    let folder = folder();
    let server = folder.start("serve split.ron --alone --monitor");
    let first = folder.start(&format!("join {} --alone --monitor", server.invite()));
    let second = folder.start(&first.arguments_under("Waiting for client"));
    let logic_command = server.arguments_under("Waiting for server@logic");
    assert!(!server.has_logged("running"));

    let mut logic = folder.start(&logic_command);
    for process in [&server, &first, &second, &logic] {
        process.line_with("running ");
    }
    assert_all_four_play(&server, &first);

    // A node that is started by hand neither starts nor asks for any other node.
    logic.kill();
    let logic = logic.finish();
    assert!(logic.output.is_empty() && !logic.log.contains("error"), "{logic:#?}");
}

#[cfg(unix)]
#[test]
fn no_process_is_left_behind_when_the_parent_is_stopped() {
    let folder = folder();
    for stop in [Process::press_ctrl_c, Process::terminate] {
        let [server, client] = started_for_you(&folder, "");
        stop(&client);
        client.finish().succeeded();
        server.line_with(" left");
        stop(&server);
        server.finish().succeeded();
    }
}

#[test]
fn no_process_is_left_behind_when_the_server_is_killed() {
    let folder = folder();
    let [mut server, client] = started_for_you(&folder, "--timeout-s 3");
    server.kill();
    assert!(server.finish().log.contains("the server is gone"));
    client.finish().failed(1, "the server is gone");
}

#[test]
fn no_process_is_left_behind_when_a_client_is_killed() {
    let folder = folder();
    let [_server, mut client] = started_for_you(&folder, "--timeout-s 3");
    client.kill();
    assert!(client.finish().log.contains("the server dropped this node"));
}
