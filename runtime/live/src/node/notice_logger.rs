//! Logs what happens in a session.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use plugsync_runtime::{Connection, Notice, Session};
use tracing::{debug, info, warn};

#[derive(Default)]
pub(super) struct NoticeLogger {
    addresses: BTreeMap<Connection, SocketAddr>,
}

impl NoticeLogger {
    pub(super) fn on_opened(&mut self, connection: Connection, address: SocketAddr, session: &Session) {
        debug!("connected with {address}");
        if session.is_host() {
            self.addresses.insert(connection, address);
        }
    }

    pub(super) fn log(&mut self, notice: &Notice, session: &Session) {
        let Some((_, plan)) = session.seat() else { return };
        // A client is notified of every player too, but that is only noise in its log.
        let log_player = |text: String| if session.is_host() { info!("{text}") } else { debug!("{text}") };
        match notice {
            Notice::Seated(node) => debug!("seated as {}", plan.node_name(*node)),
            Notice::Started(node) => info!("running {} of `{}`", plan.node_name(*node), plan.architecture().name),
            Notice::PlayerJoined(player) => log_player(format!("{} joined", plan.workspace_name(*player))),
            Notice::PlayerLeft(player) => log_player(format!("{} left", plan.workspace_name(*player))),
            Notice::Parted { connection, node, why, is_orderly, .. } => {
                let address = self.addresses.remove(connection).map_or(String::new(), |it| format!(" at {it}"));
                match node {
                    _ if *is_orderly => debug!("closed the connection{address}: {why}"),
                    Some(node) => warn!("dropped {}{address}: {why}", plan.node_name(*node)),
                    None => warn!("refused a client{address}: {why}"),
                }
            }
            Notice::Relaying { from, to } => {
                let (from, to) = (plan.node_name(*from), plan.node_name(*to));
                warn!(
                    "{from} cannot reach {to}, so this server relays between them; check that one's `--listen` and firewall"
                );
            }
            Notice::Flagged(what) => warn!("audit: {what}"),
            Notice::Evolved => {
                let modules =
                    plan.architecture().syncs.iter().map(|sync| {
                        format!("{} has {} every {} ms", sync.terms.name, sync.cccm, sync.terms.interval.ms())
                    });
                info!("the game has changed; {}", Vec::from_iter(modules).join(", "));
            }
            _ => {}
        }
    }
}
