//! Bad input exits with status 2 and a message that names the cause, and leaves earlier results as they were.

use crate::support::{Game, Sandbox};

#[test]
fn bad_input_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.write("empty.ron", "// nothing\n");
    sandbox.write("binary.ron", [0x89, b'P', b'N', b'G', 0, 0, 1]);
    sandbox.write("deep.ron", format!("Architecture(name: {}", "[(".repeat(50_000)));
    sandbox.write("comments.ron", "/*".repeat(100_000));
    sandbox.write("huge.ron", " ".repeat(5 << 20));
    let long_walk = format!("Waypoints(points: [{}], speed: 1)", "(0, 1),".repeat(2000));
    let schemes: String = (0..200).map(|number| format!("\"{number}\": {{}},")).collect();
    let architecture = Game { server: &long_walk, ..Game::default() }.ron();
    sandbox.write("wide.ron", format!("Experiment(name: \"x\", architecture: {architecture}, schemes: {{{schemes}}})"));
    sandbox.write("list.ron", "[1, 2]");
    sandbox.write("lost.ron", Game { server: "Recording(file: \"lap.csv\")", ..Game::default() }.ron());
    sandbox.write("orphan.ron", "Experiment(name: \"x\", architecture: \"gone.ron\")");
    sandbox.write("itself.ron", "Experiment(name: \"x\", architecture: \"itself.ron\")");
    sandbox.write("alone.ron", sandbox.read("villager.ron").split("        Sync(").next().unwrap().to_owned() + "])");
    sandbox.ok("run villager.ron --out out");
    let before = sandbox.files("");

    for (arguments, cause) in [
        ("empty.ron", "is empty"),
        ("binary.ron", "binary file"),
        ("deep.ron", "nested too deeply"),
        ("comments.ron", "Unclosed block comment"),
        ("huge.ron", "larger than the limit of 4 MiB"),
        ("wide.ron", "times 200 schemes"),
        ("list.ron", "neither an architecture nor an experiment"),
        ("missing.ron", "cannot read missing.ron"),
        ("lost.ron", "cannot read lap.csv"),
        ("orphan.ron", "cannot read gone.ron"),
        ("itself.ron", "not an architecture"),
        ("alone.ron", "nothing to measure"),
        ("villager.ron --set client.count=4000000000", "limit of 100000"),
        ("villager.ron --set server.game.rate_hz=1e9", "past the limit"),
        ("villager.ron --set villagers.interval_ms=1e-9", "past the limit"),
        ("villager.ron --replications 1000000", "limit of 100000"),
        ("villager.ron --duration-s 1e11", "past the limit"),
        ("villager.ron --duration-s 1e6 --replications 100000", "entity steps"),
        ("avatars.ron --set client.count=10000", "fields of entities"),
        ("avatars.ron --set client.game.behaviour.speed=1e12", "past the limit"),
        ("villager.ron --duration-s -1", "above 0"),
        ("villager.ron --duration-s NaN", "finite"),
        ("villager.ron --warmup-s 60", "leaves nothing"),
        ("villager.ron --jobs 0", "--jobs"),
        ("villager.ron --network 5g", "unknown network preset"),
        ("villager.ron --network low --network low", "given twice"),
        ("villager.ron --cccm DeadReckoning(", "not valid RON"),
        ("villager.ron --set client.count", "a path and a value"),
    ] {
        let complaint = sandbox.refused(&format!("run {arguments} --out out"));
        assert!(complaint.contains(cause) && complaint.len() < 2000, "{arguments}\n{complaint}");
    }
    assert!(sandbox.refused("run villager.ron --out villager.ron/out").contains("villager.ron is not a folder"));
    assert!(sandbox.files("") == before);
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_are_ordinary() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.write("windows.ron", format!("\u{feff}{}", sandbox.read("villager.ron").replace('\n', "\r\n")));
    sandbox.ok("run villager.ron --out clean");
    sandbox.ok("run windows.ron --out windows");
    sandbox.assert_same_files("clean", "windows");
}
