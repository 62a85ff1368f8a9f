//! Finds the columns that say which way an entity faces.

use std::f64::consts::TAU;

use plugsync_workspace_model::DVec3;

use super::{MovementOptions, Sample, Track};
use crate::AngleUnit;
use crate::columns::{Catalogue, Name};
use crate::table::Table;
use crate::values::parse_with_either_mark as number;

/// A column with one of these among its words is an angle about the upright axis.
const YAW_WORDS: &[&str] = &["yaw", "heading", "facing"];
/// So is one with just such a name.
const ANGLE_NAMES: &[&str] = &["angle", "rotation", "rot", "orientation", "theta", "direction", "dir", "bearing"];
/// With one of these, it is how fast an angle changes, or some other angle.
const OTHER_WORDS: &[&str] = &["rate", "speed", "vel", "velocity", "delta", "error", "input", "target"];
/// The directions of a compass rose.
const MOST_CODES: f64 = 8.0;
/// How far the squared length of a quaternion may be from 1, if it was printed with one decimal.
const ROUNDING: f64 = 0.25;

/// The options with the file's quaternion added, or else with its angle, or else with each of its Euler angles.
pub(super) fn candidates(table: &Table, options: &MovementOptions) -> Vec<MovementOptions> {
    let catalogue = Catalogue::new(&table.header.names);
    let first_value = |column| table.first_cells(column).find_map(number);
    let is_usable =
        |&column: &usize| !catalogue.name(column).has_any_word(OTHER_WORDS) && first_value(column).is_some();
    let mut columns = Vec::from_iter((0..table.header.names.len()).filter(is_usable));
    // A longer name, such as `hand_rot_x`, is that of some part of the entity.
    columns.sort_by_key(|&column| catalogue.name(column).word_count());
    let find = |test: &dyn Fn(&Name) -> bool| columns.iter().copied().find(|&column| test(catalogue.name(column)));
    let [x, y, z, w] = ['x', 'y', 'z', 'w'].map(|axis| find(&|name| name.rotation_component() == Some(axis)));
    if let (Some(x), Some(y), Some(z), Some(w)) = (x, y, z, w) {
        let squared_length: f64 = [x, y, z, w].into_iter().filter_map(first_value).map(|it| it * it).sum();
        let rotation = Some([x, y, z, w].map(|column| table.name(column).into()).into());
        return Vec::from_iter(
            ((squared_length - 1.0).abs() < ROUNDING).then(|| MovementOptions { rotation, ..options.clone() }),
        );
    }
    let yaw = find(&|name| name.has_any_word(YAW_WORDS) && name.axis_and_owner().is_none());
    let angles =
        yaw.or_else(|| find(&|name| name.is_among(ANGLE_NAMES))).map_or([x, y, z], |it| [Some(it), None, None]);
    let with = |angle| MovementOptions {
        angle: Some(table.name(angle).into()),
        angle_unit: options.angle_unit.or(catalogue.name(angle).angle_unit()),
        ..options.clone()
    };
    angles.into_iter().flatten().map(with).collect()
}

/// Whether the angles are only a few small whole numbers, as a flag or a code for a direction is.
pub(super) fn is_code(tracks: &[Track]) -> bool {
    angles(tracks).next().is_some() && angles(tracks).all(|angle| angle.fract() == 0.0 && angle.abs() <= MOST_CODES)
}

/// The sum of the changes of angle, without those at which degrees wrap.
pub(super) fn turning(tracks: &[Track]) -> f64 {
    angles(tracks).zip(angles(tracks).skip(1)).map(|(from, to)| (to - from).abs()).filter(|turn| *turn < 180.0).sum()
}

/// Radians stay within a turn, or else change by just as much as the path turns.
pub(super) fn unit_of(tracks: &[Track]) -> AngleUnit {
    let (mut turns, mut alike) = (0, 0);
    for (track, last) in tracks.iter().flat_map(|track| (2..track.steps.len()).map(move |last| (track, last))) {
        let [a, b, c] = [last - 2, last - 1, last].map(|place| track.sample(place));
        let way =
            |from: &Sample, to: &Sample| (DVec3::from(to.position) - DVec3::from(from.position)).normalize_or_zero();
        let (turn, change) =
            (way(&a, &b).distance(way(&b, &c)), c.angle.zip(b.angle).map_or(0.0, |(to, from)| (to - from).abs()));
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
