//! The trait of a metric, and the definition that describes its number.

use std::fmt::Debug;

use plugsync_workspace_model::Schema;

use crate::{Sight, Summary, Tally, Topic};

/// One number for each trial and connector: an item of an experiment's `metrics`.
///
/// A metric keeps no state. It feeds a [`Tally`] for each reader, and those are pooled for the connector.
#[typetag::serde]
pub trait Metric: Debug + Send + Sync {
    /// The metric's name and meaning, and how its tally becomes a number.
    fn definition(&self) -> Definition;

    /// Adds one sight's contribution to the tally. Sights are not reported during the warm-up, unless their own
    /// documentation says so.
    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally);
}

/// A metric's name and meaning.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Definition {
    /// Its name in tables and files: lower-case letters, digits and underscores.
    pub name: String,
    /// What sentences call it, such as `mean error`. By default that is its name.
    pub label: String,
    /// Its unit, for the axes of plots.
    pub unit: String,
    /// How the tally becomes one number.
    pub summary: Summary,
    /// One sentence that explains the metric.
    pub about: String,
    /// Whether lower or higher values are better, if either are.
    pub better: Option<Better>,
    /// Whether it is undefined for a type without a `Position` field.
    pub needs_position: bool,
    /// Whether it is undefined for a type without a `Rotation` or an `Angle` field.
    pub needs_orientation: bool,
    /// Whether it is undefined for a type without rules.
    pub needs_rules: bool,
    /// Whether it measures the size of an event that may never happen, such as a warp.
    pub sizes_mishaps: bool,
    /// The only topic of the sights that the metric is given. With `None`, it gets all but those that must be asked
    /// for.
    pub topic: Option<Topic>,
}

/// Whether lower or higher values of a metric are better.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Better {
    /// The metric is a cost or an error.
    Lower,
    /// The metric is a gain.
    Higher,
}

impl Better {
    /// Returns a value, or a change in a value, with its sign chosen so that lower is better.
    pub fn cost(self, value: f64) -> f64 {
        match self {
            Self::Lower => value,
            Self::Higher => -value,
        }
    }
}

impl Definition {
    /// A metric that applies to every type.
    pub fn new(name: &str, unit: &str, summary: Summary, about: &str) -> Self {
        Self {
            name: name.into(),
            label: name.replace('_', " "),
            unit: unit.into(),
            summary,
            about: about.into(),
            better: None,
            needs_position: false,
            needs_orientation: false,
            needs_rules: false,
            sizes_mishaps: false,
            topic: None,
        }
    }

    /// Whether a type has all that the metric needs.
    #[doc(hidden)]
    pub fn applies_to(&self, schema: &Schema) -> bool {
        (!self.needs_position || schema.position().is_some())
            && (!self.needs_orientation || schema.orientation().is_some())
            && (!self.needs_rules || schema.rules().is_some())
    }

    /// Sets the label: the plain words that sentences use for the metric.
    #[must_use]
    pub fn called(self, label: &str) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Sets which direction is better. Without a direction, no scheme wins on the metric and no change in it is a
    /// regression.
    #[must_use]
    pub fn better(self, side: Better) -> Self {
        Self { better: Some(side), ..self }
    }

    /// Gives the metric only the sights of one topic. That saves time, and is the only way to get the sights of
    /// [`Topic::OwnFrame`] and [`Topic::Lag`].
    #[must_use]
    pub fn only(self, topic: Topic) -> Self {
        Self { topic: Some(topic), ..self }
    }

    /// Marks the metric as the size of an event that may never happen. If the event never happens, a requirement treats
    /// the metric as zero.
    #[must_use]
    pub fn of_mishaps(self) -> Self {
        Self { sizes_mishaps: true, ..self }
    }

    /// Restricts the metric to types that have a position.
    #[must_use]
    pub fn of_positions(self) -> Self {
        Self { needs_position: true, ..self }
    }

    /// Restricts the metric to types that have rules.
    #[must_use]
    pub fn of_rules(self) -> Self {
        Self { needs_rules: true, ..self }
    }

    /// Restricts the metric to types that have an orientation.
    #[must_use]
    pub fn of_orientations(self) -> Self {
        Self { needs_orientation: true, ..self }
    }
}
