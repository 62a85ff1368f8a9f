//! Reads `#[state(..)]`.

use syn::{Attribute, Type};

/// What a field means for its entity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Position,
    Velocity,
    Rotation,
    Owner,
    Predicted,
    Kind,
}

/// How a field is encoded.
pub(crate) enum Coding {
    State,
    Serde,
    Via(Box<Type>),
    Skip,
}

pub(crate) struct FieldAttributes {
    pub(crate) role: Option<Role>,
    pub(crate) coding: Coding,
}

const ROLES: [(&str, Role); 6] = [
    ("position", Role::Position),
    ("velocity", Role::Velocity),
    ("rotation", Role::Rotation),
    ("owner", Role::Owner),
    ("predicted", Role::Predicted),
    ("kind", Role::Kind),
];

fn ours(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("state"))
}

impl FieldAttributes {
    pub(crate) fn parse(attributes: &[Attribute]) -> syn::Result<Self> {
        let mut parsed = Self { role: None, coding: Coding::State };
        for attribute in ours(attributes) {
            attribute.parse_nested_meta(|meta| {
                if let Some((_, role)) = ROLES.iter().find(|(name, _)| meta.path.is_ident(name)) {
                    if parsed.role.replace(*role).is_some() {
                        return Err(meta.error("a field has one role; remove one"));
                    }
                } else if !matches!(parsed.coding, Coding::State) {
                    return Err(meta.error("a field takes only one of `serde`, `via` and `skip`"));
                } else if meta.path.is_ident("serde") {
                    parsed.coding = Coding::Serde;
                } else if meta.path.is_ident("skip") {
                    parsed.coding = Coding::Skip;
                } else if meta.path.is_ident("via") {
                    parsed.coding = Coding::Via(meta.value()?.parse()?);
                } else {
                    return Err(meta.error(
                        "a field takes `position`, `velocity`, `rotation`, `owner`, `predicted`, `kind`, `serde`, `via` or `skip`",
                    ));
                }
                if parsed.role.is_some() && matches!(parsed.coding, Coding::Serde | Coding::Skip) {
                    return Err(meta.error("plugsync must see the numbers of this field; use `via = [f32; 2]` or the like"));
                }
                Ok(())
            })?;
        }
        Ok(parsed)
    }
}

/// Whether a type has `#[state(interpolated)]`.
pub(crate) fn is_interpolated(attributes: &[Attribute]) -> syn::Result<bool> {
    let mut is_interpolated = false;
    for attribute in ours(attributes) {
        attribute.parse_nested_meta(|meta| {
            is_interpolated = meta.path.is_ident("interpolated");
            if is_interpolated { Ok(()) } else { Err(meta.error("a type takes only `interpolated`")) }
        })?;
    }
    Ok(is_interpolated)
}
