use glam::{DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

/// The two axes of a world's ground, on which tiles, maps and zones lie. The third axis is up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Plane {
    /// z is up.
    #[default]
    XY,
    /// y is up.
    XZ,
    /// x is up.
    YZ,
}

impl Plane {
    /// A point with the plane's two coordinates as x and y, and its height as z.
    #[inline]
    pub fn to_ground(self, point: DVec3) -> DVec3 {
        match self {
            Self::XY => point,
            Self::XZ => point.xzy(),
            Self::YZ => point.yzx(),
        }
    }

    /// The inverse of [`to_ground`](Self::to_ground).
    #[inline]
    pub fn to_world(self, point: DVec3) -> DVec3 {
        match self {
            Self::XY => point,
            Self::XZ => point.xzy(),
            Self::YZ => point.zxy(),
        }
    }

    /// Whether this is `XY`, which a printed file leaves out.
    #[doc(hidden)]
    pub fn is_default(&self) -> bool {
        *self == Self::XY
    }
}
