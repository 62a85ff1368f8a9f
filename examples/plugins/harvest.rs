use plugsync::model::Outcome;
use plugsync::town::{Operation, Scene, Subgame, Thing};
use serde::{Deserialize, Serialize};

/// Whoever picks up an apple scores its value, and a new one grows elsewhere.
#[derive(Debug, Serialize, Deserialize)]
struct Harvest {}

#[typetag::serde]
impl Subgame for Harvest {
    fn act(&self, scene: &mut Scene<'_, '_>, character: Thing<'_>, operation: &Operation) -> Option<Outcome> {
        let outcome = scene.as_usual(character, operation)?;
        if let (Operation::PickUp { item }, Outcome::Won(value)) = (operation, outcome)
            && let Some(apple) = scene.get(*item).filter(|item| scene.catalogue().is_a(item.kind(), "apple"))
        {
            scene.award(character, value.into());
            scene.scatter_again(apple);
        }
        Some(outcome)
    }
}
