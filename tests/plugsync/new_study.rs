use crate::support::Sandbox;

#[test]
fn a_new_study_runs_as_it_is_under_its_folders_name() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok("new 'my game'").contains("plugsync run 'my game"));
    sandbox.ok("check 'my game/architecture.ron'");
    sandbox.ok("run 'my game/experiment.ron'");
    let summary = sandbox.summary("results/my-game");
    let fidelity = |scheme| summary.mean(&[scheme, "poor", "fidelity"]);
    assert!(
        fidelity("optimized") < fidelity("dead-reckoning") && fidelity("dead-reckoning") < fidelity("non-predictive")
    );
}

#[test]
fn new_overwrites_nothing_and_leaves_nothing_half_made() {
    let sandbox = Sandbox::new();
    sandbox.write("demo/experiment.ron", "mine");
    assert!(sandbox.refused("new demo").contains("experiment.ron"));
    assert_eq!(sandbox.files("demo"), [("experiment.ron".into(), "mine".into())].into());
}

/// A recording of two entities that circle at `speed` for 30 s, at 10 frames a second, with one stale row 8 s before
/// the start.
fn circling(speed: f64) -> String {
    let row = |(frame, id): (i32, f64)| {
        let angle = f64::from(frame) / 10.0 + id;
        format!("{frame},{id},{:e},{:e}\n", speed * libm::cos(angle), speed * libm::sin(angle))
    };
    let rows = (0..=300).flat_map(|frame| [(frame, 1.0), (frame, 2.0)]).map(row);
    format!("frame,id,x,y\n-80,1,0,0\n{}", String::from_iter(rows))
}

fn ping(answers: &[&str]) -> String {
    let reply = |ms: &&str| format!("Reply from 192.0.2.1: bytes=32 time={ms}ms TTL=57\n");
    answers.iter().map(|ms| if ms.is_empty() { "Request timed out.\n".into() } else { reply(ms) }).collect()
}

#[test]
fn a_study_is_written_round_the_users_files() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/$store's lap.csv", circling(400.0));
    sandbox.write("ping.txt", ping(&["40", "", "60", "50"]));
    let recording = sandbox.path("logs/$store's lap.csv");
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_plugsync"));
    command.args("new study --ping ping.txt --sample-ms 200 --fps 10 --recording".split(' ')).arg(recording);
    let said = String::from_utf8(command.current_dir(sandbox.path("")).output().unwrap().stdout).unwrap();
    assert!(said.contains("plugsync tune"), "{said}");
    let architecture = sandbox.read("study/architecture.ron");
    assert!(architecture.contains(r#"Recording(file: "../logs/$store's lap.csv", fps: 10)"#), "{architecture}");
    insta::assert_snapshot!(sandbox.read("study/experiment.ron"));
}

#[test]
fn a_new_study_meets_its_requirement_at_any_scale_and_on_any_network() {
    let (steady, lossy) = (ping(&["1"; 4]), ping(&["300", "", "", "900", "", "400"]));
    for (speed, pings, flags) in [
        (0.002, &lossy, "--recording lap.csv --fps 10 --ping ping.txt"),
        (3e6, &steady, "--recording lap.csv --fps 10 --ping ping.txt"),
        (1.0, &steady, "--recording lap.csv --fps 0.5"),
        (1.0, &lossy, "--ping ping.txt"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("lap.csv", circling(speed));
        sandbox.write("ping.txt", pings);
        sandbox.ok(&format!("new study {flags}"));
        sandbox.ok("run study/experiment.ron --no-plots --out out");
        // The requirement's bound is tight enough to fail on a very slow network.
        let output = sandbox
            .output("run study/experiment.ron --no-plots --set network.delay=Constant(ms:2500) --replications 3");
        assert_eq!(output.status.code(), Some(1), "{flags}");
    }
}

#[test]
fn files_that_make_no_study_are_refused_with_the_flag_to_add_and_leave_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("lap.csv", circling(1.0));
    sandbox.write("still.csv", "t,x,y\n0,1,1\n1,1,1\n");
    sandbox.write("log.csv", "timestamp,rtt\n1700000000000,20\n");
    let flags = ["--recording lap.csv", "--recording still.csv", "--ping log.csv", "--fps 10"];
    insta::assert_snapshot!(flags.map(|flags| sandbox.refused(&format!("new study {flags}"))).join("\n"));
    assert!(!sandbox.path("study").exists());
}
