//! Random games on random networks, and the way from one that fails to the simplest that still does.

use plugsync_workspace_model::{Random, Seed};
use rand::RngExt;
use rayon::prelude::*;

use crate::nesting::Nesting;
use crate::sketch::{POSITION, Sketch, VELOCITY};
use crate::{Attribute, Failure, Options, Placement, Verdict};

/// Runs the schedules, each on one of those quiet games.
pub(crate) fn verdict(games: &[Sketch], nesting: &Nesting, options: &Options) -> Verdict {
    let Some(first) = games.first() else { return Verdict::of(&[]) };
    let is_asked_for = |placement: &Placement| options.placement.is_none_or(|asked| asked == *placement);
    let placements = Placement::ALL.into_iter().filter(is_asked_for);
    let placements = Vec::from_iter(placements.filter(|placement| placement.plain(first).case().is_ok()));
    if placements.is_empty() {
        return Verdict::NotApplicable("it cannot run under that placement");
    }
    let seeds = (0..options.schedules).into_par_iter().map(|number| options.seed.wrapping_add(number.into()));
    let failure = seeds.find_map_first(|seed| {
        let (game, random) = (&games[(seed % games.len() as u64) as usize], &mut Seed::new(seed).random());
        let mut sketch = draw_game(&Sketch { seed, ..game.clone() }, random);
        sketch = pick(&placements, random).draw(&sketch, random);
        if sketch.rules.is_none() && random.random_bool(0.05) {
            make_crowd(&mut sketch, random);
        }
        draw_network(&mut sketch, options.is_lossy, random);
        nesting.draw(&mut sketch, random);
        if options.with.is_empty() {
            draw_attributes(&mut sketch, random);
        }
        if sketch.scenario == "Crowd" || random.random_bool(0.2) {
            match sketch.on_full_links(pick(&[0.5, 0.7, 0.9], random)) {
                Ok(slowed) => sketch = slowed,
                Err(what) => return Some(shrink(sketch, what)),
            }
        }
        match sketch.case() {
            Ok(case) => case.run().err().map(|what| shrink(sketch, what)),
            Err(errors) => Some(sketch.failure(errors.summary())),
        }
    });
    failure.map_or(Verdict::Passed, Verdict::Failed)
}

pub(crate) fn pick<T: Copy>(choices: &[T], random: &mut Random) -> T {
    choices[random.random_range(0..choices.len())]
}

/// From one tenth to that many.
pub(crate) fn tenths(most: u32, random: &mut Random) -> f64 {
    f64::from(random.random_range(1..=most)) / 10.0
}

fn draw_game(game: &Sketch, random: &mut Random) -> Sketch {
    let mut sketch = Sketch {
        scenario: if game.rules.is_some() { "Play" } else { "Churn" },
        ownership: pick(&["Authority", "Spawner", "Spawner"], random),
        interval_ms: pick(&[10, 30, 100, 250, 600], random),
        players: pick(&[1, 2, 3], random),
        ..game.clone()
    };
    sketch.events = vec![
        format!("Join(at_s: {})", tenths(80, random)),
        format!("Leave(at_s: {}, player: {})", tenths(80, random), random.random_range(0..sketch.players)),
        format!("Join(at_s: {})", tenths(80, random)),
        format!("Restart(at_s: {})", tenths(80, random)),
    ];
    sketch.events.retain(|_| random.random_bool(0.5));
    sketch.fields.retain(|field| *field == POSITION || random.random_bool(if *field == VELOCITY { 0.7 } else { 0.4 }));
    if sketch.case().is_err() {
        sketch.fields.clone_from(&game.fields);
    }
    sketch
}

/// Starving is judged by counting refreshes, so a crowd has many intervals, and nobody comes or goes.
fn make_crowd(sketch: &mut Sketch, random: &mut Random) {
    (sketch.scenario, sketch.interval_ms) = ("Crowd", pick(&[30, 50], random));
    sketch.events.clear();
}

