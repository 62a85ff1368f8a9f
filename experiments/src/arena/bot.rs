use std::sync::Arc;

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, DVec3, Entity, Keys, Prepared, Problem, Random};
use plugsync_workspace_model::{StoreHandle, Time, Wiring};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::generated::token::Operation as LootOperation;
use super::loot::LootLogic;
use super::rules::{ArenaLogic, ArenaOperation};
use crate::pending_operation::PendingOperation;

/// Aim assist: a human player's shot goes to an enemy within 30° of the direction they face. This is the cosine of 30°.
const AIM_ASSIST_COSINE: f64 = 0.866;

/// A bot that zigzags towards the nearest pick-up, and shoots with perfect aim at the nearest enemy that it sees. A
/// human player can take control of it.
#[derive(Debug, Serialize, Deserialize)]
struct ArenaBot {}

#[typetag::serde]
impl Behaviour for ArenaBot {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (arena, logic) = wiring.store_ruled_by::<ArenaLogic>("Arena")?;
        let loot = wiring.store_ruled_by::<LootLogic>("Loot").ok().map(|(store, _)| store);
        let tick = wiring.stores().iter().find_map(|it| it.schema.rules().filter(|_| it.handle == arena));
        // Wait a little longer than the rules require, so that jitter does not make a shot arrive during the cooldown.
        let reload = Time::from_secs(tick.map_or(0.0, |it| it.period().secs()) * logic.reload_ticks as f64 * 1.3);
        let start = move |actor: Actor| {
            let bot = BotState {
                arena,
                loot,
                logic: Arc::clone(&logic),
                reload,
                random: actor.seed().random(),
                pending: BotOperations::default(),
                next_turn: Time::MIN,
                next_shot: Time::MIN,
                direction: DVec3::ZERO,
                facing: DVec3::X,
            };
            bot.play(actor)
        };
        Ok(Prepared::new(start).keeping(arena, 1).playable().with_action(Some("shoot")))
    }
}

struct BotState {
    arena: StoreHandle,
    loot: Option<StoreHandle>,
    logic: Arc<ArenaLogic>,
    reload: Time,
    random: Random,
    pending: BotOperations,
    next_turn: Time,
    next_shot: Time,
    direction: DVec3,
    facing: DVec3,
}

#[derive(Default)]
struct BotOperations {
    entry: PendingOperation,
    steering: PendingOperation,
    claim: PendingOperation,
}

impl BotState {
    async fn play(mut self, mut actor: Actor) -> Result<(), CallError> {
        loop {
            actor.frame().await;
            actor.read_all().await?;
            let own = actor.view(self.arena).entities().find(|avatar| avatar.id().is_of(actor.workspace()));
            let Some(position) = own.map(Entity::position) else {
                self.pending.entry.submit_if_idle(&actor, self.arena, &ArenaOperation::Enter);
                continue;
            };
            let pick_up = self.collect(&actor, position);
            match actor.keys() {
                Some(keys) => self.follow_keys(&actor, keys, position),
                None => self.decide(&actor, position, pick_up),
            }
        }
    }

    /// Claims the nearest pick-up if the avatar is on it. Returns the position of that pick-up.
    fn collect(&mut self, actor: &Actor, position: DVec3) -> Option<DVec3> {
        let (loot, view) = self.loot.map(|loot| (loot, actor.view(loot)))?;
        let pick_up = nearest(position, view.entities().filter(|entity| LootLogic::is_pick_up(*entity)))?;
        match view.ids().iter().find(|score| score.is_of(actor.workspace())) {
            None => self.pending.claim.submit_if_idle(actor, loot, &LootOperation::Enter),
            Some(&score) if pick_up.position().distance(position) < 2.0 * self.logic.radius => {
                self.pending.claim.submit_if_idle(
                    actor,
                    loot,
                    &LootOperation::Take { pick_up: pick_up.id(), at: pick_up.position(), score },
                );
            }
            Some(_) => {}
        }
        Some(pick_up.position())
    }

    fn decide(&mut self, actor: &Actor, position: DVec3, pick_up: Option<DVec3>) {
        if actor.now() >= self.next_turn {
            let (sine, cosine) = libm::sincos(self.random.random_range(-1.0..1.0));
            let ahead = (pick_up.unwrap_or(self.logic.size / 2.0) - position).normalize_or(DVec3::X);
            self.steer(actor, ahead * cosine + DVec3::Z.cross(ahead) * sine);
            self.next_turn = actor.now() + Time::from_secs(self.random.random_range(0.3..0.9));
        }
        if let Some(enemy) = nearest(position, self.enemies(actor)).filter(|_| actor.now() >= self.next_shot) {
            self.shoot(actor, enemy.position());
            self.next_shot = self.next_shot + Time::from_secs(self.random.random_range(0.2..1.2));
        }
    }

    fn follow_keys(&mut self, actor: &Actor, keys: Keys, position: DVec3) {
        if keys.direction != self.direction || self.pending.steering.was_refused() {
            self.steer(actor, keys.direction);
        }
        if keys.action && actor.now() >= self.next_shot {
            let is_ahead = |enemy: &Entity<'_>| {
                (enemy.position() - position).normalize_or_zero().dot(self.facing) > AIM_ASSIST_COSINE
            };
            let enemy = nearest(position, self.enemies(actor).filter(is_ahead));
            self.shoot(actor, enemy.map_or(position + self.facing * self.logic.size.length(), Entity::position));
        }
    }

    fn enemies<'a>(&self, actor: &'a Actor) -> impl Iterator<Item = Entity<'a>> + use<'a> {
        actor.view(self.arena).entities().filter(|avatar| !avatar.id().is_of(actor.workspace()))
    }

    fn steer(&mut self, actor: &Actor, direction: DVec3) {
        self.direction = direction;
        self.facing = direction.normalize_or(self.facing);
        self.pending.steering = PendingOperation::of(
            actor.submit(self.arena, &ArenaOperation::Steer([direction.x as f32, direction.y as f32])),
        );
    }

    fn shoot(&mut self, actor: &Actor, target: DVec3) {
        actor.submit(self.arena, &ArenaOperation::Shoot([target.x as f32, target.y as f32]));
        self.next_shot = actor.now() + self.reload;
    }
}

fn nearest<'a>(position: DVec3, entities: impl Iterator<Item = Entity<'a>>) -> Option<Entity<'a>> {
    entities.min_by(|a, b| a.position().distance(position).total_cmp(&b.position().distance(position)))
}
