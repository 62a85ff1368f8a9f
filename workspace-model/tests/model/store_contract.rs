use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_workspace_model::{CallError, DVec3, EntityId, FieldId, FieldKind, Master, News, NodeId, Run, Schema};
use plugsync_workspace_model::{Store, Time, Value, Write};
use proptest::prelude::*;

const POSITION: FieldId = FieldId(0);
const HEALTH: FieldId = FieldId(1);

fn store() -> Store {
    Store::new(Arc::new(Schema::new("Unit", [("position", FieldKind::Position), ("health", FieldKind::Int)])))
}

fn id(number: u64) -> EntityId {
    EntityId { spawner: NodeId::from((1, (number % 3) as u32, 0)), counter: number / 3 }
}

fn write(store: &mut Store, writes: &[Write], ms: f64) -> Result<(), CallError> {
    store.check(writes, id(0).spawner).map(|()| store.apply(writes, Master::first(id(0).spawner), Time::from_ms(ms)))
}

fn any_write() -> impl Strategy<Value = Write> {
    (0..12u64, 0..4, any::<i64>()).prop_map(|(entity, verb, health)| match verb {
        0 | 1 => Write::Spawn(id(entity)),
        2 => Write::Set(id(entity), HEALTH, health.into()),
        _ => Write::Despawn(id(entity)),
    })
}

/// Applies the writes to a plain map, as a reference. `None` if one of them must be refused.
fn oracle(before: &BTreeMap<EntityId, Value>, writes: &[Write]) -> Option<BTreeMap<EntityId, Value>> {
    let mut after = before.clone();
    let mut gone = BTreeSet::new();
    for write in writes {
        match write {
            Write::Spawn(id) if !gone.contains(id) && after.insert(*id, Value::Int(0)).is_none() => {}
            Write::Set(id, _, value) => *after.get_mut(id)? = value.clone(),
            Write::Despawn(id) if after.remove(id).is_some() && gone.insert(*id) => {}
            _ => return None,
        }
    }
    Some(after)
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn a_store_agrees_with_a_map(batches in prop::collection::vec((prop::collection::vec(any_write(), 1..4), 0..12u64), 0..60)) {
        let mut store = store();
        let mut expected = BTreeMap::new();
        let mut changed = BTreeSet::new();
        for (writes, settled) in batches {
            let after = oracle(&expected, &writes);
            prop_assert_eq!(write(&mut store, &writes, 0.0).is_ok(), after.is_some());
            if let Some(after) = after {
                changed.extend(writes.iter().map(Write::entity));
                expected = after;
            }
            if let Some(row) = store.row(id(settled)) {
                store.settle(row);
            }
            changed.retain(|entity| expected.contains_key(entity) && *entity != id(settled));

            let view = store.view();
            prop_assert_eq!(&view.entities().map(|it| (it.id(), it.get(HEALTH))).collect::<BTreeMap<_, _>>(), &expected);
            prop_assert!(view.ids().iter().enumerate().all(|(row, id)| store.row(*id) == Some(row)));
            prop_assert_eq!(store.changed().len(), changed.len());
            prop_assert!(store.changed().iter().all(|row| changed.contains(&view.ids()[*row])));
            let owner = id(settled).owner();
            prop_assert!(store.owned_by(owner).eq(expected.keys().copied().filter(|id| id.owner() == owner)));
        }
    }
}

#[test]
fn the_checksum_follows_the_content_and_not_the_rows() {
    let mut first = store();
    let mut second = store();
    write(&mut first, &[Write::Spawn(id(1)), Write::Spawn(id(2))], 0.0).unwrap();
    write(&mut second, &[Write::Spawn(id(2)), Write::Spawn(id(1))], 9.0).unwrap();
    assert_eq!(first.checksum(), second.checksum());

    let saved = first.clone();
    write(&mut first, &[Write::Set(id(1), HEALTH, 1.into())], 1.0).unwrap();
    assert_ne!(first.checksum(), second.checksum());
    first.clone_from(&saved);
    assert_eq!(first.checksum(), second.checksum());
}

