use std::ops::Range;
use std::sync::Arc;

use plugsync_workspace_model::{Assets, Fraction, Problem, Time};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::conditions::no_delay;
use crate::layer::Layer;
use crate::{Clocks, Conditions};

/// What lies between the nodes of a game, and how their clocks differ.
#[derive(Debug, Clone)]
pub struct Network {
    base: Arc<Layer>,
    /// By direction. All links that `only` does not name share them.
    general: [Arc<Conditions>; 2],
    /// In a stress trial, the time that is measured.
    stress: Option<Range<Time>>,
}

/// One of the two ways along a link.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Towards the authority.
    Up,
    /// Away from it.
    Down,
}

impl Direction {
    /// The other one.
    pub fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
        }
    }
}

/// An instance of a workspace, by the name that `only` knows.
#[derive(Debug, Clone, Copy)]
pub struct Instance<'a> {
    /// The workspace's name.
    pub workspace: &'a str,
    /// Which of its instances, from 0.
    pub number: u32,
}

impl Network {
    fn new(base: Layer, stress: Option<Range<Time>>) -> Self {
        let general = [Direction::Up, Direction::Down].map(|way| resolve(&base, &[], way, stress.as_ref()));
        Self { base: Arc::new(base), general, stress }
    }

    /// Whether any link may lose packets in bursts.
    #[doc(hidden)]
    pub fn has_bursts(&self) -> bool {
        self.base.has_bursts()
    }

    /// The same network, whose bursts during some time are as bad as in the worst of about a thousand trials.
    #[doc(hidden)]
    #[must_use]
    pub fn stressed(&self, measured: Range<Time>) -> Self {
        Self::new(Layer::clone(&self.base), Some(measured))
    }

    /// What is wrong with it that decoding cannot see.
    #[doc(hidden)]
    pub fn problems(&self) -> Vec<Problem> {
        self.base.problems()
    }

    /// Reads the files that its delay models name, and returns what is wrong with them. Call it before any link is made.
    #[must_use]
    pub fn load(&mut self, assets: &mut Assets) -> Vec<Problem> {
        let mut base = Layer::clone(&self.base);
        let problems = base.load(assets);
        *self = Self::new(base, self.stress.clone());
        problems
    }

    /// The keys of `only`, which should each be a workspace or an instance.
    #[doc(hidden)]
    pub fn singled_out(&self) -> impl Iterator<Item = &str> {
        self.base.only.keys().map(String::as_str)
    }

    /// The conditions on a link between `ends`. Where `only` names several of those, the later one counts.
    #[doc(hidden)]
    pub fn conditions(&self, direction: Direction, ends: &[Instance<'_>]) -> Arc<Conditions> {
        let entries = self.entries(ends);
        if entries.is_empty() {
            return Arc::clone(&self.general[direction as usize]);
        }
        resolve(&self.base, &entries, direction, self.stress.as_ref())
    }

    /// The same between two servers of a cluster, or a server and a gateway. Unless stated, nothing is delayed or lost.
    #[doc(hidden)]
    pub fn backbone(&self, direction: Direction, ends: &[Instance<'_>]) -> Arc<Conditions> {
        resolve(
            self.base.backbone.as_deref().unwrap_or(&Layer::default()),
            &self.entries(ends),
            direction,
            self.stress.as_ref(),
        )
    }

    /// What the way from one site to another adds to a link's delay.
    pub fn distance(&self, from: &str, to: &str) -> Time {
        self.base.sites.between(from, to).unwrap_or_default()
    }

    /// Checks that it gives the delay between two sites, if it gives any.
    #[doc(hidden)]
    pub fn check_sites(&self, one: &str, other: &str) -> Result<(), Problem> {
        self.base.sites.check_pair(one, other)
    }

    /// How far off the clocks of some instances may be. `None` if they tell the true time.
    #[doc(hidden)]
    pub fn clocks(&self, of: &[Instance<'_>]) -> Option<Clocks> {
        let layers = [&*self.base].into_iter().chain(self.entries(of));
        layers.filter_map(|layer| layer.clocks).reduce(Clocks::overlaid_with)
    }

    /// The entries of `only` for each instance: its workspace's, and then its own.
    fn entries(&self, instances: &[Instance<'_>]) -> Vec<&Layer> {
        if self.base.only.is_empty() {
            return Vec::new();
        }
        let keys = instances.iter().flat_map(|it| [it.workspace.into(), format!("{}[{}]", it.workspace, it.number)]);
        keys.filter_map(|key: String| self.base.only.get(&key)).collect()
    }
}

fn resolve(base: &Layer, entries: &[&Layer], direction: Direction, stress: Option<&Range<Time>>) -> Arc<Conditions> {
    let going = |direction| Vec::from_iter([&base].into_iter().chain(entries).flat_map(|layer| layer.going(direction)));
    Arc::new(Conditions::new(&going(direction), &going(direction.opposite()), stress))
}

impl Serialize for Network {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.base.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut base = Layer::deserialize(deserializer)?;
        // Every network has these two, so a resolved experiment spells them out.
        base.delay.get_or_insert_with(no_delay);
        base.loss.get_or_insert(Fraction::clamped(0.0));
        Ok(Self::new(base, None))
    }
}
