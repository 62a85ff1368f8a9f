//! The subgames of Mammoth. Linking them registers them under their names in RON.

pub(crate) mod find_the_trophy;
pub(crate) mod orbius;
