//! bevy_replicon over renet, which replicates in every tick. It has no interpolation, so the client adds the usual one.

use std::collections::VecDeque;
use std::net::{SocketAddr, UdpSocket};
use std::time::{SystemTime, UNIX_EPOCH};

use bevy::app::ScheduleRunnerPlugin;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon_renet::netcode::{ClientAuthentication, NetcodeClientTransport, NetcodeServerTransport};
use bevy_replicon_renet::netcode::{ServerAuthentication, ServerConfig};
use bevy_replicon_renet::renet::ConnectionConfig;
use bevy_replicon_renet::{RenetChannelsExt, RenetClient, RenetServer, RepliconRenetPlugins};
use libraries_bench::{Arguments, MovementLog, Outcome, RUNNERS, Runner, SERVER_POLL, TICK, log_frame, stick};
use serde::{Deserialize, Serialize};

/// How far behind the typical arrival of an update the client draws. It is the Source engine's default.
const BUFFER_TICKS: f64 = 6.0;

#[derive(Component, Serialize, Deserialize)]
struct Id(u8);

#[derive(Component, Clone, Copy, Default, Serialize, Deserialize)]
#[require(History)]
struct Snapshot {
    tick: u32,
    position: [f32; 2],
}

#[derive(Component, Default)]
struct History(VecDeque<Snapshot>);

#[derive(Component, Default)]
struct Body(Runner);

#[derive(Message, Serialize, Deserialize)]
struct Stick([i8; 2]);

#[derive(Resource)]
struct Log(MovementLog);

fn main() -> Outcome<()> {
    let Arguments { is_server, address, log, seed, .. } = Arguments::parse()?;
    let mut app = App::new();
    let frames = ScheduleRunnerPlugin::run_loop(if is_server { SERVER_POLL } else { TICK });
    app.add_plugins((MinimalPlugins.set(frames), StatesPlugin, RepliconPlugins, RepliconRenetPlugins));
    app.insert_resource(Time::<Fixed>::from_duration(TICK)).insert_resource(Log(MovementLog::create(&log)?));
    app.replicate::<Id>().replicate::<Snapshot>().add_client_message::<Stick>(Channel::Unreliable);
    let channels = app.world().resource::<RepliconChannels>();
    let config = ConnectionConfig {
        server_channels_config: channels.server_configs(),
        client_channels_config: channels.client_configs(),
        ..default()
    };
    if is_server { serve(&mut app, config, address, seed) } else { join(&mut app, config, address, seed) }?;
    if app.run().is_success() { Ok(()) } else { Err("the app failed".into()) }
}

fn serve(app: &mut App, config: ConnectionConfig, address: SocketAddr, seed: u32) -> Outcome<()> {
    let netcode = ServerConfig {
        current_time: SystemTime::now().duration_since(UNIX_EPOCH)?,
        max_clients: 1,
        protocol_id: 0,
        authentication: ServerAuthentication::Unsecure,
        public_addresses: Vec::new(),
    };
    app.insert_resource(RenetServer::new(config));
    app.insert_resource(NetcodeServerTransport::new(netcode, UdpSocket::bind(address)?)?);
    app.world_mut().spawn_batch((0..RUNNERS).map(|id| (Id(id), Body::default(), Snapshot::default(), Replicated)));
    let mut clients_stick = [0; 2];
    let step = move |mut sticks: MessageReader<FromClient<Stick>>,
                     mut runners: Query<(&Id, &mut Body, &mut Snapshot)>,
                     mut log: ResMut<Log>|
          -> Result {
        clients_stick = sticks.read().last().map_or(clients_stick, |it| it.message.0);
        for (id, mut body, mut snapshot) in &mut runners {
            body.0.step(if id.0 == 0 { clients_stick } else { stick(seed, id.0, snapshot.tick) });
            *snapshot = Snapshot { tick: snapshot.tick + 1, position: body.0.position };
        }
        Ok(log_frame(&mut log.0, runners.iter().map(|(id, body, _)| (id.0, body.0.position)))?)
    };
    app.add_systems(FixedUpdate, step);
    Ok(())
}

fn join(app: &mut App, config: ConnectionConfig, server_addr: SocketAddr, seed: u32) -> Outcome<()> {
    let authentication = ClientAuthentication::Unsecure { client_id: 1, protocol_id: 0, server_addr, user_data: None };
    let (now, socket) = (SystemTime::now().duration_since(UNIX_EPOCH)?, UdpSocket::bind("127.0.0.1:0")?);
    app.insert_resource(RenetClient::new(config));
    app.insert_resource(NetcodeClientTransport::new(now, authentication, socket)?);
    let steer = move |mut tick: Local<u32>, mut sticks: MessageWriter<Stick>| {
        *tick += 1;
        sticks.write(Stick(stick(seed, 0, *tick)));
    };
    app.add_systems(FixedUpdate, steer.run_if(in_state(ClientState::Connected))).add_systems(Update, draw);
    Ok(())
}

/// `offset` is a running mean of the server's tick less the local one, at the arrival of an update.
fn draw(
    time: Res<Time<Real>>,
    mut offset: Local<Option<f64>>,
    mut runners: Query<(&Id, Ref<Snapshot>, &mut History)>,
    mut log: ResMut<Log>,
) -> Result {
    let (now, mut shown) = (time.elapsed().div_duration_f64(TICK), Vec::new());
    for (id, snapshot, mut history) in &mut runners {
        if snapshot.is_changed() {
            history.0.push_back(*snapshot);
            let sample = f64::from(snapshot.tick) - now;
            *offset = Some(offset.map_or(sample, |mean| mean + (sample - mean) / 400.0));
        }
        let tick = now + offset.unwrap_or_default() - BUFFER_TICKS;
        while history.0.get(1).is_some_and(|next| f64::from(next.tick) <= tick) {
            history.0.pop_front();
        }
        let Some(from) = history.0.front() else { continue };
        let to = history.0.get(1).unwrap_or(from);
        let share = ((tick - f64::from(from.tick)) / f64::from((to.tick - from.tick).max(1))).clamp(0.0, 1.0);
        shown.push((id.0, Vec2::from(from.position).lerp(to.position.into(), share as f32).into()));
    }
    Ok(log_frame(&mut log.0, shown)?)
}
