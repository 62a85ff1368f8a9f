//! Reads a movement file into tracks.

mod builder;
mod columns;
mod options;
mod plausibility;
mod position;
mod sampler;
mod series;
mod side_by_side;
mod track;

use std::convert::Infallible;
use std::ops::ControlFlow;

pub use options::MovementOptions;
pub use track::{Sample, Track};

use crate::columns::Name;
use crate::conveyor::convey;
use crate::latency::is_ping;
use crate::scan::scan;
use crate::table::{Search, Table};
use crate::warnings::Warnings;
use crate::{Layout, ReadError, Subject, text};
use builder::TrackBuilder;
use columns::Columns;
pub(crate) use position::has_positions;
use sampler::{Reading, Sampler};

/// The contents of a movement file. Every number in it is finite and at most 10¹² in size.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Movement {
    /// One track for each entity, in order of first appearance.
    pub tracks: Vec<Track>,
    /// How the file was understood.
    pub layout: Layout,
    /// What was skipped, assumed or looks wrong, for the user to see.
    pub warnings: Vec<String>,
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
}

/// Reads the contents of a movement file.
///
/// # Errors
///
/// If the bytes are not a table of times and positions, pass a limit, or leave open something that `options` does not
/// settle.
pub fn read_movement(bytes: &[u8], options: &MovementOptions) -> Result<Movement, ReadError> {
    options.validate()?;
    let (subject, mut warnings) = (Subject::Movement, Warnings::default());
    let text = text::decode(bytes, subject)?;
    if is_ping(&text.content) {
        let message = "the file is the output of ping: it holds latencies, not movement";
        return Err(ReadError::new(message, subject.wanted()));
    }
    let wanted = options.column_names().map(|name| Name::new(name)).collect();
    let search = Search { subject, wanted, header: options.header.as_deref() };
    let table = Table::find(&text.content, &search, &mut warnings)?;
    let columns = Columns::choose(&table, options, &mut warnings)?;

    let (mut sampler, mut builder, mut of_tracks) =
        (Sampler::new(&columns), TrackBuilder::default(), Warnings::default());
    let ControlFlow::Continue(mark) = convey::<_, _, Infallible>(
        &text.content,
        |belt| scan(&table, &columns.numeric(), &mut warnings, |cells| sampler.read(cells, belt)),
        |it: &Reading| {
            builder.add((&it.id, it.line), it.steps, &it.components, &mut of_tracks).map(ControlFlow::Continue)
        },
    )?;
    warnings.append(of_tracks);
    let samples_read = builder.samples_read;
    let tracks = builder.finish(columns.shape, columns.clock, &mut warnings)?;
    plausibility::check(&tracks, samples_read, &table, &columns, &mut warnings)?;
    let layout = Layout::of_table(columns.facts(&table), &table, mark, text.encoding);
    Ok(Movement { tracks, layout, warnings: warnings.into_messages() })
}
