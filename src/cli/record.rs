//! `--record`: writes the movement in a game's stores as a file that `Recording` replays.

mod movement_file;

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use plugsync_metrics::{Observer, Setup};
use plugsync_runtime::{Node, Observation, Probe};
use plugsync_study::{Driver, Study};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{EntityId, NodeId, Store, Time};

use super::console;
use movement_file::{MovementFile, SampleRow};

/// The stores are sampled at most this often, so that the work does not grow with the number of messages.
const SAMPLE_PERIOD: Time = Time::from_ms(4.0);
/// The longest gap between two rows of an entity. `Recording` treats a gap of over a second as an absence.
const MAX_GAP: Time = Time::from_ms(900.0);
/// An entity that rests gets a repeated row this often, to stay within [`MAX_GAP`].
const REPEAT_PERIOD: Time = Time::from_ms(500.0);

#[derive(Args, Default, PartialEq)]
pub(super) struct RecordFlag {
    /// Also write the entities' movement, as CSV that `Recording` replays
    #[arg(long, value_name = "FILE")]
    pub(super) record: Option<PathBuf>,
}

impl RecordFlag {
    pub(super) fn open(&self) -> Result<Option<MovementRecorder>, Diagnostic> {
        let recorder = |file| MovementRecorder { file, latest: BTreeMap::new(), entities: 0, last_sampled: None };
        self.record.as_deref().map(|path| MovementFile::create(path).map(recorder)).transpose()
    }

    /// Records the first trial in a run of its own, so that the file is the same whichever trials a study skips or
    /// resumes.
    pub(super) fn record_trial(&self, study: &Study, driver: &Driver<'_>) -> Result<(), Diagnostic> {
        let Some(recorder) = self.open()? else { return Ok(()) };
        let trial = &study.first_trial();
        let setup = Setup { metrics: Vec::new(), warmup: Time::MAX, warp_threshold: 0.0 };
        let mut probe = TruthProbe { observer: Observer::new(&trial.plan, trial.stays(), &setup, None), recorder };
        driver(trial, &mut probe).map_err(|error| {
            Diagnostic::new(format!("the trial to record failed: {error}"), "run without `--record` to learn more")
        })?;
        probe.recorder.sample(trial.duration, probe.observer.truths().enumerate());
        probe.recorder.finish()
    }
}

/// Adds a row for each position that a store has been given, at the time at which its owner wrote it.
pub(super) struct MovementRecorder {
    file: MovementFile,
    /// The last row of each entity that exists, by its connector and id.
    latest: BTreeMap<(usize, EntityId), SampleRow>,
    entities: u64,
    last_sampled: Option<Time>,
}

impl MovementRecorder {
    /// Samples the stores, unless that was just done. If this is called before each event, it misses no write that
    /// lasts.
    pub(super) fn sample_if_due<'s>(&mut self, now: Time, stores: impl Iterator<Item = (usize, &'s Store)>) {
        if self.last_sampled.is_none_or(|last_sampled| now - last_sampled >= SAMPLE_PERIOD) {
            self.sample(now, stores);
        }
    }

    /// Adds rows for the new positions in the store of each sync connector.
    fn sample<'s>(&mut self, now: Time, stores: impl Iterator<Item = (usize, &'s Store)>) {
        for (connector, store) in stores {
            let Some(position) = store.view().schema().position() else { continue };
            let is_gone = |&(of, id): &(usize, EntityId), _: &mut SampleRow| of == connector && store.row(id).is_none();
            for (_, last) in self.latest.extract_if(.., is_gone) {
                repeat_row(&mut self.file, last, self.last_sampled.unwrap_or(now));
            }
            let times = &store.states().written[position.0];
            for (row, entity) in store.view().entities().enumerate().filter(|(_, entity)| entity.is_in_world()) {
                // A child moves in the world whenever one of its ancestors does.
                let ancestors = store.ancestors(row).filter_map(|id| store.row(id));
                let written = ancestors.map(|row| times[row]).fold(times[row], Time::max);
                let Some(pose) = store.world_pose(row) else { continue };
                let last = self.latest.get(&(connector, entity.id())).copied();
                if written == Time::MIN || last.is_some_and(|last| written <= last.time) {
                    continue;
                }
                if let Some(last) = last {
                    repeat_row(&mut self.file, last, written);
                }
                self.entities += u64::from(last.is_none());
                let id = last.map_or(self.entities, |last| last.id);
                let row = SampleRow::new(written, id, connector, entity, &pose, store.view().schema());
                self.file.add(&row);
                self.latest.insert((connector, entity.id()), row);
            }
        }
        self.last_sampled = Some(now);
    }

    pub(super) fn finish(mut self) -> Result<(), Diagnostic> {
        if let Some(end) = self.last_sampled {
            for last in self.latest.into_values() {
                repeat_row(&mut self.file, last, end);
            }
        }
        self.file.close().map(|report| console::print_error(&report))
    }
}

/// A node's copies of the synchronized stores, each with its connector.
pub(super) fn stores_of(node: Option<&Node>) -> impl Iterator<Item = (usize, &Store)> {
    node.into_iter()
        .flat_map(|node| node.stores().filter_map(|(id, store)| Some((node.plan().architecture().sync_of(id)?, store))))
}

/// Repeats an entity's last row until the gap to `until` is short enough.
fn repeat_row(file: &mut MovementFile, mut row: SampleRow, until: Time) {
    while until - row.time > MAX_GAP {
        row.time = row.time + REPEAT_PERIOD;
        file.add(&row);
    }
}

struct TruthProbe<'s> {
    observer: Observer<'s>,
    recorder: MovementRecorder,
}

impl Probe for TruthProbe<'_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        self.recorder.sample_if_due(now, self.observer.truths().enumerate());
        self.observer.observe(now, node, connector, observation);
    }

    fn wants_shifts(&self, _: Time) -> bool {
        false
    }
}
