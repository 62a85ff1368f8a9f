//! Spaces in which entities are matched by the values of their fields, wherever they are: a team, a radio channel, a
//! list of friends.

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::{Count, Entity, FieldId, FieldKind, Problem, Schema, Value, WorkspaceId};
use serde::{Deserialize, Serialize};

use crate::topics::InterestTopic;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename = "Space")]
pub(crate) struct DeclaredSpace {
    /// The field whose values an entity publishes. Without one, each entity publishes its own id.
    publish: Option<String>,
    subscribe: String,
    /// Without an `access`, a subscription counts only if no player can have written it.
    access: Option<Access>,
}

/// What a player may subscribe to. No variant's limit depends on what a player has written, now or earlier.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Access {
    /// Whatever the player's entities name.
    Open,
    /// Only the player's own team. The server assigns players to teams in turn, by their numbers.
    Teams { count: Count },
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct InterestSpace {
    /// The index of this space among the interest's spaces.
    index: usize,
    publish: Option<FieldId>,
    subscribe: FieldId,
    /// `None` if no subscription counts.
    access: Option<Access>,
}

impl DeclaredSpace {
    pub(crate) fn resolve(&self, index: usize, terms: &Terms) -> Result<InterestSpace, Problem> {
        let schema = &terms.schema;
        let (subscribe, wanted) = channel_field(&self.subscribe, schema).map_err(|problem| problem.at("subscribe"))?;
        let publish = self.publish.as_ref().map(|name| channel_field(name, schema)).transpose();
        let (publish, offered) = publish.map_err(|problem| problem.at("publish"))?.unzip();
        if offered.unwrap_or(&FieldKind::Entity) != wanted {
            let name = &self.subscribe;
            let help = "give both fields one kind; without `publish`, name an `Entity` or a list of them";
            return Err(
                Problem::new(format!("`{name}` holds another kind of value than is published"), help).at("subscribe")
            );
        }
        if let Some(Access::Teams { count }) = self.access {
            self.check_teams(count.get(), wanted).map_err(|problem| problem.at("access"))?;
        }
        let access = self.access.or((terms.ownership != Ownership::Spawner).then_some(Access::Open));
        Ok(InterestSpace { index, publish, subscribe, access })
    }

    fn check_teams(&self, count: u32, kind: &FieldKind) -> Result<(), Problem> {
        let name = &self.subscribe;
        match kind {
            FieldKind::Enum(choices) if choices.len() < count as usize => Err(Problem::new(
                format!("`{name}` has {} choices, which is too few for {count} teams", choices.len()),
                "add choices, or lower `count`",
            )),
            FieldKind::Int | FieldKind::Enum(_) => Ok(()),
            _ => Err(Problem::new(
                format!("teams are numbered, and `{name}` holds no numbers"),
                "subscribe by a field of kind `Int` or `Enum`",
            )),
        }
    }

    /// What to tell the user if no player can subscribe in this space.
    pub(crate) fn warning(&self, resolved: &InterestSpace, connector: &str) -> Option<String> {
        resolved.access.is_none().then(|| {
            format!(
                "on `{connector}`, players write `{}` themselves, so its space shows them nothing; add \
                 `access: Teams(count: 2)` for teams that the server deals out, or `access: Open` if they may see anything",
                self.subscribe
            )
        })
    }
}

/// Finds a field that can name channels, and the kind of its values or of its list's items.
fn channel_field<'s>(name: &str, schema: &'s Schema) -> Result<(FieldId, &'s FieldKind), Problem> {
    let field = schema.find(name)?;
    let kind = match &schema.fields()[field.0].kind {
        FieldKind::List(item) => item,
        kind => kind,
    };
    let help = "name a field of kind `Int`, `Enum`, `Text` or `Entity`, or a `List` of one of those";
    matches!(kind, FieldKind::Int | FieldKind::Enum(_) | FieldKind::Text | FieldKind::Entity)
        .then_some((field, kind))
        .ok_or(Problem::new(format!("the values of `{name}` cannot name channels"), help))
}

impl InterestSpace {
    /// Whether a player may subscribe to anything.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.access, Some(Access::Open))
    }

    pub(crate) fn published(&self, entity: Entity<'_>, topics: &mut Vec<InterestTopic>) {
        if let Some(field) = self.publish {
            self.channels(entity.get(field), topics);
        }
    }

    /// Adds the topics that one of a player's entities names, as far as the player may have them.
    pub(crate) fn subscribed(&self, player: WorkspaceId, entity: Entity<'_>, topics: &mut Vec<InterestTopic>) {
        match self.access {
            Some(Access::Open) => self.channels(entity.get(self.subscribe), topics),
            Some(Access::Teams { count }) => {
                let team = InterestTopic::Number(self.index, (player.instance % count.get()).into());
                let mut named = Vec::new();
                self.channels(entity.get(self.subscribe), &mut named);
                if named.contains(&team) {
                    topics.push(team);
                }
            }
            None => {}
        }
    }

    fn channels(&self, value: Value, topics: &mut Vec<InterestTopic>) {
        match value {
            Value::List(items) => {
                for item in items {
                    self.channels(item, topics);
                }
            }
            Value::Int(number) => topics.push(InterestTopic::Number(self.index, number)),
            Value::Choice(choice) => topics.push(InterestTopic::Number(self.index, choice.into())),
            Value::Text(text) if !text.is_empty() => topics.push(InterestTopic::Text(self.index, text.into())),
            Value::Entity(Some(id)) if self.publish.is_some() => topics.push(InterestTopic::Reference(self.index, id)),
            Value::Entity(Some(id)) => topics.push(InterestTopic::Entity(id)),
            _ => {}
        }
    }
}
