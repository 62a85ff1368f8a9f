//! Middleware that decides who may send requests, and limits what a browser may do with the responses.

mod security_headers;
mod site;
mod token;

pub(crate) use security_headers::add_security_headers;
pub(crate) use site::{AllowedHosts, refuse_embedding, require_own_site};
pub(crate) use token::{AccessToken, require_token};
