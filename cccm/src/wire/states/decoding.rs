//! Reads a batch.

use std::iter;

use plugsync_workspace_model::loops::widened;
use plugsync_workspace_model::{
    Column, DQuat, DVec3, EntityId, FieldKind, Run, Schema, States, Store, Time, Value, View,
};

use super::numbers::NumberCoding;
use super::range_coder::RangeDecoder;
use super::residuals::ResidualModels;
use super::selection::BatchLayout;
use super::{Baselines, History, Presence, StateCodec};
use crate::wire::values::UNFIT_VALUE;
use crate::wire::{Decoder, Malformed};

/// The bits of an `f64` that are all set in an infinity or a NaN.
const EXPONENT: u64 = 0x7ff << 52;
/// The baselines of a packet are kept until one that is this many frames later has arrived.
const OVERTAKEN_FRAMES: u64 = 4;
const TOO_MANY: Malformed = Malformed("more entities than it announced");

/// What a receiver has, which a batch may refer to.
pub(crate) struct BatchContext<'a, F> {
    pub(crate) codec: &'a StateCodec,
    pub(crate) store: &'a Store,
    /// Finds the states of an entity that earlier batches from this sender have recorded.
    pub(crate) history_of: F,
    pub(crate) sent: Time,
    /// A batch may spend no bits on an entity, so its length does not bound their number.
    pub(crate) max_entities: usize,
}

/// What a batch holds besides its states. Reuse one, and nothing is allocated.
#[derive(Default)]
pub(crate) struct DecodedRecords {
    frame: Option<u64>,
    baselines: Vec<Baselines>,
    /// A record for each entity, if there is a frame.
    records: Vec<i64>,
    record_len: usize,
    /// The indices of the entities whose baselines are gone, because a later batch has overtaken this one.
    overtaken: Vec<usize>,
    /// The entities that the receiver's store has.
    known: Vec<Run>,
    /// The runs of the field that is being read.
    presence: Vec<(Presence, usize)>,
}

impl DecodedRecords {
    /// Whether every entity could be decoded. Those that could not have no field that is newer than the store's.
    pub(crate) fn is_complete(&self) -> bool {
        self.overtaken.is_empty()
    }

    /// The indices of the entities whose states are to be kept as baselines.
    pub(crate) fn recorded(&self) -> impl Iterator<Item = usize> {
        (0..self.baselines.len()).filter(|at| self.baselines[*at].is_recorded)
    }

    /// Adds the state of the batch's entity `at` to that entity's history.
    pub(crate) fn keep(&self, at: usize, history: &mut History) {
        let Some(frame) = self.frame else { return };
        // A sender never goes back to a baseline before the oldest that it has used, but a packet may be overtaken.
        let age = self.baselines[at].newer.max(self.baselines[at].older);
        let keep_from = if age == 0 { 0 } else { frame.saturating_sub(u64::from(age) + OVERTAKEN_FRAMES) };
        if let Some(room) = history.insert(frame, keep_from, self.record_len) {
            room.copy_from_slice(&self.records[at * self.record_len..][..self.record_len]);
        }
    }

    fn record_mut(&mut self, at: usize) -> &mut [i64] {
        &mut self.records[at * self.record_len..][..self.record_len]
    }

    fn locate(&mut self, ids: &[EntityId], store: &Store) {
        self.known.clear();
        match store.run_of(ids.iter().copied()) {
            Some(run) => self.known.push(run),
            None => store.locate(ids.len(), |at| ids[at], |run| self.known.push(run)),
        }
    }
}

