//! The town's walls, items, trades and chat.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use plugsync::model::*;
use plugsync::runtime::Plan;
use plugsync::town::{Fields, Operation};
use plugsync_testbed::Simulation;
use plugsync_workspace_model::Turn;
use proptest::prelude::*;

use crate::support::{Village, client, network, project, seeded};

const ITEMS: &str = r#"capacity: 5, items: {"apple": 2, "cheese": 2}, item_types: {
    "food": ItemType(weight: 1, value: 2), "apple": ItemType(is: "fruit"), "fruit": ItemType(is: "food", value: 3),
    "cheese": ItemType(is: "food", weight: 4)}"#;
const REFUSED: Verdict = Err(CallError::Refused);

fn at(x: f64, y: f64) -> DVec3 {
    DVec3::new(x, y, 0.0)
}

#[test]
fn a_character_walks_at_its_speed_stops_at_a_wall_and_slides_along_it() {
    let mut village = Village::new("", 1);
    let me = village.character(0);
    village.put(me, at(6.0, 5.0));
    village.act(0, Operation::Steer { way: at(1e9, 0.0) }).unwrap();
    village.wait(4);
    assert!(village.get(me).position().distance(at(6.0 + 4.0 * 5.0, 5.0)) < 1e-9);
    village.wait(40);
    assert!((45.0..50.0).contains(&village.get(me).position().x));
    village.act(0, Operation::Steer { way: at(1.0, 1.0) }).unwrap();
    village.wait(60);
    assert!(village.get(me).position().x > 100.0, "it has found the door");
}

#[test]
fn a_route_leads_round_a_wall_and_never_through_it() {
    let mut village = Village::new("", 1);
    let me = village.character(0);
    village.put(me, at(5.0, 5.0));
    assert_eq!(village.act(0, Operation::Walk { route: vec![at(55.0, 5.0)] }), REFUSED);
    for (route, end) in
        [(vec![at(95.0, 5.0)], at(5.0, 5.0)), (vec![at(45.0, 45.0), at(65.0, 45.0), at(95.0, 5.0)], at(95.0, 5.0))]
    {
        village.act(0, Operation::Walk { route }).unwrap();
        village.wait(30);
        assert!(village.get(me).position().distance(end) < 1e-9 && village.get(me).velocity() == DVec3::ZERO);
    }
}

#[test]
fn two_who_overlap_are_pushed_apart() {
    let mut village = Village::new("", 2);
    for player in [0, 1] {
        village.put(village.character(player), at(25.0, 25.0));
    }
    village.wait(5);
    let [first, second] = [0, 1].map(|player| village.get(village.character(player)).position());
    assert!((6.0 - 1e-9..8.0).contains(&first.distance(second)));
}

#[test]
fn items_inherit_weight_and_value_and_an_inventory_has_a_capacity() {
    let mut village = Village::new(ITEMS, 2);
    let (apples, cheeses) = (village.all("apple", 0), village.all("cheese", 0));
    assert_eq!((village.take(0, apples[0]), village.take(0, cheeses[0])), (Ok(Outcome::Won(3)), Ok(Outcome::Won(2))));
    assert_eq!((village.take(0, apples[1]), village.take(1, apples[0])), (Ok(Outcome::Lost), Ok(Outcome::Lost)));
    assert_eq!(village.act(1, Operation::Drop { item: apples[0] }), REFUSED);
    village.act(0, Operation::Drop { item: apples[0] }).unwrap();
    assert_eq!(village.take(0, apples[1]), Ok(Outcome::Won(3)));

    village.put(cheeses[1], at(61.0, 5.0));
    for place in [at(49.0, 5.0), at(77.0, 5.0)] {
        village.put(village.character(1), place);
        assert_eq!(village.act(1, Operation::PickUp { item: cheeses[1] }), REFUSED, "behind a wall, or too far");
    }
}

#[test]
fn a_trade_takes_two_offers_and_room_for_both() {
    let mut village = Village::new(ITEMS, 2);
    let (apples, cheeses, [first, second]) =
        (village.all("apple", 0), village.all("cheese", 0), [0, 1].map(|it| village.character(it)));
    for (player, item) in [(0, apples[0]), (0, cheeses[0]), (1, cheeses[1])] {
        village.take(player, item).unwrap();
    }
    let mut offer = |player, give, get| village.act_at(player, first, Operation::Offer { give, get });
    assert_eq!(
        (offer(0, apples[0], cheeses[1]), offer(1, cheeses[1], apples[0])),
        (Ok(Outcome::Done), Ok(Outcome::Lost))
    );
    assert_eq!((offer(0, cheeses[0], cheeses[1]), offer(0, cheeses[1], cheeses[0])), (Ok(Outcome::Done), REFUSED));
    assert_eq!(offer(1, cheeses[1], cheeses[0]), Ok(Outcome::Won(2)));
    assert_eq!([village.holder(cheeses[0]), village.holder(cheeses[1])], [Some(second), Some(first)]);
}

#[test]
fn a_player_who_leaves_drops_their_items_and_a_paused_player_keeps_them() {
    let mut village = Village::new(ITEMS, 2);
    let (apples, sleeper) = (village.all("apple", 0), village.character(1));
    for player in [0, 1] {
        village.take(player, apples[player as usize]).unwrap();
    }
    for turn in [Turn::Leave(client(0)), Turn::Pause(client(1))] {
        village.play(&turn).unwrap();
    }
    assert_eq!([village.holder(apples[0]), village.holder(apples[1])], [None, Some(sleeper)]);
    assert_eq!(village.act(1, Operation::Drop { item: apples[1] }), REFUSED);
    village.act(1, Operation::Enter { name: "B".into() }).unwrap();
    assert_eq!(
        (village.act(1, Operation::Drop { item: apples[1] }), village.all("character", 0)),
        (Ok(Outcome::Done), vec![sleeper])
    );
}

