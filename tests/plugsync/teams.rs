//! Players who write their own entities cannot use those writes to see another team.

use std::collections::BTreeSet;

use plugsync::model::{Actor, CallError, DVec3, FieldId, StoreHandle, Writes};

use crate::support::{Game, client, script};

const FIELDS: &str = r#""position": Position, "team": Int"#;

/// Stands far from all others, on the team given by its player number. Player 0 also spawns a spy on the other team, in
/// its first write.
async fn soldier(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let own = actor.spawn(&mut writes);
    let number = own.owner().instance;
    writes.teleport(own, DVec3::X * 1000.0 * f64::from(number));
    writes.set(own, FieldId(1), i64::from(number % 2));
    if number == 0 {
        let spy = actor.spawn(&mut writes);
        writes.set(spy, FieldId(1), 1);
    }
    actor.write(store, &mut writes).await?;
    loop {
        actor.frame().await;
        actor.read(store).await?;
    }
}

fn attributes(access: &str) -> String {
    format!(r#"interest: Interest(radius: 10, spaces: [Space(publish: "team", subscribe: "team"{access})])"#)
}

/// The players whose entities player 0 has ever read.
fn seen_by_the_spy(access: &str) -> Vec<u32> {
    let (soldier, attributes) = (script(soldier), attributes(access));
    let game = Game { fields: FIELDS, server: "Viewer", client: &soldier, clients: 4, ..Game::default() };
    let reads = Game { ownership: "Spawner", attributes: &attributes, ..game }.reads(2.0);
    let views = reads.0.iter().filter(|(_, node, _)| node.workspace() == client(0));
    let owners = views.flat_map(|(.., view)| view.ids()).map(|id| id.owner().instance);
    Vec::from_iter(BTreeSet::from_iter(owners))
}

#[test]
fn a_spy_sees_the_other_team_only_if_the_space_is_open() {
    assert_eq!(seen_by_the_spy(""), [0]);
    assert_eq!(seen_by_the_spy(", access: Teams(count: 2)"), [0, 2]);
    assert_eq!(seen_by_the_spy(", access: Open"), [0, 1, 2, 3]);
}

#[test]
fn a_space_that_is_closed_to_players_is_pointed_out_and_teams_must_fit_their_field() {
    let check = |status, fields, access| {
        let game = Game { fields, ownership: "Spawner", cccm: "NonPredictive", ..Game::default() };
        Game { attributes: &attributes(access), ..game }.in_experiment("seed: 1").exits(status, "check e.ron")
    };
    assert!(check(0, FIELDS, "").contains("players write `team` themselves, so its space shows them nothing"));
    assert!(!check(0, FIELDS, ", access: Open").contains("warning"));
    let teams = ", access: Teams(count: 3)";
    assert!(check(2, r#""position": Position, "team": Text"#, teams).contains("`team` holds no numbers"));
    assert!(check(2, r#""position": Position, "team": Enum(["red", "blue"])"#, teams).contains("too few for 3 teams"));
}
