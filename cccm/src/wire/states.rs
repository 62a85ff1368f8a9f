//! The one encoding of entities, which every transfer of state uses.
//!
//! A *batch* of entities is encoded column by column. Ids, times and everything else that mostly repeats are run-length
//! encoded, so they cost nothing for each further entity. A batch has, in order:
//!
//! 1. The number of entities, and their ids. A receiver can see which entities a batch concerns from these alone.
//! 2. If the batch has a frame, each entity's [`Baselines`].
//! 3. The teleport counts that the receiver lacks.
//! 4. For each field: each entity's [`Presence`], the write times, and the values. Floats are copied as they are, unless
//!    they are quantized or predicted. Those are whole numbers, whose prediction errors are range coded.

mod decoding;
mod encoding;
mod history;
mod ids;
mod numbers;
mod range_coder;
mod residuals;
mod selection;

use plugsync_workspace_model::{States, Time, View};

use super::{Decoder, Malformed, Message};
pub(crate) use decoding::{BatchContext, DecodedRecords};
pub(crate) use history::{History, MAX_BASELINE_AGE};
pub(crate) use numbers::StateCodec;
pub(crate) use selection::{Baselines, Presence, Selection};

impl Message {
    /// Adds some rows of a view, exactly.
    pub fn put_view(&mut self, view: &View, rows: &[usize]) -> &mut Self {
        self.put_whole(view, &[], rows, Time::ZERO)
    }

    /// Adds some rows exactly, with the times at which they were written, each as its age at `now`.
    pub fn put_states(&mut self, states: &States, rows: &[usize], now: Time) -> &mut Self {
        self.put_whole(&states.view, &states.written, rows, now)
    }
}

impl Decoder<'_> {
    /// Takes what [`Message::put_view`] added. After an error the view is empty.
    pub fn take_view(&mut self, view: &mut View) -> Result<(), Malformed> {
        self.take_whole(view, &mut [], Time::ZERO)
    }

    /// Takes what [`Message::put_states`] added to a message that was sent at the time `sent`.
    pub fn take_states(&mut self, states: &mut States, sent: Time) -> Result<(), Malformed> {
        self.take_whole(&mut states.view, &mut states.written, sent)
    }
}
