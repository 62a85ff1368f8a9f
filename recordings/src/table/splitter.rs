//! Splits single lines into cells.

use std::io::{Cursor, SeekFrom};

use csv::StringRecord;

use super::Separator;
use super::rows::clean;

/// Splits lines one by one, so that a stray quote in a title cannot swallow the header.
pub(super) struct Splitter {
    separator: Separator,
    reader: csv::Reader<Cursor<String>>,
}

impl Splitter {
    pub(super) fn new(separator: Separator) -> Self {
        Self { separator, reader: separator.reader(Cursor::default()) }
    }

    pub(super) fn split(&mut self, line: &str) -> Vec<String> {
        // Building a reader costs far more than reading a line, so the one reader is rewound.
        line.clone_into(self.reader.get_mut().get_mut());
        let mut record = StringRecord::new();
        let rewound = self.reader.seek_raw(SeekFrom::Start(0), csv::Position::new());
        if rewound.and_then(|()| self.reader.read_record(&mut record)).is_err() {
            return Vec::new();
        }
        let cells = record.iter().filter(|cell| self.separator != Separator::Spaces || !cell.trim().is_empty());
        cells.map(|cell| clean(cell).to_owned()).collect()
    }
}
