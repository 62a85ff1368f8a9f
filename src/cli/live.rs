//! The code that `serve` and `join` share. `play` uses some of it too.

mod children;
mod errors;
mod flags;
mod join_command;
mod keys;
mod lent_files;
mod monitoring;
mod peers;
mod process;
mod session_log;
mod stop;
mod stop_signals;
mod summary;

pub(super) use errors::bad_input;
pub(super) use flags::{LiveFlags, parse_duration, parse_secret};
pub(super) use join_command::JoinCommand;
pub(super) use keys::{player_key, read_identity, read_secret};
pub(super) use lent_files::lend;
pub(super) use monitoring::start_page;
pub(super) use process::{ChangeSchedule, LiveProcess, ProcessRole, sleep_for};
pub(super) use stop::Stop;
pub(super) use stop_signals::StopSignals;
pub(super) use summary::store_line;
