//! The `(events)` rows. Events are part of the world, so they reach a player under any module, and roll back with it.
//!
//! A row has the number of its first event, and then each event's tick and bytes.

use plugsync_workspace_model::{Tick, Time, World};

use crate::place::Place;
use crate::rows::{EVENTS, EntityRow, WorldRows};

/// A row takes new events for this long, or until it has this many bytes. Each change sends the whole row again.
const ROW_SPAN: Time = Time::from_ms(500.0);
const ROW_BYTES: usize = 512;
/// Events are kept through the longest outage that a player survives with the default time-out.
pub(crate) const RETENTION: Time = Time::from_secs(10.0);

#[derive(Clone, Copy)]
pub(crate) struct LoggedEvent<'a> {
    pub(crate) number: u64,
    pub(crate) tick: Tick,
    pub(crate) bytes: &'a [u8],
}

pub(crate) fn ticks_in(time: Time, period: Time) -> Tick {
    (time.nanos() / period.nanos().max(1)).unsigned_abs().max(1)
}

impl<'a> EntityRow<'a> {
    fn logged_events(&self) -> impl Iterator<Item = LoggedEvent<'a>> + use<'a> {
        let (first, mut rest) = postcard::take_from_bytes::<u64>(self.bytes).unwrap_or_default();
        (first..u64::MAX).map_while(move |number| {
            let (tick, bytes);
            ((tick, bytes), rest) = postcard::take_from_bytes(rest).ok()?;
            Some(LoggedEvent { number, tick, bytes })
        })
    }

    /// How many ticks before `tick` the row's first event was.
    fn age(&self, tick: Tick) -> Tick {
        self.logged_events().next().map_or(Tick::MAX, |first| tick.saturating_sub(first.tick))
    }

    /// Whether a prediction from `tick` on may still add to this row of events, or have to match its events.
    pub(crate) fn is_recent(&self, tick: Tick, period: Time) -> bool {
        self.age(tick) <= 2 * ticks_in(ROW_SPAN, period)
    }
}

impl<'a> WorldRows<'a> {
    /// The events that are kept, oldest first.
    pub(crate) fn logged_events(&self) -> impl Iterator<Item = LoggedEvent<'a>> {
        self.events.iter().flat_map(EntityRow::logged_events)
    }

    /// Logs the events of the step that is being run, and drops old ones.
    pub(crate) fn log_events(&self, events: &[Vec<u8>], world: &mut World<'_>) {
        let (tick, period) = (world.tick(), world.period());
        for row in self.events.iter().take_while(|row| row.age(tick) > ticks_in(RETENTION + ROW_SPAN, period)) {
            world.despawn(row.entity.id());
        }
        let mut open = self.events.last().filter(|row| row.age(tick) < ticks_in(ROW_SPAN, period));
        let mut numbered = events.iter().zip(self.clock.events..).peekable();
        while let Some((_, first)) = numbered.peek() {
            let old = open.take().filter(|row| row.bytes.len() < ROW_BYTES);
            let mut bytes = old.map_or_else(|| postcard::to_stdvec(first).unwrap_or_default(), |row| row.bytes.into());
            while let Some((event, _)) = numbered.next_if(|_| bytes.len() < ROW_BYTES) {
                bytes = postcard::to_extend(&(tick, event), bytes).unwrap_or_default();
            }
            let id = old.map_or_else(|| world.spawn(), |row| row.entity.id());
            self.columns.write_state((id, old), (EVENTS, Place::default()), &bytes, world);
        }
    }
}