impl Decoder<'_> {
    pub(super) fn take_whole(
        &mut self,
        view: &mut View,
        written: &mut [Vec<Time>],
        sent: Time,
    ) -> Result<(), Malformed> {
        let parts = view.refill();
        // Every type has a field, and every exact value takes a byte, so the message's length bounds the count.
        let header = self.take_ids_up_to(self.rest.len(), |first, len| grow(parts.1, len, |step| first.later(step)));
        let taken = match header.and_then(|()| self.take()) {
            Ok(BatchLayout::Whole) => self.take_whole_columns(parts, written, sent),
            Ok(_) => Err(Malformed("only some fields, where all are needed")),
            Err(malformed) => Err(malformed),
        };
        taken.inspect_err(|_| {
            view.refill();
        })
    }

    /// Takes the rest of a whole batch, whose ids have been taken.
    fn take_whole_columns(
        &mut self,
        (schema, ids, teleports, columns): (&Schema, &mut Vec<EntityId>, &mut Vec<u32>, &mut [Column]),
        written: &mut [Vec<Time>],
        sent: Time,
    ) -> Result<(), Malformed> {
        let count = ids.len();
        self.take_teleports(count, teleports, (&[], &[]))?;
        let mut previous = None;
        for &field in schema.wire_order() {
            if !written.is_empty() {
                let times = (&mut *written, field, previous.replace(field));
                self.take_times(&[(Presence::Value, count)], times, sent)?;
            }
            let is_flat = self.take_flatness(&columns[field])?;
            self.take_exact(count, &mut columns[field], (&schema.fields()[field].kind, is_flat))?;
        }
        Ok(())
    }

    /// Takes any batch. A field that the batch leaves out gets a write time before all others, so a merge ignores it.
    pub(crate) fn take_batch<'h>(
        &mut self,
        known: &BatchContext<'_, impl Fn(EntityId) -> Option<&'h History>>,
        States { view, written }: &mut States,
        decoded: &mut DecodedRecords,
    ) -> Result<(), Malformed> {
        let (schema, ids, teleports, columns) = view.refill();
        let mut are_ascending = true;
        self.take_ids_up_to(known.max_entities, |first, len| {
            are_ascending &= ids.last().is_none_or(|last| *last < first) && first <= first.later(len - 1);
            grow(ids, len, |step| first.later(step));
        })?;
        decoded.baselines.clear();
        decoded.records.clear();
        decoded.overtaken.clear();
        decoded.frame = None;
        decoded.record_len = known.codec.record_len();
        match self.take()? {
            BatchLayout::Whole => {
                return self.take_whole_columns((schema, ids, teleports, columns), written, known.sent);
            }
            BatchLayout::Selected => {}
            BatchLayout::Predicted(frame) => decoded.frame = Some(frame),
        }
        // An entity that was named twice would cost the receiver its whole size again, and the sender a few bits.
        if !are_ascending {
            return Err(Malformed("entities out of order"));
        }
        decoded.locate(ids, known.store);
        let baselines = self.take_baselines(ids, known, decoded)?;
        let stored = known.store.view();
        self.take_teleports(ids.len(), teleports, (stored.teleports(), &decoded.known))?;

        let mut previous = None;
        for &field in schema.wire_order() {
            self.take_presence(ids.len(), &mut decoded.presence)?;
            self.take_times(&decoded.presence, (written, field, previous.replace(field)), known.sent)?;
            let kind = &schema.fields()[field].kind;
            let column = &mut columns[field];
            let has_values = decoded.presence.iter().any(|(presence, _)| *presence == Presence::Value);
            let coding = known.codec.fields[field].filter(|it| it.step.is_some() || decoded.frame.is_some());
            let is_flat = has_values && coding.is_none() && self.take_flatness(column)?;
            let code = if has_values && coding.is_some() { self.take()? } else { &[][..] };
            let mut residuals = coding.map(|coding| ResidualColumn::new(coding, code));
            let (mut first, mut runs_passed) = (0, 0);
            for index in 0..decoded.presence.len() {
                let (presence, len) = decoded.presence[index];
                let run = first..first + len;
                first += len;
                match (presence, &mut residuals) {
                    (Presence::Value, None) => self.take_exact(len, column, (kind, is_flat))?,
                    (Presence::Value, Some(residuals)) => {
                        for at in run.clone() {
                            let records = baselines.get(at).copied().unwrap_or_default();
                            residuals.take(at, (records, written[field][at]), column, decoded)?;
                        }
                    }
                    (Presence::Absent, _) => copy_known(column, run.end, &stored.columns()[field], &mut &[][..], kind),
                    (Presence::TimeOnly, _) => {
                        let mut runs = &decoded.known[runs_passed..];
                        copy_known(column, run.end, &stored.columns()[field], &mut runs, kind);
                        runs_passed = decoded.known.len() - runs.len();
                    }
                }
                if let Some(coding) = coding.filter(|_| decoded.frame.is_some() && presence != Presence::Absent) {
                    for at in run {
                        coding.set_time(decoded.record_mut(at), written[field][at]);
                    }
                }
            }
        }
        for &at in &decoded.overtaken {
            decoded.baselines[at].is_recorded = false;
            for times in &mut *written {
                times[at] = Time::MIN;
            }
        }
        Ok(())
    }

    /// Returns each entity's two baselines, and starts its record as a copy of the newer one.
    fn take_baselines<'h>(
        &mut self,
        ids: &[EntityId],
        known: &BatchContext<'_, impl Fn(EntityId) -> Option<&'h History>>,
        decoded: &mut DecodedRecords,
    ) -> Result<Vec<[Option<&'h [i64]>; 2]>, Malformed> {
        let Some(frame) = decoded.frame else { return Ok(Vec::new()) };
        self.take_runs(ids.len(), |decoder, len| {
            let head: u8 = decoder.take()?;
            let older = if head > 1 { decoder.take()? } else { 0 };
            let baselines = Baselines { is_recorded: head & 1 == 1, newer: head >> 1, older };
            decoded.baselines.extend(iter::repeat_n(baselines, len));
            Ok(())
        })?;
        let mut all = Vec::with_capacity(ids.len());
        for (at, (id, baselines)) in ids.iter().zip(&decoded.baselines).enumerate() {
            let records = (known.history_of)(*id).map_or([None; 2], |history| history.baselines(frame, *baselines));
            if records.map(|record| record.is_some()) != [baselines.newer > 0, baselines.older > 0] {
                decoded.overtaken.push(at);
            }
            match records[0] {
                Some(newer) => decoded.records.extend_from_slice(newer),
                None => decoded.records.extend(iter::repeat_n(0, known.codec.record_len())),
            }
            all.push(records);
        }
        Ok(all)
    }

    fn take_teleports(
        &mut self,
        count: usize,
        teleports: &mut Vec<u32>,
        (stored, mut known): (&[u32], &[Run]),
    ) -> Result<(), Malformed> {
        if let Some(rest) = self.rest.strip_prefix(&[0]) {
            self.rest = rest;
            extend_from_known(teleports, count, stored, &mut known, 0);
            return Ok(());
        }
        self.take_runs(count, |decoder, len| {
            match decoder.take::<u64>()?.checked_sub(1) {
                Some(times) => teleports.extend(iter::repeat_n(times as u32, len)),
                None => extend_from_known(teleports, teleports.len() + len, stored, &mut known, 0),
            }
            Ok(())
        })
    }

    fn take_presence(&mut self, mut left: usize, runs: &mut Vec<(Presence, usize)>) -> Result<(), Malformed> {
        runs.clear();
        while left > 0 {
            let head: usize = self.take()?;
            let presence = Presence::ALL.get(head & 3).filter(|_| head >> 2 > 0);
            left = left.checked_sub(head >> 2).ok_or(TOO_MANY)?;
            runs.push((*presence.ok_or(Malformed("bytes that do not decode"))?, head >> 2));
        }
        Ok(())
    }

    /// Fills the write times of `field`, which may repeat those of the field `previous`.
    fn take_times(
        &mut self,
        presence: &[(Presence, usize)],
        (written, field, previous): (&mut [Vec<Time>], usize, Option<usize>),
        sent: Time,
    ) -> Result<(), Malformed> {
        let present: usize = presence.iter().filter(|(it, _)| *it != Presence::Absent).map(|(_, len)| len).sum();
        let is_repeat = present > 0 && self.rest.first() == Some(&0);
        let mut times = std::mem::take(&mut written[field]);
        times.clear();
        if is_repeat {
            self.take::<u8>()?;
        }
        let mut run = (0, Time::MIN);
        for &(presence, mut len) in presence {
            match previous.filter(|_| is_repeat) {
                _ if presence == Presence::Absent => times.extend(iter::repeat_n(Time::MIN, len)),
                Some(previous) => times.extend_from_slice(&written[previous][times.len()..][..len]),
                None => {
                    while len > 0 {
                        if run.0 == 0 {
                            let (run_len, age): (usize, i64) = self.take()?;
                            run = (run_len, Time::from_nanos(sent.nanos().wrapping_sub(age)));
                        }
                        let shared = len.min(run.0);
                        times.extend(iter::repeat_n(run.1, shared));
                        len -= shared;
                        run.0 -= shared;
                    }
                }
            }
        }
        written[field] = times;
        if run.0 == 0 { Ok(()) } else { Err(TOO_MANY) }
    }

    /// Calls `take` with the length of each run, to take that run's value.
    #[inline]
    fn take_runs(
        &mut self,
        mut left: usize,
        mut take: impl FnMut(&mut Self, usize) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        while left > 0 {
            let len = self.take()?;
            left = left.checked_sub(len).ok_or(TOO_MANY)?;
            take(self, len)?;
        }
        Ok(())
    }

    /// The vectors of a flat world are sent without their z.
    fn take_flatness(&mut self, column: &Column) -> Result<bool, Malformed> {
        if matches!(column, Column::Vectors(_)) { self.take() } else { Ok(false) }
    }

    #[inline]
    fn take_exact(
        &mut self,
        count: usize,
        column: &mut Column,
        (kind, is_flat): (&FieldKind, bool),
    ) -> Result<(), Malformed> {
        match column {
            Column::Vectors(cells) if is_flat => self.take_floats(count, cells, |[x, y]| DVec3::new(x, y, 0.0)),
            Column::Vectors(cells) => self.take_floats(count, cells, DVec3::from_array),
            Column::Numbers(cells) => self.take_floats(count, cells, |[number]| number),
            Column::Rotations(cells) => self.take_floats(count, cells, DQuat::from_array),
            Column::Discrete(cells) => {
                for _ in 0..count {
                    cells.push(self.take_value(kind)?);
                }
                Ok(())
            }
        }
    }

    #[inline]
    fn take_floats<T, const N: usize>(
        &mut self,
        count: usize,
        cells: &mut Vec<T>,
        cell: impl Fn([f64; N]) -> T,
    ) -> Result<(), Malformed> {
        let bytes =
            self.rest.split_off(..count.saturating_mul(8 * N)).ok_or(Malformed("a column that is cut short"))?;
        let floats = bytes.as_chunks::<8>().0;
        widened!(count, {
            cells.extend(floats.as_chunks::<N>().0.iter().map(|floats| cell(floats.map(f64::from_le_bytes))));
            // Adding one to an exponent of all ones carries into the sign. With no early exit, this is vectorized.
            let carries =
                floats.iter().fold(0, |all, float| all | ((u64::from_le_bytes(*float) & EXPONENT) + (1 << 52)));
            if carries >> 63 == 0 { Ok(()) } else { Err(UNFIT_VALUE) }
        })
    }
}

