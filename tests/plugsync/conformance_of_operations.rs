//! Each of the conformance kit's checks on operations fails a module that is broken on purpose.

use std::ops::Range;

use plugsync::cccm::*;
use plugsync::conform::{Options, Verdict as ScenarioVerdict, conform};
use plugsync::model::*;
use serde::{Deserialize, Serialize};

use crate::support::{Sandbox, run_case};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum OperationBug {
    Sound,
    DecidesTwice,
    DropsOne,
    /// Never decides operations numbered 10 or higher.
    GoesDeaf,
    InventsOne,
    RewritesWhatWasSeen,
    RefusesAll,
    SkipsAdmit,
    /// Applies an operation twice at the authority, and reports it once.
    AppliesTwice,
    /// A replica applies the other players' operations twice.
    ReplicaAppliesTwice,
    /// Loses the first write of each operation.
    TearsEffects,
    MisreportsVerdicts,
    NeverSettles,
    SettlesAtOnce,
    SettlesWrongly,
    /// Shows the world as it was one turn ago.
    ShowsLate,
    HidesItsPrediction,
    ForgetsDepartures,
    EvictsPlayers,
    NeverSteps,
}

/// A simple module with one injected bug. The authority plays each turn as it arrives, and sends it to every replica.
/// The module does not support being swapped.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Sloppy {
    lapse: OperationBug,
    promise: Promise,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Promise {
    AlwaysEqual,
    Converges,
    Nothing,
}

#[typetag::serde]
impl Cccm for Sloppy {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        terms.schema.require_rules("Sloppy").map(drop)
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, _: &Seat) -> Box<dyn Replica> {
        let rules = terms.schema.rules().unwrap().clone();
        Box::new(SloppyReplica { lapse: self.lapse, rules, peers: Vec::new(), log: Vec::new(), earlier: None })
    }

    fn guarantee(&self) -> Guarantee {
        match self.promise {
            Promise::AlwaysEqual => Guarantee::AlwaysEqual,
            Promise::Converges => Guarantee::Converges,
            Promise::Nothing => Guarantee::Nothing,
        }
    }
}

struct SloppyReplica {
    lapse: OperationBug,
    rules: Rulebook,
    peers: Vec<NodeId>,
    log: Vec<Turn>,
    earlier: Option<View>,
}

impl SloppyReplica {
    fn take(&mut self, mut operation: Operation, cx: &mut Context<'_>) {
        let id = operation.id;
        operation.seen += u64::from(self.lapse == OperationBug::RewritesWhatWasSeen);
        let turn = match self.lapse {
            OperationBug::DropsOne if id.number == 10 => return,
            OperationBug::GoesDeaf if id.number >= 10 => return,
            OperationBug::SkipsAdmit => Turn::Act(operation),
            OperationBug::RefusesAll => Turn::Refusal(id, CallError::TooFast),
            _ => cx.admit(operation, self.rules.tick_at(cx.now())),
        };
        self.decide(&turn, cx);
        match self.lapse {
            OperationBug::DecidesTwice => self.decide(&turn, cx),
            OperationBug::InventsOne => {
                self.decide(&Turn::Refusal(OperationId { number: id.number + 1, ..id }, CallError::TooFast), cx);
            }
            OperationBug::EvictsPlayers => self.decide(&Turn::Leave(id.player), cx),
            _ => {}
        }
    }

    fn decide(&mut self, turn: &Turn, cx: &mut Context<'_>) {
        let now = cx.now();
        if self.lapse == OperationBug::AppliesTwice {
            cx.store_mut().play(turn, None, now);
        }
        let mut effect = cx.store().evaluate(turn, None);
        match self.lapse {
            OperationBug::TearsEffects if effect.writes.len() > 2 => {
                effect.writes.remove(0);
            }
            OperationBug::MisreportsVerdicts => effect.verdict = Ok(Outcome::Lost),
            _ => {}
        }
        cx.adopt(turn, effect);
        for peer in &self.peers {
            cx.send(*peer, Delivery::Reliable, Message::default().begin(turn));
        }
        self.log.push(turn.clone());
    }

    fn follow(&mut self, turn: &Turn, cx: &mut Context<'_>) {
        let (now, own) = (cx.now(), turn.decides().filter(|id| id.player == cx.seat().node.workspace()));
        self.earlier = (self.lapse == OperationBug::ShowsLate).then(|| cx.store().view().clone());
        match (self.lapse, own) {
            (OperationBug::NeverSettles, _) => {
                cx.store_mut().play(turn, None, now);
                return;
            }
            (OperationBug::SettlesWrongly, Some(id)) => cx.settle(id.number, Ok(Outcome::Lost)),
            (OperationBug::ReplicaAppliesTwice, None) => {
                cx.store_mut().play(turn, None, now);
            }
            _ => {}
        }
        cx.play(turn);
    }
}

