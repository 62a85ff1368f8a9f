//! Tests of the movement reader, through its public interface.

// Clippy's allowance for tests does not reach the helpers that they share.
#![allow(clippy::unwrap_used)]

mod any_bytes;
mod column_names;
mod frame_rates;
mod limits;
mod missing_parameters;
mod named_columns;
mod numbers;
mod odd_rows;
mod refusals;
mod saved_another_way;
mod shapes;
mod support;
mod times;
