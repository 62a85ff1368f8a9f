//! A dedicated server in Rust for the game of `coins.c`. Run it as `coins_server MODULE COMMAND…`.
//!
//! It runs the command with the invite as its last argument, echoes messages, and ends as the command does.

use std::error::Error;
use std::process::{Command, ExitCode};
use std::time::Duration;

use bytemuck::cast_slice_mut;
use plugsync::game::Role;
use plugsync::prelude::*;
use plugsync_c::{Entity, PLUGSYNC_JOINED, PLUGSYNC_LEFT, PLUGSYNC_OWNED, Shape, StepBuffers, definition};

const RUNNER: u32 = 0;
const COIN: u32 = 1;

fn spawn(step: &mut StepBuffers<'_>, entity: Entity) {
    step.entities[step.entity_count] = Entity { id: step.next_id, ..entity };
    cast_slice_mut::<_, u32>(step.entity_data)[step.entity_count] = 0;
    (step.entity_count, step.next_id) = (step.entity_count + 1, step.next_id + 1);
}

fn step(step: &mut StepBuffers<'_>) -> Result<(), String> {
    let (round, coins) = (&mut cast_slice_mut::<_, u32>(step.world)[0], cast_slice_mut::<_, u32>(step.entity_data));
    let coin_x = |round: u32| if round % 2 == 1 { -90.0 } else { 90.0 };
    for index in (0..step.entity_count).rev() {
        let (runner, player) = (step.entities[index], step.entities[index].owner as usize);
        if runner.kind == RUNNER && step.players[player] & PLUGSYNC_LEFT != 0 {
            step.entity_count -= 1;
            (step.entities[index], coins[index]) = (step.entities[step.entity_count], coins[step.entity_count]);
        } else if runner.kind == RUNNER {
            let (stick, x) = (step.inputs[player].axes[0], &mut step.entities[index].position[0]);
            *x += 3.0 * (f32::from(stick > 0.0) - f32::from(stick < 0.0));
            if *x == coin_x(*round) {
                cast_slice_mut(step.events)[step.event_count] = runner.owner;
                (step.event_count, coins[index], *round) = (step.event_count + 1, coins[index] + 1, *round + 1);
            }
        }
    }
    let x = coin_x(*round);
    if step.next_id == 1 {
        spawn(step, Entity { kind: COIN, ..Entity::default() });
    }
    step.entities[0].position[0] = x;
    for (owner, _) in (0..).zip(step.players).filter(|(_, flags)| *flags & PLUGSYNC_JOINED != 0) {
        spawn(step, Entity { kind: RUNNER, flags: PLUGSYNC_OWNED, owner, ..Entity::default() });
    }
    Ok(())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [module, program, arguments @ ..] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("give a module and a command".into());
    };
    let (name, kinds) = ("coins 1".into(), vec!["Runner".into(), "Coin".into()]);
    let shape =
        Shape { name, kinds, players: 4, tick_hz: 60.0, max_entities: 8, entity_size: 4, world_size: 4, event_size: 4 };
    let mut game = Game::start(&definition(shape, step)?.0, Role::Dedicated, Options::default().module(module))?;
    let (mut client, mut coins) = (Command::new(program).args(arguments).arg(game.invite()).spawn()?, 0);
    loop {
        for event in game.update() {
            match event {
                Event::Confirmed(..) => coins += 1,
                Event::Message(message) => {
                    let Some((from, text)) = message.from.zip(message.read::<Vec<u8>>()) else { continue };
                    game.send(To::Player(from), &text)?;
                }
                _ => {}
            }
        }
        if let Some(status) = client.try_wait()? {
            println!("Under {module}, the server counted {coins} coins");
            return Ok(ExitCode::from(u8::from(!status.success() || coins < 3)));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
