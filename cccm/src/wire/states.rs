//! Entities travel column by column, ids first, so that a receiver can see whom a message concerns without decoding it.

use plugsync_workspace_model::{Column, DQuat, DVec3, EntityId, States, Time, View};
use serde::de::DeserializeOwned;

use super::values::UNFIT;
use super::{Decoder, Malformed, Message};

impl Message {
    /// Adds ids. A run from one spawner names it once.
    pub fn put_ids<T>(&mut self, items: &[T], id: impl Fn(&T) -> EntityId) -> &mut Self {
        self.put(&items.len());
        for run in items.chunk_by(|a, b| id(a).spawner == id(b).spawner) {
            self.put(&(id(&run[0]).spawner, run.len()));
            self.put_each(run, |item| id(item).counter);
        }
        self
    }

    /// Adds some rows of a view.
    pub fn put_view(&mut self, view: &View, rows: &[usize]) -> &mut Self {
        self.states += rows.len();
        self.put_ids(rows, |&row| view.ids()[row]);
        self.put_each(rows, |&row| view.teleports()[row]);
        for column in view.columns() {
            match column {
                Column::Vectors(cells) => self.put_each(rows, |&row| cells[row]),
                Column::Numbers(cells) => self.put_each(rows, |&row| cells[row]),
                Column::Rotations(cells) => self.put_each(rows, |&row| cells[row]),
                Column::Discrete(cells) => rows.iter().fold(&mut *self, |this, &row| this.put_value(&cells[row])),
            };
        }
        self
    }

    /// Adds some rows with the times at which they were written. Each time is a step from the last, starting at `now`.
    pub fn put_states(&mut self, states: &States, rows: &[usize], now: Time) -> &mut Self {
        self.put_view(&states.view, rows);
        let mut last = now.nanos();
        for times in &states.written {
            self.put_each(rows, |&row| {
                let time = times[row].nanos();
                time.wrapping_sub(std::mem::replace(&mut last, time))
            });
        }
        self
    }

    #[inline]
    fn put_each<T, V: serde::Serialize>(&mut self, items: &[T], mut value: impl FnMut(&T) -> V) -> &mut Self {
        items.iter().fold(self, |this, item| this.put(&value(item)))
    }
}

impl Decoder<'_> {
    /// Takes what [`Message::put_ids`] added, and hands each id to `found`.
    #[inline]
    pub fn take_ids(&mut self, mut found: impl FnMut(EntityId)) -> Result<(), Malformed> {
        let mut left = self.take_count()?;
        while left > 0 {
            let (spawner, run): (_, usize) = self.take()?;
            left = left.checked_sub(run).ok_or(Malformed("more ids than it announced"))?;
            for _ in 0..run {
                found(EntityId { spawner, counter: self.take()? });
            }
        }
        Ok(())
    }

    /// Takes what [`Message::put_view`] added. After an error the view is empty.
    pub fn take_view(&mut self, view: &mut View) -> Result<(), Malformed> {
        self.fill(view).inspect_err(|_| {
            view.refill();
        })
    }

    /// Takes what [`Message::put_states`] added to a message that was `sent` then.
    pub fn take_states(&mut self, states: &mut States, sent: Time) -> Result<(), Malformed> {
        self.take_view(&mut states.view)?;
        let mut last = sent.nanos();
        for times in &mut states.written {
            times.clear();
            for _ in 0..states.view.len() {
                last = last.wrapping_add(self.take()?);
                times.push(Time::from_nanos(last));
            }
        }
        Ok(())
    }

    fn fill(&mut self, view: &mut View) -> Result<(), Malformed> {
        let (schema, ids, teleports, columns) = view.refill();
        self.take_ids(|id| ids.push(id))?;
        self.take_each(teleports, ids.len(), |_| true)?;
        for (column, field) in columns.iter_mut().zip(schema.fields()) {
            match column {
                Column::Vectors(cells) => self.take_each(cells, ids.len(), DVec3::is_finite)?,
                Column::Numbers(cells) => self.take_each(cells, ids.len(), f64::is_finite)?,
                Column::Rotations(cells) => self.take_each(cells, ids.len(), DQuat::is_finite)?,
                Column::Discrete(cells) => {
                    for _ in 0..ids.len() {
                        cells.push(self.take_value(&field.kind)?);
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn take_each<T: DeserializeOwned + Copy>(
        &mut self,
        cells: &mut Vec<T>,
        count: usize,
        fits: impl Fn(T) -> bool,
    ) -> Result<(), Malformed> {
        for _ in 0..count {
            let cell = self.take()?;
            if !fits(cell) {
                return Err(UNFIT);
            }
            cells.push(cell);
        }
        Ok(())
    }
}
