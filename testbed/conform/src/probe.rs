//! The probe of a conformance case. It keeps the true state, and checks what each actor is shown against it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_cccm::Guarantee;
use plugsync_refinery::Plan;
use plugsync_runtime::{Node, Observation, Probe, first_state};
use plugsync_workspace_model::{DVec3, FieldId, FieldKind, Master, NodeId, Store, Time, Value, View, WorkspaceId};

use crate::attribute::HIDDEN_FIELD;
use crate::difference::{StateDifference, error};
use crate::evaluations::EvaluationCounter;
use crate::history::{History, Linearizability};
use crate::operation_checker::{OperationChecker, name_operation};
use crate::scenario::Scenario;
use crate::traffic::OfferedTraffic;

/// How near a continuous field must come to the truth, in a world some hundred units wide.
const TOLERANCE: f64 = 1e-3;
/// An actor counts as hung if its last read is older than both this and a quarter of the time since the last write. The
/// second limit is for saturated links, where a call can take much longer and still be answered.
const MAX_READ_AGE: Time = Time::from_secs(4.0);
const FIRST_PLAYER: NodeId = NodeId::new(WorkspaceId { index: 1, instance: 0 }, 0);

/// One frame of the first player: how it showed the first entity that another workspace owns.
#[derive(Clone, Copy)]
pub(crate) struct ShownFrame {
    pub(crate) at_s: f64,
    pub(crate) shown: DVec3,
    pub(crate) truth: DVec3,
    /// The largest error of an angle or a rotation.
    pub(crate) angle_error: f64,
    /// The shown value of an `Int` field whose true value only ever rises.
    pub(crate) score: i64,
}

pub(crate) struct CaseProbe {
    pub(crate) trace: Vec<ShownFrame>,
    pub(crate) evaluations: EvaluationCounter,
    pub(crate) traffic: OfferedTraffic,
    /// When an operation was last settled.
    pub(crate) last_verdict: Time,
    plan: Arc<Plan>,
    host: NodeId,
    start: Time,
    scenario: Scenario,
    guarantee: Guarantee,
    /// The true state. Under rules, it is the result of a serial run of the decided turns.
    truth: Store,
    /// Whether a master has died. State that only it held is then lost, and a survivor's copy stands in for the truth.
    has_lost_a_master: bool,
    /// The servers that have been drained or have crashed. Their actors' entities may be left with a velocity.
    stopped: BTreeSet<WorkspaceId>,
    checker: Option<OperationChecker>,
    history: Option<History>,
    last_reads: BTreeMap<NodeId, (Time, View)>,
    /// The newest epoch, and the nodes that have not swapped to it yet. Their old module's guarantee no longer holds.
    swapping: (u32, BTreeSet<NodeId>),
    first_fault: Option<String>,
}

impl Probe for CaseProbe {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        if let Some(history) = &mut self.history {
            history.observe(now, node, connector, observation);
        }
        if self.first_fault.is_none() {
            let fault = self.handle(now, node, observation).err();
            self.first_fault = fault.map(|what| format!("at {:.3} s, {what}", (now - self.start).secs()));
        }
    }
}

impl CaseProbe {
    pub(crate) fn new(plan: &Arc<Plan>, host: NodeId, start: Time, scenario: Scenario, guarantee: Guarantee) -> Self {
        let (plan, truth) = (Arc::clone(plan), first_state(plan, 0));
        let rules = truth.view().schema().rules();
        let checker = rules.map(|rules| OperationChecker::new(&plan, rules, scenario, guarantee != Guarantee::Nothing));
        let history = (scenario == Scenario::Linearizable).then(|| History::new(truth.clone(), 0));

        Self {
            trace: Vec::new(),
            evaluations: EvaluationCounter::default(),
            traffic: OfferedTraffic::default(),
            last_verdict: Time::MIN,
            plan,
            host,
            start,
            scenario,
            guarantee,
            truth,
            has_lost_a_master: false,
            stopped: BTreeSet::new(),
            checker,
            history,
            last_reads: BTreeMap::new(),
            swapping: (0, BTreeSet::new()),
            first_fault: None,
        }
    }

