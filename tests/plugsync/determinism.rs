use plugsync::model::Time;
use plugsync_runtime::Probe;

use crate::support::{EVERY_KIND, Game, MODULES, Reads, Sandbox};

#[test]
fn one_seed_gives_the_same_files_at_any_number_of_jobs() {
    let sandbox = Sandbox::with_stock_files();
    let schemes = MODULES.map(|module| format!("--cccm {module}")).join(" ");
    let run = format!("run avatars.ron {schemes} --set network.loss=0.1 --duration-s 7 --replications 5 --frames");
    for (jobs, seed, out) in [(1, 7, "one"), (2, 7, "two"), (2, 8, "other")] {
        sandbox.ok(&format!("{run} --jobs {jobs} --seed {seed} --out {out}"));
    }
    sandbox.assert_same_files("one", "two");
    assert_ne!(sandbox.read("one/summary.csv"), sandbox.read("other/summary.csv"));
}

#[test]
fn a_schemes_numbers_do_not_depend_on_the_other_schemes() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run avatars.ron --cccm DeadReckoning --network low --duration-s 8 --no-plots --out alone");
    sandbox.ok("run avatars.ron --cccm Pessimistic --cccm DeadReckoning --duration-s 8 --no-plots --out together");
    let together = sandbox.rows("together/replications.csv");
    assert!(sandbox.rows("alone/replications.csv").iter().all(|row| together.contains(row)));
}

#[test]
fn all_schemes_meet_the_same_movement() {
    let server = "RandomWaypoints(count: 3, area: (50, 50), speed: 100)";
    let paths = MODULES.map(|cccm| {
        let reads = Game { cccm, server, ..Game::default() }.reads(3.0);
        reads.written().into_iter().map(|(time, view)| (time, view.positions().to_vec())).collect::<Vec<_>>()
    });
    assert!(paths[0].len() > 170 && paths.iter().all(|path| *path == paths[0]));
}

#[test]
fn a_probe_changes_nothing() {
    for cccm in MODULES {
        let (server, client) = ("Churn(stop_s: 9)", "Churn(stop_s: 9)");
        let game =
            Game { cccm, fields: EVERY_KIND, server, client, clients: 2, ownership: "Spawner", ..Game::default() };
        let end_state = |probe: Option<&mut dyn Probe>| {
            let mut simulation = game.start("Normal(mean_ms: 80, sd_ms: 40), loss: 0.2", 5, probe);
            simulation.run_until(Time::from_secs(2.0)).unwrap();
            simulation
                .nodes()
                .map(|node| (node.store("things").map(|store| store.checksum()), node.next_tick()))
                .collect::<Vec<_>>()
        };
        assert_eq!(end_state(Some(&mut Reads::default())), end_state(None));
    }
}
