//! How a game is hosted or joined, and the architecture that follows from its types.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use plugsync_refinery::Plan;
use plugsync_runtime::{Applicant, Hosting, Limits, Secret};
use plugsync_simulation::{AnyDefinition, Definition, Layout, Simulation, State};
use plugsync_workspace_model::files::read_file;
use plugsync_workspace_model::{Assets, Time};

use crate::Error;

type SharedGate = Arc<dyn Fn(&Applicant<'_>) -> Result<(), String> + Send + Sync>;

/// How to host or join a game. By default only this machine can join it.
///
/// Keep the options, and join again with a clone of them to get the same avatar back after a lost connection.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The host's consistency module, in RON. Further attributes of its connector may follow, as in
    /// `Interpolation, interval_ms: 100, deltas: true`.
    ///
    /// The default is `Smoothed(inner: Rollback)` for a [`Game`](crate::Game), and `Interpolation` for
    /// [`Entities`](crate::Entities).
    pub module: Option<String>,
    /// A whole architecture in RON, for the host to run instead of the one that follows from the game's types.
    pub architecture: Option<String>,
    /// Where a host listens for QUIC. The default is loopback, on any free port.
    pub listen: SocketAddr,
    /// The `host` or `host:port` to put in the invite, if players reach this machine at another address.
    pub public_address: Option<String>,
    /// The certificate that a host shows. By default a new one is made.
    #[cfg(feature = "quic")]
    pub identity: Option<plugsync_live::Identity>,
    /// A network to emulate under QUIC, as a preset's name or in RON.
    pub network: Option<String>,
    /// The secret that a host asks of its players. By default a new one is made.
    pub secret: Option<Secret>,
    /// What a host allows each player.
    pub limits: Limits,
    /// How long a host keeps the place of a player who has dropped.
    pub grace: Time,
    /// Text for the host's [gate](Self::gate), such as a login ticket.
    pub credentials: String,
    /// The secret by which a host recognises this player. By default one is made, which all clones of these options share.
    pub player_key: Option<Secret>,
    made_key: Arc<OnceLock<Secret>>,
    gate: Option<SharedGate>,
    /// The simulation that is being hosted or joined.
    pub(crate) definition: Option<AnyDefinition>,
}

impl Default for Options {
    fn default() -> Self {
        let Hosting { limits, grace, .. } = Hosting::default();
        Self {
            module: None,
            architecture: None,
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            public_address: None,
            #[cfg(feature = "quic")]
            identity: None,
            network: None,
            secret: None,
            limits,
            grace,
            credentials: String::new(),
            player_key: None,
            made_key: Arc::default(),
            gate: None,
            definition: None,
        }
    }
}

pub(crate) fn random_secret() -> io::Result<Secret> {
    let mut secret = Secret::default();
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(secret)
}

impl Options {
    /// Sets [`module`](field@Self::module).
    #[must_use]
    pub fn module(self, module: &str) -> Self {
        Self { module: Some(module.into()), ..self }
    }

    /// Lets other machines join, at this UDP port.
    #[must_use]
    pub fn port(self, port: u16) -> Self {
        Self { listen: (Ipv4Addr::UNSPECIFIED, port).into(), ..self }
    }

    /// Has the host check each player who knows the secret. The error is shown to the player. It must not block.
    #[must_use]
    pub fn gate(self, check: impl Fn(&Applicant<'_>) -> Result<(), String> + Send + Sync + 'static) -> Self {
        Self { gate: Some(Arc::new(check)), ..self }
    }

    pub(crate) fn key(&self) -> io::Result<Secret> {
        let new = random_secret()?;
        Ok(self.player_key.unwrap_or_else(|| *self.made_key.get_or_init(|| new)))
    }

    /// The hosting player has `own_credentials`, and does not pass the gate.
    pub(crate) fn hosting(&self, max_players: usize, own_credentials: String) -> Hosting {
        let mut hosting = Hosting::default();
        (hosting.limits, hosting.grace) = (self.limits, self.grace);
        hosting.limits.players = self.limits.players.min(max_players);
        if let Some(gate) = self.gate.clone() {
            let is_own = move |applicant: &Applicant<'_>| applicant.has_credentials(&own_credentials);
            hosting.gate = Some(Box::new(move |applicant| if is_own(applicant) { Ok(()) } else { gate(applicant) }));
        }
        hosting
    }

    /// The architecture of a simulation with these options, for `players` bots.
    ///
    /// Save it as a `.ron` file to sweep it with `plugsync run`, in a program that has the game's types.
    pub fn architecture_of<S: Simulation>(&self, players: usize) -> String {
        self.architecture_of_game(Definition::<S>::of_simulation().erased(), players)
    }

    #[doc(hidden)]
    pub fn architecture_of_game(&self, game: &AnyDefinition, players: usize) -> String {
        self.architecture_with(&game.type_in_ron(), ("Bot", game.tick_hz(), players), "Smoothed(inner: Rollback)", "")
    }

    pub(crate) fn with_definition(&self, assets: Assets) -> Assets {
        self.definition.iter().fold(assets, |assets, game| game.provide(assets))
    }

    pub(crate) fn read_plan(&self, architecture: &str) -> Result<Plan, Error> {
        Ok(Plan::from_ron("the architecture", architecture, &mut self.with_definition(Assets::new(read_file)))?)
    }

    pub(crate) fn architecture_of_entities<T: State>(&self) -> String {
        let fields = Layout::of::<T>().fields_in_ron();
        self.architecture_with(&fields, ("External", 60.0, 1), "Interpolation", "ownership: Spawner, ")
    }

    fn architecture_with(&self, declared: &str, actor: (&str, f64, usize), module: &str, ownership: &str) -> String {
        if let Some(architecture) = &self.architecture {
            return architecture.clone();
        }
        let ((behaviour, rate_hz, count), module) = (actor, self.module.as_deref().unwrap_or(module));
        let interval = if module.contains("interval_ms") { "" } else { "interval_ms: 50, " };
        format!(
            r#"Architecture(
    name: "game",
    types: {{"World": Type({declared})}},
    workspaces: {{
        "server": Workspace(components: {{"world": Store(of: "World")}}),
        "client": Workspace(count: {count}, components: {{
            "game": Actor(behaviour: {behaviour}, rate_hz: {rate_hz}),
            "world": Store(of: "World"),
        }}),
    }},
    connectors: [
        Call(from: "client.game", to: "client.world"),
        Sync(
            name: "world", stores: ["server.world", "client.world"], authority: "server.world",
            {ownership}{interval}cccm: {module}
        ),
    ],
)
"#
        )
    }
}
