//! Smooths over another module's corrections.

use std::ops::Range;
use std::slice;
use std::sync::Arc;

use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use plugsync_workspace_model::{News, PlugIn, Positive, Problem, Store, Time, View};
use serde::{Deserialize, Serialize};

use super::dead_reckoning::{DeadReckoning, require_motion};
use crate::module::start_following;
use crate::motion::{ErrorDecay, HALF_LIVES, Method, MotionChannel, TickSmoother, VisualError};
use crate::tracks::DynTracks;
use crate::{Cccm, Replica, Seat, Tracks, Tunable};

/// The time step over which a shown velocity is measured.
const VELOCITY_STEP: Time = Time::from_ms(1.0);

/// Shows what `inner` does, but glides to each correction of a position, an angle or a rotation. Over a
/// module that shows whole ticks, it also blends between them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct Smoothed {
    inner: PlugIn<dyn Cccm>,
    method: Method,
    /// The half-life of a correction, for `Decay`. By default it is 200, or 100 over a module that predicts ticks.
    half_life_ms: Option<Positive>,
    /// The blend time, for `Projective`. By default it is the connector's interval.
    blend_ms: Option<Positive>,
}

impl Default for Smoothed {
    fn default() -> Self {
        let inner = PlugIn::new(Box::new(DeadReckoning::default()) as Box<dyn Cccm>);
        Self { inner, method: Method::Decay, half_life_ms: None, blend_ms: None }
    }
}

#[typetag::serde]
impl Cccm for Smoothed {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        self.inner.check(terms).map_err(|problem| problem.at("inner"))?;
        if self.inner.follower(terms).is_none() && !self.inner.shows_whole_ticks() {
            let message =
                format!("{} is no follower and predicts no ticks, so it cannot be smoothed", self.inner.typetag_name());
            return Err(Problem::new(message, "use it by itself, or name one such as `Interpolation`").at("inner"));
        }
        if self.blend_ms.is_some() && self.method != Method::Projective {
            let help = "add `method: Projective`, or set `half_life_ms` instead";
            return Err(Problem::new("`blend_ms` is not for the method `Decay`", help).at("blend_ms"));
        }
        require_motion(terms, "Smoothed")
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        let parameter = if self.method == Method::Decay { "half_life_ms" } else { "blend_ms" };
        vec![
            ("inner", Tunable::Module),
            ("method", Tunable::OneOf(&["Decay", "Projective"])),
            (parameter, Tunable::Number(10.0..=1000.0)),
        ]
    }

    fn follower(&self, terms: &Terms) -> Option<Tracks> {
        let empty = || View::new(Arc::clone(&terms.schema));
        Some(self.inner.follower(terms)?.wrapped(|inner| Smoother {
            inner,
            decay: self.decay(terms),
            channels: MotionChannel::all(&terms.schema),
            errors: Vec::new(),
            before: [empty(), empty()],
            after: [empty(), empty()],
        }))
    }

    fn takes_operations(&self, terms: &Terms) -> bool {
        self.inner.takes_operations(terms)
    }

    fn sends_by_following(&self, terms: &Terms) -> bool {
        self.inner.sends_by_following(terms)
    }

    fn obstacle_to(&self, attribute: SendingAttribute, terms: &Terms) -> Option<&'static str> {
        self.inner.obstacle_to(attribute, terms)
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        if self.inner.shows_whole_ticks() {
            TickSmoother::wrap(self.inner.start(terms, seat), Some(self.decay(terms)), terms, seat)
        } else {
            start_following(self, terms, seat)
        }
    }

    fn stops_within(&self, terms: &Terms) -> Option<Time> {
        Some(self.inner.stops_within(terms)? + Time::from_secs(self.decay(terms).duration_s))
    }
}

impl Smoothed {
    fn decay(&self, terms: &Terms) -> ErrorDecay {
        // Players act on what is shown, and their input then applies to the predicted world, so the two must stay close.
        let default_half_life_ms = if self.inner.shows_whole_ticks() { 100.0 } else { 200.0 };
        let duration_ms = match self.method {
            Method::Decay => self.half_life_ms.map_or(default_half_life_ms, Positive::get) * HALF_LIVES,
            Method::Projective => self.blend_ms.map_or(terms.interval.ms(), Positive::get),
        };
        ErrorDecay { method: self.method, duration_s: duration_ms / 1e3 }
    }
}

