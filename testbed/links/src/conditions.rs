use std::ops::Range;
use std::sync::Arc;

use plugsync_workspace_model::{Fraction, NonNegative, PlugIn, Time};

use crate::bandwidth::Bandwidth;
use crate::bursts::BurstLoss;
use crate::delay::constant::Constant;
use crate::layer::NetworkLayer;
use crate::outage::Outage;
use crate::wander::Wander;
use crate::{Delay, RecordedOutages, stress};

const DEFAULT_QUEUE: Time = Time::from_ms(250.0);

/// The delay, loss and bandwidth of one direction between two nodes, after all the layers of a network are merged.
#[derive(Debug)]
pub struct Conditions {
    pub(crate) delay: PlugIn<dyn Delay>,
    /// The probability that a packet is lost independently of others. It is 0 if losses come in bursts.
    pub(crate) independent_loss: f64,
    pub(crate) bursts: Option<BurstLoss>,
    pub(crate) duplicate: f64,
    pub(crate) wander: Option<Wander>,
    pub(crate) bandwidth: Option<Bandwidth>,
    pub(crate) outages: Arc<[Outage]>,
    pub(crate) recorded_outages: Option<RecordedOutages>,
}

impl Conditions {
    /// Takes the layers of one direction, from the lowest to the topmost. In a stress trial, `stress` is the period that
    /// is measured.
    pub(crate) fn new(layers: &[&NetworkLayer], stress: Option<&Range<Time>>) -> Self {
        let time =
            |field: fn(&NetworkLayer) -> Option<NonNegative>| topmost(layers, field).map(|ms| Time::from_ms(ms.get()));
        let delay = topmost(layers, |layer| layer.delay.clone()).unwrap_or_else(no_delay);
        let stated = topmost(layers, |layer| layer.loss).map_or(0.0, Fraction::get);
        let loss = stated + (1.0 - stated) * delay.loss().clamp(0.0, 1.0);
        let bursts = time(|layer| layer.burst_ms).and_then(|mean| BurstLoss::new(loss, mean));
        let mut outages = topmost(layers, |layer| layer.outages.clone()).unwrap_or_default();
        if let Some((mean, measured)) = bursts.and(time(|layer| layer.burst_ms)).zip(stress) {
            outages = outages.iter().copied().chain(stress::outages(loss, mean, measured)).collect();
        }
        let recorded_outages = delay.outages();
        if let Some((recorded, measured)) = recorded_outages.as_ref().zip(stress) {
            outages = outages.iter().copied().chain([stress::longest(recorded.longest_s(), measured)]).collect();
        }
        let queue = time(|layer| layer.queue_ms).unwrap_or(DEFAULT_QUEUE);
        Self {
            delay,
            independent_loss: if bursts.is_some() { 0.0 } else { loss },
            bursts,
            duplicate: topmost(layers, |layer| layer.duplicate).map_or(0.0, Fraction::get),
            wander: time(|layer| layer.correlation_ms).and_then(Wander::new),
            bandwidth: topmost(layers, |layer| layer.bandwidth_kbps).and_then(|kbps| Bandwidth::new(kbps.get(), queue)),
            outages,
            recorded_outages,
        }
    }
}

pub(crate) fn no_delay() -> PlugIn<dyn Delay> {
    PlugIn::new(Box::new(Constant::ZERO))
}

fn topmost<T>(layers: &[&NetworkLayer], field: impl Fn(&NetworkLayer) -> Option<T>) -> Option<T> {
    layers.iter().rev().find_map(|layer| field(layer))
}
