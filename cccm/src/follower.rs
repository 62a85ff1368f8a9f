use plugsync_workspace_model::{DVec3, Entity, EntityMut, FieldId, Time};

/// A scheme that only decides how to show entities which someone else moves.
///
/// It sees decoded states and time, never bytes or peers. [`Following`](crate::Following) does the rest.
pub trait Follower: 'static {
    /// What the scheme remembers about one entity. The default value is a placeholder, and is never shown or updated.
    type Track: Default + 'static;

    /// Whether the scheme shows the past, as interpolation does. If so, it must implement
    /// [`shown_time`](Self::shown_time).
    ///
    /// Such a scheme is also sent each entity's first and last states. Entities appear, teleport and disappear when the
    /// shown time reaches those events.
    const SHOWS_PAST: bool = false;

    /// Called for each message, before the states in it are handled.
    fn hear(&mut self, _sent: Time, _arrived: Time) {}

    /// Starts the track of a new entity.
    fn start(&mut self, update: &Update<'_>) -> Self::Track;

    /// Handles a newer state. By default, a new position or velocity restarts the track.
    ///
    /// When an entity is no longer being written, this is called one last time, with an unchanged state.
    #[inline]
    fn update(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        if update.moved {
            *track = self.start(update);
        }
    }

    /// Handles a state that was reached by a teleport. By default, it restarts the track.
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
    /// Lag compensation rewinds to this moment, and a verdict is held until this moment reaches its operation. By
    /// default it is `sent` plus the time since the message arrived.
    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        sent + (now - arrived)
    }
}

/// A received state of one entity.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Update<'a> {
    /// The newest value of each field.
    pub state: Entity<'a>,
    /// When the master wrote the position, or the first field of a type without one.
    pub written: Time,
    /// When the update arrived, which is now.
    pub arrived: Time,
    /// Whether the position or the velocity is among the fields that are new.
    pub moved: bool,
    pub(crate) position: &'a DVec3,
    pub(crate) velocity: &'a DVec3,
    /// The write times, by field and row, and this entity's row.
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

/// The follower that shows the newest state as it is.
pub(crate) struct NewestState;

impl Follower for NewestState {
    type Track = ();

    fn start(&mut self, _: &Update<'_>) {}

    fn show(&self, (): &(), _: Time, _: &mut EntityMut<'_>) {}

    fn moment(&self, _: Time, sent: Time, _: Time) -> Time {
        sent
    }
}
