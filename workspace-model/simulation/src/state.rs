//! The trait of everything that a simulation is made of.

mod containers;
mod scalars;

use crate::{Decoder, Encoder, Layout};
pub use scalars::Buttons;

/// A type that can be part of a networked world, an input, an event or a message. Derive it.
///
/// It is implemented for numbers, `bool`, `char`, `String`, `Duration`, tuples, arrays, `Option`, `Box`, `Vec`,
/// `VecDeque`, the standard maps and sets, and glam's vectors and quaternions.
///
/// A struct or a variant with a `#[state(position)]` field is an *entity*: modules blend, predict and smooth its motion,
/// and the metrics measure it.
///
/// | On a field | Meaning |
/// |---|---|
/// | `position` | Where the entity is: any `State` that is one, two or three numbers |
/// | `velocity` | How it moves, in units a second. Without one, plugsync takes it from the last step |
/// | `rotation` | How it is turned: an angle in radians, or a quaternion as x, y, z and w |
/// | `owner` | The number of the player who has the entity. Under `ClientPrediction`, only that player predicts it |
/// | `predicted` | A `bool`: whether players predict the entity under `ClientPrediction` |
/// | `kind` | A `u16`: the entity's index in [`Stepper::kinds`](crate::Stepper::kinds), for the metrics |
/// | `via = [f32; 2]` | Converts a type of another crate to and from a `State`, with `Into` |
/// | `serde` | Encodes the field with serde, as for a physics engine's world |
/// | `skip` | Leaves the field out. It has its `Default` at the start of each step |
///
/// `#[state(interpolated)]` on a type means that nobody predicts its entities under `ClientPrediction`.
#[diagnostic::on_unimplemented(
    message = "plugsync cannot network a `{Self}`",
    label = "this type does not implement `State`",
    note = "add `#[derive(State)]` to the type, or mark the field `#[state(serde)]`, `#[state(via = ..)]` or `#[state(skip)]`"
)]
pub trait State: Sized + 'static {
    /// How many numbers the type is, if it is nothing else and an `f64` holds each exactly.
    #[doc(hidden)]
    const NUMBERS: Option<usize> = None;
    /// Whether one of the type's own fields is a position.
    #[doc(hidden)]
    const IS_ENTITY: bool = false;
    /// Whether the type has a position at any depth, but not in a collection. An item of such a type is an entity.
    #[doc(hidden)]
    const HAS_POSITION: bool = false;
    #[doc(hidden)]
    const IS_INTERPOLATED: bool = false;

    #[doc(hidden)]
    fn encode(&self, out: &mut Encoder);

    /// `None` if the input is not an encoding of this type.
    #[doc(hidden)]
    fn decode(input: &mut Decoder<'_>) -> Option<Self>;

    /// Describes the type's structure.
    #[doc(hidden)]
    fn declare(layout: &mut Layout);

    /// The name of the struct or the variant.
    #[doc(hidden)]
    fn kind(&self) -> &'static str {
        ""
    }

    /// Merges in an input from a later frame of the same tick. A `true` or a `Some` is kept, so that no tap is lost.
    #[doc(hidden)]
    fn latch(&mut self, newer: Self) {
        *self = newer;
    }
}

/// The total of some fields' [`State::NUMBERS`].
pub const fn sum_of_numbers(mut counts: &[Option<usize>]) -> Option<usize> {
    let mut sum = 0;
    while let [first, rest @ ..] = counts {
        let Some(count) = first else { return None };
        sum += *count;
        counts = rest;
    }
    Some(sum)
}
