use std::sync::Arc;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::map::Map;
use plugsync_workspace_model::{
    Assets, FieldKind, FilePath, Matcher, MatcherFactory, NonNegative, PlugIn, Positive, Problem, limits,
};
use serde::{Deserialize, Serialize};

use crate::matching::{MatchCriteria, TopicMatcher};
use crate::space::DeclaredSpace;
use crate::strategies::{Circle, Distance};
use crate::{Geometry, Strategy, Terrain};

const HYSTERESIS_IN_RADII: f64 = 0.1;

/// The value of a sync connector's `interest` attribute.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Interest {
    /// How far a player can see. Without a radius, positions play no part.
    radius: Option<Positive>,
    strategy: Option<PlugIn<dyn Strategy>>,
    map: Option<FilePath>,
    hysteresis: Option<NonNegative>,
    #[serde(default)]
    spaces: Vec<DeclaredSpace>,
}

#[derive(Debug)]
struct PreparedInterest {
    sent: MatchCriteria,
    seen: MatchCriteria,
    radius: Option<f64>,
}

impl Interest {
    /// Checks the attribute against the connector's other terms, and loads its map.
    pub fn prepare(&self, terms: &Terms, assets: &mut Assets) -> Result<Arc<dyn MatcherFactory>, Problem> {
        Problem::unless_within("spaces", self.spaces.len(), 0..=limits::PARTS)?;
        let mut spaces = Vec::new();
        for (index, declared) in self.spaces.iter().enumerate() {
            let space = declared.resolve(index, terms).map_err(|problem| problem.under(&[&"spaces", &index]))?;
            if let Some(warning) = declared.warning(&space, &terms.name) {
                assets.warn(warning);
            }
            spaces.push(space);
        }
        let mut seen = MatchCriteria { geometry: None, hysteresis: 0.0, spaces, instances: terms.instances.clone() };
        let mut sent = seen.clone();
        if let Some(radius) = self.radius.map(Positive::get) {
            terms.schema.require(&FieldKind::Position, "`radius`").map_err(|problem| problem.at("radius"))?;
            let map = self.map.as_ref().map(|file| Map::load(file, assets)).transpose().map_err(|it| it.at("map"))?;
            let terrain = Terrain { radius, map };
            let geometry = self.strategy.as_deref().unwrap_or(&Distance {}).prepare(&terrain);
            sent.geometry = Some(geometry.map_err(|problem| problem.at("strategy"))?.into());
            sent.hysteresis = self.hysteresis.map_or(HYSTERESIS_IN_RADII * radius, NonNegative::get);
            seen.geometry = Some(Arc::new(Circle::new(radius, terrain.map)));
        } else if self.strategy.is_some() || self.map.is_some() || self.hysteresis.is_some() || self.spaces.is_empty() {
            return Err(Problem::new(
                "this interest does not say how far a player can see",
                "add a `radius`, such as `radius: 100`",
            ));
        }
        if terms.ownership == Ownership::Authority && sent.geometry.as_deref().is_none_or(Geometry::needs_eyes) {
            let message = "a player sees through its own entities, and on this connector it can have none";
            return Err(Problem::new(message, "add `ownership: Spawner`, or give the type rules that spawn avatars"));
        }
        let is_local = sent.spaces.is_empty() && sent.geometry.as_deref().is_some_and(Geometry::needs_eyes);
        Ok(Arc::new(PreparedInterest { sent, seen, radius: self.radius.map(Positive::get).filter(|_| is_local) }))
    }
}

impl MatcherFactory for PreparedInterest {
    fn matcher(&self) -> Box<dyn Matcher> {
        Box::new(TopicMatcher::new(self.sent.clone()))
    }

    fn true_sight(&self) -> Box<dyn Matcher> {
        Box::new(TopicMatcher::new(self.seen.clone()))
    }

    fn radius(&self) -> Option<f64> {
        self.radius
    }
}
