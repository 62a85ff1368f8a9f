//! Files past a limit are refused.

use insta::assert_snapshot;

use crate::support::{at_fps, error, error_with, read};

#[test]
fn line_length() {
    assert_snapshot!(error(format!("t,x,y\n0,1,{}\n", "2".repeat(256 * 1024))), @r"
    line 2: the line is longer than 256 KiB
    help: give a table with one sample on each line
    ");
}

#[test]
fn columns() {
    let file = |columns: usize| format!("t,x,y{0}\n0,1,2{0}\n", ",".repeat(columns - 3));
    assert_eq!(read(file(4096)).samples(), 1);
    assert_snapshot!(error(file(4097)), @r"
    line 1: there are 4097 columns, and the limit is 4096
    help: keep only the columns that you need
    ");
}

#[test]
fn size_of_values() {
    assert_eq!(read("t,x,y\n0,1e12,0\n").samples(), 1);
    assert_snapshot!(error("t,x,y\n0,-3.4e38,0\n"), @r#"
    line 2: "-3.4e38" in column "x" is larger than 1e12
    help: use a larger unit, or empty the cell if it stands for a missing value
    "#);
}

#[test]
fn span_of_times() {
    assert_snapshot!(error_with("frame,x,y\n0,0,0\n1,0,0\n", &at_fps(1e-300)), @r"
    the times span more than 1e12 seconds
    help: check the time column, and its `time_unit` or `fps`
    ");
}

#[test]
fn offending_text_is_shortened() {
    assert!(error(format!("t,x,y\n0,1,{}\n", "é".repeat(10_000))).len() < 300);
}
