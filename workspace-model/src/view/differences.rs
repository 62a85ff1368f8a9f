//! Says where two copies of a world differ.

use std::collections::BTreeMap;

use crate::{FieldId, Value, View};

/// A description lists this many differences, and cuts each value after this many characters.
const MAX_DIFFERENCES: usize = 3;
const MAX_VALUE_CHARS: usize = 120;

impl View {
    /// The first differences from another view of the same type, each with its entity, its field and both values.
    #[doc(hidden)]
    pub fn describe_differences(&self, theirs: &Self) -> Option<String> {
        let own_names = |view| self.schema.rules().map_or_else(Vec::new, |rules| rules.logic.named_values(view));
        describe(own_names(self), own_names(theirs)).or_else(|| describe(self.named_values(), theirs.named_values()))
    }

    fn named_values(&self) -> Vec<(String, String)> {
        let mut entities = Vec::from_iter(self.entities());
        entities.sort_by_key(|entity| entity.id());
        let cells =
            entities.into_iter().flat_map(|it| self.schema.fields().iter().zip(0..).map(move |field| (it, field)));
        cells
            .map(|(it, (field, index))| (format!("{}.{}", it.id(), field.name), text(it.get(FieldId(index)))))
            .collect()
    }
}

fn text(value: Value) -> String {
    match value {
        Value::Vector(vector) => format!("{:?}", vector.to_array()),
        Value::Number(number) => format!("{number:?}"),
        Value::Int(int) => int.to_string(),
        other => format!("{other:?}"),
    }
}

fn describe(ours: Vec<(String, String)>, theirs: Vec<(String, String)>) -> Option<String> {
    let [our_values, their_values] =
        [&ours, &theirs].map(|all| BTreeMap::from_iter(all.iter().map(|it| (&it.0, &it.1))));
    let only_theirs = theirs.iter().filter(|(name, _)| !our_values.contains_key(name));
    let names = ours.iter().chain(only_theirs).map(|(name, _)| name);
    let differing = Vec::from_iter(names.filter(|name| our_values.get(name) != their_values.get(name)));
    let cut = |value: Option<&&String>| {
        value.map_or("absent".into(), |it| String::from_iter(it.chars().take(MAX_VALUE_CHARS)))
    };
    let mut parts = Vec::from_iter(differing.iter().take(MAX_DIFFERENCES).map(|name| {
        format!("`{name}` is {} here, and {} there", cut(our_values.get(name)), cut(their_values.get(name)))
    }));
    if differing.len() > MAX_DIFFERENCES {
        parts.push(format!("{} more values differ", differing.len() - MAX_DIFFERENCES));
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}
