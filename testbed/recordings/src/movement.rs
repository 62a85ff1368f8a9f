//! Reads a movement file into tracks.

mod builder;
mod columns;
mod draft;
mod evidence;
mod identity;
mod options;
mod orientation;
mod plausibility;
mod position;
mod repeats;
mod rounds;
mod sampler;
mod series;
mod side_by_side;
mod track;
mod unnamed;

pub use options::MovementOptions;
pub use track::{Sample, Track};

use crate::columns::Name;
use crate::latency::is_ping;
use crate::scan::scan;
use crate::table::{Search, Table};
use crate::values::DecimalMark;
use crate::warnings::{Oddity, Warnings};
use crate::{AngleUnit, FileFormat, FileKind, ReadError, text};
use builder::TrackBuilder;
use columns::Columns;
pub(crate) use position::has_positions;
use sampler::Sampler;

/// The contents of a movement file. Every number in it is finite and at most 10¹² in size.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Movement {
    /// One track for each entity, in order of first appearance.
    pub tracks: Vec<Track>,
    /// Where the file's clock restarts, the rounds follow each other. These are the times between them, in order.
    pub round_starts_s: Vec<f64>,
    /// How the file was understood.
    pub layout: FileFormat,
    /// What was skipped, assumed or looks wrong, for the user to see.
    pub warnings: Vec<String>,
    /// Options that would each read what may be an orientation, if none was asked for.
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

    /// Leaves out such repeats, which would be replayed as stops and leaps.
    pub fn drop_stale_samples(&mut self) {
        if let Some(staleness) = repeats::staleness(&self.tracks) {
            self.tracks.iter_mut().for_each(|track| repeats::drop_from(track, staleness));
        }
    }

    /// The options that also read the file's orientation, if it has one for nearly every sample. `bytes` are the file's.
    pub fn options_with_orientation(&self, bytes: &[u8]) -> Option<MovementOptions> {
        let read = self.oriented.iter().filter_map(|options| Some((options, read_movement(bytes, options).ok()?)));
        let whole =
            read.filter(|(_, it)| it.samples() * 100 >= self.samples() * 99 && !orientation::is_code(&it.tracks));
        // Engines differ in which axis is up, but entities turn most about that one.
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
/// If the bytes are not a table of times and positions, pass a limit, or leave open something that `options` does not
/// settle.
pub fn read_movement(bytes: &[u8], options: &MovementOptions) -> Result<Movement, ReadError> {
    options.validate()?;
    let (subject, mut warnings) = (FileKind::Movement, Warnings::default());
    let text = text::decode(bytes, subject)?;
    if is_ping(&text.content) {
        let message = "the file is the output of ping: it holds latencies, not movement";
        return Err(ReadError::new(message, subject.wanted()));
    }
    let wanted = options.column_names().map(|name| Name::new(name)).collect();
    let search = Search { subject, wanted, header: options.header.as_deref() };
    let table = Table::find(&text.content, &search, &mut warnings)?;
    let mut columns = Columns::choose(&table, options, &mut warnings)?;

    let mut rows = Rows::read(&table, &columns, warnings.clone())?;
    let restart = rows.warnings.first_line(Oddity::Restart).filter(|_| columns.bodies.len() == 1);
    if let Some(column) = restart.and_then(|line| identity::changing_at(line, &table, &columns)) {
        columns.id.insert(0, column);
        rows = Rows::read(&table, &columns, warnings)?;
    }
    let Rows { tracks, round_starts_s, samples_read, mark, mut warnings } = rows;
    plausibility::check(&tracks, samples_read, &table, &columns, &mut warnings)?;
    let layout = FileFormat::of_table(columns.facts(&table), &table, mark, text.encoding);
    let may_be_oriented = columns.bodies.len() == 1 && columns.angle.is_none() && columns.rotation.is_none();
    let oriented = if may_be_oriented { orientation::candidates(&table, options) } else { Vec::new() };
    Ok(Movement { tracks, round_starts_s, layout, warnings: warnings.into_messages(), oriented })
}

/// What one pass over the rows gives.
struct Rows {
    tracks: Vec<Track>,
    round_starts_s: Vec<f64>,
    samples_read: usize,
    mark: DecimalMark,
    warnings: Warnings,
}

impl Rows {
    fn read(table: &Table, columns: &Columns, mut warnings: Warnings) -> Result<Self, ReadError> {
        let (mut sampler, mut builder) = (Sampler::new(columns), TrackBuilder::default());
        let mark = scan(table, &columns.numeric(), &columns.id, &mut warnings, |it| sampler.read(it, &mut builder))?;
        let samples_read = builder.samples_read;
        let (tracks, round_starts_s) = builder.finish(columns.shape, columns.clock, &mut warnings)?;
        Ok(Self { tracks, round_starts_s, samples_read, mark, warnings })
    }
}
