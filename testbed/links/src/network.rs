use std::ops::Range;
use std::sync::Arc;

use plugsync_workspace_model::{Assets, Fraction, Problem, Time};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::conditions::no_delay;
use crate::layer::NetworkLayer;
use crate::{Clocks, Conditions, Direction};

/// The links between the nodes of a game, and the errors of the nodes' clocks.
#[derive(Debug, Clone)]
pub struct Network {
    base: Arc<NetworkLayer>,
    /// The conditions of every link that `only` does not name, indexed by direction.
    default_conditions: [Arc<Conditions>; 2],
    /// In a stress trial, the period that is measured.
    stress: Option<Range<Time>>,
}

/// An instance of a workspace, as the keys of `only` name it.
#[derive(Debug, Clone, Copy)]
pub struct Instance<'a> {
    /// The workspace's name.
    pub workspace: &'a str,
    /// The instance's number, from 0.
    pub number: u32,
}

impl Network {
    fn new(base: NetworkLayer, stress: Option<Range<Time>>) -> Self {
        let default_conditions =
            [Direction::Up, Direction::Down].map(|direction| resolve(&base, &[], direction, stress.as_ref()));
        Self { base: Arc::new(base), default_conditions, stress }
    }

    /// Whether any link may lose packets in bursts.
    #[doc(hidden)]
    pub fn has_bursts(&self) -> bool {
        self.base.has_bursts()
    }

    /// A copy of the network whose bursts during `measured` are as bad as in the worst of about a thousand trials.
    #[doc(hidden)]
    #[must_use]
    pub fn stressed(&self, measured: Range<Time>) -> Self {
        Self::new(NetworkLayer::clone(&self.base), Some(measured))
    }

    /// The problems that decoding alone does not find.
    #[doc(hidden)]
    pub fn problems(&self) -> Vec<Problem> {
        self.base.problems()
    }

    /// Reads the files that the delay models name, and returns their problems. Call it before making any link.
    #[must_use]
    pub fn load(&mut self, assets: &mut Assets) -> Vec<Problem> {
        let mut base = NetworkLayer::clone(&self.base);
        let problems = base.load(assets);
        *self = Self::new(base, self.stress.clone());
        problems
    }

    /// The keys of `only`, each of which should name a workspace or an instance.
    #[doc(hidden)]
    pub fn only_keys(&self) -> impl Iterator<Item = &str> {
        self.base.only.keys().map(String::as_str)
    }

    /// The conditions on a link between `ends`. Where `only` has entries for several ends, a later end overrides an
    /// earlier one.
    #[doc(hidden)]
    pub fn conditions(&self, direction: Direction, ends: &[Instance<'_>]) -> Arc<Conditions> {
        let entries = self.entries(ends);
        if entries.is_empty() {
            return Arc::clone(&self.default_conditions[direction as usize]);
        }
        resolve(&self.base, &entries, direction, self.stress.as_ref())
    }

    /// The conditions on a link between two servers of a cluster, or between a server and a gateway. Unless `backbone`
    /// says otherwise, nothing is delayed or lost.
    #[doc(hidden)]
    pub fn backbone(&self, direction: Direction, ends: &[Instance<'_>]) -> Arc<Conditions> {
        resolve(
            self.base.backbone.as_deref().unwrap_or(&NetworkLayer::default()),
            &self.entries(ends),
            direction,
            self.stress.as_ref(),
        )
    }

    /// The delay from one site to another, which is added to a link's own.
    pub fn distance(&self, from: &str, to: &str) -> Time {
        self.base.sites.between(from, to).unwrap_or_default()
    }

    /// Checks that `sites` gives the delay between two sites, unless `sites` is empty.
    #[doc(hidden)]
    pub fn check_sites(&self, one: &str, other: &str) -> Result<(), Problem> {
        self.base.sites.check_pair(one, other)
    }

    /// The bounds on the clock errors of some instances. `None` if their clocks are exact.
    #[doc(hidden)]
    pub fn clocks(&self, of: &[Instance<'_>]) -> Option<Clocks> {
        let layers = [&*self.base].into_iter().chain(self.entries(of));
        layers.filter_map(|layer| layer.clocks).reduce(Clocks::overlaid_with)
    }

    /// The entries of `only` that apply to each instance: its workspace's entry, and then its own.
    fn entries(&self, instances: &[Instance<'_>]) -> Vec<&NetworkLayer> {
        if self.base.only.is_empty() {
            return Vec::new();
        }
        let keys = instances.iter().flat_map(|it| [it.workspace.into(), format!("{}[{}]", it.workspace, it.number)]);
        keys.filter_map(|key: String| self.base.only.get(&key)).collect()
    }
}

fn resolve(
    base: &NetworkLayer,
    entries: &[&NetworkLayer],
    direction: Direction,
    stress: Option<&Range<Time>>,
) -> Arc<Conditions> {
    let layers = Vec::from_iter([&base].into_iter().chain(entries).flat_map(|layer| layer.for_direction(direction)));
    Arc::new(Conditions::new(&layers, stress))
}

impl Serialize for Network {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.base.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut base = NetworkLayer::deserialize(deserializer)?;
        // Every network has a delay and a loss, so a resolved experiment states both.
        base.delay.get_or_insert_with(no_delay);
        base.loss.get_or_insert(Fraction::clamped(0.0));
        Ok(Self::new(base, None))
    }
}
