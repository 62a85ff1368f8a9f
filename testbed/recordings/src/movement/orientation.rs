//! Finds the columns that say which way an entity faces.

use std::f64::consts::TAU;

use plugsync_workspace_model::DVec3;

use super::{MovementOptions, Sample, Track};
use crate::AngleUnit;
use crate::column_name::ColumnName;
use crate::columns::ColumnLookup;
use crate::table::DataTable;
use crate::values::parse_with_either_mark as number;

/// A column with one of these words in its name is an angle about the up axis.
const YAW_WORDS: &[&str] = &["yaw", "heading", "facing"];
/// A column whose whole name is one of these is an angle about the up axis too.
const ANGLE_NAMES: &[&str] = &["angle", "rotation", "rot", "orientation", "theta", "direction", "dir", "bearing"];
/// A column with one of these words in its name is an angular rate, or an angle other than the orientation.
const OTHER_WORDS: &[&str] = &["rate", "speed", "vel", "velocity", "delta", "error", "input", "target"];
/// Whole numbers up to this may be codes for the directions of a compass rose, rather than angles.
const MAX_DIRECTION_CODE: f64 = 8.0;
/// How far the squared length of a quaternion may be from 1, if it was printed with one decimal.
const LENGTH_TOLERANCE: f64 = 0.25;

/// Copies of `options` that also read the file's quaternion, or else its yaw angle, or else each of its Euler angles.
pub(super) fn candidates(table: &DataTable, options: &MovementOptions) -> Vec<MovementOptions> {
    let lookup = ColumnLookup::new(&table.header.names);
    let first_value = |column| table.first_cells(column).find_map(number);
    let is_usable = |&column: &usize| !lookup.name(column).has_any_word(OTHER_WORDS) && first_value(column).is_some();
    let mut columns = Vec::from_iter((0..table.header.names.len()).filter(is_usable));
    // Prefer short names. A longer one, such as `hand_rot_x`, refers to a part of the entity.
    columns.sort_by_key(|&column| lookup.name(column).word_count());
    let find = |test: &dyn Fn(&ColumnName) -> bool| columns.iter().copied().find(|&column| test(lookup.name(column)));
    let [x, y, z, w] = ['x', 'y', 'z', 'w'].map(|axis| find(&|name| name.rotation_component() == Some(axis)));
    if let (Some(x), Some(y), Some(z), Some(w)) = (x, y, z, w) {
        let squared_length: f64 = [x, y, z, w].into_iter().filter_map(first_value).map(|it| it * it).sum();
        let rotation = Some([x, y, z, w].map(|column| table.name(column).into()).into());
        return Vec::from_iter(
            ((squared_length - 1.0).abs() < LENGTH_TOLERANCE).then(|| MovementOptions { rotation, ..options.clone() }),
        );
    }
    let yaw = find(&|name| name.has_any_word(YAW_WORDS) && name.axis_and_owner().is_none());
    let angles =
        yaw.or_else(|| find(&|name| name.is_among(ANGLE_NAMES))).map_or([x, y, z], |it| [Some(it), None, None]);
    let with = |angle| MovementOptions {
        angle: Some(table.name(angle).into()),
        angle_unit: options.angle_unit.or(lookup.name(angle).angle_unit()),
        ..options.clone()
    };
    angles.into_iter().flatten().map(with).collect()
}

/// Whether the angles are all small whole numbers, which suggests a flag or a code for a direction.
pub(super) fn is_code(tracks: &[Track]) -> bool {
    angles(tracks).next().is_some()
        && angles(tracks).all(|angle| angle.fract() == 0.0 && angle.abs() <= MAX_DIRECTION_CODE)
}

/// The sum of the changes of angle, leaving out the jumps at which degrees wrap.
pub(super) fn turning(tracks: &[Track]) -> f64 {
    angles(tracks).zip(angles(tracks).skip(1)).map(|(from, to)| (to - from).abs()).filter(|turn| *turn < 180.0).sum()
}

/// Guesses the unit of the angles. Radians stay within one turn, or else change by as much as the path turns.
pub(super) fn unit_of(tracks: &[Track]) -> AngleUnit {
    let (mut turns, mut alike) = (0, 0);
    for (track, last) in tracks.iter().flat_map(|track| (2..track.steps.len()).map(move |last| (track, last))) {
        let [a, b, c] = [last - 2, last - 1, last].map(|index| track.sample(index));
        let direction =
            |from: &Sample, to: &Sample| (DVec3::from(to.position) - DVec3::from(from.position)).normalize_or_zero();
        let (turn, change) = (
            direction(&a, &b).distance(direction(&b, &c)),
            c.angle.zip(b.angle).map_or(0.0, |(to, from)| (to - from).abs()),
        );
        turns += usize::from(change > 0.0);
        alike += usize::from(change > 0.0 && (turn - change).abs() < change / 4.0);
    }
    if angles(tracks).any(|angle| angle.abs() > TAU + 0.01) && 2 * alike <= turns {
        AngleUnit::Deg
    } else {
        AngleUnit::Rad
    }
}

fn angles(tracks: &[Track]) -> impl Iterator<Item = f64> {
    tracks.iter().flat_map(Track::samples).map_while(|sample| sample.angle)
}
