//! The triangles cover the floor once, and no wall.

use plugsync_interest::Mesh;
use plugsync_workspace_model::Seed;
use proptest::prelude::*;

use crate::oracle::{area, holds, share_an_edge};
use crate::support::{CELL, map_of, point_on_floor, random_walls, seeded};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn they_tile_the_floor(seed: u64, tile in 1.0..200.0) {
        let mut random = Seed::new(seed).random();
        let walls = random_walls(&mut random);
        let mesh = Mesh::new(map_of(&walls), tile).unwrap();
    let triangles = mesh.triangles();
    let cells = walls.concat().iter().filter(|is_wall| !**is_wall).count();
        prop_assert_eq!(triangles.iter().map(|it| area(*it)).sum::<f64>(), cells as f64 * CELL * CELL);
        for point in (0..50).map(|_| point_on_floor(&walls, &mut random)) {
            let holders = Vec::from_iter((0..triangles.len()).filter(|it| holds(triangles[*it], point)));
            prop_assert_eq!(&holders, &[mesh.locate(point)]);
            let beside = triangles.iter().filter(|other| share_an_edge(triangles[holders[0]], **other));
            prop_assert_eq!(mesh.neighbours(holders[0]).count(), beside.count());
        }
    }
}
