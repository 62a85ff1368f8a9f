//! Turns the rows of a table into tracks.

mod cells;
mod decimal_mark;
mod plausibility;
mod sampler;
mod screening;
mod tracks;

pub(crate) use decimal_mark::detect_decimal_mark;

use crate::columns::Columns;
use crate::table::Table;
use crate::values::DecimalMark;
use crate::warnings::Warnings;
use crate::{ReadError, Track};
use sampler::Sampler;
use tracks::TrackBuilder;

pub(crate) fn read_tracks(
    table: &Table,
    columns: &Columns,
    decimal_mark: DecimalMark,
    warnings: &mut Warnings,
) -> Result<Vec<Track>, ReadError> {
    let mut sampler = Sampler::new(table, columns, decimal_mark);
    let mut builder = TrackBuilder::default();
    let mut rows = table.rows();
    while let Some(row) = rows.next_row()? {
        if screening::admit(&row, table, columns, warnings)?
            && let Some(sample) = sampler.read(&row, warnings)?
        {
            builder.add(sample, warnings)?;
        }
    }
    let samples_read = builder.samples();
    let tracks = builder.finish(columns.clock, warnings)?;
    plausibility::check(&tracks, samples_read, table, columns, warnings)?;
    Ok(tracks)
}
