//! Random games on random networks, and the way from one that fails to the simplest that still does.

use plugsync_workspace_model::Seed;
use rand::RngExt;
use rayon::prelude::*;

use crate::sketch::{POSITION, Sketch, VELOCITY};
use crate::{Failure, Options, Verdict};

/// Runs the schedules, each on one of those quiet games.
pub(crate) fn verdict(games: &[Sketch], options: &Options) -> Verdict {
    if games.is_empty() {
        return Verdict::of(&[]);
    }
    let seeds = (0..options.schedules).into_par_iter().map(|number| options.seed.wrapping_add(number.into()));
    let sketches = seeds.map(|seed| draw(&games[(seed % games.len() as u64) as usize], seed));
    sketches.find_map_first(shrink).map_or(Verdict::Passed, Verdict::Failed)
}

fn draw(game: &Sketch, seed: u64) -> Sketch {
    let mut random = Seed::new(seed).random();
    let mut pick = |choices: &[u32]| choices[random.random_range(0..choices.len())];
    let (players, least_ms, jitter_ms) = (pick(&[1, 2, 3]), pick(&[0, 5, 50, 200]), pick(&[0, 20, 100, 400]));
    let mut sketch = Sketch {
        scenario: if game.rules.is_some() { "Play" } else { "Churn" },
        seed,
        ownership: ["Authority", "Spawner"][pick(&[0, 1, 1]) as usize],
        interval_ms: pick(&[10, 30, 100, 250, 600]),
        players,
        delay: format!("Uniform(min_ms: {least_ms}, max_ms: {})", least_ms + jitter_ms),
        ..game.clone()
    };
    let mut tenths = |most: u32| f64::from(random.random_range(1..=most)) / 10.0;
    let bursts = if tenths(10) > 0.5 { format!(", burst_ms: {}", tenths(5) * 1000.0) } else { String::new() };
    sketch.troubles = vec![
        format!("loss: {}{bursts}", tenths(4)),
        format!("duplicate: {}", tenths(3)),
        format!("outages: [(at_s: {}, for_s: {})]", tenths(70), tenths(30)),
    ];
    let leaver = (tenths(players) * 10.0).round() - 1.0;
    sketch.events = vec![
        format!("Join(at_s: {})", tenths(80)),
        format!("Leave(at_s: {}, player: {leaver})", tenths(80)),
        format!("Join(at_s: {})", tenths(80)),
        format!("Restart(at_s: {})", tenths(80)),
    ];
    sketch.troubles.retain(|_| random.random_bool(0.6));
    sketch.events.retain(|_| random.random_bool(0.5));
    let every_field = sketch.fields.clone();
    sketch.fields.retain(|field| *field == POSITION || random.random_bool(if *field == VELOCITY { 0.7 } else { 0.4 }));
    if sketch.case().is_err() {
        sketch.fields = every_field;
    }
    sketch
}

/// Runs a schedule. If it fails, takes from it whatever it fails without.
fn shrink(mut sketch: Sketch) -> Option<Failure> {
    let mut what = match sketch.case() {
        Ok(case) => case.run().err()?,
        Err(errors) => return Some(sketch.failure(errors.summary())),
    };
    let fails = |simpler: Sketch| Some((simpler.case().ok()?.run().err()?, simpler));
    while let Some(smaller) = simpler(&sketch).into_iter().find_map(fails) {
        (what, sketch) = smaller;
    }
    Some(sketch.failure(what))
}

/// The sketches that are one step simpler.
fn simpler(sketch: &Sketch) -> Vec<Sketch> {
    const STEADY: &str = "Constant(ms: 50)";
    let mut all = Vec::new();
    all.extend(without_one(&sketch.events).map(|events| Sketch { events, ..sketch.clone() }));
    all.extend(without_one(&sketch.troubles).map(|troubles| Sketch { troubles, ..sketch.clone() }));
    all.extend(without_one(&sketch.fields).map(|fields| Sketch { fields, ..sketch.clone() }));
    all.extend((sketch.players > 1).then(|| Sketch { players: sketch.players - 1, ..sketch.clone() }));
    all.extend((sketch.ownership != "Authority").then(|| Sketch { ownership: "Authority", ..sketch.clone() }));
    all.extend((sketch.delay != STEADY).then(|| Sketch { delay: STEADY.into(), ..sketch.clone() }));
    all
}

fn without_one<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|gone| [&items[..gone], &items[gone + 1..]].concat())
}
