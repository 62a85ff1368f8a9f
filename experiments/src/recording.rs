mod playback;
mod replay;
mod ride;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use plugsync_recordings::{AngleUnit, Movement, MovementOptions, TimeUnit, read_movement};
use plugsync_workspace_model::{
    Actor, Assets, Behaviour, FieldKind, FilePath, Positive, Prepared, Problem, Time, Wiring,
};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::motion_writer::MotionWriter;
use playback::Playback;
use ride::{ParentOwner, ParentTrack};

/// A longer period with no entity could cover the whole of a short run, so it gets a warning. In a long recording
/// pauses are normal, so the period must also exceed a tenth of the recording.
const MIN_REPORTED_GAP_S: f64 = 5.0;

/// Replays a user's movement file.
#[derive(Debug, Serialize, Deserialize)]
struct Recording {
    file: FilePath,
    /// The tracks to replay. The default is all of them.
    ids: Option<Vec<TrackId>>,
    /// Whether each instance of the workspace replays one track, assigned round robin, rather than all tracks.
    #[serde(default)]
    one_each: bool,
    /// The track that the others ride on.
    parent: Option<TrackId>,
    #[serde(default = "one_second")]
    max_gap_s: Positive,
    /// A move between two samples that is faster than this is a teleport.
    teleport_speed: Option<Positive>,
    /// Whether to treat a briefly repeated position as a real stop, even in a log that is full of stale samples.
    #[serde(default)]
    keep_repeats: bool,
    time: Option<String>,
    id: Option<String>,
    position: Option<Vec<String>>,
    velocity: Option<Vec<String>>,
    angle: Option<String>,
    angle_unit: Option<AngleUnit>,
    rotation: Option<Vec<String>>,
    fps: Option<Positive>,
    time_unit: Option<TimeUnit>,
    header: Option<Vec<String>>,
    store: Option<String>,
}

fn one_second() -> Positive {
    Positive::clamped(1.0)
}

#[typetag::serde]
impl Behaviour for Recording {
    fn prepare(&self, wiring: &Wiring, assets: &mut Assets) -> Result<Prepared, Problem> {
        let movement = self.load(assets).map_err(|problem| problem.at("file"))?;
        let tracks = self.tracks(&movement)?;
        let split = |tracks: &[usize]| {
            Playback::split(Arc::clone(&movement), tracks, self.max_gap_s.get(), self.teleport_speed.map(Positive::get))
        };
        let track_groups = tracks.chunks(if self.one_each { 1 } else { tracks.len().max(1) });
        let playbacks = track_groups.map(|tracks| split(tracks).map(Arc::new)).collect::<Result<Vec<_>, _>>()?;
        // The checks below judge all the tracks together, even if each instance replays only one.
        let combined = Playback::combine(&playbacks)
            .ok_or_else(|| Problem::new("it has no track", "give another file").at("file"))?;
        let writer = MotionWriter::find(wiring, self.store.as_deref(), "Recording")?;
        let schema = &wiring.store_to_write(self.store.as_deref())?.schema;
        let oriented = [
            ("angle", self.angle.is_some(), FieldKind::Angle),
            ("rotation", self.rotation.is_some(), FieldKind::Rotation),
        ];
        for (parameter, _, kind) in oriented.iter().filter(|(_, named, _)| *named) {
            schema.require(kind, &format!("`{parameter}`")).map_err(|problem| problem.at(parameter))?;
        }
        let parent = self.parent.as_ref().map(|TrackId(id)| {
            let field = schema.require(&FieldKind::Parent, "`parent`")?;
            let ids = || movement.tracks.iter().map(|track| track.id());
            let track = ids().position(|known| known == id).ok_or_else(|| Problem::unknown("track", id, ids()))?;
            let owner = match tracks.binary_search(&track) {
                Ok(index) if self.one_each => ParentOwner::Instance(index as u32),
                Ok(_) => ParentOwner::ThisActor,
                Err(_) => ParentOwner::OtherWorkspace,
            };
            let playback = split(&[track]).map_err(|_| {
                Problem::new(format!("the track `{id}` has no two samples within `max_gap_s`"), "name another track")
            })?;
            Ok(Arc::new(ParentTrack { track, playback, field, owner }))
        });
        let parent = parent.transpose().map_err(|problem: Problem| problem.at("parent"))?;
        if writer.acceleration.is_some() {
            assets.warn("`Recording` leaves an `Acceleration` field at zero; without one, modules estimate it".into());
        }
        let empty = combined.longest_empty_period();
        if empty.end - empty.start > MIN_REPORTED_GAP_S.max(combined.duration_s / 10.0) {
            let name = self.file.path().display();
            assets.warn(format!(
                "{name}: no entity exists from {:.1} s to {:.1} s into the recording",
                empty.start, empty.end
            ));
        }
        let entities = playbacks.iter().map(|playback| playback.max_concurrent_entities()).max().unwrap_or(0);
        let sample_step = combined.sample_step_if_bending().map(Time::from_secs);
        let start = move |actor: Actor| {
            let playback = Arc::clone(&playbacks[actor.workspace().instance as usize % playbacks.len()]);
            replay::play(actor, writer, playback, parent.clone())
        };
        Ok(Prepared::new(start).keeping(writer.store, entities).sampled_every(sample_step))
    }
}

