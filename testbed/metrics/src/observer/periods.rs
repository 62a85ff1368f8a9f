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
        for place in 0..self.readers.len() {
            let (reader, mut cx) = self.reader_at(place, now);
            if reader.workspace == workspace && !reader.has_left {
                // A wait that goes on is split between the periods, or one without end would never show.
                reader.catch_up(&mut cx);
                ledgers.push((reader.id.connector, reader.take_ledger(cx.meters)));
            }
        }
        let seconds = (now - span.start.max(self.warmup)).secs().max(0.0);
        for (place, Connector { meters, servers, server, replicas, .. }) in self.connectors.iter_mut().enumerate() {
            if workspace.index == *servers {
                server.exposure.authority_seconds = seconds;
                ledgers.push((place, mem::replace(server, meters.ledger())));
            } else if let Some(replica) = replicas.get_mut(&workspace) {
                replica.ledger.exposure.replica_seconds = seconds;
                ledgers.push((place, mem::replace(&mut replica.ledger, meters.ledger())));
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
