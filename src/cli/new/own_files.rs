//! Fits a new study to the user's recording and ping.

use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_recordings::{LatencyOptions, Movement, MovementOptions, TimeUnit, read_latency, read_movement};
use plugsync_study::relative_path;
use plugsync_workspace_model::document::{Diagnostic, Tree};
use serde::Serialize;

use super::figures::oldest_update_s;
use super::requirements::SuggestedRequirements;
use super::template::{DEMO_FIELDS, DEMO_NETWORK, DEMO_SPEED, Template};
use crate::cli::data_files::{DataFile, LatencyFlags, MovementFlags};
use crate::cli::survey::{RecordingSurvey, WARP_S, rounded};

/// A warm-up that is long enough for modules to get their first updates, on any network that is fit for a game.
const WARMUP_S: f64 = 2.0;
/// A shorter recording gets a warning. Each repeat of a recording has new entities, which take a round trip to show.
const SHORT_S: f64 = 5.0;
/// Starts a further line of a comment in the RON.
const COMMENT_BREAK: &str = "\n    // ";

#[derive(Args)]
pub(super) struct OwnFiles {
    /// Your game's movement, to replay in place of made-up walkers
    #[arg(long, value_name = "FILE")]
    recording: Option<PathBuf>,
    /// Your players' network, in place of made-up ones: the output of ping, or a table or list of round trips
    #[arg(long, value_name = "FILE")]
    ping: Option<PathBuf>,
    #[command(flatten)]
    movement: MovementFlags,
    #[command(flatten)]
    latency: LatencyFlags,
    /// As `--time`, for the latencies
    #[arg(long, value_name = "COLUMN")]
    ping_time: Option<String>,
    /// As `--time-unit`, for the latencies
    #[arg(long, value_name = "UNIT")]
    ping_time_unit: Option<TimeUnit>,
    /// As `--header`, for the latencies
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    ping_header: Option<Vec<String>>,
}

impl OwnFiles {
    pub(super) fn are_given(&self) -> bool {
        self.recording.is_some() || self.ping.is_some()
    }

    /// Fills the template from the user's files. Returns the requirements to suggest, if any file is given.
    pub(super) fn fill(
        self,
        template: &mut Template,
        folder: &Path,
    ) -> Result<Option<SuggestedRequirements>, Diagnostic> {
        let (are_given, movement) = (self.are_given(), self.movement.options());
        let (time, time_unit, header) = (self.ping_time, self.ping_time_unit, self.ping_header);
        let latency = LatencyOptions { time, time_unit, header, ..self.latency.options() };
        let (delay_ms, loss) = match &self.ping {
            Some(file) => fit_network(template, file, &latency, folder)?,
            None => refuse_unused(&latency, "--ping").map(|()| DEMO_NETWORK)?,
        };
        let age_s = oldest_update_s(delay_ms, loss);
        let (reach, warp_threshold) = match &self.recording {
            Some(file) => fit_movement(template, file, &movement, folder, age_s)?,
            None => refuse_unused(&movement, "--recording").map(|()| (DEMO_SPEED * age_s, DEMO_SPEED * WARP_S))?,
        };
        if are_given {
            let schemes = [("adaptive", "Adaptive"), ("interpolation", "Interpolation")];
            let schemes = schemes.map(|(name, module)| format!("{name:?}: {{{:?}: {module}}},", template.get("store")));
            template.set("schemes", schemes.join("\n        "));
        }
        Ok(are_given.then(|| SuggestedRequirements::suggested(reach, age_s, warp_threshold)))
    }
}

/// Fills in the template's network. Returns the 99th percentile of the one-way delay, and the loss.
fn fit_network(
    template: &mut Template,
    path: &Path,
    options: &LatencyOptions,
    folder: &Path,
) -> Result<(f64, f64), Diagnostic> {
    let file = DataFile::open(path, "ping-")?;
    let latency = read_latency(&file.bytes, options).map_err(|error| file.refuse(error))?;
    file.warn(&latency.warnings);
    let (samples, lost, median) = (latency.samples(), latency.lost, rounded(latency.round_trip_ms(0.5)));
    let trace = format!("Trace(file: {:?}{})", relative_path(folder, path), parameters(options)?);
    let mut about = format!("Samples: {samples}. Lost: {lost}. Median round trip: {median} ms.");
    if let Some(longest_s) = latency.outages.iter().map(|span| rounded(span.end - span.start)).reduce(f64::max) {
        about += &format!(" Outages, which are replayed: {}, of up to {longest_s} s.", latency.outages.len());
    }
    template.set("networks", format!("// {about}\n        \"measured\": Network(delay: {trace}),"));
    Ok((latency.round_trip_ms(0.99) / 2.0, latency.one_way_loss()))
}

