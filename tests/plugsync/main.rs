//! Tests of the whole product, a file for each behaviour.
#![allow(clippy::unwrap_used, clippy::panic)]

mod support;

mod bad_input;
mod case_study;
mod convergence;
mod crowds;
mod determinism;
mod documentation;
mod events;
mod faulty_actors;
mod faulty_modules;
mod formulas;
mod game_handle;
mod inspect;
mod joining;
mod lost_authority;
mod metric_definitions;
mod module_swaps;
mod new_study;
mod output_files;
mod overrides;
mod own_plug_ins;
mod ownership;
mod peer_bytes;
mod pessimistic;
mod replay;
mod session_bytes;
mod several_connectors;
mod shared_clock;
mod stock_behaviours;
mod time_outs;
mod unruly_peers;
mod update_order;
mod users_text;
mod validation;
