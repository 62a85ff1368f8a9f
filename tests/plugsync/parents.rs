//! An entity with a parent is shown where its parent, as shown, carries it.

use std::f64::consts::FRAC_PI_2;

use plugsync::model::*;
use plugsync_study::{Overrides, load};
use serde::{Deserialize, Serialize};

use crate::support::{Cluster, Game, LIBRARY, Reads, Sandbox, assert_near, client, masters, plan_of, script, server};

const FIELDS: &str = r#""position": Position, "velocity": Velocity, "yaw": Angle, "parent": Parent, "role": Int"#;
const YAW: FieldId = FieldId(2);
const PARENT: FieldId = FieldId(3);
const ROLE: FieldId = FieldId(4);
const DECK: i64 = 1;
const RIDER: i64 = 2;
const LAGGY: &str = "Constant(ms: 50)";
const LOSSY: &str = "Uniform(min_ms: 30, max_ms: 70), loss: 0.2";
/// Far from the origin, so that a pose which is shown in the wrong frame is thousands of units off.
const HARBOUR: DVec3 = DVec3::new(3000.0, 4000.0, 0.0);

fn game<'a>(server: &'a str, client: &'a str) -> Game<'a> {
    Game { fields: FIELDS, server, client, clients: 2, ownership: "Spawner", ..Game::default() }
}

fn with_role(view: &View, role: i64) -> Option<Entity<'_>> {
    view.entities().find(|entity| entity.int(ROLE) == role)
}

fn spawn(actor: &Actor, role: i64, writes: &mut Writes) -> EntityId {
    let id = actor.spawn(writes);
    writes.set(id, ROLE, role);
    id
}

fn turned(vector: DVec3, angle: f64) -> DVec3 {
    DQuat::from_rotation_z(angle) * vector
}

/// Moves a deck along x at 100 units a second, and turns it at `MILLIRADIANS` a second.
async fn sail<const MILLIRADIANS: u32>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let deck = spawn(&actor, DECK, &mut writes);
    loop {
        let seconds = actor.frame().await.secs();
        actor.read_all().await?;
        writes.move_to(deck, HARBOUR + DVec3::X * 100.0 * seconds, DVec3::X * 100.0);
        writes.set(deck, YAW, 1.0 + f64::from(MILLIRADIANS) / 1e3 * seconds);
        actor.write(store, &mut writes).await?;
    }
}

/// The first client stands at (20, 5) on the deck, and faces a quarter turn from it.
async fn stand(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let (mut writes, mut is_aboard) = (Writes::new(), actor.workspace().instance > 0);
    loop {
        actor.frame().await;
        actor.read_all().await?;
        if let Some(deck) = with_role(actor.view(store), DECK).filter(|_| !is_aboard) {
            let rider = spawn(&actor, RIDER, &mut writes);
            writes.set(rider, PARENT, deck.id());
            writes.move_to(rider, DVec3::new(20.0, 5.0, 0.0), DVec3::ZERO);
            writes.set(rider, YAW, FRAC_PI_2);
            is_aboard = true;
        }
        actor.write(store, &mut writes).await?;
    }
}

/// The first client walks along y at 10 units a second in whatever frame it is in. It boards at 2 s, and leaves at 4 s.
async fn commute(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    if actor.workspace().instance == 0 {
        let rider = spawn(&actor, RIDER, &mut writes);
        writes.teleport(rider, HARBOUR + DVec3::X * 200.0);
        actor.write(store, &mut writes).await?;
    }
    loop {
        let should_ride = (2.0..4.0).contains(&actor.frame().await.secs());
        actor.read_all().await?;
        let view = actor.view(store);
        let own = with_role(view, RIDER).filter(|rider| rider.id().owner() == actor.workspace());
        let Some((rider, deck)) = own.zip(with_role(view, DECK)) else { continue };
        match (should_ride, rider.parent().is_some()) {
            (true, false) => writes.attach(rider, deck),
            (false, true) => writes.detach(rider),
            _ => writes.move_to(rider.id(), rider.local_pose().position + DVec3::Y * 10.0 / 61.0, DVec3::Y * 10.0),
        }
        actor.write(store, &mut writes).await?;
    }
}