impl Replica for SloppyReplica {
    fn begin(&mut self, cx: &mut Context<'_>) {
        if !cx.seat().is_authority() {
            cx.store_mut().found(Time::ZERO).unwrap();
        } else if self.rules.steps() && self.lapse != OperationBug::NeverSteps {
            cx.set_timer(self.rules.time_of(self.rules.tick_at(cx.now()) + 1), Timer(0));
        }
    }

    fn timer(&mut self, _: Timer, cx: &mut Context<'_>) {
        self.decide(&Turn::Step(self.rules.tick_at(cx.now())), cx);
        self.begin(cx);
    }

    fn call(&mut self, _: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::only_reads(call)
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        if let Some(earlier) = &self.earlier {
            view.copy_all(earlier);
        }
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        if cx.seat().is_authority() {
            return self.take(operation, cx);
        }
        cx.send(cx.seat().authority, Delivery::Reliable, Message::default().begin(&operation));
        match self.lapse {
            OperationBug::SettlesAtOnce => cx.settle(operation.id.number, Ok(Outcome::Done)),
            OperationBug::HidesItsPrediction => {
                cx.predict(&mut cx.store().clone(), &Turn::Act(operation), None);
            }
            _ => {}
        }
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        if cx.seat().is_authority() {
            let Operation { seen, bytes, .. } = Decoder::new(message.bytes).take_last()?;
            cx.enrol(message.from, seen, &bytes).map(|operation| self.take(operation, cx))
        } else {
            Decoder::new(message.bytes).take_last().map(|turn| self.follow(&turn, cx))
        }
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(peer) => {
                self.peers.push(peer);
                for turn in &self.log {
                    cx.send(peer, Delivery::Reliable, Message::default().begin(turn));
                }
            }
            PeerEvent::Left(peer) if self.lapse != OperationBug::ForgetsDepartures => {
                self.peers.retain(|it| *it != peer);
                self.decide(&Turn::Leave(peer.workspace()), cx);
            }
            _ => {}
        }
    }
}

const QUIET: &str = "network: Network(delay: Constant(ms: 50)), events: []";
const DEPARTURE: &str = "network: Network(delay: Constant(ms: 50)), events: [Leave(at_s: 2, player: 0)]";

fn run(lapse: OperationBug, promise: Promise, scenario: &str, rules: &str, rest: &str) -> Option<String> {
    run_case(&format!(
        "module: Sloppy(lapse: {lapse:?}, promise: {promise:?}), scenario: {scenario}, rules: {rules}, seed: 1,
        interval_ms: 100, players: 2, {rest}"
    ))
}

#[test]
fn each_lapse_fails_the_check_that_is_meant_for_it() {
    let lapses = [
        (OperationBug::DecidesTwice, "Play", "Market", QUIET, "is decided twice"),
        (OperationBug::DropsOne, "Play", "Market", QUIET, "and operation 10 has not been"),
        (OperationBug::GoesDeaf, "Play", "Market", QUIET, "operation 10 of server has not been decided"),
        (OperationBug::InventsOne, "Play", "Market", QUIET, "was never submitted"),
        (OperationBug::RewritesWhatWasSeen, "Play", "Chase", QUIET, "is not the one that was submitted"),
        (OperationBug::RefusesAll, "Feedback", "Market", QUIET, "is refused for no cause"),
        (OperationBug::SkipsAdmit, "Flood", "Market", QUIET, "where the tick rate allows"),
        (OperationBug::AppliesTwice, "Play", "Market", QUIET, "the authority's"),
        (OperationBug::AppliesTwice, "Play", "Chase", QUIET, "the authority's"),
        (OperationBug::TearsEffects, "Play", "Chase", QUIET, "the authority's copy holds"),
        (OperationBug::TearsEffects, "Play", "Market", QUIET, "breaks the rules' invariant"),
        (OperationBug::MisreportsVerdicts, "Play", "Market", QUIET, "the authority's verdict is Ok(Lost)"),
        (OperationBug::ReplicaAppliesTwice, "Play", "Market", QUIET, "the copy of client"),
        (OperationBug::NeverSettles, "Play", "Market", QUIET, "operation 0 of client[0] has not been settled"),
        (OperationBug::SettlesAtOnce, "Play", "Market", QUIET, "is settled, and has not been decided"),
        (OperationBug::SettlesWrongly, "Play", "Market", QUIET, "is settled as Ok(Lost)"),
        (OperationBug::ShowsLate, "Play", "Market", QUIET, "whose verdict is final"),
        (OperationBug::HidesItsPrediction, "Feedback", "Market", QUIET, "its ticket says that it is shown"),
        (
            OperationBug::ForgetsDepartures,
            "Play",
            "Market",
            DEPARTURE,
            "the departure of client[0] has not been decided",
        ),
        (OperationBug::EvictsPlayers, "Play", "Market", QUIET, "that player is still there"),
        (OperationBug::NeverSteps, "Play", "Chase", QUIET, "the world stands at tick 0"),
    ];
    for (lapse, scenario, rules, rest, cause) in lapses {
        assert_eq!(run(OperationBug::Sound, Promise::Converges, scenario, rules, rest), None);
        let what = run(lapse, Promise::Converges, scenario, rules, rest);
        assert!(what.as_ref().is_some_and(|what| what.contains(cause)), "{lapse:?}: {what:?}");
    }
}

