//! What the host does for a cluster's servers, and for gateways.

use plugsync_workspace_model::{NodeId, Problem, WorkspaceId};

use super::{Host, Parting};
use crate::Outbox;
use crate::session::Connection;
use crate::session::frame::{Frame, Visit, quotable};
use crate::session::line::Line;
use crate::session::mail::Cx;

/// No driver names a connection so.
const FIRST_VISITOR: u64 = 1 << 63;

impl Host {
    pub(in crate::session) fn drain_server(&mut self, server: WorkspaceId, cx: &mut Cx<'_, '_>) -> Result<(), Problem> {
        self.registry.drain(server)?;
        self.publish(cx);
        Ok(())
    }

    /// Passes on the registry's news, and lets the servers go that have been drained.
    pub(super) fn publish(&mut self, cx: &mut Cx<'_, '_>) {
        for server in
            self.registry.drained().into_iter().filter(|it| *it != self.seating.host.workspace()).collect::<Vec<_>>()
        {
            let plan = self.plan.clone();
            let connections = Vec::from_iter(plan.nodes_of(server).filter_map(|node| self.seating.connection(node)));
            for member in self.members.iter_mut().filter(|(connection, _)| connections.contains(connection)) {
                cx.mail.send(&mut member.1.line, &Frame::Drained);
            }
            let parting = || Parting { why: "it has been drained".into(), is_orderly: true };
            connections.into_iter().for_each(|connection| self.part_with(connection, parting(), cx));
        }
        let mut news = Outbox::default();
        self.registry.publish(self.shared_time(cx.now), &mut news);
        // The guests get it first, since what this node sends may refer to it.
        for packet in news.packets() {
            let frame = Frame::post(packet.delivery, Some(NodeId::REGISTRY));
            self.member_at(packet.to)
                .into_iter()
                .for_each(|member| cx.mail.send_with(&mut member.line, &frame, packet.bytes));
        }
        let host = self.seating.host;
        for packet in news.packets().filter(|packet| packet.to == host) {
            self.drive_or_end(cx, |node, now, outbox, probe| {
                node.receive(now, NodeId::REGISTRY, packet.bytes, outbox, probe)
            });
        }
    }

    /// Treats a gateway's player as if it had a connection of its own.
    pub(super) fn hear_gateway(
        &mut self,
        visit: (Connection, u64),
        step: &Visit<'_>,
        content: &[u8],
        cx: &mut Cx<'_, '_>,
    ) {
        match (step, self.visitors.get(&visit).copied()) {
            (Visit::Opened, None) => {
                let mut line = Line::new(Connection(FIRST_VISITOR + self.visitors_so_far), cx.now);
                line.gateway = Some(visit);
                self.visitors_so_far += 1;
                self.open(line, cx);
            }
            (Visit::Bound(binding), Some(connection)) => self.bind(connection, *binding),
            (Visit::Message { .. }, Some(connection)) => self.hear(connection, content, cx),
            (Visit::Closed(why), Some(connection)) => self.part_with(connection, quotable(why).into(), cx),
            _ => {}
        }
    }

    pub(super) fn part_with_visitors(&mut self, gateway: Connection, cx: &mut Cx<'_, '_>) {
        let visitors = Vec::from_iter(self.visitors.range((gateway, 0)..=(gateway, u64::MAX)).map(|(_, it)| *it));
        visitors.into_iter().for_each(|visitor| self.part_with(visitor, "its gateway is gone".to_string().into(), cx));
    }
}
