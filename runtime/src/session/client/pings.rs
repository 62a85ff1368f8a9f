//! Whom a player pings. In a large crowd its gateway answers most pings, so that the host's load does not grow with the crowd.

use plugsync_workspace_model::Time;

use crate::session::events::Connection;
use crate::session::frame::GATEWAY_TUNNEL;
use crate::session::output_queue::OutputQueue;
use crate::session::peer_connection::{Heartbeat, PeerConnection, Tunnel};

pub(super) struct HostPings {
    /// When the host was last pinged, and when the last ping that it has answered was sent.
    sent: Time,
    answered: Time,
    /// The pause between pings that it has asked for.
    pause: Time,
}

impl Default for HostPings {
    fn default() -> Self {
        Self { sent: Time::MIN, answered: Time::MIN, pause: Time::ZERO }
    }
}

impl HostPings {
    pub(super) fn on_sent(&mut self, now: Time) {
        self.sent = now;
    }

    pub(super) fn on_pong(&mut self, asked: Time, pause: Time) {
        (self.answered, self.pause) = (self.answered.max(asked), pause);
    }

    /// Whether a ping that is due may go to the gateway. The host needs feedback on whatever it has sent: `last_read`
    /// is when a reliable packet last came from it. `usual` is the pause between any two pings.
    pub(super) fn may_spare_host(&self, host: &PeerConnection, last_read: Time, usual: Time, now: Time) -> bool {
        // A lost pong may have asked for a shorter pause.
        let knows_pause = self.answered >= self.sent;
        knows_pause
            && self.pause > usual
            && now < self.answered + self.pause
            && last_read < self.answered
            && host.is_idle(now)
    }
}

/// Sends a ping or a pong between a player and its gateway. No figures are kept of those.
pub(super) fn send_in_gateway_tunnel(heartbeat: Heartbeat, carrier: Connection, out: &mut OutputQueue) {
    let mut peer = PeerConnection::new(carrier, out.now);
    (peer.tunnel, peer.heartbeat) = (Some(Tunnel { carrier, id: GATEWAY_TUNNEL }), Some((heartbeat, out.now)));
    out.send_heartbeat_if_due(&mut peer);
}
