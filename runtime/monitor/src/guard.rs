//! Who may ask, and what a browser may do with the answer.

mod confinement;
mod site;
mod token;

pub(crate) use confinement::confine;
pub(crate) use site::{Site, refuse_embedding, require_own_site};
pub(crate) use token::{SHORTEST_TOKEN, Token, require_token};
