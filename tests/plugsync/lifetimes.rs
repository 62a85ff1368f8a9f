//! An entity is shown for as long as it lived, however short that is. Under `Interpolation`, it is shown on the delayed
//! timeline.

use std::collections::BTreeMap;

use plugsync::model::*;
use serde::{Deserialize, Serialize};

use crate::support::{Cluster, Game, NodePair, Reads, run_case, script};

const HZ: f64 = 100.0;
/// A bullet goes this far in a frame.
const STEP: f64 = 10.0;
/// The frames between shots. This is not a multiple of the send interval, so the bullets meet every phase of the
/// interval.
const RELOAD: u64 = 53;
const BULLETS: u64 = 10;

/// Spawns an entity at the origin as the centre of its area of interest. The first instance of the workspace also fires
/// bullets, which last for `FRAMES` frames.
async fn shoot<const FRAMES: u64>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let (mut writes, mut bullet) = (Writes::new(), None);
    actor.spawn(&mut writes);
    for frame in 0.. {
        actor.frame().await;
        actor.read_all().await?;
        let age = frame % RELOAD;
        if age == 0 && (2..2 + BULLETS).contains(&(frame / RELOAD)) && actor.workspace().instance == 0 {
            bullet = Some(actor.spawn(&mut writes));
        }
        if let Some(spent) = bullet.take_if(|_| age == FRAMES) {
            writes.despawn(spent);
        }
        if let Some(bullet) = bullet {
            writes.move_to(bullet, DVec3::new(STEP * age as f64, 1.0, 0.0), DVec3::X * STEP * HZ);
        }
        actor.write(store, &mut writes).await?;
    }
    Ok(())
}

/// Rules that fire bullets as [`shoot`] does. The operation only spawns an entity for its player.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Turret {
    frames: u64,
}

#[typetag::serde]
impl Rules for Turret {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(*self, Positive::clamped(HZ))
    }
}

impl Logic for Turret {
    type Operation = ();
    const STEPS: bool = true;

    fn apply(&self, (): &(), _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        world.spawn();
        Some(Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        let (age, mut bullet) = (world.tick() % RELOAD, world.entities().find(|it| is_bullet(*it)).map(Entity::id));
        if age == 0 && (2..2 + BULLETS).contains(&(world.tick() / RELOAD)) {
            bullet = Some(world.spawn());
        }
        match bullet {
            Some(spent) if age == self.frames => world.despawn(spent),
            Some(bullet) => world.move_to(bullet, DVec3::new(STEP * age as f64, 1.0, 0.0), DVec3::X * STEP * HZ),
            None => {}
        }
    }
}

async fn enter(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    actor.submit(store, &());
    loop {
        actor.frame().await;
        actor.read_all().await?;
    }
}

fn is_bullet(entity: Entity<'_>) -> bool {
    entity.position().y > 0.5
}

/// The routes by which a bullet can reach the second client, each as the connector's attributes and the number of
/// servers.
const ROUTES: [(&str, u32); 7] = [
    ("", 1),
    (r#"deltas: true, quantize: {"position": 0.001, "velocity": 0.001}"#, 1),
    ("interest: Interest(radius: 1000)", 1),
    ("budget: Budget(bytes_per_s: 100000)", 1),
    ("placement: Peers", 1),
    ("placement: Peers, routing: Tree(fan_out: 1)", 1),
    ("placement: Cluster(), routing: Hub", 4),
];

fn relayed<'a>(shooter: &'a str, cccm: &'a str, attributes: &'a str) -> Game<'a> {
    let game = Game { server: "Viewer", client: shooter, client_hz: HZ, clients: 2, ..Game::default() };
    Game { ownership: "Spawner", cccm, attributes, ..game }
}

/// For each bullet, when and where the last client was shown it.
fn flights(cluster: &Cluster<'_>) -> Vec<Vec<(f64, f64)>> {
    let mut reads = Reads::default();
    cluster.start("Constant(ms: 20)", 1, Some(&mut reads)).run_until(Time::from_secs(8.0)).unwrap();
    let reader = WorkspaceId { index: 1, instance: cluster.game.clients - 1 };
    let mut flights = BTreeMap::<_, Vec<_>>::new();
    for (now, _, view) in reads.0.iter().filter(|(_, node, _)| node.workspace() == reader) {
        for bullet in view.entities().filter(|entity| is_bullet(*entity)) {
            flights.entry(bullet.id()).or_default().push((now.secs(), bullet.position().x));
        }
    }
    flights.into_values().collect()
}

