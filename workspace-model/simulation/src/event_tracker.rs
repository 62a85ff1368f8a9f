//! Tells a player of each event once as predicted, and then once as confirmed or cancelled.

use plugsync_workspace_model::{Tick, Time};

use crate::event_log::{LoggedEvent, RETENTION, ticks_in};
use crate::{Decoder, State, WorldRows};

/// A rollback may move an event by this long, and it is still the same event.
const MAX_SHIFT: Time = Time::from_ms(250.0);

/// Names an event from its prediction until it is confirmed or cancelled. It is local to one player.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(u64);

/// How certain an event is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventStatus {
    /// The shown world has reached it.
    Predicted,
    /// The server's world has it too.
    Confirmed,
    /// The server's world has passed it by.
    Cancelled,
}

/// Compares the events of the shown world with those of the confirmed one.
#[derive(Default)]
pub struct EventTracker {
    /// The number of the next event to confirm. `None` before the first frame.
    next: Option<u64>,
    /// Every event up to this tick has been confirmed.
    confirmed_through: Tick,
    /// The reported events that are unconfirmed, or so recent that a prediction may still show them.
    known: Vec<KnownEvent>,
    last_id: u64,
}

struct KnownEvent {
    id: EventId,
    tick: Tick,
    bytes: Vec<u8>,
    is_confirmed: bool,
    /// Whether an event of this frame's shown world has been matched with it.
    is_matched: bool,
}

impl EventTracker {
    /// Calls `report` for each change since the last frame. Events from before the first frame are not reported.
    pub fn update<E: State + PartialEq>(
        &mut self,
        (shown, confirmed): (&WorldRows<'_>, &WorldRows<'_>),
        period: Time,
        mut report: impl FnMut(EventStatus, EventId, E),
    ) {
        let mut report = |status, event: &KnownEvent| {
            if let Some(decoded) = Decoder::from_bytes(&event.bytes) {
                report(status, event.id, decoded);
            }
        };
        let max_shift = ticks_in(MAX_SHIFT, period);
        self.confirm::<E>(shown.tick(), confirmed, period, &mut report);
        let horizon = self.confirmed_through.saturating_sub(max_shift);
        for event in self.known.extract_if(.., |event| event.tick < horizon).filter(|event| !event.is_confirmed) {
            report(EventStatus::Cancelled, &event);
        }

        for event in &mut self.known {
            event.is_matched = false;
        }
        let mut unmatched = Vec::from_iter(shown.logged_events().filter(|event| event.tick >= horizon));
        // Events that have kept their ticks are matched first, so that a moved one cannot take the place of its like.
        for shift in [0, max_shift] {
            unmatched.retain(|event| {
                let Some(known) = self.nearest::<E>(*event, shift, |known| !known.is_matched) else { return true };
                known.is_matched = true;
                if !known.is_confirmed {
                    known.tick = event.tick;
                }
                false
            });
        }
        for event in unmatched {
            if event.tick > self.confirmed_through {
                report(EventStatus::Predicted, self.add(event));
            }
        }
    }

    /// Reports the confirmed events that the shown world has reached.
    fn confirm<E: State + PartialEq>(
        &mut self,
        shown_tick: Tick,
        confirmed: &WorldRows<'_>,
        period: Time,
        report: &mut impl FnMut(EventStatus, &KnownEvent),
    ) {
        let mut next = self.next.unwrap_or_else(|| {
            let unshown = confirmed.logged_events().filter(|event| event.tick > shown_tick);
            unshown.map(|event| event.number).min().unwrap_or(confirmed.clock.events)
        });
        let is_gap_lost = self.next.is_some()
            && confirmed.tick().saturating_sub(self.confirmed_through) > ticks_in(RETENTION, period);
        let mut through = confirmed.tick().min(shown_tick);
        let mut is_waiting = false;
        for event in confirmed.logged_events() {
            if event.number < next {
                continue;
            } else if event.number > next && !is_gap_lost {
                break;
            } else if event.tick > shown_tick {
                is_waiting = true;
                break;
            }
            next = event.number + 1;
            through = through.max(event.tick);
            if self.nearest::<E>(event, ticks_in(MAX_SHIFT, period), |known| !known.is_confirmed).is_none() {
                report(EventStatus::Predicted, self.add(event));
            }
            if let Some(known) = self.nearest::<E>(event, Tick::MAX, |known| !known.is_confirmed) {
                (known.is_confirmed, known.tick, known.bytes) = (true, event.tick, event.bytes.into());
                report(EventStatus::Confirmed, known);
            }
        }
        if is_gap_lost && !is_waiting {
            next = next.max(confirmed.clock.events);
        }
        if is_waiting || next >= confirmed.clock.events {
            self.confirmed_through = self.confirmed_through.max(through);
        }
        self.next = Some(next);
    }

    /// The known event that equals `event` and is nearest to it in time, within `max_shift` ticks.
    fn nearest<E: State + PartialEq>(
        &mut self,
        event: LoggedEvent<'_>,
        max_shift: Tick,
        is_free: impl Fn(&KnownEvent) -> bool,
    ) -> Option<&mut KnownEvent> {
        let decode = |bytes: &[u8]| Decoder::from_bytes::<E>(bytes);
        let near = self.known.iter_mut().filter(|known| is_free(known) && known.tick.abs_diff(event.tick) <= max_shift);
        let equal = near.filter(|known| known.bytes == event.bytes || decode(&known.bytes) == decode(event.bytes));
        equal.min_by_key(|known| known.tick.abs_diff(event.tick))
    }

    fn add(&mut self, LoggedEvent { tick, bytes, .. }: LoggedEvent<'_>) -> &KnownEvent {
        self.last_id += 1;
        let id = EventId(self.last_id);
        self.known.push_mut(KnownEvent { id, tick, bytes: bytes.into(), is_confirmed: false, is_matched: true })
    }
}

impl From<EventId> for u64 {
    fn from(id: EventId) -> Self {
        id.0
    }
}
