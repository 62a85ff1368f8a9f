//! Shows the past, between states that have arrived.

mod playhead;
mod reel;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityMut, FieldId, NonNegative, Problem, Time, WorkspaceId};
use serde::{Deserialize, Serialize};

use crate::motion::Space;
use crate::{Cccm, Follower, Tracks, Tunable, Update};
use playhead::Playhead;
use reel::{Key, Reel, Style};

/// Shows each entity as it was a little while ago.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub(crate) struct Interpolation {
    /// How far behind the owner it is shown, latency included. By default that adapts to the network.
    delay_ms: Option<NonNegative>,
    curve: Curve,
    /// How long it is extrapolated when no later state has arrived.
    max_ms: NonNegative,
}

/// The way from one position to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Curve {
    Linear,
    /// A cubic that has the entity's velocity at both ends.
    Hermite,
}

impl Default for Interpolation {
    fn default() -> Self {
        Self { delay_ms: None, curve: Curve::Linear, max_ms: NonNegative::clamped(250.0) }
    }
}

#[typetag::serde]
impl Cccm for Interpolation {
    fn check(&self, _: &Terms) -> Result<(), Problem> {
        Problem::unless_within("delay_ms", self.delay_ms.map_or(0.0, NonNegative::get), 0.0..=playhead::LONGEST.ms())
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        vec![
            ("delay_ms", Tunable::Number(10.0..=1000.0)),
            ("curve", Tunable::OneOf(&["Linear", "Hermite"])),
            ("max_ms", Tunable::Number(50.0..=2000.0)),
        ]
    }

    fn follower(&self, terms: &Terms) -> Option<Tracks> {
        let (schema, reach) = (&terms.schema, Time::from_ms(self.max_ms.get()));
        let styles = schema.fields().iter().zip((0..).map(FieldId)).map(|(declared, field)| {
            let (space, is_position) = (Space::of(&declared.kind), Some(field) == schema.position());
            let is_channel = is_position || space == Some(Space::Round);
            let reach = if is_channel { reach } else { Time::ZERO };
            let has_velocity = is_position && schema.velocity().is_some();
            Style {
                space,
                reach,
                has_velocity,
                sets_pace: is_channel || schema.position().or(schema.orientation()).is_none(),
                is_cubic: is_position && self.curve == Curve::Hermite,
                interval: terms.interval,
            }
        });
        Some(Tracks::new(Projector {
            styles: styles.collect(),
            delay: self.delay_ms.map(|ms| Time::from_ms(ms.get())),
            interval: terms.interval,
            sent: Time::MIN,
            transit: Time::ZERO,
            has_one_clock: schema.rules().is_some(),
            playheads: BTreeMap::new(),
        }))
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::from_ms(self.delay_ms.map_or(playhead::LONGEST.ms(), NonNegative::get) + self.max_ms.get()))
    }
}

struct Projector {
    /// One for each field.
    styles: Vec<Style>,
    delay: Option<Time>,
    interval: Time,
    /// When the newest message was sent, and how long it took.
    sent: Time,
    transit: Time,
    /// Whether rules move all entities together, whoever owns them.
    has_one_clock: bool,
    /// One owner's entities are shown at one time, so that they keep their places among each other.
    playheads: BTreeMap<Option<WorkspaceId>, Weak<RefCell<Playhead>>>,
}

struct Film {
    playhead: Rc<RefCell<Playhead>>,
    /// One for each field.
    reels: Vec<Reel>,
    /// When its first state was sent.
    announced: Time,
}

impl Projector {
    fn playhead(&mut self, update: &Update<'_>) -> Rc<RefCell<Playhead>> {
        let owner = Some(update.state.id().owner()).filter(|_| !self.has_one_clock);
        self.playheads.get(&owner).and_then(Weak::upgrade).unwrap_or_else(|| {
            let guess = self.transit + self.interval + Time::from_nanos(self.interval.nanos() / 4);
            let playhead = Rc::new(RefCell::new(Playhead::new(self.delay.unwrap_or(guess), update.arrived)));
            if self.playheads.len().is_power_of_two() {
                self.playheads.retain(|_, playhead| playhead.strong_count() > 0);
            }
            self.playheads.insert(owner, Rc::downgrade(&playhead));
            playhead
        })
    }

    fn splice(&self, film: &mut Film, update: &Update<'_>, is_cut: bool) {
        let shown = film.playhead.borrow().shown(update.arrived);
        // The busiest field sets the pace. One that is written now and then would ask for a buffer as long as its gaps.
        let mut awaited = None;
        for ((reel, style), field) in film.reels.iter_mut().zip(&self.styles).zip((0..).map(FieldId)) {
            let key = key(update, field, is_cut);
            awaited = awaited.max(reel.awaited_since(key.at, style));
            reel.take(key, style, shown);
        }
        // A spawn comes as two states. If both were held up, the second must not pass for proof that the link is slow.
        let repeats_a_false_start = self.sent == film.announced && self.transit > playhead::FALSE_START;
        if let Some(since) = awaited.filter(|_| self.delay.is_none() && !repeats_a_false_start) {
            film.playhead.borrow_mut().needed(update.arrived - since, update.arrived);
        }
    }
}

fn key(update: &Update<'_>, field: FieldId, is_cut: bool) -> Key {
    Key { at: update.written_of(field), value: update.state.get(field), rate: update.velocity(), is_cut }
}

impl Follower for Projector {
    type Track = Option<Film>;
    const SHOWS_PAST: bool = true;

    fn hear(&mut self, sent: Time, arrived: Time) {
        self.sent = sent;
        self.transit = (arrived - sent).max(Time::ZERO);
    }

    fn start(&mut self, update: &Update<'_>) -> Self::Track {
        let reels =
            self.styles.iter().zip((0..).map(FieldId)).map(|(style, it)| Reel::new(key(update, it, false), style));
        let reels = reels.collect();
        Some(Film { playhead: self.playhead(update), reels, announced: self.sent })
    }

    fn update(&mut self, film: &mut Self::Track, update: &Update<'_>) {
        film.iter_mut().for_each(|film| self.splice(film, update, false));
    }

    fn teleport(&mut self, film: &mut Self::Track, update: &Update<'_>) {
        film.iter_mut().for_each(|film| self.splice(film, update, true));
    }

    fn shown_time(&self, film: &Self::Track, now: Time) -> Time {
        film.as_ref().map_or(now, |film| film.playhead.borrow().shown(now))
    }

    fn moment(&self, now: Time, sent: Time, _: Time) -> Time {
        self.playheads.values().find_map(Weak::upgrade).map_or(sent, |playhead| playhead.borrow().shown(now))
    }

    fn show(&self, film: &Self::Track, now: Time, entity: &mut EntityMut<'_>) {
        let Some(Film { playhead, reels, .. }) = film else { return };
        let shown = playhead.borrow().shown(now);
        for ((reel, style), field) in reels.iter().zip(&self.styles).zip((0..).map(FieldId)) {
            entity.set(field, &reel.at(shown, style));
        }
    }
}
