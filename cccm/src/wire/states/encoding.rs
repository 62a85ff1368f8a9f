//! Writes a batch.

use std::mem;

use plugsync_workspace_model::{Column, States, Time, View};

use super::numbers::NumberCoding;
use super::range_coder::RangeEncoder;
use super::residuals::ResidualModels;
use super::selection::BatchLayout;
use super::{Baselines, History, Presence, Selection, StateCodec};
use crate::wire::Message;

impl Message {
    /// Adds every field of some rows, exactly. Write times are left out if `written` is empty.
    pub(super) fn put_whole(&mut self, view: &View, written: &[Vec<Time>], rows: &[usize], now: Time) -> &mut Self {
        self.put_ids(view.ids(), rows);
        self.put(&BatchLayout::Whole).put_teleports(rows.iter().map(|row| Some(view.teleports()[*row])));
        let mut previous = None;
        for &field in view.schema().wire_order() {
            if let Some(times) = written.get(field) {
                let is_repeat = previous
                    .replace(times)
                    .is_some_and(|it| !rows.is_empty() && rows.iter().all(|row| it[*row] == times[*row]));
                self.put_times(is_repeat, rows.iter().map(|row| times[*row]), now);
            }
            self.put_exact(view, field, rows.iter().copied());
        }
        self
    }

    /// Adds what a selection says of some states. `histories` has one for each row, if the selection has a frame.
    pub(crate) fn put_batch(
        &mut self,
        (states, histories): (&States, &[History]),
        selection: &Selection,
        codec: &StateCodec,
        now: Time,
    ) -> &mut Self {
        let view = &states.view;
        let rows = &selection.rows;
        self.put_ids(view.ids(), rows);
        self.put(&selection.frame.map_or(BatchLayout::Selected, BatchLayout::Predicted));
        self.put_runs(selection.baselines.iter().copied(), |message, it: Baselines| {
            message.put(&(it.newer << 1 | u8::from(it.is_recorded)));
            if it.newer > 0 {
                message.put(&it.older);
            }
        });
        let teleports = rows.iter().zip(selection.column(view.columns().len()));
        self.put_teleports(teleports.map(|(row, it)| (*it == Presence::Value).then(|| view.teleports()[*row])));

        let mut previous: Option<usize> = None;
        for &field in view.schema().wire_order() {
            let presence = selection.column(field);
            for run in presence.chunk_by(|one, next| one == next) {
                self.put(&(run.len() << 2 | run[0] as usize));
            }
            let with = |least: Presence| (0..rows.len()).filter(move |at| presence[*at] >= least);
            let times = &states.written[field];
            let earlier = previous.replace(field).map(|it| (selection.column(it), &states.written[it]));
            if with(Presence::TimeOnly).next().is_some() {
                let is_repeat = earlier.is_some_and(|(presence, earlier)| {
                    with(Presence::TimeOnly)
                        .all(|at| presence[at] != Presence::Absent && earlier[rows[at]] == times[rows[at]])
                });
                self.put_times(is_repeat, with(Presence::TimeOnly).map(|at| times[rows[at]]), now);
            }
            if with(Presence::Value).next().is_none() {
                continue;
            }
            match codec.fields[field].filter(|coding| coding.step.is_some() || selection.frame.is_some()) {
                Some(coding) => self.put_residuals((states, histories), selection, (field, coding)),
                None => self.put_exact(view, field, with(Presence::Value).map(|at| rows[at])),
            }
        }
        self
    }

    fn put_teleports(&mut self, counts: impl Iterator<Item = Option<u32>> + Clone) {
        if counts.clone().all(|count| count.is_none()) {
            // No run has a length of zero.
            self.put(&0u8);
            return;
        }
        self.put_runs(counts, |message, count| {
            message.put(&count.map_or(0, |count| u64::from(count) + 1));
        });
    }

    /// Adds write times as ages, unless they repeat those of the field before, as a velocity's do those of its position.
    fn put_times(&mut self, is_repeat: bool, times: impl Iterator<Item = Time>, now: Time) {
        if is_repeat {
            // No run has a length of zero.
            self.put(&0u8);
            return;
        }
        self.put_runs(times, |message, written| {
            message.put(&now.nanos().wrapping_sub(written.nanos()));
        });
    }

    /// Adds the length and the value of each run of equal items.
    #[inline]
    fn put_runs<T: PartialEq + Copy>(&mut self, items: impl Iterator<Item = T>, put: impl Fn(&mut Self, T)) {
        let mut items = items.peekable();
        while let Some(first) = items.next() {
            let mut len = 1usize;
            while items.next_if_eq(&first).is_some() {
                len += 1;
            }
            put(self.put(&len), first);
        }
    }

    #[inline]
    fn put_exact(&mut self, view: &View, field: usize, rows: impl Iterator<Item = usize> + Clone) {
        // Rules must see the same bits everywhere, so for a type with rules a z of -0 does not count as flat.
        let spare_bits = u32::from(view.schema().rules().is_none());
        match &view.columns()[field] {
            Column::Vectors(cells) => {
                let is_flat = rows.clone().all(|row| cells[row].z.to_bits() << spare_bits == 0);
                self.put(&is_flat);
                match is_flat {
                    true => self.put_floats(rows.map(|row| [cells[row].x, cells[row].y])),
                    false => self.put_floats(rows.map(|row| cells[row].to_array())),
                }
            }
            Column::Numbers(cells) => self.put_floats(rows.map(|row| [cells[row]])),
            Column::Rotations(cells) => self.put_floats(rows.map(|row| cells[row].to_array())),
            Column::Discrete(cells) => {
                for row in rows {
                    self.put_value(&cells[row]);
                }
            }
        }
    }

    /// Adds floats as postcard does, in little-endian order, but a column at a time.
    #[inline]
    fn put_floats<const N: usize>(&mut self, cells: impl Iterator<Item = [f64; N]>) {
        for floats in cells {
            self.bytes.extend_from_slice(floats.map(f64::to_le_bytes).as_flattened());
        }
    }

    fn put_residuals(
        &mut self,
        (states, histories): (&States, &[History]),
        selection: &Selection,
        (field, coding): (usize, NumberCoding),
    ) {
        let mut buffer = mem::take(&mut self.scratch);
        let mut out = RangeEncoder::new(&mut buffer);
        let mut models = [ResidualModels::FRESH; 2];
        for (at, (&row, presence)) in selection.rows.iter().zip(selection.column(field)).enumerate() {
            if *presence != Presence::Value {
                continue;
            }
            let baselines = selection.baselines.get(at).copied().unwrap_or_default();
            let records = selection.frame.map_or([None; 2], |frame| histories[row].baselines(frame, baselines));
            let prediction = coding.predict(records, states.written[field][row]);
            let words = coding.words(&states.view.columns()[field], row);
            models[usize::from(baselines.newer > 0)].put(words, coding.components, &prediction, &mut out);
        }
        let code = out.finish();
        self.put(&code.len()).bytes.extend_from_slice(code);
        self.scratch = buffer;
    }
}
