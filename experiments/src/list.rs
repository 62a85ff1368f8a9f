//! An ordered list that players edit at the same time, by position.

#[rustfmt::skip]
mod generated;

use std::cmp::Ordering;

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, Logic, Outcome, Positive};
use plugsync_workspace_model::{Prepared, Problem, Rulebook, Rules, Schema, StoreHandle, Wiring, WorkspaceId, World};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use generated::list::Fields;

/// Editors keep the list at about this length.
const TARGET_LENGTH: usize = 12;

/// Rules for one list of numbers. A removal is lost if its index now holds a different item.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct OrderedList {
    tick_hz: Positive,
}

impl Default for OrderedList {
    fn default() -> Self {
        Self { tick_hz: Positive::clamped(30.0) }
    }
}

#[typetag::serde]
impl Rules for OrderedList {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(ListLogic { fields: Fields::bind(schema, "OrderedList")? }, self.tick_hz)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum ListEdit {
    Insert {
        at: u32,
        item: i64,
    },
    Remove {
        at: u32,
        item: i64,
    },
    /// A removal, transformed against a concurrent removal of the same item. It changes nothing.
    Removed,
}

struct ListLogic {
    fields: Fields,
}

impl Logic for ListLogic {
    type Operation = ListEdit;
    const STEPS: bool = false;
    const TRANSFORMS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        world.spawn();
    }

    fn apply(&self, edit: &ListEdit, _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let list = world.entities().next()?;
        let mut items = self.fields.items.get(list);
        let outcome = match *edit {
            ListEdit::Insert { at, item } => {
                items.insert(items.len().min(at as usize), item);
                Outcome::Done
            }
            ListEdit::Remove { at, item } if items.get(at as usize) == Some(&item) => {
                items.remove(at as usize);
                Outcome::Won(0)
            }
            ListEdit::Remove { .. } => return Some(Outcome::Lost),
            ListEdit::Removed => return Some(Outcome::Won(0)),
        };
        self.fields.items.set(world, list.id(), items);
        Some(outcome)
    }

    fn transform(&self, mut edit: ListEdit, other: &ListEdit, wins_ties: bool) -> ListEdit {
        let is_removal = matches!(edit, ListEdit::Remove { .. });
        let (ListEdit::Insert { at, .. } | ListEdit::Remove { at, .. }) = &mut edit else { return edit };
        match *other {
            ListEdit::Insert { at: theirs, .. } if theirs < *at || (theirs == *at && (is_removal || !wins_ties)) => {
                *at = at.saturating_add(1);
            }
            ListEdit::Remove { at: theirs, .. } => match theirs.cmp(at) {
                Ordering::Less => *at -= 1,
                Ordering::Equal if is_removal => return ListEdit::Removed,
                _ => {}
            },
            _ => {}
        }
        edit
    }
}

/// A bot that, in each frame, inserts an item at a random index or removes a random item.
#[derive(Debug, Serialize, Deserialize)]
struct Editor {}

#[typetag::serde]
impl Behaviour for Editor {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, logic) = wiring.store_ruled_by::<ListLogic>("OrderedList")?;
        Ok(Prepared::new(move |actor| edit(actor, store, logic.fields)))
    }
}

async fn edit(mut actor: Actor, store: StoreHandle, fields: Fields) -> Result<(), CallError> {
    let mut random = actor.seed().random();
    loop {
        actor.frame().await;
        actor.read_all().await?;
        let Some(items) = actor.view(store).entities().next().map(|list| fields.items.get(list)) else { continue };
        let edit =
            match items.get(random.random_range(0..2 * TARGET_LENGTH)).map(|_| random.random_range(0..items.len())) {
                Some(at) => ListEdit::Remove { at: at as u32, item: items[at] },
                None => ListEdit::Insert {
                    at: random.random_range(0..=items.len()) as u32,
                    item: random.random::<u32>().into(),
                },
            };
        actor.submit(store, &edit);
    }
}
