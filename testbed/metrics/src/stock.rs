//! The metrics that come with plugsync.

mod animation;
mod by_kind;
mod cost;
mod fidelity;
mod lateness;
mod orientation;
mod outcomes;
mod persistence;
mod progress;
mod scale;
mod warping;
mod wire;
mod work;

use plugsync_workspace_model::PlugIn;

use crate::Metric;

const DISTANCE: &str = "world units";
const RATE: &str = "per second";

/// The metrics of one kind of entity, which is a choice of the `Enum` field called `kind`.
pub fn metrics_of_kind(kind: &str) -> Vec<PlugIn<dyn Metric>> {
    let metrics: [Box<dyn Metric>; _] = [
        Box::new(by_kind::ReactionMs { kind: kind.into(), percentile: None }),
        Box::new(by_kind::MovingFrames { kind: kind.into() }),
        Box::new(by_kind::JumpsPerMinute { kind: kind.into() }),
    ];
    metrics.into_iter().map(PlugIn::new).collect()
}

/// The metrics that every run measures, in the order of the tables. The paper's four come first.
pub fn stock_metrics() -> Vec<PlugIn<dyn Metric>> {
    let metrics: [Box<dyn Metric>; _] = [
        Box::new(fidelity::Fidelity {}),
        Box::new(warping::WarpsHz {}),
        Box::new(warping::WarpMagnitude {}),
        Box::new(animation::AnimationRate {}),
        Box::new(fidelity::FidelityP95 {}),
        Box::new(animation::AnimationHz {}),
        Box::new(animation::Stutter {}),
        Box::new(animation::JumpsHz {}),
        Box::new(warping::OwnWarpsHz {}),
        Box::new(warping::OwnWarpMagnitude {}),
        Box::new(orientation::AngleError {}),
        Box::new(fidelity::Missing {}),
        Box::new(progress::StalestMs {}),
        Box::new(progress::Unanswered {}),
        Box::new(progress::Disconnects {}),
        Box::new(cost::FeedbackMs {}),
        Box::new(wire::WireBytesPerS {}),
        Box::new(wire::PacketsPerS {}),
        Box::new(wire::LinkOverflow {}),
        Box::new(wire::DeferredUpdates {}),
        Box::new(cost::BytesPerS {}),
        Box::new(cost::UpdatesPerS {}),
        Box::new(cost::StallMs {}),
        Box::new(outcomes::Disagreement {}),
        Box::new(outcomes::Success {}),
        Box::new(outcomes::Refused {}),
        Box::new(outcomes::Violations {}),
        Box::new(work::RollbacksHz {}),
        Box::new(work::RollbackTicks {}),
        Box::new(work::ServerEvaluationsHz {}),
        Box::new(work::ClientEvaluationsHz {}),
    ];
    metrics.into_iter().map(PlugIn::new).collect()
}
