//! An architecture from a server cannot make a client open files.

use crate::support::{Folder, WALK, experiment, replaying};

const REFUSAL: &str = "a server cannot make this program open files";

#[test]
fn a_file_that_the_server_names_is_not_opened_though_it_is_there() {
    let folder = Folder::new().with("walk.csv", WALK).with("other.csv", WALK);
    let absolute = folder.path("walk.csv");
    let folder =
        folder.with("relative.ron", replaying("walk.csv")).with("absolute.ron", replaying(absolute.to_str().unwrap()));
    for architecture in ["relative.ron", "absolute.ron"] {
        let server = folder.start(&format!("serve {architecture}"));
        for flags in ["", "--file other.csv"] {
            folder.run(&format!("join {} {flags}", server.invite())).failed(2, REFUSAL);
        }
    }
}

#[test]
fn a_file_that_a_later_change_names_is_not_opened() {
    let events = r#"events: [At(s: 3, set: {"client.game.behaviour": Recording(file: "walk.csv")})]"#;
    let folder = Folder::new().with("walk.csv", WALK).with("later.ron", experiment(events));
    let server = folder.start("serve later.ron");
    let (wary, lending) = (folder.join(&server, ""), folder.start(&server.arguments_under("To join:")));

    wary.finish().failed(1, REFUSAL);
    lending.line_with("the game has changed");
}

#[test]
fn a_lent_file_is_the_clients_own_copy() {
    let two_tracks = "time,id,x,y\n0,a,0,0\n0,b,9,9\n1,a,5,0\n1,b,9,5\n";
    let folder = Folder::new().with("game.ron", replaying("walk.csv")).with("walk.csv", WALK);
    let folder = folder.with("mine/walk.csv", two_tracks);
    let server = folder.start("serve game.ron --monitor");
    let _client = folder.join(&server, "--file mine/walk.csv");
    server.monitor().wait_for_entities(2);
}
