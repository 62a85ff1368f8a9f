//! Spaces in which entities meet by the values of their fields, wherever they are: a team, a radio channel, a list of friends.

use plugsync_workspace_model::{Entity, FieldId, FieldKind, Problem, Schema, Value};
use serde::{Deserialize, Serialize};

use crate::boards::Topic;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename = "Space")]
pub(crate) struct DeclaredSpace {
    /// Without it, each entity publishes its own id.
    publish: Option<String>,
    subscribe: String,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Space {
    /// Its place among the spaces.
    place: usize,
    publish: Option<FieldId>,
    subscribe: FieldId,
}

impl DeclaredSpace {
    pub(crate) fn resolve(&self, place: usize, schema: &Schema) -> Result<Space, Problem> {
        let (subscribe, wanted) = channel_field(&self.subscribe, schema).map_err(|problem| problem.at("subscribe"))?;
        let publish = self.publish.as_ref().map(|name| channel_field(name, schema)).transpose();
        let (publish, offered) = publish.map_err(|problem| problem.at("publish"))?.unzip();
        if offered.unwrap_or(&FieldKind::Entity) != wanted {
            let (name, help) =
                (&self.subscribe, "give both fields one kind; without `publish`, name an `Entity` or a list of them");
            return Err(
                Problem::new(format!("`{name}` holds another kind of value than is published"), help).at("subscribe")
            );
        }
        Ok(Space { place, publish, subscribe })
    }
}

/// A field, and the kind of its channels.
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

impl Space {
    pub(crate) fn published(&self, entity: Entity<'_>, topics: &mut Vec<Topic>) {
        self.publish.into_iter().for_each(|field| self.channels(entity.get(field), topics));
    }

    pub(crate) fn subscribed(&self, entity: Entity<'_>, topics: &mut Vec<Topic>) {
        self.channels(entity.get(self.subscribe), topics);
    }

    fn channels(&self, value: Value, topics: &mut Vec<Topic>) {
        match value {
            Value::List(items) => items.into_iter().for_each(|item| self.channels(item, topics)),
            Value::Int(number) => topics.push(Topic::Number(self.place, number)),
            Value::Choice(choice) => topics.push(Topic::Number(self.place, choice.into())),
            Value::Text(text) if !text.is_empty() => topics.push(Topic::Text(self.place, text.into())),
            Value::Entity(Some(id)) if self.publish.is_some() => topics.push(Topic::Reference(self.place, id)),
            Value::Entity(Some(id)) => topics.push(Topic::Entity(id)),
            _ => {}
        }
    }
}
