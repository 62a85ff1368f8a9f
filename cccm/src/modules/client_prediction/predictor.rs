//! The player's side of client prediction. It runs ahead of the authority by the time that an operation takes to get
//! there.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::slice;

use plugsync_workspace_model::{
    EntityId, FieldId, Master, NodeId, Operation, Rulebook, Store, Tick, Time, Turn, View, WorkspaceId, Write, limits,
};

use crate::operations::{Correction, OperationSender, RepairThrottle, set_tick_timer};
use crate::wire::Malformed;
use crate::{Answer, Call, CallId, Context, Incoming, Movable, PeerEvent, Replica, Shadows, Timer};

const STEP_TIMER: Timer = Timer(2);
const REPLAY_TIMER: Timer = Timer(3);

pub(super) struct PredictingClient {
    rules: Rulebook,
    sender: OperationSender,
    player: WorkspaceId,
    max_ticks: Tick,
    /// The predicted world. `None` until the first correction.
    world: Option<Store>,
    /// For the newest correction: when it was sent, its tick, and the last operation that it includes.
    last_correction: (Time, Tick, Option<u64>),
    /// The last operation that an earlier server decided. The current server's corrections do not mention it.
    last_decided_elsewhere: Option<u64>,
    /// A newer correction that is waiting to be replayed, and when it was sent.
    deferred_correction: Option<(Time, Correction)>,
    throttle: RepairThrottle,
    /// How many ticks the prediction runs ahead of the clock.
    lead: Tick,
    /// The operations that the newest correction does not include, or that the follower does not show yet.
    pending: VecDeque<PredictedOperation>,
}

struct PredictedOperation {
    number: u64,
    turn: Turn,
    tick: Tick,
    /// What the player was shown on submitting. The prediction judges the operation against this view.
    seen: View,
    /// What the operation wrote when it was last predicted.
    writes: Vec<Write>,
}

impl PredictedOperation {
    fn predict(&mut self, world: &mut Store, cx: &mut Context<'_>) {
        self.writes = cx.predict(world, &self.turn, Some(&self.seen)).writes;
    }
}

impl PredictingClient {
    pub(super) fn new(rules: &Rulebook, sender: OperationSender, player: WorkspaceId, max_ticks: Tick) -> Self {
        let last_correction = (Time::MIN, 0, None);
        let pending = VecDeque::new();
        let throttle = RepairThrottle::new(REPLAY_TIMER);
        Self {
            rules: rules.clone(),
            sender,
            player,
            max_ticks,
            world: None,
            last_correction,
            last_decided_elsewhere: None,
            deferred_correction: None,
            throttle,
            lead: 0,
            pending,
        }
    }

    /// The entities of a world that are shown as predicted.
    fn predicted_in(&self, world: &View) -> BTreeSet<EntityId> {
        let own = world.ids().iter().copied().filter(|id| id.owner() == self.player);
        own.chain(self.rules.predicted_by(self.player, world)).collect()
    }

    fn max_tick(&self) -> Tick {
        self.last_correction.1.saturating_add(self.max_ticks)
    }

    fn apply_correction(&mut self, cx: &mut Context<'_>) {
        let Some((sent, correction)) = self.deferred_correction.take_if(|_| self.throttle.admits(cx)) else { return };
        self.adapt_lead(correction.transit.unwrap_or(cx.now() - sent));
        self.replay(&correction, sent, cx);
        if self.rules.steps() {
            // The authority measures this message's transit time, from which the client knows how far ahead to run.
            self.sender.send(cx);
        }
    }

    /// Rebuilds the predicted world from a correction, and replays the pending operations up to the tick it had
    /// reached.
    fn replay(&mut self, correction: &Correction, sent: Time, cx: &mut Context<'_>) {
        self.last_correction = (sent, correction.patch.view.tick(), correction.last_decided);
        // The player's own entities are shown from the corrections, so a verdict is final only once a correction
        // includes its effect.
        self.sender.following.settle_up_to(correction.last_decided, cx);
        let done = correction.last_decided.min(self.sender.following.last_settled());
        self.pending.retain(|pending| Some(pending.number) > done);

        let mut world = cx.store().clone();
        self.keep_unshown_writes(correction, &mut world, cx);
        let mut corrected = self.rules.corrected_for(self.player, world.view());
        corrected.extend(world.owned_by(self.player));
        for id in BTreeSet::from_iter(corrected) {
            world.remove(id);
        }
        world.begin_prediction(self.player, if self.rules.steps() { correction.patch.view.tick() } else { Tick::MAX });
        correction.patch.apply(&mut world, cx.now());
        let reached = self.world.as_ref().filter(|_| self.rules.steps()).map_or(0, |earlier| earlier.view().tick());
        let reached = reached.min(self.max_tick());
        for pending in self.pending.iter_mut().filter(|pending| Some(pending.number) > correction.last_decided) {
            step_to(pending.tick.min(reached), &mut world, cx);
            pending.predict(&mut world, cx);
        }
        step_to(reached, &mut world, cx);
        self.world = Some(world);
    }

    /// Applies the predicted writes of operations that are decided, but that the follower does not show yet.
    ///
    /// Corrections include the entities that an operation wrote only for a limited time, and an outage can last longer.
    fn keep_unshown_writes(&self, correction: &Correction, world: &mut Store, cx: &Context<'_>) {
        let settled = self.sender.following.last_settled();
        let authority = cx.seat().authority;
        let unshown =
            self.pending.iter().filter(|it| settled < Some(it.number) && Some(it.number) <= correction.last_decided);
        for write in unshown.flat_map(|pending| &pending.writes).map(slice::from_ref) {
            if world.check(write, authority).is_ok() {
                world.apply(write, Master::first(authority), cx.now());
            }
        }
    }

