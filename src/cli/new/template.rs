//! The two files of a new study, with a `$slot` for each part that a user's own files change.

use std::collections::BTreeMap;
use std::path::Path;

use plugsync_workspace_model::Problem;

use super::output::NewFiles;

const FILES: [(&str, &str); 2] =
    [("experiment.ron", include_str!("experiment.ron")), ("architecture.ron", include_str!("architecture.ron"))];

/// The speed of the demo's walkers.
pub(super) const DEMO_SPEED: f64 = 100.0;
/// The 99th percentile of the delay in ms on the demo's worse network, and that network's loss.
pub(super) const DEMO_NETWORK: (f64, f64) = (200.0, 0.02);
pub(super) const DEMO_FIELDS: &str = r#""position": Position, "velocity": Velocity"#;
const DEMO: [(&str, &str); 13] = [
    ("entity", "Walker"),
    ("store", "walkers"),
    ("fields", DEMO_FIELDS),
    ("about_behaviour", r#"To replay your own game's movement instead: Recording(file: "movement.csv")"#),
    ("behaviour", "RandomWaypoints(count: 8, area: (500, 500), speed: 100)"),
    ("about_duration", ""),
    ("duration_s", "60"),
    ("warmup_s", "5"),
    ("about_threshold", ""),
    ("warp_threshold", "5"),
    ("schemes", r#""optimized-seldom": {"walkers": OptimizedPredictive, "walkers.interval_ms": 250},"#),
    (
        "networks",
        r#""good": Network(delay: Normal(mean_ms: 20, sd_ms: 3)),
        "poor": Network(delay: LogNormal(median_ms: 100, sigma: 0.3), loss: 0.02),"#,
    ),
    ("requirements", ""),
];

pub(super) struct Template(BTreeMap<&'static str, String>);

impl Template {
    pub(super) fn for_demo(folder: &Path) -> Self {
        let name = folder.file_name().and_then(|name| name.to_str());
        let name = name.filter(|name| Problem::unless_printable(name).is_ok()).unwrap_or("demo");
        Self(DEMO.into_iter().map(|(slot, text)| (slot, text.into())).chain([("name", format!("{name:?}"))]).collect())
    }

    pub(super) fn set(&mut self, slot: &'static str, text: impl ToString) {
        self.0.insert(slot, text.to_string());
    }

    pub(super) fn get(&self, slot: &str) -> &str {
        self.0.get(slot).map_or("", String::as_str)
    }

    /// Each file's name and text. The slots are filled in one pass, so that a `$` in a user's text is not taken for a
    /// slot.
    pub(super) fn files(&self) -> NewFiles {
        Vec::from(FILES.map(|(name, template)| {
            let mut pieces = template.split('$');
            let mut text = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_lowercase() || letter == '_');
                text.extend([self.get(&piece[..piece.len() - rest.len()]), rest]);
            }
            (name, text)
        }))
    }
}
