//! A gateway accepts players' connections, checks what they send, and tunnels them over its own connection to the host.

use std::collections::BTreeMap;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::Malformed;

use crate::session::events::{Connection, Input, Output};
use crate::session::frame::{Frame, HELLO_BYTES, PacketReader, TunnelEvent};
use crate::session::options::Limits;
use crate::session::output_queue::InputContext;
use crate::session::peer_connection::{PeerConnection, Tunnel};
use crate::session::rate_limiter::RateLimiter;

pub(super) struct Gateway {
    host: Connection,
    players: BTreeMap<Connection, RateLimiter>,
}

impl Gateway {
    pub(super) fn new(host: Connection) -> Self {
        Self { host, players: BTreeMap::new() }
    }

    /// Handles an input on a player's connection.
    pub(super) fn handle_player_input(&mut self, input: Input<'_>, cx: &mut InputContext<'_, '_>) {
        let carrier = self.host;
        let tunnel = |player: Connection| Tunnel { carrier, id: player.0 };
        match input {
            Input::Opened(player) => {
                let limits = Limits { message_bytes: HELLO_BYTES, ..Limits::default() };
                self.players.insert(player, RateLimiter::new(limits, cx.now));
                cx.out.send_in_tunnel(tunnel(player), TunnelEvent::Opened, &[]);
            }
            Input::Bound(player, binding) => cx.out.send_in_tunnel(tunnel(player), TunnelEvent::Bound(binding), &[]),
            Input::Message(player, bytes) => {
                let Some(limiter) = self.players.get_mut(&player) else { return };
                match limiter
                    .spend(bytes.len(), cx.now)
                    .and_then(|()| delivery_of(bytes).map_err(|it| format!("it sent {}", it.0)))
                {
                    Ok(delivery) => {
                        let event = TunnelEvent::Message { is_reliable: delivery == Delivery::Reliable };
                        cx.out.send_in_tunnel(tunnel(player), event, bytes);
                    }
                    Err(why) => {
                        cx.out.close(PeerConnection::new(player, cx.now), false, &why);
                        self.handle_player_input(Input::Closed(player, &format!("its gateway says that {why}")), cx);
                    }
                }
            }
            Input::Closed(player, why) if self.players.remove(&player).is_some() => {
                cx.out.send_in_tunnel(tunnel(player), TunnelEvent::Closed(why), &[]);
            }
            _ => {}
        }
    }

    /// Handles what the host says about a player's connection.
    pub(super) fn handle_host_event(
        &mut self,
        player: Connection,
        event: &TunnelEvent<'_>,
        payload: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) {
        let Some(limiter) = self.players.get_mut(&player) else { return };
        match *event {
            TunnelEvent::Message { .. } => cx.out.forward(player, event.delivery(), payload),
            TunnelEvent::Allow { message_bytes, messages_per_s, bytes_per_s } => {
                limiter.limits = Limits { message_bytes, messages_per_s, bytes_per_s, ..limiter.limits };
                cx.out.push(Output::Allow(player, message_bytes));
            }
            TunnelEvent::Closed(_) => {
                self.players.remove(&player);
                cx.out.push(Output::Close(player));
            }
            TunnelEvent::Opened | TunnelEvent::Bound(_) => {}
        }
    }

    pub(super) fn close(self, is_orderly: bool, cx: &mut InputContext<'_, '_>) {
        for player in self.players.into_keys() {
            cx.out.close(PeerConnection::new(player, cx.now), is_orderly, "the gateway has stopped");
        }
    }
}

/// How a packet travels, if it has only frames that a player may send.
fn delivery_of(bytes: &[u8]) -> Result<Delivery, Malformed> {
    use Frame::{Bye, Data, Feedback, Fragment, Hello, Message, Ping, Proof, Ready, Report};
    let mut packet = PacketReader::new(bytes)?;
    while let Some((frame, _)) = packet.next_frame()? {
        match frame {
            Hello { .. } | Proof | Ready | Bye { .. } | Report { .. } => {}
            Data { .. } | Message { .. } | Fragment { .. } | Ping { .. } | Feedback(_) => {}
            _ => return Err(Malformed("a message that no player may send")),
        }
    }
    Ok(packet.delivery())
}