struct Smoother {
    inner: Box<dyn DynTracks>,
    decay: ErrorDecay,
    channels: Vec<MotionChannel>,
    /// For each row, an error for each channel. A row's list is empty until its first state has arrived.
    errors: Vec<Vec<VisualError>>,
    /// The rows that are being updated, as shown before the update and as the inner module shows them after it. Each is
    /// sampled now and `VELOCITY_STEP` later.
    before: [View; 2],
    after: [View; 2],
}

impl Smoother {
    fn sample_offsets(&self) -> &'static [Time] {
        if self.decay.method == Method::Projective { &[Time::ZERO, VELOCITY_STEP] } else { &[Time::ZERO] }
    }
}

fn show_rows(tracks: &dyn DynTracks, store: &Store, rows: &Range<usize>, now: Time, view: &mut View) {
    view.copy_from(store.view(), slice::from_ref(rows));
    tracks.show(now, slice::from_ref(rows), view);
}

impl DynTracks for Smoother {
    fn push(&mut self) {
        self.inner.push();
        self.errors.push(Vec::new());
    }

    fn swap(&mut self, one: usize, other: usize) {
        self.inner.swap(one, other);
        self.errors.swap(one, other);
    }

    fn swap_remove(&mut self, row: usize) {
        self.inner.swap_remove(row);
        self.errors.swap_remove(row);
    }

    fn on_message(&mut self, sent: Time, now: Time) {
        self.inner.on_message(sent, now);
    }

    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        self.inner.moment(now, sent, arrived)
    }

    fn shows_past(&self) -> bool {
        self.inner.shows_past()
    }

    fn shown_time(&self, row: usize, now: Time) -> Option<Time> {
        self.inner.shown_time(row, now)
    }

    fn before_update(&mut self, store: &Store, rows: Range<usize>, now: Time) {
        self.inner.before_update(store, rows.clone(), now);
        for (index, ahead) in self.sample_offsets().iter().enumerate() {
            show_rows(&*self.inner, store, &rows, now + *ahead, &mut self.before[index]);
            smooth(self.decay, &self.channels, &self.errors[rows.clone()], 0, now + *ahead, &mut self.before[index]);
        }
    }

    fn update(&mut self, store: &Store, rows: Range<usize>, news: &[News], now: Time) {
        self.inner.update(store, rows.clone(), news, now);
        for (ahead, view) in self.sample_offsets().iter().zip(&mut self.after) {
            show_rows(&*self.inner, store, &rows, now + *ahead, view);
        }
        let last = self.sample_offsets().len() - 1;
        for (index, (errors, news)) in self.errors[rows].iter_mut().zip(news).enumerate() {
            if errors.is_empty() || *news == News::Teleported {
                *errors = vec![VisualError::default(); self.channels.len()];
                continue;
            }
            for (error, MotionChannel { field, space }) in
                errors.iter_mut().zip(&self.channels).filter(|_| *news > News::Stale)
            {
                let off = |at: usize| {
                    space.step(&self.after[at].entity(index).get(*field), &self.before[at].entity(index).get(*field))
                };
                *error = VisualError {
                    at: now,
                    offset: off(0),
                    velocity_offset: (off(last) - off(0)) / VELOCITY_STEP.secs(),
                };
            }
        }
    }

    fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View) {
        self.inner.show(now, rows, view);
        let mut first = 0;
        for run in rows {
            smooth(self.decay, &self.channels, &self.errors[run.clone()], first, now, view);
            first += run.len();
        }
    }
}

fn smooth(
    decay: ErrorDecay,
    channels: &[MotionChannel],
    errors: &[Vec<VisualError>],
    first: usize,
    now: Time,
    view: &mut View,
) {
    view.adjust(first, errors, |errors, entity| {
        for (it, channel) in errors.iter().zip(channels) {
            channel.shift(entity, decay.remaining(*it, now));
        }
    });
}
