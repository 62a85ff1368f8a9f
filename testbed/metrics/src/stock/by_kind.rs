//! How a game feels, for one kind of entity. These metrics are measured only if an experiment lists them.

use plugsync_workspace_model::{Count, Entity, FieldKind};
use serde::{Deserialize, Serialize};

use crate::{Better, Definition, Frame, Metric, Sight, Summary, Tally, Topic};

/// An entity stands still in a frame if its step is less than this share of how far the step is off.
const STILL: f64 = 0.1;
/// A true step below this share of the warp threshold is too small to see, so the entity counts as at rest.
const AT_REST: f64 = 0.001;

/// Whether an entity's `Enum` field called `kind` has this choice. Every entity is of the empty kind.
fn is_of_kind(entity: Entity<'_>, kind: &str) -> bool {
    let schema = entity.schema();
    let choice = || {
        let field = schema.field("kind")?;
        let FieldKind::Enum(choices) = &schema.fields()[field.0].kind else { return None };
        choices.get(entity.choice(field) as usize)
    };
    kind.is_empty() || choice().is_some_and(|choice| choice == kind)
}

/// The indices in a frame's lists of the entities of a kind.
fn indices<'a>(frame: &Frame<'a>, kind: &'a str) -> impl Iterator<Item = usize> {
    frame.entities().enumerate().filter(move |(_, (_, truth))| is_of_kind(*truth, kind)).map(|(index, _)| index)
}

/// For example `ball_reaction_ms`, which is called "reaction time (Ball)".
fn definition(kind: &str, (name, label): (&str, &str), (unit, summary): (&str, Summary), about: &str) -> Definition {
    let prefix = String::from_iter(kind.to_lowercase().chars().map(|it| if it.is_alphanumeric() { it } else { '_' }));
    let (name, label) = match kind {
        "" => (name.into(), label.into()),
        _ => (format!("{prefix}_{name}"), format!("{label} ({kind})")),
    };
    Definition::new(&name, unit, summary, about).called(&label).of_positions()
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ReactionMs {
    pub(super) kind: String,
    /// The percentile to report. Without one, the metric is the median, since a reaction that is never shown has no time
    /// to put in a mean.
    pub(super) percentile: Option<Count<99>>,
}

#[typetag::serde]
impl Metric for ReactionMs {
    fn definition(&self) -> Definition {
        let about =
            "From an input that changes an entity's velocity abruptly, as a kick does, until its player sees that.";
        let percentile = self.percentile.map(Count::get);
        let name = percentile.map_or("reaction_ms".into(), |percentile| format!("reaction_p{percentile}_ms"));
        let summary = Summary::Quantile(f64::from(percentile.unwrap_or(50)) / 100.0);
        definition(&self.kind, (&name, "reaction time"), ("ms", summary), about)
            .better(Better::Lower)
            .only(Topic::Reaction)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Reaction { entity, delay } = sight
            && is_of_kind(*entity, &self.kind)
        {
            tally.add(delay.ms());
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MovingFrames {
    pub(super) kind: String,
}

#[typetag::serde]
impl Metric for MovingFrames {
    fn definition(&self) -> Definition {
        let about = "The share of frames in which a moving entity is shown to move.";
        let names = ("moving_frames", "share of frames with movement");
        definition(&self.kind, names, ("share", Summary::Mean), about).better(Better::Higher).only(Topic::Frame)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        match sight {
            Sight::Frame(frame) => {
                for index in indices(frame, &self.kind) {
                    let (step, slip) = (frame.steps[index], frame.slips_squared[index].sqrt());
                    if step.max(slip) > AT_REST * frame.warp_threshold {
                        tally.add(f64::from(step >= STILL * slip));
                    }
                }
            }
            // A freeze does not say which of its entities moved, so all count.
            Sight::Freeze(freeze) if freeze.slips_squared > 0.0 => {
                tally.add_total(0.0, freeze.frames as usize * freeze.entities)
            }
            _ => {}
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct JumpsPerMinute {
    pub(super) kind: String,
}

#[typetag::serde]
impl Metric for JumpsPerMinute {
    fn definition(&self) -> Definition {
        let about =
            "Visible jumps a minute, for each entity: frames whose step is off by more than the warp threshold.";
        let names = ("jumps_per_minute", "rate of visible jumps");
        definition(&self.kind, names, ("per minute", Summary::Mean), about).better(Better::Lower).only(Topic::Frame)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        let Sight::Frame(frame) = sight else { return };
        // Each microsecond that an entity is on the screen is one sample, so that the mean is a rate.
        let microseconds = (frame.elapsed.nanos() / 1000) as usize;
        for index in indices(frame, &self.kind) {
            let has_jumped = frame.slips_squared[index] > frame.warp_threshold * frame.warp_threshold;
            tally.add_total(f64::from(has_jumped) * 60e6, microseconds);
        }
    }
}
