//! plugsync's plug-in for Bevy, as `with-lightyear.rs` has it: the own runner is predicted, and the others are interpolated.
//!
//! The setting is its module.

use std::fs;
use std::path::Path;

use bevy::app::ScheduleRunnerPlugin;
use bevy::prelude::*;
use libraries_bench::{Arguments, MovementLog, Outcome, RUNNERS, Runner, SERVER_POLL, TICK, log_frame, stick};
use plugsync_bevy::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Serialize, Deserialize)]
struct Id(u8);

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Velocity([f32; 2]);

#[derive(Resource, Clone, Default, plugsync_bevy::State)]
struct Stick([i8; 2]);

#[derive(Resource)]
struct Log(MovementLog);

#[derive(Resource)]
struct Seed(u32);

fn main() -> Outcome<()> {
    let Arguments { is_server, address, log, seed, setting } = Arguments::parse()?;
    let mut app = App::new();
    let frames = ScheduleRunnerPlugin::run_loop(if is_server { SERVER_POLL } else { TICK });
    app.add_plugins((MinimalPlugins.set(frames), PlugsyncPlugin::<Stick>::new(1)));
    app.replicate::<Id>().replicate::<Velocity>().simulation_world_mut().insert_resource(Seed(seed));
    app.insert_resource(Log(MovementLog::create(&log)?)).insert_resource(Seed(seed));
    app.add_systems(SimulationStartup, spawn_scripted).add_systems(SimulationUpdate, (spawn_own, step_all).chain());
    app.add_systems(FixedPreUpdate, steer).add_systems(Last, write_log);
    // The server leaves its invite beside the logs.
    let invite = Path::new(&log).with_file_name("invite");
    app.add_systems(Startup, move |mut network: ResMut<Network<Stick>>| -> Result {
        let mut options = Options::default().module(setting.as_deref().ok_or("give a module")?);
        if is_server {
            options.listen = address;
            network.start(Role::Dedicated, options)?;
            return Ok(fs::write(&invite, network.invite())?);
        }
        let keys = fs::read_to_string(&invite)?.split_once('/').ok_or("the invite has no keys")?.1.to_owned();
        Ok(network.start(Role::Join(&format!("plugsync1:{address}/{keys}")), options)?)
    });
    if app.run().is_success() { Ok(()) } else { Err("the app failed".into()) }
}

/// The server has more frames than ticks, so it logs only those in which something has moved.
fn write_log(mut log: ResMut<Log>, network: Res<Network<Stick>>, runners: Query<(&Id, Ref<Transform>)>) -> Result {
    if network.player().is_none() && !runners.iter().any(|(_, it)| it.is_changed()) {
        return Ok(());
    }
    Ok(log_frame(&mut log.0, runners.iter().map(|(id, it)| (id.0, it.translation.truncate().into())))?)
}

fn spawn_scripted(mut commands: Commands) {
    commands.spawn_batch(
        (1..RUNNERS).map(|id| (Id(id), Velocity::default(), Transform::default(), Replicated, Interpolated)),
    );
}

fn spawn_own(mut commands: Commands, mut joins: MessageReader<PlayerJoined>) {
    for join in joins.read() {
        commands.spawn((Id(0), Velocity::default(), Transform::default(), Replicated, Owner(join.0)));
    }
}

fn step_all(
    seed: Res<Seed>,
    inputs: Res<PlayerInputs<Stick>>,
    mut runners: Query<(&Id, &mut Velocity, &mut Transform)>,
) {
    for (id, mut velocity, mut transform) in &mut runners {
        let mut runner = Runner { position: transform.translation.truncate().into(), velocity: velocity.0 };
        runner.step(if id.0 == 0 { inputs[0].0 } else { stick(seed.0, id.0, inputs.tick() as u32) });
        (transform.translation, velocity.0) = (Vec2::from(runner.position).extend(0.0), runner.velocity);
    }
}

fn steer(seed: Res<Seed>, mut tick: Local<u32>, mut own: ResMut<Stick>) {
    *tick += 1;
    own.0 = stick(seed.0, 0, *tick);
}
