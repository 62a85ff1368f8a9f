//! `--record` on live nodes, and in play.

use plugsync_recordings::{Movement, MovementOptions, read_movement};

use crate::support::{Folder, SPLIT};

fn recorded(folder: &Folder, file: &str) -> Movement {
    read_movement(folder.read(file).as_bytes(), &MovementOptions::default()).unwrap()
}

#[test]
fn a_guest_records_the_servers_own_positions_at_the_servers_own_times() {
    let game = SPLIT.replace(r#", node: "logic""#, "").replace(r#", node: "screen""#, "");
    let folder = Folder::new().with("game.ron", game.replace("NonPredictive", "DeadReckoning"));
    let server = folder.start("serve game.ron --record server.csv");
    folder.run(&format!("join {} --network low --duration-s 4 --record guest.csv", server.invite())).succeeded();
    server.terminate();
    server.finish().succeeded();

    let (theirs, ours) = (folder.read("server.csv"), folder.read("guest.csv"));
    let shared = ours.lines().skip(1).filter(|row| theirs.contains(row)).count();
    // On a busy machine the server may stall for so long that the guest fills a gap, or that a write is skipped.
    assert!(shared > 10 && shared * 10 >= recorded(&folder, "guest.csv").samples() * 8, "{ours}\n{theirs}");
}

#[test]
fn play_records_the_player_and_the_bots() {
    let folder = Folder::new();
    folder.run("play avatars.ron --set client.count=3 --duration-s 2 --record play.csv").succeeded();
    assert_eq!(recorded(&folder, "play.csv").tracks.len(), 3);
}
