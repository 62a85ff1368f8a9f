//! Decimal marks and thousands separators are told apart, or the ambiguity is reported.

use insta::assert_snapshot;

use crate::support::{error, positions, read};

#[test]
fn numbers_are_read_in_their_regional_spellings() {
    for x in ["-1234.5", "-1234,5", "-1,234.5", "-1.234,5", "−1 234,5", "-1'234.5", "-1,2345E+03"] {
        assert_eq!(positions(&read(format!("t;x;y\n0;{x};0\n")).tracks[0]), [[-1234.5, 0.0, 0.0]], "{x}");
    }
}

#[test]
fn a_later_number_settles_the_decimal_mark() {
    assert_eq!(positions(&read("t\tx\ty\n0\t1,234\t0\n1\t1,5\t0\n").tracks[0])[0][0], 1.234);
    let thousands = read("t\tx\ty\n0\t1,234\t0\n1\t1.5\t0\n");
    assert_eq!(positions(&thousands.tracks[0])[0][0], 1234.0);
    assert_eq!(
        thousands.warnings,
        ["1 row with a number such as 1,234 or 1.234 (line 2): read as thousands, given the decimal mark"]
    );
}

#[test]
fn semicolons_suggest_a_decimal_comma() {
    let movement = read("t;x;y\n0;1,234;0\n");
    assert_eq!(positions(&movement.tracks[0])[0][0], 1.234);
    assert_eq!(movement.warnings, [r#"the comma in "1,234" (line 2) is read as decimal, not thousands"#]);
}

#[test]
fn a_comma_that_nothing_settles_is_refused() {
    assert_snapshot!(error("t,x,y\n0,\"1,234\",0\n"), @r#"
    line 2: the comma in "1,234" could mark decimals or thousands
    help: save numbers with a decimal point and no thousands separator
    "#);
}

#[test]
fn two_decimal_marks_are_refused() {
    assert_snapshot!(error("t;x;y\n0;1.5;0\n1;2,5;0\n"), @r#"
    line 3: "2,5" in column "x" has a decimal comma, but other numbers have a point
    help: use one decimal mark throughout
    "#);
}

#[test]
fn unquoted_decimal_commas_between_commas_are_refused() {
    assert_snapshot!(error("t,x,y\n0,1,5,2,5\n"), @r#"
    line 2: the row has 5 cells, but the header has 3: "0,1,5,2,5"
    help: put quotes round text and numbers that contain a comma, or name every column
    "#);
}
