//! Times a rollback of 8 ticks with each library, on a game with a cheap step and on one with physics. It prints CSV.
//!
//! Two players play, and the first one's process is timed. The other player's input changes in every tick, so each tick
//! runs 8 earlier ones again.

mod games;
mod with_ggrs;
mod with_plugsync;

use std::error::Error;
use std::time::{Duration, Instant};

use games::{BenchGame, Cars, STEPS, Sumo};
use with_ggrs::Ggrs;
use with_plugsync::Plugsync;

const DEPTH: u32 = 8;
const ROUNDS: usize = 15;
const WARMUP_TICKS: u32 = 60;
const TICKS: u32 = 200;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Both players, and any server.
trait Contender {
    /// Runs everyone for one tick, and adds the first player's work to `cost`.
    fn tick(&mut self, cost: &mut Cost) -> Outcome<()>;
}

#[derive(Default)]
struct Cost {
    time: Duration,
    steps: u32,
}

impl Cost {
    fn add<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (steps, start) = (STEPS.get(), Instant::now());
        let result = work();
        self.time += start.elapsed();
        self.steps += STEPS.get() - steps;
        result
    }
}

fn main() -> Outcome<()> {
    println!("game,ggrs_us,plugsync_us");
    compare::<Sumo>()?;
    compare::<Cars>()
}

fn compare<G: BenchGame>() -> Outcome<()> {
    let mut contenders: [Box<dyn Contender>; 2] = [Box::new(Ggrs::<G>::start()?), Box::new(Plugsync::start::<G>()?)];
    let mut rollbacks_us = [Vec::new(), Vec::new()];
    // The contenders take turns, and the median round of each counts.
    for _ in 0..ROUNDS {
        for (contender, rollbacks_us) in contenders.iter_mut().zip(&mut rollbacks_us) {
            let cost = measure(&mut **contender)?;
            if cost.steps != (DEPTH + 1) * TICKS {
                return Err(format!("{} steps ran in {TICKS} ticks", cost.steps).into());
            }
            rollbacks_us.push(1e6 * cost.time.as_secs_f64() / f64::from(TICKS));
        }
    }
    let [theirs, ours] = rollbacks_us.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    println!("{},{theirs},{ours}", G::NAME);
    Ok(())
}

fn measure(contender: &mut dyn Contender) -> Outcome<Cost> {
    let (mut warmup, mut cost) = (Cost::default(), Cost::default());
    (0..WARMUP_TICKS).try_for_each(|_| contender.tick(&mut warmup))?;
    (0..TICKS).try_for_each(|_| contender.tick(&mut cost))?;
    Ok(cost)
}