#[test]
fn chat_keeps_the_last_lines_and_refuses_invalid_text() {
    let mut village = Village::new("", 1);
    for line in 1..=6 {
        village.act(0, Operation::Say { text: line.to_string() }).unwrap();
    }
    for text in [" ".into(), "a\nb".into(), "\u{1b}[2J".into(), "x".repeat(201)] {
        assert_eq!(village.act(0, Operation::Say { text }), REFUSED);
    }
    assert_eq!(village.fields.said.get(village.get(village.character(0))), ["3", "4", "5", "6"]);
}

#[test]
fn mistakes_in_the_types_of_item_are_named() {
    let mistakes = [
        r#"item_types: {"a": ItemType(is: "b"), "b": ItemType(is: "a")}"#,
        r#"item_types: {"food": ItemType, "apple": ItemType(is: "fod")}"#,
        r#"item_types: {"character": ItemType}"#,
        r#"items: {"ghost": 1}"#,
    ];
    insta::assert_snapshot!(mistakes.map(|parameters| Village::plan(parameters).unwrap_err()).join("\n"));
}

#[test]
fn after_an_hour_every_merchant_still_trades_and_nobody_stands_still() {
    // Slow ticks and no prediction make an hour quick to run.
    let changes = [
        ("tick_hz: 20", "tick_hz: 5"),
        ("rate_hz: 30", "rate_hz: 2"),
        ("rate_hz: 10", "rate_hz: 2"),
        ("interval_ms: 50", "interval_ms: 400"),
        ("ClientPrediction", "NonPredictive"),
    ];
    let stock = fs::read_to_string(project("experiments/town/town.ron")).unwrap();
    let ron = changes.iter().fold(stock, |ron, (old, new)| ron.replace(old, new));
    let map = fs::read(project("experiments/town/town.map.ron")).unwrap();
    let plan = Arc::new(Plan::from_ron("test", &ron, &mut Assets::new(move |_| Ok(map.clone()))).unwrap());
    let mut simulation = Simulation::start(plan, network("Constant(ms: 30)"), Seed::new(1), None).unwrap();
    let (mut holders, mut places) = (BTreeMap::new(), BTreeMap::new());
    let (mut last_trade_s, mut last_walk_s) = (BTreeMap::new(), BTreeMap::new());
    for second in 1..=3600 {
        simulation.run_until(Time::from_secs(second.into())).unwrap();
        let view = simulation.nodes().next().unwrap().store("town").unwrap().view();
        let fields = Fields::bind(view.schema(), "the test").unwrap();
        for thing in view.entities() {
            let (holder, name) = (fields.holder.get(thing), fields.name.get(thing));
            if let (Some(from), Some(to)) = (holders.insert(thing.id(), holder).flatten(), holder)
                && from != to
            {
                last_trade_s.insert(fields.name.get(view.find(to).unwrap()).to_owned(), second);
            }
            let place = places.entry(thing.id()).or_insert(thing.position());
            if fields.kind.get(thing) == "character" && place.distance(thing.position()) > 100.0 {
                *place = thing.position();
                last_walk_s.insert(name.to_owned(), second);
            }
        }
    }
    let has_traded_lately = |number| last_trade_s.get(&format!("Merchant {number}")) > Some(&3000);
    assert!((0..4).all(has_traded_lately), "{last_trade_s:?}");
    assert!(last_walk_s.len() == 12 && last_walk_s.values().all(|second| *second > 3480), "{last_walk_s:?}");
}

proptest! {
    #![proptest_config(seeded(50))]

    /// `Village::play` asserts after each turn that no character is in a wall or overloaded.
    #[test]
    fn no_operations_break_the_town_or_lose_an_item(
        turns in prop::collection::vec((0..3u32, 0..11, 0..40usize, 0..40usize, any::<(f64, f64)>()), 300),
    ) {
        let mut village = Village::new(&format!("{ITEMS}, subgames: {{\"t\": FindTheTrophy(hide_s: 0.3, seek_s: 0.5), \"o\": Orbius(orbs: 1)}}"), 3);
        let entity_set_version = |village: &Village| {
            let mut counts = BTreeMap::<String, usize>::new();
            for it in village.store.view().entities() { *counts.entry(village.fields.kind.get(it).into()).or_default() += 1; }
            counts.remove("golden orb");
            counts
        };
        let before = entity_set_version(&village);
        for (player, kind, one, other, (x, y)) in turns {
            let ids = village.store.view().ids();
            let (item, get) = (ids[one % ids.len()], ids[other % ids.len()]);
            let _ = match kind {
                0 => village.act(player, Operation::Steer { way: at(x, y) }),
                1 => village.act(player, Operation::Walk { route: vec![at(x, y), at(one as f64, other as f64)] }),
                2..5 if village.get(item).position().y > 0.0 => village.take(player, item),
                5 => village.act(player, Operation::Drop { item }),
                6 => village.act(player, Operation::Offer { give: item, get }),
                7 => village.act(player, Operation::Join { game: ["t", "o", ""][one % 3].into() }),
                8 => village.act(player, Operation::Perform { action: "tickle".into(), target: item }),
                9 => village.play(&Turn::Leave(client(player))).and(village.act(player, Operation::Enter { name: "A".into() })),
                _ => Ok(Outcome::Done),
            };
            village.wait(1);
        }
        prop_assert_eq!(entity_set_version(&village), before);
    }
}
