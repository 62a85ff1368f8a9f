//! Passes rows in batches from the code that splits them to the code that reads them. For a large file, the two run on
//! separate threads.

use std::ops::ControlFlow;
use std::sync::mpsc;
use std::{mem, panic, thread};

use csv::ByteRecord;

use super::{TableRow, VisitResult};
use crate::ReadError;
use crate::warnings::Anomaly;

/// For a smaller text, a thread costs more than it saves.
const MIN_BYTES_FOR_THREAD: usize = 1 << 20;
const ROWS_IN_BATCH: usize = 1024;
const MAX_BATCHES_IN_FLIGHT: usize = 8;

/// A batch of rows. Their cells share one buffer, because scattered allocations are slow to pass between cores.
#[derive(Default)]
struct RowBatch<'t> {
    bytes: Vec<u8>,
    /// For each row, where its first cell starts and where each of its cells ends.
    bounds: Vec<u32>,
    rows: Vec<RowEnd<'t>>,
}

struct RowEnd<'t> {
    line: usize,
    text: &'t str,
    anomaly: Option<Anomaly>,
    /// The length of the batch's `bounds` at the end of this row.
    bounds: usize,
}

/// Collects the cells of each row as they are split.
pub(super) struct RowWriter<'w, 't> {
    batch: RowBatch<'t>,
    /// Takes a full batch and returns one to refill, or `None` if no more rows are wanted.
    exchange: &'w mut dyn FnMut(RowBatch<'t>) -> Option<RowBatch<'t>>,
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

    /// The number of cells in the current row so far.
    #[inline]
    pub(super) fn width(&self) -> usize {
        self.batch.bounds.len() - self.batch.rows.last().map_or(0, |row| row.bounds) - 1
    }

    /// Ends the current row. Returns whether more rows are wanted.
    #[inline]
    pub(super) fn end_row(&mut self, line: usize, text: &'t str, anomaly: Option<Anomaly>) -> bool {
        self.batch.rows.push(RowEnd { line, text, anomaly, bounds: self.batch.bounds.len() });
        let is_wanted = self.batch.rows.len() < ROWS_IN_BATCH || self.flush();
        self.batch.bounds.push(self.batch.bytes.len() as u32);
        is_wanted
    }

    fn flush(&mut self) -> bool {
        let Some(used) = (self.exchange)(mem::take(&mut self.batch)) else { return false };
        self.batch = used;
        self.batch.bytes.clear();
        self.batch.bounds.clear();
        self.batch.rows.clear();
        true
    }
}

impl RowBatch<'_> {
    fn visit<T>(&self, visitor: &mut impl FnMut(&TableRow) -> VisitResult<T>) -> VisitResult<T> {
        // The cells were cut from a `str` at ASCII characters, so they are valid UTF-8.
        let (cells, mut start) = (str::from_utf8(&self.bytes).unwrap_or_default(), 0);
        for &RowEnd { line, text, anomaly, bounds: end } in &self.rows {
            let bounds = &self.bounds[mem::replace(&mut start, end)..end];
            if let stop @ ControlFlow::Break(_) = visitor(&TableRow { line, text, anomaly, cells, bounds })? {
                return Ok(stop);
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// Calls `visitor` for each row that `split` produces, until the visitor stops. Any error later in the text is then
/// ignored.
pub(super) fn visit<'t, T>(
    text: &str,
    split: impl FnOnce(&mut RowWriter<'_, 't>) -> Result<(), ReadError> + Send,
    mut visitor: impl FnMut(&TableRow) -> VisitResult<T>,
) -> Result<Option<T>, ReadError> {
    let write = |exchange: &mut dyn FnMut(RowBatch<'t>) -> Option<RowBatch<'t>>| {
        let mut writer = RowWriter { batch: RowBatch { bounds: vec![0], ..RowBatch::default() }, exchange };
        let outcome = split(&mut writer);
        if !writer.batch.rows.is_empty() {
            writer.flush();
        }
        outcome
    };
    let mut stop = None;
    let mut read = |batch: RowBatch<'t>| {
        stop = batch.visit(&mut visitor).map(ControlFlow::break_value).transpose();
        stop.is_none().then_some(batch)
    };
    let written = if text.len() < MIN_BYTES_FOR_THREAD {
        write(&mut read)
    } else {
        thread::scope(|scope| {
            let ((send_full, full), (send_used, used)) = (mpsc::sync_channel(MAX_BATCHES_IN_FLIGHT), mpsc::channel());
            let stage =
                move || write(&mut |batch| send_full.send(batch).ok().map(|()| used.try_recv().unwrap_or_default()));
            let writer = thread::Builder::new().spawn_scoped(scope, stage);
            let writer =
                writer.map_err(|error| ReadError::new(format!("cannot start a thread: {error}"), "try again"))?;
            for batch in full.into_iter().map_while(&mut read) {
                // Sending fails if the writer has finished, which is harmless.
                _ = send_used.send(batch);
            }
            writer.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    };
    stop.map_or_else(|| written.map(|()| None), |stopped| stopped.map(Some))
}
