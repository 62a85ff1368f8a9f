//! Times in every unit and format become seconds since the earliest.

use plugsync_recordings::{MovementOptions, TimeUnit};

use crate::support::{read, read_with};

fn seconds_between(name: &str, first: &str, second: &str) -> f64 {
    read(format!("{name};x;y\n{first};0;0\n{second};1;1\n")).duration_s()
}

#[test]
fn the_name_gives_the_unit() {
    for (name, seconds) in [
        ("Time", 2.0),
        ("seconds", 2.0),
        ("time_ms", 2e-3),
        ("TIMESTAMPMS", 2e-3),
        ("Time in milliseconds", 2e-3),
        ("t [µs]", 2e-6),
        ("t/ns", 2e-9),
    ] {
        assert_eq!(seconds_between(name, "1", "3"), seconds, "{name}");
    }
}

#[test]
fn a_row_of_units_gives_the_unit() {
    assert_eq!(read("time,x,y\n[ms],[m],[m]\n0,0,0\n500,1,1\n").duration_s(), 0.5);
}

#[test]
fn time_unit_overrides_the_name() {
    let options = MovementOptions { time_unit: Some(TimeUnit::Us), ..MovementOptions::default() };
    assert_eq!(read_with("time_ms,x,y\n0,0,0\n500,1,1\n", &options).duration_s(), 0.0005);
}

#[test]
fn epoch_timestamps_keep_every_digit() {
    assert_eq!(seconds_between("t_ns", "1700000000000000001", "1700000000000000004"), 3e-9);
    assert_eq!(seconds_between("t", "1700000000.000000001", "1700000000.000000004"), 3e-9);
}

#[test]
fn numbers_clock_times_and_dates_are_read() {
    for (first, second, seconds) in [
        ("-0.5", "2.5e-1", 0.75),
        ("59:59.5", "60:01", 1.5),
        ("13:59:59,75", "14:00:01", 1.25),
        ("11:59:59 AM", "12:00:01 PM", 2.0),
        ("23:59:59", "00:00:02", 3.0),
        ("2024-02-28 23:59:59.5", "2024-03-01 00:00:00", 86_400.5),
        ("2024/05/31 10:00:00 UTC", "2024/05/31 10:00:01 UTC", 1.0),
        ("2024-03-31T01:59:59+01:00", "2024-03-31T03:00:00+02:00", 1.0),
        ("01/02/2024 23:59:59", "02/02/2024 00:00:01", 2.0),
        ("01/02/2024 11:59:59 PM", "01/03/2024 12:00:01 AM", 2.0),
        ("31.12.24 23:59", "01.01.25 00:01", 120.0),
        ("20240229235959", "20240301000001", 2.0),
        ("20240229_235959.5", "20240301_000001.0", 1.5),
        ("638448813560000000", "638448813565000000", 0.5),
    ] {
        assert_eq!(seconds_between("time", first, second), seconds, "{first}");
    }
}

#[test]
fn an_unlikely_pace_suggests_a_unit() {
    assert_eq!(
        read("time,x,y\n0,0,0\n16,1,1\n32,2,2\n").warnings,
        [r#"samples are 16 s apart: if column "time" is not in seconds, add its unit, such as `time_unit: Ms`"#]
    );
}

#[test]
fn a_unit_is_parsed_in_any_case_and_shown_as_it_is_typed() {
    assert_eq!("MS".parse(), Ok(TimeUnit::Ms));
    assert_eq!(TimeUnit::Us.to_string(), "Us");
    assert_eq!("h".parse::<TimeUnit>(), Err(r#""h" is not a time unit; use S, Ms, Us or Ns"#.to_owned()));
}
