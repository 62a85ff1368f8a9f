//! A vector may stand in one cell, as engines print it, under any separator.

use plugsync_recordings::MovementOptions;

use crate::support::{error, ids, names, positions, read, read_with, times};

const SPELLINGS: [&str; 12] = [
    "(X, Y, Z)",
    "(X,Y,Z)",
    "X,Y,Z",
    "\"X, Y, Z\"",
    "x=X y=Y z=Z",
    "(x=X,y=Y,z=Z)",
    "Vec3(X, Y, Z)",
    "<X, Y, Z>",
    "[X Y Z]",
    "[Xd, Yd, Zd]",
    "{x: X, y: Y, z: Z}",
    "\"(X; Y; Z)\"",
];

fn spelled(spelling: &str, [x, y, z]: [&str; 3]) -> String {
    spelling.replace('X', x).replace('Y', y).replace('Z', z)
}

#[test]
fn each_spelling_is_read_under_each_separator() {
    for (spelling, separator) in SPELLINGS.into_iter().flat_map(|it| [",", ";", "\t", "|", " "].map(|by| (it, by))) {
        let rows = [("0.5", ["1.5", "-2", "3e1"]), ("1.5", ["4", "5.25", "6"])]
            .map(|(time, vector)| [time, "ada", &spelled(spelling, vector), "7"].join(separator));
        let file = format!("{}\n{}\n", ["Time", "Player", "Position", "Health"].join(separator), rows.join("\n"));
        let movement = read(&file);
        assert_eq!(positions(&movement.tracks[0]), [[1.5, -2.0, 30.0], [4.0, 5.25, 6.0]], "{file}");
        assert_eq!((ids(&movement), movement.warnings.len()), (vec!["ada"], 0), "{file}");
    }
}

#[test]
fn a_vectors_decimal_mark_need_not_be_the_rows() {
    for vector in ["(1.50, 2.00)", "(1,50, 2,00)"] {
        let movement = read(format!("t;pos\n0,5;{vector}\n0,75;{vector}\n"));
        assert_eq!((times(&movement.tracks[0])[1], positions(&movement.tracks[0])[1]), (0.25, [1.5, 2.0, 0.0]));
    }
}

#[test]
fn the_header_may_name_the_components_or_nothing() {
    let named = MovementOptions { header: names(&["t", "position"]), ..MovementOptions::default() };
    for movement in
        [read("t,x,y,z\n0,(1, 2, 3)\n"), read_with("0,(1, 2, 3)\n", &named), read(r#"{"t": 0, "pos": "(1, 2, 3)"}"#)]
    {
        assert_eq!(positions(&movement.tracks[0]), [[1.0, 2.0, 3.0]]);
    }
}

#[test]
fn one_name_picks_a_vector_and_other_cells_keep_their_columns_where_it_is_missing() {
    let file = "t,head,hand,id\n0,(1, 2),(3, 4),a\n1,,(5, 6),b\n2,(1, 2),(7, 8),b\n";
    let movement = read_with(file, &MovementOptions { position: names(&["hand"]), ..MovementOptions::default() });
    assert_eq!(positions(&movement.tracks[1]), [[5.0, 6.0, 0.0], [7.0, 8.0, 0.0]]);
}

#[test]
fn a_damaged_vector_is_an_error_and_not_a_shorter_one() {
    let error = error("t;pos\n0;(1, 2, 3)\n1;(1, 2, 3)\n2;(1, two, 3)\n");
    assert!(error.contains("line 4") && error.contains("(1, two, 3)"), "{error}");
}

#[test]
fn beside_a_vector_that_is_named_as_a_position_no_other_is_an_entity() {
    for header in ["time;HeadPos;Gaze", "TIME;HEADPOS;HEADDIR"] {
        let movement = read(format!("{header}\n0;(1, 2, 3);(0, 0, 1)\n"));
        assert_eq!((movement.tracks.len(), positions(&movement.tracks[0])), (1, vec![[1.0, 2.0, 3.0]]), "{header}");
    }
}

#[test]
fn a_comma_in_a_component_is_read_as_in_any_number() {
    let movement = read("t\tpos\n0\tX=1,002 Y=2,000.5 Z=90.15\n");
    assert_eq!(positions(&movement.tracks[0]), [[1002.0, 2000.5, 90.15]]);
    assert!(error("t\tpos\n0\tX=1,002 Y=172 Z=90\n").contains("decimals or thousands"));
    assert!(error("t;pos\n0,1;9,99,0,50\n0,2;9,98,0,75\n0,3;10,00,1,05\n").contains("10,00,1,05"));
}
