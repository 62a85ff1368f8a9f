//! The rules: players run for a coin, and a needle on each points at it. No line of them depends on the module.

use bevy::prelude::*;
use plugsync_bevy::prelude::*;
use serde::{Deserialize, Serialize};

const SPEED: f32 = 240.0;
const REACH: f32 = 24.0;

#[derive(Resource, Clone, Default, plugsync_bevy::State)]
pub struct Controls {
    #[state(via = [f32; 2])]
    pub stick: Vec2,
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
pub struct Runner {
    pub coins: u32,
}

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Coin;

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Needle {
    #[entities]
    pub target: Entity,
}

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub struct Round(pub u32);

#[derive(Message, Serialize, Deserialize)]
pub struct Collected {
    pub player: usize,
}

pub fn plugin(app: &mut App) {
    app.add_plugins(PlugsyncPlugin::<Controls>::new(4))
        .replicate::<Runner>()
        .replicate::<Coin>()
        .replicate::<Needle>()
        .replicate_resource::<Round>()
        .add_simulation_event::<Collected>()
        .add_systems(SimulationStartup, |mut commands: Commands| spawn_coin(&mut commands, 0))
        .add_systems(SimulationUpdate, (spawn_runners, run, collect, point).chain());
}

fn spawn_coin(commands: &mut Commands, round: u32) {
    let place = |step: u32, span: u32| ((round + 1) * step % span) as f32 - span as f32 / 2.0;
    commands.spawn((Replicated, Coin, Transform::from_xyz(place(437, 600), place(251, 400), 0.0)));
}

fn spawn_runners(mut commands: Commands, mut joins: MessageReader<PlayerJoined>) {
    for &PlayerJoined(player) in joins.read() {
        let needle = (Replicated, Needle { target: Entity::PLACEHOLDER }, Transform::from_xyz(0.0, 0.0, 1.0));
        let start = Transform::from_xyz(60.0 * player as f32, 0.0, 0.0);
        commands.spawn((Replicated, Runner::default(), Owner(player), start, children![needle]));
    }
}

fn run(time: Res<Time>, inputs: Res<PlayerInputs<Controls>>, mut runners: Query<(&Owner, &mut Transform)>) {
    for (owner, mut transform) in &mut runners {
        let stick = inputs[owner.0].stick.clamp_length_max(1.0);
        transform.translation += SPEED * time.delta_secs() * stick.extend(0.0);
    }
}

fn collect(
    mut commands: Commands,
    mut round: ResMut<Round>,
    coin: Single<(Entity, &Transform), With<Coin>>,
    mut runners: Query<(&Owner, &Transform, &mut Runner)>,
    mut collected: MessageWriter<Collected>,
) {
    let in_reach = runners.iter_mut().filter(|(_, at, _)| at.translation.distance(coin.1.translation) < REACH);
    if let Some((owner, _, mut runner)) = in_reach.min_by_key(|(owner, ..)| owner.0) {
        (runner.coins, round.0) = (runner.coins + 1, round.0 + 1);
        collected.write(Collected { player: owner.0 });
        commands.entity(coin.0).despawn();
        spawn_coin(&mut commands, round.0);
    }
}

fn point(
    coin: Single<(Entity, &Transform), With<Coin>>,
    runners: Query<&Transform, With<Runner>>,
    mut needles: Query<(&mut Needle, &ChildOf, &mut Transform), (Without<Runner>, Without<Coin>)>,
) -> Result {
    for (mut needle, child_of, mut transform) in &mut needles {
        let way = coin.1.translation - runners.get(child_of.parent())?.translation;
        (needle.target, transform.translation) = (coin.0, (24.0 * way.normalize_or_zero()).with_z(1.0));
    }
    Ok(())
}
