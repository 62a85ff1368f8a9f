//! Each pathfinder finds a shortest path, checked against a plain relaxation of all cells.

use std::collections::BTreeMap;
use std::path::Path;

use plugsync::model::{Cell, Map, PlugIn};
use plugsync::town::Pathfinder;
use plugsync_workspace_model::document::{Source, Tree};
use proptest::prelude::*;

use crate::support::seeded;

const SIDE: usize = 9;

/// The length of a step. `None` if the cells are not neighbours, or the step enters a wall or cuts a corner.
fn length(map: &Map, (from, to): (Cell, Cell), has_diagonals: bool) -> Option<f64> {
    let squared = (from.0 - to.0).pow(2) + (from.1 - to.1).pow(2);
    let is_open = [to, (from.0, to.1), (to.0, from.1)].iter().all(|cell| map.is_floor(*cell));
    (is_open && (squared == 1 || (squared == 2 && has_diagonals))).then(|| f64::from(squared).sqrt())
}

fn distances(map: &Map, start: Cell, has_diagonals: bool) -> BTreeMap<Cell, f64> {
    let mut known = BTreeMap::from([(start, 0.0)]);
    loop {
        let before = known.clone();
        for ((from, so_far), to) in before.iter().flat_map(|from| map.cells().map(move |to| (from, to))) {
            let Some(total) = length(map, (*from, to), has_diagonals).map(|step| so_far + step) else { continue };
            known.entry(to).and_modify(|best: &mut f64| *best = best.min(total)).or_insert(total);
        }
        if known == before {
            return known;
        }
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn the_way_is_sound_and_shortest_and_is_found_if_there_is_one(walls in prop::collection::vec(prop::bool::weighted(0.25), SIDE * SIDE - 1)) {
        let cells = Vec::from_iter(['.'].into_iter().chain(walls.iter().map(|is_wall| if *is_wall { '#' } else { '.' })));
        let rows = Vec::from_iter(cells.chunks(SIDE).map(String::from_iter));
        let map = Map::parse(Path::new("map"), format!("Map(cell: 1, rows: {rows:?})").as_bytes()).unwrap();
        for (name, has_diagonals) in [("AStar", true), ("Fringe", true), ("Dijkstra", true), ("BreadthFirst", false)] {
            let finder: PlugIn<dyn Pathfinder> = Tree::parse(&Source::inline("test", name)).unwrap().decode().into_result().unwrap();
            let shortest = distances(&map, (0, 0), has_diagonals);
            for goal in map.cells() {
                let path = finder.find(&map, (0, 0), goal);
                prop_assert_eq!(path.is_some(), shortest.contains_key(&goal));
                let Some(path) = path else { continue };
                let total: f64 = path.windows(2).map(|step| length(&map, (step[0], step[1]), has_diagonals).unwrap()).sum();
                prop_assert!((path[0], path[path.len() - 1]) == ((0, 0), goal) && (total - shortest[&goal]).abs() < 1e-9, "{name}");
            }
        }
    }
}
