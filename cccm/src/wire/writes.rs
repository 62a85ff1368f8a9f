use plugsync_workspace_model::{CallError, Effect, FieldId, Schema, Verdict, Write};
use serde::{Deserialize, Serialize};

use super::{Decoder, Malformed, Message};

#[derive(Serialize, Deserialize)]
enum WriteKind {
    Spawn,
    Set(usize),
    Move,
    Teleport,
    Despawn,
}

impl Message {
    /// Adds writes, unless one does not fit the type. A run of writes to one entity counts as one state.
    pub fn put_writes(&mut self, writes: &[Write], schema: &Schema) -> Result<&mut Self, CallError> {
        writes.iter().try_for_each(|write| write.check(schema))?;
        let runs = || writes.chunk_by(|a, b| a.entity() == b.entity());
        self.put(&runs().count());
        for run in runs() {
            self.states += 1;
            self.put(&(run[0].entity(), run.len()));
            for write in run {
                match write {
                    Write::Spawn(_) => self.put(&WriteKind::Spawn),
                    Write::Set(_, field, value) => {
                        let rank = schema.wire_order().iter().position(|index| *index == field.0);
                        self.put(&WriteKind::Set(rank.ok_or(CallError::BadValue)?)).put_value(value)
                    }
                    Write::Move(_, position, velocity) => self.put(&(WriteKind::Move, position, velocity)),
                    Write::Teleport(_, position) => self.put(&(WriteKind::Teleport, position)),
                    Write::Despawn(_) => self.put(&WriteKind::Despawn),
                };
            }
        }
        Ok(self)
    }

    /// Adds a turn's effect: its verdict and, if it was accepted, its writes.
    pub(crate) fn put_effect(&mut self, effect: &Effect, schema: &Schema) {
        self.put(&effect.verdict);
        if effect.verdict.is_ok() {
            let encoded = self.put_writes(&effect.writes, schema);
            debug_assert!(encoded.is_ok(), "the store has checked the values");
        }
    }
}

impl Decoder<'_> {
    /// Takes what [`Message::put_writes`] added, and appends it to `writes`.
    pub fn take_writes(&mut self, schema: &Schema, writes: &mut Vec<Write>) -> Result<(), Malformed> {
        for _ in 0..self.take_count()? {
            let id = self.take()?;
            for _ in 0..self.take_count()? {
                writes.push(match self.take()? {
                    WriteKind::Spawn => Write::Spawn(id),
                    WriteKind::Set(rank) => {
                        let index = *schema.wire_order().get(rank).ok_or(Malformed("a field that the type lacks"))?;
                        Write::Set(id, FieldId(index), self.take_value(&schema.fields()[index].kind)?)
                    }
                    WriteKind::Move => Write::Move(id, self.take()?, self.take()?),
                    WriteKind::Teleport => Write::Teleport(id, self.take()?),
                    WriteKind::Despawn => Write::Despawn(id),
                });
            }
        }
        Ok(())
    }

    /// Takes what [`Message::put_effect`] added.
    pub(crate) fn take_effect(&mut self, schema: &Schema) -> Result<Effect, Malformed> {
        let verdict: Verdict = self.take()?;
        let mut writes = Vec::new();
        if verdict.is_ok() {
            self.take_writes(schema, &mut writes)?;
        }
        Ok(Effect { verdict, writes })
    }
}
