//! However compactly a track is stored, it returns exactly the numbers in the file.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{positions, read, seeded, times};

/// Decimals of every length, so that a track's storage may change its unit, or switch to `f64`, at any row.
fn number() -> impl Strategy<Value = String> {
    (1..=17_u32, 0..18_usize).prop_flat_map(|(digits, decimals)| {
        let max = 10_i64.pow(digits);
        (-max..max).prop_map(move |mantissa| {
            // No more than 12 digits stand before the point.
            let decimals = decimals.max(digits.saturating_sub(12) as usize);
            let text = format!("{:0width$}", mantissa.abs(), width = decimals + 1);
            let (whole, fraction) = text.split_at(text.len() - decimals);
            format!("{}{whole}.{fraction}0", if mantissa < 0 { "-" } else { "" })
        })
    })
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn positions_are_those_that_the_standard_parser_gives(numbers in vec(number(), 1..6)) {
        let rows = numbers.iter().enumerate().map(|(time, number)| format!("{time},{number},0\n"));
        let movement = read(format!("t,x,y\n{}", String::from_iter(rows)));
        let expected = Vec::from_iter(numbers.iter().map(|number| [number.parse::<f64>().unwrap(), 0.0, 0.0]));
        prop_assert_eq!(positions(&movement.tracks[0]), expected);
    }

    #[test]
    fn the_order_of_rows_changes_no_time(frames in Just(Vec::from_iter(0..20_u32)).prop_shuffle()) {
        let rows = frames.iter().map(|frame| format!("{}.{:03},{frame},0\n", 1_700_000_000 + frame / 10, frame % 10 * 100));
        let movement = read(format!("t,x,y\n{}", String::from_iter(rows)));
        prop_assert_eq!(times(&movement.tracks[0]), Vec::from_iter((0..20).map(|frame| f64::from(frame) / 10.0)));
        prop_assert!(positions(&movement.tracks[0]).is_sorted());
    }
}
