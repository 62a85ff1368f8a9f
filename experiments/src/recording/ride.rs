//! Replays tracks in the frame of another track, whose entity another workspace may own.

use plugsync_workspace_model::{Entity, EntityId, FieldId, FieldKind, Pose, Schema, View, WorkspaceId};

use super::playback::{Playback, RecordedPose};

/// The track that the other tracks of a `Recording` ride on.
pub(super) struct ParentTrack {
    pub(super) track: usize,
    pub(super) playback: Playback,
    pub(super) field: FieldId,
    pub(super) owner: ParentOwner,
}

/// Who replays the parent track.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ParentOwner {
    ThisActor,
    /// Under `one_each`, this instance of the actor's own workspace.
    Instance(u32),
    OtherWorkspace,
}

impl ParentTrack {
    /// The parent's recorded pose. `None` in a gap of its track.
    pub(super) fn pose(&self, seconds: f64) -> Option<RecordedPose> {
        let segments = &self.playback.segments;
        let segment = segments[..segments.partition_point(|segment| segment.start_s <= seconds)].last()?;
        (seconds <= segment.end_s).then(|| self.playback.pose(segment, seconds))
    }

    /// Finds the parent among the entities of others. No message carries a track's id, so this is the entity that is
    /// nearest to where the track is.
    pub(super) fn find(&self, view: &View, reader: WorkspaceId, recorded: &RecordedPose) -> Option<EntityId> {
        let is_candidate = |entity: &Entity<'_>| match self.owner {
            ParentOwner::ThisActor => false,
            ParentOwner::Instance(instance) => entity.id().owner() == WorkspaceId { instance, ..reader },
            ParentOwner::OtherWorkspace => entity.id().owner().index != reader.index,
        };
        let distance = |entity: &Entity<'_>| entity.position().distance_squared(recorded.position);
        view.entities().filter(is_candidate).min_by(|a, b| distance(a).total_cmp(&distance(b))).map(Entity::id)
    }
}

/// A recorded pose in the frame of its recorded parent.
pub(super) fn relative(pose: RecordedPose, parent: &RecordedPose, schema: &Schema) -> RecordedPose {
    // A type with both kinds of field is oriented by its rotation, and its angle is then in no frame.
    let is_oriented_by_angle = schema.first(&FieldKind::Angle) == schema.orientation();
    let in_world = |pose: &RecordedPose| Pose {
        position: pose.position,
        velocity: pose.velocity.unwrap_or_default(),
        angle: pose.angle.filter(|_| is_oriented_by_angle).unwrap_or_default(),
        rotation: pose.rotation.unwrap_or_default(),
    };
    let local = in_world(parent).to_local(&in_world(&pose));
    RecordedPose {
        sample: pose.sample,
        position: local.position,
        velocity: pose.velocity.map(|_| local.velocity),
        angle: pose.angle.map(|angle| if is_oriented_by_angle { local.angle } else { angle }),
        rotation: pose.rotation.map(|_| local.rotation),
    }
}
