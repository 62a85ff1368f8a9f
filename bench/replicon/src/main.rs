//! One server replicates 1,000 moving entities to 16 clients in memory, with each library. It prints CSV.

mod movement;
mod with_plugsync;
mod with_replicon;

use std::error::Error;
use std::time::Duration;

use movement::ENTITIES;
use with_plugsync::Plugsync;
use with_replicon::Replicon;

const CLIENTS: usize = 16;
const ROUNDS: usize = 5;
const WARMUP_TICKS: u32 = 100;
const TICKS: u32 = 200;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A server and its clients.
trait Contender {
    /// Moves every entity, and delivers the updates to the clients.
    fn tick(&mut self) -> Outcome<Cost>;

    /// For each entity at each client, the distance from the entity's position on the server.
    fn errors(&mut self) -> Vec<f64>;
}

#[derive(Default)]
struct Cost {
    /// The server's time alone: to move the entities, to encode, and to read what clients send.
    time: Duration,
    /// The bytes in both directions, for all clients.
    bytes: usize,
}

fn main() -> Outcome<()> {
    let quantize = r#"quantize: {"position": 0.01, "velocity": 0.1},"#;
    let mut contenders: [(&str, Box<dyn Contender>); 4] = [
        ("bevy_replicon", Box::new(Replicon::start())),
        ("plugsync", Box::new(Plugsync::start("")?)),
        ("plugsync with `quantize`", Box::new(Plugsync::start(quantize)?)),
        ("plugsync with `quantize` and `deltas`", Box::new(Plugsync::start(&format!("{quantize} deltas: true"))?)),
    ];
    let mut best = [(f64::MAX, 0.0); 4];
    for (_, contender) in &mut contenders {
        mean_cost(&mut **contender, WARMUP_TICKS)?;
    }
    // The contenders take turns, and the fastest round of each counts.
    for _ in 0..ROUNDS {
        for ((_, contender), best) in contenders.iter_mut().zip(&mut best) {
            let (ms, bytes) = mean_cost(&mut **contender, TICKS)?;
            *best = (best.0.min(ms), best.1 + bytes / ROUNDS as f64);
        }
    }
    println!("library,tick_ms,bytes_per_client,error");
    for ((name, contender), (ms, bytes)) in contenders.iter_mut().zip(best) {
        let errors = contender.errors();
        if errors.len() != CLIENTS * ENTITIES {
            return Err(format!("under {name}, the clients have only {} entities", errors.len()).into());
        }
        println!("{name},{ms},{bytes},{}", errors.into_iter().fold(0.0, f64::max));
    }
    Ok(())
}

/// The mean milliseconds of a tick, and the mean bytes for each client in a tick.
fn mean_cost(contender: &mut dyn Contender, ticks: u32) -> Outcome<(f64, f64)> {
    let mut total = Cost::default();
    for _ in 0..ticks {
        let Cost { time, bytes } = contender.tick()?;
        total = Cost { time: total.time + time, bytes: total.bytes + bytes };
    }
    Ok((1e3 * total.time.as_secs_f64() / f64::from(ticks), total.bytes as f64 / f64::from(ticks) / CLIENTS as f64))
}
