use plugsync_workspace_model::{Assets, Count, DVec3, Entity, EntityId, Logic, NonNegative, Outcome};
use plugsync_workspace_model::{Point, Positive, Problem, Rulebook, Rules, Schema, WorkspaceId, World};
use serde::{Deserialize, Serialize};

use super::generated::avatar::Fields;
use super::{playing_field, position_from};

/// The arena's rules. Each player steers one avatar. Shots are hitscan: they instantly hit the first avatar in their
/// line.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct Arena {
    tick_hz: Positive,
    size: Point,
    speed: Positive,
    radius: Positive,
    reload_ms: NonNegative,
    /// How many hits an avatar takes before it respawns elsewhere.
    health: Count,
}

impl Default for Arena {
    fn default() -> Self {
        Self {
            tick_hz: Positive::clamped(60.0),
            size: Point(DVec3::new(800.0, 600.0, 0.0)),
            speed: Positive::clamped(200.0),
            radius: Positive::clamped(16.0),
            reload_ms: NonNegative::clamped(250.0),
            health: Count::clamped(5),
        }
    }
}

#[typetag::serde]
impl Rules for Arena {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        let fields = Fields::bind(schema, "Arena")?;
        let logic = ArenaLogic {
            size: playing_field(self.size, 4.0 * self.radius.get())?,
            speed: self.speed.get(),
            radius: self.radius.get(),
            reload_ticks: (self.reload_ms.get() / 1e3 * self.tick_hz.get()).round() as i64,
            full_health: self.health.get().into(),
            fields,
        };
        Rulebook::new(logic, self.tick_hz)
    }
}

/// The arena's operations. They are not generated, because generated vectors are three `f64`s and two `f32`s are
/// enough.
#[derive(Serialize, Deserialize)]
pub(super) enum ArenaOperation {
    Enter,
    /// Walks in this direction until the next `Steer`. The best prediction for a silent player is therefore no
    /// operation.
    Steer([f32; 2]),
    /// Shoots at this point of the playing field.
    Shoot([f32; 2]),
}

pub(super) struct ArenaLogic {
    pub(super) size: DVec3,
    speed: f64,
    pub(super) radius: f64,
    pub(super) reload_ticks: i64,
    full_health: i64,
    fields: Fields,
}

impl ArenaLogic {
    fn enter(&self, player: WorkspaceId, world: &mut World<'_>) {
        let avatar = world.spawn();
        world.teleport(avatar, position_from([player.index.into(), player.instance.into()], self.size));
        self.fields.health.set(world, avatar, self.full_health);
    }

    fn face(&self, avatar: EntityId, direction: DVec3, world: &mut World<'_>) {
        if direction != DVec3::ZERO {
            self.fields.aim.set(world, avatar, libm::atan2(direction.y, direction.x));
        }
    }

    fn shoot(&self, shooter: Entity<'_>, direction: DVec3, world: &mut World<'_>) -> Outcome {
        self.fields.cooldown.set(world, shooter.id(), self.reload_ticks);
        self.fields.shots.set(world, shooter.id(), self.fields.shots.get(shooter) + 1);
        self.face(shooter.id(), direction, world);

        let in_line = world.seen().filter(|other| other.id() != shooter.id()).filter_map(|other| {
            let offset = other.position() - shooter.position();
            let along = offset.dot(direction).max(0.0);
            (offset.distance(direction * along) <= self.radius).then_some((along, world.get(other.id())?))
        });
        let Some((_, victim)) = in_line.min_by(|a, b| a.0.total_cmp(&b.0)) else { return Outcome::Lost };

        self.fields.hits.set(world, shooter.id(), self.fields.hits.get(shooter) + 1);
        let health = self.fields.health.get(victim) - 1;
        self.fields.health.set(world, victim.id(), if health > 0 { health } else { self.full_health });
        if health <= 0 {
            let numbers = [shooter.id().owner().instance.into(), self.fields.shots.get(shooter).unsigned_abs()];
            world.teleport(victim.id(), position_from(numbers, self.size));
        }
        Outcome::Won(victim.id().owner().instance)
    }

    /// The displacement of an avatar by the others that overlap it. Each avatar of a pair moves by half of the overlap.
    fn push_on(&self, avatar: Entity<'_>, all: &[Entity<'_>]) -> DVec3 {
        let pushes = all.iter().filter(|other| other.id() != avatar.id()).map(|other| {
            let apart = avatar.position() - other.position();
            let direction =
                apart.try_normalize().unwrap_or(if avatar.id() < other.id() { DVec3::X } else { DVec3::NEG_X });
            direction * (self.radius - apart.length() / 2.0).max(0.0)
        });
        pushes.sum()
    }
}

impl Logic for ArenaLogic {
    type Operation = ArenaOperation;
    const STEPS: bool = true;

    fn apply(&self, action: &ArenaOperation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let flat = |[x, y]: [f32; 2]| DVec3::new(x.into(), y.into(), 0.0);
        match (action, world.owned_by(player).next()) {
            (ArenaOperation::Enter, None) => self.enter(player, world),
            (ArenaOperation::Steer(direction), Some(avatar)) => {
                let direction = flat(*direction).normalize_or_zero();
                self.fields.velocity.set(world, avatar.id(), direction * self.speed);
                self.face(avatar.id(), direction, world);
            }
            (ArenaOperation::Shoot(target), Some(avatar)) if self.fields.cooldown.get(avatar) == 0 => {
                return Some(self.shoot(avatar, (flat(*target) - avatar.position()).normalize_or_zero(), world));
            }
            _ => return None,
        }
        Some(Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        let all = Vec::from_iter(world.entities());
        let margin = DVec3::new(self.radius, self.radius, 0.0);
        for avatar in &all {
            // A predicting player needs only its own avatar exactly, and finding all collisions takes quadratic time.
            let is_exact = world.predicted_for().is_none_or(|player| avatar.id().is_of(player));
            let push = if is_exact { self.push_on(*avatar, &all) } else { DVec3::ZERO };
            let step = avatar.velocity() * world.period().secs() + push;
            if step != DVec3::ZERO {
                world.move_to(
                    avatar.id(),
                    (avatar.position() + step).clamp(margin, self.size - margin),
                    avatar.velocity(),
                );
            }
            if let cooldown @ 1.. = self.fields.cooldown.get(*avatar) {
                self.fields.cooldown.set(world, avatar.id(), cooldown - 1);
            }
        }
    }
}