/// Checks that each bullet is shown for as many frames as it lasted, at the position that it had half a second earlier.
#[track_caller]
fn assert_fly_all_the_way(cluster: &Cluster<'_>, frames: u64) {
    let flights = flights(cluster);
    assert_eq!(flights.len() as u64, BULLETS, "{}", cluster.ron());
    for (flight, number) in flights.iter().zip(2..) {
        let fired_s = (number * RELOAD) as f64 / HZ;
        // The shooter's frames have a phase of their own, and a bullet stays at its last position during its last
        // frame.
        let is_right = |(now, x): &(f64, f64)| {
            let age_frames = (now - 0.5 - fired_s) * HZ;
            (-0.01..frames as f64 + 1.0).contains(&age_frames) && (x / STEP - age_frames).abs() < 2.0
        };
        let has_every_frame = (flight.len() as u64).abs_diff(frames) <= 1;
        assert!(has_every_frame && flight.iter().all(is_right), "{fired_s}: {flight:?} in {}", cluster.ron());
        assert!(flight.iter().all(|(_, x)| *x <= STEP * (frames - 1) as f64 + 0.01), "it overshoots: {flight:?}");
    }
}

#[test]
fn under_interpolation_a_bullet_flies_all_the_way() {
    for (shooter, frames) in [(script(shoot::<40>), 40), (script(shoot::<5>), 5)] {
        for cccm in ["Interpolation(delay_ms: 500)", "Smoothed(inner: Interpolation(delay_ms: 500))"] {
            let direct = Game { server: &shooter, server_hz: HZ, client_hz: HZ, cccm, ..Game::default() };
            assert_fly_all_the_way(&Cluster::of(1, direct), frames);
            for (attributes, servers) in ROUTES {
                assert_fly_all_the_way(&Cluster::of(servers, relayed(&shooter, cccm, attributes)), frames);
            }
        }
    }
}

#[test]
fn under_interpolation_a_bullet_that_the_rules_fire_flies_all_the_way() {
    let player = script(enter);
    for frames in [40, 5] {
        let rules = format!("Turret(frames: {frames})");
        for cccm in ["Interpolation(delay_ms: 500)", "ClientPrediction(others: Interpolation(delay_ms: 500))"] {
            for (attributes, servers) in [ROUTES[0], ROUTES[2], ROUTES[6]] {
                let game = Game { rules: &rules, ownership: "Authority", ..relayed(&player, cccm, attributes) };
                assert_fly_all_the_way(&Cluster::of(servers, game), frames);
            }
        }
    }
}

#[test]
fn every_follower_shows_what_lives_for_less_than_an_interval() {
    let shooter = script(shoot::<2>);
    for cccm in ["NonPredictive", "DeadReckoning", "OptimizedPredictive", "Adaptive", "Interpolation", "Smoothed"] {
        for (attributes, servers) in ROUTES {
            let flights = flights(&Cluster::of(servers, relayed(&shooter, cccm, attributes)));
            assert_eq!(flights.len() as u64, BULLETS, "{cccm}, {attributes}");
            // No bullet is shown for longer than one interval.
            assert!(flights.iter().all(|flight| flight.len() <= 11), "{cccm}, {attributes}: {flights:?}");
        }
    }
}

#[test]
fn a_bullet_is_shown_once_even_if_it_lives_between_two_frames_of_the_reader() {
    let server = &script(shoot::<2>);
    for cccm in ["DeadReckoning(threshold: 1)", "Interpolation"] {
        let game = Game { server, server_hz: HZ, client_hz: 3.0, cccm, ..Game::default() };
        let frames = Vec::from_iter(flights(&Cluster::of(1, game)).iter().map(Vec::len));
        assert_eq!(frames, [1; BULLETS as usize], "{cccm}");
    }
}