#[test]
fn a_value_that_does_not_fit_is_refused() {
    let mut store = store();
    write(&mut store, &[Write::Spawn(id(0))], 0.0).unwrap();
    for (field, value) in [(HEALTH, Value::from(1.5)), (POSITION, DVec3::NAN.into()), (FieldId(2), 1.into())] {
        assert_eq!(write(&mut store, &[Write::Set(id(0), field, value)], 0.0), Err(CallError::BadValue));
    }
    for (position, velocity) in [(DVec3::NAN, DVec3::ZERO), (DVec3::ZERO, DVec3::new(0.0, 0.0, f64::INFINITY))] {
        assert_eq!(write(&mut store, &[Write::Move(id(0), position, velocity)], 0.0), Err(CallError::BadValue));
    }
    assert_eq!(write(&mut store, &[Write::Move(id(0), DVec3::MAX, DVec3::MAX)], 0.0), Ok(()));
}

#[test]
fn a_merge_judges_the_age_of_each_field() {
    let mut base = store();
    write(&mut base, &[Write::Spawn(id(0))], 0.0).unwrap();
    let mut teleported = base.clone();
    let mut healed = base.clone();
    write(&mut teleported, &[Write::Teleport(id(0), DVec3::X)], 10.0).unwrap();
    write(&mut healed, &[Write::Set(id(0), HEALTH, 7.into())], 20.0).unwrap();

    let mut merge = |other: &Store| {
        let mut news = Vec::new();
        base.merge(other.states(), Run { source: 0, row: 0, len: 1 }, &mut news);
        news[0]
    };
    assert_eq!([merge(&healed), merge(&teleported), merge(&healed)], [News::Changed, News::Teleported, News::Stale]);
    assert_eq!((base.view().entity(0).position(), base.view().entity(0).get(HEALTH)), (DVec3::X, 7.into()));
}

#[test]
fn the_second_write_of_an_instant_is_the_newer() {
    let mut master = store();
    write(&mut master, &[Write::Spawn(id(0)), Write::Set(id(0), HEALTH, 1.into())], 5.0).unwrap();
    let mut copy = master.clone();
    write(&mut master, &[Write::Set(id(0), HEALTH, 2.into())], 5.0).unwrap();
    copy.merge(master.states(), Run { source: 0, row: 0, len: 1 }, &mut Vec::new());
    assert_eq!(copy.view().entity(0).get(HEALTH), 2.into());
}

#[test]
fn a_module_can_adjust_any_field_of_a_view_wherever_the_position_is() {
    let numbers = || [("before", FieldKind::Int), ("after", FieldKind::Int)];
    for index in [None, Some(0), Some(1), Some(2)] {
        let mut fields = numbers().to_vec();
        if let Some(index) = index {
            fields.insert(index, ("position", FieldKind::Position));
        }
        let schema = Arc::new(Schema::new("Unit", fields));
        let [before, after] = numbers().map(|(name, _)| schema.field(name).unwrap());
        let mut store = Store::new(Arc::clone(&schema));
        write(&mut store, &[Write::Spawn(id(0)), Write::Spawn(id(1)), Write::Set(id(1), before, 5.into())], 0.0)
            .unwrap();

        let mut view = store.view().clone();
        view.adjust(1, &[DVec3::Y], |position, entity| {
            entity.set(after, &entity.get(before));
            entity.set(before, &"does not fit".into());
            if let Some(field) = schema.position() {
                entity.set(field, &(*position).into());
            }
        });
        let shown = |row| (view.entity(row).get(before), view.entity(row).get(after), view.entity(row).position());
        assert_eq!(shown(0), (0.into(), 0.into(), DVec3::ZERO));
        assert_eq!(shown(1), (5.into(), 5.into(), index.map_or(DVec3::ZERO, |_| DVec3::Y)));
    }
}

#[test]
fn only_the_master_with_the_latest_epoch_may_write() {
    let mut store = store();
    let new_master = id(1).spawner;
    let healing = [Write::Set(id(0), HEALTH, 1.into())];
    write(&mut store, &[Write::Spawn(id(0))], 0.0).unwrap();
    assert_eq!(store.check(&healing, new_master), Err(CallError::NotMaster));

    assert!(store.hand_over(0, Master { node: new_master, epoch: 2 }));
    assert!(!store.hand_over(0, Master { node: id(0).spawner, epoch: 1 }));
    assert_eq!(store.check(&healing, new_master), Ok(()));
    assert_eq!(write(&mut store, &healing, 1.0), Err(CallError::NotMaster));
}
