//! Finds the columns that say which way an entity faces.

use std::f64::consts::TAU;

use super::MovementOptions;
use super::evidence::number;
use crate::AngleUnit;
use crate::columns::Catalogue;
use crate::table::Table;

/// A column with one of these among its words is an angle about the upright axis.
const YAW_WORDS: &[&str] = &["yaw", "heading", "facing"];
/// So is one with just such a name.
const ANGLE_NAMES: &[&str] = &["angle", "rotation", "rot", "orientation", "theta", "direction", "dir", "bearing"];
/// With one of these, it is how fast an angle changes, or some other angle.
const OTHER_WORDS: &[&str] = &["rate", "speed", "vel", "velocity", "delta", "error", "input", "target"];
/// How far the squared length of a quaternion may be from 1, if it was printed with one decimal.
const ROUNDING: f64 = 0.25;

/// The options with the file's quaternion added, or else its angle. None if it has neither.
pub(super) fn with_orientation(table: &Table, options: &MovementOptions) -> Option<MovementOptions> {
    let catalogue = Catalogue::new(&table.header.names);
    let values = |column| Vec::from_iter(table.first_cells(column).filter_map(number));
    let is_usable = |&column: &usize| !catalogue.name(column).has_any_word(OTHER_WORDS) && !values(column).is_empty();
    let columns = || (0..table.header.names.len()).filter(is_usable);
    let component = |axis| columns().find(|&column| catalogue.name(column).rotation_component() == Some(axis));
    let [x, y, z, w] = ['x', 'y', 'z', 'w'].map(component);
    if let (Some(x), Some(y), Some(z), Some(w)) = (x, y, z, w) {
        let squared_length: f64 = [x, y, z, w].iter().map(|&column| values(column)[0].powi(2)).sum();
        let rotation = Some([x, y, z, w].map(|column| table.name(column).into()).into());
        return ((squared_length - 1.0).abs() < ROUNDING).then(|| MovementOptions { rotation, ..options.clone() });
    }
    let is_yaw = |&column: &usize| catalogue.name(column).has_any_word(YAW_WORDS);
    // Engines differ in which axis is up, but entities turn most about that one.
    let turning = |column: &usize| {
        let angles = values(*column);
        angles.windows(2).map(|pair| (pair[1] - pair[0]).abs()).filter(|turn| *turn < 180.0).sum::<f64>()
    };
    let angle = columns()
        .find(is_yaw)
        .or_else(|| columns().find(|&column| catalogue.name(column).is_among(ANGLE_NAMES)))
        .or_else(|| [x, y, z].into_iter().flatten().max_by(|a, b| turning(a).total_cmp(&turning(b))))?;
    let angle_unit = options.angle_unit.or(catalogue.name(angle).angle_unit());
    Some(MovementOptions { angle: Some(table.name(angle).into()), angle_unit, ..options.clone() })
}

/// The unit that angles show by their size: radians stay within a turn.
pub(super) fn unit_of(mut angles: impl Iterator<Item = f64>) -> AngleUnit {
    if angles.any(|angle| angle.abs() > TAU + 0.01) { AngleUnit::Deg } else { AngleUnit::Rad }
}
