//! A cluster of real processes that needs no database: its file, its drains, and players who come back.

use serde_json::json;

use crate::support::{Folder, MARKET, Process, Traders, assert_herd_outlasts, herds, wait_until};

fn folder() -> Folder {
    Folder::new().with("market.ron", MARKET)
}

fn gateway_invites(host: &Process) -> Vec<String> {
    wait_until("both gateways are open", || host.printed().matches("To join through").count() == 2);
    let printed = host.printed();
    let commands =
        printed.lines().zip(printed.lines().skip(1)).filter(|(heading, _)| heading.contains("To join through"));
    commands.map(|(_, command)| command.split_once(" join ").unwrap().1.into()).collect()
}

#[test]
fn a_whole_cluster_is_killed_and_resumes_from_a_copy_of_its_file() {
    let folder = folder();
    let host = folder.start("serve market.ron --timeout-s 3");
    let traders = Traders::start(gateway_invites(&host));
    traders.wait_for_trades();
    drop(host);

    let copied = folder.run("copy-world market.world.db copy.db").succeeded();
    assert!(copied.output.contains("Copied the world of `market` to copy.db"), "{copied:?}");
    folder.run("copy-world market.world.db copy.db").failed(2, "it holds a world already");
    folder.run("copy-world missing.db other.db").failed(2, "there is no such file");
    assert!(!folder.path("missing.db").exists() && !folder.path("other.db").exists());

    let host = folder.start("serve market.ron --timeout-s 3 --state copy.db");
    host.line_with("Resuming the world in copy.db");
    traders.set_invites(gateway_invites(&host));
    traders.wait_for_trades();
    drop(traders);
    host.press_ctrl_c();
    host.finish().succeeded();
}

#[test]
fn a_divided_world_is_read_back_from_the_file_after_a_crash_and_a_restart() {
    let folder = Folder::new().with("herds.ron", herds());
    assert_herd_outlasts(&folder, || {
        let host = folder.start("serve herds.ron --timeout-s 2 --alone --monitor");
        let other = folder.start(&format!("{} --monitor", host.arguments_under("Waiting for server[1]")));
        [host, other]
    });
}

#[test]
fn a_cluster_is_swapped_and_logged_and_its_log_replays_to_the_hosts_world() {
    let folder = folder();
    let host = folder.start("serve market.ron --log night.log --snapshot-every-s 1 --monitor");
    let traders = Traders::start(gateway_invites(&host));
    traders.wait_for_trades();
    let swapped = host.monitor().post("/api/v1/swap", &json!({"connector": "trade", "module": "Interpolation"}));
    assert!(swapped.contains(" 204 "), "{swapped}");
    traders.wait_for_trades();
    let trades: usize = traders.trades().iter().sum();
    drop(traders);
    host.press_ctrl_c();
    let served = host.finish().succeeded();
    assert!(!served.log.contains("relays between"), "{served:?}");

    let replayed = folder.run("replay night.log").succeeded().output;
    let store = served.output.lines().find(|line| line.starts_with("  store server.")).unwrap();
    assert!(replayed.contains(store) && !replayed.contains("reproduced: 0"), "{replayed}");
    let operations: usize = replayed.split_once("Operations: ").unwrap().1.split('.').next().unwrap().parse().unwrap();
    assert!(operations >= trades, "{operations} of {trades}");
    folder.run("replay night.log --experiment market.ron --replications 1 --no-plots --out again").succeeded();
}

#[test]
fn a_server_drains_at_sigterm_and_a_player_returns_through_another_gateway() {
    let folder = folder();
    let host = folder.start("serve market.ron --timeout-s 3 --alone --monitor");
    let command = |name| format!("{} --monitor", host.arguments_under(&format!("Waiting for {name}")));
    let [first, _second, mut gateway] =
        ["server[1]", "server[2]", "gateway[0]"].map(|name| folder.start(&command(name)));
    let status = |process: &Process, path| process.monitor().get(path).split(' ').nth(1).unwrap().to_owned();
    host.line_with("To join through");
    assert_eq!([status(&first, "/healthz"), status(&first, "/readyz")], ["200", "503"]);
    let _other_gateway = folder.start(&command("gateway[1]"));
    wait_until("the server is ready", || status(&first, "/readyz") == "200");

    let player = folder.start(&format!("join {} --rejoin-s 60", gateway_invites(&host).join(" ")));
    player.line_with("running client[0]");
    first.terminate();
    assert!(first.finish().succeeded().log.contains("this server has been drained"));
    gateway.kill();
    wait_until("the player is back", || player.printed().matches("running client[0]").count() == 2);
    player.terminate();
    player.finish().succeeded();
}

#[test]
fn no_mistake_in_a_databases_url_shows_its_password() {
    let (folder, closed) = (folder(), std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    for (url, complaint) in [
        (format!("postgres://game:hunter2@{closed}/db"), "error connecting"),
        (format!("postgres://game@{closed}/db?password=hunter2"), "error connecting"),
        (format!("postgres://game:a@hunter2@{closed}/db"), "malformed"),
        (format!("postgres://game:1/hunter2@{closed}/db"), "malformed"),
        (format!("postgres://game:1?hunter2@{closed}/db"), "malformed"),
        (format!("postgres://game@{closed}/db&password=hunter2"), "malformed"),
        (format!("postgres:/game:hunter2@{closed}/db"), "malformed"),
        (format!("host=127.0.0.1 port={} password=hunter2", closed.port()), "malformed"),
        (format!("mysql://game:hunter2@{closed}/db"), "malformed"),
        (format!("postgres://game:hunter2@{closed}/db?hunter2=1"), "not supported"),
        (format!("postgres://game:hunter2@{closed}/db?sslmode=hunter2"), "`sslmode` is unknown"),
        (format!("postgres://game:hunter2@{closed}/db?sslrootcert=none.pem"), "cannot read none.pem"),
    ] {
        for command in [format!("serve market.ron --database '{url}'"), format!("copy-world '{url}' out.db")] {
            let ended = folder.run(&command).failed(2, complaint);
            assert!(!format!("{ended:?}").contains("hunter2"), "{ended:?}");
        }
        assert!(
            !folder.run(&format!("serve market.ron --state '{url}'")).failed(2, "--database").log.contains("hunter2")
        );
    }
}

#[test]
fn a_flag_wins_over_the_databases_variable_and_an_empty_one_is_unset() {
    for (value, flags) in [("", ""), ("postgres://game@127.0.0.1:1/db", "--no-state")] {
        let serve = format!("'{}' serve avatars.ron --duration-s 0.1 {flags}", env!("CARGO_BIN_EXE_plugsync"));
        Folder::new().paste(&format!("env PLUGSYNC_DATABASE={value} {serve}")).finish().succeeded();
    }
}

#[test]
fn a_player_who_is_replaced_does_not_rejoin() {
    let folder = Folder::new();
    let server = folder.start("serve avatars.ron");
    let first = folder.join(&server, "--player me.key --rejoin-s 60");
    let second = folder.join(&server, "--player me.key --rejoin-s 60");
    first.finish().failed(1, "the same player has joined again");
    server.terminate();
    second.line_with("trying again");
    second.terminate();
    assert_eq!(second.finish().status, Some(0));
}
