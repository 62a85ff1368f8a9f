//! The balancers that come with plugsync.

mod by_load;
mod fixed;

pub(crate) use fixed::Fixed;
