use plugsync_workspace_model::{DVec3, Entity, EntityMut, FieldId, Time};

/// A scheme that only decides how to show entities which someone else moves.
///
/// It sees decoded states and time, never bytes or peers. [`Following`](crate::Following) does the rest.
pub trait Follower: 'static {
    /// What the scheme remembers about one entity. The default only holds a place, and is never shown or updated.
    type Track: Default + 'static;

    /// Whether the scheme shows the past, as interpolation does. It must then give [`shown_time`](Self::shown_time).
    ///
    /// It is sent each entity's first and last states too. Entities appear, teleport and go when that time gets there.
    const SHOWS_PAST: bool = false;

    /// Learns of a message, before the states in it.
    fn hear(&mut self, _sent: Time, _arrived: Time) {}

    /// Starts on an entity that is new.
    fn start(&mut self, update: &Update<'_>) -> Self::Track;

    /// Takes in a newer state. By default, a new position or velocity starts the track afresh.
    ///
    /// Once an entity is no longer written, this is called once more, with nothing new.
    #[inline]
    fn update(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        if update.moved {
            *track = self.start(update);
        }
    }

    /// Takes in a state that was reached by a teleport. By default, it starts the track afresh.
    fn teleport(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        *track = self.start(update);
    }

    /// Turns `entity`, which holds the newest state, into what is shown at `now`.
    fn show(&self, track: &Self::Track, now: Time, entity: &mut EntityMut<'_>);

    /// For a scheme that [shows the past](Self::SHOWS_PAST): the moment at which it shows this entity at `now`.
    fn shown_time(&self, _track: &Self::Track, now: Time) -> Time {
        now
    }

    /// The moment of the master's world that is shown at `now`, given when the newest message was sent and arrived.
    ///
    /// Lag compensation goes back to it, and a verdict waits for it. By default it runs on from that message.
    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        sent + (now - arrived)
    }
}

/// News of one entity.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Update<'a> {
    /// The newest value of each field.
    pub state: Entity<'a>,
    /// When the master wrote the position, or the first field of a type without one.
    pub written: Time,
    /// When the news arrived, which is now.
    pub arrived: Time,
    /// Whether the position or the velocity is among the fields that are new.
    pub moved: bool,
    pub(crate) position: &'a DVec3,
    pub(crate) velocity: &'a DVec3,
    /// For each field, a time for each row; and the entity's row.
    pub(crate) times: (&'a [Vec<Time>], usize),
}

impl Update<'_> {
    /// When the master wrote a field, which must be of this entity's type.
    pub fn written_of(&self, field: FieldId) -> Time {
        self.times.0[field.0][self.times.1]
    }

    /// The newest position, or the origin for a type without one.
    #[inline]
    pub fn position(&self) -> DVec3 {
        *self.position
    }

    /// The newest velocity, or zero for a type without one.
    #[inline]
    pub fn velocity(&self) -> DVec3 {
        *self.velocity
    }
}
