use std::collections::BTreeSet;

use plugsync_experiments::EXAMPLES;

use crate::support::{Sandbox, project};

#[test]
fn every_stock_file_is_in_an_example_that_stands_alone() {
    let sandbox = Sandbox::new();
    let mut written = BTreeSet::new();
    for name in EXAMPLES.iter().map(|example| example.name) {
        let said = sandbox.ok(&format!("new --example {name}"));
        sandbox.ok(&format!("check {}", said.split_once("plugsync run ").unwrap().1));
        let files = sandbox.files(name).into_keys().filter(|file| file.ends_with(".ron"));
        sandbox.ok(&format!("check {}", String::from_iter(files.map(|file| format!("{name}/{file} ")))));
        written.extend(sandbox.files(name).into_values());
    }
    for (name, text) in sandbox.files(project("experiments").to_str().unwrap()) {
        assert!(name.ends_with(".rs") || name.ends_with("Cargo.toml") || written.contains(&text), "{name}");
    }
}

#[test]
fn an_example_gives_the_results_of_the_stock_file() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("new mine --example case-study");
    sandbox.ok("run mine/experiment.ron --no-plots --replications 2 --out a");
    sandbox.ok("run case-study.ron --no-plots --replications 2 --out b");
    sandbox.assert_same_files("a", "b");
}

#[test]
fn what_cannot_be_written_is_refused_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    assert!(sandbox.refused("new --example arna").contains("'arena'"));
    assert!(sandbox.refused("new --example arena --ping ping.txt").contains("cannot be used with"));
    assert!(sandbox.refused("new deep/down --recording nothing.csv").contains("nothing.csv"));
    assert!(!sandbox.path("deep").exists() && !sandbox.path("arena").exists());
}

#[test]
fn a_map_is_checked_as_a_map() {
    let sandbox = Sandbox::new();
    sandbox.write("m.ron", r#"Map(cell: 10, rows: ["..", ".?"])"#);
    let said = sandbox.refused("check m.ron");
    assert!(said.contains("m.ron:1:") && !said.contains("neither"), "{said}");
}