#[test]
fn a_rider_stands_still_on_a_turning_deck_under_every_module() {
    let (sailor, stander) = (script(sail::<500>), script(stand));
    for cccm in LIBRARY {
        let mut frames = [0; 3];
        for (_, node, view) in (Game { cccm, ..game(&sailor, &stander) }).reads_on(LOSSY, 8.0).0 {
            let Some(rider) = with_role(&view, RIDER) else { continue };
            let deck = with_role(&view, DECK).unwrap();
            let expected = deck.position() + turned(DVec3::new(20.0, 5.0, 0.0), deck.number(YAW));
            assert!(rider.position().distance(expected) < 1e-9, "{cccm} at {node:?}: {}", rider.position());
            assert!((rider.number(YAW) - deck.number(YAW) - FRAC_PI_2).abs() < 1e-9, "{cccm}");
            assert_eq!(rider.velocity(), deck.velocity(), "{cccm}");
            assert_eq!(rider.local_pose().position, DVec3::new(20.0, 5.0, 0.0), "{cccm}");
            frames[usize::from(node.workspace().index) + node.workspace().instance as usize] += 1;
        }
        assert!(frames.iter().all(|count| *count > 3), "{cccm}: {frames:?}");
    }
}

#[test]
fn boarding_and_leaving_show_no_jump() {
    let (sailor, commuter) = (script(sail::<0>), script(commute));
    let smooth = ["DeadReckoning", "Adaptive", "Interpolation", "Smoothed", "Smoothed(inner: Interpolation)"];
    for (cccm, attributes) in smooth.into_iter().flat_map(|cccm| ["", "deltas: true"].map(|it| (cccm, it))) {
        let reads = Game { cccm, attributes, ..game(&sailor, &commuter) }.reads_on(LAGGY, 6.0);
        for reader in [server(0), client(0), client(1)] {
            let views = reads.0.iter().filter(|(at, node, _)| node.workspace() == reader && at.secs() > 1.5);
            let riders = Vec::from_iter(views.map(|(.., view)| with_role(view, RIDER).unwrap()));
            assert_eq!(riders.chunk_by(|a, b| a.parent() == b.parent()).count(), 3, "{cccm}");
            // The deck goes 1.7 units in a frame. The copies differ on where it is by up to 30, and with no glide that
            // would show in one frame.
            let step = riders.windows(2).map(|it| it[0].position().distance(it[1].position())).fold(0.0, f64::max);
            assert!(step < 5.0, "{cccm} {attributes} at {reader:?}: {step}");
        }
    }
}

#[test]
fn no_frame_mixes_a_parent_with_a_pose_of_another_frame() {
    let (sailor, commuter) = (script(sail::<0>), script(commute));
    let savings = ["", "deltas: true, quantize: {\"position\": 0.01}", "interest: Interest(radius: 9000)"];
    let games = LIBRARY.into_iter().filter(|cccm| !cccm.contains("threshold"));
    let games = games.flat_map(|cccm| savings.map(|attributes| (cccm, attributes)));
    for (cccm, attributes) in games.filter(|it| it.1.is_empty() || !["Pessimistic", "Centralized"].contains(&it.0)) {
        let mut aboard = 0;
        for (at, node, view) in (Game { cccm, attributes, ..game(&sailor, &commuter) }).reads_on(LOSSY, 6.0).0 {
            let Some(rider) = with_role(&view, RIDER) else { continue };
            assert!(rider.position().distance(HARBOUR) < 800.0, "{cccm} {attributes}: {node:?} at {at:?}");
            // The rider never turns, and so always faces along x.
            assert!(rider.number(YAW).abs() < 1e-9, "{cccm} {attributes}: {node:?} at {at:?}");
            aboard += usize::from(rider.parent().is_some());
        }
        assert!(aboard > 0, "{cccm} {attributes}");
    }
}

