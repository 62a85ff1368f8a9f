//! `--record`: writes the movement in a game's stores as a file that `Recording` replays.

mod sheet;

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use plugsync_metrics::{Observer, Setup};
use plugsync_runtime::{Node, Observation, Probe};
use plugsync_study::{Driver, Study};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{EntityId, NodeId, Store, Time};

use super::console;
use sheet::{Row, Sheet};

/// The stores are looked at no more often, so that the work does not grow with the number of messages.
const GLANCE: Time = Time::from_ms(4.0);
/// `Recording` takes a gap of over a second for an absence.
const LONGEST_GAP: Time = Time::from_ms(900.0);
/// So an entity that rests gets a row this often.
const REST: Time = Time::from_ms(500.0);

#[derive(Args, Default, PartialEq)]
pub(super) struct RecordFlag {
    /// Also write the entities' movement, as CSV that `Recording` replays
    #[arg(long, value_name = "FILE")]
    pub(super) record: Option<PathBuf>,
}

impl RecordFlag {
    pub(super) fn open(&self) -> Result<Option<Recorder>, Diagnostic> {
        let recorder = |sheet| Recorder { sheet, latest: BTreeMap::new(), entities: 0, looked: None };
        self.record.as_deref().map(|path| Sheet::create(path).map(recorder)).transpose()
    }

    /// Runs the first trial by itself, so that the file is the same whichever trials a study leaves out or has kept.
    pub(super) fn record_trial(&self, study: &Study, driver: &Driver<'_>) -> Result<(), Diagnostic> {
        let Some(recorder) = self.open()? else { return Ok(()) };
        let trial = &study.first_trial();
        let setup = Setup { metrics: Vec::new(), warmup: Time::MAX, warp_threshold: 0.0 };
        let mut probe = TruthProbe { observer: Observer::new(&trial.plan, trial.stays(), &setup, None), recorder };
        driver(trial, &mut probe).map_err(|error| {
            Diagnostic::new(format!("the trial to record failed: {error}"), "run without `--record` to learn more")
        })?;
        probe.recorder.look(trial.duration, probe.observer.truths().enumerate());
        probe.recorder.finish()
    }
}

/// Adds a row for each position that a store has been given, at the time at which its owner wrote it.
pub(super) struct Recorder {
    sheet: Sheet,
    /// The last row of each entity that exists, by its connector.
    latest: BTreeMap<(usize, EntityId), Row>,
    entities: u64,
    looked: Option<Time>,
}

impl Recorder {
    /// Looks, unless it has just done so. Called before each event, this misses no write that lasts.
    pub(super) fn glance<'s>(&mut self, now: Time, stores: impl Iterator<Item = (usize, &'s Store)>) {
        if self.looked.is_none_or(|looked| now - looked >= GLANCE) {
            self.look(now, stores);
        }
    }

    /// Notes what is new in the store of each sync connector.
    fn look<'s>(&mut self, now: Time, stores: impl Iterator<Item = (usize, &'s Store)>) {
        for (connector, store) in stores {
            let Some(position) = store.view().schema().position() else { continue };
            let is_gone = |&(of, id): &(usize, EntityId), _: &mut Row| of == connector && store.row(id).is_none();
            for (_, last) in self.latest.extract_if(.., is_gone) {
                rest(&mut self.sheet, last, self.looked.unwrap_or(now));
            }
            for (entity, &written) in store.view().entities().zip(&store.states().written[position.0]) {
                let last = self.latest.get(&(connector, entity.id())).copied();
                if written == Time::MIN || last.is_some_and(|last| written <= last.time) {
                    continue;
                }
                last.into_iter().for_each(|last| rest(&mut self.sheet, last, written));
                self.entities += u64::from(last.is_none());
                let id = last.map_or(self.entities, |last| last.id);
                let row = Row::new(written, id, connector, entity, store.view().schema());
                self.sheet.add(&row);
                self.latest.insert((connector, entity.id()), row);
            }
        }
        self.looked = Some(now);
    }

    pub(super) fn finish(mut self) -> Result<(), Diagnostic> {
        if let Some(end) = self.looked {
            self.latest.into_values().for_each(|last| rest(&mut self.sheet, last, end));
        }
        self.sheet.close().map(|report| console::complain(&report))
    }
}

/// A node's copies of the synchronized stores, each with its connector.
pub(super) fn stores_of(node: Option<&Node>) -> impl Iterator<Item = (usize, &Store)> {
    node.into_iter()
        .flat_map(|node| node.stores().filter_map(|(id, store)| Some((node.plan().architecture().sync_of(id)?, store))))
}

/// Repeats an entity's last row until a time is near.
fn rest(sheet: &mut Sheet, mut row: Row, until: Time) {
    while until - row.time > LONGEST_GAP {
        row.time = row.time + REST;
        sheet.add(&row);
    }
}

struct TruthProbe<'s> {
    observer: Observer<'s>,
    recorder: Recorder,
}

impl Probe for TruthProbe<'_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        self.recorder.glance(now, self.observer.truths().enumerate());
        self.observer.observe(now, node, connector, observation);
    }

    fn wants_shifts(&self, _: Time) -> bool {
        false
    }
}
