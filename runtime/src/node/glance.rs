//! Looks at what a copy shows before and after an event, for a probe.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use plugsync_workspace_model::{Schema, Store, View};

/// Room for a glance at each connector. All nodes of a driver share it, which keeps it in the cache.
#[derive(Debug, Default)]
pub(crate) struct Glances(Vec<Option<Box<Glance>>>);

impl Glances {
    #[inline]
    pub(super) fn borrow(&mut self, sync: usize, schema: &Arc<Schema>) -> Box<Glance> {
        let fits =
            |it: &Glance| Arc::ptr_eq(it.before.schema(), schema) || it.before.schema().fields() == schema.fields();
        let kept = self.0.get_mut(sync).and_then(Option::take).filter(|glance| fits(glance));
        kept.unwrap_or_else(|| Box::new(Glance::new(schema)))
    }

    #[inline]
    pub(super) fn give_back(&mut self, sync: usize, glance: Box<Glance>) {
        if self.0.len() <= sync {
            self.0.resize_with(sync + 1, || None);
        }
        self.0[sync] = Some(glance);
    }
}

#[derive(Debug)]
pub(super) struct Glance {
    pub(super) rows: Vec<Range<usize>>,
    pub(super) before: View,
    pub(super) after: View,
}

impl Glance {
    #[cold]
    fn new(schema: &Arc<Schema>) -> Self {
        Self { rows: Vec::new(), before: View::new(Arc::clone(schema)), after: View::new(Arc::clone(schema)) }
    }

    /// Finds the entities again after an event that has moved or removed rows.
    pub(super) fn follow_rows(&mut self, store: &Store) {
        let (ids, mut survivors) = (self.before.ids(), Vec::new());
        self.rows.clear();
        store.locate(
            ids.len(),
            |place| ids[place],
            |run| {
                survivors.push(run.sources());
                self.rows.push(run.rows());
            },
        );
        self.after.copy_from(&self.before, &survivors);
        std::mem::swap(&mut self.before, &mut self.after);
    }

    /// Leaves the two views with the entities that both have, in one order.
    pub(super) fn align(&mut self) {
        if self.before.ids() == self.after.ids() {
            return;
        }
        let [before, after] = [&self.before, &self.after].map(|view| BTreeSet::from_iter(view.ids().iter().copied()));
        for view in [&mut self.before, &mut self.after] {
            let mut rows = Vec::from_iter((0..view.len()).map(|row| row..row + 1));
            rows.retain(|row| before.contains(&view.ids()[row.start]) && after.contains(&view.ids()[row.start]));
            rows.sort_unstable_by_key(|row| view.ids()[row.start]);
            rows.dedup_by_key(|row| view.ids()[row.start]);
            view.copy_from(&view.clone(), &rows);
        }
    }
}
