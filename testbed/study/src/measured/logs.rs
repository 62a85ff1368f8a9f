//! One run's logs, put on one clock.

use plugsync_recordings::{Movement, Track, quantile};
use plugsync_workspace_model::Time;
use plugsync_workspace_model::document::Diagnostic;

use super::true_movement::TrueMovement;
use super::view_log::ViewLog;
use crate::formatting::{figure, listed};

/// The truth is followed from this long before the first frame, so that a late picture has a past to be compared with.
const LEAD_IN: Time = Time::from_secs(1.0);
/// Logs whose ends are this close have ended together. A process that is killed loses what it had not flushed.
const MAX_GAP_BETWEEN_ENDS: Time = Time::from_secs(2.0);
/// The longest time that logs may cover.
const MAX_SPAN_S: f64 = 1e6;
/// The typical step between samples is taken from this many.
const MAX_STEPS: usize = 100_000;

/// A movement file that has been read.
#[derive(Debug)]
pub struct MovementLog {
    /// What messages call the file.
    pub name: String,
    /// Its content.
    pub movement: Movement,
}

/// The server's log of where entities were.
pub struct TruthLog {
    /// The file.
    pub log: MovementLog,
    /// After a longer gap in its samples, an entity has been despawned.
    pub max_gap_s: f64,
    /// A move that is faster than this is a teleport.
    pub teleport_speed: Option<f64>,
}

/// A client's log of where it drew entities.
pub struct ClientLog {
    /// The file.
    pub log: MovementLog,
    /// What is added to its times, to put them on the server's clock.
    pub offset: Time,
    /// The id of the client's own entity, which no metric covers.
    pub own: Option<String>,
    /// The time from one refresh of its screen to the next, if that is fixed and known.
    pub frame: Option<Time>,
    /// What its link carried, if that is known.
    pub link: Option<LinkRates>,
}

/// What a client's link carried in a second, in both directions.
#[derive(Debug, Clone, Copy)]
pub struct LinkRates {
    /// With all headers.
    pub bytes: f64,
    /// The packets that those bytes were in.
    pub packets: f64,
    /// The further packets that a full queue dropped.
    pub dropped: f64,
}

/// The logs of one run of a game.
#[derive(Debug)]
pub struct GameLogs {
    pub(super) truth: TrueMovement,
    pub(super) views: Vec<ViewLog>,
    /// When the last of the clients stops being measured.
    pub(super) end: Time,
    pub(super) warnings: Vec<String>,
    early_end: Option<String>,
}

/// Converts a file's times to those of the trial.
#[derive(Debug, Clone, Copy)]
pub(super) struct LogClock {
    /// The trial's time of the file's earliest sample.
    start: Time,
}

impl LogClock {
    pub(super) fn time(self, seconds: f64) -> Time {
        self.start + Time::from_secs(seconds)
    }
}

impl MovementLog {
    /// The median time between two samples of an entity.
    pub(super) fn step(&self) -> Time {
        let steps = self.movement.tracks.iter().flat_map(|it| it.times_s().zip(it.times_s().skip(1)));
        let thinned = steps.step_by(self.movement.samples().div_ceil(MAX_STEPS).max(1));
        Time::from_secs(quantile(thinned.map(|(from, to)| to - from), 0.5).unwrap_or(1.0))
    }

    fn ids(&self) -> String {
        listed(&Vec::from_iter(self.movement.tracks.iter().map(Track::id).map(|id| format!("`{id}`"))))
    }

    fn check_clock(&self) -> Result<(), Diagnostic> {
        if !self.movement.round_starts_s.is_empty() {
            let message = format!("{}: its clock restarts, so it cannot be set against another log", self.name);
            return Err(Diagnostic::new(message, "log Unix times, and start a new file for each run"));
        }
        if self.movement.duration_s() > MAX_SPAN_S {
            let message = format!("{}: it covers more than the limit of {MAX_SPAN_S} s", self.name);
            return Err(Diagnostic::new(message, "if its times are not in seconds, give `--time-unit`"));
        }
        Ok(())
    }
}

