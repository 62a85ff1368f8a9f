//! `plugsync` with more plug-ins: a module, behaviours, rules, a metric, a delay model, a strategy, a balancer and a subgame.
//!
//! `cargo run --release --example plugins -- run examples/plugins/experiment.ron`

mod coins;
mod damped;
mod harvest;
mod in_turn;
mod near_share;
mod spiky;
mod strips;
mod zigzag;

fn main() -> std::process::ExitCode {
    plugsync::main()
}
