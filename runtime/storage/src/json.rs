//! Entities as JSON. The encoding does not depend on the order of fields or of an enum's choices, nor on the wire format.

use plugsync_workspace_model::{
    DQuat, DVec3, Entity, EntityId, FieldId, FieldKind, Master, NodeId, Schema, Store, Time, Value, Write,
};
use serde_json::{Map, Value as Json, json};

/// An entity's values, keyed by field name.
pub(crate) type EntityJson = Map<String, Json>;

pub(crate) fn entity_to_json(entity: Entity<'_>, schema: &Schema) -> EntityJson {
    let fields = schema.fields().iter().enumerate();
    fields.map(|(index, field)| (field.name.clone(), encode(&entity.get(FieldId(index)), &field.kind))).collect()
}

/// Sets all of an entity's fields, and spawns the entity if the store lacks it. The error names the value that is wrong.
pub(crate) fn put(
    store: &mut Store,
    (id, state): (&str, &EntityJson),
    master: NodeId,
    now: Time,
) -> Result<(), String> {
    let id = parse_id(id).ok_or_else(|| format!("{id:?} is no entity's id"))?;
    let mut writes = vec![Write::Spawn(id)];
    for (index, field) in store.view().schema().fields().iter().enumerate() {
        let json = state.get(&field.name).unwrap_or(&Json::Null);
        let value = decode(json, &field.kind).filter(|value| value.fits(&field.kind));
        let mismatch =
            || format!("`{}` of the entity {id} is {:.60}, which is no {:?}", field.name, json.to_string(), field.kind);
        writes.push(Write::Set(id, FieldId(index), value.ok_or_else(mismatch)?));
    }
    store.apply(&writes, Master::first(master), now);
    Ok(())
}

/// Parses an entity's id from the text that its `Display` writes.
pub(crate) fn parse_id(text: &str) -> Option<EntityId> {
    let (spawner, counter) = text.split_once('#')?;
    let (index, rest) = spawner.split_once('.')?;
    let (instance, part) = rest.split_once('.')?;
    let spawner = NodeId::from((index.parse().ok()?, instance.parse().ok()?, part.parse().ok()?));
    Some(EntityId { spawner, counter: counter.parse().ok()? })
}

pub(crate) fn encode(value: &Value, kind: &FieldKind) -> Json {
    match (value, kind) {
        (Value::Vector(vector), _) => json!(vector.to_array()),
        (Value::Number(number), _) => json!(number),
        (Value::Rotation(rotation), _) => json!(rotation.to_array()),
        (Value::Int(int), _) => json!(int),
        (Value::Bool(bool), _) => json!(bool),
        (Value::Text(text), _) => json!(text),
        (Value::Bytes(bytes), _) => json!(hex::encode(bytes)),
        (Value::Entity(id), _) => json!(id.map(|id| id.to_string())),
        (Value::Choice(choice), FieldKind::Enum(choices)) => json!(choices.get(*choice as usize)),
        (Value::List(items), FieldKind::List(kind)) => items.iter().map(|item| encode(item, kind)).collect(),
        (Value::Choice(_) | Value::List(_), _) => Json::Null,
    }
}

fn decode(json: &Json, kind: &FieldKind) -> Option<Value> {
    Some(match (kind, Value::initial(kind)) {
        (FieldKind::Enum(choices), _) => Value::Choice(choices.iter().position(|choice| json == choice)? as u32),
        (FieldKind::List(kind), _) => {
            Value::List(json.as_array()?.iter().map(|it| decode(it, kind)).collect::<Option<_>>()?)
        }
        (_, Value::Vector(_)) => DVec3::from_array(numbers(json)?).into(),
        (_, Value::Number(_)) => json.as_f64()?.into(),
        (_, Value::Rotation(_)) => DQuat::from_array(numbers(json)?).into(),
        (_, Value::Int(_)) => json.as_i64()?.into(),
        (_, Value::Bool(_)) => json.as_bool()?.into(),
        (_, Value::Text(_)) => json.as_str()?.into(),
        (_, Value::Bytes(_)) => hex::decode(json.as_str()?).ok()?.into(),
        (_, nothing @ Value::Entity(_)) if json.is_null() => nothing,
        (_, Value::Entity(_)) => parse_id(json.as_str()?)?.into(),
        (_, Value::Choice(_) | Value::List(_)) => return None,
    })
}

fn numbers<const N: usize>(json: &Json) -> Option<[f64; N]> {
    json.as_array()?.iter().map(Json::as_f64).collect::<Option<Vec<_>>>()?.try_into().ok()
}
