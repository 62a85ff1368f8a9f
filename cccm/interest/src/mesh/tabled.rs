use std::fmt;
use std::sync::OnceLock;

use plugsync_workspace_model::DVec3;

use super::{Mesh, tile};
use crate::{Geometry, Tile};

/// A strategy under which what is seen depends only on the eye's triangle. Each list is worked out when first needed.
pub(crate) struct Tabled<F> {
    mesh: Mesh,
    seen_from: F,
    table: Vec<OnceLock<Vec<usize>>>,
}

impl<F: Fn(&Mesh, usize) -> Vec<usize> + Send + Sync + 'static> Tabled<F> {
    pub(crate) fn boxed(mesh: Mesh, seen_from: F) -> Box<dyn Geometry> {
        Box::new(Self { table: vec![OnceLock::new(); mesh.triangles().len()], mesh, seen_from })
    }
}

impl<F: Fn(&Mesh, usize) -> Vec<usize> + Send + Sync> Geometry for Tabled<F> {
    fn tile_of(&self, point: DVec3) -> Tile {
        tile(self.mesh.locate(point))
    }

    fn tiles_round(&self, eye: DVec3, tiles: &mut Vec<Tile>, _: &mut u64) {
        let own = self.mesh.locate(eye);
        tiles.extend(self.table[own].get_or_init(|| (self.seen_from)(&self.mesh, own)).iter().copied().map(tile));
    }
}

impl<F> fmt::Debug for Tabled<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tabled").field("triangles", &self.table.len()).finish_non_exhaustive()
    }
}
