//! Runs random games on random networks, and shrinks a failing schedule to the simplest one that still fails.

use plugsync_workspace_model::{Random, Seed};
use rand::RngExt;
use rayon::prelude::*;

use crate::case_spec::{CaseSpec, POSITION, VELOCITY, run_all};
use crate::nesting::Nesting;
use crate::random::{pick, tenths};
use crate::{Attribute, Failure, Options, Placement, Verdict};

/// Runs the random schedules. Each starts from one of the fault-free `games`.
pub(crate) fn verdict(games: &[CaseSpec], nesting: &Nesting, options: &Options) -> Verdict {
    let Some(first) = games.first() else { return run_all(&[]) };
    let is_asked_for = |placement: &Placement| options.placement.is_none_or(|asked| asked == *placement);
    let placements = Placement::ALL.into_iter().filter(is_asked_for);
    let placements = Vec::from_iter(placements.filter(|placement| placement.plain(first).case().is_ok()));
    if placements.is_empty() {
        return Verdict::NotApplicable("it cannot run under that placement");
    }
    let seeds = (0..options.schedules).into_par_iter().map(|number| options.seed.wrapping_add(number.into()));
    let failure = seeds.find_map_first(|seed| {
        let (game, random) = (&games[(seed % games.len() as u64) as usize], &mut Seed::new(seed).random());
        let mut spec = draw_game(&CaseSpec { seed, ..game.clone() }, random);
        spec = pick(&placements, random).draw(&spec, random);
        if spec.rules.is_none() && random.random_bool(0.05) {
            make_crowd(&mut spec, random);
        }
        draw_network(&mut spec, options.is_lossy, random);
        nesting.draw(&mut spec, random);
        if options.with.is_empty() {
            draw_attributes(&mut spec, random);
        }
        if spec.scenario == "Crowd" || random.random_bool(0.2) {
            match spec.on_saturated_links(pick(&[0.5, 0.7, 0.9], random)) {
                Ok(slowed) => spec = slowed,
                Err(what) => return Some(shrink(spec, what)),
            }
        }
        match spec.case() {
            Ok(case) => case.run().err().map(|what| shrink(spec, what)),
            Err(errors) => Some(spec.failure(errors.summary())),
        }
    });
    failure.map_or(Verdict::Passed, Verdict::Failed)
}

fn draw_game(game: &CaseSpec, random: &mut Random) -> CaseSpec {
    let mut spec = CaseSpec {
        scenario: if game.rules.is_some() { "Play" } else { "Churn" },
        ownership: pick(&["Authority", "Spawner", "Spawner"], random),
        interval_ms: pick(&[10, 30, 100, 250, 600], random),
        players: pick(&[1, 2, 3], random),
        ..game.clone()
    };
    spec.events = vec![
        format!("Join(at_s: {})", tenths(80, random)),
        format!("Leave(at_s: {}, player: {})", tenths(80, random), random.random_range(0..spec.players)),
        format!("Join(at_s: {})", tenths(80, random)),
        format!("Restart(at_s: {})", tenths(80, random)),
    ];
    spec.events.retain(|_| random.random_bool(0.5));
    spec.fields.retain(|field| *field == POSITION || random.random_bool(if *field == VELOCITY { 0.7 } else { 0.4 }));
    if spec.case().is_err() {
        spec.fields.clone_from(&game.fields);
    }
    spec
}

/// Turns a game into a crowd. Starvation is detected by counting refreshes, so the interval is short and nobody joins
/// or leaves.
fn make_crowd(spec: &mut CaseSpec, random: &mut Random) {
    spec.scenario = "Crowd";
    spec.interval_ms = pick(&[30, 50], random);
    spec.events.clear();
}

