//! `plugsync` with four more plug-ins: a module, a behaviour, a metric and a delay model.
//!
//! `cargo run --release --example plugins -- run examples/plugins/experiment.ron`

mod damped;
mod near_share;
mod spiky;
mod zigzag;

fn main() -> std::process::ExitCode {
    plugsync::main()
}
