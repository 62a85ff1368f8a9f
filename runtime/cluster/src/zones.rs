use std::ops::RangeInclusive;

use plugsync_workspace_model::{Count, DVec3, NonNegative, Plane, Point, Problem};
use serde::{Deserialize, Serialize};

const MAX_ZONES: u32 = 4096;
/// The default margin, as a share of a zone's shorter side.
const DEFAULT_MARGIN: f64 = 0.02;

/// A grid over the plane, whose outer zones extend without limit. Zones are numbered row by row, and the fringe is
/// last.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Zones {
    /// The width and the height of the whole grid.
    area: Point,
    #[serde(default = "one")]
    columns: Count<MAX_ZONES>,
    #[serde(default = "one")]
    rows: Count<MAX_ZONES>,
    /// The grid's lower corner.
    #[serde(default = "zero")]
    origin: Point,
    /// How far past a border an entity goes before it is handed over.
    margin: Option<NonNegative>,
    /// How far the zone of the global server reaches on each side of a border.
    fringe: Option<NonNegative>,
    /// How far beyond its zones a server holds entities, for its steps and actors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    border: Option<NonNegative>,
    /// The plane that the grid lies on.
    #[serde(default, skip_serializing_if = "Plane::is_default")]
    plane: Plane,
}

fn one() -> Count<MAX_ZONES> {
    Count::clamped(1)
}

fn zero() -> Point {
    Point(DVec3::ZERO)
}

impl Zones {
    pub(crate) fn without_border(&self) -> Self {
        Self { border: None, ..self.clone() }
    }

    pub(crate) fn check(&self) -> Result<(), Problem> {
        if self.area.0.truncate().min_element() < 1e-9 {
            let help = "give a width and a height above 0, as in `(1000, 1000)`";
            return Err(Problem::new("the zones have no area", help).at("area"));
        }
        if self.in_grid() > MAX_ZONES as usize {
            let message = format!("there are {} zones, and the limit is {MAX_ZONES}", self.in_grid());
            return Err(Problem::new(message, "lower `columns` or `rows`"));
        }
        let half_a_zone = self.shorter_side() / 2.0;
        Problem::unless_within("margin", self.margin(), 0.0..=half_a_zone)?;
        Problem::unless_within("fringe", self.fringe(), 0.0..=half_a_zone)
    }

    /// The plane that the grid lies on.
    pub fn plane(&self) -> Plane {
        self.plane
    }

    /// The grid's lower corner, in the plane's two coordinates.
    pub fn origin(&self) -> [f64; 2] {
        self.origin.0.truncate().to_array()
    }

    /// The width and the height of the whole grid.
    pub fn area(&self) -> [f64; 2] {
        self.area.0.truncate().to_array()
    }

    /// The numbers of columns and rows.
    pub fn cells(&self) -> [usize; 2] {
        [self.cells_along(0), self.cells_along(1)]
    }

    /// How far the fringe reaches on each side of a border, or 0 if there is none.
    pub fn fringe(&self) -> f64 {
        self.fringe.map_or(0.0, NonNegative::get)
    }

    /// The number of zones, without the fringe.
    pub fn in_grid(&self) -> usize {
        self.cells_along(0) * self.cells_along(1)
    }

    /// Whether the borders are a zone of their own.
    pub fn has_fringe(&self) -> bool {
        self.fringe() > 0.0
    }

    pub(crate) fn count(&self) -> usize {
        self.in_grid() + usize::from(self.has_fringe())
    }

    pub(crate) fn border(&self) -> Option<f64> {
        self.border.map(NonNegative::get)
    }

    pub(crate) fn margin(&self) -> f64 {
        self.margin.map_or(DEFAULT_MARGIN * self.shorter_side(), NonNegative::get)
    }

    /// The steps from a point to the corners of the square that reaches one margin from it.
    pub(crate) fn margin_corners(&self) -> [DVec3; 4] {
        let corners = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)];
        corners.map(|(x, y)| self.plane.to_world(DVec3::new(x, y, 0.0) * self.margin()))
    }

    pub(crate) fn at(&self, point: DVec3) -> usize {
        let point = self.plane.to_ground(point);
        if self.is_near_fringe(point, 0.0) {
            return self.in_grid();
        }
        self.cell_index(1, point.y) * self.cells_along(0) + self.cell_index(0, point.x)
    }

    /// The zones that may hold a point within `reach` of `point` along each axis.
    pub(crate) fn near(&self, point: DVec3, reach: f64) -> impl Iterator<Item = usize> {
        let point = self.plane.to_ground(point);
        let columns = self.cell_range(0, point, reach);
        let cells_along = self.cells_along(0);
        let grid =
            self.cell_range(1, point, reach).flat_map(move |row| columns.clone().map(move |it| row * cells_along + it));
        grid.chain(self.is_near_fringe(point, reach).then_some(self.in_grid()))
    }

    fn is_near_fringe(&self, point: DVec3, reach: f64) -> bool {
        self.has_fringe() && (0..2).any(|axis| self.cell_range(axis, point, reach + self.fringe()).count() > 1)
    }

    fn cell_range(&self, axis: usize, point: DVec3, reach: f64) -> RangeInclusive<usize> {
        self.cell_index(axis, point[axis] - reach)..=self.cell_index(axis, point[axis] + reach)
    }

    /// The column (axis 0) or the row (axis 1) that a coordinate is in.
    fn cell_index(&self, axis: usize, at: f64) -> usize {
        (((at - self.origin.0[axis]) / self.side(axis)) as usize).min(self.cells_along(axis) - 1)
    }

    fn cells_along(&self, axis: usize) -> usize {
        [self.columns, self.rows][axis].get() as usize
    }

    fn side(&self, axis: usize) -> f64 {
        self.area.0[axis] / self.cells_along(axis) as f64
    }

    fn shorter_side(&self) -> f64 {
        self.side(0).min(self.side(1))
    }
}
