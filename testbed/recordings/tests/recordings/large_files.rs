//! A large file is split and parsed on separate threads, and still gives the same samples, warnings and first error.

use crate::support::{error, positions, read, times};

const ROWS: usize = 80_000;

/// A file of over a megabyte, with some rows replaced. Row n is on line n + 2.
fn file(replaced: &[(usize, &str)]) -> String {
    let mut rows = Vec::from_iter((0..ROWS).map(|row| format!("{},car{},{row}.5,7", row / 2, row % 2)));
    for (row, text) in replaced {
        rows[*row] = (*text).into();
    }
    format!("time,id,x,y\n{}\n", rows.join("\n"))
}

#[test]
fn every_sample_and_every_oddity_is_there() {
    let movement = read(file(&[(50_000, "1,car0,2.5,7"), (70_000, "35000,car0,,7")]));
    let expected = Vec::from_iter((0..ROWS / 2).map(|step| [(2 * step + 1) as f64 + 0.5, 7.0, 0.0]));
    assert_eq!((positions(&movement.tracks[1]), times(&movement.tracks[0]).len()), (expected, ROWS / 2 - 2));
    let lines = ["without x or y (line 70002)", "out of order (line 50002)", "of the same entity (line 50002)"];
    assert!(movement.warnings.len() == 3 && movement.warnings.iter().zip(lines).all(|(it, line)| it.contains(line)));
}

#[test]
fn the_first_error_is_reported_whichever_stage_finds_it() {
    let (unclosed, wordy) = ("1,\"car0,2,3", "1,car0,two,3");
    assert!(error(file(&[(60_000, wordy), (60_001, unclosed)])).contains("60002"));
    assert!(error(file(&[(60_000, unclosed), (60_001, wordy)])).contains("quotation mark"));
}
