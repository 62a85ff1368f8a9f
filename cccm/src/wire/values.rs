use plugsync_workspace_model::{FieldKind, Value};

use super::{Decoder, Malformed, Message};

pub(super) const UNFIT_VALUE: Malformed = Malformed("a value that does not fit its field");

impl Message {
    pub(super) fn put_value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Vector(vector) => self.put(vector),
            Value::Number(number) => self.put(number),
            Value::Rotation(rotation) => self.put(rotation),
            Value::Int(int) => self.put(int),
            Value::Bool(bool) => self.put(bool),
            Value::Text(text) => self.put(text),
            Value::Bytes(bytes) => self.put(bytes),
            Value::Choice(choice) => self.put(choice),
            Value::Entity(entity) => self.put(entity),
            Value::List(items) => items.iter().fold(self.put(&items.len()), Self::put_value),
        }
    }
}

impl Decoder<'_> {
    pub(super) fn take_value(&mut self, kind: &FieldKind) -> Result<Value, Malformed> {
        let value = match (kind, Value::initial(kind)) {
            (FieldKind::List(item), _) => {
                Value::List((0..self.take_count()?).map(|_| self.take_value(item)).collect::<Result<_, _>>()?)
            }
            (_, Value::Vector(_)) => Value::Vector(self.take()?),
            (_, Value::Number(_)) => Value::Number(self.take()?),
            (_, Value::Rotation(_)) => Value::Rotation(self.take()?),
            (_, Value::Int(_)) => Value::Int(self.take()?),
            (_, Value::Bool(_)) => Value::Bool(self.take()?),
            (_, Value::Text(_)) => Value::Text(self.take()?),
            (_, Value::Bytes(_)) => Value::Bytes(self.take::<&[u8]>()?.into()),
            (_, Value::Choice(_)) => Value::Choice(self.take()?),
            (_, Value::Entity(_)) => Value::Entity(self.take()?),
            (_, Value::List(_)) => return Err(UNFIT_VALUE),
        };
        if value.fits(kind) { Ok(value) } else { Err(UNFIT_VALUE) }
    }
}
