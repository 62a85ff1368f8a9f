//! Runs games in virtual time and live, and compares their error, feedback and wire bytes.
//!
//! Both drivers get the same seeds, so a replication has the same movement, loss bursts and slow changes of delay in both.
//! The trials are many and short, since a trial's error depends on the phases of its timers, which time does not average out.

use std::collections::BTreeMap;

use crate::support::{Outcome, program, timed};
use crate::table::Table;

const AGREE_WITHIN: f64 = 0.1;
/// Student's t for a 95% interval of 24 replications. With more, it errs on the wide side.
const T_95: f64 = 2.069;
const METRICS: [(&str, &str); 3] =
    [("fidelity", "error"), ("feedback_ms", "feedback"), ("wire_bytes_per_s", "wire bytes")];
const NETWORKS: [(&str, &str); 4] =
    [("low", "low"), ("wifi", "wifi"), ("3g", "3g"), ("10% loss", "Network(delay: Constant(ms: 50), loss: 0.1)")];

struct Game {
    name: &'static str,
    file: &'static str,
    /// The modules to run in place of the file's schemes, if any.
    modules: &'static [&'static str],
    replications: u32,
    /// Live trials mostly sleep. If these are too many at once for the machine, `run` warns of late timers.
    live_jobs: u32,
}

const GAMES: [Game; 5] = [
    Game { name: "Villager", file: "bench/agreement/villager.ron", modules: &[], replications: 96, live_jobs: 192 },
    Game {
        name: "Arena",
        file: "experiments/arena/arena.ron",
        modules: &["arena=ClientPrediction", "arena=Rollback", "arena=LocalLag", "arena=Lockstep", "arena=Pessimistic"],
        replications: 24,
        live_jobs: 32,
    },
    Game { name: "Trade", file: "experiments/trade/trade.ron", modules: &[], replications: 24, live_jobs: 56 },
    Game { name: "List", file: "experiments/list/list.ron", modules: &["Transform"], replications: 24, live_jobs: 32 },
    Game { name: "Avatars", file: "bench/agreement/masters.ron", modules: &[], replications: 24, live_jobs: 40 },
];

/// By scheme and then by metric, the value of each replication in which it is defined.
type Samples = BTreeMap<String, BTreeMap<String, BTreeMap<u32, f64>>>;

pub fn run(table: &mut Table) -> Outcome<()> {
    for game in &GAMES {
        for (network_name, network) in NETWORKS {
            let simulated = measure(game, network, &[])?;
            let live = match measure(game, network, &["--live", &format!("--jobs={}", game.live_jobs)]) {
                Ok(live) => live,
                Err(error) => {
                    table.judge(format!("{}, {network_name}", game.name), error, "No failure", false);
                    continue;
                }
            };
            for (scheme, simulated) in &simulated {
                let live = live.get(scheme).ok_or("a scheme has no live results")?;
                let gaps = METRICS.iter().filter_map(|(metric, name)| {
                    Some((name, Gap::between(simulated.get(*metric)?, live.get(*metric)?)?))
                });
                let gaps = Vec::from_iter(gaps);
                let measured = Vec::from_iter(gaps.iter().map(|(name, gap)| format!("{name} {gap}"))).join("; ");
                let is_met = !gaps.is_empty() && gaps.iter().all(|(_, gap)| gap.is_within(AGREE_WITHIN));
                let target = format!("Within {}%", 100.0 * AGREE_WITHIN);
                table.judge(format!("{}, `{scheme}`, {network_name}", game.name), measured, target, is_met);
            }
        }
    }
    Ok(())
}

fn measure(game: &Game, network: &str, flags: &[&str]) -> Outcome<Samples> {
    let out = tempfile::tempdir()?;
    let mut command = program();
    command.args(["run", game.file, "--no-plots", "--warmup-s=3", "--duration-s=11", "--network", network]);
    command
        .arg(format!("--replications={}", game.replications))
        .args(game.modules.iter().map(|it| format!("--cccm={it}")));
    timed(command.args(flags).arg("--out").arg(out.path()))?;
    let mut samples = Samples::new();
    // The arena has a second connector, whose module is the same in every scheme.
    let mut first_connector = None;
    for row in csv::Reader::from_path(out.path().join("replications.csv"))?.into_records() {
        let row = row?;
        let [scheme, _, connector, metric, replication, value] = Vec::from_iter(&row)[..] else {
            return Err("replications.csv has other columns".into());
        };
        if first_connector.get_or_insert_with(|| connector.to_owned()) == connector
            && let (Ok(replication), Ok(value)) = (replication.parse(), value.parse())
        {
            samples.entry(scheme.into()).or_default().entry(metric.into()).or_default().insert(replication, value);
        }
    }
    Ok(samples)
}

/// How a metric's live mean differs from its simulated mean.
struct Gap {
    simulated: f64,
    live: f64,
    /// Half the width of the 95% interval of the paired differences.
    margin: f64,
}

impl Gap {
    fn between(simulated: &BTreeMap<u32, f64>, live: &BTreeMap<u32, f64>) -> Option<Self> {
        let pairs =
            Vec::from_iter(simulated.iter().filter_map(|(replication, it)| Some((*it, *live.get(replication)?))));
        let count = Some(pairs.len() as f64).filter(|count| *count > 1.0)?;
        let simulated = pairs.iter().map(|pair| pair.0).sum::<f64>() / count;
        let live = pairs.iter().map(|pair| pair.1).sum::<f64>() / count;
        let squares: f64 = pairs.iter().map(|pair| (pair.1 - pair.0 - (live - simulated)).powi(2)).sum();
        Some(Self { simulated, live, margin: T_95 * (squares / (count - 1.0) / count).sqrt() })
    }

    fn is_within(&self, share: f64) -> bool {
        (self.live - self.simulated).abs() <= share * self.simulated.abs()
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { simulated, live, margin } = self;
        if *simulated == 0.0 {
            return write!(f, "{live:.2} against 0");
        }
        let (gap, margin) = (100.0 * (live - simulated) / simulated, 100.0 * margin / simulated);
        write!(f, "{live:.2} against {simulated:.2} ({gap:+.0}% ± {margin:.0}%)")
    }
}