    /// Raises the lead at once, but lowers it only when it is clearly too long, because each change shifts the player.
    fn adapt_lead(&mut self, transit: Time) {
        let needed = (self.rules.tick_at(transit) + 1).min(self.max_ticks);
        if needed > self.lead || needed + 2 < self.lead {
            self.lead = needed;
        }
    }

    /// Adds the predicted entities, and the effects of its unsettled operations, to what the follower shows.
    fn show_predictions(&self, view: &mut View) {
        let Some(world) = &self.world else { return };
        let settled = self.sender.following.last_settled();
        let unshown = self.pending.iter().filter(|pending| Some(pending.number) > settled);
        let predicted = self.predicted_in(world.view());
        let is_followed = |id: EntityId| id.owner() != self.player && !predicted.contains(&id);
        let writes = unshown.flat_map(|pending| &pending.writes).filter(|it| is_followed(it.entity()));
        for write in writes {
            Self::overlay(write, world, view);
        }
        let predicted_so_far = self.predicted_in(view);
        view.retain(|id| !predicted_so_far.contains(&id) || world.row(id).is_some());
        let mut unplaced = predicted;
        for row in 0..view.len() {
            if let Some(source) = unplaced.take(&view.ids()[row]).and_then(|id| world.row(id)) {
                view.set_row(row, world.view().entity(source));
            }
        }
        for source in unplaced.into_iter().filter_map(|id| world.row(id)) {
            view.append(world.view().entity(source));
        }
    }

    /// Shows a write to an entity that the player does not own. The follower still decides the entity's other fields.
    fn overlay(write: &Write, world: &Store, view: &mut View) {
        let id = write.entity();
        let schema = world.view().schema();
        let fields: [Option<FieldId>; 2] = match write {
            Write::Set(_, field, _) => [Some(*field), None],
            Write::Move(..) | Write::Teleport(..) => [schema.position(), schema.velocity()],
            Write::Despawn(_) if world.row(id).is_none() => return view.retain(|shown| shown != id),
            Write::Spawn(_) | Write::Despawn(_) => return,
        };
        if let Some((source, row)) = world.row(id).zip(view.ids().iter().position(|shown| *shown == id)) {
            view.adjust(row, slice::from_ref(&fields), |fields, shown| {
                for field in fields.iter().flatten() {
                    shown.set(*field, &world.view().entity(source).get(*field));
                }
            });
        }
    }
}

fn step_to(tick: Tick, world: &mut Store, cx: &mut Context<'_>) {
    for before in world.view().tick()..tick {
        cx.predict(world, &Turn::Step(before + 1), None);
    }
}

impl Replica for PredictingClient {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        self.sender.take_over(cx);
    }

    fn begin(&mut self, cx: &mut Context<'_>) {
        self.sender.following.settle_up_to(None, cx);
        if self.rules.steps() {
            set_tick_timer(&self.rules, STEP_TIMER, cx);
        }
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.sender.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let mut seen = cx.store().view().clone();
        self.show_all(cx.now(), cx.store(), &mut seen);
        let tick = self.world.as_ref().map_or(0, |world| world.view().tick());
        self.sender.send_operation(&operation, tick, cx);
        let number = operation.id.number;
        let mut pending = PredictedOperation { number, turn: Turn::Act(operation), tick, seen, writes: Vec::new() };
        if let Some(world) = &mut self.world {
            pending.predict(world, cx);
        }
        self.pending.push_back(pending);
        // No more operations than this can be unsettled, so this drops only those that an authority has left out of its
        // corrections.
        self.pending.drain(..self.pending.len().saturating_sub(limits::WAITING_OPERATIONS));
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.sender.show(now, store, rows, view);
        self.show_predictions(view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.sender.show_all(now, store, view);
        self.show_predictions(view);
    }

    fn predicted(&self) -> Option<&Store> {
        self.world.as_ref()
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let Some(mut correction) = self.sender.handle(message, cx)? else { return Ok(()) };
        correction.last_decided = correction.last_decided.max(self.last_decided_elsewhere);
        if message.sent > self.deferred_correction.as_ref().map_or(self.last_correction.0, |(sent, _)| *sent) {
            self.deferred_correction = Some((message.sent, correction));
            self.apply_correction(cx);
        }
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer == REPLAY_TIMER {
            return self.apply_correction(cx);
        } else if timer != STEP_TIMER {
            return self.sender.timer(timer, cx);
        }
        let goal = (self.rules.tick_at(cx.now()) + self.lead).min(self.max_tick());
        if let Some(world) = &mut self.world {
            step_to(goal, world, cx);
        }
        set_tick_timer(&self.rules, STEP_TIMER, cx);
    }

    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        Some(self)
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.sender.peer(event, cx);
    }
}

impl Movable for PredictingClient {
    fn shadows(&mut self) -> &mut dyn Shadows {
        self.sender.shadows()
    }

    fn start_serving(&mut self, player: NodeId, cx: &mut Context<'_>) {
        self.sender.start_serving(player, cx);
    }

    fn stop_serving(&mut self, player: NodeId) {
        self.sender.stop_serving(player);
    }

    fn switch_server(&mut self, decided: u64, undecided: &[Operation], cx: &mut Context<'_>) {
        self.last_decided_elsewhere = decided.checked_sub(1);
        self.sender.switch_server(decided, undecided, cx);
    }
}
