//! The `experiment.ron` that a run writes can be run again, however its numbers were typed.

use crate::support::Sandbox;

#[test]
fn a_float_without_a_whole_part_is_written_back_so_that_it_runs_again() {
    let sandbox = Sandbox::with_stock_files();
    let sweep = r#"sweep: {"warp_threshold": [.0, 1.0]}"#;
    sandbox.write("e.ron", format!(r#"Experiment(name: "e", architecture: "avatars.ron", duration_s: 6, {sweep})"#));
    sandbox.ok("run e.ron --network none --replications 1 --no-plots --out first");
    sandbox.ok("run first/experiment.ron --no-plots --out second");
    assert_eq!(sandbox.read("first/summary.csv"), sandbox.read("second/summary.csv"));
}
