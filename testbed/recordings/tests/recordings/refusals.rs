//! Files that are not movement, or are damaged, are refused with the cause.

use insta::assert_snapshot;

use crate::support::error;

#[test]
fn other_kinds_of_file_are_named() {
    let files: [&[u8]; 11] = [
        b" \n",
        b"\x00\x01\x02\x03\x90\x91\x05\x06\x07\x08",
        b"PK\x03\x04",
        b"[{\"t\": 0, \"x\": 1, \"y\": 2}]\n",
        b"<gpx></gpx>",
        b"64 bytes from 192.0.2.1: icmp_seq=1 ttl=64 time=3.1 ms\n",
        b"time,seq,rtt_ms\n0,1,20\n",
        b"time,lat,lon\n0,51.5,0.1\n",
        b"# nothing yet\n",
        b"Dear reader\n",
        b"time,x,y\n",
    ];
    let causes = files.map(|file| error(file).lines().next().unwrap().to_owned());
    assert_snapshot!(causes.join("\n"), @r#"
    the file is empty
    the file holds binary data, not text
    the file is a zip archive or a spreadsheet workbook
    the file is JSON, but not JSON Lines
    the file is XML or HTML, which is not supported
    the file is the output of ping: it holds latencies, not movement
    the file seems to hold latencies, not movement
    the positions are latitudes and longitudes, which are angles, not lengths
    found only comments and blank rows
    line 1: found no table of movement; the text starts with "Dear reader"
    the file has a header but no rows
    "#);
}

#[test]
fn text_in_place_of_a_number() {
    assert_snapshot!(error("t,x,y\n0,1,2\n1,3 m,4\n"), @r#"
    line 3: "3 m" in column "x" is not a number
    help: write a number without a unit, or leave the cell empty
    "#);
}

#[test]
fn a_date_that_no_order_of_day_and_month_fits() {
    assert!(error("time,x,y\n31/31/2024 10:00:00,1,2\n").contains("is not a time"));
}

#[test]
fn times_in_two_formats() {
    assert_snapshot!(error("time,x,y\n59,1,2\n1:00,1,2\n"), @r#"
    line 3: "1:00" in column "time" is a clock time, where a number is expected
    help: write all times in the same way
    "#);
}

#[test]
fn a_second_header_in_another_order() {
    assert_snapshot!(error("t,x,y\n0,1,2\nx,y,t\n1,2,3\n"), @r#"
    line 3: a second header has other columns: "x,y,t"
    help: keep one table in a file
    "#);
}

#[test]
fn a_quote_that_would_swallow_the_later_rows() {
    assert_snapshot!(error("t,x,y,note\n0,1,2,\"oops\n1,2,3,\n"), @r#"
    line 2: a quotation mark is not closed in "0,1,2,\"oops\n1,2,3,\n"
    help: close it or remove it
    "#);
}

#[test]
fn only_rows_that_are_skipped() {
    assert_snapshot!(error("t,x,y\n0,,2\n1,,3\n"), @r"
    no row holds a sample; 2 rows without x or y (the first on line 2): skipped
    help: check that the right columns are named, and that rows have a value in each
    ");
}
