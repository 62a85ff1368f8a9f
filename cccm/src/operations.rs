//! What the modules that take operations share.
//!
//! Under each of these modules, the authority puts all turns in one order. They differ in when it does so, in what it
//! sends, and in what the other copies show meanwhile.

mod authority;
mod channel;
mod corrections;
mod messages;
mod scheduler;
mod sender;
mod throttle;
mod ticks;

pub(crate) use authority::OperationAuthority;
pub(crate) use channel::RedundantChannel;
pub(crate) use corrections::Correction;
pub(crate) use messages::OperationRequest;
pub(crate) use scheduler::{TurnSchedule, TurnScheduler, TurnSlot};
pub(crate) use sender::OperationSender;
pub(crate) use throttle::RepairThrottle;
pub(crate) use ticks::{MAX_TICKS_AT_ONCE, set_tick_timer};
