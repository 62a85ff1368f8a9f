//! Football for four, written with its own structs. It has no code for the network but `impl Simulation`.

use plugsync_simulation::glam::Vec2;
use plugsync_simulation::{Events, Inputs, Simulation, State};
use plugsync_workspace_model::Keys;

const TICK_S: f32 = 1.0 / 60.0;
/// The corner of the pitch, whose centre is the origin. Each goal is the middle half of an end.
const CORNER: Vec2 = Vec2::new(400.0, 200.0);
const PLAYER_RADIUS: f32 = 15.0;
const BALL_RADIUS: f32 = 10.0;
/// How far from a player's centre the ball's can be, and still be kicked.
const KICK_RANGE: f32 = 34.0;
const ACCELERATION: f32 = 900.0;
const KICK_SPEED: f32 = 350.0;
/// What a kick takes of a player's stamina, which refills in two seconds.
const KICK_COST: f32 = 0.2;

#[derive(State)]
struct Football {
    players: [Player; 4],
    ball: Ball,
    score: [u32; 2],
}

#[derive(State)]
struct Player {
    #[state(position)]
    position: Vec2,
    #[state(velocity)]
    velocity: Vec2,
    stamina: f32,
}

#[derive(Default, State)]
struct Ball {
    #[state(position)]
    position: Vec2,
    #[state(velocity)]
    velocity: Vec2,
}

#[derive(Default, State)]
struct Controls {
    stick: Vec2,
    kick: bool,
}

#[derive(PartialEq, State)]
struct Goal {
    team: u8,
}

/// The direction in which a player attacks. The even numbers are one team.
fn forwards(player: usize) -> Vec2 {
    if player.is_multiple_of(2) { Vec2::X } else { Vec2::NEG_X }
}

impl Default for Football {
    fn default() -> Self {
        let line_up = |number: usize| Player {
            position: forwards(number) * -150.0 + Vec2::Y * if number < 2 { 70.0 } else { -70.0 },
            velocity: Vec2::ZERO,
            stamina: 1.0,
        };
        Self { players: std::array::from_fn(line_up), ball: Ball::default(), score: [0; 2] }
    }
}

impl Simulation for Football {
    type Input = Controls;
    type Event = Goal;
    const PLAYERS: usize = 4;

    fn step(&mut self, inputs: &Inputs<Controls>, events: &mut Events<Goal>) {
        for (player, controls) in self.players.iter_mut().zip(inputs.iter()) {
            player.act(controls, &mut self.ball);
        }
        for later in 1..self.players.len() {
            let (earlier, rest) = self.players.split_at_mut(later);
            for other in earlier {
                rest[0].collide(other);
            }
        }
        for player in &mut self.players {
            player.velocity = bounced(player.position, player.velocity, 0.0, false);
            player.position += player.velocity * TICK_S;
        }
        if let Some(team) = self.ball.roll() {
            self.score[usize::from(team)] += 1;
            self.ball = Ball::default();
            events.emit(Goal { team });
        }
    }

    /// Runs to the side of the ball that faces its own goal, and kicks towards the other.
    fn bot(&self, number: usize) -> Controls {
        let (player, ball) = (&self.players[number], self.ball.position + self.ball.velocity * 0.15);
        let aim = (forwards(number) * CORNER.x - ball).normalize_or_zero();
        let to_ball = self.ball.position - player.position;
        let is_behind = to_ball.normalize_or_zero().dot(aim) > 0.3;
        // The second player of each team keeps back until the ball is in its own half.
        let waits = number >= 2 && ball.dot(forwards(number)) > 0.0;
        let target = ball
            - aim
                * if waits {
                    180.0
                } else if is_behind {
                    10.0
                } else {
                    45.0
                };
        // A stick has eight directions, as keys do.
        let stick = ((target - player.position).normalize_or_zero() * 1.3).round();
        Controls { stick, kick: is_behind && to_ball.length() < KICK_RANGE }
    }

    fn from_keys(keys: Keys) -> Controls {
        Controls { stick: keys.direction.truncate().as_vec2(), kick: keys.action }
    }
}

impl Player {
    fn act(&mut self, controls: &Controls, ball: &mut Ball) {
        self.velocity = (self.velocity + controls.stick.clamp_length_max(1.0) * ACCELERATION * TICK_S) * 0.93;
        self.stamina = (self.stamina + TICK_S / 2.0).min(1.0);
        let (direction, distance) = (ball.position - self.position).normalize_and_length();
        if controls.kick && distance < KICK_RANGE && self.stamina > KICK_COST {
            ball.velocity += direction * KICK_SPEED;
            self.stamina -= KICK_COST;
        }
        let closing = (self.velocity - ball.velocity).dot(direction);
        if distance < PLAYER_RADIUS + BALL_RADIUS && closing > 0.0 {
            ball.velocity += direction * closing;
            self.velocity -= direction * closing / 2.0;
        }
    }

    fn collide(&mut self, other: &mut Self) {
        let (direction, distance) = (other.position - self.position).normalize_and_length();
        let closing = (self.velocity - other.velocity).dot(direction);
        if distance < 2.0 * PLAYER_RADIUS && closing > 0.0 {
            self.velocity -= direction * closing * 0.75;
            other.velocity += direction * closing * 0.75;
        }
    }
}

impl Ball {
    /// Moves the ball for one tick. Returns the team that has scored, if one has.
    fn roll(&mut self) -> Option<u8> {
        let faces_goal = self.position.y.abs() < CORNER.y / 2.0;
        self.velocity = bounced(self.position, self.velocity, 0.8, faces_goal) * 0.985;
        self.position += self.velocity * TICK_S;
        (self.position.x.abs() > CORNER.x + BALL_RADIUS).then_some(u8::from(self.position.x < 0.0))
    }
}

/// A velocity after any bounce off the edges of the pitch.
fn bounced(position: Vec2, velocity: Vec2, restitution: f32, are_ends_open: bool) -> Vec2 {
    let along =
        |at: f32, speed: f32, edge: f32| if at.abs() > edge && at * speed > 0.0 { -speed * restitution } else { speed };
    let end = if are_ends_open { f32::INFINITY } else { CORNER.x };
    Vec2::new(along(position.x, velocity.x, end), along(position.y, velocity.y, CORNER.y))
}
