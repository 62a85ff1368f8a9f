//! The actor's loop for a recording. It spawns, moves and despawns an entity for each segment, and restarts at the end.

use std::sync::Arc;

use plugsync_workspace_model::{Actor, CallError, DVec3, EntityId, Value, Writes};

use super::playback::{Playback, RecordedPose, TrackSegment};
use super::ride::{ParentTrack, relative};
use crate::entity_pool::EntityPool;
use crate::motion_writer::MotionWriter;

struct ActiveSegment<'r> {
    entity: EntityId,
    segment: &'r TrackSegment,
    /// The time, position and sample index of the actor's previous frame.
    previous: Option<(f64, DVec3, usize)>,
    /// The parent that the entity was last given. `None` until it has been given one, or none.
    parent: Option<Option<EntityId>>,
}

pub(super) async fn play(
    mut actor: Actor,
    writer: MotionWriter,
    playback: Arc<Playback>,
    parent_track: Option<Arc<ParentTrack>>,
) -> Result<(), CallError> {
    let start = actor.now();
    let mut writes = Writes::new();
    let mut active = Vec::<ActiveSegment<'_>>::new();
    let mut lap = 0.0;
    let mut started = 0;
    let mut pool = None;
    let mut found_parent = None;
    loop {
        actor.frame().await;
        actor.read_all().await?;
        let pool = pool.get_or_insert_with(|| EntityPool::of(&actor, writer.store));
        let elapsed_s = (actor.now() - start).secs();
        let this_lap = elapsed_s.div_euclid(playback.duration_s);
        let seconds = elapsed_s % playback.duration_s;
        let starts_over = this_lap != lap;
        if starts_over {
            lap = this_lap;
            started = 0;
        }
        for ended in active.extract_if(.., |active| starts_over || active.segment.end_s < seconds) {
            writes.despawn(ended.entity);
        }

        let begun =
            &playback.segments[started..playback.segments.partition_point(|segment| segment.start_s <= seconds)];
        started += begun.len();
        let begun = begun.iter().filter(|segment| seconds <= segment.end_s);
        for segment in begun {
            let entity = pool.take_or_spawn(playback.pose(segment, seconds).position, &mut writes);
            actor.label(entity, playback.name(segment));
            active.push(ActiveSegment { entity, segment, previous: None, parent: None });
        }
        pool.despawn_unused(&mut writes);

        let view = actor.view(writer.store);
        let parent = parent_track.as_ref().and_then(|track| {
            let pose = track.pose(seconds)?;
            let own = active.iter().find(|active| active.segment.track == track.track).map(|active| active.entity);
            let known = found_parent.filter(|id| view.find(*id).is_some());
            found_parent = own.or(known).or_else(|| track.find(view, actor.workspace(), &pose));
            Some((found_parent?, pose))
        });
        for active in &mut active {
            let mut pose = playback.pose(active.segment, seconds);
            if let Some(track) = &parent_track {
                let parent = parent.as_ref().filter(|_| active.segment.track != track.track);
                active.set_parent(track, parent.map(|(id, _)| *id), &mut writes);
                if let Some((_, frame)) = parent {
                    pose = relative(pose, frame, view.schema());
                }
            }
            active.write(pose, &writer, &playback, seconds, &mut writes);
        }
        actor.write(writer.store, &mut writes).await?;
    }
}

impl ActiveSegment<'_> {
    fn set_parent(&mut self, track: &ParentTrack, parent: Option<EntityId>, writes: &mut Writes) {
        if self.parent.replace(parent) != Some(parent) {
            writes.set(self.entity, track.field, Value::Entity(parent));
            // The previous position is in another frame, so it gives no velocity.
            self.previous = None;
        }
    }

    fn write(
        &mut self,
        pose: RecordedPose,
        writer: &MotionWriter,
        playback: &Playback,
        seconds: f64,
        writes: &mut Writes,
    ) {
        let RecordedPose { sample, position, velocity, angle, rotation } = pose;
        let mut previous = self.previous.replace((seconds, position, sample)).filter(|(then, ..)| *then < seconds);
        if previous.take_if(|(.., earlier)| playback.teleports(self.segment, *earlier..sample)).is_some() {
            writes.teleport(self.entity, position);
        }
        // Estimate the velocity from the previous frame and not from the next sample, since a real game cannot see
        // ahead.
        let since_last_frame =
            previous.map(|(then, earlier_position, _)| (position - earlier_position) / (seconds - then));
        writes.move_to(self.entity, position, velocity.or(since_last_frame).unwrap_or_default());
        if let Some((field, angle)) = writer.angle.zip(angle) {
            writes.set(self.entity, field, angle);
        }
        if let Some((field, rotation)) = writer.rotation.zip(rotation) {
            writes.set(self.entity, field, rotation);
        }
    }
}
