use crate::support::Sandbox;

#[test]
fn inspect_says_how_a_file_is_understood() {
    let sandbox = Sandbox::new();
    sandbox.write("lap.csv", "TimestampMS;Car;PosX;PosY\n1000;a;0,5;1\n1500;a;1;1\n3500;b;2;2\n");
    insta::assert_snapshot!(sandbox.ok("inspect lap.csv"));
    let facts: serde_json::Value = serde_json::from_str(&sandbox.ok("inspect lap.csv --format json")).unwrap();
    let expected = serde_json::json!(["movement", 3, 2, 2.5]);
    assert_eq!(serde_json::json!(["kind", "samples", "entities", "duration_s"].map(|key| &facts[key])), expected);
}

#[test]
fn flags_settle_what_the_file_leaves_open() {
    let sandbox = Sandbox::new();
    sandbox.write("walk.txt", "1 0 5 5\n1 32 6 5\n");
    let complaint = sandbox.refused("inspect walk.txt");
    assert!(complaint.contains("`--header ") && complaint.contains("`--fps "), "{complaint}");
    assert!(sandbox.ok("inspect walk.txt --header id,frame,x,y --fps 16").contains("2.000 s"));
}

#[test]
fn inspect_says_what_a_latency_file_holds() {
    let sandbox = Sandbox::new();
    let reply = |(number, ms)| format!("64 bytes from 192.0.2.1: icmp_seq={number} ttl=57 time={ms} ms\n");
    sandbox.write("ping.txt", [(1, 20), (2, 70), (4, 30)].map(reply).concat());
    insta::assert_snapshot!(sandbox.ok("inspect ping.txt"));
    let facts: serde_json::Value = serde_json::from_str(&sandbox.ok("inspect ping.txt --format json")).unwrap();
    let expected = serde_json::json!(["latency", 4, 1, 30.0]);
    assert_eq!(serde_json::json!(["kind", "samples", "lost", "median_rtt_ms"].map(|key| &facts[key])), expected);

    sandbox.write("log.csv", "host,it took\na,20\n");
    assert!(sandbox.refused("inspect log.csv --kind latency").contains("`--delay 'it took'`"));
    assert!(sandbox.ok("inspect log.csv --delay 'it took'").contains("median 20.000 ms"));
}
