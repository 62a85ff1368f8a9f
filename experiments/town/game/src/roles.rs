//! The stock roles. Linking this module registers them under their RON names.

mod merchant;
mod orb_hunter;
mod trophy_hunter;
pub(crate) mod wanderer;
