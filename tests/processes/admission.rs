//! Who gets into a game.

use plugsync::live::{Identity, Invite};

use crate::support::Folder;

#[test]
fn a_wrong_fingerprint_or_secret_is_refused_and_the_game_goes_on() {
    let folder = Folder::new();
    let server = folder.start("serve avatars.ron");
    let invite: Invite = server.invite().parse().unwrap();

    let for_another_server = Invite { fingerprint: Identity::generate().unwrap().fingerprint(), ..invite.clone() };
    folder.run(&format!("join {for_another_server}")).failed(2, "fingerprint is not the invite's");

    let mut guessed = invite;
    guessed.secret[15] ^= 1;
    folder.run(&format!("join {guessed}")).failed(2, "the invite's secret is wrong");
    server.line_with("refused a client at 127.0.0.1:");

    // Neither refused guest has used up a player number.
    folder.join(&server, "").line_with("running client[0]");
}

#[test]
fn a_full_game_refuses_players_until_one_leaves() {
    let folder = Folder::new();
    let server = folder.start("serve avatars.ron --max-players 1 --timeout-s 3");
    let mut first = folder.join(&server, "");
    folder.run(&format!("join {}", server.invite())).failed(2, "limit of players");

    first.kill();
    server.line_with("client[0] left");
    folder.join(&server, "").line_with("running client[1]");
}

#[test]
fn a_player_cannot_run_the_authority() {
    let folder = Folder::new();
    let server = folder.start("serve avatars.ron");
    folder.run(&format!("join {} --workspace server", server.invite())).failed(2, "gives no seat in that workspace");
}

#[test]
fn the_invite_can_come_from_standard_input() {
    let folder = Folder::new();
    let server = folder.start("serve avatars.ron");
    let mut client = folder.start("join -");
    client.type_line(&server.invite());
    client.line_with("running client[0]");
}
