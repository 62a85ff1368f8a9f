//! Collections and tuples.

#![expect(clippy::disallowed_types, reason = "games have hash maps, whose entries are sorted here")]

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use super::sum_of_numbers;
use crate::{Decoder, Encoder, Layout, State, to_bytes};

macro_rules! lists {
    ($($list:ident),*) => {$(
        impl<T: State> State for $list<T> {
            fn encode(&self, out: &mut Encoder) {
                out.list(self.iter());
            }

            fn decode(input: &mut Decoder<'_>) -> Option<Self> {
                input.list().map(Self::from)
            }

            fn declare(layout: &mut Layout) {
                layout.collection::<T>("list");
            }
        }
    )*};
}

lists!(Vec, VecDeque);

impl<T: State> State for Option<T> {
    fn encode(&self, out: &mut Encoder) {
        out.list(self.iter());
    }

    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.list().map(|mut items| items.pop())
    }

    fn declare(layout: &mut Layout) {
        layout.collection::<T>("option");
    }

    fn latch(&mut self, newer: Self) {
        if newer.is_some() {
            *self = newer;
        }
    }
}

impl<T: State> State for Box<T> {
    fn encode(&self, out: &mut Encoder) {
        T::encode(self, out);
    }

    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        T::decode(input).map(Self::new)
    }

    fn declare(layout: &mut Layout) {
        T::declare(layout);
    }
}

impl<T: State, const N: usize> State for [T; N] {
    const NUMBERS: Option<usize> = if let Some(each) = T::NUMBERS { Some(each * N) } else { None };

    fn encode(&self, out: &mut Encoder) {
        out.array(self);
    }

    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.array(N)?.try_into().ok()
    }

    fn declare(layout: &mut Layout) {
        layout.collection::<T>(&format!("array of {N}"));
    }

    fn latch(&mut self, newer: Self) {
        for (item, newer) in self.iter_mut().zip(newer) {
            item.latch(newer);
        }
    }
}

impl<K: State + Ord, V: State> State for BTreeMap<K, V> {
    fn encode(&self, out: &mut Encoder) {
        out.map(self.iter());
    }

    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.map().map(Self::from_iter)
    }

    fn declare(layout: &mut Layout) {
        K::declare(layout);
        layout.collection::<V>("map");
    }
}

impl<K: State + Eq + Hash, V: State, H: BuildHasher + Default + 'static> State for HashMap<K, V, H> {
    fn encode(&self, out: &mut Encoder) {
        let mut entries = Vec::from_iter(self);
        entries.sort_by_cached_key(|(key, _)| to_bytes(*key));
        out.map(entries.into_iter());
    }

    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.map().map(Self::from_iter)
    }

    fn declare(layout: &mut Layout) {
        K::declare(layout);
        layout.collection::<V>("map");
    }
}

impl<T: State + Ord> State for BTreeSet<T> {
    fn encode(&self, out: &mut Encoder) {
        out.list(self.iter());
    }

    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.list().map(Self::from_iter)
    }

    fn declare(layout: &mut Layout) {
        layout.collection::<T>("set");
    }
}

impl<T: State + Eq + Hash, H: BuildHasher + Default + 'static> State for HashSet<T, H> {
    fn encode(&self, out: &mut Encoder) {
        let mut items = Vec::from_iter(self);
        items.sort_by_cached_key(|item| to_bytes(*item));
        out.list(items.into_iter());
    }

    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.list().map(Self::from_iter)
    }

    fn declare(layout: &mut Layout) {
        layout.collection::<T>("set");
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),+))*) => {$(
        impl<$($item: State),+> State for ($($item,)+) {
            const NUMBERS: Option<usize> = sum_of_numbers(&[$($item::NUMBERS),+]);
            const HAS_POSITION: bool = $($item::HAS_POSITION)||+;

            fn encode(&self, out: &mut Encoder) {
                $(out.field(stringify!($index), |out| self.$index.encode(out));)+
            }

            fn decode(input: &mut Decoder<'_>) -> Option<Self> {
                Some(($($item::decode(input)?,)+))
            }

            fn declare(layout: &mut Layout) {
                $($item::declare(layout);)+
            }

            fn kind(&self) -> &'static str {
                $(if $item::HAS_POSITION { return self.$index.kind(); })+
                ""
            }

            fn latch(&mut self, newer: Self) {
                $(self.$index.latch(newer.$index);)+
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));