impl Recording {
    fn load(&self, assets: &mut Assets) -> Result<Arc<Movement>, Problem> {
        let options = MovementOptions {
            time: self.time.clone(),
            id: self.id.clone(),
            position: self.position.clone(),
            velocity: self.velocity.clone(),
            angle: self.angle.clone(),
            angle_unit: self.angle_unit,
            rotation: self.rotation.clone(),
            fps: self.fps.map(Positive::get),
            time_unit: self.time_unit,
            header: self.header.clone(),
        };
        let name = self.file.path().display();
        let movement = assets.load(&self.file, &format!("{options:?} {}", self.keep_repeats), |bytes| {
            let mut movement =
                read_movement(bytes, &options).map_err(|error| Problem::new(error.in_file(&name), error.help))?;
            if !self.keep_repeats {
                movement.drop_stale_samples();
            }
            Ok(movement)
        })?;
        for warning in &movement.warnings {
            assets.warn(format!("{name}: {warning}"));
        }
        Ok(movement)
    }

    /// The indices of the tracks to replay, in ascending order.
    fn tracks(&self, movement: &Movement) -> Result<Vec<usize>, Problem> {
        let Some(ids) = &self.ids else { return Ok((0..movement.tracks.len()).collect()) };
        if ids.is_empty() {
            return Err(Problem::new("`ids` names no track", "list some, or leave `ids` out to replay all").at("ids"));
        }
        let known: BTreeMap<_, _> = movement.tracks.iter().map(|track| track.id()).zip(0..).collect();
        let index = |(item, TrackId(id)): (usize, &TrackId)| {
            known
                .get(id.as_str())
                .copied()
                .ok_or_else(|| Problem::unknown("track", id, known.keys()).under(&[&"ids", &item]))
        };
        let mut indices = ids.iter().enumerate().map(index).collect::<Result<Vec<usize>, _>>()?;
        indices.sort_unstable();
        indices.dedup();
        Ok(indices)
    }
}

/// A track's id, which may be typed as text or as a whole number.
#[derive(Debug, Serialize)]
#[serde(transparent)]
struct TrackId(String);

impl<'de> Deserialize<'de> for TrackId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TrackIdVisitor)
    }
}

struct TrackIdVisitor;

impl Visitor<'_> for TrackIdVisitor {
    type Value = TrackId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an id, as text or as a whole number")
    }

    fn visit_str<E: de::Error>(self, id: &str) -> Result<TrackId, E> {
        Ok(TrackId(id.into()))
    }

    fn visit_u64<E: de::Error>(self, id: u64) -> Result<TrackId, E> {
        Ok(TrackId(id.to_string()))
    }

    fn visit_i64<E: de::Error>(self, id: i64) -> Result<TrackId, E> {
        Ok(TrackId(id.to_string()))
    }
}
