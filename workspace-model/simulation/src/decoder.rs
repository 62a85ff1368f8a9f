//! The inverse of the encoder.

use std::mem;

use serde::de::DeserializeOwned;

use crate::State;
use crate::place::Motion;
use crate::rows::{Columns, EntityRow};

/// Structs and enums nest at most this deep, so that no peer's bytes can overflow the stack.
const MAX_DEPTH: usize = 128;
/// Items that take no bytes are limited to this many in a list.
const MAX_EMPTY_ITEMS: usize = 1024;

/// The input of [`State::decode`].
#[doc(hidden)]
pub struct Decoder<'a> {
    bytes: &'a [u8],
    /// While the world itself is being decoded: the rows of the collections that are still to come, in order.
    rows: Option<&'a [EntityRow<'a>]>,
    columns: Option<&'a Columns>,
    collections: u32,
    /// The row that is being decoded, with a [bit](Motion::bit) for each motion that has been met.
    entity: Option<(&'a EntityRow<'a>, u8)>,
    /// While a motion is being decoded, its numbers and how many have been taken.
    numbers: Option<([f64; 4], usize)>,
    depth: usize,
    /// Whether a float must be finite, as in what a player sends.
    is_strict: bool,
    /// Whether every list and map so far had all its entities.
    pub(crate) is_complete: bool,
}

impl<'a> Decoder<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            rows: None,
            columns: None,
            collections: 0,
            entity: None,
            numbers: None,
            depth: 0,
            is_strict: false,
            is_complete: true,
        }
    }

    /// Decodes what [`to_bytes`](crate::to_bytes) gave.
    pub fn from_bytes<T: State>(bytes: &'a [u8]) -> Option<T> {
        Self::new(bytes).whole()
    }

    /// Decodes a player's input, in which a NaN or an infinity could spread through everyone's world.
    pub(crate) fn from_player<T: State>(bytes: &'a [u8]) -> Option<T> {
        Self { is_strict: true, ..Self::new(bytes) }.whole()
    }

    /// `rows` must be in the order of their places.
    pub(crate) fn of_world(bytes: &'a [u8], rows: &'a [EntityRow<'a>], columns: &'a Columns) -> Self {
        Self { rows: Some(rows), columns: Some(columns), ..Self::new(bytes) }
    }

    pub(crate) fn of_entity(row: &'a EntityRow<'a>, columns: &'a Columns) -> Self {
        Self { columns: Some(columns), entity: Some((row, 0)), ..Self::new(row.bytes) }
    }

    pub(crate) fn whole<T: State>(&mut self) -> Option<T> {
        T::decode(self).filter(|_| self.bytes.is_empty())
    }

    #[inline]
    pub fn plain<T: DeserializeOwned>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(self.bytes).ok()?;
        self.bytes = rest;
        Some(value)
    }

    pub fn serialized<T: DeserializeOwned>(&mut self) -> Option<T> {
        self.plain()
    }

    #[inline]
    pub(crate) fn number<T: DeserializeOwned + Into<f64> + Copy>(
        &mut self,
        convert: impl FnOnce(f64) -> T,
    ) -> Option<T> {
        let Some((numbers, taken)) = &mut self.numbers else {
            return self.plain::<T>().filter(|number| !self.is_strict || (*number).into().is_finite());
        };
        *taken += 1;
        numbers.get(*taken - 1).copied().map(convert)
    }

    #[inline]
    pub fn composite<T: State>(&mut self, decode_fields: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if T::IS_ENTITY
            && let Some(rows) = self.next_collection()
        {
            return self.entity(rows.first()?, decode_fields);
        }
        self.depth += 1;
        let value = (self.depth <= MAX_DEPTH).then(|| decode_fields(self))?;
        self.depth -= 1;
        value
    }

    #[inline]
    pub fn motion<T: State>(&mut self, motion: Motion) -> Option<T> {
        if let Some((row, met)) = self.entity.as_mut().filter(|(_, met)| *met & motion.bit() == 0) {
            *met |= motion.bit();
            if row.place.in_bytes & motion.bit() == 0 {
                self.numbers = Some((self.columns?.numbers(row.entity, motion, T::NUMBERS?), 0));
            }
        }
        let value = T::decode(self);
        self.numbers = None;
        value
    }

    /// The rows of the next collection. `None` unless entities have rows here.
    fn next_collection(&mut self) -> Option<&'a [EntityRow<'a>]> {
        let (rows, number) = (self.rows?, self.collections);
        let (ours, later) = rows.split_at(rows.partition_point(|row| row.place.collection <= number));
        (self.rows, self.collections) = (Some(later), number + 1);
        Some(ours)
    }

    #[inline]
    fn entity<T>(&mut self, row: &'a EntityRow<'a>, decode: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let outer = (mem::replace(&mut self.bytes, row.bytes), self.rows.take());
        self.entity = Some((row, 0));
        let value = decode(self).filter(|_| self.bytes.is_empty());
        (self.bytes, self.rows) = outer;
        self.entity = None;
        value
    }

    /// Entities that have not arrived, or are outside the player's interest, are left out.
    fn items<T>(&mut self, len: usize, are_entities: bool, decode: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let Some(rows) = are_entities.then(|| self.next_collection()).flatten() else {
            let is_possible = self.numbers.is_some() || len <= self.bytes.len().max(MAX_EMPTY_ITEMS);
            return is_possible.then(|| (0..len).map(|_| decode(self)).collect())?;
        };
        let mut items = Vec::with_capacity(rows.len());
        items.extend(rows.iter().filter_map(|row| self.entity(row, &decode)));
        self.is_complete &= items.len() == len;
        Some(items)
    }

    pub(crate) fn array<T: State>(&mut self, len: usize) -> Option<Vec<T>> {
        self.items(len, T::HAS_POSITION, T::decode)
    }

    pub(crate) fn list<T: State>(&mut self) -> Option<Vec<T>> {
        let len = self.plain()?;
        self.array(len)
    }

    pub(crate) fn map<K: State, V: State>(&mut self) -> Option<Vec<(K, V)>> {
        let len = self.plain()?;
        self.items(len, V::HAS_POSITION, |input| {
            // A key is encoded by itself, so nothing in it is an entity or a motion.
            let outer = (input.rows.take(), input.entity.take());
            let key = K::decode(input);
            (input.rows, input.entity) = outer;
            Some((key?, V::decode(input)?))
        })
    }
}
