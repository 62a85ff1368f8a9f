//! Writes the experiment that stands for a measured game, and loads it as a study.

use std::collections::BTreeMap;
use std::path::Path;

use plugsync_testbed::Trial;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};
use plugsync_workspace_model::files::read_file;
use plugsync_workspace_model::{Problem, Time, limits};

use super::alternatives::{Alternatives, MODULES};
use super::{GameLogs, MEASURED, METRICS_OF_LINKS, METRICS_OF_LOGS, MOVEMENT_FILE, MeasuredGame};
use crate::files::InputFiles;
use crate::grid::STRESS_TRIAL;
use crate::load::load_tree;
use crate::requirements::{RequirementBound, WORST_READER};
use crate::{Overrides, Study};

/// How a game is measured.
pub struct Measurement {
    /// How many clients each run has.
    pub clients: usize,
    /// The networks, and the values of the experiment's own fields. Without a network, nothing is simulated.
    pub overrides: Overrides,
    /// Bounds on the game's metrics, by their names.
    pub requirements: Vec<(String, RequirementBound)>,
    /// The game's wire bytes a second, if no proxy has counted them.
    pub wire_bytes_per_s: Option<f64>,
}

/// One run that a study needs the logs of.
pub struct PlannedRun {
    /// Such as `4g-2`. It can be a file's name.
    pub name: String,
    /// Its network, its seed and its length.
    pub trial: Trial,
    /// How much of its start is not measured.
    pub warmup: Time,
    key: (usize, usize),
}

impl Study {
    /// The runs of the first scheme, in the order in which [`Measurement::study`] takes their logs.
    pub fn planned_runs(&self) -> Vec<PlannedRun> {
        let mut runs = Vec::new();
        for case in self.grid.cases().iter().filter(|case| case.scheme.of == 0) {
            for replication in (0..case.params.replications).chain(case.is_stressed().then_some(STRESS_TRIAL)) {
                let number = if replication == STRESS_TRIAL { "stress".into() } else { (replication + 1).to_string() };
                runs.push(PlannedRun {
                    name: format!("{}-{}-{number}", case.network.of + 1, crate::slug(self.networks()[case.network.of])),
                    trial: case.trial(replication),
                    warmup: Time::from_secs(case.params.warmup_s),
                    key: (case.network.of, replication),
                });
            }
        }
        runs
    }
}

impl Measurement {
    /// The study without any logs. It cannot run, but it checks the flags, and says which runs are needed.
    pub fn outline(&self) -> Result<Study, Diagnostics> {
        let known = || METRICS_OF_LOGS.iter().chain(&METRICS_OF_LINKS);
        for (index, (subject, _)) in self.requirements.iter().enumerate() {
            if self.requirements[..index].iter().any(|(earlier, _)| earlier == subject) {
                return Err(Diagnostic::new(format!("`{subject}` has two bounds"), "give each metric one").into());
            }
            let metric = subject.strip_prefix(WORST_READER).unwrap_or(subject);
            if !known().any(|name| *name == metric) {
                return Err(Diagnostic::from(Problem::unknown("metric that logs can give", metric, known())).into());
            }
        }
        self.load(None, None)
    }

    /// The study of the logs of each of the outline's [planned runs](Study::planned_runs).
    pub fn study(&self, logs: Vec<GameLogs>) -> Result<Study, Diagnostics> {
        let outline = self.outline()?;
        let planned = outline.planned_runs();
        let rates = logs.iter().filter_map(GameLogs::link_rates).flatten();
        let counted = rates.fold((0.0, 0.0), |(bytes, links), it| (bytes + it.bytes, links + 1.0));
        let budget = self.wire_bytes_per_s.or((counted.1 > 0.0).then(|| counted.0 / counted.1));
        let fit = |(budget, (logs, run)): (f64, (&GameLogs, &PlannedRun))| {
            Alternatives::fit(logs, &run.trial, budget, outline.experiment.warp_threshold.get())
        };
        let alternatives = budget.zip(logs.iter().zip(&planned).next()).map(fit).transpose()?;
        let mut study = self.load(logs.first(), alternatives.as_ref())?;
        study.warnings.extend(logs.iter().take(1).flat_map(|logs| logs.warnings.iter().cloned()));
        // Running the experiment again can only simulate, so the scheme of the logs is not written to it.
        let mut schemes = study.resolved.get(&["schemes"]).cloned().unwrap_or_else(|| Tree::map([]));
        schemes.retain(|scheme| scheme.key() != Some(MEASURED));
        study.resolved.insert("schemes", schemes);
        let runs = BTreeMap::from_iter(planned.into_iter().map(|run| run.key).zip(logs));
        Ok(Study { measured: Some(MeasuredGame { runs, alternatives }), ..study })
    }

