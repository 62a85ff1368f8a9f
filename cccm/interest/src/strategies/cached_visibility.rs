use std::fmt;
use std::sync::OnceLock;

use plugsync_workspace_model::DVec3;

use crate::mesh::{Mesh, tile};
use crate::{Geometry, Tile};

/// A strategy under which the visible triangles depend only on the eye's triangle. Each list is computed when it is
/// first needed, and cached.
pub(super) struct CachedVisibility<F> {
    mesh: Mesh,
    relative_path: F,
    table: Vec<OnceLock<Vec<usize>>>,
}

impl<F: Fn(&Mesh, usize) -> Vec<usize> + Send + Sync + 'static> CachedVisibility<F> {
    pub(super) fn boxed(mesh: Mesh, relative_path: F) -> Box<dyn Geometry> {
        Box::new(Self { table: vec![OnceLock::new(); mesh.triangles().len()], mesh, relative_path })
    }
}

impl<F: Fn(&Mesh, usize) -> Vec<usize> + Send + Sync> Geometry for CachedVisibility<F> {
    fn tile_of(&self, point: DVec3) -> Tile {
        tile(self.mesh.locate(point))
    }

    fn tiles_round(&self, eye: DVec3, tiles: &mut Vec<Tile>, _: &mut u64) {
        let own = self.mesh.locate(eye);
        tiles.extend(self.table[own].get_or_init(|| (self.relative_path)(&self.mesh, own)).iter().copied().map(tile));
    }
}

impl<F> fmt::Debug for CachedVisibility<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CachedVisibility").field("triangles", &self.table.len()).finish_non_exhaustive()
    }
}
