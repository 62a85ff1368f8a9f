use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use clap::Args;
use plugsync_links::load_network;
use plugsync_proxy::{MAX_CLIENTS, Protocol, Traffic, links_of};
use plugsync_workspace_model::Seed;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};

use super::console;
use super::live::{StopSignals, bad_input, parse_duration, sleep_for};

/// Put an emulated network between any client and its server
#[derive(Args)]
#[command(after_help = "Example: plugsync proxy --to 127.0.0.1:7777 --network 4g --listen 127.0.0.1:7778")]
pub(super) struct Proxy {
    /// The server. Nothing is relayed to any other address
    #[arg(long, value_name = "HOST:PORT")]
    to: String,
    /// A preset such as 4g, or `Network(delay: …, loss: …)`, as in `Network(delay: Trace(file: "ping.txt"))`
    #[arg(long, value_name = "PRESET_OR_RON")]
    network: String,
    #[command(flatten)]
    protocol: ProtocolFlag,
    /// Where clients connect. Port 0 is any free one
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// The number that fixes each client's bursts of loss, and the drift of its delay
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Stop after this long, instead of at Ctrl-C
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    duration_s: Option<Duration>,
}

#[derive(Args)]
pub(super) struct ProtocolFlag {
    /// Relay TCP, as for WebSockets, instead of UDP
    #[arg(long)]
    tcp: bool,
}

impl ProtocolFlag {
    pub(super) fn get(&self) -> Protocol {
        if self.tcp { Protocol::Tcp } else { Protocol::Udp }
    }
}

impl Proxy {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let (network, to, seed) = (load_network(&self.network)?, resolve(&self.to)?, Seed::new(self.seed));
        let is_known = |key: &str| key.split('[').next().is_some_and(|name| ["client", "server"].contains(&name));
        if let Some(key) = network.only_keys().find(|key| !is_known(key)) {
            let help = "write `client[0]` for the first client that connects, and so on";
            return Err(Diagnostic::new(format!("`only` names `{key}`, which a proxy does not have"), help).into());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(bad_input)?;
        let mut stop_signals = runtime.block_on(async { StopSignals::catch() }).map_err(bad_input)?;
        let links = move |client| links_of(&network, seed, client);
        let proxy = plugsync_proxy::Proxy::start(self.protocol.get(), self.listen, to, links).map_err(|error| {
            Diagnostic::new(
                format!("cannot listen on {}: {error}", self.listen),
                "choose another address with `--listen`",
            )
        })?;
        console::print(&format!("Listening on {}", proxy.address()))?;
        runtime.block_on(async {
            tokio::select! {
                () = stop_signals.next() => {}
                () = sleep_for(self.duration_s) => {}
            }
        });
        if proxy.refusals() > 0 {
            let count = proxy.refusals();
            console::warn(&[format!(
                "{count} packets or connections were ignored, past the limit of {MAX_CLIENTS} clients"
            )]);
        }
        let lines = proxy.traffic().into_iter().enumerate().map(|(number, client)| {
            let [up, down] = client.up_and_down.map(describe);
            format!("client[{number}] {}: up {up}; down {down}\n", client.address)
        });
        console::print(&lines.reduce(|all, line| all + &line).unwrap_or_else(|| "No client came.".into()))
    }
}

/// A game's server seldom listens on IPv6, so a name with both kinds of address gives its IPv4 one.
fn resolve(to: &str) -> Result<SocketAddr, Diagnostic> {
    let unusable =
        |why: String| Diagnostic::new(format!("cannot relay to `{to}`: {why}"), "write it as in `--to 127.0.0.1:7777`");
    let addresses = to.to_socket_addrs().map_err(|error| unusable(error.to_string()))?;
    let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| unusable("it has no address".into()))?;
    if address.port() == 0 { Err(unusable("no server has the port 0".into())) } else { Ok(address) }
}

fn describe(Traffic { packets, bytes, lost, dropped }: Traffic) -> String {
    format!("{packets} packets, {bytes} bytes, {lost} lost, {dropped} dropped by a full queue")
}