/// A range-coded column, while it is being read.
struct ResidualColumn<'a> {
    coding: NumberCoding,
    code: RangeDecoder<'a>,
    models: [ResidualModels; 2],
}

impl<'a> ResidualColumn<'a> {
    fn new(coding: NumberCoding, code: &'a [u8]) -> Self {
        Self { coding, code: RangeDecoder::new(code), models: [ResidualModels::FRESH; 2] }
    }

    /// Appends the value of the batch's entity `at` to a column, and to that entity's record.
    #[inline]
    fn take(
        &mut self,
        at: usize,
        (records, written): ([Option<&[i64]>; 2], Time),
        column: &mut Column,
        decoded: &mut DecodedRecords,
    ) -> Result<(), Malformed> {
        let has_baseline = decoded.baselines.get(at).is_some_and(|it| it.newer > 0);
        let prediction = self.coding.predict(records, written);
        let words = self.models[usize::from(has_baseline)].take(self.coding.components, &prediction, &mut self.code);
        if decoded.frame.is_some() {
            self.coding.set_words(decoded.record_mut(at), words);
        }
        // Without its baseline, a residual gives a meaningless value, which no merge will use.
        let is_fit = self.coding.push(words, column) || decoded.overtaken.binary_search(&at).is_ok();
        if is_fit { Ok(()) } else { Err(UNFIT_VALUE) }
    }
}

