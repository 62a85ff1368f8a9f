//! The stock behaviours. This crate cannot see the consistency modules, so the compiler checks that game code holds no
//! consistency code. It has no API: linking it registers the behaviours under their names in RON.

mod body;
mod cast;
mod orbit;
mod random_waypoints;
mod recording;
mod viewer;
mod waypoints;
