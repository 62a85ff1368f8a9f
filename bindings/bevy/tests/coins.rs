//! Headless apps play the example's game, under any module.

// The example's rules name `bevy::prelude`, and these crates are all of it that they use.
extern crate self as bevy;
mod prelude {
    pub use {bevy_app::prelude::*, bevy_ecs::prelude::*, bevy_math::prelude::*};
    pub use {bevy_time::prelude::*, bevy_transform::prelude::*};
}
#[path = "../example/src/game.rs"]
#[expect(clippy::type_complexity, reason = "Bevy's queries are written so")]
mod game;

use std::time::Duration;

use bevy_ecs::entity::MapEntities;
use bevy_ecs::query::QueryFilter;
use game::{Coin, Collected, Controls, Needle, Round, Runner};
use plugsync_bevy::prelude::*;
use prelude::*;
use serde::{Deserialize, Serialize};

const MODULES: [&str; 3] = ["Interpolation", "Smoothed(inner: ClientPrediction)", "Smoothed(inner: Rollback)"];

#[derive(Serialize, Deserialize, MapEntities)]
struct Ping(#[entities] Entity);

/// What an app's main world has been told.
#[derive(Resource, Default)]
struct Heard {
    predicted: usize,
    confirmed: Vec<usize>,
    cancelled: usize,
    pings: Vec<(Option<usize>, Entity)>,
    ending: Option<String>,
}

fn listen(
    mut heard: ResMut<Heard>,
    mut predicted: MessageReader<Predicted<Collected>>,
    mut confirmed: MessageReader<Confirmed<Collected>>,
    mut cancelled: MessageReader<Cancelled<Collected>>,
    mut pings: MessageReader<Received<Ping>>,
    mut endings: MessageReader<Ended>,
) {
    heard.predicted += predicted.read().count();
    heard.confirmed.extend(confirmed.read().map(|it| it.1.player));
    heard.cancelled += cancelled.read().count();
    heard.pings.extend(pings.read().map(|it| (it.from, it.message.0)));
    heard.ending = endings.read().next().map(|it| it.0.to_string()).or(heard.ending.take());
}

fn app() -> App {
    let mut app = App::new();
    app.add_plugins(game::plugin)
        .add_mapped_network_message::<Ping>()
        .init_resource::<Heard>()
        .add_systems(Update, listen);
    app
}

fn heard(app: &App) -> &Heard {
    app.world().resource()
}

fn all<F: QueryFilter>(app: &mut App) -> Vec<(Entity, Vec3)> {
    let mut query = app.world_mut().query_filtered::<(&NetworkId, Entity, &Transform), F>();
    query.iter(app.world()).sort::<&NetworkId>().map(|(_, entity, it)| (entity, it.translation)).collect()
}

fn chase(player: usize, app: &mut App) {
    let mut runners = app.world_mut().query::<(&Owner, &Transform)>();
    let own = runners.iter(app.world()).find(|(owner, _)| owner.0 == player).map(|(_, it)| it.translation);
    let way = own.zip(all::<With<Coin>>(app).first()).map(|(own, (_, coin))| (coin - own).truncate());
    app.insert_resource(Controls { stick: (way.unwrap_or_default() / 16.0).round().clamp(-Vec2::ONE, Vec2::ONE) });
}

fn rest(_: usize, app: &mut App) {
    app.insert_resource(Controls::default());
}

#[test]
fn every_module_gives_every_app_the_servers_world() {
    for module in MODULES {
        let mut apps = TestApps::<Controls>::new(2, "4g", module, app).unwrap();
        apps.run(6.0, chase);
        apps.net.join();
        apps.run(6.0, chase);
        apps.run(3.0, rest);

        let (round, truth) = (apps.server.world().resource::<Round>().0, all::<()>(&mut apps.server));
        assert!(round >= 5 && truth.len() == 7 && apps.players.len() == 3, "{module}: {round} coins, {truth:?}");
        for (player, app) in apps.players.iter_mut().enumerate() {
            let shown = all::<()>(app);
            let is_true = shown.len() == 7 && shown.iter().zip(&truth).all(|(it, truth)| it.1.distance(truth.1) < 0.01);
            assert!(is_true && app.world().resource::<Round>().0 == round, "{module}: {shown:?}, not {truth:?}");

            let (coin, runners) = (all::<With<Coin>>(app)[0].0, all::<With<Runner>>(app));
            let mut needles = app.world_mut().query::<(&Needle, &ChildOf)>();
            let links = Vec::from_iter(needles.iter(app.world()).map(|(it, child_of)| (it.target, child_of.parent())));
            assert!(runners.iter().all(|(runner, _)| links.contains(&(coin, *runner))), "{module}: {links:?}");

            let heard = heard(app);
            assert_eq!(heard.predicted, heard.confirmed.len() + heard.cancelled, "{module}");
            assert!(player == 2 || heard.confirmed.len() == round as usize, "{module}");
        }
    }
}

#[test]
fn rollback_feels_right_on_4g() -> Result {
    let mut apps = TestApps::<Controls>::new(2, "4g", "Smoothed(inner: Rollback)", app)?;
    apps.net = apps.net.frame_hz(144.0);
    apps.run(8.0, chase);
    let runners = apps.net.metrics().of("Runner");
    assert!(runners.reaction_ms < 35.0 && runners.moving_frames > 0.95, "{runners:?}");
    Ok(())
}

#[test]
fn a_player_who_leaves_takes_their_entities_and_their_children() {
    let mut apps = TestApps::<Controls>::new(2, "lan", "Rollback", app).unwrap();
    apps.run(0.5, rest);
    let local = apps.players[0].world_mut().spawn(Transform::default()).id();
    let leaver = all::<With<Runner>>(&mut apps.players[0])[1].0;
    apps.players[0].world_mut().entity_mut(leaver).add_child(local);
    apps.net.leave(1);
    apps.run(1.0, rest);
    assert_eq!(all::<()>(&mut apps.players[0]).len(), 3);
    assert!(apps.players[0].world().get_entity(local).is_err());
}

#[test]
fn a_message_names_the_same_entity_in_each_app() {
    let mut apps = TestApps::<Controls>::new(2, "wifi", "Interpolation", app).unwrap();
    apps.run(0.5, rest);
    let sender = &mut apps.players[1];
    let coin = all::<With<Coin>>(sender)[0].0;
    sender.world_mut().write_message(Outgoing::new(To::Everyone, Ping(coin)));
    apps.run(1.0, rest);
    for app in apps.players.iter_mut().chain([&mut apps.server]) {
        let coin = all::<With<Coin>>(app)[0].0;
        assert_eq!(heard(app).pings, [(Some(1), coin)]);
    }
}

#[test]
fn a_child_of_a_turned_and_scaled_parent_keeps_its_own_transform() {
    let local =
        Transform::from_xyz(3.0, 4.0, 5.0).with_rotation(Quat::from_rotation_x(0.5)).with_scale(Vec3::splat(0.5));
    let make = move || {
        let mut app = App::new();
        let parent = Transform::from_xyz(100.0, 0.0, 0.0).with_scale(Vec3::new(2.0, 3.0, 4.0));
        let spawn =
            move |mut commands: Commands| _ = commands.spawn((Replicated, parent, children![(Replicated, local)]));
        let turn = |mut parent: Single<&mut Transform, With<Children>>| parent.rotate_z(0.01);
        app.add_plugins(PlugsyncPlugin::<Controls>::new(1));
        app.add_systems(SimulationStartup, spawn).add_systems(SimulationUpdate, turn);
        app
    };
    for module in MODULES {
        let mut apps = TestApps::<Controls>::new(1, "dsl", module, make).unwrap();
        apps.run(2.0, rest);
        let world = apps.players[0].world_mut();
        let shown = *world.query_filtered::<&Transform, With<ChildOf>>().single(world).unwrap();
        assert!(shown.to_matrix().abs_diff_eq(local.to_matrix(), 0.01), "{module}: {shown:?}");
    }
}

#[test]
fn state_that_would_be_lost_stops_the_game() {
    #[derive(Component)]
    struct Forgotten;

    let mistakes: [fn(Commands); 2] = [
        |mut commands| _ = commands.spawn((Replicated, Forgotten)),
        |mut commands| _ = commands.spawn(Transform::default()),
    ];
    for mistake in mistakes {
        let make = move || {
            let mut app = app();
            app.add_systems(SimulationUpdate, mistake);
            app
        };
        assert!(
            std::panic::catch_unwind(|| TestApps::<Controls>::new(1, "lan", "Rollback", make).unwrap().run(0.1, rest))
                .is_err()
        );
    }
}

#[test]
fn registering_transform_changes_nothing_that_is_shown() {
    let shown = |make: fn() -> App| {
        let mut apps = TestApps::<Controls>::new(2, "4g", "Smoothed(inner: Rollback)", make).unwrap();
        apps.net = apps.net.frame_hz(144.0);
        let mut places = Vec::new();
        apps.run(2.0, |player, app| {
            chase(player, app);
            places.extend(all::<()>(app).into_iter().map(|(_, place)| place));
        });
        places
    };
    let with_transform = || {
        let mut app = app();
        app.replicate::<Transform>();
        app
    };
    assert!(shown(app) == shown(with_transform));
}

#[test]
#[should_panic(expected = "spawn it in `SimulationStartup`")]
fn a_replicated_entity_in_the_level_stops_the_game() {
    let mut app = app();
    app.simulation_world_mut().spawn(Replicated);
    app.update();
}

#[test]
#[should_panic(expected = "a `Needle` refers to an entity that is not replicated")]
fn a_reference_into_the_level_stops_the_game() {
    let make = || {
        let mut app = app();
        let target = app.simulation_world_mut().spawn(Transform::default()).id();
        app.add_systems(SimulationUpdate, move |mut commands: Commands| {
            commands.spawn((Replicated, Needle { target }));
        });
        app
    };
    TestApps::<Controls>::new(1, "lan", "Rollback", make).unwrap().run(0.1, rest);
}

/// Updates the apps in real time, for at most a minute.
fn play_until(apps: &mut [App], is_done: impl Fn(&[App]) -> bool) {
    for _ in 0..6000 {
        for app in &mut *apps {
            if let Some(player) = app.world().resource::<Network<Controls>>().player() {
                chase(player, app);
            }
            app.update();
        }
        if is_done(apps) {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let endings = Vec::from_iter(apps.iter().map(|app| &heard(app).ending));
    unreachable!("the time is up: {endings:?}");
}

fn host_and_join(module: &str, mut guest: App) -> Result<[App; 2]> {
    let mut host = app();
    host.update();
    guest.update();
    let mut network = host.world_mut().resource_mut::<Network<Controls>>();
    network.start(Role::Host, Options::default().module(module))?;
    guest.world_mut().resource_mut::<Network<Controls>>().start(Role::Join(network.invite()), Options::default())?;
    Ok([host, guest])
}

#[test]
fn two_apps_play_over_quic_under_three_modules() -> Result {
    for module in MODULES {
        let mut apps = host_and_join(module, app())?;
        play_until(&mut apps, |apps| apps.iter().all(|app| heard(app).confirmed.len() >= 3));
        assert!(apps.iter_mut().all(|app| all::<With<Runner>>(app).len() == 2), "{module}");
        apps[1].world_mut().resource_mut::<Network<Controls>>().leave();
        apps[1].update();
        assert_eq!(all::<()>(&mut apps[1]), []);
    }
    Ok(())
}

#[test]
fn an_app_with_other_components_is_refused() -> Result {
    #[derive(Component, Clone, Serialize, Deserialize)]
    struct Hat;

    let mut guest = app();
    guest.replicate::<Hat>();
    let mut apps = host_and_join("Rollback", guest)?;
    play_until(&mut apps, |apps| heard(&apps[1]).ending.is_some());
    assert!(
        heard(&apps[1]).ending.as_ref().is_some_and(|it| it.contains("same version")),
        "{:?}",
        heard(&apps[1]).ending
    );
    Ok(())
}
