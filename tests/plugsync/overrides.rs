use crate::support::{Sandbox, assert_near};

const QUICK: &str = "--duration-s 25 --replications 2 --no-plots --out out";

#[test]
fn flags_replace_the_files_lists_and_are_named_as_typed() {
    let sandbox = Sandbox::with_stock_files();
    let network = "Network(delay: Constant(ms: 50), loss: 0.1)";
    sandbox.ok(&format!("run case-study.ron --cccm Centralized --cccm villagers=NonPredictive --network low --network '{network}' {QUICK}"));
    let mut cells: Vec<_> = sandbox.rows("out/summary.csv").into_iter().map(|row| row[..2].join(" on ")).collect();
    cells.dedup();
    let expected =
        ["Centralized", "villagers=NonPredictive"].map(|scheme| ["low", network].map(|on| format!("{scheme} on {on}")));
    assert_eq!(cells, expected.concat());
}

#[test]
fn a_path_reaches_every_scheme_and_a_prefix_picks_one() {
    let sandbox = Sandbox::with_stock_files();
    let settings = "--set villagers.interval_ms=250 --set schemes.optimized.villagers.interval_ms=1000 \
                    --set server.game.behaviour.speed=10 --set warp_threshold=1 --set networks.medium.loss=1";
    sandbox.ok(&format!("run case-study.ron {settings} {QUICK}"));
    let summary = sandbox.summary("out");
    assert_eq!(summary.mean(&["predictive", "low", "updates_per_s"]), 4.0);
    assert_eq!(summary.mean(&["optimized", "low", "updates_per_s"]), 1.0);
    assert_near(summary.mean(&["non-predictive", "none", "warp_magnitude"]), 2.5, 0.02);
    assert_eq!(["low", "medium"].map(|network| summary.mean(&["predictive", network, "missing"])), [0.0, 1.0]);
}

#[test]
fn networks_that_lack_a_path_run_unchanged_with_a_notice() {
    let sandbox = Sandbox::with_stock_files();
    let output = sandbox.output(&format!("run villager.ron --set network.delay.mean_ms=7 {QUICK}"));
    let notice = "warning: the network `none` has no `network.delay.mean_ms`, and runs unchanged\n";
    assert_eq!(String::from_utf8(output.stderr).unwrap(), notice);
    assert_eq!(sandbox.read("out/experiment.ron").matches("mean_ms: 7,").count(), 2);
}

#[test]
fn a_path_that_nothing_has_is_an_error_with_the_nearest() {
    let sandbox = Sandbox::with_stock_files();
    let paths = ["client.cont", "villagers.cccm.ordre", "network.los", "schemes.optimised.villagers.interval_ms"];
    insta::assert_snapshot!(
        sandbox.refused(&format!("run case-study.ron {}", paths.map(|path| format!("--set {path}=1")).join(" ")))
    );
}

#[test]
fn a_setting_can_mend_a_file_and_text_may_come_without_quotes() {
    let sandbox = Sandbox::new();
    sandbox.write("lap.csv", "t,x,y\n0,0,0\n1,9,0\n");
    let game = crate::support::Game { server: "Recording(file: \"gone.csv\")", ..Default::default() };
    sandbox.write("games/game.ron", game.ron());
    sandbox.ok(&format!("run games/game.ron --set server.game.behaviour.file=lap.csv {QUICK}"));
    assert!(sandbox.read("out/experiment.ron").contains("\"../lap.csv\""));
}

#[test]
fn refine_shows_the_overridden_plan() {
    let sandbox = Sandbox::with_stock_files();
    insta::assert_snapshot!(sandbox.ok("refine case-study.ron"));
    insta::assert_snapshot!(sandbox.ok("refine villager.ron --cccm Centralized --set client.count=8 --format json"));
    assert!(sandbox.ok("refine avatars.ron --set client.count=50000").contains("node client × 50000"));
    assert!(
        sandbox.refused("refine avatars.ron --cccm Pessimistic --cccm Centralized").contains("one module for each")
    );
}

#[test]
fn replacing_what_a_scheme_is_named_for_gives_a_warning() {
    let command = format!("run villager.ron --cccm NonPredictive --set villagers.cccm=Pessimistic {QUICK}");
    let warning = "warning: the scheme `NonPredictive` keeps its name, but `villagers.cccm=Pessimistic` replaces its own choice\n";
    assert_eq!(String::from_utf8(Sandbox::with_stock_files().output(&command).stderr).unwrap(), warning);
}

#[test]
fn a_path_may_start_with_a_type() {
    let sandbox = Sandbox::new();
    sandbox.write("game.ron", crate::support::Game::default().ron());
    sandbox.ok(&format!("run game.ron --set Thing.fields.velocity=Scalar {QUICK}"));
    assert!(sandbox.read("out/experiment.ron").contains("\"velocity\": Scalar"));
}

#[test]
fn a_connectors_name_alone_is_the_path_to_its_module() {
    let sandbox = Sandbox::with_stock_files();
    let [short, long] = ["villagers", "villagers.cccm"].map(|path| {
        sandbox.ok(&format!("run case-study.ron --set {path}=Adaptive --replications 2 --no-plots --out out"));
        sandbox.read("out/summary.csv")
    });
    assert_eq!(short, long);
}

#[test]
fn a_path_into_an_attribute_that_is_not_there_is_shown_how_to_set_it() {
    let sandbox = Sandbox::with_stock_files();
    for inner in ["quantize.position", "visibility.position", "budget.bytes_per_s", "interest.radius"] {
        let said = sandbox.refused(&format!("refine avatars.ron --set avatars.{inner}=1"));
        let example = said.split_once("as in `").unwrap().1.split_once('`').unwrap().0;
        sandbox.ok(&format!("refine avatars.ron --set '{}'", example.replace("health", "velocity")));
    }
    let unquoted = "refine avatars.ron --set 'avatars.interest=Interest(radius: 9)' --set avatars.interest.map=a.ron";
    assert!(sandbox.refused(unquoted).contains("double quotes"));
}
