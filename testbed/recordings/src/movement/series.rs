//! A list of numbers that takes no more memory than its text did.

/// The coarsest unit of a narrow series. Any `i32` times this is exact in an `f64`.
const COARSEST: f64 = 1e9;
/// The largest power of ten that is exact in an `f64`.
const MAX_DIVISOR: f64 = 1e22;

/// Gives back exactly the numbers that were put in.
///
/// Files mostly have numbers of a few digits, such as `-12.75`, which an `f64` would make larger than their text. As
/// long as all are small multiples of one power of ten, only the multiples are kept.
#[derive(Debug, Clone)]
pub(super) enum Series {
    /// In units of [`COARSEST`] / `divisor`.
    Narrow {
        multiples: Vec<i32>,
        divisor: f64,
    },
    Wide(Vec<f64>),
}

impl Default for Series {
    fn default() -> Self {
        Self::Narrow { multiples: Vec::new(), divisor: 1.0 }
    }
}

impl Series {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Narrow { multiples, .. } => multiples.len(),
            Self::Wide(numbers) => numbers.len(),
        }
    }

    #[inline]
    pub(super) fn get(&self, place: usize) -> f64 {
        match self {
            Self::Narrow { multiples, divisor } => expand(multiples[place], *divisor),
            Self::Wide(numbers) => numbers[place],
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
            Self::Narrow { multiples, .. } => drop(multiples.pop()),
            Self::Wide(numbers) => drop(numbers.pop()),
        }
    }

    /// Keeps the numbers at these places, in this order.
    pub(super) fn pick(&mut self, places: &[u32]) {
        fn pick<T: Copy>(all: &mut Vec<T>, places: &[u32]) {
            *all = places.iter().map(|&place| all[place as usize]).collect();
        }
        match self {
            Self::Narrow { multiples, .. } => pick(multiples, places),
            Self::Wide(numbers) => pick(numbers, places),
        }
    }

    /// Takes a tenth of the unit or, failing that, widens. That happens at most 23 times, so pushing stays linear.
    #[cold]
    fn make_room_for(&mut self, number: f64) {
        if let Self::Narrow { multiples, divisor } = self {
            if *divisor < MAX_DIVISOR && multiples.iter().all(|multiple| multiple.checked_mul(10).is_some()) {
                multiples.iter_mut().for_each(|multiple| *multiple *= 10);
                *divisor *= 10.0;
            } else {
                *self = Self::Wide(multiples.iter().map(|&multiple| expand(multiple, *divisor)).collect());
            }
        }
        self.push(number);
    }
}

/// One division of exact numbers, which rounds as the parser of the decimal did.
#[inline]
fn expand(multiple: i32, divisor: f64) -> f64 {
    f64::from(multiple) * COARSEST / divisor
}

#[inline]
fn shrink(number: f64, divisor: f64) -> Option<i32> {
    let nearest = (number * divisor * COARSEST.recip() + 0.5_f64.copysign(number)) as i32;
    (expand(nearest, divisor) == number).then_some(nearest)
}
