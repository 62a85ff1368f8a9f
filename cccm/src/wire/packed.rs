//! Entities one after another, each as its difference from a base, in bits.
//!
//! The base is an earlier state that the receiver has, or else a blank one. A hidden field is sent as blank, so it takes
//! one bit, and the receiver need not know who may see what. An entity can be skipped without its base.

mod coded;

use std::rc::Rc;

use plugsync_workspace_model::{EntityId, NodeId, Time, limits};

use super::bits::{BitReader, BitWriter, zigzag};
use super::{Decoder, Malformed, Message};
use coded::{Cell, Content};
pub(crate) use coded::{Codec, Coded};

/// An age of some milliseconds has about this many bits.
const AGE_ORDER: u32 = 23;
const FIRST_ORDER: u8 = 5;

/// What both ends remember from one entity to the next, which is mostly alike.
#[derive(Debug, Default)]
struct Habits {
    id: [i64; 4],
    back: i64,
    written: Option<Time>,
    /// For each field, the order of each component's code.
    orders: Vec<[u8; 4]>,
}

impl Habits {
    fn reset(&mut self, codec: &Codec) {
        (self.id, self.back, self.written) = ([0, 0, 0, -1], 0, None);
        self.orders.clear();
        self.orders.resize(codec.fields.len(), [FIRST_ORDER; 4]);
    }

    fn next_id(&self) -> [i64; 4] {
        let [index, instance, part, counter] = self.id;
        [index, instance, part, counter.wrapping_add(1)]
    }
}

/// Moves an order halfway to the size of the number that it was just used for.
fn adapt(order: &mut u8, number: i64) {
    *order = (*order + (64 - zigzag(number).leading_zeros()) as u8) / 2;
}

/// The entities of one message, while it is being filled.
#[derive(Debug, Default)]
pub(crate) struct Packing {
    bits: BitWriter,
    habits: Habits,
    count: usize,
    scratch: Message,
}

impl Packing {
    pub(crate) fn clear(&mut self, codec: &Codec) {
        self.bits.truncate(0);
        self.habits.reset(codec);
        self.count = 0;
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bits.bytes().len()
    }

    /// Adds an entity, whose base went `back` messages earlier. If that would take the bytes past `most`, and it is not the
    /// first, it is left out, and no other may be added.
    pub(crate) fn add(
        &mut self,
        (id, state): (EntityId, &Coded),
        base: Option<(i64, &Coded)>,
        (codec, now): (&Codec, Time),
        most: usize,
    ) -> bool {
        let (start, (back, base)) = (self.bits.len(), base.unwrap_or((0, &codec.blank)));
        self.bits.flag(true);
        self.put_id(id);
        if codec.deltas {
            self.bits.number(back - std::mem::replace(&mut self.habits.back, back), 0);
        }
        self.bits.number((state.teleports.wrapping_sub(base.teleports) as i32).into(), 0);
        for &field in &codec.order {
            let (cell, base) = (&state.cells[field], &base.cells[field]);
            if self.bits.flag(cell != base) {
                self.put_cell(field, (cell, base), (codec, now));
            }
        }
        let fits = self.count == 0 || self.bytes() <= most;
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
        if self.bits.flag(id != self.habits.next_id()) {
            id.iter().zip(self.habits.id).for_each(|(ours, last)| self.bits.number(ours.wrapping_sub(last), 0));
        }
        self.habits.id = id;
    }

    fn put_cell(&mut self, field: usize, (cell, base): (&Cell, &Cell), (codec, now): (&Codec, Time)) {
        if self.bits.flag(self.habits.written.replace(cell.written) != Some(cell.written)) {
            self.bits.number(now.nanos().wrapping_sub(cell.written.nanos()), AGE_ORDER);
        }
        let form = &codec.fields[field];
        match (&cell.content, &base.content) {
            (Content::Words(words), Content::Words(bases)) => {
                let components = words.iter().zip(bases).zip(&mut self.habits.orders[field]).take(form.components);
                for ((word, base), order) in components {
                    if form.step.is_some() {
                        self.bits.number(word.wrapping_sub(*base), (*order).into());
                        adapt(order, word.wrapping_sub(*base));
                    } else if self.bits.flag(word != base) {
                        self.bits.put(*word as u64, 64);
                    }
                }
            }
            (Content::Discrete(value), base) if self.bits.flag(cell.content != *base) => {
                let bytes = self.scratch.begin(&()).put_value(value).bytes();
                self.bits.number(bytes.len() as i64, 2);
                bytes.iter().for_each(|byte| self.bits.put((*byte).into(), 8));
            }
            _ => {}
        }
    }
}

