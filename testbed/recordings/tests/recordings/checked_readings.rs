//! The interpretation of the columns, and any hint in an error, are checked against the rows.

use crate::support::{error, ids, latency_error, positions, read};

/// Three entities, far apart, that move by 1 in each of ten frames.
fn rows(row: impl Fn(u32, u32, u32) -> String) -> String {
    (0..10).flat_map(|frame| [1, 2, 3].map(|id| row(frame, id, 100 * id + frame) + "\n")).collect()
}

#[test]
fn the_hint_for_a_table_without_a_header_has_the_order_that_the_rows_show() {
    for (file, hint) in [
        (rows(|frame, id, x| format!("{frame} {id} {x} 0")), r#"["frame", "id", "x", "y"]"#),
        (rows(|frame, id, x| format!("{id} {frame} {x} 0 5")), r#"["id", "frame", "x", "y", "z"]"#),
        (rows(|frame, id, x| format!("{frame}.5,car{id},{x},0,red")), r#"["time", "id", "x", "y", "column5"]"#),
        (rows(|frame, id, x| format!("{frame}.{id} {x}.5 0 0")), r#"["time", "x", "y", "z"]"#),
        (rows(|frame, id, _| format!("{},{},64,7", 150 * frame + 50 * id, frame / 2)), r#"["frame", "x", "y", "z"]"#),
    ] {
        assert!(error(&file).contains(hint), "{}", error(&file));
    }
    assert!(!error("5.5 1.5 3\n2.5 0.5 3\n1.5 0.25 3\n").contains("header: ["));
    assert!(!latency_error("0.1,20,55\n0.2,22,51\n0.3,21,50\n").contains("header: ["));
}

#[test]
fn of_two_possible_ids_the_one_that_fits_is_suggested() {
    let file = format!("t,id,player,x,y\n{}", rows(|frame, id, x| format!("{frame},{x},{id},{x},0")));
    assert!(error(file).contains(r#"`id: "player"`"#));
}

#[test]
fn a_second_column_parts_entities_that_share_an_id() {
    let file = rows(|frame, id, x| format!("{frame},{},{},{x},0", ["home", "away"][id as usize % 2], id / 2));
    assert_eq!(ids(&read(format!("t,team,player,x,y\n{file}"))), ["away/0", "home/1", "away/1"]);
    // Rows that share a coarse time belong to one entity, although a column tells them apart.
    let coarse = rows(|frame, step, _| format!("{frame},{step},a,{},0", 3 * frame + step));
    assert_eq!(ids(&read(format!("t,part,id,x,y\n{coarse}"))), ["a"]);
}

#[test]
fn objects_in_a_list_without_an_id_are_told_apart_by_their_places() {
    let line = |t| format!("{{\"t\": {t}, \"cars\": [{{\"x\": {t}, \"y\": 0}}, {{\"x\": 50, \"y\": 9}}]}}\n");
    let movement = read(String::from_iter((0..4).map(line)));
    assert_eq!((ids(&movement), positions(&movement.tracks[1])), (vec!["1", "2"], vec![[50.0, 9.0, 0.0]; 4]));
}

#[test]
fn cells_after_the_last_name_are_left_unread_only_if_nothing_can_have_shifted() {
    for file in ["t,x,y\n0.5,1,2,7,8\n1.5,1,2,7,8\n", "t;x;y;note\n0;1;2;a;b\n1;1;2;c\n"] {
        assert_eq!(positions(&read(file).tracks[0]), [[1.0, 2.0, 0.0]; 2], "{file}");
    }
    for file in [
        "t,x,y,note\n0,1,5,2,5,goal\n",
        "t id x y\n0 car 2 1.5 2.5\n1 car 2 1.5 2.5\n",
        "t x y\n1 0.1 5 5\n2 0.2 5 6\n3 0.3 5 7\n",
        "t,x,y,id\n0,1,2,Ada\n0,3,4,Ada, the other\n",
    ] {
        assert!(error(file).contains("cells, but the header has"), "{file}");
    }
}

#[test]
fn a_number_that_happens_to_part_the_listed_objects_is_not_their_id() {
    let line = |t| {
        format!(
            r#"{{"t": {t}, "all": [{{"x": {t}, "y": 0, "hp": {}}}, {{"x": 900, "y": 9, "hp": 7}}]}}"#,
            100 - t / 300
        )
    };
    assert_eq!(ids(&read(Vec::from_iter((0..700).map(line)).join("\n"))), ["1", "2"]);
}

#[test]
fn a_quaternion_or_a_velocity_is_no_entity() {
    let tracked = read(",Rotation,,,,Position,,\nTime,X,Y,Z,W,X,Y,Z\n0,0,0,0,1,4,5,6\n");
    assert_eq!((tracked.tracks.len(), positions(&tracked.tracks[0])), (1, vec![[4.0, 5.0, 6.0]]));
    assert!(
        error("t,p_B_x [m],p_B_y [m],v_B_x [m s^-1],v_B_y [m s^-1]\n0,1,2,3,4\n")
            .contains(r#"["p_B_x [m]", "p_B_y [m]"]"#)
    );
}
