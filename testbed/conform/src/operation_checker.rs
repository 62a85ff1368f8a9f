//! Follows each operation from its submission to the reads that must show its effect, and compares the authority's
//! turns with a serial run of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_runtime::Observation;
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{
    EntityId, Master, NodeId, Operation, OperationId, Rulebook, Store, Time, Turn, Verdict, View, WorkspaceId, Write,
};

use crate::difference::StateDifference;
use crate::games::has_stamp;
use crate::scenario::Scenario;

/// The rate limit lets a player save up this much of its allowance of operations, and spend it in a burst.
const MAX_BURST: Time = Time::from_ms(500.0);
/// A world whose last step is older than this counts as having stopped.
const MAX_STEP_GAP: Time = Time::from_secs(4.0);
const FIRST_SERVER: NodeId = NodeId::new(WorkspaceId { index: 0, instance: 0 }, 0);

pub(crate) struct OperationChecker {
    plan: Arc<Plan>,
    rules: Rulebook,
    scenario: Scenario,
    level: CheckLevel,
    players: BTreeMap<WorkspaceId, PlayerOperations>,
}

/// What is checked of the turns, beyond every operation getting an answer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CheckLevel {
    /// Nothing else, because the module promises nothing.
    AnswersOnly,
    /// One authority runs all turns, and must match a serial run.
    Serial,
    /// Each master runs the steps for its own entities. Only operations with a footprint must match a serial run.
    SeveralMasters,
    /// A master has died, and its last turns are lost. No operation may run twice, and the invariant must hold at the
    /// end.
    AfterACrash,
}

#[derive(Default)]
struct PlayerOperations {
    /// The submitted operations, indexed by number, each with the time of its submission.
    submitted: Vec<(Time, Operation)>,
    /// The verdicts, indexed by operation number, each with the entities that the operation stamped.
    decided: Vec<(Verdict, Vec<EntityId>)>,
    /// How many of the decided operations reached the rules, rather than being refused first.
    admitted: u64,
    /// The number of the last decided operation, plus one. After a crash, some earlier operations are never decided.
    next_undecided: u64,
    settled: usize,
    /// For each entity, the last settled operation that stamped it. Every later read must show that stamp.
    settled_stamps: BTreeMap<EntityId, u64>,
    /// An operation whose ticket says that the next read shows it.
    announced: Option<u64>,
    status: PlayerStatus,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum PlayerStatus {
    #[default]
    Present,
    Left,
    /// The rules have been told that the player has left.
    LeaveDecided,
    /// The workspace is a server that is stopping. The rules are not told of that.
    StoppingServer,
}

impl OperationChecker {
    pub(crate) fn new(plan: &Arc<Plan>, rules: &Rulebook, scenario: Scenario, is_serial: bool) -> Self {
        let level = match plan.architecture().syncs[0].terms.masters {
            _ if !is_serial => CheckLevel::AnswersOnly,
            Masters::Authority => CheckLevel::Serial,
            _ => CheckLevel::SeveralMasters,
        };
        Self { plan: Arc::clone(plan), rules: rules.clone(), scenario, level, players: BTreeMap::new() }
    }

    pub(crate) fn expect_server_stop(&mut self, server: WorkspaceId) {
        self.players.entry(server).or_default().status = PlayerStatus::StoppingServer;
    }

    pub(crate) fn on_master_lost(&mut self) {
        if self.level == CheckLevel::SeveralMasters {
            self.level = CheckLevel::AfterACrash;
        }
    }

    pub(crate) fn depart(&mut self, player: WorkspaceId) {
        let status = &mut self.players.entry(player).or_default().status;
        if *status == PlayerStatus::Present {
            *status = PlayerStatus::Left;
        }
    }

