//! Buffers for what a copy shows before and after an event, which a probe compares to find warps.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use plugsync_workspace_model::{Schema, Store, View};

/// One reusable [`ShiftViews`] for each connector. All nodes of a driver share the pool, which keeps it in the CPU cache.
#[derive(Debug, Default)]
pub(crate) struct ShiftViewPool(Vec<Option<Box<ShiftViews>>>);

impl ShiftViewPool {
    #[inline]
    pub(crate) fn take(&mut self, sync: usize, schema: &Arc<Schema>) -> Box<ShiftViews> {
        let fits =
            |it: &ShiftViews| Arc::ptr_eq(it.before.schema(), schema) || it.before.schema().fields() == schema.fields();
        let kept = self.0.get_mut(sync).and_then(Option::take).filter(|views| fits(views));
        kept.unwrap_or_else(|| Box::new(ShiftViews::new(schema)))
    }

    #[inline]
    pub(crate) fn put_back(&mut self, sync: usize, views: Box<ShiftViews>) {
        if self.0.len() <= sync {
            self.0.resize_with(sync + 1, || None);
        }
        self.0[sync] = Some(views);
    }
}

/// What a read would return before and after one event.
#[derive(Debug)]
pub(crate) struct ShiftViews {
    /// The rows of the store that the event touches.
    pub(crate) rows: Vec<Range<usize>>,
    pub(crate) before: View,
    pub(crate) after: View,
}

impl ShiftViews {
    #[cold]
    fn new(schema: &Arc<Schema>) -> Self {
        Self { rows: Vec::new(), before: View::new(Arc::clone(schema)), after: View::new(Arc::clone(schema)) }
    }

    /// Finds the entities of `before` again after an event that has moved or removed rows, and drops those that are gone.
    pub(crate) fn relocate_rows(&mut self, store: &Store) {
        let (ids, mut survivors) = (self.before.ids(), Vec::new());
        self.rows.clear();
        store.locate(
            ids.len(),
            |index| ids[index],
            |run| {
                survivors.push(run.sources());
                self.rows.push(run.rows());
            },
        );
        self.after.copy_from(&self.before, &survivors);
        std::mem::swap(&mut self.before, &mut self.after);
    }

    /// Leaves each view with only the entities that both have, in the same order.
    pub(crate) fn keep_common_entities(&mut self) {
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
