mod player;
mod reel;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use plugsync_recordings::{AngleUnit, Movement, MovementOptions, TimeUnit, read_movement};
use plugsync_workspace_model::{
    Actor, Assets, Behaviour, FieldKind, FilePath, Positive, Prepared, Problem, Time, Wiring,
};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::body::Body;
use reel::Reel;

/// A longer stretch with nothing in it could swallow a short run. Pauses in a long recording are ordinary.
const NOTABLE_LULL_S: f64 = 5.0;

/// Replays a user's movement file.
#[derive(Debug, Serialize, Deserialize)]
struct Recording {
    file: FilePath,
    /// The tracks to replay, if not all.
    ids: Option<Vec<TrackId>>,
    /// Whether each instance of the workspace replays one of them, in turn, rather than all.
    #[serde(default)]
    one_each: bool,
    #[serde(default = "one_second")]
    max_gap_s: Positive,
    /// A move between two samples that is faster than this is a teleport.
    teleport_speed: Option<Positive>,
    /// Whether a position that repeats briefly is a stop, even in a log that is full of such repeats.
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
        let cut = |tracks| {
            Reel::cut(Arc::clone(&movement), tracks, self.max_gap_s.get(), self.teleport_speed.map(Positive::get))
        };
        let casts = tracks.chunks(if self.one_each { 1 } else { tracks.len().max(1) });
        let reels = casts.map(|tracks| cut(tracks).map(Arc::new)).collect::<Result<Vec<_>, _>>()?;
        let reel = reels.first().ok_or_else(|| Problem::new("it has no track", "give another file").at("file"))?;
        let body = Body::find(wiring, self.store.as_deref(), "Recording")?;
        let schema = &wiring.store_to_write(self.store.as_deref())?.schema;
        let oriented = [
            ("angle", self.angle.is_some(), FieldKind::Angle),
            ("rotation", self.rotation.is_some(), FieldKind::Rotation),
        ];
        for (parameter, _, kind) in oriented.iter().filter(|(_, named, _)| *named) {
            schema.require(kind, &format!("`{parameter}`")).map_err(|problem| problem.at(parameter))?;
        }
        if body.acceleration.is_some() {
            assets.warn("`Recording` leaves an `Acceleration` field at zero; without one, modules estimate it".into());
        }
        let lull = reel.longest_lull();
        if lull.end - lull.start > NOTABLE_LULL_S.max(reel.duration_s / 10.0) {
            let name = self.file.path().display();
            assets.warn(format!(
                "{name}: no entity exists from {:.1} s to {:.1} s into the recording",
                lull.start, lull.end
            ));
        }
        let (entities, sample_step) = (reel.most_at_once(), reel.step_between_bends().map(Time::from_secs));
        let start = move |actor: Actor| {
            let reel = Arc::clone(&reels[actor.workspace().instance as usize % reels.len()]);
            player::play(actor, body, reel)
        };
        Ok(Prepared::new(start).keeping(body.store, entities).sampled_every(sample_step))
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
        movement.warnings.iter().for_each(|warning| assets.warn(format!("{name}: {warning}")));
        Ok(movement)
    }

    /// The places of the tracks to replay.
    fn tracks(&self, movement: &Movement) -> Result<Vec<usize>, Problem> {
        let Some(ids) = &self.ids else { return Ok((0..movement.tracks.len()).collect()) };
        if ids.is_empty() {
            return Err(Problem::new("`ids` names no track", "list some, or leave `ids` out to replay all").at("ids"));
        }
        let known: BTreeMap<_, _> = movement.tracks.iter().map(|track| track.id()).zip(0..).collect();
        let place = |(item, TrackId(id)): (usize, &TrackId)| {
            known
                .get(id.as_str())
                .copied()
                .ok_or_else(|| Problem::unknown("track", id, known.keys()).under(&[&"ids", &item]))
        };
        let mut places = ids.iter().enumerate().map(place).collect::<Result<Vec<usize>, _>>()?;
        places.sort_unstable();
        places.dedup();
        Ok(places)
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
