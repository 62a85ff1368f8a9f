//! Follows each operation from its submission to the reads that must show it, beside a serial run of the turns.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_runtime::Observation;
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{
    EntityId, Master, NodeId, Operation, OperationId, Rulebook, Store, Time, Turn, Verdict, View, WorkspaceId, Write,
};

use crate::difference::Difference;
use crate::games::bears_stamp;
use crate::scenarios::Scenario;

/// A player may save up the operations of this long.
const BURST: Time = Time::from_ms(500.0);
/// A world whose last step is older than this has stopped.
const LONGEST_PAUSE: Time = Time::from_secs(4.0);
const FIRST_SERVER: NodeId = NodeId::new(WorkspaceId { index: 0, instance: 0 }, 0);

pub(crate) struct Audit {
    plan: Arc<Plan>,
    rules: Rulebook,
    scenario: Scenario,
    standard: Standard,
    accounts: BTreeMap<WorkspaceId, Account>,
}

/// What the turns are held to, besides that each operation is answered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standard {
    /// The module promises no more.
    Nothing,
    /// One authority runs them all, as a serial run does.
    Serial,
    /// Each master runs the steps for its own entities. Only an operation with a footprint is as in a serial run.
    SeveralMasters,
    /// A master has died with its last turns. No operation may run twice, and the invariant must hold in the end.
    AfterACrash,
}

#[derive(Default)]
struct Account {
    /// By number, each with its time.
    submitted: Vec<(Time, Operation)>,
    /// By number, each with the entities that it stamped.
    decided: Vec<(Verdict, Vec<EntityId>)>,
    /// How many of those got to the rules.
    admitted: u64,
    /// One more than the number of the last that was decided. After a crash, some before it never are.
    next_undecided: u64,
    settled: usize,
    /// For each entity, the last settled operation that stamped it.
    owed: BTreeMap<EntityId, u64>,
    /// An operation that the next read is said to show.
    announced: Option<u64>,
    presence: Presence,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Presence {
    #[default]
    Here,
    Gone,
    /// The rules have been told that it is gone.
    Cleared,
    /// It is a server that stops. The rules are not told.
    Excused,
}

impl Audit {
    pub(crate) fn new(plan: &Arc<Plan>, rules: &Rulebook, scenario: Scenario, is_serial: bool) -> Self {
        let standard = match plan.architecture().syncs[0].terms.masters {
            _ if !is_serial => Standard::Nothing,
            Masters::Authority => Standard::Serial,
            _ => Standard::SeveralMasters,
        };
        Self { plan: Arc::clone(plan), rules: rules.clone(), scenario, standard, accounts: BTreeMap::new() }
    }

    pub(crate) fn excuse(&mut self, server: WorkspaceId) {
        self.accounts.entry(server).or_default().presence = Presence::Excused;
    }

    pub(crate) fn lose_a_master(&mut self) {
        if self.standard == Standard::SeveralMasters {
            self.standard = Standard::AfterACrash;
        }
    }

    pub(crate) fn depart(&mut self, player: WorkspaceId) {
        let presence = &mut self.accounts.entry(player).or_default().presence;
        if *presence == Presence::Here {
            *presence = Presence::Gone;
        }
    }

