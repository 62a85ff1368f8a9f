//! The game's own types, and how each is encoded.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet, EntityMapper};
use bevy_ecs::prelude::*;
use bevy_transform::components::{GlobalTransform, Transform};
use plugsync::prelude::{Event as GameEvent, To};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::snapshot::Encoded;
use crate::{Cancelled, Confirmed, NetworkId, Outgoing, Predicted, Received};

/// The replicated entities of one world.
#[derive(Default)]
pub(crate) struct EntityMap {
    pub(crate) entities: BTreeMap<NetworkId, Entity>,
    pub(crate) ids: EntityHashMap<NetworkId>,
    /// The entities that the simulation world was given at set-up. No other world has them.
    pub(crate) level: Arc<EntityHashSet>,
}

impl EntityMap {
    pub(crate) fn insert(&mut self, id: NetworkId, entity: Entity) {
        self.entities.insert(id, entity);
        self.ids.insert(entity, id);
    }

    /// The id of an entity that a `T` refers to. `None` if the entity has been despawned.
    pub(crate) fn id_for<T>(&self, entity: Entity) -> Option<NetworkId> {
        assert!(
            !self.level.contains(&entity),
            "a `{}` refers to an entity that is not replicated; spawn that in `SimulationStartup`, with `Replicated`",
            short_name(type_name::<T>())
        );
        self.ids.get(&entity).copied()
    }
}

struct MapWith<F>(F);

impl<F: FnMut(Entity) -> Entity> EntityMapper for MapWith<F> {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        self.0(source)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// Replaces each `Entity` in a value.
pub(crate) type MapFn<T> = fn(&mut T, &mut dyn EntityMapper);

struct Codec<T> {
    index: u16,
    map: MapFn<T>,
}

impl<T> Clone for Codec<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Codec<T> {}

impl<T: Serialize + DeserializeOwned> Codec<T> {
    fn after<E>(entries: &[E], map: MapFn<T>) -> Self {
        Self { index: entries.len() as u16, map }
    }

    fn encode(self, mut value: T, map: &EntityMap) -> Encoded {
        let mut references = Vec::new();
        let mut to_index = MapWith(|entity| {
            references.push(map.id_for::<T>(entity));
            Entity::from_raw_u32(references.len() as u32 - 1).unwrap_or(Entity::PLACEHOLDER)
        });
        (self.map)(&mut value, &mut to_index);
        // A value that cannot be encoded does not decode either, which the simulation reports.
        Encoded { index: self.index, references, bytes: postcard::to_stdvec(&value).unwrap_or_default() }
    }

