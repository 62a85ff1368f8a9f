use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use quinn::congestion::{Controller, ControllerFactory, CubicConfig};
use quinn_proto::RttEstimator;

use super::limits::MIN_CONGESTION_WINDOW;

/// CUBIC with a floor under its window.
///
/// A game sends at its own pace. Plain CUBIC mistakes random loss for congestion, and would shrink the window until
/// datagrams queue. Above the floor, which only bulk transfers reach, the controller still yields to other traffic.
pub(super) struct FlooredCubic;

struct FlooredController(Box<dyn Controller>);

impl ControllerFactory for FlooredCubic {
    fn build(self: Arc<Self>, now: Instant, current_mtu: u16) -> Box<dyn Controller> {
        let mut cubic = CubicConfig::default();
        cubic.initial_window(MIN_CONGESTION_WINDOW);
        Box::new(FlooredController(Arc::new(cubic).build(now, current_mtu)))
    }
}

impl Controller for FlooredController {
    fn window(&self) -> u64 {
        self.0.window().max(MIN_CONGESTION_WINDOW)
    }

    fn initial_window(&self) -> u64 {
        self.0.initial_window()
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet_number: u64) {
        self.0.on_sent(now, bytes, last_packet_number);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.0.on_ack(now, sent, bytes, app_limited, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, app_limited: bool, largest_acked: Option<u64>) {
        self.0.on_end_acks(now, in_flight, app_limited, largest_acked);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, is_persistent: bool, lost_bytes: u64) {
        self.0.on_congestion_event(now, sent, is_persistent, lost_bytes);
    }

    fn on_mtu_update(&mut self, new_mtu: u16) {
        self.0.on_mtu_update(new_mtu);
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self(self.0.clone_box()))
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
