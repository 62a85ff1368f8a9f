//! Reads movement recordings into tracks, from tables as people and their tools save them.
//!
//! ```
//! use plugsync_recordings::{Options, read_movement};
//!
//! let file = "Time (ms);Player;X;Y\n1000;Ada;0,5;2\n1250;Ada;1,5;2\n";
//! let movement = read_movement(file.as_bytes(), &Options::default())?;
//!
//! assert_eq!(movement.tracks[0].id, "Ada");
//! assert_eq!(movement.tracks[0].times, [0.0, 0.25]);
//! assert_eq!(movement.tracks[0].positions, [[0.5, 2.0, 0.0], [1.5, 2.0, 0.0]]);
//! # Ok::<(), plugsync_recordings::ReadError>(())
//! ```
//!
//! Whatever the file leaves open is an error that names the option to add, and whatever is skipped or assumed is a
//! warning. The crate does no file I/O.

mod columns;
mod error;
mod layout;
mod limits;
mod movement;
mod options;
mod samples;
mod table;
mod text;
mod time_unit;
mod values;
mod warnings;

pub use error::ReadError;
pub use layout::Layout;
pub use movement::{Movement, Track};
pub use options::Options;
pub use time_unit::TimeUnit;

use columns::Columns;
use table::Table;
use warnings::Warnings;

/// Reads the contents of a movement file.
///
/// # Errors
///
/// If the bytes are not a table of times and positions, pass a limit, or leave open something that `options` does not
/// settle.
pub fn read_movement(bytes: &[u8], options: &Options) -> Result<Movement, ReadError> {
    options.validate()?;
    let mut warnings = Warnings::default();
    let text = text::decode(bytes)?;
    let table = Table::find(&text.content, options, &mut warnings)?;
    let columns = Columns::choose(&table, options, &mut warnings)?;
    let decimal_mark = samples::detect_decimal_mark(&table, &columns, &mut warnings)?;
    let tracks = samples::read_tracks(&table, &columns, decimal_mark, &mut warnings)?;
    let layout = Layout::new(text.encoding, &table, &columns, decimal_mark);
    Ok(Movement { tracks, layout, warnings: warnings.into_messages() })
}
