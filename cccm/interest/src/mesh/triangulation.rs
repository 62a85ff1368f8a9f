//! A constrained Delaunay triangulation of a map's floor, on the corners of its cells.

use indexmap::IndexSet;
use plugsync_workspace_model::Problem;
use plugsync_workspace_model::map::{Cell, Map};
use spade::{ConstrainedDelaunayTriangulation, Point2};

/// The outline of the walls is kept, and a lattice of points, `stride` cells apart, keeps the triangles small.
pub(super) fn triangles(map: &Map, stride: i32) -> Result<Vec<[Cell; 3]>, Problem> {
    let (columns, rows) = map.size();
    let is_vertex = |&(x, y): &Cell| {
        let [a, b, c, d] = [(x - 1, y - 1), (x, y - 1), (x - 1, y), (x, y)].map(|cell| map.is_floor(cell));
        let turns = !((a == b && c == d) || (a == c && b == d));
        turns || ((a || b || c || d) && x % stride == 0 && y % stride == 0)
    };
    let vertices =
        IndexSet::<Cell>::from_iter((0..=rows).flat_map(|y| (0..=columns).map(move |x| (x, y))).filter(is_vertex));

    let mut outline = Vec::new();
    for (from, &(x, y)) in vertices.iter().enumerate() {
        // An edge to the right has a cell above it and one below. An edge downwards has one on each side.
        for ((across, down), other_side) in [((1, 0), (x, y - 1)), ((0, 1), (x - 1, y))] {
            if map.is_floor((x, y)) != map.is_floor(other_side) {
                let mut onward = (1..=columns.max(rows)).map(|steps| (x + steps * across, y + steps * down));
                outline.extend(onward.find_map(|corner| vertices.get_index_of(&corner)).map(|to| [from, to]));
            }
        }
    }

    let points = vertices.iter().map(|&(x, y)| Point2::new(f64::from(x), f64::from(y))).collect();
    let cut = ConstrainedDelaunayTriangulation::<Point2<f64>>::bulk_load_cdt(points, outline).map_err(|error| {
        Problem::new(format!("the map cannot be cut into triangles: {error}"), "simplify its walls")
    })?;
    let faces = spade::Triangulation::inner_faces(&cut);
    let on_floor = faces.filter(|face| map.is_floor((face.center().x as i32, face.center().y as i32)));
    Ok(on_floor.map(|face| face.positions().map(|corner| (corner.x as i32, corner.y as i32))).collect())
}
