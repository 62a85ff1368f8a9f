//! Runs a Bevy game's systems under interpolation, prediction or rollback.
//!
//! The systems of [`SimulationUpdate`] run in a world of their own, the *simulation world*, which is loaded before each
//! tick and saved after it. So any tick can be run again, on any machine. In each frame, its [`Replicated`] entities are
//! copied to the main world, with each `Transform` blended and smoothed.
//!
//! `docs/bevy.md` is the guide.

mod components;
mod messages;
mod mirror;
mod network;
mod plugin;
mod registry;
mod saving;
mod simulation;
mod snapshot;
mod test_apps;

pub use components::{Interpolated, NetworkId, Owner, Replicated};
pub use messages::{
    Cancelled, Confirmed, Ended, Outgoing, PlayerJoined, PlayerLeft, Predicted, Received, SendFailed, Started,
};
pub use network::Network;
pub use plugin::{PlayerInput, PlugsyncAppExt, PlugsyncPlugin, SimulationStartup, SimulationUpdate};
pub use plugsync::game::Role;
pub use plugsync::prelude::{Options, State, To};
pub use simulation::PlayerInputs;
pub use snapshot::Snapshot;
pub use test_apps::TestApps;

/// All that a game needs.
pub mod prelude {
    pub use crate::{
        Cancelled, Confirmed, Ended, Interpolated, Network, NetworkId, Options, Outgoing, Owner, PlayerInputs,
        PlayerJoined, PlayerLeft, PlugsyncAppExt, PlugsyncPlugin, Predicted, Received, Replicated, Role, SendFailed,
        SimulationStartup, SimulationUpdate, Started, TestApps, To,
    };
}
