//! What the plan says of a cluster: its grid of zones, and the workspaces that can get another instance.

use plugsync_refinery::Plan;
use plugsync_workspace_model::Plane;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct ZoneGrid {
    plane: Plane,
    origin: [f64; 2],
    area: [f64; 2],
    columns: usize,
    rows: usize,
    fringe: f64,
}

/// A workspace that `/api/v1/servers` accepts.
#[derive(Serialize)]
pub(super) struct ScalableWorkspace<'a> {
    workspace: &'a str,
    gateway: bool,
}

impl ZoneGrid {
    /// The grid of the sync connector with that index, if it declares one.
    pub(super) fn of(plan: &Plan, sync: usize) -> Option<Self> {
        let zones = plan.architecture().syncs[sync].placement.zones()?;
        let [columns, rows] = zones.cells();
        Some(Self {
            plane: zones.plane(),
            origin: zones.origin(),
            area: zones.area(),
            columns,
            rows,
            fringe: zones.fringe(),
        })
    }
}

impl<'a> ScalableWorkspace<'a> {
    pub(super) fn all_of(plan: &'a Plan) -> Vec<Self> {
        let workspaces = plan.architecture().workspaces.iter().zip(0..).filter_map(|(workspace, index)| {
            let gateway = plan.gateways() == Some(index);
            (gateway || plan.is_cluster(index)).then_some(Self { workspace: &workspace.name, gateway })
        });
        workspaces.collect()
    }
}
