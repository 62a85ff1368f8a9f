//! Runs `plugsync measure` on one game under each library of `libraries/`, as black boxes. It needs Node.js, and Godot 3
//! as `godot3-server`.

use std::path::Path;
use std::process::Command;

use crate::support::{Outcome, program, timed};
use crate::table::Table;

const FOLDER: &str = "bench/libraries";
const NETWORKS: [&str; 3] = ["wifi", "4g", "3g"];
const METRICS: [(&str, usize); 4] = [("lag_ms", 0), ("path_error", 2), ("jumps_hz", 2), ("wire_bytes_per_s", 0)];
const SENDING_LESS: &str = r#"deltas: true, quantize: {"position": 0.01, "velocity": 1}"#;

struct Contender {
    name: String,
    /// The commands up to their arguments.
    server: String,
    client: String,
    /// A last argument, as one word.
    setting: String,
    is_tcp: bool,
}

fn contenders() -> Vec<Contender> {
    let of_program = |name: &str, program: &str, setting: &str| Contender {
        name: name.into(),
        server: format!("{program} server"),
        client: format!("{program} client"),
        setting: if setting.is_empty() { String::new() } else { format!("'{setting}'") },
        is_tcp: false,
    };
    let rust = |name, program: &str, setting: &str| {
        of_program(name, &format!("{FOLDER}/target/debug/with-{program}"), setting)
    };
    let [server, client] = ["server", "client"].map(|end| format!("node {FOLDER}/colyseus/{end}.js"));
    vec![
        rust("lightyear", "lightyear", "50"),
        rust("bevy_replicon", "replicon", ""),
        of_program("Godot 3", &format!("godot3-server --path {FOLDER}/godot"), ""),
        Contender { server, client, is_tcp: true, ..of_program("Colyseus", "", "") },
        rust("plugsync, `Interpolation`", "plugsync", &format!("Interpolation, {SENDING_LESS}")),
        rust(
            "plugsync, `Interpolation(delay_ms: 150)`",
            "plugsync",
            &format!("Interpolation(delay_ms: 150), {SENDING_LESS}"),
        ),
        rust(
            "plugsync for Bevy, `ClientPrediction`",
            "plugsync-bevy",
            "Smoothed(inner: ClientPrediction), deltas: true",
        ),
        rust("ggrs", "ggrs", ""),
        rust("plugsync, by default", "plugsync", ""),
    ]
}

pub fn run(table: &mut Table) -> Outcome<()> {
    timed(
        Command::new(env!("CARGO")).args(["build", "--quiet", "--locked", "--target-dir=target"]).current_dir(FOLDER),
    )?;
    timed(Command::new("npm").args(["ci", "--silent"]).current_dir(Path::new(FOLDER).join("colyseus")))?;
    for Contender { name, server, client, setting, is_tcp } in contenders() {
        let (out, mut command) = (tempfile::tempdir()?, program());
        command.args([
            "measure",
            "--own=0",
            "--warp-threshold=5",
            "--duration-s=30",
            "--replications=6",
            "--jobs=7",
            "--no-plots",
        ]);
        command.arg(format!("--server={server} {{port}} {{log}} {{seed}} {setting}"));
        command.arg(format!("--client={client} {{address}} {{log}} {{seed}} {setting}"));
        command.args(NETWORKS.map(|network| format!("--network={network}"))).args(is_tcp.then_some("--tcp"));
        timed(command.arg("--out").arg(out.path()))?;
        let rows =
            csv::Reader::from_path(out.path().join("summary.csv"))?.into_records().collect::<Result<Vec<_>, _>>()?;
        for network in NETWORKS {
            let figure = |(metric, decimals): (&str, usize)| -> Outcome<String> {
                let row = rows.iter().find(|row| [&row[0], &row[1], &row[3]] == ["measured", network, metric]);
                let row = row.ok_or_else(|| format!("{name} has no {metric}"))?;
                let [mean, low, high]: [f64; 3] = [row[4].parse()?, row[5].parse()?, row[6].parse()?];
                Ok(format!("{mean:.decimals$} ± {:.decimals$}", (high - mean).max(mean - low)))
            };
            let figures = METRICS.into_iter().map(figure).collect::<Outcome<Vec<_>>>()?;
            table.note(format!("{name} on `{network}`: lateness, path error, jumps, bytes"), figures.join(", "));
        }
    }
    Ok(())
}
