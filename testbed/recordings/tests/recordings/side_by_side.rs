//! Tables with one pair of columns for each entity.

use plugsync_recordings::MovementOptions;

use crate::support::{error, ids, names, positions, read, read_with, times};

#[test]
fn each_pair_is_an_entity_named_after_its_columns() {
    for (header, expected) in [
        ("t,x1,y1,x2,y2", ["1", "2"]),
        ("t,ball_x,ball_y,ada_x,ada_y\ns,m,m,m,m", ["ball", "ada"]),
        ("t,a_x,a_y,b_x,b_y", ["a", "b"]),
        ("t,Ball X (m),Ball Y (m),Home_11_pos_x,Home_11_pos_y", ["ball", "home11"]),
        ("t,x_p1,y_p1,x_p2,y_p2", ["p1", "p2"]),
        ("t,x,y,x,y", ["1", "2"]),
        (",Ball,,Ada,\nt,x,y,x,y", ["Ball", "Ada"]),
    ] {
        let movement = read(format!("{header}\n0,1,2,3,4\n1,5,6,7,8\n"));
        assert_eq!(ids(&movement), expected, "{header}");
        assert_eq!(positions(&movement.tracks[1]), [[3.0, 4.0, 0.0], [7.0, 8.0, 0.0]], "{header}");
        assert!(movement.warnings.is_empty(), "{header}");
    }
}

#[test]
fn an_entity_has_no_sample_where_its_cells_are_empty() {
    let movement = read("t,ball_x,ball_y,ball_z,ada_x,ada_y\n0,1,2,3,,\n1,1,2,3,4,5\n2,NaN,NaN,NaN,4,5\n");
    assert_eq!([times(&movement.tracks[0]), times(&movement.tracks[1])], [[0.0, 1.0], [1.0, 2.0]]);
    assert_eq!(
        [positions(&movement.tracks[0])[0], positions(&movement.tracks[1])[0]],
        [[1.0, 2.0, 3.0], [4.0, 5.0, 0.0]]
    );
    assert_eq!(
        movement.warnings,
        ["2 rows without x or y for some entity (the first on line 2): that entity has no sample there"]
    );
}

#[test]
fn other_vectors_are_no_entities() {
    let movement = read("t,ball_x,ball_y,ball_v_x,ball_v_y,ada_x,ada_y,wind_speed_x,wind_speed_y\n0,1,2,3,4,5,6,7,8\n");
    assert_eq!(ids(&movement), ["ball", "ada"]);
}

#[test]
fn beside_an_id_the_pairs_are_parts_of_one_entity_and_one_must_be_chosen() {
    let file = "t,id,head_x,head_y,hand_x,hand_y\n0,a,1,2,3,4\n";
    assert!(error(file).contains(r#"`position: ["head_x", "head_y"]`"#));
    let options = MovementOptions { position: names(&["hand_x", "hand_y"]), ..MovementOptions::default() };
    assert_eq!(positions(&read_with(file, &options).tracks[0]), [[3.0, 4.0, 0.0]]);
}

#[test]
fn another_pair_beside_a_plain_one_is_pointed_out() {
    assert_eq!(
        read("t,x,y,x.1,y.1\n0,1,2,3,4\n").warnings,
        [r#""x.1", "y.1" are not read: if they are another entity's, name "x", "y" in that way too"#]
    );
    assert!(read("t,x,y,enemy_x,enemy_y\n0,1,2,3,4\n").warnings[0].starts_with(r#""enemy_x", "enemy_y" are not read"#));
}
