//! Every stock module conforms, and modules that are broken on purpose do not.

use std::ops::Range;

use plugsync::cccm::*;
use plugsync::conform::{Options, Report, Verdict, conform};
use plugsync::model::*;
use plugsync_workspace_model::document::{Source, Tree, catalogue};
use serde::{Deserialize, Serialize};

use crate::support::{Sandbox, run_case};

fn check(module: &str, schedules: u32) -> Report {
    let mut options = Options::default();
    options.schedules = schedules;
    conform(module, options).unwrap_or_else(|errors| panic!("{errors}"))
}

#[test]
fn every_stock_module_conforms() {
    let listing = Sandbox::new().ok("modules");
    let stock = catalogue::<PlugIn<dyn Cccm>>().into_iter().map(|it| it.name).filter(|name| listing.contains(name));
    let variants = [
        "DeadReckoning(order: 2, compensate: true, max_ms: 300)",
        "DeadReckoning(order: 2, threshold: 1)",
        "Interpolation(delay_ms: 700, curve: Hermite)",
        "Smoothed(inner: Adaptive, method: Projective)",
        "Smoothed(inner: Interpolation)",
        "Smoothed(inner: NonPredictive)",
        "Smoothed(inner: OptimizedPredictive)",
        "Rollback(peer_to_peer: true)",
        "Smoothed(inner: Rollback)",
        "Smoothed(inner: ClientPrediction)",
    ];
    let modules = Vec::from_iter(stock.chain(variants));
    assert!(modules.len() >= 15 + variants.len());
    for module in modules {
        let report = check(module, 40);
        assert!(report.failure().is_none(), "{report}");
    }
}

