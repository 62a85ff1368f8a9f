//! Measures one workspace of a game that goes on, a period at a time.

use std::mem;
use std::ops::Range;

use plugsync_workspace_model::{Time, WorkspaceId};

use super::ledger::Ledger;
use super::{Connector, Observer};

/// What one workspace met in some span of time.
pub struct Period {
    /// Those of its readers and its node, each with the place of its connector.
    ledgers: Vec<(usize, Ledger)>,
}

impl Observer<'_> {
    /// Takes what a workspace has met in `span`, which lasts from the last such call until now.
    ///
    /// What is taken no longer counts in [`finish`](Self::finish).
    pub fn take_period(&mut self, workspace: WorkspaceId, span: Range<Time>) -> Period {
        let (now, mut ledgers) = (span.end, Vec::new());
        for seat in self.seats.iter_mut().filter(|seat| seat.workspace == workspace) {
            let (meters, is_stalled) = (&self.connectors[seat.id.connector].meters, seat.stalled.is_some());
            // A wait that goes on is split between the periods, or one without end would never show.
            seat.end_stall(now, self.warmup, meters);
            seat.expose(now, self.warmup);
            seat.stalled = is_stalled.then_some(now);
            seat.reader.last_frame = seat.reader.last_frame.and(Some(now));
            ledgers.push((seat.id.connector, mem::replace(&mut seat.ledger, meters.ledger())));
        }
        let seconds = (now - span.start.max(self.warmup)).secs().max(0.0);
        for (place, Connector { meters, servers, server, replicas, .. }) in self.connectors.iter_mut().enumerate() {
            if workspace.index == *servers {
                server.exposure.authority_seconds = seconds;
                ledgers.push((place, mem::replace(server, meters.ledger())));
            } else if let Some(replica) = replicas.get_mut(&workspace) {
                replica.exposure.replica_seconds = seconds;
                ledgers.push((place, mem::replace(replica, meters.ledger())));
            }
        }
        Period { ledgers }
    }

    /// Each metric's value on a sync connector over some periods, or `None` where it is undefined.
    pub fn measure<'p>(&self, connector: usize, periods: impl IntoIterator<Item = &'p Period>) -> Vec<Option<f64>> {
        let ledgers = periods.into_iter().flat_map(|period| &period.ledgers).filter(|(place, _)| *place == connector);
        self.connectors[connector].meters.pool(ledgers.map(|(_, ledger)| ledger))
    }
}
