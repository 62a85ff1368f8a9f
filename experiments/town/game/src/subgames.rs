//! The subgames of Mammoth. Linking this module registers them under their RON names.

pub(crate) mod find_the_trophy;
pub(crate) mod orbius;
