//! `plugsync` with more plug-ins: a module, behaviours, rules, a metric and a delay model.
//!
//! `cargo run --release --example plugins -- run examples/plugins/experiment.ron`

mod coins;
mod damped;
mod near_share;
mod spiky;
mod zigzag;

fn main() -> std::process::ExitCode {
    plugsync::main()
}
