//! Bit-packed entities, each encoded as its difference from a baseline.
//!
//! The baseline is an earlier state that the receiver has, or else a blank state. A hidden field is sent as blank, so
//! it takes one bit, and the receiver need not know who may see what. An entity can be skipped without its baseline.

mod coded;

use std::rc::Rc;

use plugsync_workspace_model::{EntityId, NodeId, Time, limits};

use super::bits::{BitReader, BitWriter, zigzag};
use super::{Decoder, Malformed, Message};
use coded::{CodedField, CodedValue};
pub(crate) use coded::{CodedState, StateCodec};

/// The order of the code for ages: some milliseconds, in nanoseconds, take about this many bits.
const AGE_ORDER: u32 = 23;
const INITIAL_ORDER: u8 = 5;

/// What both ends remember from one entity to the next, because successive entities are mostly alike.
#[derive(Debug, Default)]
struct CoderContext {
    id: [i64; 4],
    back: i64,
    written: Option<Time>,
    /// For each field, the order of each component's code.
    orders: Vec<[u8; 4]>,
}

impl CoderContext {
    fn reset(&mut self, codec: &StateCodec) {
        self.id = [0, 0, 0, -1];
        self.back = 0;
        self.written = None;
        self.orders.clear();
        self.orders.resize(codec.fields.len(), [INITIAL_ORDER; 4]);
    }

    fn next_id(&self) -> [i64; 4] {
        let [index, instance, part, counter] = self.id;
        [index, instance, part, counter.wrapping_add(1)]
    }
}

/// Moves a code's order halfway to the bit length of the number that it was just used for.
fn adapt(order: &mut u8, number: i64) {
    *order = (*order + (64 - zigzag(number).leading_zeros()) as u8) / 2;
}

/// The entities of one message, while it is being filled.
#[derive(Debug, Default)]
pub(crate) struct PackedWriter {
    bits: BitWriter,
    context: CoderContext,
    count: usize,
    scratch: Message,
}

impl PackedWriter {
    pub(crate) fn clear(&mut self, codec: &StateCodec) {
        self.bits.truncate(0);
        self.context.reset(codec);
        self.count = 0;
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bits.bytes().len()
    }

    /// Adds an entity. `baseline` says how many messages earlier its baseline was sent, and gives that state.
    ///
    /// Returns `false` and leaves the entity out if it would take the size past `max_bytes`, unless it is the first. No
    /// other entity may be added after that.
    pub(crate) fn add(
        &mut self,
        (id, state): (EntityId, &CodedState),
        baseline: Option<(i64, &CodedState)>,
        (codec, now): (&StateCodec, Time),
        max_bytes: usize,
    ) -> bool {
        let start = self.bits.len();
        let (back, baseline) = baseline.unwrap_or((0, &codec.blank));
        self.bits.flag(true);
        self.put_id(id);
        if codec.deltas {
            self.bits.number(back - std::mem::replace(&mut self.context.back, back), 0);
        }
        self.bits.number((state.teleports.wrapping_sub(baseline.teleports) as i32).into(), 0);
        for &field in &codec.order {
            let cell = &state.cells[field];
            let baseline = &baseline.cells[field];
            if self.bits.flag(cell != baseline) {
                self.put_cell(field, (cell, baseline), (codec, now));
            }
        }
        let fits = self.count == 0 || self.bytes() <= max_bytes;
        if fits {
            self.count += 1
        } else {
            self.bits.truncate(start)
        }
        fits
    }

    fn put_id(&mut self, EntityId { spawner, counter }: EntityId) {
        let (index, instance, part) = spawner.into();
        let id = [index.into(), instance.into(), part.into(), counter as i64];
        if self.bits.flag(id != self.context.next_id()) {
            for (ours, last) in id.iter().zip(self.context.id) {
                self.bits.number(ours.wrapping_sub(last), 0);
            }
        }
        self.context.id = id;
    }

    fn put_cell(
        &mut self,
        field: usize,
        (cell, baseline): (&CodedField, &CodedField),
        (codec, now): (&StateCodec, Time),
    ) {
        if self.bits.flag(self.context.written.replace(cell.written) != Some(cell.written)) {
            self.bits.number(now.nanos().wrapping_sub(cell.written.nanos()), AGE_ORDER);
        }
        let coding = &codec.fields[field];
        match (&cell.content, &baseline.content) {
            (CodedValue::Words(words), CodedValue::Words(baselines)) => {
                let components =
                    words.iter().zip(baselines).zip(&mut self.context.orders[field]).take(coding.components);
                for ((word, baseline), order) in components {
                    if coding.step.is_some() {
                        self.bits.number(word.wrapping_sub(*baseline), (*order).into());
                        adapt(order, word.wrapping_sub(*baseline));
                    } else if self.bits.flag(word != baseline) {
                        self.bits.put(*word as u64, 64);
                    }
                }
            }
            (CodedValue::Discrete(value), baseline) if self.bits.flag(cell.content != *baseline) => {
                let bytes = self.scratch.begin(&()).put_value(value).bytes();
                self.bits.number(bytes.len() as i64, 2);
                for byte in bytes {
                    self.bits.put((*byte).into(), 8);
                }
            }
            _ => {}
        }
    }
}