fn draw_network(sketch: &mut Sketch, is_lossy: bool, random: &mut Random) {
    // With more loss than this on each of several hops, chance alone could keep an entity from being refreshed.
    let most_loss_tenths = if sketch.scenario == "Crowd" { 1 } else { 4 };
    (sketch.delay, sketch.troubles) = draw_link(most_loss_tenths, is_lossy, random);
    if sketch.servers > 1 {
        let (delay, troubles) = draw_link(most_loss_tenths, is_lossy, random);
        sketch.backbone = [format!("delay: {delay}")].into_iter().chain(troubles).collect();
    }
}

/// A delay, and the further fields of a network.
fn draw_link(most_loss_tenths: u32, is_lossy: bool, random: &mut Random) -> (String, Vec<String>) {
    let (least_ms, jitter_ms) = (pick(&[0, 5, 50, 200], random), pick(&[0, 20, 100, 400], random));
    let mut troubles = Vec::new();
    if random.random_bool(0.6) || is_lossy {
        let bursts =
            if random.random_bool(0.5) { format!(", burst_ms: {}", tenths(5, random) * 1e3) } else { String::new() };
        troubles.push(format!("loss: {}{bursts}", tenths(most_loss_tenths, random)));
    }
    if random.random_bool(0.6) {
        troubles.push(format!("duplicate: {}", tenths(3, random)));
    }
    if random.random_bool(0.6) {
        troubles.push(format!("outages: [(at_s: {}, for_s: {})]", tenths(70, random), tenths(30, random)));
    }
    (format!("Uniform(min_ms: {least_ms}, max_ms: {})", least_ms + jitter_ms), troubles)
}

/// Gives half of the games some attributes, if their modules and placements take any.
fn draw_attributes(sketch: &mut Sketch, random: &mut Random) {
    if random.random_bool(0.5) {
        sketch.subject.with = Attribute::ALL.into_iter().filter(|_| random.random_bool(0.5)).collect();
        if sketch.case().is_err() {
            sketch.subject.with.clear();
        }
    }
}

/// Takes from a schedule that has failed whatever it fails without.
fn shrink(mut sketch: Sketch, mut what: String) -> Failure {
    let fails = |simpler: Sketch| Some((simpler.case().ok()?.run().err()?, simpler));
    while let Some(smaller) = simpler(&sketch).into_iter().find_map(fails) {
        (what, sketch) = smaller;
    }
    sketch.failure(what)
}

/// The sketches that are one step simpler.
fn simpler(sketch: &Sketch) -> Vec<Sketch> {
    const STEADY: &str = "Constant(ms: 50)";
    let mut all = Vec::new();
    let mut add = |applies: bool, simplify: &dyn Fn(&mut Sketch)| {
        if applies {
            let mut simpler = sketch.clone();
            simplify(&mut simpler);
            all.push(simpler);
        }
    };
    for (place, module) in sketch.simpler_modules.iter().enumerate() {
        add(true, &|it| (it.subject.module, it.simpler_modules) = (module.clone(), it.simpler_modules[..place].into()));
    }
    add(sketch.placement.is_some(), &|it| (it.placement, it.routing, it.servers) = (None, None, 1));
    add(sketch.routing.is_some(), &|it| it.routing = None);
    (0..sketch.subject.with.len()).for_each(|place| add(true, &|it| _ = it.subject.with.remove(place)));
    (0..sketch.events.len()).for_each(|place| add(true, &|it| _ = it.events.remove(place)));
    (0..sketch.troubles.len()).for_each(|place| add(true, &|it| _ = it.troubles.remove(place)));
    (0..sketch.backbone.len()).for_each(|place| add(true, &|it| _ = it.backbone.remove(place)));
    (0..sketch.fields.len()).for_each(|place| add(true, &|it| _ = it.fields.remove(place)));
    add(sketch.players > 1, &|it| it.players -= 1);
    add(sketch.servers > 2, &|it| it.servers -= 1);
    add(sketch.ownership != "Authority", &|it| it.ownership = "Authority");
    add(sketch.delay != STEADY, &|it| it.delay = STEADY.into());
    all
}
