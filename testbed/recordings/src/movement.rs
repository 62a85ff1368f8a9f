//! Reads a movement file into tracks.

mod builder;
mod column_choice;
mod columns;
mod evidence;
mod headerless;
mod identity;
mod options;
mod orientation;
mod plausibility;
mod position;
mod repeats;
mod rounds;
mod sampler;
mod series;
mod track;
mod unsorted_track;
mod wide_table;

pub use options::MovementOptions;
pub use track::{Sample, Track};

use crate::column_name::ColumnName;
use crate::latency::is_ping;
use crate::scan::scan;
use crate::table::{DataTable, TableSearch};
use crate::values::DecimalMark;
use crate::warnings::{Anomaly, Warnings};
use crate::{AngleUnit, FileFormat, FileKind, ReadError, text};
use builder::TrackBuilder;
use columns::MovementColumns;
pub(crate) use position::has_positions;
use sampler::SampleReader;

/// The contents of a movement file. Every number in it is finite, and at most 10¹² in magnitude.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Movement {
    /// One track for each entity, in order of first appearance.
    pub tracks: Vec<Track>,
    /// The times between consecutive rounds, in order. A new round starts wherever the file's clock restarts.
    pub round_starts_s: Vec<f64>,
    /// The time of the earliest sample, in nanoseconds on the file's own clock. The tracks' times are counted from it.
    pub start_ns: i128,
    /// How the file was understood.
    pub layout: FileFormat,
    /// What was skipped, assumed or looks wrong, for the user to see.
    pub warnings: Vec<String>,
    /// If no orientation was asked for, the options that would read each candidate for one.
    oriented: Vec<MovementOptions>,
}

impl Movement {
    /// The number of samples in all tracks.
    pub fn samples(&self) -> usize {
        self.tracks.iter().map(|track| track.times_s().len()).sum()
    }

    /// The seconds from the file's first sample to its last.
    pub fn duration_s(&self) -> f64 {
        self.tracks.iter().filter_map(|track| track.times_s().next_back()).fold(0.0, f64::max)
    }

    /// Whether a new round starts between two times.
    pub fn restarts_between(&self, from_s: f64, to_s: f64) -> bool {
        let next = self.round_starts_s.partition_point(|start_s| *start_s <= from_s);
        self.round_starts_s.get(next).is_some_and(|start_s| *start_s < to_s)
    }

    /// Whether the log was written more often than its positions changed, so that they repeat while an entity moves.
    pub fn has_stale_samples(&self) -> bool {
        repeats::staleness(&self.tracks).is_some()
    }

    /// Drops the stale samples (see [`Self::has_stale_samples`]), which would be replayed as stops and jumps.
    pub fn drop_stale_samples(&mut self) {
        if let Some(staleness) = repeats::staleness(&self.tracks) {
            for track in &mut self.tracks {
                repeats::drop_from(track, staleness);
            }
        }
    }

    /// Options that also read the file's orientation, if it has one for nearly every sample. `bytes` is the file's
    /// content.
    pub fn options_with_orientation(&self, bytes: &[u8]) -> Option<MovementOptions> {
        let read = self.oriented.iter().filter_map(|options| Some((options, read_movement(bytes, options).ok()?)));
        let whole =
            read.filter(|(_, it)| it.samples() * 100 >= self.samples() * 99 && !orientation::is_code(&it.tracks));
        // Engines differ in which axis is up, but entities turn most about the up axis.
        let turning =
            whole.map(|(options, it)| (options, orientation::unit_of(&it.tracks), orientation::turning(&it.tracks)));
        let (options, unit, _) = turning.max_by(|a, b| a.2.total_cmp(&b.2))?;
        let angle_unit = options.angle_unit.or((unit == AngleUnit::Deg).then_some(unit));
        Some(MovementOptions { angle_unit, ..options.clone() })
    }
}

/// Reads the contents of a movement file.
///
/// # Errors
///
/// If the file is not a table of times and positions, exceeds a limit, or is ambiguous in a way that `options` does not
/// resolve.
pub fn read_movement(bytes: &[u8], options: &MovementOptions) -> Result<Movement, ReadError> {
    options.validate()?;
    let (file_kind, mut warnings) = (FileKind::Movement, Warnings::default());
    let text = text::decode(bytes, file_kind)?;
    if is_ping(&text.content) {
        let message = "the file is the output of ping: it holds latencies, not movement";
        return Err(ReadError::new(message, file_kind.expected_content()));
    }
    let wanted = options.column_names().map(|name| ColumnName::new(name)).collect();
    let search = TableSearch { file_kind, wanted, header: options.header.as_deref() };
    let table = DataTable::find(&text.content, &search, &mut warnings)?;
    let mut columns = column_choice::choose(&table, options, &mut warnings)?;

    let mut rows = ScannedTracks::read(&table, &columns, warnings.clone())?;
    let restart = rows.warnings.first_line(Anomaly::Restart).filter(|_| columns.bodies.len() == 1);
    if let Some(column) = restart.and_then(|line| identity::changing_at(line, &table, &columns)) {
        columns.id.insert(0, column);
        rows = ScannedTracks::read(&table, &columns, warnings)?;
    }
    let ScannedTracks { tracks, round_starts_s, start_ns, samples_read, mark, mut warnings } = rows;
    plausibility::check(&tracks, samples_read, &table, &columns, &mut warnings)?;
    let layout = FileFormat::of_table(columns.facts(&table), &table, mark, text.encoding);
    let may_be_oriented = columns.bodies.len() == 1 && columns.angle.is_none() && columns.rotation.is_none();
    let oriented = if may_be_oriented { orientation::candidates(&table, options) } else { Vec::new() };
    Ok(Movement { tracks, round_starts_s, start_ns, layout, warnings: warnings.into_messages(), oriented })
}

/// The result of one pass over the rows.
struct ScannedTracks {
    tracks: Vec<Track>,
    round_starts_s: Vec<f64>,
    start_ns: i128,
    samples_read: usize,
    mark: DecimalMark,
    warnings: Warnings,
}

impl ScannedTracks {
    fn read(table: &DataTable, columns: &MovementColumns, mut warnings: Warnings) -> Result<Self, ReadError> {
        let (mut sampler, mut builder) = (SampleReader::new(columns), TrackBuilder::default());
        let mark = scan(table, &columns.numeric(), &columns.id, &mut warnings, |it| sampler.read(it, &mut builder))?;
        let samples_read = builder.samples_read;
        let (tracks, round_starts_s) = builder.finish(columns.shape, columns.clock, &mut warnings)?;
        let start_ns = tracks.first().map_or(0, |track| track.scale.start_ns(sampler.origin()));
        Ok(Self { tracks, round_starts_s, start_ns, samples_read, mark, warnings })
    }
}
