//! Entities are also matched by their teams, on radio channels, and by explicit subscription.

use plugsync_workspace_model::{DVec3, EntityId, Value, Write};

use crate::support::{MatchedWorld, entity};

const SPACES: &str = r#"radius: 10, spaces: [
    Space(publish: "team", subscribe: "team", access: Open),
    Space(publish: "speaks", subscribe: "hears", access: Open),
    Space(subscribe: "watches", access: Open)]"#;

/// Four players, far apart and each in a team of its own.
fn isolated_players() -> (MatchedWorld, [EntityId; 4]) {
    let mut world = MatchedWorld::new(SPACES, "");
    let all = [0, 1, 2, 3].map(|player| entity(player, 0));
    for (id, number) in all.into_iter().zip(0..) {
        world.put(id, DVec3::X * 1000.0 * f64::from(number));
        world.set(id, "team", i64::from(number));
    }
    for id in all {
        assert_eq!(world.seen_by(id), [id]);
    }
    (world, all)
}

#[test]
fn a_player_is_sent_what_it_meets_in_any_space() {
    let (mut world, [me, mate, speaker, neighbour]) = isolated_players();
    world.set(mate, "team", 0);
    world.set(speaker, "speaks", "9");
    world.set(me, "hears", vec![Value::from("9"), Value::from("")]);
    world.put(neighbour, DVec3::Y);
    assert_eq!(world.seen_by(me), [me, mate, speaker, neighbour]);
    assert_eq!(world.seen_by(speaker), [speaker]);
    world.set(mate, "team", 7);
    world.set(speaker, "speaks", "");
    assert_eq!(world.seen_by(me), [me, neighbour]);
}

#[test]
fn game_code_subscribes_by_hand_even_to_what_is_yet_to_come() {
    let (mut world, [me, friend, ..]) = isolated_players();
    let later = entity(3, 1);
    world.set(me, "watches", vec![Value::from(friend), Value::from(later)]);
    assert_eq!(world.seen_by(me), [me, friend]);
    world.put(later, DVec3::splat(9999.0));
    world.write(&[Write::Despawn(friend)]);
    assert_eq!(world.seen_by(me), [me, later]);
}

#[test]
fn a_change_marks_only_the_players_that_it_concerns() {
    let (mut world, [me, far, ..]) = isolated_players();
    world.put(far, DVec3::X * 1001.0);
    assert_eq!(world.matcher.next_due_player(), Some(far.owner()));
    world.seen_by(far);
    world.matcher.take_work();
    world.seen_by(me);
    assert_eq!((world.matcher.next_due_player(), world.matcher.take_work()), (None, 0));
}

#[test]
fn what_a_player_writes_shows_it_nothing_unless_the_space_is_open() {
    let mut world = MatchedWorld::new(&SPACES.replace(", access: Open", ""), "");
    let [spy, enemy] = [0, 1].map(|it| entity(it, 0));
    world.put(enemy, DVec3::X * 1000.0);
    world.set(enemy, "speaks", "9");
    // The spy is spawned with the enemy's team, which is the field's initial value.
    world.put(spy, DVec3::ZERO);
    world.set(spy, "hears", vec![Value::from("9")]);
    world.set(spy, "watches", vec![Value::from(enemy)]);
    assert_eq!(world.seen_by(spy), [spy]);
}

#[test]
fn a_player_sees_the_team_that_it_is_dealt_and_no_other_whatever_it_spawns_or_writes() {
    let mut world =
        MatchedWorld::new(r#"spaces: [Space(publish: "team", subscribe: "team", access: Teams(count: 2))]"#, "");
    let [spy, enemy, mate, other_enemy] = [0, 1, 2, 3].map(|player| entity(player, 0));
    for (id, team) in [(spy, 0), (enemy, 1), (mate, 0), (other_enemy, 1)] {
        world.put(id, DVec3::ZERO);
        world.set(id, "team", team);
    }
    assert_eq!((world.seen_by(spy), world.seen_by(enemy)), (vec![spy, mate], vec![enemy, other_enemy]));

    let second = entity(0, 1);
    world.put(second, DVec3::ZERO);
    world.set(second, "team", 1);
    assert_eq!(world.seen_by(spy), [spy, second, mate]);
    world.set(spy, "team", 1);
    assert_eq!(world.seen_by(spy), [spy, second]);
    world.write(&[Write::Despawn(spy)]);
    assert_eq!(world.seen_by(second), [second]);
}
