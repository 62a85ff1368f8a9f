//! Entities are encoded column by column, ids first, so that a receiver can see which entities a message concerns
//! without decoding it all.
//!
//! Ids, teleport counts and times mostly repeat or count up, so they are run-length encoded. Nothing is rounded.

use plugsync_workspace_model::loops::widened;
use plugsync_workspace_model::{Column, DQuat, DVec3, EntityId, States, Time, View};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::values::UNFIT_VALUE;
use super::{Decoder, Malformed, Message};

/// The bits of an `f64` that are all set in an infinity or a NaN.
const EXPONENT: u64 = 0x7ff << 52;

impl Message {
    /// Adds some rows of a view.
    pub fn put_view(&mut self, view: &View, rows: &[usize]) -> &mut Self {
        self.states += rows.len();
        self.put(&rows.len());
        let ids = view.ids();
        let teleports = view.teleports();
        self.put_runs(rows, |a, b| ids[a].later(1) == ids[b], |row| ids[row]);
        self.put_runs(rows, |a, b| teleports[a] == teleports[b], |row| teleports[row]);
        // Rules must see the same bits everywhere, so for a type with rules a z of -0 does not count as flat.
        let spare_bits = u32::from(view.schema().rules().is_none());
        for index in view.schema().wire_order() {
            match &view.columns()[*index] {
                Column::Vectors(cells) if rows.iter().all(|row| cells[*row].z.to_bits() << spare_bits == 0) => {
                    self.put(&Axes::Two).put_floats(rows, |row| [cells[row].x, cells[row].y])
                }
                Column::Vectors(cells) => self.put(&Axes::Three).put_floats(rows, |row| cells[row].to_array()),
                Column::Numbers(cells) => self.put_floats(rows, |row| [cells[row]]),
                Column::Rotations(cells) => self.put_floats(rows, |row| cells[row].to_array()),
                Column::Discrete(cells) => rows.iter().fold(&mut *self, |this, row| this.put_value(&cells[*row])),
            };
        }
        self
    }

    /// Adds some rows with the times at which they were written, each as its age at `now`.
    pub fn put_states(&mut self, states: &States, rows: &[usize], now: Time) -> &mut Self {
        self.put_view(&states.view, rows);
        for times in &states.written {
            self.put_runs(rows, |a, b| times[a] == times[b], |row| now.nanos().wrapping_sub(times[row].nanos()));
        }
        self
    }

    /// Adds the length and the first value of each run.
    fn put_runs<T: Serialize>(
        &mut self,
        rows: &[usize],
        follows: impl Fn(usize, usize) -> bool,
        value: impl Fn(usize) -> T,
    ) {
        for run in rows.chunk_by(|a, b| follows(*a, *b)) {
            self.put(&(run.len(), value(run[0])));
        }
    }

    /// Adds floats as postcard does, in little-endian order, but a column at a time.
    fn put_floats<const N: usize>(&mut self, rows: &[usize], floats: impl Fn(usize) -> [f64; N]) -> &mut Self {
        for row in rows {
            self.bytes.extend_from_slice(floats(*row).map(f64::to_le_bytes).as_flattened());
        }
        self
    }
}

/// The vectors of a flat world are sent without their z.
#[derive(Serialize, serde::Deserialize)]
enum Axes {
    Two,
    Three,
}

impl Decoder<'_> {
    /// Takes only the ids at the start of a view, and calls `found` with the first id and the length of each run.
    #[inline]
    #[doc(hidden)]
    pub fn take_ids(&mut self, found: impl FnMut(EntityId, usize)) -> Result<(), Malformed> {
        // Every type has a field, and every value takes a byte, so the count is bounded by the message.
        let count = self.take_count()?;
        self.take_runs(count, found)
    }

    /// Takes what [`Message::put_view`] added. After an error the view is empty.
    pub fn take_view(&mut self, view: &mut View) -> Result<(), Malformed> {
        self.fill(view).inspect_err(|_| {
            view.refill();
        })
    }

    /// Takes what [`Message::put_states`] added to a message that was sent at the time `sent`.
    pub fn take_states(&mut self, states: &mut States, sent: Time) -> Result<(), Malformed> {
        self.take_view(&mut states.view)?;
        for times in &mut states.written {
            times.clear();
            self.take_runs(states.view.len(), |age: i64, len| {
                grow(times, len, |_| Time::from_nanos(sent.nanos().wrapping_sub(age)));
            })?;
        }
        Ok(())
    }

    fn fill(&mut self, view: &mut View) -> Result<(), Malformed> {
        let (schema, ids, teleports, columns) = view.refill();
        self.take_ids(|first, len| grow(ids, len, |step| first.later(step)))?;
        let count = ids.len();
        self.take_runs(count, |times, len| teleports.resize(teleports.len() + len, times))?;
        for index in schema.wire_order() {
            match &mut columns[*index] {
                Column::Vectors(cells) => match self.take()? {
                    Axes::Two => self.take_floats(count, cells, |[x, y]| DVec3::new(x, y, 0.0))?,
                    Axes::Three => self.take_floats(count, cells, DVec3::from_array)?,
                },
                Column::Numbers(cells) => self.take_floats(count, cells, |[number]| number)?,
                Column::Rotations(cells) => self.take_floats(count, cells, DQuat::from_array)?,
                Column::Discrete(cells) => {
                    for _ in 0..count {
                        cells.push(self.take_value(&schema.fields()[*index].kind)?);
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn take_runs<T: DeserializeOwned>(
        &mut self,
        mut left: usize,
        mut found: impl FnMut(T, usize),
    ) -> Result<(), Malformed> {
        while left > 0 {
            let (len, first) = self.take()?;
            left = left.checked_sub(len).ok_or(Malformed("more entities than it announced"))?;
            found(first, len);
        }
        Ok(())
    }

    #[inline]
    fn take_floats<T, const N: usize>(
        &mut self,
        count: usize,
        cells: &mut Vec<T>,
        cell: impl Fn([f64; N]) -> T,
    ) -> Result<(), Malformed> {
        let bytes =
            self.rest.split_off(..count.saturating_mul(8 * N)).ok_or(Malformed("a column that is cut short"))?;
        let floats = bytes.as_chunks::<8>().0;
        widened!(count, {
            cells.extend(floats.as_chunks::<N>().0.iter().map(|floats| cell(floats.map(f64::from_le_bytes))));
            // Adding one to an exponent of all ones carries into the sign. With no early exit, this is vectorized.
            let carries =
                floats.iter().fold(0, |all, float| all | ((u64::from_le_bytes(*float) & EXPONENT) + (1 << 52)));
            if carries >> 63 == 0 { Ok(()) } else { Err(UNFIT_VALUE) }
        })
    }
}

/// Adds `count` items, each made from its index among them.
#[inline]
fn grow<T>(list: &mut Vec<T>, count: usize, item: impl Fn(usize) -> T) {
    widened!(count, list.extend((0..count).map(item)));
}