/// Fills in the template's movement. Returns how far entities move in `age_s`, and the warp threshold.
fn fit_movement(
    template: &mut Template,
    path: &Path,
    options: &MovementOptions,
    folder: &Path,
    age_s: f64,
) -> Result<(f64, f64), Diagnostic> {
    let file = DataFile::open(path, "")?;
    let mut movement = read_movement(&file.bytes, options).map_err(|error| file.refuse(error))?;
    let oriented = movement.options_with_orientation(&file.bytes);
    let options = oriented.as_ref().unwrap_or(options);
    file.warn(&movement.warnings);
    let mut about = describe(&movement, oriented.is_some());
    movement.drop_stale_samples();
    let survey = RecordingSurvey::of(&movement).ok_or_else(|| {
        let help = "check with `plugsync inspect` that the right columns are read, and name others with its flags";
        Diagnostic::new(format!("{}: no entity moves from one sample to the next", path.display()), help)
    })?;
    if movement.duration_s() < SHORT_S {
        let duration_s = rounded(movement.duration_s());
        file.warn(&[format!("it lasts only {duration_s} s, so a trial mostly measures how entities come and go")]);
    }
    let RecordingSurvey { max_gap_s, teleport_speed, speed, stretch_s, .. } = &survey;

    let measured = [("max_gap_s", max_gap_s), ("teleport_speed", teleport_speed)];
    let measured =
        String::from_iter(measured.iter().filter_map(|&(name, value)| Some(format!(", {name}: {}", (*value)?))));
    template.set(
        "behaviour",
        format!("Recording(file: {:?}{}{measured})", relative_path(folder, path), parameters(options)?),
    );
    about.extend(teleport_speed.map(|_| "A move far faster than the rest is taken for a teleport.".into()));
    template.set("about_behaviour", about.join("\n            // "));
    let angle = if options.angle.is_some() { r#", "angle": Angle"# } else { "" };
    let rotation = if options.rotation.is_some() { r#", "rotation": Rotation"# } else { "" };
    template.set("fields", format!("{DEMO_FIELDS}{angle}{rotation}"));
    template.set("entity", "Body");
    template.set("store", "bodies");

    let length = format!(
        "The recording lasts {:.1} s. A shorter trial replays its start, and a longer one repeats it.",
        movement.duration_s()
    );
    template.set("about_duration", format!("{COMMENT_BREAK}{length}"));
    template.set("duration_s", stretch_s.end);
    template.set("warmup_s", stretch_s.start + WARMUP_S);
    let (threshold, warp_ms) = (survey.warp_threshold(), WARP_S * 1e3);
    template.set(
        "about_threshold",
        format!(
            "{COMMENT_BREAK}It is the way covered in {warp_ms} ms at the recording's median speed, {} a second.",
            rounded(*speed)
        ),
    );
    template.set("warp_threshold", threshold);
    Ok((survey.reach(age_s).unwrap_or(0.0).max(threshold), threshold))
}

/// What was found in a recording, as sentences.
fn describe(movement: &Movement, is_orientation_found: bool) -> Vec<String> {
    let rounds = 1 + movement.round_starts_s.len();
    let stale =
        "Positions repeat while entities move, so repeats are left out. `keep_repeats: true` replays them as stops.";
    let sentences = [
        Some(format!("Tracks: {}. Samples: {}.", movement.tracks.len(), movement.samples())),
        (rounds > 1).then(|| format!("Its clock restarts, so it is replayed as {rounds} rounds.")),
        movement.has_stale_samples().then(|| stale.into()),
        is_orientation_found.then(|| "The orientation is taken from the columns named here.".into()),
    ];
    sentences.into_iter().flatten().collect()
}

/// The options that differ from their defaults, as RON parameters with a comma before each.
fn parameters<T: Serialize + Default>(options: &T) -> Result<String, Diagnostic> {
    let (chosen, defaults) = (Tree::encode(options)?, Tree::encode(&T::default())?);
    let differing =
        chosen.children().iter().zip(defaults.children()).filter(|(it, default)| it.to_string() != default.to_string());
    Ok(differing.map(|(it, _)| format!(", {}: {it}", it.key().unwrap_or_default())).collect())
}

/// Refuses reading options whose file, named by `flag`, is not given.
fn refuse_unused<T: Serialize + Default>(options: &T, flag: &str) -> Result<(), Diagnostic> {
    match parameters(options)?.strip_prefix(", ") {
        Some(given) => Err(Diagnostic::new(
            format!("`{given}` is given, but no file to read in that way"),
            format!("add `{flag} FILE`"),
        )),
        None => Ok(()),
    }
}
