//! A mistake in `#[derive(State)]` is a compile error that points at its field.

use std::path::PathBuf;
use std::process::Command;

use crate::support::Sandbox;

/// The newest build of the library, which is beside this test's program.
fn library() -> PathBuf {
    let program = std::env::current_exe().unwrap();
    let files = program.parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_library = |name: &str| name.starts_with("libplugsync-") && name.ends_with(".rlib");
    let builds = files.filter(|path| is_library(path.file_name().unwrap().to_str().unwrap()));
    builds.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap()
}

/// What the compiler says about a struct whose fourth line is `field`.
fn messages(field: &str) -> Vec<String> {
    let (sandbox, library) = (Sandbox::new(), library());
    let head = "#[derive(plugsync::prelude::State)]\npub struct Ship {\n    #[state(position)] pub at: [f32; 2],";
    sandbox.write("game.rs", format!("{head}\n    {field},\n}}\n"));
    let mut rustc = Command::new(PathBuf::from(env!("CARGO")).with_file_name("rustc"));
    rustc.args(["game.rs", "--edition=2024", "--crate-type=lib", "--error-format=short", "--check-cfg=cfg()"]);
    rustc.arg(format!("--extern=plugsync={}", library.display())).arg("-L").arg(library.parent().unwrap());
    let said = String::from_utf8(rustc.current_dir(sandbox.path("")).output().unwrap().stderr).unwrap();
    said.lines()
        .filter(|line| !line.starts_with("error: aborting") && !line.starts_with("For more"))
        .map(Into::into)
        .collect()
}

#[test]
fn a_right_struct_compiles_without_a_warning() {
    assert_eq!(messages("pub name: String"), [""; 0]);
}

#[test]
fn each_mistake_is_reported_at_its_field() {
    for (field, expected) in [
        ("pub file: std::fs::File", "plugsync cannot network a `File`"),
        ("pub times: Vec<std::time::Instant>", "plugsync cannot network a `Instant`"),
        ("#[state(postion)] pub x: f32", "a field takes `position`"),
        ("#[state(position)] pub x: f32", "an earlier field has this role"),
        ("#[state(velocity)] pub speed: String", "one, two or three numbers"),
        ("#[state(rotation)] pub turn: [f32; 2]", "an angle in radians, or a quaternion"),
        ("#[state(owner)] pub pilot: String", "a player's number"),
        ("#[state(skip)] pub file: std::fs::File", "Default"),
    ] {
        let messages = messages(field);
        let errors = Vec::from_iter(messages.iter().filter(|message| message.contains("error")));
        assert!(errors.iter().all(|error| error.starts_with("game.rs:4:")), "{messages:#?}");
        assert!(errors.iter().any(|error| error.contains(expected)), "{messages:#?}");
    }
}
