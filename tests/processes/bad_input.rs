//! Bad flags and files end a command with status 2, and a message that names them.

use plugsync::live::{Identity, Invite};

use crate::support::{AVATARS, Folder};

#[track_caller]
fn assert_refused(folder: &Folder, command: &str, cases: &[(&str, &str)]) {
    for (arguments, complaint) in cases {
        let ended = folder.run(&format!("{command} {arguments}")).failed(2, complaint);
        assert_eq!(ended.output, "", "{arguments}");
    }
}

const SHARED_FLAGS: [(&str, &str); 8] = [
    ("--duration-s 0", "seconds above 0"),
    ("--duration-s -1", "seconds above 0"),
    ("--duration-s NaN", "seconds above 0"),
    ("--duration-s 1e300", "at most 1e9"),
    ("--network lwo", "`low`"),
    ("--network 'Network(delay: Constant(ms: 1), loss: 2)'", "loss"),
    ("--monitor 8080", "--monitor"),
    ("--monitor --monitor-host http://example.org", "not a host name"),
];

#[test]
fn serve_refuses_bad_flags() {
    let cases = [
        ("--timeout-s 0.5", "from 1 to 120"),
        ("--timeout-s 121", "from 1 to 120"),
        ("--max-players 0", "--max-players"),
        ("--listen 127.0.0.1", "--listen"),
        ("--public-address 'no such/host'", "not a public address"),
        ("--workspace sever", "`server`"),
        ("--cccm Pesimistic", "`Pessimistic`"),
        ("--set client.game.rate_hz=0", "rate_hz"),
        ("--key key.pem", "--certificate"),
        ("--set network.loss=0.5", "--network"),
    ];
    assert_refused(&Folder::new(), "serve avatars.ron", &[&cases[..], &SHARED_FLAGS].concat());
}

#[test]
fn serve_refuses_bad_files() {
    let folder = Folder::new().with("broken.ron", AVATARS.replace("Spawner", "Spawnr")).with("short.txt", "abc123\n");
    let cases = [
        ("missing.ron", "cannot read missing.ron"),
        ("broken.ron", "`Spawner`"),
        ("avatars.ron --certificate missing.pem", "cannot read missing.pem"),
        ("avatars.ron --certificate short.txt", "cannot use short.txt: there is no certificate"),
        ("avatars.ron --secret-file missing.txt", "cannot read missing.txt"),
        ("avatars.ron --secret-file short.txt", "short.txt is no secret"),
    ];
    assert_refused(&folder, "serve", &cases);
}

#[test]
fn join_refuses_bad_invites() {
    let fingerprint = Identity::generate().unwrap().fingerprint();
    let whole = Invite { address: "127.0.0.1:0".into(), fingerprint, secret: [0; 16] }.to_string();
    let cases = [
        ("avatars.ron", "not an invite"),
        ("plugsync1:127.0.0.1", "cut short"),
        ("plugsync2:anything", "update plugsync"),
        (&whole, "not a host and a port"),
    ];
    assert_refused(&Folder::new(), "join", &cases);
}

#[test]
fn join_refuses_bad_flags_and_files() {
    let folder = Folder::new().with("other/avatars.ron", "");
    let server = folder.start("serve avatars.ron");
    let cases = [
        ("--workspace clint", "`client`"),
        ("--node db", "`db`"),
        ("--party 12", "32 hexadecimal digits"),
        ("--file missing.csv", "cannot lend missing.csv"),
        ("--file other", "it is a folder"),
        ("--file avatars.ron --file other/avatars.ron", "another has the same name"),
    ];
    assert_refused(&folder, &format!("join {}", server.invite()), &[&cases[..], &SHARED_FLAGS].concat());
}

#[test]
fn play_refuses_bad_flags() {
    let cases = [
        ("--port 65536", "--port"),
        ("--port 0 --listen 127.0.0.1:0", "cannot be used with"),
        ("--monitor-host http://example.org", "not a host name"),
        ("--cccm Pesimistic", "`Pessimistic`"),
        ("--set network.loss=2", "loss"),
        ("--set client.count=5000", "too large to run"),
    ];
    assert_refused(&Folder::new(), "play avatars.ron", &[&cases[..], &SHARED_FLAGS[..6]].concat());

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let flag = format!("--port {}", taken.local_addr().unwrap().port());
    assert_refused(&Folder::new(), "play avatars.ron", &[(&flag, "cannot listen")]);
}
