//! The structure of a `State`, which decides the fields of its store.

use std::any::TypeId;

use plugsync_workspace_model::FieldKind;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::State;
use crate::place::Motion;
use crate::rows::BOOKKEEPING_KINDS;

/// What [`State::declare`] finds out about a type.
#[doc(hidden)]
#[derive(Default)]
pub struct Layout {
    /// The names of the structs and variants that have a position.
    pub(crate) kinds: Vec<String>,
    /// How many of the first kinds a `#[state(kind)]` field can name.
    pub(crate) numbered_kinds: usize,
    has_angles: bool,
    has_quaternions: bool,
    /// A hash of every name and type, by which two builds know that they encode alike.
    pub(crate) fingerprint: u64,
    /// The types that are being declared, so that a recursive type ends.
    enclosing: Vec<TypeId>,
}

impl Layout {
    pub fn of<T: State>() -> Self {
        let mut layout = Self::default();
        T::declare(&mut layout);
        layout
    }

    /// The fields of a store that holds the type.
    pub fn fields(&self) -> Vec<(String, FieldKind)> {
        let kinds = BOOKKEEPING_KINDS.map(String::from).into_iter().chain(self.kinds.iter().cloned());
        let fields = [
            Some(("position", FieldKind::Position)),
            Some(("velocity", FieldKind::Velocity)),
            self.has_angles.then_some(("angle", FieldKind::Angle)),
            self.has_quaternions.then_some(("rotation", FieldKind::Rotation)),
            Some(("kind", FieldKind::Enum(kinds.collect()))),
            Some(("place", FieldKind::Int)),
            Some(("state", FieldKind::Bytes)),
        ];
        fields.into_iter().flatten().map(|(name, kind)| (name.into(), kind)).collect()
    }

    /// The same, as a type declares them.
    pub fn fields_in_ron(&self) -> String {
        let fields = Vec::from_iter(self.fields().into_iter().map(|(name, kind)| format!("{name:?}: {kind:?}")));
        format!("fields: {{{}}}", fields.join(", "))
    }

    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub fn name(&mut self, name: &str) {
        self.fingerprint = xxh3_64_with_seed(name.as_bytes(), self.fingerprint);
    }

    pub fn composite<T: State>(&mut self, declare_variants: impl FnOnce(&mut Self)) {
        if !self.enclosing.contains(&TypeId::of::<T>()) {
            self.enclosing.push(TypeId::of::<T>());
            declare_variants(self);
            self.enclosing.pop();
        }
        self.name("end");
    }

    pub fn variant(&mut self, name: &'static str, has_position: bool) {
        self.name(name);
        if has_position && self.kinds.iter().all(|kind| kind != name) {
            self.kinds.push(name.into());
        }
    }

    /// Adds what a stepper knows of the world, and its type does not.
    pub(crate) fn number_kinds(&mut self, mut kinds: Vec<String>, format: &str) {
        for name in kinds.iter().map(String::as_str).chain([format]).filter(|name| !name.is_empty()) {
            self.name(name);
        }
        self.kinds.retain(|kind| !kinds.contains(kind));
        self.numbered_kinds = kinds.len();
        kinds.append(&mut self.kinds);
        self.kinds = kinds;
    }

    pub fn motion<T: State>(&mut self, motion: Motion) {
        self.name(["position", "velocity", "rotation"][motion as usize]);
        self.has_angles |= motion == Motion::Rotation && T::NUMBERS == Some(1);
        self.has_quaternions |= motion == Motion::Rotation && T::NUMBERS == Some(4);
        T::declare(self);
    }

    pub(crate) fn collection<T: State>(&mut self, name: &str) {
        self.name(name);
        T::declare(self);
    }
}
