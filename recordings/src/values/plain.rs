//! Numbers such as `-12.75`, as nearly all in a file are. The general ways to read them take several times as long.

use super::DecimalMark;

/// So many digits are exact in an `f64`, and so is the power of ten that divides them.
const MAX_DIGITS: usize = 15;
const POWERS_OF_TEN: [i64; MAX_DIGITS + 1] = {
    let (mut powers, mut place) = ([1; MAX_DIGITS + 1], 1);
    while place <= MAX_DIGITS {
        powers[place] = 10 * powers[place - 1];
        place += 1;
    }
    powers
};

/// `digits` / 10^`decimals`.
#[derive(Clone, Copy)]
pub(crate) struct Plain {
    digits: i64,
    decimals: usize,
}

impl Plain {
    #[inline]
    pub(crate) fn parse(cell: &str, mark: DecimalMark) -> Option<Self> {
        let is_negative = cell.starts_with('-');
        let unsigned = &cell.as_bytes()[usize::from(is_negative)..];
        if unsigned.len() > MAX_DIGITS || !unsigned.last()?.is_ascii_digit() {
            return None;
        }
        let (mut digits, mut decimals) = (0, 0);
        for (place, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' => digits = 10 * digits + i64::from(byte - b'0'),
                _ if char::from(byte) == mark.symbol() && decimals == 0 => decimals = unsigned.len() - 1 - place,
                _ => return None,
            }
        }
        Some(Self { digits: if is_negative { -digits } else { digits }, decimals })
    }

    /// One division of exact numbers, so the nearest that there is.
    #[inline]
    pub(crate) fn number(self) -> f64 {
        self.digits as f64 / POWERS_OF_TEN[self.decimals] as f64
    }

    /// The number times 10⁹, if that is whole.
    #[inline]
    pub(super) fn billionths(self) -> Option<i128> {
        Some(i128::from(self.digits) * i128::from(POWERS_OF_TEN[9_usize.checked_sub(self.decimals)?]))
    }
}
