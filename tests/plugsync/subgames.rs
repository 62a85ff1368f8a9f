//! Subgames add to the town's rules, run side by side, and are finished by bots.

use plugsync::model::*;
use plugsync::town::{Fields, ItemType, Operation, Scene, Subgame, Thing};
use plugsync_study::{Overrides, load_game};
use plugsync_testbed::Simulation;

use crate::support::{Village, network, project};

const SIZES: [&str; 5] = ["tiny orb", "small orb", "medium orb", "large orb", "huge orb"];
const REFUSED: Verdict = Err(CallError::Refused);

fn playing(parameters: &str, players: u32) -> Village {
    let mut village = Village::new(parameters, players + 1);
    for player in 0..players {
        village.act(player, Operation::Join { game: "g".into() }).unwrap();
    }
    village
}

#[test]
fn the_trophys_finder_scores_is_faster_and_scores_again_if_nobody_finds_it() {
    let mut village = playing(r#"subgames: {"g": FindTheTrophy(hide_s: 1, seek_s: 2, points: 3)}"#, 2);
    let (trophy, board, finder) = (village.all("trophy", 0)[0], village.all("scoreboard", 0)[0], village.character(0));
    assert_eq!((village.take(2, trophy), village.take(0, trophy)), (REFUSED, Ok(Outcome::Won(100))));
    village.act(0, Operation::Steer { way: DVec3::X }).unwrap();
    village.wait(9);
    assert_eq!(
        (village.score(finder), village.get(finder).velocity().x.round(), village.holder(trophy)),
        (1, 75.0, Some(finder))
    );
    village.wait(2);
    assert_eq!((village.get(finder).velocity().x.round(), village.holder(trophy)), (50.0, None));
    assert_eq!(village.take(0, trophy), REFUSED, "the hider cannot find it");
    village.wait(20);
    assert_eq!((village.score(finder), village.score(board)), (2, 0));
    village.take(0, trophy).unwrap();
    assert_eq!((village.score(finder), village.score(board), village.holder(trophy)), (0, 1, None));
}

#[test]
fn a_player_who_quits_loses_the_subgames_items_and_speed_bonus() {
    let mut village = playing(r#"subgames: {"g": FindTheTrophy}"#, 2);
    let trophy = village.all("trophy", 0)[0];
    village.take(0, trophy).unwrap();
    village.act(0, Operation::Quit).unwrap();
    assert_eq!((village.holder(trophy), village.fields.haste.get(village.get(village.character(0)))), (None, 0.0));
    assert_eq!(
        (village.act(0, Operation::Quit), village.act(0, Operation::Join { game: "none".into() })),
        (REFUSED, REFUSED)
    );
    assert_eq!(village.take(1, trophy), Ok(Outcome::Won(100)));
}

#[test]
fn five_orbs_bring_the_golden_one_which_wins_at_the_other_base() {
    let mut village = playing(r#"subgames: {"g": Orbius}"#, 2);
    let ([home, away], board) = ([1, 2].map(|team| village.all("base", team)[0]), village.all("scoreboard", 0)[0]);
    village.put(home, DVec3::new(5.0, 5.0, 0.0));
    village.put(away, DVec3::new(105.0, 5.0, 0.0));
    let deliver = |village: &mut Village, item, base| {
        village.take(0, item).and(village.act_at(0, base, Operation::Drop { item }))
    };
    for size in SIZES {
        let orbs = village.all(size, 1);
        village.wait(1);
        assert!(village.all("golden orb", 1).is_empty());
        assert_eq!(
            [orbs[0], orbs[1]].map(|orb| deliver(&mut village, orb, home)),
            [Ok(Outcome::Won(1)), Ok(Outcome::Done)]
        );
        assert_eq!((village.holder(orbs[0]), village.take(0, orbs[0])), (Some(home), Ok(Outcome::Lost)));
    }
    village.wait(3);
    let [golden] = village.all("golden orb", 1)[..] else { panic!("there is not one golden orb") };
    assert_eq!([home, away].map(|base| deliver(&mut village, golden, base)), [Ok(Outcome::Done), Ok(Outcome::Won(10))]);
    assert_eq!([0, 1].map(|player| village.score(village.character(player))), [5 + 10, 0]);
    assert!(village.all("scoreboard", 1) == [board] && village.holder(village.all(SIZES[0], 1)[0]).is_none());
}

#[test]
fn large_orbs_go_one_at_a_time_and_a_tickle_makes_an_opponent_drop_one() {
    let mut village = playing(r#"subgames: {"g": Orbius}"#, 3);
    let ([large, other], target) = ([0, 1].map(|it| village.all("large orb", 1)[it]), village.character(0));
    assert_eq!((village.take(0, large), village.take(0, other)), (Ok(Outcome::Won(1)), Ok(Outcome::Lost)));
    let mut tickle = |player| village.act_at(player, target, Operation::Perform { action: "tickle".into(), target });
    // Tickles by a team-mate, by someone outside the subgame, by an opponent, and by that opponent again too soon.
    assert_eq!([2, 3, 1, 1].map(&mut tickle), [REFUSED, REFUSED, Ok(Outcome::Won(0)), REFUSED]);
    assert_eq!(village.holder(large), None);
}

/// A subgame whose players find anvils light, and cannot speak.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
struct Mime {}

#[typetag::serde]
impl Subgame for Mime {
    fn item_types(&self) -> Vec<(String, ItemType)> {
        vec![("anvil".into(), ItemType { weight: Some(1), value: Some(9), is: None })]
    }

    fn act(&self, scene: &mut Scene<'_, '_>, character: Thing<'_>, operation: &Operation) -> Option<Outcome> {
        if matches!(operation, Operation::Say { .. }) { None } else { scene.as_usual(character, operation) }
    }
}

#[test]
fn a_users_subgame_redefines_an_item_and_an_action_for_its_players_only() {
    let mut village =
        playing(r#"item_types: {"anvil": ItemType(weight: 99)}, items: {"anvil": 1}, subgames: {"g": Mime}"#, 1);
    let anvil = village.all("anvil", 0)[0];
    assert_eq!([1, 0].map(|player| village.take(player, anvil)), [Ok(Outcome::Lost), Ok(Outcome::Won(9))]);
    assert_eq!(
        [1, 0].map(|player| village.act(player, Operation::Say { text: "Hm".into() })),
        [Ok(Outcome::Done), REFUSED]
    );
    village.act(0, Operation::Quit).unwrap();
    assert_eq!(village.holder(anvil), None);
}

#[test]
fn bots_finish_both_subgames_side_by_side_in_the_stock_town() {
    for (cccm, seed) in [("Interpolation", 1), ("ClientPrediction", 2)] {
        let overrides = Overrides { cccm: vec![cccm.into()], ..Overrides::default() };
        let plan = load_game(&project("experiments/town/town.ron"), &overrides).unwrap().plan;
        let mut simulation =
            Simulation::start(plan, network("Constant(ms: 30), loss: 0.02"), Seed::new(seed), None).unwrap();
        let is_finished = (1..=90).any(|step| {
            simulation.run_until(Time::from_secs(10.0 * f64::from(step))).unwrap();
            let view = simulation.nodes().next().unwrap().store("town").unwrap().view();
            let fields = Fields::bind(view.schema(), "the test").unwrap();
            assert_eq!(view.schema().rules().unwrap().violations(view), 0);
            view.entities().filter(|it| fields.kind.get(*it) == "scoreboard" && fields.score.get(*it) > 0).count() == 2
        });
        assert!(is_finished, "{cccm}");
    }
}