#[test]
fn the_metrics_compare_in_the_world() {
    let sailor = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let [deck, rider] = [DECK, RIDER].map(|role| spawn(&actor, role, &mut writes));
        writes.set(rider, PARENT, deck);
        writes.teleport(rider, DVec3::X * 100.0);
        loop {
            writes.set(deck, YAW, actor.frame().await.secs());
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game { clients: 1, ..game(&sailor, "Viewer") };
    // The deck only turns, and its rider circles at 100 units a second. Shown 200 ms late, less the half frame by which
    // the truth is itself late, the rider is 19.2 units off and the deck 0.
    let late = Game { cccm: "Interpolation(delay_ms: 200)", ..game }.measure(LAGGY);
    assert_near(late.get("fidelity"), 100.0 * (0.2 - 0.5 / 60.0) / 2.0, 0.02);
    assert_eq!([late.get("warps_hz"), late.get("jumps_hz")], [0.0; 2]);
    // Each of ten updates a second moves one of the two entities by 10 units.
    let stepping = Game { cccm: "NonPredictive", ..game }.measure(LAGGY);
    assert_near(stepping.get("warps_hz"), 5.0, 0.02);
    assert_near(stepping.get("warp_magnitude"), 10.0, 0.02);
}

#[test]
fn an_orphan_is_shown_only_to_its_writer_where_it_last_was() {
    let sinker = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let deck = spawn(&actor, DECK, &mut writes);
        writes.teleport(deck, HARBOUR);
        actor.write(store, &mut writes).await?;
        while actor.frame().await.secs() < 2.0 {}
        writes.despawn(deck);
        actor.write(store, &mut writes).await
    });
    let stander = script(stand);
    for cccm in ["NonPredictive", "Interpolation"] {
        let reads = Game { cccm, ..game(&sinker, &stander) }.reads_on(LAGGY, 4.0);
        let last = |reader| &reads.0.iter().rfind(|(_, node, _)| node.workspace() == reader).unwrap().2;
        assert_eq!(last(client(0)).positions(), [HARBOUR + DVec3::new(20.0, 5.0, 0.0)], "{cccm}");
        assert!(last(client(1)).is_empty(), "{cccm}");
        let watched = reads.0.iter().filter(|(_, node, _)| node.workspace() == client(1));
        let riding = Vec::from_iter(watched.filter(|(.., view)| with_role(view, RIDER).is_some()));
        assert!(riding.len() > 60 && riding.iter().all(|(.., view)| view.len() == 2), "{cccm}");
    }
}

#[test]
fn under_interest_an_orphan_is_not_sent_to_a_player_at_the_origin() {
    let wreck = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let [deck, rider] = [DECK, RIDER].map(|role| spawn(&actor, role, &mut writes));
        writes.teleport(deck, HARBOUR);
        writes.set(rider, PARENT, deck);
        actor.write(store, &mut writes).await?;
        while actor.frame().await.secs() < 1.0 {}
        writes.despawn(deck);
        actor.write(store, &mut writes).await
    });
    let client = "Waypoints(points: [(0, 0), (1, 0)], speed: 1)";
    let game = Game { clients: 1, attributes: "interest: Interest(radius: 50)", ..game(&wreck, client) };
    let mut simulation = game.start(LAGGY, 1, None);
    simulation.run_until(Time::from_secs(3.0)).unwrap();
    let sizes = Vec::from_iter(simulation.nodes().map(|node| node.store("things").unwrap().view().len()));
    assert_eq!(sizes, [2, 1]);
}

#[test]
fn chains_end_at_the_limit_and_circles_are_not_shown() {
    let builder = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let ids = Vec::from_iter((0..15).map(|role| spawn(&actor, role, &mut writes)));
        // Children come before their parents in the rows: 0 rides on 1, and so on up to 11.
        for (child, parent) in (0..11).map(|it| (it, it + 1)).chain([(12, 13), (13, 12), (14, 14)]) {
            writes.set(ids[child], PARENT, ids[parent]);
            writes.teleport(ids[child], DVec3::X);
            writes.set(ids[child], YAW, 0.25);
        }
        actor.write(store, &mut writes).await
    });
    let (.., view) = game(&builder, "Viewer").reads(1.0).0.pop().unwrap();
    assert_eq!(view.len(), 9);
    for depth in 0..=8 {
        let expected: DVec3 = (0..depth).map(|link| turned(DVec3::X, 0.25 * link as f64)).sum();
        assert!(with_role(&view, 11 - depth).unwrap().position().distance(expected) < 1e-12, "{depth}");
    }
}

#[test]
fn a_rotation_of_any_length_turns_a_child_and_a_teleport_carries_it() {
    let builder = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let [deck, rider] = [DECK, RIDER].map(|role| spawn(&actor, role, &mut writes));
        writes.set(deck, YAW, DQuat::from_rotation_y(FRAC_PI_2) * 3.0);
        writes.set(rider, PARENT, deck);
        writes.teleport(rider, DVec3::new(2.0, 1.0, 0.0));
        actor.write(store, &mut writes).await?;
        while actor.frame().await.secs() < 1.0 {}
        writes.teleport(deck, HARBOUR);
        actor.write(store, &mut writes).await
    });
    let fields = &FIELDS.replace("Angle", "Rotation");
    let reads = Game { fields, clients: 1, ..game(&builder, "Viewer") }.reads(2.0);
    let rider = |view: &View| Some((view.positions().get(1).copied()?, view.teleports()[1]));
    let mut shown = Vec::from_iter(reads.0.iter().filter_map(|(.., view)| rider(view)));
    shown.dedup();
    let [(before, count_before), (after, count_after)] = shown[..] else { panic!("{shown:?}") };
    assert!(before.distance(DVec3::new(0.0, 1.0, -2.0)) < 1e-12 && after.distance(HARBOUR + before) < 1e-9);
    assert_eq!(count_after, count_before + 1);
}

