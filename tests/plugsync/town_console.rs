//! The lines that the town prints for a person who plays in it.

use std::fs;
use std::sync::Arc;

use plugsync::model::*;
use plugsync::runtime::Plan;
use plugsync_testbed::Simulation;
use plugsync_workspace_model::architecture::ComponentId;

use crate::support::{network, project};

/// The stock town in one room, with a person as its first visitor.
struct TownConsole {
    simulation: Simulation<'static>,
    node: NodeId,
    actor: ComponentId,
    now_s: f64,
    lines: Vec<String>,
}

impl TownConsole {
    /// Starts the town with every item within reach. `changes` are text replacements in the town's RON.
    fn start(items: &str, changes: &[(&str, &str)]) -> Self {
        let mut ron = fs::read_to_string(project("experiments/town/town.ron")).unwrap();
        let start = ron.find("items: {").unwrap();
        ron.replace_range(start..start + ron[start..].find('\n').unwrap(), &format!("items: {{{items}}}, reach: 99,"));
        for (old, new) in changes {
            assert!(ron.contains(old), "{old}");
            ron = ron.replace(old, new);
        }
        let map = r#"Map(cell: 10, rows: [".....", ".....", ".....", ".....", "....."])"#;
        let plan = Arc::new(Plan::from_ron("test", &ron, &mut Assets::new(|_| Ok(map.into()))).unwrap());
        let actor =
            plan.architecture().components().map(|(id, _)| id).find(|id| plan.architecture().actor(*id).is_some());
        let (actor, node) = (actor.unwrap(), plan.home(actor.unwrap()).node(0));
        let simulation = Simulation::start(plan, network("Constant(ms: 60)"), Seed::new(1), None).unwrap();
        simulation.press(node, actor, Keys::default());
        let mut console = Self { simulation, node, actor, now_s: 0.0, lines: Vec::new() };
        console.expect("Space picks up");
        console
    }

    fn step(&mut self, typed: Option<&str>) {
        self.lines.extend(self.simulation.node(self.node).unwrap().exchange_lines(self.actor, typed.map(String::from)));
        self.now_s += 0.1;
        self.simulation.run_until(Time::from_secs(self.now_s)).unwrap();
    }

    /// Waits for a line that contains `part`, and removes and returns that line.
    #[track_caller]
    fn expect(&mut self, part: &str) -> String {
        for _ in 0..1200 {
            if let Some(place) = self.lines.iter().position(|line| line.contains(part)) {
                return self.lines.remove(place);
            }
            self.step(None);
        }
        panic!("no line has `{part}`: {:#?}", self.lines);
    }

    #[track_caller]
    fn answer(&mut self, typed: &str, part: &str) -> String {
        self.step(Some(typed));
        self.expect(part)
    }

    #[track_caller]
    fn pick_up(&mut self, part: &str) {
        for action in [true, false] {
            self.simulation.press(self.node, self.actor, Keys::new(DVec3::ZERO, action));
            self.step(None);
        }
        self.expect(part);
    }
}

const NO_MERCHANTS: (&str, &str) = ("role: Merchant", "role: Wanderer");
const NO_ORB_HUNTERS: (&str, &str) = (r#"OrbHunter(game: "orbius")"#, "Wanderer");

#[test]
fn a_long_line_is_said_whole_in_parts() {
    let mut console = TownConsole::start("", &[]);
    for (text, gap) in [("é".repeat(201), ""), (["seven"; 166].join(" "), " ")] {
        let mut parts = vec![console.answer(&text, "Player 0: ")];
        parts.extend((1..text.chars().count().div_ceil(198)).map(|_| console.expect("Player 0: ")));
        assert_eq!(Vec::from_iter(parts.iter().map(|part| &part["Player 0: ".len()..])).join(gap), text);
    }
    console.answer("a\tb", "Player 0: a b");
}

#[test]
fn commands_are_taken_in_any_case_and_each_failure_has_its_reason() {
    let mut console = TownConsole::start(r#""anvil": 2"#, &[NO_MERCHANTS, NO_ORB_HUNTERS]);
    console.pick_up("You pick up: anvil");
    console.pick_up("You cannot take the anvil: it weighs 18, and you already carry 18 of 20.");
    let answers = [
        ("/drop book", "You carry no book."),
        ("/drop sword", "No item here is called \"sword\"."),
        ("/offer anvil", "as in /offer apple for book"),
        ("/offer Anvil FOR Book", "Nobody near you carries any book."),
        ("/join chess", "Join one of: trophy, orbius."),
        ("/quit", "You are in no subgame."),
        ("/tickle", "There is no command /tickle here."),
        ("/Drop   Anvil ", "You drop: anvil"),
        ("/JOIN Orbius", "You play orbius"),
        ("/join orbius", "You already play orbius."),
        ("/quit", "You leave orbius."),
    ];
    for (typed, answer) in answers {
        console.answer(typed, answer);
    }
    assert!(
        console.lines.iter().all(|line| line.starts_with("Wanderer")),
        "nothing is told twice: {:?}",
        console.lines
    );
}

#[test]
fn one_who_joins_learns_of_their_bag_the_rules_the_teams_the_scores_and_the_winner() {
    let mut console = TownConsole::start(r#""anvil": 1"#, &[NO_MERCHANTS]);
    console.pick_up("You pick up: anvil");
    console.answer("/join orbius", "Your bag weighs 18, and now you can carry only 10, so you put down: anvil.");
    let rules = console.expect("You play orbius, in team 1.");
    assert!(
        ["golden orb", "Team 1: you, OrbHunter", "Team 2: OrbHunter"].iter().all(|it| rules.contains(it)),
        "{rules}"
    );
    for part in ["scores, and has", "The golden orb of team", " wins round "] {
        console.expect(part);
    }
    console.lines.clear();
    console.answer("/join trophy", "Players: you, TrophyHunter 0, TrophyHunter 1.");
    assert!(console.expect(" wins round ").starts_with("TrophyHunter"));
}

#[test]
fn offers_and_trades_are_announced() {
    let mut console = TownConsole::start(r#""book": 9"#, &[("role: Merchant", "role: Merchant(stock: 1)")]);
    console.pick_up("You pick up: book");
    console.expect("offers their book for your book. To accept: /offer book for book");
    console.answer("/offer book for book", "You trade your book for the book of Merchant");
    console.expect(" trades with Merchant");
}