#[test]
fn a_teleport_is_counted_in_the_frame_that_shows_it() {
    let server = &script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let entity = actor.spawn(&mut writes);
        for frame in 0u32.. {
            actor.frame().await;
            let position = DVec3::new(frame.into(), 1000.0 * f64::from(frame / 17), 0.0);
            if frame % 17 == 0 && frame > 0 {
                writes.teleport(entity, position);
            }
            writes.move_to(entity, position, DVec3::X * 60.0);
            actor.write(store, &mut writes).await?;
        }
        Ok(())
    });
    for cccm in ["Interpolation", "Interpolation(delay_ms: 900)", "Smoothed(inner: Interpolation(delay_ms: 400))"] {
        let reads = Game { server, cccm, ..Game::default() }.reads_on("Constant(ms: 50)", 5.0);
        let views = Vec::from_iter(reads.0.iter().map(|(.., view)| view).filter(|view| !view.is_empty()));
        assert!(views.len() > 200);
        for view in views {
            assert_eq!(f64::from(view.teleports()[0]), (view.positions()[0].y / 1000.0).round(), "{cccm}");
        }
    }
}

#[test]
fn a_relay_repairs_the_loss_of_the_state_that_follows_the_first() {
    let case = r#"module: Interpolation, scenario: Churn, seed: 107, fields: {"position": Position}, ownership: Spawner,
        interval_ms: 100, players: 3, network: Network(delay: Constant(ms: 50), loss: 0.4), events: []"#;
    assert_eq!(run_case(case), None);
}

/// The world starts with ten entities, and each operation despawns one.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Skittles {}

#[typetag::serde]
impl Rules for Skittles {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(self.clone(), Positive::clamped(HZ))
    }
}

impl Logic for Skittles {
    type Operation = ();
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        for _ in 0..10 {
            world.spawn();
        }
    }

    fn apply(&self, (): &(), _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let first = world.entities().next()?.id();
        world.despawn(first);
        Some(Outcome::Done)
    }
}

#[test]
fn a_verdict_is_final_only_once_its_despawn_is_shown() {
    let client = &script(|mut actor, store| async move {
        for left in (0..10).rev() {
            let ticket: Ticket<Outcome> = actor.submit(store, &());
            while ticket.outcome().is_none() {
                actor.frame().await;
                actor.read_all().await?;
            }
            assert_eq!(actor.read(store).await?.len(), left);
        }
        Ok(())
    });
    for cccm in ["Interpolation(delay_ms: 500)", "ClientPrediction(others: Interpolation(delay_ms: 500))"] {
        let game = Game { rules: "Skittles", server: "Viewer", client, cccm, ..Game::default() };
        let reads = game.reads_on("Constant(ms: 20)", 10.0);
        assert!(reads.0.last().unwrap().2.is_empty(), "{cccm}");
    }
}

/// Repeatedly spawns an entity far off, which then comes near, while an entity that was near goes far off and despawns.
/// Each of these happens within one send interval.
async fn pass_through<const FAR: u32>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let (mut writes, far) = (Writes::new(), DVec3::X * f64::from(FAR));
    let (mut comer, mut goer) = (actor.spawn(&mut writes), actor.spawn(&mut writes));
    for frame in 0.. {
        actor.frame().await;
        match frame % RELOAD {
            0 => {
                comer = actor.spawn(&mut writes);
                writes.move_to(comer, far, DVec3::ZERO);
                writes.move_to(goer, far, DVec3::ZERO);
            }
            1 => {
                writes.move_to(comer, DVec3::X, DVec3::ZERO);
                writes.despawn(std::mem::replace(&mut goer, comer));
            }
            _ => {}
        }
        actor.write(store, &mut writes).await?;
    }
    Ok(())
}

#[test]
fn a_first_or_last_state_outside_a_players_interest_is_in_no_byte() {
    let received = |server: String, radius: u32| {
        let (client, cccm) = ("Waypoints(points: [(0, 0), (0, 0.001)], speed: 0.001)", "Interpolation");
        let attributes = &format!("interest: Interest(radius: {radius})");
        let game = Game { server: &server, server_hz: HZ, client, cccm, attributes, ..Game::default() };
        NodePair::packets_to_client(&Game { ownership: "Spawner", ..game })
    };
    assert!(received(script(pass_through::<500>), 100) == received(script(pass_through::<700>), 100));
    assert!(received(script(pass_through::<500>), 1000) != received(script(pass_through::<700>), 1000));
}
