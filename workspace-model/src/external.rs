use serde::{Deserialize, Serialize};

use crate::{Assets, Behaviour, Prepared, Problem, Wiring};

/// A behaviour that does nothing. It stands for code that runs elsewhere: on another node, or in a game's own main
/// loop.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct External {}

#[typetag::serde]
impl Behaviour for External {
    fn prepare(&self, _: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        Ok(Prepared::new(|_| async { Ok(()) }))
    }
}
