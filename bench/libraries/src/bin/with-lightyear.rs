//! lightyear, as its `simple_box` example has it: the own runner is predicted, and the others are interpolated.
//!
//! The setting is the replication interval in milliseconds.

use std::net::SocketAddr;
use std::time::Duration;

use bevy::app::ScheduleRunnerPlugin;
use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use libraries_bench::{Arguments, MovementLog, Outcome, RUNNERS, Runner, SERVER_POLL, TICK, log_frame, stick};
use lightyear::prelude::input::native::{ActionState, InputMarker, InputPlugin};
use lightyear::prelude::*;
use serde::{Deserialize, Serialize};

const KEY: [u8; 32] = [7; 32];

#[derive(Component, Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Id(u8);

#[derive(Component, Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Body(Runner);

#[derive(Debug, Clone, Default, PartialEq, Reflect, Serialize, Deserialize)]
struct Stick([i8; 2]);

impl MapEntities for Stick {
    fn map_entities<M: EntityMapper>(&mut self, _: &mut M) {}
}

#[derive(Resource)]
struct Log(MovementLog);

#[derive(Resource)]
struct Seed(u32);

fn main() -> Outcome<()> {
    let Arguments { is_server, address, log, seed, setting } = Arguments::parse()?;
    let mut app = App::new();
    let frames = ScheduleRunnerPlugin::run_loop(if is_server { SERVER_POLL } else { TICK });
    app.add_plugins((MinimalPlugins.set(frames), StatesPlugin));
    if is_server {
        app.add_plugins(server::ServerPlugins { tick_duration: TICK });
    } else {
        app.add_plugins(client::ClientPlugins { tick_duration: TICK });
    }
    app.add_plugins(InputPlugin::<Stick>::default());
    app.component::<Id>().replicate();
    app.component::<Body>().replicate().predict();
    app.interpolate_with::<Body>(InterpolationFns::interpolate(blend));
    app.insert_resource(Log(MovementLog::create(&log)?)).insert_resource(Seed(seed));
    if is_server {
        let interval = Duration::from_millis(setting.ok_or("give the replication interval")?.parse()?);
        serve(&mut app, address, interval);
    } else {
        join(&mut app, address)?;
    }
    if app.run().is_success() { Ok(()) } else { Err("the app failed".into()) }
}

fn blend(Body(from): Body, Body(to): Body, share: f32) -> Body {
    Body(Runner { position: Vec2::from(from.position).lerp(to.position.into(), share).into(), ..from })
}

fn write_log(mut log: ResMut<Log>, runners: Query<(&Id, &Body)>) -> Result {
    Ok(log_frame(&mut log.0, runners.iter().map(|(id, body)| (id.0, body.0.position)))?)
}

fn serve(app: &mut App, address: SocketAddr, interval: Duration) {
    app.insert_resource(ReplicationMetadata::new(interval));
    app.add_systems(Startup, move |mut commands: Commands| {
        // The client's token has the proxy's address.
        let config = server::NetcodeConfig { private_key: KEY, server_addr_check: false, ..default() };
        let io = (server::NetcodeServer::new(config), LocalAddr(address), server::ServerUdpIo::default());
        let entity = commands.spawn(io).id();
        commands.trigger(server::Start { entity });
        for id in 1..RUNNERS {
            let targets =
                (Replicate::to_clients(NetworkTarget::All), InterpolationTarget::to_clients(NetworkTarget::All));
            commands.spawn((Id(id), Body::default(), targets));
        }
    });
    app.add_observer(|link: On<Add, LinkOf>, mut commands: Commands| {
        commands.entity(link.entity).insert(ReplicationSender);
    });
    app.add_observer(|link: On<Add, Connected>, mut commands: Commands| {
        let targets = (Replicate::to_clients(NetworkTarget::All), PredictionTarget::to_clients(NetworkTarget::All));
        commands.spawn((Id(0), Body::default(), targets, ControlledBy { owner: link.entity, lifetime: default() }));
    });
    app.add_systems(FixedUpdate, (step_all, write_log).chain());
}

fn step_all(seed: Res<Seed>, mut tick: Local<u32>, mut runners: Query<(&Id, &mut Body, Option<&ActionState<Stick>>)>) {
    *tick += 1;
    for (id, mut body, input) in &mut runners {
        body.0.step(if id.0 == 0 { input.map(|it| it.0.0).unwrap_or_default() } else { stick(seed.0, id.0, *tick) });
    }
}

fn join(app: &mut App, server_addr: SocketAddr) -> Outcome<()> {
    let authentication = Authentication::Manual { server_addr, client_id: 1, private_key: KEY, protocol_id: 0 };
    let netcode = client::NetcodeClient::new(authentication, default())?;
    let addresses = (LocalAddr("127.0.0.1:0".parse()?), PeerAddr(server_addr));
    app.insert_resource(PredictionManager::default());
    let entity =
        app.world_mut().spawn((Client::default(), addresses, ReplicationReceiver, netcode, UdpIo::default())).id();
    app.add_systems(Startup, move |mut commands: Commands| commands.trigger(Connect { entity }));
    app.add_observer(|own: On<Add, Controlled>, mut commands: Commands| {
        commands.entity(own.entity).insert(InputMarker::<Stick>::default());
    });
    app.add_systems(FixedPreUpdate, steer.in_set(client::input::InputSystems::WriteClientInputs));
    app.add_systems(FixedUpdate, step_own).add_systems(Last, write_log);
    Ok(())
}

fn steer(seed: Res<Seed>, mut tick: Local<u32>, mut own: Single<&mut ActionState<Stick>, With<InputMarker<Stick>>>) {
    *tick += 1;
    own.0 = Stick(stick(seed.0, 0, *tick));
}

fn step_own(_: SyncedLocalTimeline, mut own: Query<(&mut Body, &ActionState<Stick>), With<Predicted>>) {
    for (mut body, input) in &mut own {
        body.0.step(input.0.0);
    }
}
