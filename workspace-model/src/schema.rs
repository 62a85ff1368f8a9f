use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Field, FieldId, FieldKind, Problem, Rulebook};

/// The layout of a type of entity.
#[derive(Debug, Clone)]
pub struct Schema {
    name: String,
    fields: Vec<Field>,
    position: Option<FieldId>,
    velocity: Option<FieldId>,
    orientation: Option<FieldId>,
    parent: Option<FieldId>,
    rules: Option<Rulebook>,
    wire_seed: Option<u64>,
    wire_order: Vec<usize>,
}

impl Schema {
    /// A type with these fields, in this order.
    pub fn new(name: &str, fields: impl IntoIterator<Item = (impl Into<String>, FieldKind)>) -> Self {
        let fields = Vec::from_iter(fields.into_iter().map(|(name, kind)| Field { name: name.into(), kind }));
        let mut schema = Self {
            name: name.into(),
            wire_order: (0..fields.len()).collect(),
            fields,
            position: None,
            velocity: None,
            orientation: None,
            parent: None,
            rules: None,
            wire_seed: None,
        };
        schema.position = schema.first(&FieldKind::Position);
        schema.velocity = schema.first(&FieldKind::Velocity);
        schema.orientation = schema.first(&FieldKind::Rotation).or(schema.first(&FieldKind::Angle));
        schema.parent = schema.first(&FieldKind::Parent);
        schema
    }

    /// Attaches rules to the type. Stores of the type then change only by these rules.
    #[must_use]
    #[doc(hidden)]
    pub fn with_rules(self, rules: Rulebook) -> Self {
        Self { rules: Some(rules), ..self }
    }

    /// Shuffles the order of the fields on the wire by a seed. With no seed, they stay in declared order.
    #[must_use]
    pub(crate) fn shuffled_by(mut self, wire_seed: Option<u64>) -> Self {
        let rank = |index: usize| wire_seed.map(|seed| xxh3_64_with_seed(self.fields[index].name.as_bytes(), seed));
        self.wire_order.sort_by_key(|index| (rank(*index), *index));
        Self { wire_seed, ..self }
    }

    /// The architecture's `wire_seed`.
    pub fn wire_seed(&self) -> Option<u64> {
        self.wire_seed
    }

    /// The indices of the fields, in their order on the wire.
    #[inline]
    #[doc(hidden)]
    pub fn wire_order(&self) -> &[usize] {
        &self.wire_order
    }

    /// The type's rules, if it takes operations.
    #[inline]
    pub fn rules(&self) -> Option<&Rulebook> {
        self.rules.as_ref()
    }

    /// The type's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The fields, in declared order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The field with that name.
    pub fn field(&self, name: &str) -> Option<FieldId> {
        self.fields.iter().position(|field| field.name == name).map(FieldId)
    }

    /// Like [`field`](Self::field), for a name that a user has typed. The problem suggests the closest match.
    pub fn find(&self, name: &str) -> Result<FieldId, Problem> {
        self.field(name).ok_or_else(|| Problem::unknown("field", name, self.fields.iter().map(|field| &field.name)))
    }

    /// The first field of a kind.
    pub fn first(&self, kind: &FieldKind) -> Option<FieldId> {
        self.fields.iter().position(|field| field.kind == *kind).map(FieldId)
    }

    /// Where an entity is: its first `Position` field.
    #[inline]
    pub fn position(&self) -> Option<FieldId> {
        self.position
    }

    /// How an entity moves: its first `Velocity` field.
    #[inline]
    pub fn velocity(&self) -> Option<FieldId> {
        self.velocity
    }

    /// Which way an entity faces: its first `Rotation` field, or else its first `Angle`.
    #[inline]
    pub fn orientation(&self) -> Option<FieldId> {
        self.orientation
    }

    /// What an entity rides on: its `Parent` field.
    #[inline]
    pub fn parent(&self) -> Option<FieldId> {
        self.parent
    }

    /// The first field of a kind. If there is none, the problem says that the plug-in named `user` needs one.
    pub fn require(&self, kind: &FieldKind, user: &str) -> Result<FieldId, Problem> {
        self.first(kind).ok_or_else(|| self.missing_field("a field", &format!("{kind:?}").to_lowercase(), kind, user))
    }

    /// Like [`require`](Self::require), for a field that must also have a certain name.
    pub fn require_named(&self, field: &str, kind: &FieldKind, user: &str) -> Result<FieldId, Problem> {
        let found = self.field(field).filter(|found| self.fields[found.0].kind == *kind);
        found.ok_or_else(|| self.missing_field(&format!("a field `{field}`"), field, kind, user))
    }

    /// The type's rules. If there are none, the problem says that the plug-in named `user` needs them.
    pub fn require_rules(&self, user: &str) -> Result<&Rulebook, Problem> {
        self.rules().ok_or_else(|| {
            Problem::new(
                format!("{user} is for operations, and the type `{}` has no rules that take any", self.name),
                format!("give the type `rules`, or replace {user}"),
            )
        })
    }

    fn missing_field(&self, what: &str, field: &str, kind: &FieldKind, user: &str) -> Problem {
        let name = &self.name;
        Problem::new(
            format!("{user} needs {what} of kind {kind:?}, and the type `{name}` has none"),
            format!("add `\"{field}\": {kind:?}` to the fields of `{name}`, or replace {user}"),
        )
    }
}
