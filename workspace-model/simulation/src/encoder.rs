//! Turns a `State` into bytes, and a world into bytes and the rows of its entities.

use std::fmt::{Debug, Write};
use std::mem;
use std::ops::Range;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::State;
use crate::place::{Motion, NUMBER_MASK, Place, Predictors};

/// One entity of an encoded world.
#[derive(Default)]
pub(crate) struct EncodedEntity {
    pub(crate) kind: &'static str,
    pub(crate) kind_number: Option<u16>,
    pub(crate) place: Place,
    pub(crate) identity: Identity,
    /// The numbers of each [`Motion`] that is in a column, and how many they are.
    pub(crate) motions: [Option<([f64; 4], usize)>; 3],
    /// A [bit](Motion::bit) for each motion that has been met. A further one is ordinary state.
    met: u8,
    /// Where its other state is in [`Encoder::entity_bytes`].
    pub(crate) bytes: Range<usize>,
}

/// What makes an entity the same as one of the last tick.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Identity {
    /// Its index, in an array or a field.
    #[default]
    Index,
    /// Its key, which is the first this many of its bytes.
    Key(usize),
    /// Its position, since a list's items move up when one is removed.
    Nearest,
}

/// The output of [`State::encode`].
#[doc(hidden)]
#[derive(Default)]
pub struct Encoder {
    /// The bytes of the world or, while one is being encoded, of the entities.
    pub(crate) bytes: Vec<u8>,
    pub(crate) entity_bytes: Vec<u8>,
    pub(crate) entities: Vec<EncodedEntity>,
    /// Whether an entity that is met now gets a row. One within another is only state.
    splits: bool,
    entity: Option<EncodedEntity>,
    collections: u32,
    /// While a motion is being encoded, its numbers so far.
    numbers: Option<([f64; 4], usize)>,
    trace: Option<Box<Trace>>,
}

/// Each value as text, under its path in the game's structs.
#[derive(Default)]
struct Trace {
    path: String,
    values: Vec<(String, String)>,
}

/// An integer type, or an `Option` of one, that `#[state(owner)]` can be on.
#[diagnostic::on_unimplemented(message = "an `owner` must be a player's number, or an `Option` of one")]
pub trait PlayerNumber {
    /// `None` for no player.
    fn player_number(&self) -> Option<u16>;
}

macro_rules! player_numbers {
    ($($integer:ty),*) => {$(
        impl PlayerNumber for $integer {
            fn player_number(&self) -> Option<u16> {
                u16::try_from(*self).ok()
            }
        }
    )*};
}

player_numbers!(u8, u16, u32, u64, usize, i8, i16, i32, i64);

impl<T: PlayerNumber> PlayerNumber for Option<T> {
    fn player_number(&self) -> Option<u16> {
        self.as_ref()?.player_number()
    }
}

/// Encodes an input, an event or a message.
pub fn to_bytes(value: &impl State) -> Vec<u8> {
    let mut out = Encoder::default();
    value.encode(&mut out);
    out.bytes
}

impl Encoder {
    pub(crate) fn of_world(world: &impl State, entities: usize) -> Self {
        let (entities, entity_bytes) = (Vec::with_capacity(entities), Vec::with_capacity(16 * entities));
        let mut out = Self { splits: true, entities, entity_bytes, ..Self::default() };
        world.encode(&mut out);
        out
    }

    /// Encodes a value as one entity, whether or not it has a position.
    pub(crate) fn of_entity(entity: &impl State) -> Self {
        let mut out = Self::default();
        out.entity(entity, Place::default(), Identity::Index, |out| entity.encode(out));
        out
    }

    /// Every value in a world, with its path.
    pub(crate) fn named_values(world: &impl State) -> Vec<(String, String)> {
        let mut out = Self { trace: Some(Box::default()), ..Self::default() };
        world.encode(&mut out);
        out.trace.map_or_else(Vec::new, |trace| trace.values)
    }

    #[inline]
    fn note(&mut self, value: &dyn Debug) {
        if let Some(trace) = &mut self.trace {
            trace.values.push((trace.path.trim_start_matches('.').into(), format!("{value:?}")));
        }
    }

    #[inline]
    fn under(&mut self, step: impl FnOnce(&mut String) -> std::fmt::Result, encode: impl FnOnce(&mut Self)) {
        let outer = self.trace.as_mut().map(|trace| {
            let outer = trace.path.len();
            step(&mut trace.path).map_or(outer, |()| outer)
        });
        encode(self);
        if let Some((trace, outer)) = self.trace.as_mut().zip(outer) {
            trace.path.truncate(outer);
        }
    }

    #[inline]
    pub fn field(&mut self, name: &str, encode: impl FnOnce(&mut Self)) {
        self.under(|path| write!(path, ".{name}"), encode);
    }

    #[inline]
    fn put(&mut self, value: &impl Serialize) {
        // Only a user's own `Serialize` can fail. The bytes then do not decode, which the rules report.
        self.bytes = postcard::to_extend(value, mem::take(&mut self.bytes)).unwrap_or_default();
    }

    #[inline]
    pub(crate) fn plain(&mut self, value: &(impl Serialize + Debug)) {
        self.note(value);
        self.put(value);
    }

