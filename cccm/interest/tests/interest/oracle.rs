//! Each strategy by its definition, with no index and no search: every pair is tried.

use std::f64::consts::TAU;

use plugsync_workspace_model::{DQuat, DVec3};

use crate::support::{CELL, Walls};

pub type Triangle = [DVec3; 3];

/// Whether a segment misses the box of every wall.
pub fn is_clear(walls: &Walls, from: DVec3, to: DVec3) -> bool {
    let hits = |column: usize, row: usize| {
        let corner = DVec3::new(column as f64, row as f64, 0.0) * CELL;
        let [near, far] = [corner, corner + CELL].map(|it| ((it - from) / (to - from)).truncate());
        near.min(far).max_element().max(0.0) <= near.max(far).min_element().min(1.0)
    };
    from == to || !walls.iter().enumerate().any(|(row, cells)| (0..cells.len()).any(|it| cells[it] && hits(it, row)))
}

/// The hexagon that a point is in, as six triangles. It is the hexagon with the nearest centre.
pub fn hexagon(point: DVec3, side: f64) -> [Triangle; 6] {
    let centre =
        |q: i32, r: i32| DVec3::new(3f64.sqrt() * (f64::from(q) + f64::from(r) / 2.0), 1.5 * f64::from(r), 0.0) * side;
    let centres = (-14..14).flat_map(|q| (-14..14).map(move |r| centre(q, r)));
    let centre = centres.min_by(|a, b| a.distance(point).total_cmp(&b.distance(point))).unwrap();
    let corner = |sixth: usize| centre + DQuat::from_rotation_z(sixth as f64 * TAU / 6.0) * DVec3::Y * side;
    std::array::from_fn(|sixth| [centre, corner(sixth), corner(sixth + 1)])
}

pub fn area([a, b, c]: Triangle) -> f64 {
    (b - a).cross(c - a).length() / 2.0
}

pub fn holds(triangle @ [a, b, c]: Triangle, point: DVec3) -> bool {
    area([point, b, c]) + area([a, point, c]) + area([a, b, point]) <= area(triangle) + 1e-9
}

pub fn share_an_edge(one: Triangle, other: Triangle) -> bool {
    one.iter().filter(|corner| other.contains(corner)).count() == 2
}

pub fn comes_within(triangle @ [a, b, c]: Triangle, radius: f64, point: DVec3) -> bool {
    let passes = |(from, to): (DVec3, DVec3)| {
        let is_beside = (point - from).dot(to - from) >= 0.0 && (point - to).dot(from - to) >= 0.0;
        from.distance(point) <= radius || (is_beside && 2.0 * area([from, to, point]) / from.distance(to) <= radius)
    };
    holds(triangle, point) || [(a, b), (b, c), (c, a)].into_iter().any(passes)
}

pub fn middle(triangle: Triangle) -> DVec3 {
    triangle.iter().sum::<DVec3>() / 3.0
}

/// The least cost from a point's triangle to each triangle, by the Bellman-Ford algorithm.
pub fn costs(triangles: &[Triangle], from: DVec3, cost: impl Fn(Triangle, Triangle) -> f64) -> Vec<f64> {
    let mut least = Vec::from_iter(triangles.iter().map(|it| if holds(*it, from) { 0.0 } else { f64::INFINITY }));
    let pairs = (0..triangles.len()).flat_map(|a| (0..triangles.len()).map(move |b| (a, b)));
    let steps = pairs.filter(|(a, b)| share_an_edge(triangles[*a], triangles[*b]));
    let steps = Vec::from_iter(steps.map(|(a, b)| (a, b, cost(triangles[a], triangles[b]))));
    for _ in triangles {
        for &(a, b, cost) in &steps {
            least[b] = least[b].min(least[a] + cost);
        }
    }
    least
}

/// The seven points of a triangle that `TileVisibility` samples.
pub fn samples([a, b, c]: Triangle) -> [DVec3; 7] {
    let near_corners = [[0.9713, 0.0131], [0.0149, 0.9727], [0.0119, 0.0163]];
    let others = [[0.4871, 0.4992], [0.0143, 0.4859], [0.5009, 0.0127], [0.3299, 0.3373]];
    let weights: [_; 7] = [&near_corners[..], &others].concat().try_into().unwrap();
    weights.map(|[u, v]| a * u + b * v + c * (1.0 - u - v))
}
