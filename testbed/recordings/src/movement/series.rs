//! A compact list of numbers, which takes no more memory than their text did.

/// The coarsest unit of a narrow series. Any `i32` times this is exact in an `f64`.
const MAX_UNIT: f64 = 1e9;
/// The largest power of ten that is exact in an `f64`.
const MAX_DIVISOR: f64 = 1e22;

/// A list that returns exactly the numbers that were pushed.
///
/// Files mostly have numbers of a few digits, such as `-12.75`, which take more space as an `f64` than as text. While
/// all numbers are small multiples of one power of ten, only the multiples are stored.
#[derive(Debug, Clone)]
pub(super) enum CompactSeries {
    /// Each number is a multiple of [`MAX_UNIT`] / `divisor`.
    Narrow {
        multiples: Vec<i32>,
        divisor: f64,
    },
    Wide(Vec<f64>),
}

impl Default for CompactSeries {
    fn default() -> Self {
        Self::Narrow { multiples: Vec::new(), divisor: 1.0 }
    }
}

impl CompactSeries {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Narrow { multiples, .. } => multiples.len(),
            Self::Wide(numbers) => numbers.len(),
        }
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> f64 {
        match self {
            Self::Narrow { multiples, divisor } => expand(multiples[index], *divisor),
            Self::Wide(numbers) => numbers[index],
        }
    }

    #[inline]
    pub(super) fn push(&mut self, number: f64) {
        match self {
            Self::Narrow { multiples, divisor } => match shrink(number, *divisor) {
                Some(multiple) => multiples.push(multiple),
                None => self.make_room_for(number),
            },
            Self::Wide(numbers) => numbers.push(number),
        }
    }

    pub(super) fn pop(&mut self) {
        match self {
            Self::Narrow { multiples, .. } => {
                multiples.pop();
            }
            Self::Wide(numbers) => {
                numbers.pop();
            }
        }
    }

    /// Keeps only the numbers at `indices`, in that order.
    pub(super) fn pick(&mut self, indices: &[u32]) {
        fn pick<T: Copy>(all: &mut Vec<T>, indices: &[u32]) {
            *all = indices.iter().map(|&index| all[index as usize]).collect();
        }
        match self {
            Self::Narrow { multiples, .. } => pick(multiples, indices),
            Self::Wide(numbers) => pick(numbers, indices),
        }
    }

    /// Divides the unit by ten or, if that is impossible, switches to `f64`, and pushes the number again. This happens
    /// at most 23 times, so pushing stays linear.
    #[cold]
    fn make_room_for(&mut self, number: f64) {
        if let Self::Narrow { multiples, divisor } = self {
            if *divisor < MAX_DIVISOR && multiples.iter().all(|multiple| multiple.checked_mul(10).is_some()) {
                for multiple in multiples {
                    *multiple *= 10;
                }
                *divisor *= 10.0;
            } else {
                *self = Self::Wide(multiples.iter().map(|&multiple| expand(multiple, *divisor)).collect());
            }
        }
        self.push(number);
    }
}

/// Restores a number with a single division of exact values, which rounds the same way as parsing the decimal did.
#[inline]
fn expand(multiple: i32, divisor: f64) -> f64 {
    f64::from(multiple) * MAX_UNIT / divisor
}

#[inline]
fn shrink(number: f64, divisor: f64) -> Option<i32> {
    let nearest = (number * divisor * MAX_UNIT.recip() + 0.5_f64.copysign(number)) as i32;
    (expand(nearest, divisor) == number).then_some(nearest)
}
