//! Turns an architecture into a plan, by a pure function made of small named rules, and draws the plan.

mod attributes;
mod plan;
mod render;
mod rules;
mod succession;

pub use attributes::{Architecture, Attributes, Valid};
pub use plan::{Part, PartId, PartKind, Plan, RefinementStep, Role, RoleId};
pub use rules::refine;
