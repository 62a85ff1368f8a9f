//! Rows that are skipped, reordered or completed are counted in a warning.

use crate::support::{positions, read, times};

#[test]
fn a_row_that_is_no_sample_is_skipped_and_counted() {
    for (row, kind) in [
        (",a,5,5", "without a time"),
        ("0.5,,5,5", "without an id"),
        ("0.5,a,NaN,5", "without x or y"),
        ("0.5,a,5,#DIV/0!", "without x or y"),
        ("# paused", "starting with #"),
        ("Total,a,5,5", "of totals or averages"),
    ] {
        let movement = read(format!("t,id,x,y\r\n0,a,1,1\r\n\r\n{row}\r\n1,a,2,2\r\n{row}\r\n"));
        assert_eq!(times(&movement.tracks[0]), [0.0, 1.0], "{row}");
        assert_eq!(movement.warnings, [format!("2 rows {kind} (the first on line 4): skipped")]);
    }
}

#[test]
fn blank_rows_and_repeated_headers_need_no_warning() {
    let movement = read("t,x,y\n0,1,1\n\n,,\n  \n\u{FEFF}t,x,y\n1,2,2,\n");
    assert_eq!(times(&movement.tracks[0]), [0.0, 1.0]);
    assert!(movement.warnings.is_empty());
}

#[test]
fn rows_are_sorted_and_the_last_of_a_repeated_time_is_kept() {
    let movement = read("t,x,y\n2,20,0\n\n\n1,10,0\n2,21,0\n");
    assert_eq!(times(&movement.tracks[0]), [0.0, 1.0]);
    assert_eq!(positions(&movement.tracks[0]), [[10.0, 0.0, 0.0], [21.0, 0.0, 0.0]]);
    assert_eq!(
        movement.warnings,
        [
            "1 row out of order (line 5): sorted by time",
            "1 row repeating a time of the same entity (line 6): the last row for each time is kept",
        ]
    );
}

#[test]
fn a_short_row_is_skipped_where_its_cells_cannot_be_trusted() {
    for file in ["t,x,y,z\n0,1,2,3\n1,1,2", "t x y z\n0 1 2 3\n1   2 3\n"] {
        let movement = read(file);
        assert_eq!(movement.samples(), 1);
        assert_eq!(movement.warnings, ["1 row cut short (line 3): skipped"]);
    }
}

#[test]
fn a_row_may_leave_out_its_last_cells() {
    let movement = read("t,x,y,note\n0,1,2\n1,1,2,goal\n");
    assert_eq!(movement.samples(), 2);
    assert_eq!(
        movement.warnings,
        ["1 row with fewer cells than the header (line 2): the last cells are taken as empty"]
    );
}

#[test]
fn lines_are_counted_past_a_break_inside_quotes() {
    assert_eq!(
        read("t,x,y,note\n0,1,2,\"two\nlines\"\n1,,2,\n").warnings,
        [
            "1 row without x or y (line 4): skipped",
            "1 row with a line break inside quotes (line 2): the lines are read as one row",
        ]
    );
}

#[test]
fn doubtful_ids_are_pointed_out() {
    assert_eq!(
        read("t,id,x,y\n0,7,1,1\n1,7.0,2,2\n").warnings,
        [r#"the ids "7", "7.0" look alike, but are read as two entities"#]
    );
    assert_eq!(
        read("id,t,x,y\n1,0,1,1\n2,1,2,2\n3,2,3,3\n").warnings,
        [r#"each entity has one sample: if column "id" only numbers the rows, rename it"#]
    );
}
