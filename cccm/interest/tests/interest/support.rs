//! A store that a test changes directly, and a matcher that follows it.

use std::path::Path;
use std::sync::Arc;

use plugsync_interest::Interest;
use plugsync_workspace_model::architecture::{Architecture, Hints, Terms};
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::map::Map;
use plugsync_workspace_model::*;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;

pub const CELL: f64 = 10.0;
pub const SIDE: i32 = 12;

#[derive(Debug, Clone)]
struct OnlyInterest;

impl Hints for OnlyInterest {
    type Cccm = u8;
    type Interest = Interest;
    type Placement = u8;
    type Routing = u8;
    type Persistence = u8;

    fn masters(_: &u8) -> architecture::Masters {
        architecture::Masters::Authority
    }

    fn check_placement(_: &u8, _: Option<&u8>, _: &Terms) -> Result<(), Problem> {
        Ok(())
    }

    fn prepare_interest(
        interest: &Interest,
        terms: &Terms,
        assets: &mut Assets,
    ) -> Result<Arc<dyn MatcherFactory>, Problem> {
        interest.prepare(terms, assets)
    }

    fn check_persistence(_: &u8, _: &plugsync_workspace_model::Schema) -> Result<(), Problem> {
        Ok(())
    }

    fn check_cccm(_: &u8, _: &Terms) -> Result<(), Problem> {
        Ok(())
    }
}

pub struct MatchedWorld {
    pub store: Store,
    pub matcher: Box<dyn Matcher>,
}

impl MatchedWorld {
    /// `map` is the content of every file.
    pub fn new(interest: &str, map: &str) -> Self {
        Self::with_fields("", interest, map)
    }

    /// `more_fields` is RON, with a comma before each field.
    pub fn with_fields(more_fields: &str, interest: &str, map: &str) -> Self {
        let ron = format!(
            r#"Architecture(name: "w",
            types: {{"T": Type(fields: {{"position": Position, "team": Int, "speaks": Text, "hears": List(Text), "watches": List(Entity){more_fields}}})}},
            workspaces: {{
                "s": Workspace(components: {{"t": Store(of: "T"), "a": Store(of: "T")}}),
                "c": Workspace(components: {{"t": Store(of: "T"), "a": Store(of: "T")}}),
            }},
            connectors: [Sync(name: "t", stores: ["s.t", "c.t"], authority: "s.t", ownership: Spawner, interval_ms: 1, cccm: 0,
                interest: Interest({interest})),
                Sync(name: "avatars", stores: ["s.a", "c.a"], authority: "s.a", ownership: Spawner, interval_ms: 1, cccm: 0)])"#
        );
        let map = map.to_owned();
        let decoded = Tree::parse(&Source::inline("test", &ron)).unwrap().decode::<Architecture<OnlyInterest>>();
        let (_, valid) =
            decoded.validate(&mut Assets::new(move |_| Ok(map.clone().into()))).unwrap_or_else(|it| panic!("{it}"));
        let terms = &valid.syncs[0].terms;
        Self {
            store: Store::new(Arc::clone(&terms.schema)),
            matcher: terms.sending.interest.as_ref().unwrap().matcher(),
        }
    }

    pub fn write(&mut self, writes: &[Write]) {
        self.store.apply(writes, Master::first(NodeId::from((0, 0, 0))), Time::ZERO);
        let rows = self.store.changed().to_vec();
        for row in &rows {
            self.store.settle(*row);
        }
        self.matcher.update(&self.store, &rows);
    }

    /// Moves an entity, and first spawns it if it does not exist.
    pub fn put(&mut self, id: EntityId, at: DVec3) {
        let spawn = self.store.row(id).is_none().then_some(Write::Spawn(id));
        self.write(&Vec::from_iter(spawn.into_iter().chain([Write::Move(id, at, DVec3::ZERO)])));
    }

    pub fn set(&mut self, id: EntityId, field: &str, value: impl Into<Value>) {
        self.write(&[Write::Set(id, self.store.view().schema().field(field).unwrap(), value.into())]);
    }

    pub fn seen_by(&mut self, eye: EntityId) -> Vec<EntityId> {
        self.matcher.entities_for(eye.owner(), &self.store).to_vec()
    }
}

pub fn entity(player: u32, counter: u64) -> EntityId {
    EntityId { spawner: NodeId::from((1, player, 0)), counter }
}

/// For each row and column, whether it is a wall.
pub type Walls = Vec<Vec<bool>>;

/// A few straight walls, and some lone blocks.
pub fn random_walls(random: &mut Random) -> Walls {
    let mut walls = vec![vec![false; SIDE as usize]; SIDE as usize];
    for _ in 0..random.random_range(0..12) {
        let [row, column] = [(); 2].map(|()| random.random_range(0..SIDE as usize));
        let is_across = random.random();
        for step in 0..random.random_range(1..7) {
            let (row, column) = if is_across { (row, column + step) } else { (row + step, column) };
            if let Some(cell) = walls.get_mut(row).and_then(|row| row.get_mut(column)) {
                *cell = true;
            }
        }
    }
    walls
}

pub fn ron_of(walls: &Walls) -> String {
    let rows = walls.iter().map(|row| String::from_iter(row.iter().map(|is_wall| if *is_wall { '#' } else { '.' })));
    format!("Map(cell: {CELL}, rows: {:?})", Vec::from_iter(rows))
}

pub fn map_of(walls: &Walls) -> Arc<Map> {
    Arc::new(Map::parse(Path::new("map"), ron_of(walls).as_bytes()).unwrap())
}

pub fn point_on_floor(walls: &Walls, random: &mut Random) -> DVec3 {
    let points = std::iter::repeat_with(|| DVec3::new(random.random(), random.random(), 0.0) * f64::from(SIDE));
    points.into_iter().find(|point| !walls[point.y as usize][point.x as usize]).unwrap() * CELL
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2006), failure_persistence: None, ..Config::default() }
}
