//! Hands rows from the code that splits them to the code that reads them. For a large file, the two run at once.

use std::ops::ControlFlow;
use std::sync::mpsc;
use std::{mem, panic, thread};

use csv::ByteRecord;

use super::{Row, Visit};
use crate::ReadError;
use crate::warnings::Oddity;

/// For a smaller text, a thread costs more than it saves.
const LEAST_BYTES_FOR_A_THREAD: usize = 1 << 20;
const ROWS_IN_BATCH: usize = 1024;
const BATCHES_UNDER_WAY: usize = 8;

/// The cells of many rows lie in one buffer, since scattered ones are slow to pass from one core to another.
#[derive(Default)]
struct Batch<'t> {
    bytes: Vec<u8>,
    /// For each row, where its first cell starts and where each of its cells ends.
    bounds: Vec<u32>,
    rows: Vec<RowEnd<'t>>,
}

struct RowEnd<'t> {
    line: usize,
    text: &'t str,
    oddity: Option<Oddity>,
    /// How many `bounds` there are up to here.
    bounds: usize,
}

/// Takes the cells of each row as they are split.
pub(super) struct RowWriter<'w, 't> {
    batch: Batch<'t>,
    /// Takes a full batch, and gives one to fill again, unless no more rows are wanted.
    exchange: &'w mut dyn FnMut(Batch<'t>) -> Option<Batch<'t>>,
}

impl<'t> RowWriter<'_, 't> {
    #[inline]
    pub(super) fn push_cell(&mut self, cell: &str) {
        self.batch.bytes.extend_from_slice(cell.as_bytes());
        self.batch.bounds.push(self.batch.bytes.len() as u32);
    }

    #[inline]
    pub(super) fn push_record(&mut self, record: &ByteRecord) {
        let mut end = self.batch.bytes.len();
        self.batch.bytes.extend_from_slice(record.as_slice());
        for cell in record {
            end += cell.len();
            self.batch.bounds.push(end as u32);
        }
    }

    /// The cells of the row so far.
    #[inline]
    pub(super) fn width(&self) -> usize {
        self.batch.bounds.len() - self.batch.rows.last().map_or(0, |row| row.bounds) - 1
    }

    /// Tells whether more rows are wanted.
    #[inline]
    pub(super) fn end_row(&mut self, line: usize, text: &'t str, oddity: Option<Oddity>) -> bool {
        self.batch.rows.push(RowEnd { line, text, oddity, bounds: self.batch.bounds.len() });
        let is_wanted = self.batch.rows.len() < ROWS_IN_BATCH || self.pass_on();
        self.batch.bounds.push(self.batch.bytes.len() as u32);
        is_wanted
    }

    fn pass_on(&mut self) -> bool {
        let Some(used) = (self.exchange)(mem::take(&mut self.batch)) else { return false };
        self.batch = used;
        self.batch.bytes.clear();
        self.batch.bounds.clear();
        self.batch.rows.clear();
        true
    }
}

impl Batch<'_> {
    fn visit<T>(&self, visitor: &mut impl FnMut(&Row) -> Visit<T>) -> Visit<T> {
        // The cells were cut from text at ASCII characters.
        let (cells, mut start) = (str::from_utf8(&self.bytes).unwrap_or_default(), 0);
        for &RowEnd { line, text, oddity, bounds: end } in &self.rows {
            let bounds = &self.bounds[mem::replace(&mut start, end)..end];
            if let stop @ ControlFlow::Break(_) = visitor(&Row { line, text, oddity, cells, bounds })? {
                return Ok(stop);
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// Shows `visitor` each row that `split` makes of a text, until it stops. An error further on in the text then does not count.
pub(super) fn visit<'t, T>(
    text: &str,
    split: impl FnOnce(&mut RowWriter<'_, 't>) -> Result<(), ReadError> + Send,
    mut visitor: impl FnMut(&Row) -> Visit<T>,
) -> Result<Option<T>, ReadError> {
    let write = |exchange: &mut dyn FnMut(Batch<'t>) -> Option<Batch<'t>>| {
        let mut writer = RowWriter { batch: Batch { bounds: vec![0], ..Batch::default() }, exchange };
        let outcome = split(&mut writer);
        if !writer.batch.rows.is_empty() {
            writer.pass_on();
        }
        outcome
    };
    let mut stop = None;
    let mut read = |batch: Batch<'t>| {
        stop = batch.visit(&mut visitor).map(ControlFlow::break_value).transpose();
        stop.is_none().then_some(batch)
    };
    let written = if text.len() < LEAST_BYTES_FOR_A_THREAD {
        write(&mut read)
    } else {
        thread::scope(|scope| {
            let ((send_full, full), (send_used, used)) = (mpsc::sync_channel(BATCHES_UNDER_WAY), mpsc::channel());
            let stage =
                move || write(&mut |batch| send_full.send(batch).ok().map(|()| used.try_recv().unwrap_or_default()));
            let writer = thread::Builder::new().spawn_scoped(scope, stage);
            let writer =
                writer.map_err(|error| ReadError::new(format!("cannot start a thread: {error}"), "try again"))?;
            for batch in full.into_iter().map_while(&mut read) {
                // The writer may have finished.
                _ = send_used.send(batch);
            }
            writer.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    };
    stop.map_or_else(|| written.map(|()| None), |stopped| stopped.map(Some))
}