fn draw_network(spec: &mut CaseSpec, is_lossy: bool, random: &mut Random) {
    // A crowd gets little loss: with more on each of several hops, chance alone could keep an entity from being
    // refreshed.
    let max_loss_tenths = if spec.scenario == "Crowd" { 1 } else { 4 };
    (spec.delay, spec.faults) = draw_link(max_loss_tenths, is_lossy, random);
    if spec.servers > 1 {
        let (delay, faults) = draw_link(max_loss_tenths, is_lossy, random);
        spec.backbone = [format!("delay: {delay}")].into_iter().chain(faults).collect();
    }
}

/// Draws a link in RON: its delay, and the network's fields for loss, duplicates and outages.
fn draw_link(max_loss_tenths: u32, is_lossy: bool, random: &mut Random) -> (String, Vec<String>) {
    let (min_ms, jitter_ms) = (pick(&[0, 5, 50, 200], random), pick(&[0, 20, 100, 400], random));
    let mut faults = Vec::new();
    if random.random_bool(0.6) || is_lossy {
        let bursts =
            if random.random_bool(0.5) { format!(", burst_ms: {}", tenths(5, random) * 1e3) } else { String::new() };
        faults.push(format!("loss: {}{bursts}", tenths(max_loss_tenths, random)));
    }
    if random.random_bool(0.6) {
        faults.push(format!("duplicate: {}", tenths(3, random)));
    }
    if random.random_bool(0.6) {
        faults.push(format!("outages: [(at_s: {}, for_s: {})]", tenths(70, random), tenths(30, random)));
    }
    (format!("Uniform(min_ms: {min_ms}, max_ms: {})", min_ms + jitter_ms), faults)
}

/// Gives half of the games random attributes, if their module and placement accept them.
fn draw_attributes(spec: &mut CaseSpec, random: &mut Random) {
    if random.random_bool(0.5) {
        spec.subject.with = Attribute::ALL.into_iter().filter(|_| random.random_bool(0.5)).collect();
        if spec.case().is_err() {
            spec.subject.with.clear();
        }
    }
}

/// Simplifies a failing schedule step by step, for as long as it still fails.
fn shrink(mut spec: CaseSpec, mut what: String) -> Failure {
    let fails = |simpler: CaseSpec| Some((simpler.case().ok()?.run().err()?, simpler));
    while let Some(smaller) = simpler(&spec).into_iter().find_map(fails) {
        (what, spec) = smaller;
    }
    spec.failure(what)
}

/// The cases that are one step simpler than this one.
fn simpler(spec: &CaseSpec) -> Vec<CaseSpec> {
    const CONSTANT_DELAY: &str = "Constant(ms: 50)";
    let mut all = Vec::new();
    let mut add = |applies: bool, simplify: &dyn Fn(&mut CaseSpec)| {
        if applies {
            let mut simpler = spec.clone();
            simplify(&mut simpler);
            all.push(simpler);
        }
    };
    for (index, module) in spec.simpler_modules.iter().enumerate() {
        add(true, &|it| {
            it.subject.module = module.clone();
            it.simpler_modules.truncate(index);
        });
    }
    add(spec.placement.is_some(), &|it| {
        it.placement = None;
        it.routing = None;
        it.servers = 1;
    });
    add(spec.routing.is_some(), &|it| it.routing = None);
    for index in 0..spec.subject.with.len() {
        add(true, &|it| {
            it.subject.with.remove(index);
        });
    }
    for index in 0..spec.events.len() {
        add(true, &|it| {
            it.events.remove(index);
        });
    }
    for index in 0..spec.faults.len() {
        add(true, &|it| {
            it.faults.remove(index);
        });
    }
    for index in 0..spec.backbone.len() {
        add(true, &|it| {
            it.backbone.remove(index);
        });
    }
    for index in 0..spec.fields.len() {
        add(true, &|it| {
            it.fields.remove(index);
        });
    }
    add(spec.players > 1, &|it| it.players -= 1);
    add(spec.servers > 2, &|it| it.servers -= 1);
    add(spec.ownership != "Authority", &|it| it.ownership = "Authority");
    add(spec.delay != CONSTANT_DELAY, &|it| it.delay = CONSTANT_DELAY.into());
    all
}
