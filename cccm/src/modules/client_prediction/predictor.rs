//! A player's side. It runs ahead of the authority by as long as an operation takes to get there.

use std::collections::VecDeque;
use std::ops::Range;
use std::slice;

use plugsync_workspace_model::{
    FieldId, Master, Operation, Rulebook, Store, Tick, Time, Turn, View, WorkspaceId, Write, limits,
};

use crate::operations::{Brief, Petitioner, Throttle, await_tick};
use crate::wire::Malformed;
use crate::{Answer, Call, CallId, Context, Following, Incoming, Movable, PeerEvent, Replica, Timer};

const STEP: Timer = Timer(2);
const REPLAY: Timer = Timer(3);

pub(super) struct Predictor {
    rules: Rulebook,
    petitioner: Petitioner,
    player: WorkspaceId,
    max_ticks: Tick,
    /// `None` until the first brief.
    world: Option<Store>,
    /// When the newest brief was sent, its tick, and the last operation in it.
    briefed: (Time, Tick, Option<u64>),
    /// The last operation that an earlier server has decided. The present one's briefs do not name it.
    inherited: Option<u64>,
    /// A newer brief that waits for its replay, and when it was sent.
    unread: Option<(Time, Brief)>,
    throttle: Throttle,
    /// How many ticks ahead of the clock it runs.
    lead: Tick,
    /// The operations that the newest brief lacks, or that the follower does not show yet.
    pending: VecDeque<Pending>,
}

struct Pending {
    number: u64,
    turn: Turn,
    tick: Tick,
    /// What the player was shown, which the operation is judged against here.
    seen: View,
    /// What it wrote when it was last predicted.
    writes: Vec<Write>,
}

impl Pending {
    fn predict(&mut self, world: &mut Store, cx: &mut Context<'_>) {
        self.writes = cx.predict(world, &self.turn, Some(&self.seen)).writes;
    }
}

impl Predictor {
    pub(super) fn new(rules: &Rulebook, petitioner: Petitioner, player: WorkspaceId, max_ticks: Tick) -> Self {
        let (briefed, pending) = ((Time::MIN, 0, None), VecDeque::new());
        let throttle = Throttle::new(REPLAY);
        Self {
            rules: rules.clone(),
            petitioner,
            player,
            max_ticks,
            world: None,
            briefed,
            inherited: None,
            unread: None,
            throttle,
            lead: 0,
            pending,
        }
    }

    fn furthest(&self) -> Tick {
        self.briefed.1.saturating_add(self.max_ticks)
    }

    fn take_up_brief(&mut self, cx: &mut Context<'_>) {
        let Some((sent, brief)) = self.unread.take_if(|_| self.throttle.admits(cx)) else { return };
        self.adapt_lead(brief.transit.unwrap_or(cx.now() - sent));
        self.replay(&brief, sent, cx);
        if self.rules.steps() {
            // The authority times this, to tell how far ahead to run.
            self.petitioner.send(cx);
        }
    }

    /// Starts again from a brief, and runs as far as it had got.
    fn replay(&mut self, brief: &Brief, sent: Time, cx: &mut Context<'_>) {
        self.briefed = (sent, brief.patch.view.tick(), brief.last_decided);
        // The player's own entities are shown from the briefs, so a verdict is final only once a brief holds its effect.
        self.petitioner.following.settle_up_to(brief.last_decided, cx);
        let done = brief.last_decided.min(self.petitioner.following.last_settled());
        self.pending.retain(|pending| Some(pending.number) > done);

        let mut world = cx.store().clone();
        self.keep_unfollowed(brief, &mut world, cx);
        Vec::from_iter(world.owned_by(self.player)).into_iter().for_each(|id| _ = world.remove(id));
        brief.patch.apply(&mut world, cx.now());
        let reached = self.world.as_ref().filter(|_| self.rules.steps()).map_or(0, |earlier| earlier.view().tick());
        let reached = reached.min(self.furthest());
        for pending in self.pending.iter_mut().filter(|pending| Some(pending.number) > brief.last_decided) {
            step_to(pending.tick.min(reached), &mut world, cx);
            pending.predict(&mut world, cx);
        }
        step_to(reached, &mut world, cx);
        self.world = Some(world);
    }

    /// Writes what was predicted of operations that are decided, and not yet followed.
    ///
    /// A brief names their entities only for a while, which an outage can outlast.
    fn keep_unfollowed(&self, brief: &Brief, world: &mut Store, cx: &Context<'_>) {
        let (settled, authority) = (self.petitioner.following.last_settled(), cx.seat().authority);
        let unfollowed =
            self.pending.iter().filter(|it| settled < Some(it.number) && Some(it.number) <= brief.last_decided);
        for write in unfollowed.flat_map(|pending| &pending.writes).map(slice::from_ref) {
            if world.check(write, authority).is_ok() {
                world.apply(write, Master::first(authority), cx.now());
            }
        }
    }

