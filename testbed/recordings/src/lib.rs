//! Reads users' movement and latency files, as people and their tools save them.
//!
//! ```
//! use plugsync_recordings::{LatencyOptions, MovementOptions, read_latency, read_movement};
//!
//! let file = "Time (ms);Player;X;Y\n1000;Ada;0,5;2\n1250;Ada;1,5;2\n";
//! let movement = read_movement(file.as_bytes(), &MovementOptions::default())?;
//! let last = movement.tracks[0].sample(1);
//! assert_eq!((movement.tracks[0].id(), last.time_s, last.position), ("Ada", 0.25, [1.5, 2.0, 0.0]));
//!
//! let file = "Reply from 192.0.2.1: bytes=32 time=24ms TTL=51\nRequest timed out.\n";
//! let latency = read_latency(file.as_bytes(), &LatencyOptions::default())?;
//! assert_eq!((latency.samples(), latency.lost, latency.round_trip_ms(0.5)), (2, 1, 24.0));
//! # Ok::<(), plugsync_recordings::ReadError>(())
//! ```
//!
//! An ambiguity in the file is an error that names the option to add, and whatever is skipped or assumed is a
//! warning. The crate does no file I/O.

mod angle_unit;
mod column_name;
mod columns;
mod error;
mod file_format;
mod file_kind;
mod latency;
mod limits;
mod movement;
mod scan;
mod statistics;
mod table;
mod text;
mod time_unit;
mod values;
mod warnings;

pub use angle_unit::AngleUnit;
pub use error::ReadError;
pub use file_format::FileFormat;
pub use file_kind::FileKind;
pub use latency::{Latency, LatencyOptions, Reply, read_latency};
pub use limits::{MAX_FILE_BYTES, MAX_TRACKS};
pub use movement::{Movement, MovementOptions, Sample, Track, read_movement};
pub use statistics::{at_half_weight, quantile};
pub use time_unit::TimeUnit;

use columns::ColumnLookup;
use table::{DataTable, TableSearch};
use warnings::Warnings;

/// Enough of a file to hold its header and first rows.
const PREFIX_BYTES: usize = 1 << 20;

/// Guesses the kind of a file from its start. In doubt, the guess is movement.
pub fn guess_subject(bytes: &[u8], header: Option<&[String]>) -> FileKind {
    let search = TableSearch { file_kind: FileKind::Latency, wanted: Vec::new(), header };
    let is_latency_table = |table: DataTable| {
        let lookup = ColumnLookup::new(&table.header.names);
        latency::has_delays(&table, &lookup) && !movement::has_positions(&lookup)
    };
    let is_latency = text::decode(&bytes[..bytes.len().min(PREFIX_BYTES)], search.file_kind).is_ok_and(|text| {
        latency::is_ping(&text.content)
            || DataTable::find(&text.content, &search, &mut Warnings::default()).is_ok_and(is_latency_table)
    });
    if is_latency { FileKind::Latency } else { FileKind::Movement }
}
