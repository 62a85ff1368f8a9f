//! Cars, a ball and a stack of boxes. With no argument it hosts, and prints the invite that another takes to join.

#[cfg(test)]
mod tests;
mod yard;

use macroquad::prelude::*;
use plugsync::prelude::{Event, Game, Options};

use yard::{BALL_RADIUS, BOX_HALF_SIZE, CAR_HALF_SIZE, Controls, HALF_WIDTH, Shape, Yard};

#[macroquad::main("Cars")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut game = match std::env::args_os().nth(1) {
        Some(invite) => Game::<Yard>::join(&invite.to_string_lossy(), Options::default())?,
        None => Game::host(Options::default()).inspect(|game| println!("Others join with: {}", game.invite()))?,
    };
    loop {
        let throttle = i8::from(is_key_down(KeyCode::Right)) - i8::from(is_key_down(KeyCode::Left));
        game.set_input(Controls { throttle, jump: is_key_down(KeyCode::Space) });
        for event in game.update() {
            if let Event::Ended(why) = event {
                return Err(why.into());
            }
        }
        draw(game.shown());
        next_frame().await;
    }
}

fn draw(yard: &Yard) {
    clear_background(Color::from_hex(0x1c2733));
    let (scale, floor) = (screen_width() / (2.0 * HALF_WIDTH), screen_height() - 40.0);
    draw_rectangle(0.0, floor, screen_width(), 40.0, DARKGRAY);
    draw_text("Drive with the arrows, and jump with the space bar", 10.0, floor + 26.0, 22.0, WHITE);
    for body in &yard.bodies {
        let (x, y) = ((body.position[0] + HALF_WIDTH) * scale, floor - body.position[1] * scale);
        let block = |[width, height]: [f32; 2], color| {
            let style = DrawRectangleParams { offset: Vec2::splat(0.5), rotation: -body.angle, color };
            draw_rectangle_ex(x, y, 2.0 * width * scale, 2.0 * height * scale, style);
        };
        match body.shape {
            Shape::Car { player } => block(CAR_HALF_SIZE, [SKYBLUE, GOLD, GREEN, PINK][player % 4]),
            Shape::Box => block([BOX_HALF_SIZE * 0.96; 2], BEIGE),
            Shape::Ball => draw_circle(x, y, BALL_RADIUS * scale, WHITE),
        }
    }
}