    pub(crate) fn expect_swap(&mut self, epoch: u32, players: impl Iterator<Item = NodeId>) {
        self.swapping = (epoch, players.collect());
    }

    pub(crate) fn expect_departure(&mut self, player: WorkspaceId) {
        if let Some(checker) = &mut self.checker {
            checker.depart(player);
        }
        if let Some(history) = &mut self.history {
            history.depart(player);
        }
    }

    /// Notes that a server is about to stop, and its actor with it. Even after a drain, the actor's last writes may be
    /// lost.
    pub(crate) fn expect_stop(&mut self, server: WorkspaceId) {
        self.stopped.insert(server);
        self.expect_master_loss();
        if let Some(checker) = &mut self.checker {
            checker.expect_server_stop(server);
        }
    }

    pub(crate) fn expect_master_loss(&mut self) {
        self.has_lost_a_master = true;
        if let Some(checker) = &mut self.checker {
            checker.on_master_lost();
        }
    }

    pub(crate) fn truth(&self) -> &Store {
        &self.truth
    }

    fn handle(&mut self, now: Time, node: NodeId, observation: Observation<'_>) -> Result<(), String> {
        if let Some(checker) = &mut self.checker {
            checker.observe(now, node.workspace(), observation, &mut self.truth)?;
        }
        match observation {
            Observation::Committed { writes, .. } => self.truth.apply(writes, Master::first(node), now),
            Observation::Departed { owner, heard } => self.truth.remove_unless_in(heard, owner),
            Observation::Swapped { epoch } if epoch == self.swapping.0 => {
                self.swapping.1.remove(&node);
            }
            Observation::Settled { .. } => self.last_verdict = now,
            Observation::Sent { to, bytes, .. } => self.traffic.count([node, to], self.host, bytes),
            Observation::Read { view, .. } => self.read(now, node, view)?,
            Observation::Evaluated { turn, .. } if self.scenario == Scenario::LongOutage => {
                let counted = self.evaluations.count(now, node, turn);
                counted.map_err(|what| format!("{} {what}", self.plan.node_name(node)))?;
            }
            Observation::Evaluated { turn, is_guess: true, .. } if node == FIRST_PLAYER => {
                self.evaluations.note_prediction(now, turn)
            }
            _ => {}
        }
        Ok(())
    }

    fn read(&mut self, now: Time, node: NodeId, view: &View) -> Result<(), String> {
        // When a history is recorded, the linearizability check judges the reads, regardless of the authority's order.
        let must_be_equal = self.guarantee == Guarantee::AlwaysEqual && self.history.is_none();
        let is_rounded = || self.plan.architecture().syncs[0].terms.sending.steps.iter().any(Option::is_some);
        if must_be_equal
            && !self.swapping.1.contains(&node)
            && let Some(difference) = StateDifference::beyond(
                if is_rounded() { TOLERANCE } else { 0.0 },
                view,
                &self.relevant_to(node, &self.truth),
            )
        {
            return Err(format!("{} is shown {difference}", self.plan.node_name(node)));
        }
        if !view.positions().iter().all(|position| position.is_finite()) {
            return Err(format!("{} is shown a position that is not finite", self.plan.node_name(node)));
        }
        if let Some(secret) =
            view.schema().field(HIDDEN_FIELD).filter(|_| node.workspace().index == FIRST_PLAYER.workspace().index)
            && view.entities().any(|it| it.id().owner() != node.workspace() && it.get(secret) != Value::from(""))
        {
            return Err(format!("{} is shown a hidden field", self.plan.node_name(node)));
        }
        let (when, last) = self.last_reads.entry(node).or_insert_with(|| (now, view.clone()));
        *when = now;
        last.copy_all(view);

        let foreign = view.entities().find(|entity| entity.id().owner() != node.workspace());
        let pair = foreign.and_then(|shown| Some((shown, self.truth.view().entity(self.truth.row(shown.id())?))));
        if let Some((shown, truth)) = pair.filter(|_| node == FIRST_PLAYER) {
            let fields = view.schema().fields().iter().map(|field| &field.kind).zip((0..).map(FieldId));
            let orientations = fields.filter(|(kind, _)| matches!(kind, FieldKind::Angle | FieldKind::Rotation));
            let angle_error = orientations.map(|(kind, field)| error(kind, &shown.get(field), &truth.get(field)));
            let score = match view.schema().first(&FieldKind::Int).map(|field| shown.get(field)) {
                Some(Value::Int(score)) => score,
                _ => 0,
            };
            let (shown, truth, angle_error) = (shown.position(), truth.position(), angle_error.fold(0.0, f64::max));
            self.trace.push(ShownFrame { at_s: (now - self.start).secs(), shown, truth, angle_error, score });
        }
        Ok(())
    }