    /// Checks one observation from a player's workspace, and applies decided turns to `truth`.
    pub(crate) fn observe(
        &mut self,
        now: Time,
        player: WorkspaceId,
        observation: Observation<'_>,
        truth: &mut Store,
    ) -> Result<(), String> {
        let record = self.players.entry(player).or_default();
        let is_replayed = matches!(self.level, CheckLevel::Serial | CheckLevel::SeveralMasters);
        match observation {
            Observation::Submitted(operation) => record.submitted.push((now, operation.clone())),
            Observation::Decided { turn, .. } if self.level == CheckLevel::AfterACrash => {
                return self.check_at_most_once(turn).map_err(|what| format!("{} {what}", self.name(turn)));
            }
            Observation::Settled { .. } if !is_replayed => record.settled += 1,
            _ if !is_replayed => {}
            Observation::Decided { turn, verdict, adopted, store, .. } => {
                self.check_order(now, turn, truth).map_err(|what| format!("{} {what}", self.name(turn)))?;
                let checked = match adopted.filter(|_| self.level == CheckLevel::SeveralMasters) {
                    Some(writes) => self.adopt(now, turn, (verdict, writes), truth),
                    None => self.replay(now, turn, (verdict, store), truth),
                };
                return checked.map_err(|what| format!("after {}, {what}", self.name(turn)));
            }
            Observation::Settled { id, verdict } => {
                return record.settle(id.number, verdict).map_err(|what| format!("{} {what}", self.name_of(id)));
            }
            // Only in this scenario: in the others, a prediction may be withdrawn before it is read.
            Observation::Shown { number, verdict: Ok(_), .. } if self.scenario == Scenario::Feedback => {
                record.announced = record.announced.max(number);
            }
            Observation::Read { view, .. } => {
                if let Some((number, claim)) = self.find_missing_effect(player, view) {
                    let name = self.name_of(OperationId { player, number });
                    return Err(format!("a read lacks the effect of {name}, {claim}"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn check_order(&mut self, now: Time, turn: &Turn, truth: &Store) -> Result<(), String> {
        let id = match turn {
            Turn::Step(tick) if self.level == CheckLevel::Serial && *tick <= truth.view().tick() => {
                return Err("is not to a later tick".into());
            }
            Turn::Step(_) => return Ok(()),
            Turn::Leave(player) | Turn::Pause(player) => {
                return match std::mem::replace(
                    &mut self.players.entry(*player).or_default().status,
                    PlayerStatus::LeaveDecided,
                ) {
                    PlayerStatus::Present => Err("is decided, though that player is still there".into()),
                    PlayerStatus::Left | PlayerStatus::StoppingServer => Ok(()),
                    PlayerStatus::LeaveDecided => Err("is decided twice".into()),
                };
            }
            Turn::Act(Operation { id, .. }) | Turn::Refusal(id, _) => id,
        };
        let record = self.players.entry(id.player).or_default();
        let (due, (since, submitted)) = match (record.decided.len() as u64, &record.submitted[..]) {
            (due, _) if id.number < due => return Err("is decided twice".into()),
            (due, _) if id.number > due => return Err(format!("is decided, and operation {due} has not been")),
            (due, all @ [(since, _), ..]) if due < all.len() as u64 => (due, (*since, &all[due as usize].1)),
            _ => return Err("is decided, and was never submitted".into()),
        };
        record.next_undecided = due + 1;
        record.admitted += u64::from(matches!(turn, Turn::Act(_)));
        let allowed = self.rules.tick_at(now + MAX_BURST) - self.rules.tick_at(since) + 1;
        match (turn, self.scenario) {
            _ if record.status == PlayerStatus::LeaveDecided => Err("is decided after its player's departure".into()),
            (Turn::Act(operation), _) if operation != submitted && !self.rules.transforms() => {
                Err("is not the one that was submitted".into())
            }
            (Turn::Refusal(_, why), Scenario::Feedback) => Err(format!("is refused for no cause, as if {why}")),
            (_, Scenario::Flood) if record.admitted > allowed => Err(format!(
                "makes {} of {} that got to the rules, where the tick rate allows {allowed}",
                record.admitted,
                due + 1
            )),
            _ => Ok(()),
        }
    }

    fn check_at_most_once(&mut self, turn: &Turn) -> Result<(), &'static str> {
        if let Turn::Leave(player) = turn {
            self.players.entry(*player).or_default().status = PlayerStatus::LeaveDecided;
        }
        let Some(id) = turn.decides() else { return Ok(()) };
        let next = std::mem::replace(&mut self.players.entry(id.player).or_default().next_undecided, id.number + 1);
        if id.number < next { Err("is decided twice, or out of order") } else { Ok(()) }
    }

    /// Checks a turn that one of several masters has decided, and applies its writes to `truth`.
    fn adopt(
        &mut self,
        now: Time,
        turn: &Turn,
        (claimed, writes): (Verdict, &[Write]),
        truth: &mut Store,
    ) -> Result<(), String> {
        let has_footprint = matches!(turn, Turn::Act(it) if matches!(self.rules.touches(&it.bytes), Ok(Some(_))));
        let verdict = if has_footprint { truth.evaluate(turn, None).verdict } else { claimed };
        truth.apply(writes, Master::first(FIRST_SERVER), now);
        if let Turn::Step(tick) = turn {
            truth.set_tick(truth.view().tick().max(*tick));
        }
        self.record(turn, verdict, truth);
        if self.rules.violations(truth.view()) > 0 {
            Err("the masters' entities break the rules' invariant".into())
        } else if claimed != verdict {
            Err(format!("its master's verdict is {claimed:?}, where it is {verdict:?} in a serial run"))
        } else {
            Ok(())
        }
    }

    fn record(&mut self, turn: &Turn, verdict: Verdict, truth: &Store) {
        if let Some(OperationId { player, number }) = turn.decides() {
            let stamped =
                truth.view().entities().filter(|entity| verdict.is_ok() && has_stamp(*entity, player, number));
            self.players.entry(player).or_default().decided.push((verdict, stamped.map(|it| it.id()).collect()));
        }
    }

    fn replay(
        &mut self,
        now: Time,
        turn: &Turn,
        (claimed, copy): (Verdict, &Store),
        truth: &mut Store,
    ) -> Result<(), String> {
        let verdict = truth.replay(turn, copy.view().tick(), now).verdict;
        self.record(turn, verdict, truth);
        if self.rules.violations(copy.view()) > 0 {
            Err("the authority's copy breaks the rules' invariant".into())
        } else if let Some(difference) = StateDifference::exact(copy, truth) {
            Err(format!("the authority's copy holds {difference} in a serial run"))
        } else if claimed != verdict {
            Err(format!("the authority's verdict is {claimed:?}, where it is {verdict:?} in a serial run"))
        } else {
            Ok(())
        }
    }

    /// Finds an operation whose effect is missing from a read. Returns its number, and why the read should show it.
    fn find_missing_effect(&mut self, player: WorkspaceId, view: &View) -> Option<(u64, &'static str)> {
        let lacks = |id: EntityId, number| view.find(id).is_none_or(|entity| !has_stamp(entity, player, number));
        let announced = self.players.get_mut(&player)?.announced.take();
        let announced = announced.filter(|number| view.ids().iter().all(|id| lacks(*id, *number)));
        // The piece of a player who has left may vanish at once, even before the departure is decided.
        let has_left = |owner| {
            self.players
                .get(&owner)
                .is_some_and(|it| matches!(it.status, PlayerStatus::Left | PlayerStatus::LeaveDecided))
        };
        let mut settled_stamps =
            self.players.get(&player)?.settled_stamps.iter().filter(|(id, _)| !has_left(id.owner()));
        let settled = settled_stamps.find(|(id, number)| lacks(**id, **number));
        let settled = settled.map(|(_, number)| (*number, "whose verdict is final"));
        settled.or(announced.map(|number| (number, "though its ticket says that it is shown")))
    }

    /// Checks that no operation, departure or step is outstanding, once the players have stopped.
    pub(crate) fn check_end(&self, now: Time, truth: &Store) -> Result<(), String> {
        for (&player, record) in &self.players {
            if record.status == PlayerStatus::Present && record.settled < record.submitted.len() {
                let is_undecided =
                    self.level != CheckLevel::AnswersOnly && record.next_undecided <= record.settled as u64;
                let fate = if is_undecided { "decided" } else { "settled" };
                return Err(format!(
                    "{} has not been {fate}",
                    self.name_of(OperationId { player, number: record.settled as u64 })
                ));
            } else if record.status == PlayerStatus::Left && record.next_undecided > 0 {
                return Err(format!("{} has not been decided", self.name(&Turn::Leave(player))));
            }
        }
        if self.level == CheckLevel::AfterACrash && self.rules.violations(truth.view()) > 0 {
            return Err("the world that has survived a crash breaks the rules' invariant".into());
        }
        let tick = truth.view().tick();
        if self.level != CheckLevel::AnswersOnly && self.rules.steps() && self.rules.time_of(tick) < now - MAX_STEP_GAP
        {
            return Err(format!("the world stands at tick {tick}, where {} is due", self.rules.tick_at(now)));
        }
        Ok(())
    }

    fn name_of(&self, id: OperationId) -> String {
        name_operation(&self.plan, id)
    }

    fn name(&self, turn: &Turn) -> String {
        name_turn(&self.plan, turn)
    }
}

impl PlayerOperations {
    fn settle(&mut self, number: u64, reported: Verdict) -> Result<(), String> {
        let (verdict, stamped) = self.decided.get(number as usize).ok_or("is settled, and has not been decided")?;
        self.settled += 1;
        self.settled_stamps.extend(stamped.iter().map(|entity| (*entity, number)));
        if reported == *verdict {
            Ok(())
        } else {
            Err(format!("is settled as {reported:?}, where it is {verdict:?} in a serial run"))
        }
    }
}

pub(crate) fn name_operation(plan: &Plan, id: OperationId) -> String {
    format!("operation {} of {}", id.number, plan.workspace_name(id.player))
}

pub(crate) fn name_turn(plan: &Plan, turn: &Turn) -> String {
    match turn {
        Turn::Step(tick) => format!("the step to tick {tick}"),
        Turn::Act(Operation { id, .. }) | Turn::Refusal(id, _) => name_operation(plan, *id),
        Turn::Leave(player) | Turn::Pause(player) => format!("the departure of {}", plan.workspace_name(*player)),
    }
}
