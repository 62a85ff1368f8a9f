//! Flags fields that leave the bounds which their type declares.

use std::collections::BTreeMap;

use plugsync_workspace_model::architecture::{Bounds, ComponentId, Hints, Valid};
use plugsync_workspace_model::{DVec3, EntityId, FieldId, Store, Time, Value};
use serde::{Deserialize, Serialize};

/// A field may make this many seconds' worth of change at once, since a network delivers changes in bursts.
const GRACE_S: f64 = 1.0;
/// Leeway for rounding, as a share of what is allowed.
const ROUNDING: f64 = 1e-6;

/// A server goes on checking an entity for this long after handing it over, so that no change falls between two servers' checks.
const OVERLAP: Time = Time::from_ms(500.0);

/// A field of an entity that has left its bounds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flag {
    /// The game's time.
    pub time: Time,
    /// The store's full name, such as `server.things`.
    pub store: String,
    /// The entity. Its owner is the one to suspect.
    pub entity: EntityId,
    /// The field's name.
    pub field: String,
    /// How the field has left its bounds.
    pub breach: Breach,
}

/// How a field has left its bounds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Breach {
    /// The field's size, which is below `min` or above `max`.
    Size(f64),
    /// The field has changed by this much more than `rate` allows.
    Rate(f64),
}

impl Flag {
    /// Describes the flag in one line, given the name of the entity's owner.
    pub fn describe(&self, owner: &str) -> String {
        let Self { time, store, entity, field, breach } = self;
        let how = match breach {
            Breach::Size(size) => format!("is {size}, which is out of bounds"),
            Breach::Rate(excess) => format!("has changed by {excess:.3} more than its rate allows"),
        };
        format!("at {:.2} s, `{field}` of {owner}'s entity {entity} in {store} {how}", time.secs())
    }
}

/// Audits one store. A field is flagged when it leaves its range, and at most once a second for exceeding its rate.
#[derive(Debug)]
pub struct Auditor {
    store: String,
    bounds: Vec<(FieldId, Bounds)>,
    monitors: BTreeMap<EntityId, EntityMonitor>,
}

#[derive(Debug, Default)]
struct EntityMonitor {
    /// One for each field that has bounds.
    fields: Vec<FieldMonitor>,
    /// When the entity was last found to be this node's own.
    last_own: Time,
}

/// What the auditor remembers about one field of one entity.
#[derive(Debug)]
struct FieldMonitor {
    seen: Time,
    point: DVec3,
    teleports: u32,
    parent: Option<EntityId>,
    /// How much more the field may change at once.
    credit: f64,
    is_outside: bool,
    /// When the field was last flagged for its rate.
    flagged: Time,
}

impl Auditor {
    /// Creates the auditor of one of an architecture's stores.
    pub fn new<H: Hints>(architecture: &Valid<H>, store: ComponentId) -> Self {
        let bounds = architecture.schema(store).map(|schema| architecture.bounds(schema)).unwrap_or_default();
        Self { store: architecture.full_name(store), bounds, monitors: BTreeMap::new() }
    }

    /// Whether there is anything to check.
    pub fn has_bounds(&self) -> bool {
        !self.bounds.is_empty()
    }

    /// Checks the entities whose rows are this node's own, and those that just were.
    pub fn examine_own(
        &mut self,
        now: Time,
        store: &Store,
        is_own: impl Fn(usize) -> bool,
        flag: &mut dyn FnMut(Flag),
    ) {
        if !self.has_bounds() {
            return;
        }
        let is_recent = |monitor: &EntityMonitor| now - monitor.last_own <= OVERLAP;
        self.monitors.retain(|id, monitor| store.row(*id).is_some_and(|row| is_recent(monitor) || is_own(row)));
        for (row, id) in store.view().ids().iter().enumerate() {
            if is_own(row) {
                self.monitors.entry(*id).or_default().last_own = now;
            } else if !self.monitors.contains_key(id) {
                continue;
            }
            self.examine(now, store, *id, flag);
        }
    }

    /// Checks one entity that may have changed.
    pub fn examine(&mut self, now: Time, store: &Store, id: EntityId, flag: &mut dyn FnMut(Flag)) {
        let Some(row) = store.row(id).filter(|_| !self.bounds.is_empty()) else {
            self.monitors.remove(&id);
            return;
        };
        let (view, monitors) = (store.view(), &mut self.monitors.entry(id).or_default().fields);
        let (schema, teleports, parent) = (view.schema(), view.teleports()[row], view.entity(row).parent());
        for (index, (field, bounds)) in self.bounds.iter().enumerate() {
            let (size, point) = measure(&view.entity(row).get(*field));
            if monitors.len() == index {
                monitors.push(FieldMonitor {
                    seen: now,
                    point,
                    teleports,
                    parent,
                    credit: f64::MAX,
                    is_outside: false,
                    flagged: Time::MIN,
                });
            }
            let monitor = &mut monitors[index];
            // Only rules are trusted to teleport, since a cheating owner could mark any jump as a teleport.
            let has_teleported = std::mem::replace(&mut monitor.teleports, teleports) != teleports;
            if has_teleported && schema.rules().is_some() && schema.position() == Some(*field) {
                monitor.point = point;
            }
            // A value in the frame of another parent cannot be compared with the last. Only rules are trusted with that too.
            let has_new_parent = std::mem::replace(&mut monitor.parent, parent) != parent;
            if has_new_parent
                && schema.rules().is_some()
                && [schema.position(), schema.velocity(), schema.orientation()].contains(&Some(*field))
            {
                monitor.point = point;
            }
            for breach in
                [monitor.check_size(size, bounds), monitor.check_rate(now, point, bounds)].into_iter().flatten()
            {
                let field = schema.fields()[field.0].name.clone();
                flag(Flag { time: now, store: self.store.clone(), entity: id, field, breach });
            }
        }
    }
}

impl FieldMonitor {
    fn check_size(&mut self, size: f64, Bounds { min, max, .. }: &Bounds) -> Option<Breach> {
        let is_past = |excess: f64, bound: f64| excess > bound.abs() * 1e-12;
        let is_outside =
            min.is_some_and(|min| is_past(min - size, min)) || max.is_some_and(|max| is_past(size - max, max));
        (!std::mem::replace(&mut self.is_outside, is_outside) && is_outside).then_some(Breach::Size(size))
    }

    fn check_rate(&mut self, now: Time, point: DVec3, bounds: &Bounds) -> Option<Breach> {
        let rate = bounds.rate?.get() * (1.0 + ROUNDING);
        let allowed = (self.credit + rate * (now - self.seen).secs()).min(rate * GRACE_S);
        let excess = self.point.distance(point) - allowed;
        self.seen = now;
        self.point = point;
        self.credit = (-excess).max(0.0);
        let should_flag = excess > 0.0 && (now - self.flagged).secs() >= GRACE_S;
        should_flag.then(|| {
            self.flagged = now;
            Breach::Rate(excess)
        })
    }
}

/// A value's size, and the value as a point. The distance between two such points is the amount of change.
fn measure(value: &Value) -> (f64, DVec3) {
    let size = match value {
        Value::Vector(vector) => return (vector.length(), *vector),
        Value::Number(number) => *number,
        Value::Int(int) => *int as f64,
        Value::Text(text) => text.len() as f64,
        Value::Bytes(bytes) => bytes.len() as f64,
        Value::List(items) => items.len() as f64,
        Value::Rotation(_) | Value::Bool(_) | Value::Choice(_) | Value::Entity(_) => 0.0,
    };
    (size, DVec3::X * size)
}
