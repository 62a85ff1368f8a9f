//! The commands that `serve` prints work unchanged in a shell.

use crate::support::{AVATARS, Folder, WALK, replaying};

#[test]
fn the_command_quotes_a_recordings_name_for_the_shell() {
    let name = "my walk's $HOME (1).csv";
    let folder = Folder::new().with(&format!("my game/{name}"), WALK).with("my game/game.ron", replaying(name));
    let server = folder.start("serve 'my game/game.ron' --monitor");
    let _client = folder.paste(&server.command_under("To join:"));
    server.monitor().wait_for_movement_of("client[0]");
}

#[test]
fn the_command_names_the_workspace_if_players_have_a_choice() {
    let spectator = r#"workspaces: {"-the crowd": Workspace(components: {"avatars": Store(of: "Avatar")}),"#;
    let game = AVATARS.replace("workspaces: {", spectator).replace("stores: [", r#"stores: ["-the crowd.avatars", "#);
    let folder = Folder::new().with("game.ron", game);
    let server = folder.start("serve game.ron");
    folder.paste(&server.line_with("--workspace=client")).line_with("running client[0]");
    folder.paste(&server.line_with("--workspace='-the crowd'")).line_with("running -the crowd");
}

#[test]
fn the_command_starts_the_authority_if_a_player_hosts() {
    let folder = Folder::new();
    let host = folder.start("serve avatars.ron --workspace client");
    let authority = folder.paste(&(host.command_under("The game starts once these run") + " --monitor"));
    authority.monitor().wait_for_entities(1);
}