/// A deck that goes along x at 100 units a second, facing along y. A player's first operation spawns its rider, and each
/// later one boards or leaves.
#[derive(Debug, Serialize, Deserialize)]
struct Ferry {}

#[typetag::serde]
impl Rules for Ferry {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self {}, Positive::clamped(50.0))
    }
}

impl Logic for Ferry {
    type Operation = ();
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        let deck = world.spawn();
        world.set(deck, ROLE, DECK);
        world.set(deck, YAW, FRAC_PI_2);
        world.move_to(deck, DVec3::ZERO, DVec3::X * 100.0);
    }

    fn apply(&self, (): &(), player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let deck = world.entities().find(|entity| entity.int(ROLE) == DECK)?;
        match world.owned_by(player).next() {
            Some(rider) if rider.parent().is_some() => {
                assert_eq!(world.attach(deck, rider), None, "that would be a circle");
                world.detach(rider)?;
            }
            Some(rider) => world.attach(rider, deck)?,
            None => {
                let rider = world.spawn();
                world.set(rider, ROLE, RIDER);
                world.move_to(rider, DVec3::new(90.0, 7.0, 0.0), DVec3::X * 100.0);
            }
        }
        Some(Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        for entity in world.entities().filter(|entity| entity.velocity().length() > 1e-9) {
            world.move_to(entity.id(), entity.position() + entity.velocity() / 50.0, entity.velocity());
        }
    }
}

/// Submits an operation at each of the first `COUNT` whole seconds.
async fn hail<const COUNT: u32>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut submitted = 0;
    loop {
        if actor.frame().await.secs() > f64::from(submitted + 1) && submitted < COUNT {
            actor.submit(store, &());
            submitted += 1;
        }
        actor.read_all().await?;
    }
}

#[test]
fn rules_attach_and_detach_without_moving_the_rider() {
    let passenger = script(hail::<3>);
    for cccm in ["NonPredictive", "Interpolation", "ClientPrediction", "Lockstep", "Rollback"] {
        let game = Game { rules: "Ferry", ownership: "Authority", clients: 1, cccm, ..game("Viewer", &passenger) };
        let reads = game.reads_on(LAGGY, 4.5);
        let views = |reader| reads.0.iter().filter(move |(_, node, _)| node.workspace() == reader).map(|it| &it.2);
        let pairs = |reader| views(reader).filter_map(|view| with_role(view, RIDER).zip(with_role(view, DECK)));
        // The rider has the deck's velocity throughout, so at the authority it keeps its distance in either frame.
        let offsets = Vec::from_iter(pairs(server(0)).map(|(rider, deck)| rider.position() - deck.position()));
        assert!(offsets.iter().all(|offset| offset.distance(offsets[0]) < 1e-9), "{cccm}");
        assert_eq!(pairs(server(0)).collect::<Vec<_>>().chunk_by(|a, b| a.0.parent() == b.0.parent()).count(), 3);
        let (rider, deck) = pairs(client(0)).filter(|(rider, _)| rider.parent().is_some()).nth(40).unwrap();
        assert!((rider.position() - deck.position()).distance(offsets[0]) <= 2.0 * 2.0 + 1e-9, "{cccm}");
        let local = turned(rider.position() - deck.position(), -FRAC_PI_2);
        assert!(rider.local_pose().position.distance(local) < 1e-9, "{cccm}");
    }
}

#[test]
fn a_deck_carries_its_rider_into_other_zones() {
    let passenger = script(hail::<2>);
    let attributes = "placement: Cluster(zones: Zones(area: (800, 100), columns: 4)), interest: Interest(radius: 20)";
    let game = Game { rules: "Ferry", ownership: "Authority", clients: 1, attributes, ..game("Viewer", &passenger) };
    let mut reads = Reads::default();
    let mut simulation = Cluster::of(4, game).start(LAGGY, 1, Some(&mut reads));
    simulation.run_until(Time::from_secs(7.0)).unwrap();
    assert_eq!(Vec::from_iter(masters(&simulation).into_values()), [server(3); 2]);
    drop(simulation);
    let (.., view) = reads.0.iter().rfind(|(_, node, _)| node.workspace() == client(0)).unwrap();
    let rider = with_role(view, RIDER).unwrap();
    assert!(rider.parent().is_some() && rider.position().x > 600.0);
}

