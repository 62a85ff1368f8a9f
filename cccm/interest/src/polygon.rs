//! Convex polygons, with their corners anticlockwise.

use plugsync_workspace_model::DVec3;

pub(crate) fn holds(corners: &[DVec3], point: DVec3) -> bool {
    edges(corners).all(|(from, to)| (to - from).cross(point - from).z >= 0.0)
}

/// The distance from a point to the nearest point of the polygon. Zero for a point inside.
pub(crate) fn distance(corners: &[DVec3], point: DVec3) -> f64 {
    let squared = |(from, to): (DVec3, DVec3)| {
        let along = ((point - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0);
        point.distance_squared(from.lerp(to, along))
    };
    if holds(corners, point) { 0.0 } else { edges(corners).map(squared).fold(f64::MAX, f64::min).sqrt() }
}

fn edges(corners: &[DVec3]) -> impl Iterator<Item = (DVec3, DVec3)> {
    corners.iter().copied().zip(corners.iter().copied().cycle().skip(1))
}
