//! How a correction that is hidden from the player fades.

use plugsync_workspace_model::{DVec3, Time};
use serde::{Deserialize, Serialize};

/// After this many half-lives only a millionth of a correction is left, and it is dropped.
pub(crate) const HALF_LIVES: f64 = 20.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Method {
    /// What is left of a correction halves at a steady rate.
    Decay,
    /// Projective velocity blending: the old course gives way to the new, with no jump in velocity either.
    Projective,
}

#[derive(Clone, Copy)]
pub(crate) struct ErrorDecay {
    pub(crate) method: Method,
    pub(crate) duration_s: f64,
}

/// How far the shown value and its velocity were from the inner module's at the last update.
#[derive(Clone, Copy, Default)]
pub(crate) struct VisualError {
    pub(crate) at: Time,
    pub(crate) offset: DVec3,
    pub(crate) velocity_offset: DVec3,
}

impl ErrorDecay {
    pub(crate) fn remaining(self, VisualError { at, offset, velocity_offset }: VisualError, now: Time) -> DVec3 {
        let seconds = (now - at).secs();
        match (self.method, 1.0 - seconds / self.duration_s) {
            (_, ..=0.0) => DVec3::ZERO,
            (Method::Decay, rest) => offset * libm::exp2((rest - 1.0) * HALF_LIVES),
            (Method::Projective, rest) => (offset + velocity_offset * (rest * seconds)) * rest,
        }
    }
}
