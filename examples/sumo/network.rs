//! What plugsync needs to know about the game.

use plugsync::prelude::*;

use super::game::{self, Fall, Input, Ring, Wrestler};

impl Simulation for Ring {
    type Input = Input;
    type Event = Fall;
    const PLAYERS: usize = 4;

    fn step(&mut self, inputs: &Inputs<Input>, events: &mut Events<Fall>) {
        events.extend(game::step(self, inputs));
    }

    fn join(&mut self, player: usize) {
        self.wrestlers.push(Wrestler::new(player, 0));
    }

    fn leave(&mut self, player: usize) {
        self.wrestlers.retain(|wrestler| wrestler.player != player);
    }

    fn bot(&self, player: usize) -> Input {
        game::attack(self, player)
    }

    fn from_keys(keys: Keys) -> Input {
        Input { stick: keys.direction.truncate().as_vec2(), charge: keys.action }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_feels_right_on_4g() {
        let mut net = TestNet::<Ring>::new(2, "4g", "Smoothed(inner: Rollback)").frame_hz(144.0);
        net.run(30.0, |player, game| game.set_input(game::attack(game.shown(), player)));
        let metrics = net.metrics();
        let wrestlers = metrics.of("Wrestler");
        assert!(wrestlers.reaction_ms < 35.0 && wrestlers.moving_frames > 0.98, "{metrics}");
        assert!(metrics.jumps_hz < 0.2, "{metrics}");
    }
}
