use std::ops::Not;
use std::sync::Arc;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::map::Map;
use plugsync_workspace_model::{
    Assets, FieldKind, FilePath, Matcher, MatcherFactory, NonNegative, Plane, PlugIn, Positive, Problem, limits,
};
use serde::{Deserialize, Serialize};

use crate::matching::{MatchCriteria, TopicMatcher};
use crate::space::{DeclaredSpace, InterestSpace};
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
    /// The plane that the tiles and the map lie on.
    plane: Option<Plane>,
    /// Whether distances are measured on the plane, rather than in three dimensions.
    #[serde(default, skip_serializing_if = "Not::not")]
    ignore_height: bool,
    /// The sync connector whose entities players see through, if it is not this one.
    eyes: Option<String>,
}

#[derive(Debug)]
struct PreparedInterest {
    sent: MatchCriteria,
    seen: MatchCriteria,
    radius: Option<f64>,
    eyes: Option<String>,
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
        let mut seen = MatchCriteria {
            spaces,
            plane: self.plane.unwrap_or_default(),
            ignores_height: self.ignore_height,
            borrows_eyes: self.eyes.is_some(),
            ..MatchCriteria::new(terms)
        };
        let mut sent = seen.clone();
        if let Some(radius) = self.radius.map(Positive::get) {
            terms.schema.require(&FieldKind::Position, "`radius`").map_err(|problem| problem.at("radius"))?;
            let map = self.map.as_ref().map(|file| Map::load(file, assets)).transpose().map_err(|it| it.at("map"))?;
            let terrain = Terrain { radius, map };
            let geometry = self.strategy.as_deref().unwrap_or(&Distance {}).prepare(&terrain);
            sent.geometry = Some(geometry.map_err(|problem| problem.at("strategy"))?.into());
            sent.hysteresis = self.hysteresis.map_or(HYSTERESIS_IN_RADII * radius, NonNegative::get);
            seen.geometry = Some(Arc::new(Circle::new(radius, terrain.map)));
        } else if self.needs_radius() {
            return Err(Problem::new(
                "this interest does not say how far a player can see",
                "add a `radius`, such as `radius: 100`",
            ));
        }
        let needs_own_eyes = self.eyes.is_none() && sent.geometry.as_deref().is_none_or(Geometry::needs_eyes);
        if terms.ownership == Ownership::Authority && needs_own_eyes {
            let message = "a player sees through its own entities, and on this connector it can have none";
            let help = "add `ownership: Spawner`, or give the type rules that spawn avatars, or name the avatars' \
                        connector in `eyes`";
            return Err(Problem::new(message, help));
        }
        let players_name_parents = terms.ownership == Ownership::Spawner && terms.schema.parent().is_some();
        if players_name_parents && self.radius.is_none() && !sent.spaces.iter().any(InterestSpace::is_open) {
            let message = "players write their entities' parents, and would be sent any entity that they name there";
            return Err(Problem::new(message, "give the type rules, or give a space `access: Open`"));
        }
        let is_local = sent.spaces.is_empty() && sent.geometry.as_deref().is_some_and(Geometry::needs_eyes);
        let radius = self.radius.map(Positive::get).filter(|_| is_local);
        Ok(Arc::new(PreparedInterest { sent, seen, radius, eyes: self.eyes.clone() }))
    }

    fn needs_radius(&self) -> bool {
        let is_about_places = self.strategy.is_some() || self.map.is_some() || self.hysteresis.is_some();
        is_about_places || self.plane.is_some() || self.ignore_height || self.eyes.is_some() || self.spaces.is_empty()
    }
}

/// Interest in exactly the entities within `radius` of one of a player's own, with no hysteresis.
pub fn within_distance(radius: f64, terms: &Terms) -> Arc<dyn MatcherFactory> {
    let geometry: Arc<dyn Geometry> = Arc::new(Circle::new(radius, None));
    let criteria = MatchCriteria { geometry: Some(geometry), ..MatchCriteria::new(terms) };
    Arc::new(PreparedInterest { sent: criteria.clone(), seen: criteria, radius: Some(radius), eyes: None })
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

    fn flat_plane(&self) -> Option<Plane> {
        self.seen.ignores_height.then_some(self.seen.plane)
    }

    fn eyes(&self) -> Option<&str> {
        self.eyes.as_deref()
    }
}
