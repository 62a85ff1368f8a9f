//! The game as bevy_replicon's guide recommends: components of `f32`, each sent only when it has changed.

use std::time::Instant;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use serde::{Deserialize, Serialize};

use crate::movement::Ball;
use crate::{CLIENTS, Contender, Cost, Outcome};

#[derive(Component)]
struct Moving(Ball);

#[derive(Component, Default, Serialize, Deserialize)]
struct Position([f32; 2]);

#[derive(Component, Default, PartialEq, Serialize, Deserialize)]
struct Velocity([f32; 2]);

pub struct Replicon {
    server: App,
    clients: Vec<App>,
}

impl Replicon {
    pub fn start() -> Self {
        let (mut server, mut clients) = (app(), Vec::from_iter((0..CLIENTS).map(|_| app())));
        server.add_systems(Update, step);
        for client in &mut clients {
            server.connect_client(client);
        }
        for ball in Ball::all() {
            server.world_mut().spawn((Replicated, Moving(ball), Position::default(), Velocity::default()));
        }
        Self { server, clients }
    }
}

fn app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(ServerPlugin::new(PostUpdate))));
    app.replicate::<Position>().replicate::<Velocity>().finish();
    app
}

fn step(mut balls: Query<(&mut Moving, &mut Position, &mut Velocity)>) {
    for (mut moving, mut position, mut velocity) in &mut balls {
        moving.0.step();
        position.0 = moving.0.position.map(|it| it as f32);
        velocity.set_if_neq(Velocity(moving.0.velocity.map(|it| it as f32)));
    }
}

impl Contender for Replicon {
    fn tick(&mut self) -> Outcome<Cost> {
        let start = Instant::now();
        self.server.update();
        let mut cost = Cost { time: start.elapsed(), bytes: 0 };

        let mut at_server = self.server.world_mut().resource_mut::<ServerMessages>();
        let sent = Vec::from_iter(at_server.drain_sent());
        for client in &mut self.clients {
            let id = **client.world().resource::<TestClientEntity>();
            for (_, channel, message) in sent.iter().filter(|(to, ..)| *to == id) {
                cost.bytes += message.len();
                client.world_mut().resource_mut::<ClientMessages>().insert_received(*channel, message.clone());
            }
            client.update();
            for (channel, message) in client.world_mut().resource_mut::<ClientMessages>().drain_sent() {
                cost.bytes += message.len();
                at_server.insert_received(id, channel, message);
            }
        }
        Ok(cost)
    }

    fn errors(&mut self) -> Vec<f64> {
        let mut errors = Vec::new();
        for (id, Moving(ball)) in self.server.world_mut().query::<(Entity, &Moving)>().iter(self.server.world()) {
            let copies =
                self.clients.iter().map(App::world).filter_map(|world| {
                    world.get::<Position>(*world.resource::<ServerEntityMap>().to_client().get(&id)?)
                });
            let [x, y] = ball.position;
            errors.extend(copies.map(|Position([at_x, at_y])| (f64::from(*at_x) - x).hypot(f64::from(*at_y) - y)));
        }
        errors
    }
}
