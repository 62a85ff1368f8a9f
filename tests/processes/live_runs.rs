//! `run --live`.

use crate::support::Folder;

#[test]
fn a_live_run_writes_the_same_files_as_a_virtual_run() {
    let folder = Folder::new();
    // A metric with nothing to measure has no plot, so the warp threshold is low enough that both runs have warps.
    let run = "run avatars.ron --cccm NonPredictive --cccm Pessimistic --network none --set client.count=2 \
        --set warp_threshold=1 --duration-s 3 --warmup-s 1 --replications 2 --frames";
    folder.run(&format!("{run} --out virtual")).succeeded();
    let live = folder.run(&format!("{run} --out live --live")).succeeded();
    assert!(live.log.contains("4 live trials"), "{live:#?}");

    let both = |name: &str| ["virtual", "live"].map(|out| folder.read(&format!("{out}/{name}")));
    for name in [".plugsync-files", "experiment.ron"] {
        let [expected, live] = both(name);
        assert_eq!(expected, live, "{name}");
    }
    for name in ["summary.csv", "replications.csv"] {
        let [expected, live] = both(name);
        assert_eq!(keys(&expected), keys(&live), "{name}");
        assert_ne!(expected, live, "{name} was not measured live");
    }
    let summary = folder.read("live/summary.csv");
    let fidelity = |scheme: &str| {
        let row = summary.lines().find_map(|row| row.strip_prefix(&format!("{scheme},none,avatars,fidelity,")));
        row.unwrap().split(',').next().unwrap().parse::<f64>().unwrap()
    };
    assert!(fidelity("NonPredictive") > 0.0);
    assert_eq!(fidelity("Pessimistic"), 0.0);
}

/// The scheme, network, connector and metric of each row.
fn keys(sheet: &str) -> Vec<Vec<&str>> {
    sheet.lines().map(|row| row.split(',').take(4).collect()).collect()
}

#[test]
fn a_failed_trial_ends_the_others_and_is_the_one_reported() {
    let folder = Folder::new();
    // The trial that fails is listed last, and the other trial would take an hour.
    let networks = "--network none --network 'Network(delay: Constant(ms: 0), loss: 1)'";
    let run = format!("run avatars.ron --live {networks} --duration-s 3600 --replications 1 --jobs 2 --out out");
    folder.run(&run).failed(2, "loss: 1)`, replication 1 failed");
    assert!(!folder.path("out/summary.csv").exists());
}
