//! Floats as whole numbers, and their prediction from earlier states.
//!
//! A prediction uses only the operations that IEEE 754 rounds exactly, so it is the same on every machine.

use plugsync_workspace_model::{Column, DQuat, DVec3, Schema, States, Time, Value};

/// A float's components, each as a number of steps or, if the field has no step, as the bits of the float.
pub(super) type Words = [i64; 4];

/// A line through two baselines is followed for at most this many times the gap between them.
const MAX_EXTRAPOLATION: f64 = 16.0;

/// How a connector's fields are quantized, and where each is in a [record](super::History).
#[derive(Debug)]
pub(crate) struct StateCodec {
    /// For each field. `None` for a discrete field.
    pub(super) fields: Vec<Option<NumberCoding>>,
    record_len: usize,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct NumberCoding {
    pub(super) components: usize,
    pub(super) step: Option<f64>,
    /// Where the field's write time is in a record. Its words follow.
    offset: usize,
}

impl StateCodec {
    /// `steps` has an item for each field.
    pub(crate) fn new(schema: &Schema, steps: &[Option<f64>]) -> Self {
        let mut codec = Self { fields: Vec::new(), record_len: 0 };
        for (field, step) in schema.fields().iter().zip(steps) {
            let (components, step) = match Value::initial(&field.kind) {
                Value::Vector(_) => (3, *step),
                Value::Number(_) => (1, *step),
                // A quaternion's components change with half its angle.
                Value::Rotation(_) => (4, step.map(|radians| radians / 2.0)),
                _ => {
                    codec.fields.push(None);
                    continue;
                }
            };
            codec.fields.push(Some(NumberCoding { components, step, offset: codec.record_len }));
            codec.record_len += 1 + components;
        }
        codec
    }

    pub(crate) fn record_len(&self) -> usize {
        self.record_len
    }

    pub(crate) fn is_number(&self, field: usize) -> bool {
        self.fields.get(field).is_some_and(Option::is_some)
    }

    /// Whether a receiver would get the same value for a field from either of two cells.
    #[inline]
    pub(crate) fn is_same(&self, field: usize, ours: (&Column, usize), theirs: (&Column, usize)) -> bool {
        match (self.fields[field], ours.0, theirs.0) {
            (Some(coding), ..) => coding.words(ours.0, ours.1) == coding.words(theirs.0, theirs.1),
            (None, Column::Discrete(one), Column::Discrete(other)) => one[ours.1].is_identical(&other[theirs.1]),
            _ => false,
        }
    }

    /// Fills a record with a row's state.
    pub(crate) fn record(&self, states: &States, row: usize, record: &mut [i64]) {
        for ((coding, column), times) in self.fields.iter().zip(states.view.columns()).zip(&states.written) {
            if let Some(coding) = coding {
                coding.set_time(record, times[row]);
                coding.set_words(record, coding.words(column, row));
            }
        }
    }
}

impl NumberCoding {
    #[inline]
    pub(super) fn words(self, column: &Column, row: usize) -> Words {
        let floats = match column {
            Column::Vectors(cells) => cells[row].extend(0.0).to_array(),
            Column::Numbers(cells) => [cells[row], 0.0, 0.0, 0.0],
            Column::Rotations(cells) => cells[row].to_array(),
            Column::Discrete(_) => [0.0; 4],
        };
        match self.step {
            Some(step) => floats.map(|float| nearest(float / step)),
            None => floats.map(|float| float.to_bits() as i64),
        }
    }

    /// Appends the value of some words to a column. Returns whether the value is finite.
    #[inline]
    pub(super) fn push(self, words: Words, column: &mut Column) -> bool {
        let floats @ [x, y, z, w] = match self.step {
            Some(step) => words.map(|word| word as f64 * step),
            None => words.map(|word| f64::from_bits(word as u64)),
        };
        match column {
            Column::Vectors(cells) => cells.push(DVec3::new(x, y, z)),
            Column::Numbers(cells) => cells.push(x),
            Column::Rotations(cells) => cells.push(match DQuat::from_xyzw(x, y, z, w) {
                exact if self.step.is_none() => exact,
                rounded if rounded.length_squared() > 0.0 => rounded.normalize(),
                _ => DQuat::IDENTITY,
            }),
            Column::Discrete(_) => {}
        }
        floats.iter().all(|float| float.is_finite())
    }

    #[inline]
    pub(super) fn set_time(self, record: &mut [i64], written: Time) {
        record[self.offset] = written.nanos();
    }

    #[inline]
    pub(super) fn set_words(self, record: &mut [i64], words: Words) {
        record[self.offset + 1..][..self.components].copy_from_slice(&words[..self.components]);
    }

    /// Predicts the value that was written at some time, on the line through the two baselines.
    #[inline]
    pub(super) fn predict(self, [newer, older]: [Option<&[i64]>; 2], written: Time) -> Prediction {
        let mut words = [0; 4];
        let mut change = [0.0; 4];
        if let Some(newer) = newer.map(|record| &record[self.offset..][..=self.components]) {
            words[..self.components].copy_from_slice(&newer[1..]);
            let older = older.map(|record| &record[self.offset..][..=self.components]);
            if let Some(older) = older.filter(|older| older[0] < newer[0]) {
                let ahead = written.nanos().wrapping_sub(newer[0]) as f64 / newer[0].wrapping_sub(older[0]) as f64;
                let ahead = ahead.clamp(0.0, MAX_EXTRAPOLATION);
                for ((change, newer), older) in change.iter_mut().zip(&newer[1..]).zip(&older[1..]) {
                    *change = newer.wrapping_sub(*older) as f64 * ahead;
                }
            }
        }
        match self.step.filter(|_| self.components == 4) {
            Some(step) => Prediction::on_sphere(std::array::from_fn(|at| words[at] as f64 + change[at]), 1.0 / step),
            None => {
                let words = std::array::from_fn(|at| words[at].wrapping_add(nearest(change[at])));
                Prediction { words, order: [0, 1, 2, 3], radius: None }
            }
        }
    }
}

/// What both ends expect one value to be.
pub(super) struct Prediction {
    words: Words,
    /// The order in which the components are coded.
    pub(super) order: [usize; 4],
    /// For a quantized rotation, the length of a unit quaternion in steps.
    radius: Option<f64>,
}

impl Prediction {
    /// Scales a quaternion to unit length, which removes most of the error of following a turn in a straight line.
    fn on_sphere(line: [f64; 4], radius: f64) -> Self {
        let length = line.iter().map(|part| part * part).sum::<f64>().sqrt();
        let words = line.map(|part| if length > 0.0 { nearest(part * radius / length) } else { 0 });
        let mut order = [0, 1, 2, 3];
        order.swap((0..4).max_by_key(|at| words[*at].unsigned_abs()).unwrap_or(3), 3);
        Self { words, order, radius: Some(radius) }
    }

    /// The expected word of the component that is coded `nth`, given the `actual` words of those before it. A
    /// quaternion's largest component comes last, because the other three all but fix it.
    #[inline]
    pub(super) fn expected(&self, nth: usize, actual: &Words) -> i64 {
        let word = self.words[self.order[nth]];
        let Some(radius) = self.radius.filter(|_| nth == 3) else { return word };
        let others: f64 = self.order[..3].iter().map(|at| actual[*at] as f64 * actual[*at] as f64).sum();
        nearest((radius * radius - others).max(0.0).sqrt().copysign(word as f64))
    }
}

/// The nearest whole number, with ties away from zero. `f64::round` is a library call on many processors.
#[inline]
fn nearest(float: f64) -> i64 {
    (float + 0.5f64.next_down().copysign(float)) as i64
}
