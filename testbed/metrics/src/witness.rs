use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::{Deserialize, Serialize};

use crate::{Frame, ReaderId};

/// Is shown what the metrics count, after the warm-up. A closure is a witness of frames alone.
pub trait SampleSink {
    /// A read completed.
    fn frame(&mut self, reader: &ReaderId, frame: &Frame<'_>);

    /// A shown entity warped.
    fn warp(&mut self, _reader: &ReaderId, _warp: Warp) {}

    /// An entity of a connector got a name. This is told during the warm-up too.
    fn label(&mut self, _connector: usize, _entity: EntityId, _label: &str) {}
}

impl<F: FnMut(&ReaderId, &Frame<'_>)> SampleSink for F {
    fn frame(&mut self, reader: &ReaderId, frame: &Frame<'_>) {
        self(reader, frame);
    }
}

/// One of the warps that `warps_hz` counts.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warp {
    /// When it happened.
    pub now: Time,
    /// What was moved.
    pub entity: EntityId,
    /// Where it landed.
    pub to: DVec3,
}
