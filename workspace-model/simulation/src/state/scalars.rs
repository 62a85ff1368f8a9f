//! Numbers, text and vectors.

use std::marker::PhantomData;
use std::time::Duration;

use glam::{DQuat, DVec2, DVec3, DVec4, IVec2, IVec3, Quat, UVec2, UVec3, Vec2, Vec3, Vec3A, Vec4};

use crate::{Decoder, Encoder, Layout, State};

macro_rules! numbers {
    ($($number:ty: $from_f64:expr),*) => {$(
        impl State for $number {
            const NUMBERS: Option<usize> = Some(1);

            #[inline]
            fn encode(&self, out: &mut Encoder) {
                out.number(self, f64::from(*self));
            }

            #[inline]
            fn decode(input: &mut Decoder<'_>) -> Option<Self> {
                input.number(|number: f64| $from_f64(number) as Self)
            }

            fn declare(layout: &mut Layout) {
                layout.name(stringify!($number));
            }
        }
    )*};
}

numbers!(f32: f64::from, f64: f64::from);
numbers!(i8: f64::round, i16: f64::round, i32: f64::round, u8: f64::round, u16: f64::round, u32: f64::round);

macro_rules! plain {
    ($($plain:ty),*) => {$(
        impl State for $plain {
            #[inline]
            fn encode(&self, out: &mut Encoder) {
                out.plain(self);
            }

            #[inline]
            fn decode(input: &mut Decoder<'_>) -> Option<Self> {
                input.plain()
            }

            fn declare(layout: &mut Layout) {
                layout.name(stringify!($plain));
            }
        }
    )*};
}

plain!(i64, u64, i128, u128, isize, usize, char, String, Duration, ());

impl State for bool {
    #[inline]
    fn encode(&self, out: &mut Encoder) {
        out.plain(self);
    }

    #[inline]
    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.plain()
    }

    fn declare(layout: &mut Layout) {
        layout.name("bool");
    }

    fn latch(&mut self, newer: Self) {
        *self |= newer;
    }
}

/// Up to 32 buttons of an input, a bit each. As with a `bool`, a bit that is set in any frame of a tick is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Buttons(pub u32);

impl State for Buttons {
    fn encode(&self, out: &mut Encoder) {
        out.plain(&self.0);
    }

    fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.plain().map(Self)
    }

    fn declare(layout: &mut Layout) {
        layout.name("buttons");
    }

    fn latch(&mut self, newer: Self) {
        self.0 |= newer.0;
    }
}

impl<T: ?Sized + 'static> State for PhantomData<T> {
    const NUMBERS: Option<usize> = Some(0);

    fn encode(&self, _: &mut Encoder) {}

    fn decode(_: &mut Decoder<'_>) -> Option<Self> {
        Some(Self)
    }

    fn declare(_: &mut Layout) {}
}

macro_rules! vectors {
    ($($vector:ty: $array:ty),*) => {$(
        impl State for $vector {
            const NUMBERS: Option<usize> = <$array>::NUMBERS;

            #[inline]
            fn encode(&self, out: &mut Encoder) {
                for (name, number) in ["x", "y", "z", "w"].into_iter().zip(self.to_array()) {
                    out.field(name, |out| number.encode(out));
                }
            }

            #[inline]
            fn decode(input: &mut Decoder<'_>) -> Option<Self> {
                let mut numbers = <$array>::default();
                for number in &mut numbers {
                    *number = State::decode(input)?;
                }
                Some(Self::from_array(numbers))
            }

            fn declare(layout: &mut Layout) {
                <$array>::declare(layout);
            }
        }
    )*};
}

vectors!(Vec2: [f32; 2], Vec3: [f32; 3], Vec3A: [f32; 3], Vec4: [f32; 4], Quat: [f32; 4]);
vectors!(DVec2: [f64; 2], DVec3: [f64; 3], DVec4: [f64; 4], DQuat: [f64; 4]);
vectors!(IVec2: [i32; 2], IVec3: [i32; 3], UVec2: [u32; 2], UVec3: [u32; 3]);
