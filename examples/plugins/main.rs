//! `plugsync` with more plug-ins: a module, behaviours, rules, a metric, a delay model and a strategy of interest.
//!
//! `cargo run --release --example plugins -- run examples/plugins/experiment.ron`

mod coins;
mod damped;
mod near_share;
mod spiky;
mod strips;
mod zigzag;

fn main() -> std::process::ExitCode {
    plugsync::main()
}