    #[inline]
    pub(crate) fn number(&mut self, value: &(impl Serialize + Debug), exact: f64) {
        match &mut self.numbers {
            Some((numbers, count)) => {
                numbers[*count % 4] = exact;
                *count += 1;
            }
            None => self.plain(value),
        }
    }

    pub fn serialized(&mut self, value: &impl Serialize) {
        let start = self.bytes.len();
        self.put(value);
        if let Some(bytes) = self.bytes.get(start..).filter(|_| self.trace.is_some()) {
            let (len, hash) = (bytes.len(), xxh3_64(bytes));
            self.note(&format_args!("{len} bytes with the hash {hash:016x}"));
        }
    }

    #[inline]
    pub fn variant(&mut self, index: u64, name: &str) {
        self.note(&format_args!("{name}"));
        self.put(&index);
    }

    #[inline]
    pub fn composite<T: State>(&mut self, value: &T, encode_fields: impl FnOnce(&mut Self)) {
        if T::IS_ENTITY && self.splits {
            let place = Place { is_required: true, ..self.next_collection() };
            self.entity(value, place, Identity::Index, encode_fields);
        } else {
            encode_fields(self);
        }
    }

    #[inline]
    pub fn motion<T: State>(&mut self, motion: Motion, value: &T) {
        if let Some(entity) = self.entity.as_mut().filter(|entity| entity.met & motion.bit() == 0) {
            entity.met |= motion.bit();
            self.numbers = Some(Default::default());
            value.encode(self);
            let numbers = self.numbers.take().filter(|(numbers, _)| numbers.iter().all(|it| it.is_finite()));
            let Some(entity) = &mut self.entity else { return };
            entity.motions[motion as usize] = numbers;
            if numbers.is_some() {
                return;
            }
            entity.place.in_bytes |= motion.bit();
        }
        value.encode(self);
    }

    pub fn owner(&mut self, player: Option<u16>) {
        if let Some((entity, player)) = self.entity.as_mut().zip(player) {
            entity.place.predictors = Predictors::Owner(player);
        }
    }

    pub fn kind(&mut self, number: u16) {
        if let Some(entity) = &mut self.entity {
            entity.kind_number = Some(number);
        }
    }

    pub fn predicted(&mut self, is_predicted: bool) {
        if let Some(entity) = self.entity.as_mut().filter(|it| !matches!(it.place.predictors, Predictors::Owner(_))) {
            entity.place.predictors = if is_predicted { Predictors::Everyone } else { Predictors::Nobody };
        }
    }

    fn next_collection(&mut self) -> Place {
        self.collections += 1;
        Place { collection: self.collections - 1, ..Place::default() }
    }

    #[inline]
    fn entity<T: State>(&mut self, value: &T, mut place: Place, identity: Identity, encode: impl FnOnce(&mut Self)) {
        mem::swap(&mut self.bytes, &mut self.entity_bytes);
        let (start, splits) = (self.bytes.len(), mem::take(&mut self.splits));
        if T::IS_INTERPOLATED {
            place.predictors = Predictors::Nobody;
        }
        self.entity = Some(EncodedEntity { kind: value.kind(), place, identity, ..EncodedEntity::default() });
        encode(self);
        let bytes = start.min(self.bytes.len())..self.bytes.len();
        self.entities.extend(self.entity.take().map(|entity| EncodedEntity { bytes, ..entity }));
        self.splits = splits;
        mem::swap(&mut self.bytes, &mut self.entity_bytes);
    }

    fn items<'a, T: State>(&mut self, items: impl Iterator<Item = &'a T>, identity: Identity) {
        let collection = (T::HAS_POSITION && self.splits).then(|| self.next_collection());
        for (item, index) in items.zip(0..) {
            match collection {
                Some(place) => {
                    let place = Place { index, is_required: identity == Identity::Index, ..place };
                    self.entity(item, place, identity, |out| item.encode(out));
                }
                None => self.under(|path| write!(path, "[{index}]"), |out| item.encode(out)),
            }
        }
    }

    pub(crate) fn array<T: State>(&mut self, items: &[T]) {
        self.items(items.iter(), Identity::Index);
    }

    pub(crate) fn list<'a, T: State>(&mut self, items: impl ExactSizeIterator<Item = &'a T>) {
        self.field("len()", |out| out.plain(&items.len()));
        self.items(items, Identity::Nearest);
    }

    pub(crate) fn map<'a, K: State, V: State>(&mut self, entries: impl ExactSizeIterator<Item = (&'a K, &'a V)>) {
        self.field("len()", |out| out.plain(&entries.len()));
        let collection = (V::HAS_POSITION && self.splits).then(|| self.next_collection());
        for (key, value) in entries {
            let encoded_key = to_bytes(key);
            let encode = |out: &mut Self| {
                out.bytes.extend_from_slice(&encoded_key);
                value.encode(out);
            };
            match collection {
                Some(place) => {
                    let place = Place { index: xxh3_64(&encoded_key) as u32 & NUMBER_MASK, ..place };
                    self.entity(value, place, Identity::Key(encoded_key.len()), encode);
                }
                None => {
                    let name =
                        || Vec::from_iter(Self::named_values(key).into_iter().map(|(_, value)| value)).join(", ");
                    self.under(|path| write!(path, "[{}]", name()), encode);
                }
            }
        }
    }
}
