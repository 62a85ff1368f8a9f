//! The checker accepts exactly the histories that a single copy could have given.

use std::sync::Arc;

use plugsync::cccm::{Operation, OperationId, Store};
use plugsync::model::*;
use plugsync::rand::RngExt;
use plugsync_conform::{History, Linearizability};
use plugsync_refinery::PartId;
use plugsync_runtime::{Caller, Observation, Probe, Source};

use crate::support::run_case;

fn on_a_bad_network(module: &str, seed: u64) -> Option<String> {
    run_case(&format!(
        "module: {module}, scenario: Linearizable, rules: Market, seed: {seed}, interval_ms: 50, players: 4,
        network: Network(delay: Uniform(min_ms: 5, max_ms: 150), loss: 0.1, duplicate: 0.1, outages: [(at_s: 2, for_s: 1)]),
        events: [Join(at_s: 1), Leave(at_s: 3.5, player: 1)]"
    ))
}

#[test]
fn the_histories_of_pessimistic_and_centralized_are_accepted() {
    for module in ["Pessimistic", "Centralized"] {
        for seed in 1..=8 {
            assert_eq!(on_a_bad_network(module, seed), None, "{module}, seed {seed}");
        }
    }
}

#[test]
fn the_histories_of_optimistic_modules_are_rejected() {
    for module in ["ClientPrediction", "Rollback"] {
        for seed in 1..=3 {
            let what = on_a_bad_network(module, seed);
            assert!(what.as_ref().is_some_and(|what| what.contains("is not linearizable")), "{module}: {what:?}");
        }
    }
}

#[test]
fn a_rejection_is_not_for_the_empty_copy_at_the_start() {
    let what = run_case(
        "module: ClientPrediction, scenario: Linearizable, rules: Market, seed: 1, interval_ms: 50, players: 3,
        network: Network(delay: Constant(ms: 100)), events: []",
    );
    let at_s: f64 = what.unwrap().split("the read at ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(at_s > 0.1, "a copy is filled after 0.1 s, and the read is at {at_s}");
}

/// A register of one number. An operation replaces the number, and its outcome is the previous number.
struct Register;

impl Logic for Register {
    type Operation = u8;
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        world.spawn();
    }

    fn apply(&self, value: &u8, _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let cell = world.entities().next()?;
        world.set(cell.id(), FieldId(0), i64::from(*value));
        Some(Outcome::Won(cell.int(FieldId(0)) as u32))
    }
}

#[derive(Debug, Clone, Copy)]
enum Access {
    /// Writes the first value, and gets the second value back.
    Swap(u8, u8),
    /// Writes the value, and is never answered.
    Unanswered(u8),
    TooFast(u8),
    Read(u8),
}

/// A player, the milliseconds at which the call began and ended, and what the call did. No two of these times are
/// equal.
type TimedCall = (u32, u32, u32, Access);

fn check(calls: &[TimedCall]) -> Linearizability {
    let rules = Rulebook::new(Register, Positive::clamped(10.0)).unwrap();
    let mut store = Store::new(Arc::new(Schema::new("Register", [("value", FieldKind::Int)]).with_rules(rules)));
    store.found(Time::ZERO).unwrap();
    let mut history = History::new(store.clone(), 0);
    let moments = calls.iter().zip(0..).flat_map(|(call, place)| [(call.1, place, false), (call.2, place, true)]);
    let mut moments = Vec::from_iter(moments);
    moments.sort_unstable();
    for (at_ms, place, is_end) in moments {
        let (instance, .., access) = calls[place as usize];
        let id = OperationId { player: WorkspaceId { index: 1, instance }, number: place.into() };
        let (Access::Swap(value, _) | Access::Unanswered(value) | Access::TooFast(value) | Access::Read(value)) =
            access;
        let (operation, mut view) = (Operation { id, seen: 0, bytes: vec![value] }, store.view().clone());
        view.adjust(0, &[value], |value, cell| cell.set(FieldId(0), &Value::Int((*value).into())));
        let caller = Caller { actor: PartId(place), store: 0 };
        let source = Source { copy: None, heard: Time::ZERO };
        let observation = match (access, is_end) {
            (Access::Read(_), false) => Observation::Waiting(caller),
            (Access::Read(_), true) => Observation::Read { caller, waited: true, view: &view, source, period: None },
            (_, false) => Observation::Submitted(&operation),
            (Access::Swap(_, old), true) => Observation::Settled { id, verdict: Ok(Outcome::Won(old.into())) },
            (Access::TooFast(_), true) => Observation::Settled { id, verdict: Err(CallError::TooFast) },
            (Access::Unanswered(_), true) => continue,
        };
        history.observe(Time::from_ms(at_ms.into()), NodeId::new(id.player, 0), 0, observation);
    }
    history.check()
}

