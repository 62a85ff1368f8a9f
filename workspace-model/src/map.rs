//! A flat grid of square cells, each floor or wall. Game code uses it for movement, and interest management for
//! visibility.

mod file;

use std::collections::VecDeque;

use crate::DVec3;

/// A cell's column and row. The first row of the file lies along y = 0.
pub type Cell = (i32, i32);

/// A grid of walls on the x-y plane, with one corner at the origin. Walls are infinitely high, so z never matters.
#[derive(Debug)]
pub struct Map {
    cell: f64,
    columns: i32,
    rows: i32,
    /// The nearest floor cell to each cell, row by row. A floor cell is its own nearest.
    nearest_floor: Vec<Cell>,
}

impl Map {
    /// Builds the map, or returns `None` if no cell is floor.
    fn new(cell: f64, (columns, rows): Cell, is_floor: impl Fn(Cell) -> bool) -> Option<Self> {
        let mut map = Self { cell, columns, rows, nearest_floor: Vec::new() };
        let mut nearest = Vec::from_iter(map.cells().map(|cell| is_floor(cell).then_some(cell)));
        let mut frontier = VecDeque::from_iter(nearest.iter().flatten().map(|floor| (*floor, *floor)));
        while let Some(((column, row), floor)) = frontier.pop_front() {
            for neighbour in [(column - 1, row), (column + 1, row), (column, row - 1), (column, row + 1)] {
                if let Some(index) = map.index(neighbour).filter(|index| nearest[*index].is_none()) {
                    nearest[index] = Some(floor);
                    frontier.push_back((neighbour, floor));
                }
            }
        }
        map.nearest_floor = nearest.into_iter().collect::<Option<_>>()?;
        Some(map)
    }

    /// The side of a cell, in world units.
    pub fn cell_side(&self) -> f64 {
        self.cell
    }

    /// The numbers of columns and rows.
    pub fn size(&self) -> Cell {
        (self.columns, self.rows)
    }

    /// Every cell, row by row.
    pub fn cells(&self) -> impl Iterator<Item = Cell> + use<> {
        let columns = self.columns;
        (0..self.rows).flat_map(move |row| (0..columns).map(move |column| (column, row)))
    }

    /// Whether a cell is on the map and is not a wall.
    pub fn is_floor(&self, cell: Cell) -> bool {
        self.index(cell).is_some_and(|index| self.nearest_floor[index] == cell)
    }

    /// The walls as boxes, each given by two opposite corners. There is one box for each run of wall cells in a row.
    pub fn walls(&self) -> Vec<[DVec3; 2]> {
        let cells = Vec::from_iter(self.cells().filter(|cell| !self.is_floor(*cell)));
        let runs = cells.chunk_by(|a, b| (a.0 + 1, a.1) == *b);
        let half = DVec3::new(0.5, 0.5, 0.0) * self.cell;
        runs.map(|run| [self.centre(run[0]) - half, self.centre(run[run.len() - 1]) + half]).collect()
    }

    /// The cell that a point is in, which may be off the map.
    pub fn cell_at(&self, point: DVec3) -> Cell {
        ((point.x / self.cell).floor() as i32, (point.y / self.cell).floor() as i32)
    }

    /// The middle of a cell.
    pub fn centre(&self, (column, row): Cell) -> DVec3 {
        DVec3::new(f64::from(column) + 0.5, f64::from(row) + 0.5, 0.0) * self.cell
    }

    /// Returns `point` if it is on the floor, and otherwise the centre of the floor cell that is the fewest steps away.
    pub fn on_floor(&self, point: DVec3) -> DVec3 {
        let cell @ (column, row) = self.cell_at(point);
        let index = self.index((column.clamp(0, self.columns - 1), row.clamp(0, self.rows - 1)));
        index.map(|index| self.nearest_floor[index]).filter(|floor| *floor != cell).map_or(point, |it| self.centre(it))
    }

    /// Whether no wall lies between two points. There are no walls outside the map. Adds the number of cells examined
    /// to `work`.
    pub fn is_clear(&self, from: DVec3, to: DVec3, work: &mut u64) -> bool {
        let [left, right] = if from.x <= to.x { [from, to] } else { [to, from] }.map(|point| point / self.cell);
        let within =
            |low: f64, high: f64, count: i32| (low.floor() as i32).max(0)..=(high.floor() as i32).min(count - 1);
        let height_at = |x: f64| left.y + (right.y - left.y) * (x - left.x) / (right.x - left.x);
        within(left.x, right.x, self.columns).all(|column| {
            let start = f64::from(column);
            let end = f64::from(column + 1);
            let first = if start > left.x { height_at(start) } else { left.y };
            let last = if end < right.x { height_at(end) } else { right.y };
            within(first.min(last), first.max(last), self.rows)
                .inspect(|_| *work += 1)
                .all(|row| self.is_floor((column, row)))
        })
    }

    fn index(&self, (column, row): Cell) -> Option<usize> {
        let is_on_map = (0..self.columns).contains(&column) && (0..self.rows).contains(&row);
        is_on_map.then(|| (row * self.columns + column) as usize)
    }
}
