//! `serve --database` and `copy-world`, with a real PostgreSQL. `cargo test --test processes -- --ignored` runs these.

use std::thread::sleep;
use std::time::Duration;

use crate::support::{Folder, MARKET, Postgres, Traders, assert_herd_outlasts, free_address, herds, wait_until};

/// The market on a single server, with no gateways.
fn folder() -> Folder {
    let lines = MARKET.lines().filter(|line| !line.contains("gateway") && !line.contains("placement"));
    Folder::new().with("market.ron", Vec::from_iter(lines).join("\n").replace("count: 3, ", ""))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_world_moves_from_a_file_to_the_database_and_back() {
    let (folder, postgres) = (folder(), Postgres::start());
    let url = postgres.url();
    folder.run(&format!("copy-world {url} none.db")).failed(2, "has no stored world");
    let server = folder.start("serve market.ron");
    let traders = Traders::start(vec![server.invite()]);
    traders.wait_for_trades();
    server.terminate();
    server.finish().succeeded();

    folder.run(&format!("copy-world market.world.db {url}")).succeeded();
    folder.run(&format!("copy-world market.world.db {url}")).failed(2, "it has a world of this game already");
    let server = folder.start(&format!("serve market.ron --database {url}"));
    traders.set_invites(vec![server.invite()]);
    traders.wait_for_trades();
    folder.run(&format!("copy-world {url} back.db")).failed(2, "a server is running `market`");
    server.terminate();
    assert!(!format!("{:?}", server.finish().succeeded()).contains(Postgres::PASSWORD));

    folder.run(&format!("copy-world {url} back.db")).succeeded();
    let server = folder.start("serve market.ron --state back.db");
    traders.set_invites(vec![server.invite()]);
    traders.wait_for_trades();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_takes_over_from_a_paused_host_which_is_then_fenced_off() {
    let (folder, postgres, addresses) = (folder(), Postgres::start(), [free_address(), free_address()]);
    let serve = |address| format!("serve market.ron --database {} --timeout-s 2 --listen {address}", postgres.url());
    let first = folder.start(&serve(addresses[0]));
    let invite = first.invite();
    folder.run(&serve(addresses[0])).failed(2, "cannot listen on");
    let standby = folder.start(&serve(addresses[1]));
    standby.line_with("standing by");
    let traders = Traders::start(addresses.map(|it| invite.replace(&addresses[0].to_string(), &it.to_string())).into());
    traders.wait_for_trades();

    first.set_paused(true);
    standby.line_with("epoch 2");
    traders.wait_for_trades();
    first.set_paused(false);
    first.line_with("standing by");
    traders.wait_for_trades();
    standby.terminate();
    standby.finish().succeeded();
    traders.wait_for_trades();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_database_has_the_living_servers_and_their_zones_which_they_keep_under_the_next_host() {
    let (postgres, addresses) = (Postgres::start(), [(); 4].map(|()| free_address()));
    let zoned = crate::support::AVATARS
        .replace("ownership:", "placement: Cluster(zones: Zones(area: (500, 500), columns: 12)), ownership:");
    let folder = Folder::new().with("avatars.ron", zoned);
    let serve = |address| {
        folder.start(&format!("serve avatars.ron --database {} --timeout-s 2 --listen {address}", postgres.url()))
    };
    // The servers from west to east, each with its number of zones and the epoch under which it has them.
    let wait_for_zones = |servers: &[usize], epoch: u32| {
        let rows = servers.iter().map(|server| format!("{}|{}|{epoch}", addresses[*server], 12 / servers.len()));
        let expected = Vec::from_iter(rows).join("\n");
        let statement = "SELECT server, count(*), min(epoch) FROM plugsync_zones GROUP BY server ORDER BY min(zone)";
        wait_until(&expected, || postgres.query(statement).is_some_and(|rows| rows == expected));
    };
    let alive = || postgres.query("SELECT count(*) FROM plugsync_servers WHERE lease_ends > now()").unwrap();
    let mut servers = Vec::new();
    for count in 1..=4 {
        servers.push(serve(addresses[count - 1]));
        wait_for_zones(&Vec::from_iter(0..count), 1);
    }
    assert_eq!(alive(), "4");

    // Whichever of the others takes over, and in whatever order they join it, they stay in their order.
    servers[0].set_paused(true);
    wait_for_zones(&[1, 2, 3], 2);
    wait_until("the paused server's lease has ended", || alive() == "3");
    servers[0].set_paused(false);
    wait_for_zones(&[0, 1, 2, 3], 2);
    let last = servers.remove(0);
    last.terminate();
    last.finish().succeeded();
    assert_eq!(alive(), "3");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_whose_lease_ends_is_dropped_unless_the_database_was_away_for_all() {
    let (mut postgres, folder) = (Postgres::start(), Folder::new().with("herds.ron", herds()));
    postgres.query(&format!("CREATE ROLE other SUPERUSER LOGIN PASSWORD '{}'", Postgres::PASSWORD)).unwrap();
    let serve = |url: String| {
        folder.start(&format!("serve herds.ron --database {url} --timeout-s 2 --listen {}", free_address()))
    };
    let host = serve(postgres.url());
    host.invite();
    let other = serve(postgres.url().replace("game:", "other:"));
    let wait_for_servers = |postgres: &Postgres, count: &str| {
        let statement = "SELECT count(DISTINCT server) FROM plugsync_zones";
        wait_until(&format!("{count} servers have zones"), || postgres.query(statement).is_some_and(|it| it == count));
    };
    wait_for_servers(&postgres, "2");
    let why = "its lease in the database has ended";

    postgres.kill();
    sleep(Duration::from_secs(7));
    postgres.restart();
    sleep(Duration::from_secs(6));
    assert!(!other.has_logged(why));

    postgres.query("ALTER ROLE other NOLOGIN").unwrap();
    postgres.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'other'").unwrap();
    wait_for_servers(&postgres, "1");
    wait_until("the server has been told why", || other.has_logged(why));
    postgres.query("ALTER ROLE other LOGIN").unwrap();
    wait_for_servers(&postgres, "2");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_divided_world_is_read_back_from_the_database_after_a_crash_and_a_restart() {
    let postgres = Postgres::start();
    let folder = Folder::new().with("herds.ron", herds());
    let serve = |flags| {
        let address = free_address();
        folder.start(&format!("serve herds.ron --database {} --timeout-s 2 --listen {address} {flags}", postgres.url()))
    };
    assert_herd_outlasts(&folder, || {
        let host = serve("--monitor");
        host.invite();
        [host, serve("--monitor")]
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_is_acknowledged_while_the_database_is_away_and_the_same_host_goes_on() {
    let (folder, mut postgres) = (folder(), Postgres::start());
    let server = folder.start(&format!("serve market.ron --database {} --timeout-s 2", postgres.url()));
    let traders = Traders::start(vec![server.invite()]);
    traders.wait_for_trades();
    postgres.kill();
    server.line_with("waiting for the database");
    let before = traders.trades();
    sleep(Duration::from_secs(4));
    // One verdict may have been on its way.
    assert!(traders.trades().iter().zip(before).all(|(now, before)| *now <= before + 1));
    postgres.restart();
    // A process that starts now finds a lease that has ended, and must leave the host time to renew it.
    folder.start(&format!("serve market.ron --database {} --timeout-s 2", postgres.url())).line_with("standing by");
    traders.wait_for_trades();
    assert_eq!(postgres.query("SELECT epoch FROM plugsync_worlds").unwrap(), "1");

    postgres.kill();
    server.terminate();
    server.finish().failed(1, "cannot save the world to postgres://");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_used_and_checked_as_the_url_asks() {
    let (folder, postgres) = (folder(), Postgres::start());
    let stranger = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let folder = folder.with("stranger.pem", stranger.cert.pem());
    let by_name = Postgres::url_at(format!("localhost:{}", postgres.address.port()));
    let verified = format!("sslmode=verify-full&sslrootcert={}", postgres.certificate().display());
    let serve = |url: String| folder.start(&format!("serve market.ron --database '{url}'"));
    for (query, is_encrypted) in [("sslmode=disable", "f"), ("", "t"), ("sslmode=require", "t"), (&verified, "t")] {
        let server = serve(format!("{by_name}?{query}"));
        server.invite();
        let statement = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'plugsync'";
        assert_eq!(postgres.query(statement).unwrap(), is_encrypted, "{query}");
        server.terminate();
        server.finish().succeeded();
    }
    serve(format!("{}?{verified}", postgres.url())).finish().failed(2, "certificate");
    serve(format!("{by_name}?sslmode=verify-full")).finish().failed(2, "certificate");
    serve(format!("{by_name}?sslmode=require&sslrootcert=stranger.pem")).finish().failed(2, "certificate");
    let program = env!("CARGO_BIN_EXE_plugsync");
    folder
        .paste(&format!("env PGSSLMODE=verify-full '{program}' serve market.ron --database {by_name}"))
        .finish()
        .failed(2, "certificate");
    serve(by_name.replace(Postgres::PASSWORD, "wrong")).finish().failed(2, "password authentication failed");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_locked_table_does_not_make_connections_pile_up() {
    let (folder, postgres) = (folder(), Postgres::start());
    let server = folder.start(&format!("serve market.ron --database {} --timeout-s 2", postgres.url()));
    let traders = Traders::start(vec![server.invite()]);
    traders.wait_for_trades();
    let count = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'plugsync'";
    let printed = postgres.query(&format!("LOCK plugsync_worlds; SELECT pg_sleep(11); {count}")).unwrap();
    // The host has four, and one of them may just be closing.
    assert!(printed.lines().last().unwrap().parse::<u32>().unwrap() <= 5, "{printed}");
    traders.wait_for_trades();
}
