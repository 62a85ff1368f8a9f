//! Tests of interest management, a file for each behaviour.
#![allow(clippy::unwrap_used, clippy::panic)]

mod hysteresis;
mod meshes;
mod oracle;
mod parents;
mod spaces;
mod strategies;
mod support;
