//! Run it with no argument or with a module, to host. Run it with the invite that the host prints, to join.

#[expect(clippy::type_complexity, reason = "Bevy's queries are written so")]
mod game;

use bevy::prelude::*;
use game::{Coin, Collected, Controls, Needle, Runner};
use plugsync_bevy::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, game::plugin))
        .add_systems(Startup, (connect, |mut commands: Commands| _ = commands.spawn(Camera2d)))
        .add_systems(PreUpdate, read_keys.after(bevy::input::InputSystems))
        .add_systems(Update, announce)
        .add_observer(add_sprite::<Runner>(Color::srgb(0.3, 0.6, 1.0), 32.0))
        .add_observer(add_sprite::<Coin>(Color::srgb(1.0, 0.8, 0.1), 16.0))
        .add_observer(add_sprite::<Needle>(Color::WHITE, 6.0))
        .run()
}

fn connect(mut network: ResMut<Network<Controls>>) -> Result {
    match std::env::args().nth(1).as_deref().unwrap_or("Smoothed(inner: Rollback)") {
        invite if invite.starts_with("plugsync") => network.start(Role::Join(invite), Options::default())?,
        module => network.start(Role::Host, Options::default().module(module))?,
    }
    println!("Others can join with {}", network.invite());
    Ok(())
}

fn read_keys(keys: Res<ButtonInput<KeyCode>>, mut controls: ResMut<Controls>) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    controls.stick =
        Vec2::new(axis(KeyCode::ArrowLeft, KeyCode::ArrowRight), axis(KeyCode::ArrowDown, KeyCode::ArrowUp));
}

fn add_sprite<C: Component>(color: Color, size: f32) -> impl Fn(On<Add, C>, Commands) {
    move |added, mut commands| _ = commands.entity(added.entity).insert(Sprite::from_color(color, Vec2::splat(size)))
}

fn announce(mut collected: MessageReader<Confirmed<Collected>>, mut endings: MessageReader<Ended>) {
    for Confirmed(_, Collected { player }) in collected.read() {
        info!("player {player} has the coin");
    }
    for Ended(why) in endings.read() {
        error!("{why}");
    }
}
