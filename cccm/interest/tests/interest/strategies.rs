//! Every strategy agrees with a brute-force oracle, while entities come, move and go on random maps.

use std::collections::BTreeMap;

use plugsync_interest::Mesh;
use plugsync_workspace_model::{DVec3, EntityId, Seed, Write};
use proptest::prelude::*;
use rand::RngExt;

use crate::oracle::{self, Triangle};
use crate::support::{MatchedWorld, Walls, entity, map_of, point_on_floor, random_walls, ron_of, seeded};

const PLAYERS: u32 = 6;
const TILE: f64 = 30.0;

struct WalledScene {
    walls: Walls,
    triangles: Vec<Triangle>,
    radius: f64,
}

impl WalledScene {
    fn sees(&self, eye: DVec3, point: DVec3) -> bool {
        eye.distance(point) <= self.radius && oracle::is_clear(&self.walls, eye, point)
    }

    fn place(&self, point: DVec3) -> usize {
        self.triangles.iter().position(|triangle| oracle::holds(*triangle, point)).unwrap()
    }

    fn within(&self, limit: f64, eye: DVec3, cost: impl Fn(Triangle, Triangle) -> f64) -> SightOracle<'_> {
        let costs = oracle::costs(&self.triangles, eye, cost);
        Box::new(move |point| costs[self.place(point)] <= limit)
    }
}

/// Whether one eye is sent an entity at a point.
type SightOracle<'s> = Box<dyn Fn(DVec3) -> bool + 's>;

/// Compares a strategy with its oracle, `sight`. A strategy that `is_safe` must also include all that can really be
/// seen.
fn check(strategy: &str, is_safe: bool, seed: u64, sight: impl Fn(&WalledScene, DVec3) -> SightOracle<'_>) {
    let mut random = Seed::new(seed).random();
    let walls = random_walls(&mut random);
    let radius = random.random_range(15.0..60.0);
    let scene = WalledScene { triangles: Mesh::new(map_of(&walls), TILE).unwrap().triangles().into(), walls, radius };
    let interest = format!(r#"radius: {radius}, map: "m", hysteresis: 0, strategy: {strategy}"#);
    let mut world = MatchedWorld::new(&interest, &ron_of(&scene.walls));
    let mut places = BTreeMap::<EntityId, DVec3>::new();
    for round in 0..8 {
        for _ in 0..if round == 0 { 30 } else { 2 } {
            // The last owner stands for the server, and has most of the entities.
            let owner = random.random_range(0..3 * PLAYERS).min(PLAYERS);
            let id = entity(owner, random.random_range(0..if owner == PLAYERS { 30 } else { 2 }));
            if random.random_bool(0.2) && places.remove(&id).is_some() {
                world.write(&[Write::Despawn(id)]);
            } else {
                let at = point_on_floor(&scene.walls, &mut random).with_z(random.random_range(-20.0..20.0));
                // Tiles are infinitely high, so their oracles work on the plane.
                let counts_height = ["Distance", "RayVisibility"].contains(&strategy);
                places.insert(id, if counts_height { at } else { at.with_z(0.0) });
                world.put(id, if counts_height { at } else { at * DVec3::new(1.0, 1.0, 5.0) });
            }
        }
        for player in (0..PLAYERS).map(|player| entity(player, 0)) {
            let eyes = Vec::from_iter(places.iter().filter(|(id, _)| id.owner() == player.owner()).map(|(_, at)| *at));
            let sights = Vec::from_iter(eyes.iter().map(|eye| sight(&scene, *eye)));
            let is_sent = |at: DVec3| strategy == "Everything" || sights.iter().any(|sight| sight(at));
            let expected = Vec::from_iter(places.iter().filter(|(_, at)| is_sent(**at)).map(|(id, _)| *id));
            assert_eq!(world.seen_by(player), expected);
            let is_visible = |at: DVec3| eyes.iter().any(|eye| scene.sees(*eye, at));
            assert!(!is_safe || places.values().all(|at| is_sent(*at) || !is_visible(*at)));
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn everything(seed: u64) {
        check("Everything", true, seed, |_, _| Box::new(|_| true));
    }

    #[test]
    fn distance(seed: u64) {
        check("Distance", true, seed, |scene, eye| Box::new(move |at| eye.distance(at) <= scene.radius));
    }

    #[test]
    fn ray_visibility(seed: u64) {
        check("RayVisibility", true, seed, |scene, eye| Box::new(move |at| scene.sees(eye, at)));
    }

    #[test]
    fn square_tiles(seed: u64) {
        check("SquareTiles", true, seed, |scene, eye| {
            Box::new(move |at| ((eye / scene.radius).floor() - (at / scene.radius).floor()).abs().max_element() <= 1.0)
        });
    }

    #[test]
    fn hexagonal_tiles(seed: u64) {
        check("HexagonalTiles", true, seed, |&WalledScene { radius, .. }, eye| {
            Box::new(move |at| oracle::hexagon(at, radius / 2.0).into_iter().any(|it| oracle::comes_within(it, radius, eye)))
        });
    }

    #[test]
    fn tile_distance(seed: u64) {
        check("TileDistance(tile: 30)", true, seed, |scene, eye| {
            scene.within(0.0, eye, |_, next| f64::from(!oracle::comes_within(next, scene.radius, eye)))
        });
    }

    #[test]
    fn tile_neighbours(seed: u64) {
        check("TileNeighbours(depth: 3, tile: 30)", false, seed, |scene, eye| scene.within(3.0, eye, |_, _| 1.0));
    }

    #[test]
    fn tile_path_distance(seed: u64) {
        check("TilePathDistance(tile: 30)", false, seed, |scene, eye| {
            scene.within(1.5 * scene.radius, eye, |from, to| oracle::middle(from).distance(oracle::middle(to)))
        });
    }

    #[test]
    fn tile_visibility(seed: u64) {
        check("TileVisibility(tile: 30)", false, seed, |scene, eye| {
            let samples = |point| oracle::samples(scene.triangles[scene.place(point)]);
            Box::new(move |at| samples(eye).iter().any(|from| samples(at).iter().any(|to| scene.sees(*from, *to))))
        });
    }

    #[test]
    fn no_position_is_too_far_off_the_map(seed: u64, x in prop::num::f64::NORMAL, y in -500.0..500.0) {
        let map = ron_of(&random_walls(&mut Seed::new(seed).random()));
        for strategy in ["HexagonalTiles", "SquareTiles", "RayVisibility", "TileDistance", "TileVisibility", "TileNeighbours"] {
            let mut world = MatchedWorld::new(&format!(r#"radius: 40, map: "m", strategy: {strategy}"#), &map);
            world.put(entity(0, 0), DVec3::new(x, y, 0.0));
            world.put(entity(1, 0), DVec3::new(y, x, 0.0));
            prop_assert!(world.seen_by(entity(0, 0)).contains(&entity(0, 0)));
        }
    }
}
