//! plugsync's `Game`. The setting is its module. The scripted runners are players in the server's process.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use libraries_bench::{Arguments, MovementLog, Outcome, RUNNERS, Runner, SERVER_POLL, TICK, every, log_frame, stick};
use plugsync::prelude::*;

#[derive(Default, State)]
struct Field([Body; RUNNERS as usize]);

#[derive(Default, State)]
struct Body {
    #[state(position)]
    position: [f32; 2],
    #[state(velocity)]
    velocity: [f32; 2],
}

/// The scripted players join first, and so the client is the last player.
fn runner_of(player: usize) -> u8 {
    (player as u8 + 1) % RUNNERS
}

impl Field {
    fn positions(&self) -> impl Iterator<Item = (u8, [f32; 2])> {
        self.0.iter().enumerate().map(|(player, body)| (runner_of(player), body.position))
    }
}

impl Simulation for Field {
    type Input = [i8; 2];
    type Event = ();
    const PLAYERS: usize = RUNNERS as usize;

    fn step(&mut self, sticks: &Inputs<[i8; 2]>, _: &mut Events<()>) {
        for (body, stick) in self.0.iter_mut().zip(sticks.iter()) {
            let mut runner = Runner { position: body.position, velocity: body.velocity };
            runner.step(*stick);
            *body = Body { position: runner.position, velocity: runner.velocity };
        }
    }
}

fn main() -> Outcome<()> {
    let arguments = Arguments::parse()?;
    // The server leaves its invite beside the logs.
    let invite = Path::new(&arguments.log).with_file_name("invite");
    if arguments.is_server { serve(&arguments, &invite) } else { join(&arguments, &fs::read_to_string(invite)?) }
}

fn play(game: &mut Game<Field>, seed: u32, tick: u32) -> Outcome<()> {
    if let Some(player) = game.player() {
        game.set_input(stick(seed, runner_of(player), tick));
    }
    let ending = game.update().into_iter().find_map(|it| if let Event::Ended(why) = it { Some(why) } else { None });
    ending.map_or(Ok(()), |why| Err(why.into()))
}

fn serve(arguments: &Arguments, invite: &Path) -> Outcome<()> {
    let mut options = Options::default();
    (options.listen, options.module) = (arguments.address, arguments.setting.clone());
    let mut server = Game::<Field>::dedicated(options)?;
    let start = SystemTime::now().duration_since(UNIX_EPOCH)?;
    fs::write(invite, server.invite())?;
    let scripted = (1..RUNNERS).map(|_| Game::<Field>::join(server.invite(), Options::default()));
    let mut scripted = scripted.collect::<Result<Vec<_>, _>>()?;
    let (mut log, mut logged) = (None, 0);
    every(SERVER_POLL, |poll| {
        let tick = (SERVER_POLL * poll).div_duration_f64(TICK) as u32;
        scripted.iter_mut().try_for_each(|game| play(game, arguments.seed, tick))?;
        server.update();
        // `measure` starts the client once the log exists.
        if log.is_none() && server.players().count() == scripted.len() {
            writeln!(log.insert(File::create(&arguments.log)?), "time,id,x,y")?;
        }
        // Under rollback a tick is confirmed a while after it was due, so each is logged with its own time.
        if let Some(log) = log.as_mut().filter(|_| server.confirmed_tick() > logged) {
            logged = server.confirmed_tick();
            let time = (start + TICK * logged as u32).as_secs_f64();
            let rows = server.confirmed().positions().map(|(id, [x, y])| format!("{time:.6},{id},{x},{y}\n"));
            log.write_all(String::from_iter(rows).as_bytes())?;
        }
        Ok(())
    })
}

fn join(arguments: &Arguments, invite: &str) -> Outcome<()> {
    let (_, keys) = invite.split_once('/').ok_or("the invite has no keys")?;
    let mut game = Game::<Field>::join(&format!("plugsync1:{}/{keys}", arguments.address), Options::default())?;
    let mut log = MovementLog::create(&arguments.log)?;
    every(TICK, |tick| {
        play(&mut game, arguments.seed, tick)?;
        Ok(log_frame(&mut log, game.shown().positions().filter(|_| game.player().is_some()))?)
    })
}
