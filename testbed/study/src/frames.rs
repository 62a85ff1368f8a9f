//! The rows of `frames.csv`, which stay on disk from the trial to the output because they may not fit in memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use csv::Writer;
use plugsync_metrics::Frame;
use plugsync_workspace_model::DVec3;

use crate::csv_cells::{swept_cell, text_cell};
use crate::grid::AxisLabel;

/// Writes one trial's rows of `frames.csv` while the trial runs.
pub(crate) struct FrameWriter {
    writer: Writer<File>,
    keys: [String; 2],
    swept: Vec<String>,
    outcome: csv::Result<()>,
}

impl FrameWriter {
    pub(crate) fn new<'g>(file: File, keys: [&str; 2], swept: impl Iterator<Item = Option<&'g AxisLabel>>) -> Self {
        let (keys, swept) = (keys.map(|key| text_cell(key).into()), swept.map(swept_cell).collect());
        Self { writer: Writer::from_writer(file), keys, swept, outcome: Ok(()) }
    }

    pub(crate) fn add(&mut self, connector: &str, reader: &str, frame: &Frame<'_>) {
        if self.outcome.is_ok() {
            let time = format!("{:.9}", frame.now.secs());
            let both = frame.ids.iter().zip(frame.shown).zip(frame.truth);
            let both = both.map(|((id, shown), truth)| (*id, Some(*shown), Some(*truth)));
            let only_shown = frame.only_shown().map(|entity| (entity.id(), Some(entity.position()), None));
            let only_true = frame.only_true().map(|entity| (entity.id(), None, Some(entity.position())));
            let cells = |position: Option<DVec3>| [0, 1, 2].map(|axis| position.map(|position| position[axis]));
            self.outcome = both.chain(only_shown).chain(only_true).try_for_each(|(id, shown, truth)| {
                let keys = (&self.keys, text_cell(connector), &time, text_cell(reader), id.to_string());
                self.writer.serialize((keys, cells(shown), cells(truth), &self.swept))
            });
        }
    }

    pub(crate) fn finish(self) -> io::Result<File> {
        self.outcome?;
        self.writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// The rows of `frames.csv`, as byte ranges in a journal's file.
#[derive(Debug)]
pub(crate) struct StoredFrames {
    file: File,
    parts: Vec<Range<u64>>,
}

impl StoredFrames {
    pub(crate) fn new(file: File, parts: Vec<Range<u64>>) -> Self {
        Self { file, parts }
    }

    pub(crate) fn copy_to(&self, out: &mut File) -> io::Result<()> {
        let mut file = &self.file;
        for range in self.parts.iter().filter(|range| !range.is_empty()) {
            file.seek(SeekFrom::Start(range.start))?;
            io::copy(&mut file.take(range.end - range.start), out)?;
        }
        Ok(())
    }
}
