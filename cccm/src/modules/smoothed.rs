//! Hides another follower's corrections.

use std::ops::Range;
use std::slice;
use std::sync::Arc;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, News, PlugIn, Positive, Problem, Store, Time, View};
use serde::{Deserialize, Serialize};

use super::dead_reckoning::require_motion;
use crate::module::require_follower;
use crate::motion::Channel;
use crate::tracks::Batch;
use crate::{Cccm, DeadReckoning, Tracks, Tunable};

/// After this many half-lives, a millionth of a correction is left, and that is dropped.
const HALF_LIVES: f64 = 20.0;
/// The time over which a shown velocity is measured.
const GLANCE: Time = Time::from_ms(1.0);

/// Shows what `inner` does, but glides to each correction of a position, an angle or a rotation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct Smoothed {
    inner: PlugIn<dyn Cccm>,
    method: Method,
    /// For `Decay`.
    half_life_ms: Positive,
    /// For `Projective`. By default it is the connector's interval.
    blend_ms: Option<Positive>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Method {
    /// What is left of a correction halves at a steady rate.
    Decay,
    /// Projective velocity blending: the old course gives way to the new, with no jump in velocity either.
    Projective,
}

impl Default for Smoothed {
    fn default() -> Self {
        let inner = PlugIn::new(Box::new(DeadReckoning::default()) as Box<dyn Cccm>);
        Self { inner, method: Method::Decay, half_life_ms: Positive::clamped(200.0), blend_ms: None }
    }
}

#[typetag::serde]
impl Cccm for Smoothed {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        require_follower(&self.inner, terms).map_err(|problem| problem.at("inner"))?;
        if self.blend_ms.is_some() && self.method != Method::Projective {
            let help = "add `method: Projective`, or set `half_life_ms` instead";
            return Err(Problem::new("`blend_ms` is not for the method `Decay`", help).at("blend_ms"));
        }
        require_motion(terms, "Smoothed")
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        let pace = if self.method == Method::Decay { "half_life_ms" } else { "blend_ms" };
        vec![
            ("inner", Tunable::Module),
            ("method", Tunable::OneOf(&["Decay", "Projective"])),
            (pace, Tunable::Number(10.0..=1000.0)),
        ]
    }

    fn follower(&self, terms: &Terms) -> Option<Tracks> {
        let empty = || View::new(Arc::clone(&terms.schema));
        Some(self.inner.follower(terms)?.wrapped(|inner| Smoother {
            inner,
            glide: self.glide(terms),
            channels: Channel::all(&terms.schema),
            corrections: Vec::new(),
            before: [empty(), empty()],
            after: [empty(), empty()],
        }))
    }

    fn stops_within(&self, terms: &Terms) -> Option<Time> {
        Some(self.inner.stops_within(terms)? + Time::from_secs(self.glide(terms).lasts_s))
    }
}

impl Smoothed {
    fn glide(&self, terms: &Terms) -> Glide {
        let lasts_ms = match self.method {
            Method::Decay => self.half_life_ms.get() * HALF_LIVES,
            Method::Projective => self.blend_ms.map_or(terms.interval.ms(), Positive::get),
        };
        Glide { method: self.method, lasts_s: lasts_ms / 1e3 }
    }
}

#[derive(Clone, Copy)]
struct Glide {
    method: Method,
    lasts_s: f64,
}

/// How far what was shown, and its velocity, were from the inner module's at the last update.
#[derive(Clone, Copy, Default)]
struct Correction {
    at: Time,
    offset: DVec3,
    slip: DVec3,
}

impl Glide {
    fn left_of(self, Correction { at, offset, slip }: Correction, now: Time) -> DVec3 {
        let seconds = (now - at).secs();
        match (self.method, 1.0 - seconds / self.lasts_s) {
            (_, ..=0.0) => DVec3::ZERO,
            (Method::Decay, rest) => offset * libm::exp2((rest - 1.0) * HALF_LIVES),
            (Method::Projective, rest) => (offset + slip * (rest * seconds)) * rest,
        }
    }
}

struct Smoother {
    inner: Box<dyn Batch>,
    glide: Glide,
    channels: Vec<Channel>,
    /// For each row, one for each channel. Empty until its first state has been shown.
    corrections: Vec<Vec<Correction>>,
    /// What was shown of the rows that are being updated, and what the inner module shows after: now, and a glance on.
    before: [View; 2],
    after: [View; 2],
}

impl Smoother {
    fn glances(&self) -> &'static [Time] {
        if self.glide.method == Method::Projective { &[Time::ZERO, GLANCE] } else { &[Time::ZERO] }
    }
}

fn look(batch: &dyn Batch, store: &Store, rows: &Range<usize>, now: Time, view: &mut View) {
    view.copy_from(store.view(), slice::from_ref(rows));
    batch.show(now, slice::from_ref(rows), view);
}

impl Batch for Smoother {
    fn push(&mut self) {
        self.inner.push();
        self.corrections.push(Vec::new());
    }

    fn swap(&mut self, one: usize, other: usize) {
        self.inner.swap(one, other);
        self.corrections.swap(one, other);
    }

    fn swap_remove(&mut self, row: usize) {
        self.inner.swap_remove(row);
        self.corrections.swap_remove(row);
    }

    fn hear(&mut self, sent: Time, now: Time) {
        self.inner.hear(sent, now);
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

    fn expect(&mut self, store: &Store, rows: Range<usize>, now: Time) {
        self.inner.expect(store, rows.clone(), now);
        for (place, glance) in self.glances().iter().enumerate() {
            look(&*self.inner, store, &rows, now + *glance, &mut self.before[place]);
            smooth(
                self.glide,
                &self.channels,
                &self.corrections[rows.clone()],
                0,
                now + *glance,
                &mut self.before[place],
            );
        }
    }

    fn update(&mut self, store: &Store, rows: Range<usize>, news: &[News], now: Time) {
        self.inner.update(store, rows.clone(), news, now);
        for (glance, view) in self.glances().iter().zip(&mut self.after) {
            look(&*self.inner, store, &rows, now + *glance, view);
        }
        let last = self.glances().len() - 1;
        for (place, (corrections, news)) in self.corrections[rows].iter_mut().zip(news).enumerate() {
            if corrections.is_empty() || *news == News::Teleported {
                *corrections = vec![Correction::default(); self.channels.len()];
                continue;
            }
            for (correction, Channel { field, space }) in
                corrections.iter_mut().zip(&self.channels).filter(|_| *news > News::Stale)
            {
                let off = |at: usize| {
                    space.step(&self.after[at].entity(place).get(*field), &self.before[at].entity(place).get(*field))
                };
                *correction = Correction { at: now, offset: off(0), slip: (off(last) - off(0)) / GLANCE.secs() };
            }
        }
    }

    fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View) {
        self.inner.show(now, rows, view);
        let mut first = 0;
        for run in rows {
            smooth(self.glide, &self.channels, &self.corrections[run.clone()], first, now, view);
            first += run.len();
        }
    }
}

fn smooth(
    glide: Glide,
    channels: &[Channel],
    corrections: &[Vec<Correction>],
    first: usize,
    now: Time,
    view: &mut View,
) {
    view.adjust(first, corrections, |corrections, entity| {
        corrections.iter().zip(channels).for_each(|(it, channel)| channel.shift(entity, glide.left_of(*it, now)));
    });
}
