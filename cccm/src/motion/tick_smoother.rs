//! Blends between the ticks of another replica, and glides to its corrections.
//!
//! It compares what the replica shows before and after each event, and hides the difference behind an offset that fades.
//! A step's offset fades evenly over one tick, which interpolates between the last two ticks.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, EntityId, NodeId, Operation, Store, Tick, Time, Turn, View};

use super::{ErrorDecay, MotionChannel, VisualError};
use crate::wire::Malformed;
use crate::{Answer, Call, CallId, Context, Incoming, Movable, PeerEvent, Replica, Seat, Shadows, Timer};

pub(crate) struct TickSmoother<R: ?Sized> {
    inner: Box<R>,
    offsets: Offsets,
}

struct Offsets {
    /// `None` if corrections are shown at once.
    decay: Option<ErrorDecay>,
    period: Time,
    channels: Vec<MotionChannel>,
    /// An item for each channel. The map's order affects no result.
    by_entity: HashMap<EntityId, Vec<Offset>>,
    /// What the inner replica showed before and after the current event.
    before: View,
    after: View,
    rows_before: HashMap<EntityId, usize>,
    /// The entities whose spawn or last teleport was only predicted, at the last step or since. A correction can give
    /// such an id to another entity, so it is shown at once.
    unconfirmed: HashSet<EntityId>,
}

#[derive(Clone, Copy, Default)]
struct Offset {
    /// What is hidden of the last step, and when that step ran.
    step: DVec3,
    stepped: Time,
    correction: VisualError,
}

impl TickSmoother<dyn Replica> {
    /// The authority is left as it is, since its actors read the confirmed world.
    pub(crate) fn wrap(
        inner: Box<dyn Replica>,
        decay: Option<ErrorDecay>,
        terms: &Terms,
        seat: &Seat,
    ) -> Box<dyn Replica> {
        let Some(rules) = terms.schema.rules().filter(|_| !seat.is_authority()) else { return inner };
        let offsets = Offsets {
            decay,
            period: rules.period(),
            channels: MotionChannel::all(&terms.schema),
            by_entity: HashMap::default(),
            before: View::new(Arc::clone(&terms.schema)),
            after: View::new(Arc::clone(&terms.schema)),
            rows_before: HashMap::default(),
            unconfirmed: HashSet::default(),
        };
        Box::new(Self { inner, offsets })
    }
}

impl<R: Replica + ?Sized> TickSmoother<R> {
    fn smoothing<T>(&mut self, cx: &mut Context<'_>, event: impl FnOnce(&mut R, &mut Context<'_>) -> T) -> T {
        let tick_before = sample(&*self.inner, cx, &mut self.offsets.before);
        let result = event(&mut self.inner, cx);
        let tick_after = sample(&*self.inner, cx, &mut self.offsets.after);
        let steps = cx.store().view().schema().rules().is_some_and(|rules| rules.steps());
        let ticks = if steps { tick_after.saturating_sub(tick_before) } else { 0 };
        self.offsets.hide_changes(ticks, cx.now());
        if steps {
            self.offsets.note_unconfirmed(cx.store(), ticks);
        }
        result
    }
}

/// Fills `view` with what a replica shows now, and returns the tick that the replica has reached.
fn sample(replica: &(impl Replica + ?Sized), cx: &Context<'_>, view: &mut View) -> Tick {
    view.copy_all(cx.store().view());
    replica.show_all(cx.now(), cx.store(), view);
    replica.predicted().unwrap_or(cx.store()).view().tick()
}

impl Offset {
    fn rest_of_step(&self, period: Time, now: Time) -> DVec3 {
        self.step * (1.0 - (now - self.stepped).secs() / period.secs()).clamp(0.0, 1.0)
    }
}

impl Offsets {
    fn note_unconfirmed(&mut self, confirmed: &Store, ticks: Tick) {
        // A replica may correct its prediction in a later event than the one that confirms, but never after a step.
        if ticks > 0 {
            self.unconfirmed.clear();
        }
        let teleports = |id| confirmed.row(id).map(|row| confirmed.view().teleports()[row]);
        let shown = self.after.ids().iter().zip(self.after.teleports());
        self.unconfirmed.extend(shown.filter(|(id, count)| teleports(**id) != Some(**count)).map(|(id, _)| *id));
    }

