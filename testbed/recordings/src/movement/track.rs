//! The samples of one entity.

use std::array;

use super::series::CompactSeries;

/// The samples of one entity, at strictly increasing times. There is at least one sample.
#[derive(Debug, Clone)]
pub struct Track {
    pub(super) id: String,
    pub(super) steps: CompactSeries,
    /// The components of the position, velocity, angle and rotation. `shape` says how many belong to each.
    pub(super) components: Vec<CompactSeries>,
    pub(super) shape: ComponentCounts,
    pub(super) scale: TimeScale,
}

/// An entity at one time.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// Seconds since the file's earliest sample.
    pub time_s: f64,
    /// The position in the file's own units, with z = 0 where the file gives none.
    pub position: [f64; 3],
    /// The velocity, if [`MovementOptions::velocity`](crate::MovementOptions::velocity) names its columns.
    pub velocity: Option<[f64; 3]>,
    /// The angle in radians, if [`MovementOptions::angle`](crate::MovementOptions::angle) names its column.
    pub angle: Option<f64>,
    /// A unit quaternion (x, y, z, w), if [`MovementOptions::rotation`](crate::MovementOptions::rotation) names its
    /// columns.
    pub rotation: Option<[f64; 4]>,
}

/// How many components the position, velocity, angle and rotation have.
pub(super) type ComponentCounts = [u8; 4];

/// Converts the integer steps of the time column to seconds.
#[derive(Debug, Clone, Copy)]
pub(super) struct TimeScale {
    pub(super) earliest: f64,
    pub(super) steps_per_second: f64,
}

impl TimeScale {
    /// The earliest time in nanoseconds, if the steps are counted from `origin`.
    pub(super) fn start_ns(self, origin: i128) -> i128 {
        let steps = origin + self.earliest as i128;
        // An `f64` would round a Unix time, so divide whole numbers where the unit allows.
        match self.steps_per_second / 1e9 {
            steps_per_ns if steps_per_ns >= 1.0 && steps_per_ns.fract() == 0.0 => steps / steps_per_ns as i128,
            steps_per_ns => (steps as f64 / steps_per_ns).clamp(-1e30, 1e30) as i128,
        }
    }

    #[inline]
    pub(super) fn seconds(self, steps: f64) -> f64 {
        (steps - self.earliest) / self.steps_per_second
    }
}

impl Track {
    /// The entity's id: the text in the id column, the name of the entity's own columns, or else `"0"`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The time of each sample, in seconds since the file's earliest.
    pub fn times_s(&self) -> impl ExactSizeIterator<Item = f64> + DoubleEndedIterator + Clone {
        (0..self.steps.len()).map(|index| self.time_s(index))
    }

    /// Every sample.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = Sample> {
        (0..self.steps.len()).map(|index| self.sample(index))
    }

    /// How many samples there are at or before a time.
    pub fn samples_until(&self, seconds: f64) -> usize {
        let (mut low, mut high) = (0, self.steps.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.time_s(middle) <= seconds {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// The sample at `index`, which must be less than the number of samples.
    pub fn sample(&self, index: usize) -> Sample {
        let mut components = self.components.iter().map(|series| series.get(index));
        let [position, velocity, angle, rotation] = self.shape.map(|count| {
            let mut own = components.by_ref().take(count.into());
            (count > 0).then(|| array::from_fn::<_, 4, _>(|_| own.next().unwrap_or(0.0)))
        });
        let vector = |[x, y, z, _]: [f64; 4]| [x, y, z];
        Sample {
            time_s: self.time_s(index),
            position: vector(position.unwrap_or_default()),
            velocity: velocity.map(vector),
            angle: angle.map(|[angle, ..]| angle),
            rotation,
        }
    }

    /// The time of the sample at `index`, which must be less than the number of samples.
    pub fn time_s(&self, index: usize) -> f64 {
        self.scale.seconds(self.steps.get(index))
    }
}
