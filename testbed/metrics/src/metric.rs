use std::fmt::Debug;

use plugsync_workspace_model::Schema;

use crate::{Sight, Summary, Tally, Topic};

/// One number for each trial and connector: an item of an experiment's `metrics`.
///
/// A metric keeps no state. It feeds a [`Tally`] for each reader, and those are pooled for the connector.
#[typetag::serde]
pub trait Metric: Debug + Send + Sync {
    /// What the number is.
    fn definition(&self) -> Definition;

    /// Adds what one sight contributes. Nothing is seen during the warm-up.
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
    /// What it tells, in a sentence.
    pub about: String,
    /// Which way is better, if either is.
    pub better: Option<Better>,
    /// Whether it is undefined for a type without a `Position` field.
    pub needs_position: bool,
    /// Whether it is undefined for a type without a `Rotation` or an `Angle` field.
    pub needs_orientation: bool,
    /// Whether it is undefined for a type without rules.
    pub needs_rules: bool,
    /// Whether it is the size of something that may never happen, such as a warp.
    pub sizes_mishaps: bool,
    /// The only kind of sight that it is shown, if not all.
    pub topic: Option<Topic>,
}

/// The side of a metric that users want.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Better {
    /// It is a cost or an error.
    Lower,
    /// It is a gain.
    Higher,
}

impl Better {
    /// A value, or a change in one, with the sign that makes lower better.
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

    /// The same metric, with plain words for sentences to call it by.
    #[must_use]
    pub fn called(self, label: &str) -> Self {
        Self { label: label.into(), ..self }
    }

    /// The same metric, with a better side. Without one, no scheme wins by it and no change in it is a regression.
    #[must_use]
    pub fn better(self, side: Better) -> Self {
        Self { better: Some(side), ..self }
    }

    /// The same metric, shown only the sights of one topic. That saves time, and is how to get those that are on request.
    #[must_use]
    pub fn only(self, topic: Topic) -> Self {
        Self { topic: Some(topic), ..self }
    }

    /// The same metric, as the size of something that may never happen. If it never does, a requirement counts zero.
    #[must_use]
    pub fn of_mishaps(self) -> Self {
        Self { sizes_mishaps: true, ..self }
    }

    /// The same metric, but only for types that have a position.
    #[must_use]
    pub fn of_positions(self) -> Self {
        Self { needs_position: true, ..self }
    }

    /// The same metric, but only for types that have rules.
    #[must_use]
    pub fn of_rules(self) -> Self {
        Self { needs_rules: true, ..self }
    }

    /// The same metric, but only for types that have an orientation.
    #[must_use]
    pub fn of_orientations(self) -> Self {
        Self { needs_orientation: true, ..self }
    }
}
