//! Tests of the readers, through their public interface.

// Clippy's allowance for tests does not reach the helpers that they share.
#![allow(clippy::unwrap_used)]

mod any_bytes;
mod checked_readings;
mod column_names;
mod exact_values;
mod frame_rates;
mod json_lines;
mod large_files;
mod latency_tables;
mod limits;
mod links;
mod missing_parameters;
mod named_columns;
mod numbers;
mod odd_rows;
mod pacing;
mod ping;
mod refusals;
mod rounds_and_repeats;
mod saved_another_way;
mod shapes;
mod side_by_side;
mod subjects;
mod support;
mod times;
mod vectors;
