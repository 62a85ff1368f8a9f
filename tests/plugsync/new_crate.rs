//! `new --crate`. Building and testing such a project takes too long here, so `scripts/check-install` does that.

use crate::support::Sandbox;

#[test]
fn a_project_has_a_name_that_cargo_takes_and_depends_on_this_checkout() {
    let sandbox = Sandbox::new();
    for (folder, name) in [("My Game!", "my-game"), ("3d", "my-3d"), ("plugsync", "my-plugsync"), ("игра", "my-game")]
    {
        sandbox.ok(&format!("new '{folder}' --crate"));
        let manifest = sandbox.path(folder).join("Cargo.toml");
        let mut cargo = std::process::Command::new(env!("CARGO"));
        let output = cargo.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]).arg(manifest);
        let metadata: serde_json::Value = serde_json::from_slice(&output.output().unwrap().stdout).unwrap();
        let package = &metadata["packages"][0];
        assert_eq!(package["name"], name);
        assert_eq!(package["dependencies"][0]["path"], env!("CARGO_MANIFEST_DIR"));
    }
}

#[test]
fn a_project_overwrites_nothing_and_needs_a_real_checkout() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/.gitignore", "mine");
    assert!(sandbox.refused("new mine --crate").contains(".gitignore"));
    assert!(sandbox.files("mine").len() == 1 && !sandbox.path("mine/src").exists());
    assert!(sandbox.refused("new other --crate --source mine").contains("not a checkout"));
    assert!(!sandbox.path("other").exists());
}