    /// Follows a longer way at once, and a shorter one only once it is clearly so: each change shifts the player.
    fn adapt_lead(&mut self, transit: Time) {
        let needed = (self.rules.tick_at(transit) + 1).min(self.max_ticks);
        if needed > self.lead || needed + 2 < self.lead {
            self.lead = needed;
        }
    }

    /// Adds the player's own entities, and the effects of its unsettled operations, to what the follower shows.
    fn show_predictions(&self, view: &mut View) {
        let Some(world) = &self.world else { return };
        let settled = self.petitioner.following.last_settled();
        let unshown = self.pending.iter().filter(|pending| Some(pending.number) > settled);
        let writes = unshown.flat_map(|pending| &pending.writes).filter(|it| it.entity().owner() != self.player);
        writes.for_each(|write| Self::overlay(write, world, view));
        view.retain(|id| id.owner() != self.player || world.row(id).is_some());
        let own = world.owned_by(self.player).filter_map(|id| world.row(id));
        own.for_each(|row| view.put(world.view().entity(row)));
    }

    /// Shows a write to another's entity, without taking that entity out of its follower's hands.
    fn overlay(write: &Write, world: &Store, view: &mut View) {
        let (id, schema) = (write.entity(), world.view().schema());
        let fields: [Option<FieldId>; 2] = match write {
            Write::Set(_, field, _) => [Some(*field), None],
            Write::Move(..) | Write::Teleport(..) => [schema.position(), schema.velocity()],
            Write::Despawn(_) if world.row(id).is_none() => return view.retain(|shown| shown != id),
            Write::Spawn(_) | Write::Despawn(_) => return,
        };
        if let Some((source, row)) = world.row(id).zip(view.ids().iter().position(|shown| *shown == id)) {
            view.adjust(row, slice::from_ref(&fields), |fields, shown| {
                fields.iter().flatten().for_each(|field| shown.set(*field, &world.view().entity(source).get(*field)));
            });
        }
    }
}

fn step_to(tick: Tick, world: &mut Store, cx: &mut Context<'_>) {
    for before in world.view().tick()..tick {
        cx.predict(world, &Turn::Step(before + 1), None);
    }
}

impl Replica for Predictor {
    fn begin(&mut self, cx: &mut Context<'_>) {
        self.petitioner.following.settle_up_to(None, cx);
        if self.rules.steps() {
            await_tick(&self.rules, STEP, cx);
        }
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.petitioner.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let mut seen = cx.store().view().clone();
        self.show_all(cx.now(), cx.store(), &mut seen);
        let tick = self.world.as_ref().map_or(0, |world| world.view().tick());
        self.petitioner.petition(&operation, tick, cx);
        let number = operation.id.number;
        let mut pending = Pending { number, turn: Turn::Act(operation), tick, seen, writes: Vec::new() };
        self.world.iter_mut().for_each(|world| pending.predict(world, cx));
        self.pending.push_back(pending);
        // No more can be unsettled, so this drops only what an authority has left out of its briefs.
        self.pending.drain(..self.pending.len().saturating_sub(limits::WAITING_OPERATIONS));
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.petitioner.show(now, store, rows, view);
        self.show_predictions(view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.petitioner.show_all(now, store, view);
        self.show_predictions(view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let Some(mut brief) = self.petitioner.hear(message, cx)? else { return Ok(()) };
        brief.last_decided = brief.last_decided.max(self.inherited);
        if message.sent > self.unread.as_ref().map_or(self.briefed.0, |(sent, _)| *sent) {
            self.unread = Some((message.sent, brief));
            self.take_up_brief(cx);
        }
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer == REPLAY {
            return self.take_up_brief(cx);
        } else if timer != STEP {
            return self.petitioner.timer(timer, cx);
        }
        let goal = (self.rules.tick_at(cx.now()) + self.lead).min(self.furthest());
        self.world.iter_mut().for_each(|world| step_to(goal, world, cx));
        await_tick(&self.rules, STEP, cx);
    }

    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        Some(self)
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.petitioner.peer(event, cx);
    }
}

impl Movable for Predictor {
    fn following(&mut self) -> &mut Following {
        self.petitioner.following()
    }

    fn move_house(&mut self, decided: u64, undecided: &[Operation], cx: &mut Context<'_>) {
        self.inherited = decided.checked_sub(1);
        self.petitioner.move_house(decided, undecided, cx);
    }
}
