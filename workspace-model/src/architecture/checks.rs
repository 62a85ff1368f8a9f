//! The checks that need no connector: sizes, names, types and components.

use std::collections::BTreeSet;

use super::{Architecture, Component, Hints, Workspace};
use crate::{FieldKind, Problem, limits};

/// The first words of paths that are not a workspace or a connector.
const RESERVED: [&str; 3] = ["network", "networks", "schemes"];

impl<H: Hints> Architecture<H> {
    /// Sizes come first, because they bound the cost of every other check.
    pub(super) fn oversized(&self) -> Vec<Problem> {
        let too_many = |what: &str, count: usize| {
            let message = format!("there are {count} {what}, and the limit is {}", limits::PARTS);
            (count > limits::PARTS).then(|| Problem::new(message, "merge or remove some").at(what))
        };
        let top = [("types", self.types.len()), ("workspaces", self.workspaces.len())];
        let top = top.into_iter().chain([("connectors", self.connectors.len())]);
        let fields = (self.types.iter())
            .filter_map(|(name, of)| Some(too_many("fields", of.fields.len())?.under(&[&"types", name])));
        let components = self.workspaces.iter().filter_map(|(name, workspace)| {
            Some(too_many("components", workspace.components.len())?.under(&[&"workspaces", name]))
        });
        top.filter_map(|(what, count)| too_many(what, count)).chain(fields).chain(components).collect()
    }

    pub(super) fn check_declarations(&self, problems: &mut Vec<Problem>) {
        problems.extend(Problem::unless_printable(&self.name).err().map(|problem| problem.at("name")));
        for (name, of) in &self.types {
            let mut found: Vec<_> = Problem::unless_printable(name).err().map(Problem::in_key).into_iter().collect();
            if of.fields.is_empty() {
                found.push(
                    Problem::new("this type has no field", "add one, such as `\"position\": Position`").at("fields"),
                );
            }
            for (field, kind) in &of.fields {
                let checks = [Problem::unless_printable(field).map_err(Problem::in_key), check_kind(kind)];
                found.extend(checks.into_iter().filter_map(|check| Some(check.err()?.under(&[&"fields", field]))));
            }
            found.extend(of.problems_of_bounds().chain(of.problems_of_migrations()));
            problems.extend(found.into_iter().map(|problem| problem.under(&[&"types", name])));
        }
        if self.workspaces.is_empty() {
            problems.push(Problem::new("there is no workspace", "declare one, such as \"server\"").at("workspaces"));
        }
        for (name, workspace) in &self.workspaces {
            let found = self.check_workspace(name, workspace);
            problems.extend(found.into_iter().map(|problem| problem.under(&[&"workspaces", name])));
        }
    }

    fn check_workspace(&self, name: &str, workspace: &Workspace<H>) -> Vec<Problem> {
        let mut checks = vec![check_path_root(name).map_err(Problem::in_key)];
        checks.extend(self.check_deployment(name, workspace));
        for (key, component) in &workspace.components {
            let (own_check, node) = match component {
                Component::Actor { rate_hz, node, .. } => {
                    (Problem::unless_within("rate_hz", rate_hz.get(), limits::RATE_HZ), node)
                }
                Component::Store { of, node, .. } if self.types.contains_key(of) => (Ok(()), node),
                Component::Store { of, node, .. } => {
                    (Err(Problem::unknown("type", of, self.types.keys()).at("of")), node)
                }
            };
            let node_check = node.as_ref().map_or(Ok(()), |node| self.check_node(name, node));
            let found =
                [check_path_step(key).map_err(Problem::in_key), own_check, node_check.map_err(|p| p.at("node"))];
            checks.extend(found.map(|check| check.map_err(|problem| problem.under(&[&"components", key]))));
        }
        checks.into_iter().filter_map(Result::err).collect()
    }

    fn check_node(&self, workspace: &str, node: &str) -> Result<(), Problem> {
        if node != workspace && self.workspaces.contains_key(node) {
            return Err(Problem::new(
                format!("the node `{node}` belongs to another workspace"),
                "give the node a name of its own; to keep a store only at the authority, use `cccm: Centralized`",
            ));
        }
        Problem::unless_printable(node)
    }
}

fn check_kind(kind: &FieldKind) -> Result<(), Problem> {
    match kind {
        FieldKind::List(item) => check_kind(item),
        FieldKind::Enum(choices) if choices.is_empty() => {
            Err(Problem::new("this enum has no choice", "list them, as in `Enum([\"idle\", \"run\"])`"))
        }
        FieldKind::Enum(choices) => {
            let mut seen = BTreeSet::new();
            let repeated = choices.iter().find(|choice| !seen.insert(*choice));
            repeated.map_or(Ok(()), |choice| Err(Problem::new(format!("`{choice}` is listed twice"), "remove one")))
        }
        _ => Ok(()),
    }
}

/// A name that is one step of a path such as `server.game.rate_hz`.
fn check_path_step(name: &str) -> Result<(), Problem> {
    Problem::unless_printable(name)?;
    if name.contains(['.', '=']) {
        let help = format!("use {:?}", name.replace(['.', '='], "_"));
        return Err(Problem::new(format!("the name `{name}` holds `.` or `=`, which paths and flags need"), help));
    }
    Ok(())
}

/// A name that is the first step of a path.
pub(super) fn check_path_root(name: &str) -> Result<(), Problem> {
    if RESERVED.contains(&name) {
        return Err(Problem::new(format!("`{name}` has a meaning of its own in paths"), "choose another name"));
    }
    check_path_step(name)
}
