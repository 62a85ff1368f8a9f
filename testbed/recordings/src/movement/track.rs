//! The samples of one entity.

use std::array;

use super::series::Series;

/// The samples of one entity, of which there is at least one, at strictly increasing times.
#[derive(Debug, Clone)]
pub struct Track {
    pub(super) id: String,
    pub(super) steps: Series,
    /// The components of the position, velocity, angle and rotation, as far as `shape` has them.
    pub(super) components: Vec<Series>,
    pub(super) shape: Shape,
    pub(super) scale: Scale,
}

/// An entity at one time.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// Seconds since the file's earliest sample.
    pub time_s: f64,
    /// In the file's own units, with z = 0 where it gives none.
    pub position: [f64; 3],
    /// If [`MovementOptions::velocity`](crate::MovementOptions::velocity) names its columns.
    pub velocity: Option<[f64; 3]>,
    /// In radians, if [`MovementOptions::angle`](crate::MovementOptions::angle) names its column.
    pub angle: Option<f64>,
    /// A unit quaternion (x, y, z, w), if [`MovementOptions::rotation`](crate::MovementOptions::rotation) names its
    /// columns.
    pub rotation: Option<[f64; 4]>,
}

/// How many components the position, velocity, angle and rotation have.
pub(super) type Shape = [u8; 4];

/// How steps become seconds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    pub(super) earliest: f64,
    pub(super) steps_per_second: f64,
}

impl Scale {
    #[inline]
    pub(super) fn seconds(self, steps: f64) -> f64 {
        (steps - self.earliest) / self.steps_per_second
    }
}

impl Track {
    /// The text in the id column, the name of the entity's own columns, or else `"0"`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The time of each sample, in seconds since the file's earliest.
    pub fn times_s(&self) -> impl ExactSizeIterator<Item = f64> + DoubleEndedIterator + Clone {
        (0..self.steps.len()).map(|place| self.time_s(place))
    }

    /// Every sample.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = Sample> {
        (0..self.steps.len()).map(|place| self.sample(place))
    }

    /// How many samples there are up to a time, and at it.
    pub fn samples_until(&self, seconds: f64) -> usize {
        let (mut low, mut high) = (0, self.steps.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.time_s(middle) <= seconds { (middle + 1, high) } else { (low, middle) };
        }
        low
    }

    /// The sample at a place, which must be below their number.
    pub fn sample(&self, place: usize) -> Sample {
        let mut components = self.components.iter().map(|series| series.get(place));
        let [position, velocity, angle, rotation] = self.shape.map(|count| {
            let mut own = components.by_ref().take(count.into());
            (count > 0).then(|| array::from_fn::<_, 4, _>(|_| own.next().unwrap_or(0.0)))
        });
        let vector = |[x, y, z, _]: [f64; 4]| [x, y, z];
        Sample {
            time_s: self.time_s(place),
            position: vector(position.unwrap_or_default()),
            velocity: velocity.map(vector),
            angle: angle.map(|[angle, ..]| angle),
            rotation,
        }
    }

    pub(super) fn time_s(&self, place: usize) -> f64 {
        self.scale.seconds(self.steps.get(place))
    }
}