#[test]
fn small_histories_get_the_right_answer() {
    use Access::*;
    let read_at = |ms| Linearizability::BrokenByRead(Time::from_ms(ms));
    let second = OperationId { player: WorkspaceId { index: 1, instance: 1 }, number: 1 };
    let histories: [(&[TimedCall], _); 11] = [
        (&[], Linearizability::Holds),
        (&[(0, 1, 9, Swap(1, 0)), (1, 2, 3, Read(0)), (1, 4, 5, Read(1))], Linearizability::Holds),
        // Once one reader has seen the new value, no reader may see the old value.
        (&[(0, 1, 9, Swap(1, 0)), (1, 2, 3, Read(1)), (2, 4, 5, Read(0))], read_at(5.0)),
        (&[(0, 1, 2, Swap(1, 0)), (1, 3, 4, Read(0))], read_at(4.0)),
        (&[(1, 1, 2, Read(1)), (0, 3, 4, Swap(1, 0))], read_at(2.0)),
        // The operation that began later and ended later took effect first.
        (&[(0, 1, 3, Swap(1, 2)), (1, 2, 4, Swap(2, 0))], Linearizability::Holds),
        // A lost update.
        (&[(0, 1, 3, Swap(1, 0)), (1, 2, 4, Swap(2, 0))], Linearizability::BrokenByVerdict(second)),
        // One player's operations keep their order, even if they overlap.
        (&[(1, 1, 4, Swap(1, 2)), (1, 2, 3, Swap(2, 0))], Linearizability::BrokenByVerdict(second)),
        (&[(0, 1, 2, Unanswered(1)), (1, 3, 4, Read(0)), (1, 5, 6, Read(1))], Linearizability::Holds),
        (&[(0, 1, 2, Unanswered(1)), (0, 3, 4, Swap(2, 0))], Linearizability::Holds),
        (&[(0, 1, 2, TooFast(1)), (1, 3, 4, Read(1))], read_at(4.0)),
    ];
    for (calls, answer) in &histories {
        assert_eq!(check(calls), *answer, "{calls:?}");
    }
}

/// Tries every permutation of `calls[placed..]` against the definition.
fn some_order_fits(calls: &mut [TimedCall], placed: usize) -> bool {
    if placed < calls.len() {
        return (placed..calls.len()).any(|next| {
            calls.swap(placed, next);
            let fits = some_order_fits(calls, placed + 1);
            calls.swap(placed, next);
            fits
        });
    }
    let is_operation = |call: &TimedCall| !matches!(call.3, Access::Read(_));
    let must_precede = |one: &TimedCall, other: &TimedCall| {
        let is_own_earlier = one.0 == other.0 && is_operation(one) && is_operation(other) && one.1 < other.1;
        is_own_earlier || (one.2 < other.1 && !matches!(one.3, Access::Unanswered(_)))
    };
    let is_timely =
        (0..calls.len()).all(|place| calls[place + 1..].iter().all(|later| !must_precede(later, &calls[place])));
    let possible = calls.iter().fold(vec![0], |values, call| match call.3 {
        Access::Swap(new, old) => Vec::from_iter(values.contains(&old).then_some(new)),
        Access::Read(value) => Vec::from_iter(values.contains(&value).then_some(value)),
        Access::Unanswered(new) if !values.is_empty() => [values, vec![new]].concat(),
        Access::Unanswered(_) | Access::TooFast(_) => values,
    });
    is_timely && !possible.is_empty()
}

#[test]
fn the_search_agrees_with_trying_every_permutation() {
    let (mut random, mut accepted) = (Seed::new(1).random(), 0);
    for _ in 0..2000 {
        let mut calls = Vec::from_iter((0..random.random_range(1..=6)).map(|place| {
            let (began, [one, other]) = (random.random_range(0..8), [(); 2].map(|()| random.random_range(0..2)));
            let access = [
                Access::Swap(one, other),
                Access::Swap(one, other),
                Access::Read(one),
                Access::Unanswered(one),
                Access::TooFast(one),
            ];
            let ended = began + random.random_range(1..6);
            (
                random.random_range(0..3),
                20 * began + place,
                20 * ended + 10 + place,
                access[random.random_range(0..access.len())],
            )
        }));
        let holds = check(&calls) == Linearizability::Holds;
        assert_eq!(holds, some_order_fits(&mut calls, 0), "{calls:?}");
        accepted += usize::from(holds);
    }
    assert!((400..1600).contains(&accepted), "{accepted}");
}
