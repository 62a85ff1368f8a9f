use std::sync::Arc;

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, DVec3, Entity, Keys, Prepared, Problem, Random};
use plugsync_workspace_model::{StoreHandle, Time, Wiring};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::generated::token::Operation as Claim;
use super::loot::Hoard;
use super::rules::{Action, Fight};
use crate::errand::Errand;

/// A person's shot goes to a foe who is within 30° of where they face. This is the cosine.
const ASSIST: f64 = 0.866;

/// Zigzags towards the nearest pick-up, and shoots exactly at the nearest foe that it sees. A person can take its place.
#[derive(Debug, Serialize, Deserialize)]
struct ArenaBot {}

#[typetag::serde]
impl Behaviour for ArenaBot {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (arena, fight) = wiring.store_ruled_by::<Fight>("Arena")?;
        let loot = wiring.store_ruled_by::<Hoard>("Loot").ok().map(|(store, _)| store);
        let tick = wiring.stores().iter().find_map(|it| it.schema.rules().filter(|_| it.handle == arena));
        // With a little to spare, so that jitter does not bring two shots too close.
        let reload = Time::from_secs(tick.map_or(0.0, |it| it.period().secs()) * fight.reload_ticks as f64 * 1.3);
        let start = move |actor: Actor| {
            let (random, fight, errands) = (actor.seed().random(), Arc::clone(&fight), Default::default());
            let (next_turn, next_shot, way, facing) = (Time::MIN, Time::MIN, DVec3::ZERO, DVec3::X);
            Player { arena, loot, fight, reload, random, errands, next_turn, next_shot, way, facing }.play(actor)
        };
        Ok(Prepared::new(start).keeping(arena, 1).playable().with_action(Some("shoot")))
    }
}

struct Player {
    arena: StoreHandle,
    loot: Option<StoreHandle>,
    fight: Arc<Fight>,
    reload: Time,
    random: Random,
    errands: Errands,
    next_turn: Time,
    next_shot: Time,
    way: DVec3,
    facing: DVec3,
}

#[derive(Default)]
struct Errands {
    entry: Errand,
    steering: Errand,
    claim: Errand,
}

impl Player {
    async fn play(mut self, mut actor: Actor) -> Result<(), CallError> {
        loop {
            actor.frame().await;
            actor.read_all().await?;
            let own = actor.view(self.arena).entities().find(|avatar| avatar.id().is_of(actor.workspace()));
            let Some(place) = own.map(Entity::position) else {
                self.errands.entry.run(&actor, self.arena, &Action::Enter);
                continue;
            };
            let pick_up = self.collect(&actor, place);
            match actor.keys() {
                Some(keys) => self.obey(&actor, keys, place),
                None => self.decide(&actor, place, pick_up),
            }
        }
    }

    /// Claims the nearest pick-up if the avatar is on it, and says where that is.
    fn collect(&mut self, actor: &Actor, place: DVec3) -> Option<DVec3> {
        let (loot, view) = self.loot.map(|loot| (loot, actor.view(loot)))?;
        let pick_up = nearest(place, view.entities().filter(|entity| Hoard::is_pick_up(*entity)))?;
        match view.ids().iter().find(|score| score.is_of(actor.workspace())) {
            None => self.errands.claim.run(actor, loot, &Claim::Enter),
            Some(&score) if pick_up.position().distance(place) < 2.0 * self.fight.radius => {
                self.errands.claim.run(
                    actor,
                    loot,
                    &Claim::Take { pick_up: pick_up.id(), at: pick_up.position(), score },
                );
            }
            Some(_) => {}
        }
        Some(pick_up.position())
    }

    fn decide(&mut self, actor: &Actor, place: DVec3, pick_up: Option<DVec3>) {
        if actor.now() >= self.next_turn {
            let (sine, cosine) = libm::sincos(self.random.random_range(-1.0..1.0));
            let ahead = (pick_up.unwrap_or(self.fight.size / 2.0) - place).normalize_or(DVec3::X);
            self.steer(actor, ahead * cosine + DVec3::Z.cross(ahead) * sine);
            self.next_turn = actor.now() + Time::from_secs(self.random.random_range(0.3..0.9));
        }
        if let Some(foe) = nearest(place, self.foes(actor)).filter(|_| actor.now() >= self.next_shot) {
            self.shoot(actor, foe.position());
            self.next_shot = self.next_shot + Time::from_secs(self.random.random_range(0.2..1.2));
        }
    }

    fn obey(&mut self, actor: &Actor, keys: Keys, place: DVec3) {
        if keys.direction != self.way || self.errands.steering.was_refused() {
            self.steer(actor, keys.direction);
        }
        if keys.action && actor.now() >= self.next_shot {
            let is_ahead = |foe: &Entity<'_>| (foe.position() - place).normalize_or_zero().dot(self.facing) > ASSIST;
            let foe = nearest(place, self.foes(actor).filter(is_ahead));
            self.shoot(actor, foe.map_or(place + self.facing * self.fight.size.length(), Entity::position));
        }
    }

    fn foes<'a>(&self, actor: &'a Actor) -> impl Iterator<Item = Entity<'a>> + use<'a> {
        actor.view(self.arena).entities().filter(|avatar| !avatar.id().is_of(actor.workspace()))
    }

    fn steer(&mut self, actor: &Actor, way: DVec3) {
        (self.way, self.facing) = (way, way.normalize_or(self.facing));
        self.errands.steering = Errand::of(actor.submit(self.arena, &Action::Steer([way.x as f32, way.y as f32])));
    }

    fn shoot(&mut self, actor: &Actor, target: DVec3) {
        actor.submit(self.arena, &Action::Shoot([target.x as f32, target.y as f32]));
        self.next_shot = actor.now() + self.reload;
    }
}

fn nearest<'a>(place: DVec3, entities: impl Iterator<Item = Entity<'a>>) -> Option<Entity<'a>> {
    entities.min_by(|a, b| a.position().distance(place).total_cmp(&b.position().distance(place)))
}