/// Extends a column to `len` cells, as [`extend_from_known`] does.
#[inline]
fn copy_known(column: &mut Column, len: usize, stored: &Column, known: &mut &[Run], kind: &FieldKind) {
    match (column, stored) {
        (Column::Vectors(cells), Column::Vectors(stored)) => extend_from_known(cells, len, stored, known, DVec3::ZERO),
        (Column::Numbers(cells), Column::Numbers(stored)) => extend_from_known(cells, len, stored, known, 0.0),
        (Column::Rotations(cells), Column::Rotations(stored)) => {
            extend_from_known(cells, len, stored, known, DQuat::IDENTITY);
        }
        (Column::Discrete(cells), Column::Discrete(stored)) => {
            extend_from_known(cells, len, stored, known, Value::initial(kind));
        }
        _ => debug_assert!(false, "the columns belong to different schemas"),
    }
}

/// Extends a batch's list to `len` items: the store's for the entities in the `known` runs, and `initial` for the
/// others. The runs that it has passed are dropped from `known`, so that a later call need not search them.
#[inline]
fn extend_from_known<T: Clone>(items: &mut Vec<T>, len: usize, stored: &[T], known: &mut &[Run], initial: T) {
    while let Some(run) = known.first().filter(|run| run.source < len) {
        let (start, end) = (run.source.max(items.len()), run.sources().end.min(len));
        if start < end {
            items.resize(start, initial.clone());
            items.extend_from_slice(&stored[run.rows()][start - run.source..end - run.source]);
        }
        if run.sources().end > len {
            break;
        }
        *known = &known[1..];
    }
    items.resize(len, initial);
}

/// Adds `count` items, each made from its index among them.
#[inline]
fn grow<T>(list: &mut Vec<T>, count: usize, item: impl Fn(usize) -> T) {
    widened!(count, list.extend((0..count).map(item)));
}
