//! `measure` and `proxy`, on a game that has none of plugsync's code.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::UdpSocket;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

const PLUGSYNC: &str = env!("CARGO_BIN_EXE_plugsync");

/// The example's program, as one word of a command.
fn game() -> String {
    let file =
        Path::new(PLUGSYNC).with_file_name("examples").join(format!("plain_game{}", std::env::consts::EXE_SUFFIX));
    assert!(file.exists(), "`cargo test --workspace` builds the example that this test runs");
    format!("'{}'", file.display())
}

fn measure(folder: &Path, server: &str, client: &str, flags: &str) -> Command {
    let mut command = Command::new(PLUGSYNC);
    command.current_dir(folder).args(["measure", "--server", server, "--client", client, "--no-plots"]);
    command.args(shlex::split(flags).unwrap());
    command
}

/// The exit status, and all that was printed.
fn outcome(mut command: Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_game_has_its_figures_on_paper_and_fails_its_requirements_and_baseline_when_it_gets_worse() {
    let (folder, client) = (tempfile::tempdir().unwrap(), format!("{} client {{address}} {{log}}", game()));
    let run = |interval_ticks: u32, flags: &str| {
        let server = format!("{} server {{port}} {{log}} {interval_ticks}", game());
        let common =
            "--network 'Network(delay: Constant(ms: 200))' --duration-s 5 --replications 4 --jobs 4 --clients 2";
        outcome(measure(folder.path(), &server, &client, &format!("{common} --at-most lag_ms=400 {flags}")))
    };
    let (status, said) = run(10, "--out good");
    assert!(status == 0 && said.contains("meets every requirement") && said.contains("would take the mean"), "{said}");
    let summary = fs::read_to_string(folder.path().join("good/summary.csv")).unwrap();
    let mean = |metric: &str| -> f64 {
        let mut rows = csv::Reader::from_reader(summary.as_bytes()).into_records().map(Result::unwrap);
        rows.find(|row| &row[0] == "measured" && &row[3] == metric).unwrap()[4].parse().unwrap()
    };
    // The delay and half the interval. A frame adds up to 10 ms, and a busy machine some more.
    assert!((240.0..290.0).contains(&mean("lag_ms")), "{said}");
    // Ten packets a second have 4 bytes and 28 of headers.
    assert!((290.0..350.0).contains(&mean("wire_bytes_per_s")), "{said}");

    let (status, said) = run(60, "--out bad --baseline good");
    assert!(status == 1 && said.contains("does not meet every requirement") && said.contains("a regression"), "{said}");
}

#[test]
fn a_process_that_fails_is_named_with_its_output() {
    let (folder, game) = (tempfile::tempdir().unwrap(), game());
    let (server, client) = (format!("{game} server {{port}} {{log}} 5"), format!("{game} client {{address}} {{log}}"));
    for (server, client, flags, status, expected) in [
        (&server, &format!("{game} client"), "", 1, "client 0 failed, with exit"),
        (
            &format!("{game} server x {{log}} 5"),
            &client,
            "",
            1,
            "The output of the server ends with:\n    Error: ParseIntError",
        ),
        (&server, &client, "--tcp --start-timeout-s 1", 1, "client 0"),
        (&"no-such-program; ls".into(), &client, "", 2, "cannot start the server, `no-such-program;`"),
        (&server, &client, "--at-most lagms=5", 2, "`lag_ms`"),
        (&server, &client, "--at-most lag_ms=5 --at-least lag_ms=1", 2, "`lag_ms` has two bounds"),
        (&server, &client, "--network 5g", 2, "5g"),
    ] {
        let (code, said) = outcome(measure(folder.path(), server, client, flags));
        assert!(code == status && said.contains(expected), "{said}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn a_client_that_hangs_or_ends_early_fails_the_run() {
    let (folder, game) = (tempfile::tempdir().unwrap(), game());
    let server = format!("{game} server {{port}} {{log}} 5");
    for (then, expected) in [("sleep 100", "has hung"), ("exit 0", "client 0 ended before the run did")] {
        let client = format!(r#"sh -c "{game} client {{address}} {{log}} & sleep 1.5; kill \$!; {then}""#);
        let flags = "--network lan --duration-s 5 --warmup-s 0 --replications 1";
        let (status, said) = outcome(measure(folder.path(), &server, &client, flags));
        assert!(status == 1 && said.contains(expected), "{said}");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_every_process_even_one_that_ignores_signals_and_its_child() {
    let folder = tempfile::tempdir().unwrap();
    // Each process holds the pipe open, so that the pipe ends only when all have.
    assert!(Command::new("mkfifo").arg(folder.path().join("alive")).status().unwrap().success());
    let stubborn = r#"sh -c 'trap "" INT TERM; exec >alive; echo started; sleep 100 & sleep 100'"#;
    let mut child = measure(folder.path(), stubborn, stubborn, "").stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(fs::File::open(folder.path().join("alive")).unwrap()).lines();
    assert_eq!(lines.by_ref().take(2).count(), 2);
    let start = std::time::Instant::now();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_eq!((child.wait().unwrap().code(), lines.count()), (Some(1), 0));
    assert!(start.elapsed() < Duration::from_secs(60) && !folder.path().join("results").exists());
}

#[test]
fn proxy_prints_its_address_first_and_each_clients_traffic_last() {
    let [server, client] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    server.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    let mut proxy = Command::new(PLUGSYNC);
    proxy.args(["proxy", "--network", "lan", "--duration-s", "3", "--to", &server.local_addr().unwrap().to_string()]);
    let mut proxy = proxy.stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut text) = (BufReader::new(proxy.stdout.take().unwrap()), String::new());
    output.read_line(&mut text).unwrap();
    let port: u16 = text.trim().strip_prefix("Listening on 127.0.0.1:").unwrap().parse().unwrap();
    client.send_to(b"hello", ("127.0.0.1", port)).unwrap();
    assert_eq!(server.recv(&mut [0; 16]).unwrap(), 5);
    output.read_to_string(&mut text).unwrap();
    let expected = format!("client[0] {}: up 1 packets, 33 bytes, 0 lost", client.local_addr().unwrap());
    assert!(proxy.wait().unwrap().success() && text.contains(&expected), "{text}");
}