    /// A reference to an entity that is not there becomes `Entity::PLACEHOLDER`.
    fn decode(self, encoded: &Encoded, map: &EntityMap) -> Option<T> {
        let mut value = postcard::from_bytes(&encoded.bytes).ok()?;
        let find = |index: Entity| map.entities.get(encoded.references.get(index.index_u32() as usize)?.as_ref()?);
        (self.map)(&mut value, &mut MapWith(|index| find(index).copied().unwrap_or(Entity::PLACEHOLDER)));
        Some(value)
    }
}

type SaveComponent = dyn Fn(EntityRef<'_>, &EntityMap) -> Option<Encoded> + Send + Sync;
type LoadComponent = dyn Fn(&mut EntityWorldMut<'_>, &Encoded, &EntityMap) -> Option<()> + Send + Sync;
type Take<T> = dyn Fn(&mut World, &EntityMap) -> Vec<T> + Send + Sync;
type Put<T> = dyn Fn(&mut World, &T, &EntityMap) -> Option<()> + Send + Sync;

/// A recipient, the content, and whether it is sent reliably.
type OutgoingMessage = (To, Encoded, bool);
/// A sender, and the content.
type ReceivedMessage = (Option<usize>, Encoded);

pub(crate) struct ComponentEntry {
    pub(crate) name: &'static str,
    pub(crate) register: fn(&mut World) -> ComponentId,
    pub(crate) save: Box<SaveComponent>,
    pub(crate) load: Box<LoadComponent>,
    pub(crate) remove: fn(&mut EntityWorldMut<'_>),
}

/// A resource, an event or a message: how it is taken from one world, and put into another.
pub(crate) struct Entry<Taken, Given> {
    pub(crate) name: &'static str,
    /// Gives the simulation world what it starts with.
    pub(crate) reset: fn(&mut World),
    pub(crate) take: Box<Take<Taken>>,
    pub(crate) put: Box<Put<Given>>,
}

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) components: Vec<ComponentEntry>,
    pub(crate) resources: Vec<Entry<Encoded, Encoded>>,
    pub(crate) events: Vec<Entry<Encoded, GameEvent<Encoded>>>,
    pub(crate) messages: Vec<Entry<OutgoingMessage, ReceivedMessage>>,
}

/// A type's name without its modules, which differ between a game's server and its client.
pub(crate) fn short_name(path: &str) -> String {
    let is_in_path = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
    path.split_inclusive(|letter| !is_in_path(letter)).filter_map(|part| part.rsplit("::").next()).collect()
}

fn drain<M: Message>(world: &mut World) -> Vec<M> {
    world.get_resource_mut::<Messages<M>>().map_or_else(Vec::new, |mut messages| messages.drain().collect())
}

impl Registry {
    pub(crate) fn add_component<C: Component + Clone + Serialize + DeserializeOwned>(&mut self) {
        // A second, exact copy of these would overwrite the blended one.
        let built_in = [TypeId::of::<Transform>(), TypeId::of::<GlobalTransform>(), TypeId::of::<ChildOf>()];
        if built_in.contains(&TypeId::of::<C>()) || self.components.iter().any(|entry| entry.name == type_name::<C>()) {
            return;
        }
        let codec = Codec::<C>::after(&self.components, |value, mut mapper| C::map_entities(value, &mut mapper));
        self.components.push(ComponentEntry {
            name: type_name::<C>(),
            register: World::register_component::<C>,
            save: Box::new(move |entity, map| Some(codec.encode(entity.get::<C>()?.clone(), map))),
            load: Box::new(move |entity, encoded, map| {
                codec.decode(encoded, map).map(|value| _ = entity.insert(value))
            }),
            remove: |entity| _ = entity.remove::<C>(),
        });
    }

    pub(crate) fn add_resource<R: Resource + Clone + Default + Serialize + DeserializeOwned>(&mut self) {
        let codec = Codec::<R>::after(&self.resources, |value, mut mapper| R::map_entities(value, &mut mapper));
        self.resources.push(Entry {
            name: type_name::<R>(),
            reset: |world| world.insert_resource(R::default()),
            take: Box::new(move |world, map| {
                vec![codec.encode(world.get_resource().cloned().unwrap_or_default(), map)]
            }),
            put: Box::new(move |world, encoded, map| {
                codec.decode(encoded, map).map(|value| world.insert_resource(value))
            }),
        });
    }

    pub(crate) fn add_event<E: Message + Serialize + DeserializeOwned>(&mut self, map: MapFn<E>) {
        let codec = Codec::after(&self.events, map);
        self.events.push(Entry {
            name: type_name::<E>(),
            reset: |world| _ = world.get_resource_or_init::<Messages<E>>(),
            take: Box::new(move |world, map| drain(world).into_iter().map(|event| codec.encode(event, map)).collect()),
            put: Box::new(move |world, event, map| match event {
                GameEvent::Predicted(id, it) => world.write_message(Predicted(*id, codec.decode(it, map)?)).map(drop),
                GameEvent::Confirmed(id, it) => world.write_message(Confirmed(*id, codec.decode(it, map)?)).map(drop),
                GameEvent::Cancelled(id, it) => world.write_message(Cancelled(*id, codec.decode(it, map)?)).map(drop),
                _ => None,
            }),
        });
    }

    pub(crate) fn add_message<M: Serialize + DeserializeOwned + Send + Sync + 'static>(&mut self, map: MapFn<M>) {
        let codec = Codec::after(&self.messages, map);
        self.messages.push(Entry {
            name: type_name::<M>(),
            reset: |_| {},
            take: Box::new(move |world, map| {
                let encode = |it: Outgoing<M>| (it.to, codec.encode(it.message, map), it.is_reliable);
                drain(world).into_iter().map(encode).collect()
            }),
            put: Box::new(move |world, (from, encoded), map| {
                world.write_message(Received { from: *from, message: codec.decode(encoded, map)? }).map(drop)
            }),
        });
    }

    /// The names of all the types, in their order, on which two programs must agree.
    pub(crate) fn format(&self) -> String {
        fn names<'a>(paths: impl Iterator<Item = &'a str>) -> String {
            Vec::from_iter(paths.map(short_name)).join(",")
        }
        let components = names(self.components.iter().map(|it| it.name));
        let (resources, events) =
            (names(self.resources.iter().map(|it| it.name)), names(self.events.iter().map(|it| it.name)));
        [components, resources, events, names(self.messages.iter().map(|it| it.name))].join(";")
    }
}