    /// Takes in what happened in a player's workspace, and keeps `truth` up with it.
    pub(crate) fn observe(
        &mut self,
        now: Time,
        player: WorkspaceId,
        observation: Observation<'_>,
        truth: &mut Store,
    ) -> Result<(), String> {
        let account = self.accounts.entry(player).or_default();
        let is_followed = matches!(self.standard, Standard::Serial | Standard::SeveralMasters);
        match observation {
            Observation::Submitted(operation) => account.submitted.push((now, operation.clone())),
            Observation::Decided { turn, .. } if self.standard == Standard::AfterACrash => {
                return self.check_once(turn).map_err(|what| format!("{} {what}", self.name(turn)));
            }
            Observation::Settled { .. } if !is_followed => account.settled += 1,
            _ if !is_followed => {}
            Observation::Decided { turn, verdict, adopted, store, .. } => {
                self.check_order(now, turn, truth).map_err(|what| format!("{} {what}", self.name(turn)))?;
                let checked = match adopted.filter(|_| self.standard == Standard::SeveralMasters) {
                    Some(writes) => self.adopt(now, turn, (verdict, writes), truth),
                    None => self.replay(now, turn, (verdict, store), truth),
                };
                return checked.map_err(|what| format!("after {}, {what}", self.name(turn)));
            }
            Observation::Settled { id, verdict } => {
                return account.settle(id.number, verdict).map_err(|what| format!("{} {what}", self.name_of(id)));
            }
            // Anywhere else, a prediction may be withdrawn before it is read.
            Observation::Shown { number, verdict: Ok(_), .. } if self.scenario == Scenario::Feedback => {
                account.announced = account.announced.max(number);
            }
            Observation::Read { view, .. } => {
                if let Some((number, claim)) = self.unshown(player, view) {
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
            Turn::Step(tick) if self.standard == Standard::Serial && *tick <= truth.view().tick() => {
                return Err("is not to a later tick".into());
            }
            Turn::Step(_) => return Ok(()),
            Turn::Leave(player) | Turn::Pause(player) => {
                return match std::mem::replace(
                    &mut self.accounts.entry(*player).or_default().presence,
                    Presence::Cleared,
                ) {
                    Presence::Here => Err("is decided, though that player is still there".into()),
                    Presence::Gone | Presence::Excused => Ok(()),
                    Presence::Cleared => Err("is decided twice".into()),
                };
            }
            Turn::Act(Operation { id, .. }) | Turn::Refusal(id, _) => id,
        };
        let account = self.accounts.entry(id.player).or_default();
        let (due, (since, submitted)) = match (account.decided.len() as u64, &account.submitted[..]) {
            (due, _) if id.number < due => return Err("is decided twice".into()),
            (due, _) if id.number > due => return Err(format!("is decided, and operation {due} has not been")),
            (due, all @ [(since, _), ..]) if due < all.len() as u64 => (due, (*since, &all[due as usize].1)),
            _ => return Err("is decided, and was never submitted".into()),
        };
        account.next_undecided = due + 1;
        account.admitted += u64::from(matches!(turn, Turn::Act(_)));
        let allowed = self.rules.tick_at(now + BURST) - self.rules.tick_at(since) + 1;
        match (turn, self.scenario) {
            _ if account.presence == Presence::Cleared => Err("is decided after its player's departure".into()),
            (Turn::Act(operation), _) if operation != submitted && !self.rules.transforms() => {
                Err("is not the one that was submitted".into())
            }
            (Turn::Refusal(_, why), Scenario::Feedback) => Err(format!("is refused for no cause, as if {why}")),
            (_, Scenario::Flood) if account.admitted > allowed => Err(format!(
                "makes {} of {} that got to the rules, where the tick rate allows {allowed}",
                account.admitted,
                due + 1
            )),
            _ => Ok(()),
        }
    }

    fn check_once(&mut self, turn: &Turn) -> Result<(), &'static str> {
        if let Turn::Leave(player) = turn {
            self.accounts.entry(*player).or_default().presence = Presence::Cleared;
        }
        let Some(id) = turn.decides() else { return Ok(()) };
        let next = std::mem::replace(&mut self.accounts.entry(id.player).or_default().next_undecided, id.number + 1);
        if id.number < next { Err("is decided twice, or out of order") } else { Ok(()) }
    }

    /// Follows a turn of one among several masters.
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
                truth.view().entities().filter(|entity| verdict.is_ok() && bears_stamp(*entity, player, number));
            self.accounts.entry(player).or_default().decided.push((verdict, stamped.map(|it| it.id()).collect()));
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
        } else if let Some(difference) = Difference::exact(copy, truth) {
            Err(format!("the authority's copy holds {difference} in a serial run"))
        } else if claimed != verdict {
            Err(format!("the authority's verdict is {claimed:?}, where it is {verdict:?} in a serial run"))
        } else {
            Ok(())
        }
    }

    /// An operation that a read should show and does not, and why it should.
    fn unshown(&mut self, player: WorkspaceId, view: &View) -> Option<(u64, &'static str)> {
        let lacks = |id: EntityId, number| view.find(id).is_none_or(|entity| !bears_stamp(entity, player, number));
        let announced = self.accounts.get_mut(&player)?.announced.take();
        let announced = announced.filter(|number| view.ids().iter().all(|id| lacks(*id, *number)));
        // The piece of a player who has left may vanish at once, even before that is decided.
        let has_left = |owner| {
            self.accounts.get(&owner).is_some_and(|it| matches!(it.presence, Presence::Gone | Presence::Cleared))
        };
        let mut owed = self.accounts.get(&player)?.owed.iter().filter(|(id, _)| !has_left(id.owner()));
        let settled = owed.find(|(id, number)| lacks(**id, **number));
        let settled = settled.map(|(_, number)| (*number, "whose verdict is final"));
        settled.or(announced.map(|number| (number, "though its ticket says that it is shown")))
    }

    /// Checks that nothing is left to do, once the players have stopped.
    pub(crate) fn check_end(&self, now: Time, truth: &Store) -> Result<(), String> {
        for (&player, account) in &self.accounts {
            if account.presence == Presence::Here && account.settled < account.submitted.len() {
                let is_undecided =
                    self.standard != Standard::Nothing && account.next_undecided <= account.settled as u64;
                let fate = if is_undecided { "decided" } else { "settled" };
                return Err(format!(
                    "{} has not been {fate}",
                    self.name_of(OperationId { player, number: account.settled as u64 })
                ));
            } else if account.presence == Presence::Gone && account.next_undecided > 0 {
                return Err(format!("{} has not been decided", self.name(&Turn::Leave(player))));
            }
        }
        if self.standard == Standard::AfterACrash && self.rules.violations(truth.view()) > 0 {
            return Err("the world that has survived a crash breaks the rules' invariant".into());
        }
        let tick = truth.view().tick();
        if self.standard != Standard::Nothing && self.rules.steps() && self.rules.time_of(tick) < now - LONGEST_PAUSE {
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

impl Account {
    fn settle(&mut self, number: u64, told: Verdict) -> Result<(), String> {
        let (verdict, stamped) = self.decided.get(number as usize).ok_or("is settled, and has not been decided")?;
        self.settled += 1;
        self.owed.extend(stamped.iter().map(|entity| (*entity, number)));
        if told == *verdict {
            Ok(())
        } else {
            Err(format!("is settled as {told:?}, where it is {verdict:?} in a serial run"))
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
