//! The stock roles. Linking them registers them under their names in RON.

mod merchant;
mod orb_hunter;
mod trophy_hunter;
pub(crate) mod wanderer;
