//! A gateway's side. It takes players' connections, checks what comes in, and carries them all over its own to the host.

use std::collections::BTreeMap;

use plugsync_cccm::Delivery;

use super::allowance::Allowance;
use super::frame::{Frame, HELLO_BYTES, Visit};
use super::line::Line;
use super::mail::Cx;
use super::{Connection, Input, Limits, Output};

#[derive(Default)]
pub(super) struct Door {
    visitors: BTreeMap<Connection, Allowance>,
}

impl Door {
    /// Handles what happens on a player's connection.
    pub(super) fn hear_visitor(&mut self, input: Input<'_>, host: Connection, cx: &mut Cx<'_, '_>) {
        match input {
            Input::Opened(visitor) => {
                self.visitors.insert(
                    visitor,
                    Allowance::new(Limits { message_bytes: HELLO_BYTES, ..Limits::default() }, cx.now),
                );
                cx.mail.send_visit((host, visitor.0), Visit::Opened, &[]);
            }
            Input::Bound(visitor, binding) => cx.mail.send_visit((host, visitor.0), Visit::Bound(binding), &[]),
            Input::Message(visitor, bytes) => {
                let Some(allowance) = self.visitors.get_mut(&visitor) else { return };
                match allowance.spend(bytes.len(), cx.now).and_then(|()| delivery_of(bytes)) {
                    Ok(how) => {
                        let step = Visit::Message { is_reliable: how == Delivery::Reliable };
                        cx.mail.send_visit((host, visitor.0), step, bytes);
                    }
                    Err(why) => {
                        cx.mail.say_bye(Line::new(visitor, cx.now), false, &why);
                        self.hear_visitor(Input::Closed(visitor, &format!("its gateway says that {why}")), host, cx);
                    }
                }
            }
            Input::Closed(visitor, why) if self.visitors.remove(&visitor).is_some() => {
                cx.mail.send_visit((host, visitor.0), Visit::Closed(why), &[]);
            }
            _ => {}
        }
    }

    /// Handles what the host says of one.
    pub(super) fn hear_host(&mut self, visitor: Connection, step: &Visit<'_>, content: &[u8], cx: &mut Cx<'_, '_>) {
        let Some(allowance) = self.visitors.get_mut(&visitor) else { return };
        match *step {
            Visit::Message { is_reliable } => {
                cx.mail.forward(visitor, if is_reliable { Delivery::Reliable } else { Delivery::Datagram }, content);
            }
            Visit::Allow { message_bytes, messages_per_s, bytes_per_s } => {
                allowance.limits = Limits { message_bytes, messages_per_s, bytes_per_s, ..allowance.limits };
                cx.mail.push(Output::Allow(visitor, message_bytes));
            }
            Visit::Closed(_) => {
                self.visitors.remove(&visitor);
                cx.mail.push(Output::Close(visitor));
            }
            Visit::Opened | Visit::Bound(_) => {}
        }
    }

    pub(super) fn close(&mut self, is_orderly: bool, cx: &mut Cx<'_, '_>) {
        for visitor in std::mem::take(&mut self.visitors).into_keys() {
            cx.mail.say_bye(Line::new(visitor, cx.now), is_orderly, "the gateway has stopped");
        }
    }
}

/// How a frame travels, if it is one that a player may send.
fn delivery_of(bytes: &[u8]) -> Result<Delivery, String> {
    use Frame::{Bye, Echo, Fragment, Hello, Ping, Post, Progress, Proof, Ready, Report};
    match Frame::open(bytes).map_err(|malformed| format!("it sent {}", malformed.0))?.0 {
        frame @ (Hello { .. } | Bye { .. } | Ready | Post { .. } | Report { .. } | Ping { .. } | Echo(_)) => {
            Ok(frame.delivery())
        }
        Fragment { .. } | Progress | Proof => Ok(Delivery::Reliable),
        _ => Err("it sent a message that no player may send".into()),
    }
}
