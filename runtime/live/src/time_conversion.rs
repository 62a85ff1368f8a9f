//! Conversions between the standard library's `Duration` and the model's `Time`. Both saturate.

use std::time::Duration;

use plugsync_workspace_model::Time;

pub(crate) fn time(duration: Duration) -> Time {
    Time::from_nanos(duration.as_nanos().try_into().unwrap_or(i64::MAX))
}

pub(crate) fn duration(time: Time) -> Duration {
    Duration::from_nanos(time.nanos().try_into().unwrap_or(0))
}
