use std::sync::Arc;

use plugsync_workspace_model::{EntityId, Store, Time, View, limits};

use super::{Decoder, Malformed, Message};

/// Some entities of a store under rules, at one tick. Unlike states, it replaces whatever a copy holds.
pub(crate) struct Patch {
    pub(crate) view: View,
    gone: Vec<EntityId>,
}

impl Message {
    /// Adds the entities that are `named`, and those that are to go. One that the store lacks goes too.
    pub(crate) fn put_patch(
        &mut self,
        store: &Store,
        named: impl IntoIterator<Item = EntityId>,
        mut gone: Vec<EntityId>,
    ) -> &mut Self {
        let mut rows = Vec::new();
        for id in named {
            match store.row(id) {
                Some(row) => rows.push(row),
                None => gone.push(id),
            }
        }
        self.put(&(store.view().tick(), gone)).put_view(store.view(), &rows)
    }

    /// Adds a patch that holds all of a view.
    pub(crate) fn put_whole(&mut self, view: &View) -> &mut Self {
        self.put_excerpt(view, &[])
    }

    /// The same, with entities that are to go.
    pub(crate) fn put_excerpt(&mut self, view: &View, gone: &[EntityId]) -> &mut Self {
        self.put(&(view.tick(), gone)).put_view(view, &Vec::from_iter(0..view.len()))
    }
}

impl Decoder<'_> {
    /// Takes a patch for a store.
    pub(crate) fn take_patch(&mut self, store: &Store) -> Result<Patch, Malformed> {
        let ((tick, gone), mut view) = (self.take()?, View::new(Arc::clone(store.view().schema())));
        self.take_view(&mut view)?;
        view.set_tick(tick);
        if store.view().len() + view.ids().iter().filter(|id| store.row(**id).is_none()).count() > limits::ENTITIES {
            return Err(Malformed("more entities than a store may hold"));
        }
        Ok(Patch { view, gone })
    }
}

impl Patch {
    pub(crate) fn apply(&self, store: &mut Store, now: Time) {
        self.gone.iter().for_each(|id| _ = store.remove(*id));
        store.overwrite(&self.view, now);
        store.set_tick(self.view.tick());
    }
}
