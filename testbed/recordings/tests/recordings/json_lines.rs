//! JSON Lines are a table whose columns are the paths to its values.

use insta::assert_snapshot;

use crate::support::{error, ids, latency, positions, read, replies, times};

#[test]
fn a_position_may_be_flat_nested_or_a_list() {
    for position in [r#""y": 2, "x": 1.5"#, r#""pos": {"x": 1.5, "y": 2}"#, r#""Position": ["1.5", 2e0]"#] {
        let movement =
            read(format!("{{\"t\": 7, \"id\": \"Zo\\u00eb\", {position}}}\r\n\r\n{{{position}, \"id\": 3, \"t\": 8}}"));
        assert_eq!(ids(&movement), ["Zoë", "3"], "{position}");
        assert_eq!((times(&movement.tracks[1]), positions(&movement.tracks[1])), (vec![1.0], vec![[1.5, 2.0, 0.0]]));
        assert!(movement.warnings.is_empty());
    }
}

#[test]
fn a_frame_may_list_its_entities_in_any_order() {
    let movement = read(
        r#"{"time_ns": 1700000000000000001, "players": [{"id": "a", "x": 1, "y": 2}, {"id": "b", "x": 3, "y": 4}]}
           {"players": [{"id": "b", "x": 5, "y": 6}, {"id": "a", "x": 7}], "time_ns": 1700000000000000004}"#,
    );
    assert_eq!(positions(&movement.tracks[0]), [[1.0, 2.0, 0.0]]);
    assert_eq!(positions(&movement.tracks[1]), [[3.0, 4.0, 0.0], [5.0, 6.0, 0.0]]);
    assert_eq!(times(&movement.tracks[1]), [0.0, 3e-9]);
    assert_eq!(movement.warnings, ["1 row without x or y (line 2): skipped"]);
}

#[test]
fn a_frame_may_have_a_key_for_each_entity_and_one_that_comes_late_is_reported() {
    let frame = |time| format!("{{\"t\": {time}, \"ball\": [1, 2], \"ada\": {{\"x\": 3, \"y\": 4}}}}\n");
    let movement =
        read(String::from_iter((0..500).map(frame)) + &frame(500).replace("\"ball", "\"bob\": [0, 0], \"ball"));
    assert_eq!((ids(&movement), movement.samples()), (vec!["ball", "ada"], 1002));
    assert_eq!(movement.warnings, ["1 row with a key that the first lines lack (line 501): that key is not read"]);
}

#[test]
fn a_title_or_a_line_that_is_cut_short_is_skipped_and_counted() {
    let movement = read("Lap 3\n{\"t\":0,\"x\":1,\"y\":2}\n{\"t\":1,\"x\":1,\"y\":2}\n{\"t\":2,\"x\":1,\"y\":2");
    assert_eq!(movement.samples(), 2);
    assert_eq!(movement.warnings, ["2 rows without a whole JSON object (the first on line 1): skipped"]);
}

#[test]
fn a_delay_of_null_is_lost() {
    let latency = latency("{\"rtt\": 20}\n{\"rtt\": null}\n{\"rtt\": 30}\n");
    assert_eq!((replies(&latency), latency.lost), (vec![(0.0, 20.0), (2.0, 30.0)], 1));
}

#[test]
fn one_document_over_many_lines_is_refused() {
    assert_snapshot!(error("{\n  \"t\": [0, 1],\n  \"x\": [1, 2]\n}\n"), @r"
    the file is JSON, but not JSON Lines
    help: put one object on each line, as `jq -c '.[]'` does with a list, or export it as CSV
    ");
}
