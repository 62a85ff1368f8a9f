//! The placements that a module can be checked under.

use plugsync_workspace_model::Random;
use rand::RngExt;

use crate::case_spec::CaseSpec;
use crate::random::{pick, tenths};

/// A cluster's zones. Their borders lie at 0 and 50 on each axis, so that the kit's entities cross them.
const ZONES: &str = "area: (150, 150), origin: (-50, -50), columns: 3, rows: 3";

/// Where a connector's masters are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// On the authority.
    Server,
    /// On two to four servers.
    Cluster,
    /// On every copy.
    Peers,
}

impl Placement {
    pub(crate) const ALL: [Self; 3] = [Self::Server, Self::Cluster, Self::Peers];

    /// The game under this placement's defaults.
    pub(crate) fn plain(self, game: &CaseSpec) -> CaseSpec {
        let (placement, servers) = match self {
            Self::Server => (None, 1),
            Self::Cluster => (Some("Cluster()".into()), 2),
            Self::Peers => (Some("Peers".into()), 1),
        };
        CaseSpec { placement, servers, ..game.clone() }
    }

    /// The game under this placement, with random parameters. A cluster's servers may be added, drained and crashed.
    pub(crate) fn draw(self, game: &CaseSpec, random: &mut Random) -> CaseSpec {
        let mut spec = self.plain(game);
        if self == Self::Server {
            return spec;
        }
        spec.routing = pick(&[None, None, Some("Hub"), Some("Tree(fan_out: 1)"), Some("Tree(fan_out: 2)")], random);
        if self == Self::Cluster {
            let fringe = if random.random_bool(0.2) { ", fringe: 5" } else { "" };
            let parameters = [
                (0.7, format!("zones: Zones({ZONES}{fringe})")),
                (0.3, "balancer: ByLoad".into()),
                (0.2, "confirms: false".into()),
            ];
            let drawn = parameters.into_iter().filter(|(chance, _)| random.random_bool(*chance));
            spec.placement = Some(format!("Cluster({})", Vec::from_iter(drawn.map(|(_, text)| text)).join(", ")));
            spec.servers = pick(&[2, 3, 4], random);
            if random.random_bool(0.3) {
                spec.events.push(format!("AddServer(at_s: {})", tenths(80, random)));
            }
            // At most one server stops, since a cluster does not promise to survive two that die together.
            if let Some(stop) = pick(&[None, None, Some("Drain"), Some("Crash")], random) {
                let server = random.random_range(0..spec.servers);
                spec.events.push(format!("{stop}(at_s: {}, server: {server})", tenths(80, random)));
            }
        }
        spec
    }
}
