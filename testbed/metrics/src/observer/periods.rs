//! Measures one workspace of a running game, one period at a time.

use std::mem;
use std::ops::Range;

use plugsync_workspace_model::{Time, WorkspaceId};

use super::tallies::Period;
use super::{ConnectorObserver, Observer};

impl Observer<'_> {
    /// Takes a workspace's tallies for `span`, which must last from the previous call until now.
    ///
    /// The tallies that are taken no longer count in [`finish`](Self::finish).
    pub fn take_period(&mut self, workspace: WorkspaceId, span: Range<Time>) -> Period {
        let (now, mut tally_sets) = (span.end, Vec::new());
        for index in 0..self.readers.len() {
            let (reader, mut cx) = self.reader_at(index, now);
            if reader.workspace == workspace && !reader.has_left {
                // Split an ongoing wait between the periods. Otherwise a wait that never ends would never be counted.
                reader.catch_up(&mut cx);
                tally_sets.push((reader.id.connector, reader.take_tallies(cx.metric_set)));
            }
        }
        let seconds = (now - span.start.max(self.warmup)).secs().max(0.0);
        for (index, ConnectorObserver { metric_set, servers, server, replicas, .. }) in
            self.connectors.iter_mut().enumerate()
        {
            if workspace.index == *servers {
                server.exposure.authority_seconds = seconds;
                tally_sets.push((index, mem::replace(server, metric_set.new_tallies())));
            } else if let Some(replica) = replicas.get_mut(&workspace) {
                replica.tallies.exposure.replica_seconds = seconds;
                tally_sets.push((index, mem::replace(&mut replica.tallies, metric_set.new_tallies())));
            }
        }
        Period { tally_sets }
    }

    /// Each metric's value on a sync connector, pooled over `periods`, or `None` where it is undefined.
    pub fn measure<'p>(&self, connector: usize, periods: impl IntoIterator<Item = &'p Period>) -> Vec<Option<f64>> {
        let tally_sets =
            periods.into_iter().flat_map(|period| &period.tally_sets).filter(|(index, _)| *index == connector);
        self.connectors[connector].metric_set.pool(tally_sets.map(|(_, tallies)| tallies))
    }
}
