//! `serve` saves a store that has `persistence`, unless it is told not to.

use std::fs;

use crate::support::Folder;

const BAZAAR: &str = include_str!("../fixtures/format-1-crashed/game.ron");

fn folder() -> Folder {
    Folder::new().with("game.ron", BAZAAR)
}

fn worlds(folder: &Folder) -> Vec<String> {
    let names = fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.contains(".db")).collect()
}

#[test]
fn a_player_finds_their_stall_again_after_a_kill_with_no_flag_given() {
    let folder = folder();
    let mut server = folder.start("serve game.ron");
    server.line_with("Saving a new world in bazaar.world.db");
    let player = folder.run(&format!("join {} --player key --duration-s 2", server.invite())).succeeded();
    assert!(player.store().starts_with("2 entities"));
    server.kill();
    server.finish();

    let resumed = folder.run("serve game.ron --duration-s 0.5").succeeded();
    assert!(
        resumed.output.contains("Resuming the world in bazaar.world.db") && resumed.store().starts_with("2 entities")
    );
    assert!(folder.run("serve game.ron --no-state --duration-s 0.5").succeeded().store().starts_with("1 entity"));
}

#[test]
fn no_file_is_made_with_no_state_without_persistence_or_by_a_trial() {
    let folder = folder();
    let trial = "run game.ron --live --network none --duration-s 1 --warmup-s 0 --replications 1 --no-plots";
    for command in ["serve game.ron --no-state --duration-s 0.2", "serve avatars.ron --duration-s 0.2", trial] {
        assert!(!folder.run(command).succeeded().output.contains("world in"), "{command}");
    }
    folder.run("serve game.ron --public-address 'not an address'").failed(2, "is not a public address");
    assert_eq!(worlds(&folder), [""; 0]);
}

#[test]
fn a_world_that_cannot_be_saved_is_refused_with_the_ways_out() {
    let folder = folder();
    let first = folder.start("serve game.ron");
    first.invite();
    let second = folder.run("serve game.ron").failed(2, "bazaar.world.db: it is in use by another server");
    assert!(second.log.contains("`--state FILE`") && second.log.contains("`--no-state`"), "{second:#?}");

    let elsewhere =
        r#""logic": Workspace(components: {"notes": Store(of: "Stall", persistence: Periodic)}), "client":"#;
    let folder = Folder::new().with("game.ron", BAZAAR.replace(r#""client":"#, elsewhere));
    folder.run("serve game.ron").failed(2, "or save nothing with `--no-state`");
    folder.run("serve game.ron --no-state --duration-s 0.2").succeeded();
    assert_eq!(worlds(&folder), [""; 0]);
}

#[test]
fn a_games_name_cannot_lead_out_of_the_folder() {
    let folder = Folder::new().with("game.ron", BAZAAR.replace(r#"name: "bazaar""#, r#"name: "../a b""#));
    folder.run("serve game.ron --duration-s 0.2").succeeded();
    assert_eq!(worlds(&folder), ["a-b.world.db"]);
}