impl Message {
    /// The most bytes that [`put_packed`](Self::put_packed) adds to those of the packing.
    pub(crate) const PACKED_FRAME: usize = 3;

    /// Adds the entities, after which the packing must be cleared.
    pub(crate) fn put_packed(&mut self, packing: &mut Packing) -> &mut Self {
        packing.bits.flag(false);
        self.states += packing.count;
        self.put(packing.bits.bytes())
    }
}

impl Decoder<'_> {
    /// Takes what [`Message::put_packed`] added. Each entity is `found` with how far back its base was, and with its
    /// state unless that base is not to be had.
    pub(crate) fn take_packed(
        &mut self,
        (codec, sent): (&Codec, Time),
        base_of: impl Fn(EntityId, i64) -> Option<Rc<Coded>>,
        mut found: impl FnMut(EntityId, i64, Option<Coded>) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let mut unpacking = Unpacking { bits: BitReader::new(self.take()?), habits: Habits::default(), codec, sent };
        unpacking.habits.reset(codec);
        for _ in 0..=limits::ENTITIES {
            if !unpacking.bits.flag()? {
                return Ok(());
            }
            let id = unpacking.take_id()?;
            if codec.deltas {
                unpacking.habits.back = unpacking.habits.back.wrapping_add(unpacking.bits.number(0)?);
            }
            let back = unpacking.habits.back;
            let base = if back == 0 { Some(Rc::clone(&codec.blank)) } else { base_of(id, back) };
            let state = unpacking.take_state(base.as_ref().unwrap_or(&codec.blank))?;
            found(id, back, base.and(Some(state)))?;
        }
        Err(Malformed("more entities than a store may hold"))
    }
}

struct Unpacking<'a> {
    bits: BitReader<'a>,
    habits: Habits,
    codec: &'a Codec,
    sent: Time,
}

impl Unpacking<'_> {
    fn take_id(&mut self) -> Result<EntityId, Malformed> {
        if self.bits.flag()? {
            for part in &mut self.habits.id {
                *part = part.wrapping_add(self.bits.number(0)?);
            }
        } else {
            self.habits.id = self.habits.next_id();
        }
        let [index, instance, part, counter] = self.habits.id;
        Ok(EntityId { spawner: NodeId::from((index as u16, instance as u32, part as u16)), counter: counter as u64 })
    }

    fn take_state(&mut self, base: &Coded) -> Result<Coded, Malformed> {
        let mut state = base.clone();
        state.teleports = base.teleports.wrapping_add(self.bits.number(0)? as u32);
        for &field in &self.codec.order {
            if self.bits.flag()? {
                self.take_cell(field, &mut state.cells[field])?;
            }
        }
        Ok(state)
    }

    fn take_cell(&mut self, field: usize, cell: &mut Cell) -> Result<(), Malformed> {
        if self.bits.flag()? {
            self.habits.written = Some(Time::from_nanos(self.sent.nanos().wrapping_sub(self.bits.number(AGE_ORDER)?)));
        }
        cell.written = self.habits.written.ok_or(Malformed("a field without a time"))?;
        let form = &self.codec.fields[field];
        match &mut cell.content {
            Content::Words(words) => {
                for (word, order) in words.iter_mut().zip(&mut self.habits.orders[field]).take(form.components) {
                    if form.step.is_some() {
                        let difference = self.bits.number((*order).into())?;
                        adapt(order, difference);
                        *word = word.wrapping_add(difference);
                    } else if self.bits.flag()? {
                        let bits = Some(self.bits.take(64)?).filter(|bits| f64::from_bits(*bits).is_finite());
                        *word = bits.ok_or(super::values::UNFIT)? as i64;
                    }
                }
            }
            Content::Discrete(value) if self.bits.flag()? => {
                let bytes = (0..self.bits.number(2)?).map(|_| self.bits.take(8).map(|byte| byte as u8));
                let bytes = bytes.collect::<Result<Vec<_>, _>>()?;
                let mut decoder = Decoder::new(&bytes);
                *value = decoder.take_value(&form.kind)?;
                decoder.finish()?;
            }
            Content::Discrete(_) => {}
        }
        Ok(())
    }
}
