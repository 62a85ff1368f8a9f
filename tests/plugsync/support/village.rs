//! A small town whose turns a test plays one by one.

use std::fs;

use plugsync::model::*;
use plugsync::runtime::Plan;
use plugsync::town::{Fields, Operation};
use plugsync_cccm::wire::Message;
use plugsync_workspace_model::{self as model, OperationId, Store, Turn};

use super::{client, project};

/// Two rooms with a door between them, at the top.
const MAP: &str =
    r##"Map(cell: 10, rows: [".....#.....", ".....#.....", ".....#.....", ".....#.....", "..........."])"##;

pub struct Village {
    pub store: Store,
    pub fields: Fields,
    operations: u64,
}

impl Village {
    /// The stock town on a small map, with other parameters.
    pub fn plan(parameters: &str) -> Result<Plan, String> {
        let ron = fs::read_to_string(project("experiments/town/town.ron")).unwrap();
        let (start, end) = (ron.find("rules: Town(").unwrap(), ron.find("    workspaces:").unwrap());
        let rest = ron[end..]
            .replace("TrophyHunter(game: \"trophy\")", "Merchant")
            .replace("OrbHunter(game: \"orbius\")", "Merchant");
        let ron = format!("{}rules: Town(map: \"map\", {parameters}))}},\n{rest}", &ron[..start]);
        Plan::from_ron("test", &ron, &mut Assets::new(|_| Ok(MAP.into()))).map_err(|errors| errors.summary())
    }

    /// A village whose subgames have started, and which `players` players have entered.
    pub fn new(parameters: &str, players: u32) -> Self {
        let store = plugsync_runtime::first_state(&Self::plan(parameters).unwrap(), 0);
        let mut village =
            Self { fields: Fields::bind(store.view().schema(), "the test").unwrap(), store, operations: 0 };
        for player in 0..players {
            village.act(player, Operation::Enter { name: "A".into() }).unwrap();
        }
        village
    }

    pub fn play(&mut self, turn: &Turn) -> Verdict {
        let verdict = self.store.play(turn, None, Time::ZERO).verdict;
        assert_eq!(self.store.view().schema().rules().unwrap().violations(self.store.view()), 0);
        verdict
    }

    pub fn act(&mut self, player: u32, operation: Operation) -> Verdict {
        self.operations += 1;
        let (id, bytes) = (
            OperationId { player: client(player), number: self.operations },
            Message::default().begin(&operation).bytes().into(),
        );
        self.play(&Turn::Act(model::Operation { id, seen: 0, bytes }))
    }

    pub fn wait(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.play(&Turn::Step(self.store.view().tick() + 1)).unwrap();
        }
    }

    pub fn character(&self, player: u32) -> EntityId {
        self.store.owned_by(client(player)).next().unwrap()
    }

    pub fn get(&self, id: EntityId) -> Entity<'_> {
        self.store.view().find(id).unwrap()
    }

    /// The entities of a kind and a team, oldest first.
    pub fn all(&self, kind: &str, team: i64) -> Vec<EntityId> {
        let things = self.store.rows_by_id().map(|row| self.store.view().entity(row));
        things
            .filter(|it| (self.fields.kind.get(*it), self.fields.team.get(*it)) == (kind, team))
            .map(Entity::id)
            .collect()
    }

    pub fn holder(&self, item: EntityId) -> Option<EntityId> {
        self.fields.holder.get(self.get(item))
    }

    pub fn score(&self, thing: EntityId) -> i64 {
        self.fields.score.get(self.get(thing))
    }

    pub fn put(&mut self, thing: EntityId, at: DVec3) {
        let master = self.store.masters()[0];
        self.store.apply(&[model::Write::Teleport(thing, at)], master, Time::ZERO);
    }

    /// Moves a player's character to `thing`, and then submits the operation.
    pub fn act_at(&mut self, player: u32, thing: EntityId, operation: Operation) -> Verdict {
        self.put(self.character(player), self.get(thing).position());
        self.act(player, operation)
    }

    pub fn take(&mut self, player: u32, item: EntityId) -> Verdict {
        self.act_at(player, item, Operation::PickUp { item })
    }
}
