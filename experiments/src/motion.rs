use plugsync_workspace_model::DVec3;

/// Where an entity is and how it moves, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Motion {
    pub(crate) position: DVec3,
    pub(crate) velocity: DVec3,
}