#[test]
fn running_all_the_ticks_of_an_outage_at_once_is_too_much_for_a_frame() {
    let outage = |for_s: u32| {
        let rest =
            format!("network: Network(delay: Constant(ms: 50), outages: [(at_s: 2, for_s: {for_s})]), events: []");
        run(OperationBug::Sound, Promise::Converges, "LongOutage", "Chase", &format!("play_s: 65, {rest}"))
    };
    assert_eq!(outage(10), None);
    assert!(outage(60).unwrap().contains("runs the rules more than 600 times in one frame"));
}

#[test]
fn a_module_is_held_to_what_it_promises() {
    let play = |lapse, promise| run(lapse, promise, "Play", "Market", QUIET);
    assert!(play(OperationBug::Sound, Promise::AlwaysEqual).unwrap().contains("] is shown"));
    assert_eq!(play(OperationBug::TearsEffects, Promise::Nothing), None);
    assert!(play(OperationBug::NeverSettles, Promise::Nothing).unwrap().contains("has not been settled"));
    insta::assert_snapshot!(Sandbox::new().ok("conform LastWriterWins --schedules 5"));
}

/// `Rollback` with a bug: a replica ignores all further messages if a silence ends in the very tick in which prediction
/// reaches its limit.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Brittle {
    max_ticks: Tick,
}

#[typetag::serde]
impl Cccm for Brittle {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        let steps = terms.schema.require_rules("Brittle")?.steps();
        steps.then_some(()).ok_or(Problem::new("the rules do not step", "use others"))
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let rollback = format!(r#"{{"Rollback": {{"max_ticks": {}}}}}"#, self.max_ticks);
        let inner = serde_json::from_str::<Box<dyn Cccm>>(&rollback).unwrap().start(terms, seat);
        let rules = terms.schema.rules().unwrap().clone();
        Box::new(BrittleReplica {
            inner,
            rules,
            max_ticks: self.max_ticks,
            last_received: None,
            ignores_messages: false,
        })
    }
}

struct BrittleReplica {
    inner: Box<dyn Replica>,
    rules: Rulebook,
    max_ticks: Tick,
    last_received: Option<Tick>,
    ignores_messages: bool,
}

impl Replica for BrittleReplica {
    fn begin(&mut self, cx: &mut Context<'_>) {
        self.inner.begin(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.inner.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.inner.submit(operation, cx);
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.inner.show(now, store, rows, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let tick = self.rules.tick_at(cx.now());
        self.ignores_messages |=
            self.last_received.replace(tick).is_some_and(|last_received| tick - last_received == self.max_ticks);
        if self.ignores_messages && !cx.seat().is_authority() { Ok(()) } else { self.inner.receive(message, cx) }
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.inner.timer(timer, cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.inner.peer(event, cx);
    }
}

#[test]
fn the_sweep_finds_the_one_length_of_outage_that_a_module_fails_at() {
    let mut options = Options::default();
    options.schedules = 1;
    let report = conform("Brittle(max_ticks: 33)", options).unwrap();
    let mut failures = report.verdicts.iter().filter(|(_, verdict)| matches!(verdict, ScenarioVerdict::Failed(_)));
    assert!(failures.next().is_some_and(|(name, _)| name.starts_with("A correction arrives")), "{report}");
    assert!(failures.next().is_none(), "{report}");
}

#[test]
fn a_case_of_operations_that_makes_no_sense_is_refused() {
    let sandbox = Sandbox::new();
    let mistakes = [
        ("scenario: Flood", "add `rules: Market` or `rules: Chase`"),
        ("scenario: Teleport, rules: Chase", "Teleport is about writes"),
        ("scenario: Linearizable, rules: Chase", "a history cannot hold steps"),
        (r#"scenario: Play, rules: Chase, fields: {"position": Position}"#, "the rules bring their own fields"),
        ("scenario: Play, rules: Chase, play_s: 1000", "play_s"),
        ("scenario: Play, rules: Chess", "use one of `Chase`, `Market`"),
    ];
    for (mistake, complaint) in mistakes {
        sandbox.write(
            "case.ron",
            format!("Case(module: Rollback, seed: 1, interval_ms: 100, players: 1, {QUIET}, {mistake})"),
        );
        let said = sandbox.refused("conform case.ron");
        assert!(said.contains(complaint), "{said}");
    }
    assert!(sandbox.refused("conform 'Rollback(max_ticks: 1000)'").contains("max_ticks"));
}
