//! Entity ids, as runs of equal steps from each id to the next.
//!
//! The entities of one spawner, and the avatars of successive players, each form a run. An id that fits no run usually
//! takes one or two bytes.

use plugsync_workspace_model::{EntityId, NodeId, WorkspaceId, limits};

use crate::wire::{Decoder, Malformed, Message};

/// The id before the first, chosen so that a world's first entity is one step on.
const START: EntityId = EntityId { spawner: NodeId::new(WorkspaceId { index: 0, instance: 0 }, 0), counter: u64::MAX };

/// How an id follows from the one before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// The same spawner, with the counter moved by this much.
    Counter(i32),
    /// The same counter, at the instance this far on.
    Instance(i32),
    /// The instance this far on, with the counter given.
    InstanceWith(i32, u64),
    To(EntityId),
}

impl Step {
    #[inline]
    fn between(from: EntityId, to: EntityId) -> Self {
        if from.spawner == to.spawner
            && let Ok(gap) = i32::try_from(to.counter.wrapping_sub(from.counter) as i64)
        {
            return Self::Counter(gap);
        }
        let (from_index, from_instance, from_part) = from.spawner.into();
        let (index, instance, part) = to.spawner.into();
        let gap = instance.wrapping_sub(from_instance) as i32;
        match (from_index, from_part) == (index, part) {
            true if from.counter == to.counter => Self::Instance(gap),
            true => Self::InstanceWith(gap, to.counter),
            false => Self::To(to),
        }
    }

    fn after(self, id: EntityId) -> EntityId {
        let (index, instance, part) = id.spawner.into();
        let spawner = |gap| NodeId::from((index, instance.wrapping_add_signed(gap), part));
        match self {
            Self::Counter(gap) => EntityId { counter: id.counter.wrapping_add_signed(gap.into()), ..id },
            Self::Instance(gap) => EntityId { spawner: spawner(gap), ..id },
            Self::InstanceWith(gap, counter) => EntityId { spawner: spawner(gap), counter },
            Self::To(id) => id,
        }
    }
}

impl Message {
    /// Adds the number of rows, and their ids.
    pub(super) fn put_ids(&mut self, ids: &[EntityId], mut rows: &[usize]) {
        self.states += rows.len();
        self.put(&rows.len());
        let mut last = START;
        while let Some(first) = rows.first() {
            let step = Step::between(last, ids[*first]);
            let len = 1 + rows.windows(2).take_while(|pair| Step::between(ids[pair[0]], ids[pair[1]]) == step).count();
            // One number holds the gap, the kind of step, and whether a length follows.
            let head = |gap: i32, kind: i64| i64::from(gap) << 3 | kind << 1 | i64::from(len > 1);
            match step {
                Step::Counter(gap) => self.put(&head(gap, 0)),
                Step::Instance(gap) => self.put(&head(gap, 1)),
                Step::InstanceWith(gap, counter) => self.put(&(head(gap, 2), counter)),
                Step::To(id) => self.put(&(head(0, 3), id)),
            };
            if len > 1 {
                self.put(&len);
            }
            last = ids[rows[len - 1]];
            rows = &rows[len..];
        }
    }
}

impl Decoder<'_> {
    /// Takes only the ids at the start of a batch. `found` gets the first id and the length of each run of consecutive
    /// ids.
    #[inline]
    #[doc(hidden)]
    pub fn take_ids(&mut self, found: impl FnMut(EntityId, usize)) -> Result<(), Malformed> {
        self.take_ids_up_to(limits::ENTITIES, found)
    }

    #[inline]
    pub(crate) fn take_ids_up_to(
        &mut self,
        max_count: usize,
        mut found: impl FnMut(EntityId, usize),
    ) -> Result<(), Malformed> {
        let mut left: usize = self.take()?;
        if left > max_count {
            return Err(Malformed("more entities than a message may hold"));
        }
        let mut last = START;
        while left > 0 {
            let head: i64 = self.take()?;
            let gap = (head >> 3) as i32;
            let step = match head >> 1 & 3 {
                0 => Step::Counter(gap),
                1 => Step::Instance(gap),
                2 => Step::InstanceWith(gap, self.take()?),
                _ => Step::To(self.take()?),
            };
            let len = if head & 1 == 1 { self.take()? } else { 1 };
            left = left.checked_sub(len).ok_or(Malformed("more entities than it announced"))?;
            if step == Step::Counter(1) && len > 0 {
                found(last.later(1), len);
                last = last.later(len);
                continue;
            }
            for _ in 0..len {
                last = step.after(last);
                found(last, 1);
            }
        }
        Ok(())
    }
}
