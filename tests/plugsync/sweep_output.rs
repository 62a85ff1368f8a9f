//! How the tables, the plots and the report show a sweep.

use crate::support::svg::{BLUE, circles, words};
use crate::support::{Game, Sandbox};

const SWEPT: &str = r#"
    schemes: {"plain": {"things": NonPredictive}, "reckoning": {"things": DeadReckoning}},
    networks: {"none": "none", "low": "low"},
    sweep: {
        "server.game.behaviour": [Orbit(radius: 50, speed: 100), Waypoints(points: [(0, 0), (900, 0)], speed: 100)],
        "things.cccm.order": [1, 2],
        "networks.low.delay.mean_ms": [100, 10, 40],
    }"#;

fn swept() -> (Sandbox, String) {
    let sandbox = Game::default().in_experiment(SWEPT);
    let tables = sandbox.ok("run e.ron --out out");
    (sandbox, tables)
}

#[test]
fn the_tables_have_a_column_for_each_path() {
    let (sandbox, tables) = swept();
    let paragraphs = Vec::from_iter(tables.split("\n\n"));
    insta::assert_snapshot!([&paragraphs[..5], &[paragraphs[paragraphs.len() - 3]]].concat().join("\n\n"));
    let report = sandbox.read("out/report.html").replace("<wbr>", "").replace(" scope=\"row\"", "");
    assert!(report.contains("<th scope=\"col\">networks.low.delay.mean_ms</th>"));
    assert!(report.contains("<th>plain</th><th>low</th><th>Waypoints(…)</th><th>–</th><th>40</th><td>"));
    assert!(sandbox.files("out/plots").values().all(|svg| !svg.contains("NaN")));
    assert!(report.contains(&sandbox.read("out/plots/fidelity-by-things-cccm-order.svg")));
}

#[test]
fn a_plot_says_what_it_holds_and_leaves_out_networks_without_its_path() {
    let (sandbox, _) = swept();
    let plot = |name: &str| words(&sandbox.read(&format!("out/plots/{name}.svg")));
    let by_delay = plot("fidelity-by-networks-low-delay-mean_ms");
    assert!(by_delay.contains("95% bands, at server.game.behaviour=Orbit(…), things.cccm.order=1 plain"), "{by_delay}");
    assert!(by_delay.contains("networks.low.delay.mean_ms (ms)") && by_delay.contains("10 40 100"));
    assert!(!by_delay.contains("network none"));
    let by_order = plot("fidelity-by-things-cccm-order");
    assert!(by_order.contains("plain (unchanged) reckoning network none") && by_order.contains("network low"));
    assert!(["fidelity", "path-low", "error-low"].iter().all(|name| plot(name).contains("mean_ms=100")));
}

#[test]
fn a_line_passes_through_the_means_of_the_summary() {
    let (sandbox, _) = swept();
    let rows = sandbox.rows("out/summary.csv");
    let mean = |delay: &str| -> f64 {
        let is_it =
            |row: &&Vec<String>| row[..4] == ["plain", "low", "things", "fidelity"] && row[8].starts_with("Orbit");
        rows.iter().filter(is_it).find(|row| row[10] == delay).unwrap()[4].parse().unwrap()
    };
    let dots = circles(&sandbox.read("out/plots/fidelity-by-networks-low-delay-mean_ms.svg"), BLUE);
    let [_key, first, middle, last] = dots[..] else { panic!("{dots:?}") };
    let [across, up] = [0, 1].map(|axis| (middle[axis] - first[axis]) / (last[axis] - first[axis]));
    assert!((across - 1.0 / 3.0).abs() < 0.01 && last[1] < first[1]);
    assert!((up - (mean("40") - mean("10")) / (mean("100") - mean("10"))).abs() < 0.02);
}

#[test]
fn swept_values_stay_text() {
    let sandbox = Game::default().in_experiment(
        r#"networks: {"<script>": "low"}, schemes: {"a": {}, "b": {}},
        sweep: {"client.things.node": ["=1+1", "<script>"], "networks.<script>.loss": [0, 0.1]}"#,
    );
    sandbox.ok("run e.ron --frames --out out");
    for (name, text) in sandbox.files("out") {
        if name.ends_with(".csv") {
            assert!(text.contains(",'=1+1,") && !text.contains(",=1+1"), "{name}");
        } else if name.ends_with(".svg") || name.ends_with(".html") {
            assert!(!text.contains("<script>") && text.contains("&lt;script&gt;"), "{name}");
        }
    }
}

#[test]
fn a_sweep_of_one_path_is_one_table() {
    let sandbox = Game::default().in_experiment(r#"sweep: {"things.interval_ms": [50, 200]}"#);
    insta::assert_snapshot!(sandbox.ok("run e.ron --no-plots").split("\n\n").nth(1).unwrap());
}