impl Message {
    /// The most bytes that [`put_packed`](Self::put_packed) adds to the packed entities themselves.
    pub(crate) const PACKED_FRAME: usize = 3;

    /// Adds the packed entities. Their writer must be cleared before it is used again.
    pub(crate) fn put_packed(&mut self, writer: &mut PackedWriter) -> &mut Self {
        writer.bits.flag(false);
        self.states += writer.count;
        self.put(writer.bits.bytes())
    }
}

impl Decoder<'_> {
    /// Takes what [`Message::put_packed`] added. `found` gets each entity's id, how many messages back its baseline
    /// was, and its state, which is `None` if that baseline is not available.
    pub(crate) fn take_packed(
        &mut self,
        (codec, sent): (&StateCodec, Time),
        baseline_of: impl Fn(EntityId, i64) -> Option<Rc<CodedState>>,
        mut found: impl FnMut(EntityId, i64, Option<CodedState>) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let mut reader =
            PackedReader { bits: BitReader::new(self.take()?), context: CoderContext::default(), codec, sent };
        reader.context.reset(codec);
        for _ in 0..=limits::ENTITIES {
            if !reader.bits.flag()? {
                return Ok(());
            }
            let id = reader.take_id()?;
            if codec.deltas {
                reader.context.back = reader.context.back.wrapping_add(reader.bits.number(0)?);
            }
            let back = reader.context.back;
            let baseline = if back == 0 { Some(Rc::clone(&codec.blank)) } else { baseline_of(id, back) };
            let state = reader.take_state(baseline.as_ref().unwrap_or(&codec.blank))?;
            found(id, back, baseline.and(Some(state)))?;
        }
        Err(Malformed("more entities than a store may hold"))
    }
}

struct PackedReader<'a> {
    bits: BitReader<'a>,
    context: CoderContext,
    codec: &'a StateCodec,
    sent: Time,
}

impl PackedReader<'_> {
    fn take_id(&mut self) -> Result<EntityId, Malformed> {
        if self.bits.flag()? {
            for part in &mut self.context.id {
                *part = part.wrapping_add(self.bits.number(0)?);
            }
        } else {
            self.context.id = self.context.next_id();
        }
        let [index, instance, part, counter] = self.context.id;
        Ok(EntityId { spawner: NodeId::from((index as u16, instance as u32, part as u16)), counter: counter as u64 })
    }

    fn take_state(&mut self, baseline: &CodedState) -> Result<CodedState, Malformed> {
        let mut state = baseline.clone();
        state.teleports = baseline.teleports.wrapping_add(self.bits.number(0)? as u32);
        for &field in &self.codec.order {
            if self.bits.flag()? {
                self.take_cell(field, &mut state.cells[field])?;
            }
        }
        Ok(state)
    }

    fn take_cell(&mut self, field: usize, cell: &mut CodedField) -> Result<(), Malformed> {
        if self.bits.flag()? {
            self.context.written = Some(Time::from_nanos(self.sent.nanos().wrapping_sub(self.bits.number(AGE_ORDER)?)));
        }
        cell.written = self.context.written.ok_or(Malformed("a field without a time"))?;
        let coding = &self.codec.fields[field];
        match &mut cell.content {
            CodedValue::Words(words) => {
                for (word, order) in words.iter_mut().zip(&mut self.context.orders[field]).take(coding.components) {
                    if coding.step.is_some() {
                        let difference = self.bits.number((*order).into())?;
                        adapt(order, difference);
                        *word = word.wrapping_add(difference);
                    } else if self.bits.flag()? {
                        let bits = Some(self.bits.take(64)?).filter(|bits| f64::from_bits(*bits).is_finite());
                        *word = bits.ok_or(super::values::UNFIT_VALUE)? as i64;
                    }
                }
            }
            CodedValue::Discrete(value) if self.bits.flag()? => {
                let bytes = (0..self.bits.number(2)?).map(|_| self.bits.take(8).map(|byte| byte as u8));
                let bytes = bytes.collect::<Result<Vec<_>, _>>()?;
                let mut decoder = Decoder::new(&bytes);
                *value = decoder.take_value(&coding.kind)?;
                decoder.finish()?;
            }
            CodedValue::Discrete(_) => {}
        }
        Ok(())
    }
}
