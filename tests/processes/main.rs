//! Tests of real `serve`, `join` and `run --live` processes over loopback, a file for each behaviour.
//!
//! They wait for what a process prints or its monitor shows, with deadlines that a loaded machine can meet.
#![allow(clippy::unwrap_used, clippy::panic)]

mod player_keys;
mod support;

mod admission;
mod bad_input;
mod bots;
#[cfg(unix)]
mod closed_terminal;
mod cut_off;
#[cfg(unix)]
mod database;
#[cfg(target_os = "linux")]
mod database_faults;
mod dead_client;
mod dead_server;
mod default_state;
mod emulated_network;
mod events;
#[cfg(unix)]
mod killed_worlds;
mod large_worlds;
mod lent_files;
mod listening;
mod live_runs;
#[cfg(unix)]
mod logs;
mod measure;
mod own_certificate;
mod play;
#[cfg(unix)]
mod printed_command;
mod recording;
mod several_nodes;
mod stopping;
#[cfg(unix)]
mod stored_cluster;
#[cfg(unix)]
mod zones;
