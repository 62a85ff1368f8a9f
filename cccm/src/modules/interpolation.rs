//! Shows the past, between states that have arrived.

mod buffer;
mod playhead;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem;
use std::rc::{Rc, Weak};

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityId, EntityMut, FieldId, NonNegative, Problem, Time, WorkspaceId};
use serde::{Deserialize, Serialize};

use crate::motion::ValueSpace;
use crate::{Cccm, Follower, Tracks, Tunable, Update};
use buffer::{FieldBuffer, FieldInterpolation, Keyframe};
use playhead::Playhead;

/// Shows each entity as it was a little while ago.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub(super) struct Interpolation {
    /// How far behind its owner an entity is shown, latency included. By default the delay adapts to the network.
    delay_ms: Option<NonNegative>,
    curve: Curve,
    /// How long an entity is extrapolated when no later state has arrived.
    max_ms: NonNegative,
}

/// The path from one position to the next.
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
        Problem::unless_within("delay_ms", self.delay_ms.map_or(0.0, NonNegative::get), 0.0..=playhead::MAX_DELAY.ms())
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        vec![
            ("delay_ms", Tunable::Number(10.0..=1000.0)),
            ("curve", Tunable::OneOf(&["Linear", "Hermite"])),
            ("max_ms", Tunable::Number(50.0..=2000.0)),
        ]
    }

    fn follower(&self, terms: &Terms) -> Option<Tracks> {
        let schema = &terms.schema;
        let max_extrapolation = Time::from_ms(self.max_ms.get());
        let per_field = schema.fields().iter().zip((0..).map(FieldId)).map(|(declared, field)| {
            let space = ValueSpace::of(&declared.kind);
            let is_position = Some(field) == schema.position();
            let is_channel = is_position || space == Some(ValueSpace::Angular);
            let max_extrapolation = if is_channel { max_extrapolation } else { Time::ZERO };
            let has_velocity = is_position && schema.velocity().is_some();
            FieldInterpolation {
                space,
                max_extrapolation,
                has_velocity,
                sets_delay: is_channel || schema.position().or(schema.orientation()).is_none(),
                is_cubic: is_position && self.curve == Curve::Hermite,
                interval: terms.interval,
            }
        });
        Some(Tracks::new(Interpolator {
            per_field: per_field.collect(),
            frame_fields: [schema.parent(), schema.position(), schema.velocity(), schema.orientation()],
            delay: self.delay_ms.map(|ms| Time::from_ms(ms.get())),
            interval: terms.interval,
            sent: Time::MIN,
            transit: Time::ZERO,
            has_one_clock: schema.rules().is_some(),
            playheads: BTreeMap::new(),
        }))
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::from_ms(self.delay_ms.map_or(playhead::MAX_DELAY.ms(), NonNegative::get) + self.max_ms.get()))
    }
}

struct Interpolator {
    /// One for each field.
    per_field: Vec<FieldInterpolation>,
    /// The parent, and the fields that are in the parent's frame.
    frame_fields: [Option<FieldId>; 4],
    delay: Option<Time>,
    interval: Time,
    /// When the newest message was sent, and how long it took to arrive.
    sent: Time,
    transit: Time,
    /// Whether rules move all entities together, whoever owns them.
    has_one_clock: bool,
    /// One owner's entities share a playhead, so that they keep their relative positions.
    playheads: BTreeMap<Option<WorkspaceId>, Weak<RefCell<Playhead>>>,
}

struct InterpolationTrack {
    playhead: Rc<RefCell<Playhead>>,
    /// One for each field.
    buffers: Vec<FieldBuffer>,
    /// When the entity's first state was sent.
    first_sent: Time,
    /// The parent in the newest state.
    parent: Option<EntityId>,
}

impl Interpolator {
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

    fn add_state(&self, track: &mut InterpolationTrack, update: &Update<'_>, is_teleport: bool) {
        let shown = track.playhead.borrow().shown(update.arrived);
        // A new parent and the pose in its frame must be shown from the same moment, whenever each was last written.
        let has_new_parent = is_teleport && mem::replace(&mut track.parent, update.state.parent()) != track.parent;
        let frame_fields = self.frame_fields.iter().flatten().filter(|_| has_new_parent);
        let new_frame_at = frame_fields.map(|field| update.written_of(*field)).max();
        // The most often written field sets the delay. A field that is written rarely would ask for a buffer as long as
        // its gaps.
        let mut awaited = None;
        for ((buffer, settings), field) in track.buffers.iter_mut().zip(&self.per_field).zip((0..).map(FieldId)) {
            let mut key = key(update, field, is_teleport);
            key.at = new_frame_at.filter(|_| self.frame_fields.contains(&Some(field))).unwrap_or(key.at);
            awaited = awaited.max(buffer.awaited_since(key.at, settings));
            buffer.add(key, settings, shown);
        }
        // A spawn arrives as two states. If both were delayed, the second must not count as evidence that the link is
        // slow.
        let repeats_a_false_start = self.sent == track.first_sent && self.transit > playhead::FALSE_START;
        // Bookkeeping is never drawn, and a seat moves so seldom that waiting for it would make everything else late.
        let sets_delay = self.delay.is_none() && !repeats_a_false_start && update.state.is_in_world();
        if let Some(since) = awaited.filter(|_| sets_delay) {
            track.playhead.borrow_mut().record_needed_delay(update.arrived - since, update.arrived);
        }
    }
}

fn key(update: &Update<'_>, field: FieldId, is_teleport: bool) -> Keyframe {
    Keyframe { at: update.written_of(field), value: update.state.get(field), rate: update.velocity(), is_teleport }
}

impl Follower for Interpolator {
    type Track = Option<InterpolationTrack>;
    const SHOWS_PAST: bool = true;

    fn hear(&mut self, sent: Time, arrived: Time) {
        self.sent = sent;
        self.transit = (arrived - sent).max(Time::ZERO);
    }

    fn start(&mut self, update: &Update<'_>) -> Self::Track {
        let buffers = self
            .per_field
            .iter()
            .zip((0..).map(FieldId))
            .map(|(settings, it)| FieldBuffer::new(key(update, it, false), settings));
        let buffers = buffers.collect();
        Some(InterpolationTrack {
            playhead: self.playhead(update),
            buffers,
            first_sent: self.sent,
            parent: update.state.parent(),
        })
    }

    fn update(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        for track in track.iter_mut() {
            self.add_state(track, update, false);
        }
    }

    fn teleport(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        for track in track.iter_mut() {
            self.add_state(track, update, true);
        }
    }

    fn shown_time(&self, track: &Self::Track, now: Time) -> Time {
        track.as_ref().map_or(now, |track| track.playhead.borrow().shown(now))
    }

    fn moment(&self, now: Time, sent: Time, _: Time) -> Time {
        self.playheads.values().find_map(Weak::upgrade).map_or(sent, |playhead| playhead.borrow().shown(now))
    }

    fn show(&self, track: &Self::Track, now: Time, entity: &mut EntityMut<'_>) {
        let Some(InterpolationTrack { playhead, buffers, .. }) = track else { return };
        let shown = playhead.borrow().shown(now);
        for ((buffer, settings), field) in buffers.iter().zip(&self.per_field).zip((0..).map(FieldId)) {
            entity.set(field, &buffer.at(shown, settings));
        }
    }
}
