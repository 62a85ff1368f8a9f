//! Takes what a copy shows before and after an event, which a probe compares to find warps.

use std::collections::BTreeMap;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use plugsync_cccm::{Event, Replica};
use plugsync_workspace_model::{DVec3, EntityId, EntitySetVersion, Schema, Store, Time, View, WorldSpace};

/// One reusable [`ShiftViews`] for each connector. All nodes of a driver share the pool, which keeps it in the CPU cache.
#[derive(Debug, Default)]
pub(crate) struct ShiftViewPool(Vec<Option<Box<ShiftViews>>>);

impl ShiftViewPool {
    #[inline]
    pub(crate) fn take(&mut self, sync: usize, schema: &Arc<Schema>) -> Box<ShiftViews> {
        let fits = |view: &View| Arc::ptr_eq(view.schema(), schema) || view.schema().fields() == schema.fields();
        let kept = self.0.get_mut(sync).and_then(Option::take).filter(|kept| fits(&kept.views[0]));
        kept.unwrap_or_else(|| ShiftViews::new(schema))
    }

    #[inline]
    pub(crate) fn put_back(&mut self, sync: usize, views: Box<ShiftViews>) {
        if self.0.len() <= sync {
            self.0.resize_with(sync + 1, || None);
        }
        self.0[sync] = Some(views);
    }
}

/// Where a read would show some entities just before and just after one event. The lists are equally long.
#[derive(Debug, Default)]
pub struct Shifts {
    /// The entities that are shown both before and after, and have not teleported.
    pub ids: Vec<EntityId>,
    /// Their positions before the event.
    pub before: Vec<DVec3>,
    /// Their positions after it.
    pub after: Vec<DVec3>,
}

/// The buffers for finding the [`Shifts`] of one event, for a type with a position.
#[derive(Debug)]
pub(crate) struct ShiftViews {
    shifts: Shifts,
    /// The teleport counts of `shifts.ids` before the event.
    teleports: Vec<u32>,
    /// The rows of the store that the event touches.
    rows: Vec<Range<usize>>,
    /// The version of the store's entity set that `rows` refers to.
    entity_set: EntitySetVersion,
    /// What a read would return before and after, unless the replica gives the positions alone.
    views: [View; 2],
}

impl ShiftViews {
    #[cold]
    fn new(schema: &Arc<Schema>) -> Box<Self> {
        Box::new(Self {
            shifts: Shifts::default(),
            teleports: Vec::new(),
            rows: Vec::new(),
            entity_set: EntitySetVersion::UNKNOWN,
            views: [(); 2].map(|()| View::new(Arc::clone(schema))),
        })
    }

    /// Takes what is shown just before `event`. Returns whether the event can change that.
    #[inline]
    pub(crate) fn take_before(&mut self, event: Event<'_>, replica: &dyn Replica, store: &Store, now: Time) -> bool {
        let schema = store.view().schema();
        self.rows.clear();
        if schema.rules().is_some() {
            self.rows.push(0..store.view().len());
        } else {
            replica.touches(event, store, &mut self.rows);
        }
        if self.rows.is_empty() {
            return false;
        } else if schema.parent().is_some() {
            show_all(replica, store, now, &mut self.views[0]);
            return true;
        } else if schema.rules().is_some() {
            show_rows(replica, store, &self.rows, now, &mut self.views[0]);
            return true;
        }
        self.entity_set = store.view().entity_set_version();
        self.shifts.ids.clear();
        self.teleports.clear();
        for run in &self.rows {
            self.shifts.ids.extend_from_slice(&store.view().ids()[run.clone()]);
            self.teleports.extend_from_slice(&store.view().teleports()[run.clone()]);
        }
        show_positions(replica, store, &self.rows, now, &mut self.views[0], &mut self.shifts.before);
        true
    }

    /// Takes what is shown just after the event.
    #[inline]
    pub(crate) fn take_after(&mut self, replica: &dyn Replica, store: &Store, now: Time) -> &Shifts {
        let schema = store.view().schema();
        // Under rules, a replica may show other entities than its store holds, and a parent carries its children. In
        // both cases all entities are compared.
        if schema.rules().is_some() || schema.parent().is_some() {
            show_all(replica, store, now, &mut self.views[1]);
            if schema.parent().is_some() {
                WorldSpace::resolve_pair(self.views.each_mut(), now);
            }
            self.match_views();
        } else {
            if !self.entity_set.matches(store.view().entity_set_version()) {
                self.relocate_rows(store);
            }
            show_positions(replica, store, &self.rows, now, &mut self.views[0], &mut self.shifts.after);
        }
        &self.shifts
    }

    /// Finds the entities again after an event that has moved rows. Drops those that are gone or have teleported.
    fn relocate_rows(&mut self, store: &Store) {
        let Shifts { ids, before, .. } = &mut self.shifts;
        self.rows.clear();
        let mut kept = 0;
        for index in 0..ids.len() {
            let has_not_teleported = |row: &usize| store.view().teleports()[*row] == self.teleports[index];
            let Some(row) = store.row(ids[index]).filter(has_not_teleported) else { continue };
            (ids[kept], before[kept]) = (ids[index], before[index]);
            kept += 1;
            match self.rows.last_mut() {
                Some(run) if run.end == row => run.end += 1,
                _ => self.rows.push(row..row + 1),
            }
        }
        ids.truncate(kept);
        before.truncate(kept);
    }

    /// Fills `shifts` from two whole views, which may hold different entities.
    fn match_views(&mut self) {
        let (Shifts { ids, before, after }, [earlier, later]) = (&mut self.shifts, &self.views);
        ids.clear();
        before.clear();
        after.clear();
        let mut add = |earlier_row: usize, later_row: usize| {
            if earlier.teleports()[earlier_row] == later.teleports()[later_row] {
                ids.push(later.ids()[later_row]);
                before.push(earlier.positions()[earlier_row]);
                after.push(later.positions()[later_row]);
            }
        };
        if earlier.ids() == later.ids() {
            for row in 0..later.len() {
                add(row, row);
            }
            return;
        }
        let [earlier_rows, later_rows] = [earlier, later].map(|view| BTreeMap::from_iter(view.ids().iter().zip(0..)));
        for (id, earlier_row) in earlier_rows {
            if let Some(later_row) = later_rows.get(id) {
                add(earlier_row, *later_row);
            }
        }
    }
}

fn show_rows(replica: &dyn Replica, store: &Store, rows: &[Range<usize>], now: Time, view: &mut View) {
    view.copy_from(store.view(), rows);
    replica.show(now, store, rows, view);
}

fn show_all(replica: &dyn Replica, store: &Store, now: Time, view: &mut View) {
    view.copy_from(store.view(), slice::from_ref(&(0..store.view().len())));
    replica.show_all(now, store, view);
}

/// Replaces `positions` with those that a read would give `rows`.
#[inline]
fn show_positions(
    replica: &dyn Replica,
    store: &Store,
    rows: &[Range<usize>],
    now: Time,
    scratch: &mut View,
    positions: &mut Vec<DVec3>,
) {
    positions.clear();
    if !replica.show_positions(now, store, rows, positions) {
        show_rows(replica, store, rows, now, scratch);
        positions.extend_from_slice(scratch.positions());
    }
}
