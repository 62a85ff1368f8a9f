//! Lets a caller receive the raw frames and warps behind the metrics.

use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::{Deserialize, Serialize};

use crate::{Frame, ReaderId};

/// Receives the frames and warps that the metrics count, after the warm-up. A closure receives only the frames.
pub trait SampleSink {
    /// A read completed.
    fn frame(&mut self, reader: &ReaderId, frame: &Frame<'_>);

    /// A shown entity warped.
    fn warp(&mut self, _reader: &ReaderId, _warp: Warp) {}

    /// A shown entity jumped in the last frame, as `jumps_hz` counts.
    fn jump(&mut self, _reader: &ReaderId, _jump: Warp) {}

    /// An entity of a connector got a name. This is reported during the warm-up too.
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
    /// When the warp happened.
    pub now: Time,
    /// The entity that was moved.
    pub entity: EntityId,
    /// Where the entity was moved to.
    pub to: DVec3,
}