impl GameLogs {
    /// Checks that each client's log can be set against the server's, for longer than the `warmup`.
    pub fn align(truth: TruthLog, clients: Vec<ClientLog>, warmup: Time) -> Result<Self, Diagnostic> {
        truth.log.check_clock()?;
        let starts = clients.iter().map(|client| start_of(client, &truth.log)).collect::<Result<Vec<_>, _>>()?;
        let zero = (starts.iter().copied().min().unwrap_or_default() - LEAD_IN).max(Time::ZERO);
        let truth = TrueMovement::new(truth, LogClock { start: Time::ZERO - zero });
        let (mut views, mut warnings, mut early_end) = (Vec::new(), Vec::new(), None);
        for (client, start) in clients.into_iter().zip(starts) {
            let clock = LogClock { start: start - zero };
            let ends =
                [(clock.time(client.log.movement.duration_s()), &client.log.name), (truth.end(), &truth.log.name)];
            let [(first, early), (last, late)] = if ends[0] < ends[1] { ends } else { [ends[1], ends[0]] };
            if last - first > MAX_GAP_BETWEEN_ENDS {
                early_end = Some(format!("{early} ends {} s before {late}", figure((last - first).secs())));
            }
            let view = ViewLog::new(client, clock, &truth);
            check_ids(&view, &truth, &mut warnings)?;
            if view.end <= warmup || view.frames.len() < 2 {
                let message = format!(
                    "{} and {} have nothing in common after the warm-up of {} s",
                    view.log.name,
                    truth.log.name,
                    figure(warmup.secs())
                );
                return Err(Diagnostic::new(message, "log for longer, or lower `--warmup-s`"));
            }
            views.push(view);
        }
        warnings.extend(early_end.iter().map(|which| format!("{which}, and that time is not scored")));
        Ok(Self { end: views.iter().map(|view| view.end).max().unwrap_or_default(), truth, views, warnings, early_end })
    }

    /// Says which log ends well before another, if one does.
    pub fn early_end(&self) -> Option<&str> {
        self.early_end.as_deref()
    }

    /// The length of the trial that the logs amount to, with the warm-up.
    pub fn duration(&self) -> Time {
        self.end
    }

    pub(super) fn link_rates(&self) -> Option<Vec<LinkRates>> {
        self.views.iter().map(|view| view.link).collect()
    }

    pub(super) fn true_movement_csv(&self) -> Vec<u8> {
        self.truth.to_csv(self.end)
    }
}

/// When a client's log starts, counted from the start of the server's. It is an error if the two do not overlap.
fn start_of(client: &ClientLog, truth: &MovementLog) -> Result<Time, Diagnostic> {
    client.log.check_clock()?;
    let start_ns = client.log.movement.start_ns - truth.movement.start_ns + i128::from(client.offset.nanos());
    let start_s = start_ns as f64 / 1e9;
    let (late_s, early_s) = (start_s - truth.movement.duration_s(), -start_s - client.log.movement.duration_s());
    let apart = match (late_s, early_s) {
        (0.0.., _) => format!("starts {} s after {} ends", figure(late_s), truth.name),
        (_, 0.0..) => format!("ends {} s before {} starts", figure(early_s), truth.name),
        _ => return Ok(Time::from_nanos(start_ns as i64)),
    };
    let help =
        "use logs of one run, with Unix times or another clock that they share; `--offset-ms` corrects a view's clock";
    Err(Diagnostic::new(format!("the logs do not overlap in time: {} {apart}", client.log.name), help))
}

fn check_ids(view: &ViewLog, truth: &TrueMovement, warnings: &mut Vec<String>) -> Result<(), Diagnostic> {
    let (name, truth_name) = (&view.log.name, &truth.log.name);
    if view.true_tracks.iter().all(Option::is_none) {
        let message =
            format!("the logs share no ids: {name} has {}, and {truth_name} has {}", view.log.ids(), truth.log.ids());
        return Err(Diagnostic::new(
            message,
            "log each entity's network id at both ends, or name its column with `--id`",
        ));
    }
    if let Some(own) = view.own_id.as_ref().filter(|_| view.own_track.is_none()) {
        let message = format!("{truth_name} has no entity `{own}`, but {}", truth.log.ids());
        return Err(Diagnostic::new(message, "give `--own` the id of the client's own entity"));
    }
    let quoted = |track: &Track| format!("`{}`", track.id());
    let unknown = view.log.movement.tracks.iter().zip(&view.true_tracks).filter(|(_, it)| it.is_none());
    let unknown = Vec::from_iter(unknown.map(|(track, _)| quoted(track)));
    if !unknown.is_empty() {
        warnings
            .push(format!("{name} has {}, which {truth_name} lacks; that counts towards `missing`", listed(&unknown)));
    }
    // An entity that appears just before the end has had no time to arrive.
    let span = view.frames.first().map_or(Time::ZERO, |(start, _)| *start)..view.end - LEAD_IN;
    let seen = view.true_tracks.iter().chain([&view.own_track]).flatten();
    let unseen = Vec::from_iter(truth.tracks_besides(seen, span).map(quoted));
    if !unseen.is_empty() {
        warnings.push(format!(
            "{name} never shows {}, which counts towards `missing`; name a client's own entity with `--own`",
            listed(&unseen)
        ));
    }
    Ok(())
}