    fn load(&self, logs: Option<&GameLogs>, alternatives: Option<&Alternatives>) -> Result<Study, Diagnostics> {
        let architecture = architecture(self.clients, logs, alternatives.map(|it| (it, MODULES[0])));
        let schemes = alternatives.iter().flat_map(|_| MODULES).map(|it| format!(r#", "{it}": {{"game": {it}}}"#));
        let requirements = self.requirements.iter().map(|(metric, bound)| format!("{metric:?}: {bound:?}, "));
        let text = format!(
            r#"Experiment(
    name: "{MEASURED}",
    architecture: {architecture},
    max_replications: 1,
    schemes: {{"{MEASURED}": {{}}{}}},
    networks: {{"as logged": "none"}},
    metrics: [LagMs, PathError],
    requirements: {{"game": {{{}}}}},
)"#,
            String::from_iter(schemes),
            String::from_iter(requirements),
        );
        let movement = alternatives.and(logs).map(GameLogs::true_movement_csv);
        let inputs = InputFiles::reading(move |path| {
            movement.clone().filter(|_| path.ends_with(MOVEMENT_FILE)).map_or_else(|| read_file(path), Ok)
        });
        let tree = Tree::parse(&Source::inline("the measurement", &text))?;
        Ok(Study { variant: None, ..load_tree(Path::new(""), tree, &self.overrides, inputs)? })
    }
}

/// A server that replays the logged truth under a module, if one is given, and clients that watch at the logged rate.
pub(super) fn architecture(clients: usize, logs: Option<&GameLogs>, scheme: Option<(&Alternatives, &str)>) -> String {
    // Before the logs are read, a requirement on the orientation must be allowed.
    let sample = logs.and_then(|logs| logs.truth.first_sample());
    let (has_angle, has_rotation) = sample.map_or((true, false), |it| (it.angle.is_some(), it.rotation.is_some()));
    let (mut fields, mut parameters) = (String::new(), String::new());
    if has_angle {
        fields += r#", "angle": Angle"#;
        parameters += r#", angle: "angle""#;
    }
    if has_rotation {
        fields += r#", "rotation": Rotation"#;
        parameters += r#", rotation: ["qx", "qy", "qz", "qw"]"#;
    }
    let (behaviour, sending) = match logs.zip(scheme) {
        Some((GameLogs { truth, .. }, (alternatives, module))) => {
            parameters.extend(truth.teleport_speed.map(|speed| format!(", teleport_speed: {speed:e}")));
            let recording = format!("file: {MOVEMENT_FILE:?}, keep_repeats: true, max_gap_s: {}", truth.max_gap_s);
            (format!("Recording({recording}{parameters})"), format!("cccm: {module}, {}", alternatives.attributes()))
        }
        None => ("External".into(), "cccm: NonPredictive, interval_ms: 100".into()),
    };
    let rate_hz = |step: Option<Time>| {
        let rate_hz = step.map_or(60.0, |step| (10.0 / step.secs()).round() / 10.0);
        rate_hz.clamp(*limits::RATE_HZ.start(), *limits::RATE_HZ.end())
    };
    let tick_hz = rate_hz(logs.map(|logs| logs.truth.step));
    let frame_hz = rate_hz(logs.and_then(|logs| logs.views.first()).map(|view| view.step));
    format!(
        r#"Architecture(
    name: "game",
    types: {{"Body": Type(fields: {{"position": Position, "velocity": Velocity{fields}}})}},
    workspaces: {{
        "server": Workspace(components: {{
            "game": Actor(behaviour: {behaviour}, rate_hz: {tick_hz}), "bodies": Store(of: "Body"),
        }}),
        "client": Workspace(count: {clients}, components: {{
            "game": Actor(behaviour: Viewer, rate_hz: {frame_hz}), "bodies": Store(of: "Body"),
        }}),
    }},
    connectors: [
        Call(from: "server.game", to: "server.bodies"),
        Call(from: "client.game", to: "client.bodies"),
        Sync(name: "game", stores: ["server.bodies", "client.bodies"], authority: "server.bodies", {sending}),
    ],
)"#
    )
}
