//! What the player sees.

use macroquad::prelude::*;
use plugsync::live::{Game, Snapshot};
use plugsync::model::{DVec3, Value, WorkspaceId};

use crate::rules::{FIELD, RADIUS, Runner, turn};

const CORNER: Vec2 = Vec2::new(40.0, 90.0);
const COLOURS: [Color; 4] = [SKYBLUE, GOLD, GREEN, PINK];
const CHARS_PER_LINE: usize = 86;

pub fn window() -> Conf {
    Conf { window_title: "Tag".into(), window_width: 800, window_height: 620, ..Conf::default() }
}

pub fn name(player: WorkspaceId) -> String {
    format!("Player {}", player.instance + 1)
}

pub struct Screen {
    pub news: String,
    is_host: bool,
}

impl Screen {
    pub fn new(is_host: bool) -> Self {
        Self { news: "Joining...".into(), is_host }
    }

    pub fn draw_field(&self, game: &Game, runners: &Snapshot, own: &Runner) {
        let (radius, size) = (RADIUS as f32, place(FIELD) - CORNER + 2.0 * RADIUS as f32);
        draw_rectangle(CORNER.x - radius, CORNER.y - radius, size.x, size.y, Color::from_hex(0x1c2733));
        let turn = turn(game);
        for runner in runners.entities() {
            let (player, at) = (runner.id().owner(), place(runner.position()));
            let colour = COLOURS[player.instance as usize % COLOURS.len()];
            draw_poly(at.x, at.y, 40, radius, 0.0, colour);
            if turn.is_some_and(|(chaser, _)| chaser == player) {
                draw_poly_lines(at.x, at.y, 40, radius + 2.0, 0.0, 4.0, RED);
            }
            let score = runners.schema().field("score").map(|score| runner.get(score));
            let score = if let Some(Value::Int(score)) = score { score } else { 0 };
            let who = if runner.id() == own.id { "You".into() } else { name(player) };
            let label = format!("{who}: {score}");
            let width = measure_text(&label, None, 20, 1.0).width;
            let left = (at.x - width / 2.0).min(screen_width() - width - 4.0).max(4.0);
            draw_text(label, left, at.y - radius - 10.0, 20.0, colour);
        }
        // Under a module whose writes wait, the player's disc trails behind this ring.
        draw_poly_lines(place(own.position).x, place(own.position).y, 40, radius, 0.0, 2.0, WHITE);

        let call = match turn {
            Some(_) if game.players().count() == 1 => "Waiting for a second player".into(),
            Some((chaser, left)) if chaser == own.id.owner() => format!("You are it: catch! ({left:.0} s)"),
            Some((chaser, left)) => format!("{} is it: run! ({left:.0} s)", name(chaser)),
            None => String::new(),
        };
        draw_text(call, 24.0, 36.0, 32.0, WHITE);
        let (age, colour) = if runners.is_stale() { ("stale", ORANGE) } else { ("fresh", GREEN) };
        draw_text(format!("{}: {age}", game.module("runners").unwrap_or_default()), 540.0, 34.0, 20.0, colour);
    }

    pub fn draw_captions(&self, is_playing: bool) {
        let swaps = if self.is_host { "   1 to 5: swap the module" } else { "" };
        draw_text(format!("Arrows or WASD: run   Esc: leave{swaps}"), 24.0, 554.0, 20.0, GRAY);
        let top = if is_playing { 580.0 } else { 290.0 };
        for (line, letters) in Vec::from_iter(self.news.chars()).chunks(CHARS_PER_LINE).enumerate() {
            draw_text(String::from_iter(letters), 24.0, top + 18.0 * line as f32, 20.0, LIGHTGRAY);
        }
    }
}

fn place(position: DVec3) -> Vec2 {
    CORNER + vec2(position.x as f32, position.y as f32)
}
