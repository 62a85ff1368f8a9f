//! One entity's state as both ends of a link hold it: quantized to whole numbers, so that differences are exact.

use std::rc::Rc;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{Column, DQuat, DVec3, EntityId, FieldId, FieldKind, States, Time, Value};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CodedState {
    pub(super) teleports: u32,
    pub(super) cells: Box<[CodedField]>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct CodedField {
    pub(super) written: Time,
    pub(super) content: CodedValue,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum CodedValue {
    /// Each component as a number of quantization steps or, if the field has no step, as the bits of its float.
    Words([i64; 4]),
    Discrete(Value),
}

/// How a connector's states are packed.
#[derive(Debug)]
pub(crate) struct StateCodec {
    pub(crate) deltas: bool,
    pub(super) fields: Vec<FieldCoding>,
    /// The indices of the fields, in wire order.
    pub(super) order: Vec<usize>,
    pub(super) blank: Rc<CodedState>,
}

#[derive(Debug)]
pub(super) struct FieldCoding {
    pub(super) kind: FieldKind,
    /// Zero for a discrete field.
    pub(super) components: usize,
    pub(super) step: Option<f64>,
}

impl StateCodec {
    pub(crate) fn new(terms: &Terms) -> Self {
        let coding = |(kind, step): (&FieldKind, &Option<f64>)| {
            let (components, step) = match Value::initial(kind) {
                Value::Vector(_) => (3, *step),
                Value::Number(_) => (1, *step),
                // A quaternion's components change with half its angle.
                Value::Rotation(_) => (4, step.map(|radians| radians / 2.0)),
                _ => (0, None),
            };
            FieldCoding { kind: kind.clone(), components, step }
        };
        let kinds = terms.schema.fields().iter().map(|field| &field.kind);
        let fields = Vec::from_iter(kinds.zip(&terms.sending.steps).map(coding));
        let cells = fields
            .iter()
            .map(|coding| CodedField { written: Time::ZERO, content: coding.code(Value::initial(&coding.kind)) });
        Self {
            deltas: terms.sending.deltas,
            blank: Rc::new(CodedState { teleports: 0, cells: cells.collect() }),
            fields,
            order: terms.schema.wire_order().into(),
        }
    }

    /// A row's state, in which the fields that are not shown are blank.
    pub(crate) fn code(&self, states: &States, row: usize, is_shown: impl Fn(FieldId) -> bool) -> CodedState {
        let cell = |(field, coding): (usize, &FieldCoding)| match is_shown(FieldId(field)) {
            true => CodedField {
                written: states.written[field][row],
                content: coding.code(states.view.entity(row).get(FieldId(field))),
            },
            false => self.blank.cells[field].clone(),
        };
        let teleports =
            if states.view.schema().position().is_some_and(&is_shown) { states.view.teleports()[row] } else { 0 };
        CodedState { teleports, cells: self.fields.iter().enumerate().map(cell).collect() }
    }

    /// Makes `states` hold these entities.
    pub(crate) fn restore<'c>(&self, entities: impl Iterator<Item = (EntityId, &'c CodedState)>, states: &mut States) {
        let (_, ids, teleports, columns) = states.view.refill();
        for times in &mut states.written {
            times.clear();
        }
        for (id, state) in entities {
            ids.push(id);
            teleports.push(state.teleports);
            for (field, cell) in state.cells.iter().enumerate() {
                states.written[field].push(cell.written);
                self.fields[field].restore(&cell.content, &mut columns[field]);
            }
        }
    }
}

impl FieldCoding {
    fn code(&self, value: Value) -> CodedValue {
        let floats = match value {
            Value::Vector(vector) => vector.extend(0.0).to_array(),
            Value::Number(number) => [number, 0.0, 0.0, 0.0],
            Value::Rotation(rotation) => rotation.to_array(),
            discrete => return CodedValue::Discrete(discrete),
        };
        CodedValue::Words(
            floats.map(|float| self.step.map_or(float.to_bits() as i64, |step| (float / step).round() as i64)),
        )
    }

    fn restore(&self, content: &CodedValue, column: &mut Column) {
        let [x, y, z, w] = match content {
            CodedValue::Words(words) => {
                words.map(|word| self.step.map_or(f64::from_bits(word as u64), |step| word as f64 * step))
            }
            CodedValue::Discrete(_) => [0.0; 4],
        };
        match (column, content) {
            (Column::Vectors(cells), _) => cells.push(DVec3::new(x, y, z)),
            (Column::Numbers(cells), _) => cells.push(x),
            (Column::Rotations(cells), _) => cells.push(match DQuat::from_xyzw(x, y, z, w) {
                exact if self.step.is_none() => exact,
                rounded if rounded.length_squared() > 0.0 => rounded.normalize(),
                _ => DQuat::IDENTITY,
            }),
            (Column::Discrete(cells), CodedValue::Discrete(value)) => cells.push(value.clone()),
            (Column::Discrete(cells), CodedValue::Words(_)) => cells.push(Value::initial(&self.kind)),
        }
    }
}