    /// What a node is meant to have of the true state.
    fn relevant_to<'s>(&self, node: NodeId, truth: &'s Store) -> Cow<'s, Store> {
        let has_interest = self.plan.architecture().syncs[0].terms.sending.interest.is_some();
        let is_player = node.workspace().index == FIRST_PLAYER.workspace().index;
        let is_blind =
            has_interest && self.checker.is_none() && is_player && truth.eyes(node.workspace()).next().is_none();
        if is_blind { Cow::Owned(truth.emptied()) } else { Cow::Borrowed(truth) }
    }

    /// Checks what must hold at every moment.
    pub(crate) fn check_so_far(&self) -> Result<(), String> {
        self.first_fault.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn check_convergence<'n>(
        &self,
        nodes: impl Iterator<Item = &'n Node>,
        now: Time,
        waited_s: f64,
    ) -> Result<(), String> {
        let max_read_age = MAX_READ_AGE.max(Time::from_secs(waited_s / 4.0));
        // A separate host only relays, and has no copy.
        let nodes = Vec::from_iter(nodes.filter(|node| node.id().workspace().index <= FIRST_PLAYER.workspace().index));
        let oldest_server =
            nodes.iter().filter(|node| node.id().workspace().index == 0).find_map(|it| it.store("things"));
        let truth = oldest_server.filter(|_| self.has_lost_a_master).unwrap_or(&self.truth);
        if let Some(checker) = &self.checker {
            checker.check_end(now, truth)?;
        }
        for node in nodes {
            let name = self.plan.node_name(node.id());
            if self.stopped.contains(&node.id().workspace()) {
                return Err(format!("{name} has not been drained"));
            }
            let last_read = self.last_reads.get(&node.id()).filter(|(when, _)| now - *when < max_read_age);
            let (_, shown) = last_read.ok_or_else(|| format!("a call of {name} still waits"))?;
            // A predicting module rightly keeps extrapolating an entity that a stopped server left with a velocity.
            let mut shown = shown.clone();
            let moving = truth.view().entities().filter(|entity| entity.velocity() != DVec3::ZERO);
            for entity in moving.filter(|entity| self.stopped.contains(&entity.id().owner())) {
                if shown.find(entity.id()).is_some() {
                    shown.put(entity);
                }
            }
            let truth = &*self.relevant_to(node.id(), truth);
            let difference =
                |view| StateDifference::beyond(TOLERANCE, view, truth).filter(|_| self.guarantee != Guarantee::Nothing);
            if let Some(difference) = node.store("things").and_then(|copy| difference(copy.view())) {
                return Err(format!("the copy of {name} holds {difference}"));
            } else if let Some(difference) = difference(&shown) {
                return Err(format!("{name} is shown {difference}"));
            }
        }
        Ok(())
    }

    pub(crate) fn check_history(&self) -> Result<(), String> {
        let unexplained = match self.history.as_ref().map_or(Linearizability::Holds, History::check) {
            Linearizability::Holds => return Ok(()),
            Linearizability::Unknown => {
                return Err("too many calls overlap to tell whether they are linearizable".into());
            }
            Linearizability::BrokenByRead(at) => format!("the read at {:.3} s", (at - self.start).secs()),
            Linearizability::BrokenByVerdict(id) => format!("the verdict on {}", name_operation(&self.plan, id)),
        };
        Err(format!("the history is not linearizable: no order of the calls explains {unexplained}"))
    }
}
