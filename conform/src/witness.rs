//! Keeps the truth, and what each actor was shown.

use std::cell::{Ref, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;
use std::rc::Rc;
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_runtime::{Node, Observation, Probe};
use plugsync_workspace_model::{DVec3, Entity, FieldId, FieldKind, Master, NodeId, Schema, Store, Time, Value, View};

/// How near a continuous field must come to the truth, in a world some hundred units wide.
const TOLERANCE: f64 = 1e-3;
/// An actor whose last read is older than this is taken to hang.
const LONGEST_READ: Time = Time::from_secs(4.0);

/// One frame of the first player, and the first entity of another workspace in it.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub(crate) at_s: f64,
    pub(crate) shown: DVec3,
    pub(crate) truth: DVec3,
    /// The largest error of an angle or a rotation.
    pub(crate) angle_error: f64,
    /// An `Int` field, which only ever rises.
    pub(crate) score: i64,
}

pub(crate) struct Witness {
    pub(crate) trace: Vec<Seen>,
    plan: Arc<Plan>,
    start: Time,
    truth: Store,
    last_reads: BTreeMap<NodeId, (Time, View)>,
    must_be_equal: bool,
    /// The newest epoch, and the nodes that it has not reached. A swap has ended their module's guarantee.
    swapping: (u32, BTreeSet<NodeId>),
    first_bad_read: Option<String>,
}

/// Lets a case look at the witness while its simulation goes on.
#[derive(Clone)]
pub(crate) struct Shared(Rc<RefCell<Witness>>);

impl Shared {
    pub(crate) fn new(witness: Witness) -> Self {
        Self(Rc::new(RefCell::new(witness)))
    }

    pub(crate) fn expect_swap(&self, epoch: u32, players: impl Iterator<Item = NodeId>) {
        self.0.borrow_mut().swapping = (epoch, players.collect());
    }

    pub(crate) fn borrow(&self) -> Ref<'_, Witness> {
        self.0.borrow()
    }
}

impl Probe for Shared {
    fn observe(&mut self, now: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        let witness = &mut *self.0.borrow_mut();
        match observation {
            Observation::Committed(writes) => witness.truth.apply(writes, Master::first(node), now),
            Observation::Departed { owner, heard } => witness.truth.remove_unless_in(heard, owner),
            Observation::Swapped { epoch } if epoch == witness.swapping.0 => {
                witness.swapping.1.remove(&node);
            }
            Observation::Read { view, .. } => witness.read(now, node, view),
            _ => {}
        }
    }
}

impl Witness {
    pub(crate) fn new(plan: &Arc<Plan>, start: Time, must_be_equal: bool) -> Self {
        let truth = Store::new(Arc::clone(&plan.architecture().syncs[0].terms.schema));
        let (trace, last_reads, swapping, first_bad_read) = Default::default();
        Self { trace, plan: Arc::clone(plan), start, truth, last_reads, must_be_equal, swapping, first_bad_read }
    }

    fn read(&mut self, now: Time, node: NodeId, view: &View) {
        let at_s = (now - self.start).secs();
        if self.must_be_equal && !self.swapping.1.contains(&node) && self.first_bad_read.is_none() {
            let difference = self.difference(view, 0.0).err();
            self.first_bad_read =
                difference.map(|what| format!("at {at_s:.3} s, {} is shown {what}", self.plan.node_name(node)));
        }
        if self.first_bad_read.is_none() && !view.positions().iter().all(|position| position.is_finite()) {
            let name = self.plan.node_name(node);
            self.first_bad_read = Some(format!("at {at_s:.3} s, {name} is shown a position that is not finite"));
        }
        let (when, last) = self.last_reads.entry(node).or_insert_with(|| (now, view.clone()));
        *when = now;
        last.copy_from(view, std::slice::from_ref(&(0..view.len())));

        let foreign = view.entities().find(|entity| entity.id().owner() != node.workspace());
        let pair = foreign.and_then(|shown| Some((shown, self.truth.view().entity(self.truth.row(shown.id())?))));
        if let Some((shown, truth)) = pair.filter(|_| node == NodeId::from((1, 0, 0))) {
            let is_turn = |kind: &FieldKind| matches!(kind, FieldKind::Angle | FieldKind::Rotation);
            let angle_error =
                errors(view.schema(), shown, truth).filter(|(_, kind, _)| is_turn(kind)).map(|(.., error)| error);
            let score = match view.schema().first(&FieldKind::Int).map(|field| shown.get(field)) {
                Some(Value::Int(score)) => score,
                _ => 0,
            };
            let (shown, truth, angle_error) = (shown.position(), truth.position(), angle_error.fold(0.0, f64::max));
            self.trace.push(Seen { at_s, shown, truth, angle_error, score });
        }
    }

    pub(crate) fn check_reads(&self) -> Result<(), String> {
        self.first_bad_read.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn check_convergence<'n>(
        &self,
        mut nodes: impl Iterator<Item = &'n Node>,
        now: Time,
    ) -> Result<(), String> {
        nodes.try_for_each(|node| {
            let name = self.plan.node_name(node.id());
            let last_read = self.last_reads.get(&node.id()).filter(|(when, _)| now - *when < LONGEST_READ);
            let (_, shown) = last_read.ok_or_else(|| format!("a call of {name} still waits"))?;
            let copy = node.store("things").map_or(Ok(()), |copy| self.difference(copy.view(), TOLERANCE));
            copy.map_err(|what| format!("the copy of {name} holds {what}"))?;
            self.difference(shown, TOLERANCE).map_err(|what| format!("{name} is shown {what}"))
        })
    }

    fn difference(&self, view: &View, tolerance: f64) -> Result<(), String> {
        if view.len() != self.truth.view().len() {
            return Err(format!("{} entities, where there are {}", view.len(), self.truth.view().len()));
        }
        view.entities().try_for_each(|shown| {
            let row =
                self.truth.row(shown.id()).ok_or_else(|| format!("the entity {}, which does not exist", shown.id()))?;
            let truth = self.truth.view().entity(row);
            let wrong = errors(view.schema(), shown, truth).find(|(.., error)| error.is_nan() || *error > tolerance);
            wrong.map_or(Ok(()), |(field, ..)| {
                let (name, [shown, truth]) =
                    (&view.schema().fields()[field.0].name, [shown, truth].map(|it| it.get(field)));
                Err(format!("a `{name}` of {:.60}, where it is {:.60}", format!("{shown:?}"), format!("{truth:?}")))
            })
        })
    }
}

/// How far off each field is. A discrete one is right, or infinitely wrong.
fn errors<'a>(
    schema: &'a Schema,
    shown: Entity<'a>,
    truth: Entity<'a>,
) -> impl Iterator<Item = (FieldId, &'a FieldKind, f64)> {
    schema.fields().iter().zip((0..).map(FieldId)).map(move |(declared, field)| {
        let error = match (shown.get(field), truth.get(field)) {
            (shown, truth) if shown == truth => 0.0,
            (Value::Vector(shown), Value::Vector(truth)) => shown.distance(truth),
            (Value::Number(shown), Value::Number(truth)) if declared.kind == FieldKind::Angle => {
                libm::remainder(shown - truth, TAU).abs()
            }
            (Value::Number(shown), Value::Number(truth)) => (shown - truth).abs(),
            (Value::Rotation(shown), Value::Rotation(truth)) => {
                2.0 * libm::acos(shown.normalize().dot(truth).abs().clamp(0.0, 1.0))
            }
            _ => f64::INFINITY,
        };
        (field, &declared.kind, error)
    })
}
