//! Times how long a player waits to see an abrupt effect of their own input, such as a ball that they kick.
//!
//! The effects of an operation are found by running the authority's next step with it and without it.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use plugsync_workspace_model::{DVec3, EntityId, OperationId, Store, Time, Turn, View, WorkspaceId};

/// A change of velocity is abrupt if it is at least this share of the entity's speed.
const ABRUPT: f64 = 0.5;
/// A frame shows the change once the shown velocity has gone this share of the way.
const VISIBLE: f64 = 0.25;
/// A change that is never shown counts as taking this long.
const MAX_DELAY: Time = Time::from_secs(1.0);
/// Frames and inputs are kept for this long. An operation that is decided later is not timed.
const HISTORY: Time = Time::from_secs(5.0);

#[derive(Default)]
pub(super) struct ReactionTracker {
    /// How long the input of the next operation has waited to be submitted.
    pub(super) next_wait: Time,
    players: BTreeMap<WorkspaceId, PlayerHistory>,
}

#[derive(Default)]
struct PlayerHistory {
    frames: VecDeque<(Time, BTreeMap<EntityId, DVec3>)>,
    /// When the player made the input of each recent operation.
    inputs: VecDeque<(u64, Time)>,
    /// The time of an input, with an entity and the change of velocity that the input has caused.
    unseen: Vec<(Time, EntityId, DVec3)>,
}

pub(super) fn velocities(world: &Store) -> BTreeMap<EntityId, DVec3> {
    world.view().entities().map(|entity| (entity.id(), entity.velocity())).collect()
}

/// Each entity's velocity after the world's next step.
pub(super) fn next_velocities(world: &Store) -> BTreeMap<EntityId, DVec3> {
    let mut next = world.clone();
    next.play(&Turn::Step(world.view().tick() + 1), None, Time::ZERO);
    velocities(&next)
}

impl ReactionTracker {
    pub(super) fn on_submitted(&mut self, id: OperationId, now: Time) {
        let inputs = &mut self.players.entry(id.player).or_default().inputs;
        while inputs.pop_front_if(|(_, at)| now - *at > HISTORY).is_some() {}
        inputs.push_back((id.number, now - mem::take(&mut self.next_wait)));
    }

    /// Takes the velocities before the next step, and after it both without the operation and with it.
    pub(super) fn on_decided(&mut self, id: OperationId, [before, without, with]: [BTreeMap<EntityId, DVec3>; 3]) {
        let Some(player) = self.players.get_mut(&id.player).filter(|player| !player.frames.is_empty()) else { return };
        let Some((_, at)) = player.inputs.iter().find(|(number, _)| *number == id.number) else { return };
        let is_abrupt = |old: &DVec3, new: DVec3| old.distance(new) > ABRUPT * old.length().max(new.length());
        for (entity, new) in with {
            // An input that only prevents a change, as releasing a button does, has nothing to show.
            if let Some((before, without)) = before.get(&entity).zip(without.get(&entity))
                && is_abrupt(without, new)
                && is_abrupt(before, new)
            {
                player.unseen.push((*at, entity, new - before));
            }
        }
    }

    /// Records a frame, and calls `report` with each effect that the player has by now been shown, and its delay.
    pub(super) fn on_read(
        &mut self,
        player: WorkspaceId,
        now: Time,
        view: &View,
        mut report: impl FnMut(EntityId, Time),
    ) {
        let PlayerHistory { frames, unseen, .. } = self.players.entry(player).or_default();
        while frames.pop_front_if(|(at, _)| now - *at > HISTORY).is_some() {}
        frames.pop_back_if(|(at, _)| *at == now);
        frames.push_back((now, view.entities().map(|entity| (entity.id(), entity.position())).collect()));
        unseen.retain(|&(input, entity, change)| {
            let shown_velocity = |frame: usize| {
                let ((before, from), (after, to)) = (frames.get(frame.checked_sub(1)?)?, frames.get(frame)?);
                Some((to.get(&entity)? - from.get(&entity)?) / (*after - *before).secs())
            };
            // The frame in which an input is made can show its effect already.
            let first = frames.partition_point(|(at, _)| *at < input);
            let Some(earlier) = first.checked_sub(1).and_then(shown_velocity) else { return false };
            let shows = |frame: &usize| {
                shown_velocity(*frame).is_some_and(|it| (it - earlier).dot(change) >= VISIBLE * change.length_squared())
            };
            let delay = (first..frames.len()).find(shows).map(|frame| frames[frame].0 - input);
            let delay = delay.or((now - input > MAX_DELAY).then_some(MAX_DELAY));
            if let Some(delay) = delay {
                report(entity, delay.min(MAX_DELAY));
            }
            delay.is_none()
        });
    }
}