#[test]
fn a_deck_carries_its_riders_into_their_own_copies_of_an_area() {
    let passenger = script(hail::<2>);
    let attributes = "interest: Interest(radius: 1000),
        instances: Instances(areas: [Area(from: (400, -50), to: (600, 50))], copies: 2, plane: XZ)";
    let game = Game {
        rules: "Ferry",
        ownership: "Authority",
        cccm: "NonPredictive",
        attributes,
        ..game("Viewer", &passenger)
    };
    let reads = game.reads_on(LAGGY, 7.0);
    // The deck is of the first player's copy, and the riders are about 20 units behind it.
    for (seconds, riders) in [(3.5, 2), (5.2, 1), (7.0, 2)] {
        let (.., view) =
            reads.0.iter().rfind(|(at, node, _)| node.workspace() == client(0) && at.secs() < seconds).unwrap();
        assert_eq!(view.entities().filter(|entity| entity.parent().is_some()).count(), riders, "{seconds}");
    }
}

/// A deck that swings by 100 units along x, and a rider who stands 2 units from its middle.
fn platform(rider: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = (0..=130).map(|tenth| f64::from(tenth) / 10.0).map(|time| (time, 100.0 * libm::sin(time)));
    let rows = String::from_iter(rows.map(|(time, x)| format!("{time},deck,{x:.6},0\n{time},rider,{x:.6},2\n")));
    let file = sandbox.write("platform.csv", format!("time,id,x,y\n{rows}"));
    let [deck, rider] = [r#"ids: ["deck"]"#, rider].map(|it| format!("Recording(file: {file:?}, {it})"));
    let fields = r#""position": Position, "velocity": Velocity, "parent": Parent"#;
    sandbox.write("game.ron", Game { fields, ..game(&deck, &rider) }.ron());
    sandbox
}

#[test]
fn a_recorded_rider_does_not_slip_on_a_deck_that_has_another_owner() {
    let worst_slip = |rider: &str, cccm: &str| {
        let sandbox = platform(rider);
        let plan = plan_of(&sandbox.read("game.ron").replace("DeadReckoning", cccm));
        let (mut reads, network) = (Reads::default(), crate::support::network(LAGGY));
        let simulation = plugsync_testbed::Simulation::start(plan, network, Seed::new(1), Some(&mut reads));
        simulation.unwrap().run_until(Time::from_secs(12.0)).unwrap();
        let slips = reads.0.iter().filter(|(at, ..)| at.secs() > 3.0).flat_map(|(.., view)| {
            let (deck, riders): (Vec<_>, Vec<_>) = view.entities().partition(|it| it.id().owner() == server(0));
            assert_eq!((deck.len(), riders.len()), (1, 2));
            riders.into_iter().map(move |rider| rider.position().distance(deck[0].position() + DVec3::Y * 2.0))
        });
        slips.fold(0.0, f64::max)
    };
    for cccm in ["NonPredictive", "DeadReckoning", "Adaptive", "Interpolation", "Smoothed"] {
        assert_eq!(worst_slip(r#"ids: ["rider"], one_each: true, parent: "deck""#, cccm), 0.0, "{cccm}");
        assert!(worst_slip(r#"ids: ["rider"], one_each: true"#, cccm) > 1.0, "{cccm}");
    }
}

#[test]
fn mistakes_are_explained() {
    let unknown_track = platform(r#"parent: "dock""#);
    let error = load(&unknown_track.path("game.ron"), &Overrides::default()).err().unwrap().to_string();
    assert!(error.contains("`dock`") && error.contains("deck"), "{error}");
    let teams = r#"interest: Interest(spaces: [Space(publish: "role", subscribe: "role", access: Teams(count: 2))])"#;
    for (fields, attributes, expected) in [
        (r#""position": Position, "a": Parent, "b": Parent"#, "", "`a` names it already"),
        (r#""position": Position, "a": List(Parent)"#, "", "an entity has one parent"),
        (r#""yaw": Angle, "a": Parent"#, "", "add a `Position`"),
        (FIELDS, r#"visibility: {"parent": Owner}"#, "a player who is not sent `parent`"),
        (FIELDS, teams, "any entity that they name there"),
    ] {
        let error =
            Game { fields, attributes, ..game("Viewer", "Viewer") }.in_experiment("seed: 1").refused("check e.ron");
        assert!(error.contains(expected), "{error}");
    }
}
