//! Finds and sorts among all the entities of a store, for `/api/v1/entities`.

use std::cmp::Ordering;

use plugsync_refinery::Plan;
use plugsync_workspace_model::{Entity, EntityId, Field, FieldId, FieldKind, Problem, Value, View};
use serde::{Deserialize, Serialize};

use crate::NodeSnapshot;
use crate::state::store::EntityRow;

const PAGE_ROWS: usize = 50;

/// The query of the route.
#[derive(Debug, Deserialize)]
pub(crate) struct EntitySearch {
    store: String,
    #[serde(default)]
    find: String,
    /// The column: 0 is the id, 1 the owner, and the fields follow.
    #[serde(default)]
    sort: usize,
    #[serde(default)]
    descending: bool,
    #[serde(default)]
    page: usize,
}

/// One page of the entities that match.
#[derive(Serialize)]
pub(crate) struct SearchPage {
    matches: usize,
    /// The page that was asked for, or the last page if there are fewer.
    page: usize,
    page_rows: usize,
    rows: Vec<EntityRow>,
}

impl EntitySearch {
    pub(crate) fn run(&self, snapshot: &NodeSnapshot) -> Result<SearchPage, Problem> {
        let (plan, names) = (&snapshot.plan, snapshot.stores.iter().map(|store| &store.name));
        let store = snapshot.stores.iter().find(|store| store.name == self.store);
        let view = &store.ok_or_else(|| Problem::unknown("store", &self.store, names))?.view;
        let fields = view.schema().fields();
        Problem::unless_within("sort", self.sort, 0..=fields.len() + 1)?;

        let matches = matching(view, self.find.trim(), plan).into_iter();
        let mut matches = Vec::from_iter(matches.map(|entity| (SortKey::of(entity, self.sort, fields), entity)));
        matches.sort_unstable_by(|(key, entity), (other_key, other)| {
            key.compare(other_key).then_with(|| entity.id().cmp(&other.id()))
        });
        if self.descending {
            matches.reverse();
        }
        let page = self.page.min(matches.len().saturating_sub(1) / PAGE_ROWS);
        let rows = matches.iter().skip(page * PAGE_ROWS).take(PAGE_ROWS);
        let rows = rows.map(|(_, entity)| EntityRow::of(*entity, fields, plan)).collect();
        Ok(SearchPage { matches: matches.len(), page, page_rows: PAGE_ROWS, rows })
    }
}

/// The entities whose id or owner is exactly `text`. If there are none, the entities that have each word of `text`
/// somewhere in their id, their owner or a field.
fn matching<'a>(view: &'a View, text: &str, plan: &Plan) -> Vec<Entity<'a>> {
    if text.is_empty() {
        return view.entities().collect();
    }
    let names = |entity: Entity<'_>| [entity.id().to_string(), plan.workspace_name(entity.id().owner())];
    let named = Vec::from_iter(view.entities().filter(|entity| names(*entity).iter().any(|name| name == text)));
    if !named.is_empty() {
        return named;
    }
    let (text, fields) = (text.to_lowercase(), view.schema().fields());
    let mentions_text = |entity: &Entity<'_>| {
        let words = fields.iter().enumerate().filter_map(|(id, field)| word(&entity.get(FieldId(id)), &field.kind));
        let all = Vec::from_iter(names(*entity).into_iter().chain(words)).join(" ").to_lowercase();
        text.split_whitespace().all(|wanted| all.contains(wanted))
    };
    view.entities().filter(mentions_text).collect()
}

/// A text, or the name of an enum's choice.
fn word(value: &Value, kind: &FieldKind) -> Option<String> {
    match (value, kind) {
        (Value::Text(text), _) => Some(text.to_string()),
        (Value::Choice(choice), FieldKind::Enum(names)) => names.get(*choice as usize).cloned(),
        _ => None,
    }
}

/// What a column is sorted by. Vectors go by x and then y, and lists and bytes by their length.
enum SortKey {
    Integers([i128; 2]),
    Numbers([f64; 2]),
    Word(String),
    Entity(Option<EntityId>),
}

impl SortKey {
    fn of(entity: Entity<'_>, column: usize, fields: &[Field]) -> Self {
        let owner = entity.id().owner();
        let field = match column {
            0 => return Self::Entity(Some(entity.id())),
            1 => return Self::Integers([owner.index.into(), owner.instance.into()]),
            _ => column - 2,
        };
        match entity.get(FieldId(field)) {
            Value::Vector(vector) => Self::Numbers([vector.x, vector.y]),
            Value::Rotation(rotation) => Self::Numbers([rotation.x, rotation.y]),
            Value::Number(number) => Self::Numbers([number, 0.0]),
            Value::Int(int) => Self::Integers([int.into(), 0]),
            Value::Bool(bool) => Self::Integers([bool.into(), 0]),
            Value::Bytes(bytes) => Self::Integers([bytes.len() as i128, 0]),
            Value::List(items) => Self::Integers([items.len() as i128, 0]),
            Value::Entity(id) => Self::Entity(id),
            value @ (Value::Text(_) | Value::Choice(_)) => {
                Self::Word(word(&value, &fields[field].kind).unwrap_or_default().to_lowercase())
            }
        }
    }

    /// Compares two keys of one column, which are always of the same variant.
    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integers(ours), Self::Integers(theirs)) => ours.cmp(theirs),
            (Self::Numbers([x, y]), Self::Numbers([other_x, other_y])) => {
                x.total_cmp(other_x).then(y.total_cmp(other_y))
            }
            (Self::Word(ours), Self::Word(theirs)) => ours.cmp(theirs),
            (Self::Entity(ours), Self::Entity(theirs)) => ours.cmp(theirs),
            _ => Ordering::Equal,
        }
    }
}