    fn hide_changes(&mut self, ticks: Tick, now: Time) {
        let Self { decay, period, channels, by_entity, before, after, rows_before, unconfirmed } = self;
        let has_same_rows = before.ids() == after.ids();
        if !has_same_rows {
            rows_before.clear();
            rows_before.extend(before.ids().iter().copied().zip(0..));
        }
        for (row, entity) in after.entities().enumerate() {
            let earlier = if has_same_rows { Some(row) } else { rows_before.remove(&entity.id()) };
            let is_continuous = |earlier: usize| {
                before.teleports()[earlier] == after.teleports()[row]
                    && before.entity(earlier).parent() == entity.parent()
            };
            let Some(earlier) = earlier.filter(|earlier| is_continuous(*earlier)) else {
                by_entity.remove(&entity.id());
                continue;
            };
            for (index, MotionChannel { field, space }) in channels.iter().enumerate() {
                let change = space.step(&entity.get(*field), &before.entity(earlier).get(*field));
                if change == DVec3::ZERO || (ticks == 0 && (decay.is_none() || unconfirmed.contains(&entity.id()))) {
                    continue;
                }
                let offset =
                    &mut by_entity.entry(entity.id()).or_insert_with(|| vec![Offset::default(); channels.len()])[index];
                // Catching up by several ticks at once would look like a jump, so all but one count as a correction.
                let step = match ticks {
                    0 => DVec3::ZERO,
                    _ if decay.is_some() => change / ticks as f64,
                    _ => change,
                };
                if ticks > 0 {
                    (offset.step, offset.stepped) = (offset.rest_of_step(*period, now) + step, now);
                }
                if let Some(decay) = decay.filter(|_| ticks != 1) {
                    let hidden = decay.remaining(offset.correction, now) + change - step;
                    offset.correction = VisualError { at: now, offset: hidden, velocity_offset: DVec3::ZERO };
                }
            }
        }
        if !has_same_rows {
            by_entity.retain(|id, _| !rows_before.contains_key(id));
        }
    }

    fn apply(&self, now: Time, view: &mut View) {
        let offsets = Vec::from_iter(view.ids().iter().map(|id| self.by_entity.get(id)));
        view.adjust(0, &offsets, |offsets, entity| {
            for (offset, channel) in offsets.iter().copied().flatten().zip(&self.channels) {
                let correction = self.decay.map_or(DVec3::ZERO, |decay| decay.remaining(offset.correction, now));
                channel.shift(entity, offset.rest_of_step(self.period, now) + correction);
            }
        });
    }
}

impl<R: Replica + ?Sized + 'static> Replica for TickSmoother<R> {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        self.inner.take_over(cx);
    }

    fn begin(&mut self, cx: &mut Context<'_>) {
        self.inner.begin(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.inner.call(id, call, cx)
    }

    /// What a player's own operation does is shown at once.
    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.inner.submit(operation, cx);
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.inner.show(now, store, rows, view);
        self.offsets.apply(now, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.inner.show_all(now, store, view);
        self.offsets.apply(now, view);
    }

    fn predicted(&self) -> Option<&Store> {
        self.inner.predicted()
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        self.smoothing(cx, |inner, cx| inner.receive(message, cx))
    }

    fn overhear(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) {
        self.smoothing(cx, |inner, cx| inner.overhear(message, cx));
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.smoothing(cx, |inner, cx| inner.timer(timer, cx));
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.smoothing(cx, |inner, cx| inner.peer(event, cx));
    }

    fn awaited(&self, now: Time, found: &mut dyn FnMut(NodeId, Time)) {
        self.inner.awaited(now, found);
    }

    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        Some(Box::new(TickSmoother { inner: self.inner.into_movable()?, offsets: self.offsets }))
    }
}

impl Movable for TickSmoother<dyn Movable> {
    fn shadows(&mut self) -> &mut dyn Shadows {
        self.inner.shadows()
    }

    fn play(&mut self, turn: &Turn, cx: &mut Context<'_>) {
        self.inner.play(turn, cx);
    }

    fn start_serving(&mut self, player: NodeId, cx: &mut Context<'_>) {
        self.inner.start_serving(player, cx);
    }

    fn stop_serving(&mut self, player: NodeId) {
        self.inner.stop_serving(player);
    }

    fn switch_server(&mut self, decided: u64, undecided: &[Operation], cx: &mut Context<'_>) {
        self.inner.switch_server(decided, undecided, cx);
    }
}
