//! The store's fast paths handle a run of rows at once, and must give the same result as handling the rows one by one.

use std::sync::Arc;

use plugsync_workspace_model::{DVec3, EntityId, FieldId, FieldKind, Master, NodeId, Run, Schema, Store, Time, Write};
use proptest::prelude::*;

const ENTITIES: usize = 70;

fn id(number: usize) -> EntityId {
    EntityId { spawner: NodeId::from((1, (number / 50) as u32, 0)), counter: number as u64 }
}

fn apply(store: &mut Store, writes: &[Write], ms: f64) {
    store.apply(writes, Master::first(id(0).spawner), Time::from_ms(ms));
}

/// A store of `ENTITIES` entities, none of which is marked as changed.
fn store(kinds: &[FieldKind]) -> Store {
    let fields = kinds.iter().enumerate().map(|(index, kind)| (index.to_string(), kind.clone()));
    let mut store = Store::new(Arc::new(Schema::new("Unit", fields)));
    apply(&mut store, &Vec::from_iter((0..ENTITIES).map(id).map(Write::Spawn)), 0.0);
    for row in 0..ENTITIES {
        store.settle(row);
    }
    store
}

fn content(store: &Store) -> impl PartialEq + std::fmt::Debug {
    let written_to = Vec::from_iter((0..ENTITIES).map(|row| store.revision_of(row) > ENTITIES as u64));
    (store.view().columns(), &store.states().written, store.changed(), written_to)
}

fn any_kinds() -> impl Strategy<Value = Vec<FieldKind>> {
    use FieldKind::{Int, Position, Scalar, Velocity};
    prop::sample::subsequence(vec![Int, Velocity, Scalar], 0..=3)
        .prop_map(|others| [vec![Position], others].concat())
        .prop_shuffle()
}

/// Entity numbers, in a few runs of consecutive numbers.
fn any_numbers() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec((0..ENTITIES, 1..=ENTITIES), 1..4)
        .prop_map(|runs| runs.into_iter().flat_map(|(first, len)| first..ENTITIES.min(first + len)).collect())
}

/// A range of rows, as its first row and its length.
fn any_rows() -> impl Strategy<Value = (usize, usize)> {
    (0..30usize, 1..40usize)
}

fn moves(numbers: &[usize]) -> Vec<Write> {
    numbers.iter().zip(1..).map(|(it, step)| Write::Move(id(*it), DVec3::X * f64::from(step), DVec3::ONE)).collect()
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn moves_do_what_sets_do(kinds in any_kinds(), numbers in any_numbers()) {
        let mut moved = store(&kinds);
        let mut set = store(&kinds);
        let writes = moves(&numbers);
        apply(&mut moved, &writes, 1.0);
        let schema = Arc::clone(set.view().schema());
        for write in writes {
            let Write::Move(id, position, velocity) = write else { continue };
            for (field, vector) in schema.position().into_iter().chain(schema.velocity()).zip([position, velocity]) {
                apply(&mut set, &[Write::Set(id, field, vector.into())], 1.0);
            }
        }
        prop_assert_eq!(content(&moved), content(&set));
    }

    #[test]
    fn a_run_merges_as_its_rows_do(kinds in any_kinds(), numbers in any_numbers(), (row, len) in any_rows()) {
        let mut master = store(&kinds);
        let mut whole = store(&kinds);
        let mut by_row = store(&kinds);
        apply(&mut master, &moves(&numbers), 1.0);
        let mut news = Vec::new();
        let mut one = Vec::new();
        whole.merge(master.states(), Run { source: row, row, len }, &mut news);
        for (row, news) in (row..).zip(news) {
            by_row.merge(master.states(), Run { source: row, row, len: 1 }, &mut one);
            prop_assert_eq!(&one, &[news]);
        }
        prop_assert_eq!(content(&whole), content(&by_row));
    }

    #[test]
    fn the_run_of_some_ids_is_the_one_that_locate_finds(numbers in any_numbers(), gone in 0..ENTITIES) {
        let mut store = store(&[FieldKind::Position]);
        let mut runs = Vec::new();
        store.remove(id(gone));
        store.locate(numbers.len(), |index| id(numbers[index]), |run| runs.push(run));
        let whole = runs.into_iter().find(|run| run.len == numbers.len());
        prop_assert_eq!(store.run_of(numbers.iter().copied().map(id)), whole);
    }

    #[test]
    fn an_adjusted_view_shows_what_writes_would(kinds in any_kinds(), (first, len) in any_rows()) {
        let mut written = store(&kinds);
        apply(&mut written, &moves(&Vec::from_iter(0..ENTITIES)), 1.0);
        let before = written.view().clone();
        let mut view = written.view().clone();
        let value = |field: usize, position: DVec3, velocity: DVec3| match kinds[field] {
            FieldKind::Int => (position.x as i64).into(),
            FieldKind::Scalar => position.x.into(),
            _ => (position + velocity * (field + 1) as f64).into(),
        };
        view.adjust(first, &Vec::from_iter(first..first + len), |row, entity| {
            let position = entity.position();
            let velocity = entity.velocity();
            for field in (0..kinds.len()).map(FieldId) {
                assert_eq!(entity.get(field), before.entity(*row).get(field));
                entity.set(field, &value(field.0, position, velocity));
            }
        });
        for entity in before.entities().skip(first).take(len) {
            let position = entity.position();
            let velocity = entity.velocity();
            let set = |field| Write::Set(entity.id(), FieldId(field), value(field, position, velocity));
            apply(&mut written, &Vec::from_iter((0..kinds.len()).map(set)), 2.0);
        }
        prop_assert_eq!(view.columns(), written.view().columns());
    }
}