#[test]
fn every_follower_conforms_under_each_way_of_sending_less_and_under_all() {
    use plugsync::conform::Attribute::*;
    let followers = ["NonPredictive", "DeadReckoning", "DeadReckoning(order: 2, threshold: 1)", "OptimizedPredictive"];
    for module in followers.into_iter().chain(["Adaptive", "Interpolation", "Smoothed", "ClientPrediction"]) {
        let all = [Deltas, Quantize, Visibility, Budget];
        for (with, seed) in all.chunks(1).chain([&all[..]]).zip((0..).step_by(10)) {
            let mut options = Options::default();
            options.schedules = 10;
            options.seed = seed;
            options.with = with.into();
            let report = conform(module, options).unwrap_or_else(|errors| panic!("{errors}"));
            assert!(report.failure().is_none(), "{report}");
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum FollowerBug {
    /// Claims `Guarantee::AlwaysEqual`, which a follower cannot provide.
    Boasts,
    /// Claims that its extrapolation stops, but extrapolates without limit.
    RunsOn,
    SmoothsTeleports,
    BlendsAnglesAsNumbers,
    /// Shows the past, and spreads each move over the whole time since the previous move.
    StretchesRests,
    /// Keeps time in 32 bits of milliseconds.
    Wraps,
    /// Lengthens its delay after a stall, and never shortens the delay again.
    NeverRecovers,
    /// Shows the update before the newest.
    StaysOneBehind,
    IgnoresReliableUpdates,
    /// Treats a duplicated message as a fault of the peer.
    TripsOverDuplicates,
    Panics,
    ShowsNoNumberWhileMoving,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Flawed {
    flaw: FollowerBug,
}

#[typetag::serde]
impl Cccm for Flawed {
    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let follower = BuggyFollower { flaw: self.flaw, angle: terms.schema.first(&FieldKind::Angle), delay_s: 0.0 };
        Box::new(BuggyReplica {
            flaw: self.flaw,
            inner: Following::new(terms, seat, Tracks::new(follower)),
            last: Vec::new(),
        })
    }

    fn guarantee(&self) -> Guarantee {
        if self.flaw == FollowerBug::Boasts { Guarantee::AlwaysEqual } else { Guarantee::Converges }
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        (self.flaw == FollowerBug::RunsOn).then_some(Time::ZERO)
    }
}

struct BuggyFollower {
    flaw: FollowerBug,
    angle: Option<FieldId>,
    delay_s: f64,
}

#[derive(Clone, Copy, Default)]
struct WrittenState {
    written_s: f64,
    position: DVec3,
    angle: f64,
}

impl Follower for BuggyFollower {
    /// The last two states, oldest first.
    type Track = [WrittenState; 2];

    fn hear(&mut self, sent: Time, arrived: Time) {
        self.delay_s = self.delay_s.max((arrived - sent).secs());
    }

    fn start(&mut self, update: &Update<'_>) -> Self::Track {
        let angle = self.angle.map(|field| update.state.get(field));
        let angle = if let Some(Value::Number(angle)) = angle { angle } else { 0.0 };
        [WrittenState { written_s: update.written.secs(), position: update.position(), angle }; 2]
    }

    fn update(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        if update.written.secs() > track[1].written_s {
            *track = [track[1], self.start(update)[0]];
        }
    }

    fn teleport(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        *track = [
            if self.flaw == FollowerBug::SmoothsTeleports { track[1] } else { self.start(update)[0] },
            self.start(update)[0],
        ];
    }

    fn show(&self, [older, newer]: &Self::Track, now: Time, entity: &mut EntityMut<'_>) {
        let (age_s, gap_s) = (now.secs() - newer.written_s, (newer.written_s - older.written_s).max(1e-9));
        let share = |delay_s: f64| (1.0 + (age_s - delay_s) / gap_s).clamp(0.0, 1.0);
        let ahead = |seconds: f64| newer.position + entity.velocity() * seconds;
        entity.set_position(match self.flaw {
            FollowerBug::RunsOn => ahead(age_s),
            FollowerBug::Wraps => ahead(f64::from(now.ms() as u64 as u32) / 1e3 - newer.written_s),
            FollowerBug::NeverRecovers => ahead(age_s - self.delay_s),
            FollowerBug::SmoothsTeleports => older.position.lerp(newer.position, share(0.15)),
            FollowerBug::StretchesRests => older.position.lerp(newer.position, share(0.55)),
            FollowerBug::ShowsNoNumberWhileMoving if entity.velocity() != DVec3::ZERO => DVec3::NAN,
            FollowerBug::StaysOneBehind => older.position,
            FollowerBug::Panics if entity.position().y > 999.0 => panic!("too far"),
            _ => newer.position,
        });
        if let (FollowerBug::BlendsAnglesAsNumbers, Some(field)) = (self.flaw, self.angle) {
            entity.set(field, &(older.angle + (newer.angle - older.angle) * share(0.15)).into());
        }
    }
}

struct BuggyReplica {
    flaw: FollowerBug,
    inner: Following,
    last: Vec<u8>,
}

impl Replica for BuggyReplica {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        self.inner.take_over(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.inner.call(id, call, cx)
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.inner.show(now, store, rows, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        const REST: u8 = 2;
        match self.flaw {
            FollowerBug::IgnoresReliableUpdates if message.bytes[0] == REST => Ok(()),
            FollowerBug::TripsOverDuplicates
                if std::mem::replace(&mut self.last, message.bytes.into()) == message.bytes =>
            {
                Err(Malformed("the same message twice"))
            }
            _ => self.inner.receive(message, cx),
        }
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.inner.timer(timer, cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.inner.peer(event, cx);
    }
}

#[test]
fn each_flaw_fails_the_scenario_that_is_meant_for_it() {
    let flaws = [
        (FollowerBug::Boasts, "An entity teleports", "client is shown"),
        (FollowerBug::RunsOn, "Updates cease", "it still moves"),
        (FollowerBug::SmoothsTeleports, "An entity teleports", "on the way between"),
        (FollowerBug::BlendsAnglesAsNumbers, "An angle crosses", "the long way round"),
        (FollowerBug::StretchesRests, "An entity moves after a long rest", "ahead of its own delay"),
        (FollowerBug::Wraps, "A run passes", "its mean error has grown"),
        (FollowerBug::NeverRecovers, "A stall", "its mean error has grown"),
        (FollowerBug::StaysOneBehind, "An entity stops, and is shown", "is shown a `position`"),
        (FollowerBug::IgnoresReliableUpdates, "An entity stops, and its last", "the copy of client holds"),
        (FollowerBug::TripsOverDuplicates, "An old update", "the same message twice"),
        (FollowerBug::ShowsNoNumberWhileMoving, "A stall", "not finite"),
        (FollowerBug::Panics, "An entity teleports", "it panicked: too far"),
    ];
    for (flaw, scenario, cause) in flaws {
        let report = check(&format!("Flawed(flaw: {flaw:?})"), 1);
        let (_, verdict) = report.verdicts.iter().find(|(name, _)| name.starts_with(scenario)).unwrap();
        assert!(matches!(verdict, Verdict::Failed(failure) if failure.what.contains(cause)), "{flaw:?}\n{report}");
    }
}

#[test]
fn a_failed_schedule_is_shrunk_to_a_file_that_fails_again() {
    let report = check("Flawed(flaw: TripsOverDuplicates)", 40);
    let of_schedules = report.verdicts.iter().find(|(name, _)| name.ends_with("schedules of writes"));
    let Some((_, Verdict::Failed(failure))) = of_schedules else { panic!("{report}") };
    insta::assert_snapshot!(failure.case);
    let again = |case: &str| plugsync_conform::reproduce(Tree::parse(&Source::inline("case", case)).unwrap()).unwrap();
    assert_eq!(again(&failure.case), Some(failure.what.clone()));

    let sandbox = Sandbox::new();
    sandbox.write("case.ron", failure.case.replace("Flawed(flaw: TripsOverDuplicates)", "NonPredictive"));
    assert_eq!(sandbox.ok("conform case.ron"), "The case passes.\n");
}

#[test]
fn the_command_reports_each_scenario_and_refuses_bad_input() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(sandbox.ok("conform DeadReckoning --schedules 5"));
    assert!(sandbox.refused("conform Adaptiv").contains("did you mean `Adaptive`?"));
    assert!(sandbox.refused("conform 'Smoothed(inner: Centralized)'").contains("Centralized is no follower"));
    assert!(sandbox.refused("conform lost.ron").contains("cannot read lost.ron"));
}

#[test]
fn the_cases_that_once_failed_pass() {
    let cases = [
        // A write that first reaches the authority during a module swap.
        r#"module: NonPredictive, seed: 273, ownership: Spawner, interval_ms: 10, players: 3,
            network: Network(delay: Uniform(min_ms: 50, max_ms: 450)), events: [Join(at_s: 3.7), Restart(at_s: 8)]"#,
        // Two states whose times are a nanosecond apart.
        r#"module: Adaptive, seed: 3063, ownership: Spawner, interval_ms: 100, players: 3,
            network: Network(delay: Uniform(min_ms: 0, max_ms: 0), loss: 0.3, burst_ms: 500), events: [Restart(at_s: 4.4)]"#,
        // A spawn, a join and a last write, all within one interval.
        r#"module: DeadReckoning, seed: 486, ownership: Authority, interval_ms: 250, players: 1,
            network: Network(delay: Constant(ms: 50)), events: [Join(at_s: 4.9)]"#,
        // An entity's last state is still to be sent when its owner returns.
        r#"module: Interpolation, with: [Interest], seed: 36, ownership: Spawner, interval_ms: 30, players: 2,
            network: Network(delay: Constant(ms: 50)), events: [Restart(at_s: 2.2)]"#,
    ];
    let sandbox = Sandbox::new();
    for case in cases {
        sandbox.write("case.ron", format!(r#"Case(scenario: Churn, fields: {{"position": Position}}, {case})"#));
        sandbox.ok("conform case.ron");
    }
}

#[test]
fn a_burst_of_messages_costs_few_repairs_of_a_prediction() {
    for (module, rules) in [("ClientPrediction", "Chase"), ("Transform", "Market")] {
        let case = format!(
            "module: {module}, scenario: LongOutage, rules: {rules}, seed: 1, play_s: 65, interval_ms: 100, players: 2,
            network: Network(delay: Stall(ms: 50, at_s: 2, for_s: 60)), events: []"
        );
        assert_eq!(run_case(&case), None, "{module}");
    }
}

#[test]
fn a_verdict_is_not_final_until_its_effect_is_shown() {
    // A read falls a few microseconds before the moment at which the operation's effect is shown.
    let case = "module: Interpolation, scenario: Play, rules: Chase, seed: 148, interval_ms: 10, players: 2,
        network: Network(delay: Uniform(min_ms: 0, max_ms: 20)), events: [Restart(at_s: 1.1)]";
    assert_eq!(run_case(case), None);
}

#[test]
fn a_prediction_keeps_operations_whose_verdicts_an_outage_holds_up() {
    let case = "module: ClientPrediction, scenario: Play, rules: Market, seed: 215, interval_ms: 10, players: 2,
        network: Network(delay: Uniform(min_ms: 200, max_ms: 300), loss: 0.3, outages: [(at_s: 4.9, for_s: 2.8)]),
        events: []";
    assert_eq!(run_case(case), None);
}
