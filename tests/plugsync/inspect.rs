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
