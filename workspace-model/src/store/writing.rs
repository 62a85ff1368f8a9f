use std::collections::BTreeMap;

use super::Store;
use crate::{CallError, EntityId, FieldId, Master, Time, Value, Write, limits};

impl Store {
    /// Whether all of `writes` can be applied, in order.
    pub fn check(&self, writes: &[Write]) -> Result<(), CallError> {
        let schema = self.view().schema();
        let mut present_by_now: BTreeMap<EntityId, bool> = BTreeMap::new();
        let (mut population, mut near) = (self.view().len(), 0);
        for write in writes {
            let id = write.entity();
            let present = match present_by_now.get(&id) {
                Some(present) => *present,
                None => self.row_near(id, near).map(|row| near = row).is_some(),
            };
            match write {
                Write::Spawn(_) if present || present_by_now.contains_key(&id) => {
                    return Err(CallError::AlreadySpawned(id));
                }
                Write::Spawn(_) if population >= limits::ENTITIES => return Err(CallError::Full),
                Write::Spawn(_) => {
                    present_by_now.insert(id, true);
                    population += 1;
                }
                _ if !present => return Err(CallError::NoSuchEntity(id)),
                Write::Despawn(_) => {
                    present_by_now.insert(id, false);
                    population -= 1;
                }
                Write::Set(..) | Write::Teleport(..) => write.check(schema)?,
            }
        }
        Ok(())
    }

    /// Applies writes that [`check`](Self::check) has passed. Entities that they spawn get `master`.
    pub fn apply(&mut self, writes: &[Write], master: Master, now: Time) {
        let mut near = 0;
        for write in writes {
            match write {
                Write::Spawn(id) => {
                    near = self.insert(*id, master);
                    self.states.written.iter_mut().for_each(|times| times[near] = now);
                }
                Write::Set(id, field, value) => {
                    let Some(row) = self.row_near(*id, near) else { continue };
                    self.set(row, *field, value, now);
                    near = row;
                }
                Write::Teleport(id, position) => {
                    let (Some(row), Some(field)) = (self.row(*id), self.view().schema().position()) else { continue };
                    self.set(row, field, &Value::Vector(*position), now);
                    self.states.view.teleports[row] = self.states.view.teleports[row].wrapping_add(1);
                }
                Write::Despawn(id) => {
                    self.remove(*id);
                }
            }
        }
    }

    #[inline(always)]
    fn set(&mut self, row: usize, field: FieldId, value: &Value, now: Time) {
        self.states.view.columns[field.0].set(row, value);
        // Two writes in one instant still get rising times, so that a copy can tell which is newer.
        let written = &mut self.states.written[field.0][row];
        *written = now.max(*written + Time::from_nanos(1));
        self.changes.mark(row);
    }
}
