use crate::support::{Game, Sandbox, assert_near};

#[test]
fn the_files_have_their_columns() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run villager.ron --frames");
    let header = |file: &str| sandbox.read(&format!("results/villager/{file}.csv")).lines().next().unwrap().to_owned();
    assert_eq!(header("summary"), "scheme,network,connector,metric,mean,ci_low,ci_high,n");
    assert_eq!(header("replications"), "scheme,network,connector,metric,replication,value");
    assert_eq!(header("readers"), "scheme,network,connector,reader,metric,mean,ci_low,ci_high,n");
    assert_eq!(
        header("frames"),
        "scheme,network,connector,time,reader,entity,shown_x,shown_y,shown_z,true_x,true_y,true_z"
    );
}

#[test]
fn the_summary_is_the_student_interval_of_the_replications_and_pools_the_readers() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run avatars.ron --network low --duration-s 10 --no-plots --out out");
    let column = |file: &str, column: usize| -> Vec<f64> {
        let rows = sandbox.rows(file).into_iter().filter(|row| row.iter().any(|cell| cell == "fidelity"));
        rows.map(|row| row[column].parse().unwrap()).collect()
    };
    let values = column("out/replications.csv", 5);
    let mean = values.iter().sum::<f64>() / 10.0;
    let deviation = (values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / 9.0).sqrt();
    let margin = 2.262157 * deviation / 10f64.sqrt();
    for (cell, expected) in
        sandbox.summary("out").row(&["fidelity"]).into_iter().zip([mean, mean - margin, mean + margin, 10.0])
    {
        assert_near(cell.unwrap(), expected, 1e-7);
    }
    let readers = column("out/readers.csv", 5);
    assert!(readers.len() == 4 && readers[0] != readers[1]);
    assert_near(readers.iter().sum::<f64>() / 4.0, mean, 1e-3);
}

#[test]
fn the_resolved_experiment_gives_the_same_files_from_anywhere() {
    let sandbox = Sandbox::new();
    sandbox.write("data/lap.csv", "t,x,y\n0,0,0\n1,90,0\n2,0,70\n");
    sandbox.write("games/game.ron", Game { server: "Recording(file: \"../data/lap.csv\")", ..Game::default() }.ron());
    let overrides = "--cccm NonPredictive --cccm things=Centralized --network 'Network(delay: Constant(ms: 30))' --network low \
                     --set schemes.NonPredictive.things.interval_ms=300 --set networks.low.loss=0.2 --set client.count=2 --seed 9";
    sandbox.ok(&format!("run games/game.ron {overrides} --duration-s 9 --out runs/first"));
    assert!(sandbox.read("runs/first/experiment.ron").contains("\"../../data/lap.csv\""));
    sandbox.ok("run runs/first/experiment.ron --out runs/second");
    sandbox.assert_same_files("runs/first", "runs/second");
}

#[test]
fn a_run_replaces_its_own_files_and_touches_no_others() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run villager.ron --frames --out out");
    sandbox.write("out/notes.txt", "mine");
    sandbox.write("out/plots/mine.svg", "mine");
    sandbox.ok("run villager.ron --no-plots --out out");
    let names: Vec<_> = sandbox.files("out").into_keys().collect();
    let expected = [
        ".plugsync-files",
        "comparisons.csv",
        "experiment.ron",
        "notes.txt",
        "plots/mine.svg",
        "readers.csv",
        "replications.csv",
        "summary.csv",
    ];
    assert_eq!(names, expected);
}

#[test]
fn a_users_file_in_the_way_stops_the_run_and_nothing_is_replaced() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("new demo");
    sandbox.ok("run villager.ron --no-plots --out out");
    sandbox.write("out/report.html", "mine");
    let before = sandbox.files("");
    assert!(sandbox.refused("run demo/experiment.ron --out demo").contains("`experiment.ron` that no run has written"));
    assert!(sandbox.refused("run villager.ron --seed 2 --out out").contains("`report.html` that no run has written"));
    assert!(sandbox.files("") == before);
}

#[test]
fn each_set_of_overrides_gets_a_folder_of_its_own() {
    let sandbox = Sandbox::with_stock_files();
    for flags in ["", "--jobs 1", "--seed 2", "--seed 2", "--cccm Pessimistic"] {
        sandbox.ok(&format!("run villager.ron --no-plots {flags}"));
    }
    let summaries: Vec<_> = sandbox.files("results").into_keys().filter(|name| name.ends_with("summary.csv")).collect();
    assert!(summaries.len() == 3 && summaries.contains(&"villager/summary.csv".into()), "{summaries:?}");
}

#[test]
fn a_run_does_not_change_the_experiment_that_it_was_given() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run villager.ron --no-plots");
    sandbox.ok("run results/villager/experiment.ron --no-plots");
    sandbox.write("results/villager/experiment.ron", sandbox.read("results/villager/experiment.ron") + "// mine");
    assert!(sandbox.refused("run results/villager/experiment.ron").contains("its own input"));
}

#[test]
fn a_long_path_stays_about_its_size_in_the_resolved_experiment() {
    let sandbox = Sandbox::new();
    let server = format!("Waypoints(points: [{}], speed: 1)", "(10, 20), (30, 40), ".repeat(1000));
    sandbox.write("game.ron", Game { server: &server, ..Game::default() }.ron());
    sandbox.ok("run game.ron --no-plots --replications 1 --out out");
    assert!(sandbox.read("out/experiment.ron").len() < 2 * server.len());
}

#[test]
fn the_plots_follow_the_longest_lived_entity() {
    let sandbox = Sandbox::new();
    let rows = (0..20)
        .map(|time| format!("{time},{},{time},0\n{time},late,0,{time}\n", if time < 8 { "early" } else { "other" }));
    sandbox.write("lap.csv", rows.fold("t,id,x,y\n".to_owned(), |file, row| file + &row));
    sandbox.write("game.ron", Game { server: "Recording(file: \"lap.csv\")", ..Game::default() }.ron());
    sandbox.ok("run game.ron --cccm DeadReckoning --cccm Centralized --network low --duration-s 19 --out out");
    assert!(sandbox.read("out/report.html").contains("Entity <code>late</code>, as <code>client.game</code> saw it"));
}
