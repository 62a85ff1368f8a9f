use plugsync_workspace_model::{Assets, Behaviour, Prepared, Problem, Wiring};
use serde::{Deserialize, Serialize};

/// Reads all of its stores in each frame, and writes nothing.
#[derive(Debug, Serialize, Deserialize)]
struct Viewer {}

#[typetag::serde]
impl Behaviour for Viewer {
    fn prepare(&self, _: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        Ok(Prepared::new(|mut actor| async move {
            loop {
                actor.frame().await;
                actor.read_all().await?;
            }
        }))
    }
}
