use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::{CallError, Footprint, Logic, Outcome, Positive, Problem, Tick, Time, View, WorkspaceId, World, limits};
use crate::{Entity, EntityId, EntityRole};

/// A type-erased [`Logic`] with its tick rate. Modules see its operations only as bytes.
#[derive(Clone)]
pub struct Rulebook {
    pub(crate) logic: Arc<dyn ErasedLogic>,
    period: Time,
    steps: bool,
    transforms: bool,
    blends: bool,
    predicts_whole_world: bool,
    looks_everywhere: bool,
}

impl Rulebook {
    /// `tick_hz` is how often the world steps. It is also the most operations that a player may submit in a second.
    pub fn new<L: Logic>(logic: L, tick_hz: Positive) -> Result<Self, Problem> {
        Problem::unless_within("tick_hz", tick_hz.get(), limits::TICK_HZ)?;
        let period = Time::from_secs(1.0 / tick_hz.get());
        Ok(Self {
            logic: Arc::new(logic),
            period,
            steps: L::STEPS,
            transforms: L::TRANSFORMS,
            blends: L::BLENDS,
            predicts_whole_world: L::PREDICTS_WHOLE_WORLD,
            looks_everywhere: false,
        })
    }

    /// Declares whether the step looks for entities at any distance, as one does that replaces what it cannot find. A
    /// cluster then refuses a `border`, and keeps the whole world on every server.
    #[must_use]
    pub fn looking_everywhere(self, looks_everywhere: bool) -> Self {
        Self { looks_everywhere, ..self }
    }

    /// Whether the step may need an entity at any distance.
    #[doc(hidden)]
    pub fn looks_everywhere(&self) -> bool {
        self.looks_everywhere
    }

    /// The logic, if its type is `L`.
    pub fn logic<L: Logic>(&self) -> Option<Arc<L>> {
        (Arc::clone(&self.logic) as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// The length of a tick.
    pub fn period(&self) -> Time {
        self.period
    }

    /// The last tick that is due by `time`. For a duration, this is the number of whole ticks in it.
    pub fn tick_at(&self, time: Time) -> Tick {
        (time.nanos().max(0) / self.period.nanos()).unsigned_abs()
    }

    /// When a tick is due.
    pub fn time_of(&self, tick: Tick) -> Time {
        Time::from_nanos(i64::try_from(tick).unwrap_or(i64::MAX).saturating_mul(self.period.nanos()))
    }

    /// Whether the world advances in each tick. See [`Logic::STEPS`].
    pub fn steps(&self) -> bool {
        self.steps
    }

    /// Whether operations can be transformed. See [`Logic::TRANSFORMS`].
    pub fn transforms(&self) -> bool {
        self.transforms
    }

    /// Whether what is shown is blended between ticks. See [`Logic::BLENDS`].
    pub fn blends(&self) -> bool {
        self.blends
    }

    /// Whether a step must never find an entity missing.
    #[doc(hidden)]
    pub fn needs_whole_world(&self) -> bool {
        self.predicts_whole_world
    }

    /// See [`Logic::predicted_by`].
    pub fn predicted_by(&self, player: WorkspaceId, world: &View) -> Vec<EntityId> {
        self.logic.predicted_by(player, world)
    }

    /// The entities that a player's corrections carry besides its own.
    #[doc(hidden)]
    pub fn corrected_for(&self, player: WorkspaceId, world: &View) -> Vec<EntityId> {
        let mut ids = self.predicted_by(player, world);
        if self.predicts_whole_world {
            ids.extend(world.entities().filter(|entity| entity.is_in_world()).map(Entity::id));
        }
        ids
    }

    /// Checks that the bytes encode an operation of these rules, and returns its footprint. `None` means the whole
    /// world.
    pub fn touches(&self, operation: &[u8]) -> Result<Option<Footprint>, CallError> {
        self.logic.touches(operation).ok_or(CallError::BadOperation)
    }

    /// See [`Logic::transform`]. If either operation cannot be decoded, `operation` is returned unchanged.
    pub fn transform(&self, operation: &[u8], other: &[u8], wins_ties: bool) -> Vec<u8> {
        self.logic.transform(operation, other, wins_ties).unwrap_or_else(|| operation.into())
    }

    /// See [`Logic::violations`].
    pub fn violations(&self, world: &View) -> usize {
        self.logic.violations(world)
    }
}

impl fmt::Debug for Rulebook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rulebook").field("period", &self.period).field("steps", &self.steps).finish_non_exhaustive()
    }
}

/// [`Logic`] with its operations as bytes. A method that decodes an operation returns `None` if the bytes are invalid.
pub(crate) trait ErasedLogic: Any + Send + Sync {
    fn start(&self, world: &mut World<'_>);
    fn apply(&self, operation: &[u8], player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome>;
    fn step(&self, world: &mut World<'_>);
    fn leave(&self, player: WorkspaceId, world: &mut World<'_>);
    fn pause(&self, player: WorkspaceId, world: &mut World<'_>);
    fn touches(&self, operation: &[u8]) -> Option<Option<Footprint>>;
    fn transform(&self, operation: &[u8], other: &[u8], wins_ties: bool) -> Option<Vec<u8>>;
    fn violations(&self, world: &View) -> usize;
    fn predicted_by(&self, player: WorkspaceId, world: &View) -> Vec<EntityId>;
    fn role(&self, entity: Entity<'_>) -> EntityRole;
    fn named_values(&self, world: &View) -> Vec<(String, String)>;
}

impl<L: Logic> ErasedLogic for L {
    fn start(&self, world: &mut World<'_>) {
        Logic::start(self, world);
    }

    fn apply(&self, operation: &[u8], player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        Logic::apply(self, &decode::<L>(operation)?, player, world)
    }

    fn step(&self, world: &mut World<'_>) {
        Logic::step(self, world);
    }

    fn leave(&self, player: WorkspaceId, world: &mut World<'_>) {
        Logic::leave(self, player, world);
    }

    fn pause(&self, player: WorkspaceId, world: &mut World<'_>) {
        Logic::pause(self, player, world);
    }

    fn touches(&self, operation: &[u8]) -> Option<Option<Footprint>> {
        Some(Logic::touches(self, &decode::<L>(operation)?))
    }

    fn transform(&self, operation: &[u8], other: &[u8], wins_ties: bool) -> Option<Vec<u8>> {
        postcard::to_stdvec(&Logic::transform(self, decode::<L>(operation)?, &decode::<L>(other)?, wins_ties)).ok()
    }

    fn violations(&self, world: &View) -> usize {
        Logic::violations(self, world)
    }

    fn predicted_by(&self, player: WorkspaceId, world: &View) -> Vec<EntityId> {
        Logic::predicted_by(self, player, world)
    }

    fn role(&self, entity: Entity<'_>) -> EntityRole {
        Logic::role(self, entity)
    }

    fn named_values(&self, world: &View) -> Vec<(String, String)> {
        Logic::named_values(self, world)
    }
}

fn decode<L: Logic>(bytes: &[u8]) -> Option<L::Operation> {
    let decoded = (bytes.len() <= limits::OPERATION_BYTES).then(|| postcard::take_from_bytes(bytes).ok())?;
    decoded.filter(|(_, rest)| rest.is_empty()).map(|(operation, _)| operation)
}
