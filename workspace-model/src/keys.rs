use glam::DVec3;

/// What a person holds down, who steers an actor under `plugsync play`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Keys {
    /// The way to go, as a unit vector in the plane of x and y, or zero.
    pub direction: DVec3,
    /// Whether to do what the game is about, such as to shoot.
    pub action: bool,
}

impl Keys {
    /// Keys that lead along `direction`, of whatever length.
    pub fn new(direction: DVec3, action: bool) -> Self {
        Self { direction: direction.with_z(0.0).normalize_or_zero(), action }
    }
}
