//! The checks that need no connector: sizes, names, types and components.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use indexmap::IndexMap;

use super::declaration::{Architecture, Component, Type, Workspace};
use super::{Deployment, Hints, bounds, migrations};
use crate::{FieldKind, Problem, limits};

const MESSAGES_PER_S: RangeInclusive<f64> = 1.0..=1e9;
const DISK_MS: RangeInclusive<f64> = 0.0..=60_000.0;

/// Names that no workspace or connector may have, because they mean something else at the start of an override's path.
const RESERVED_NAMES: [&str; 3] = ["network", "networks", "schemes"];

impl<H: Hints> Architecture<H> {
    /// Checks the numbers of declared items. This runs first, because those numbers bound the cost of every other
    /// check.
    pub(super) fn check_sizes(&self) -> Vec<Problem> {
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
            if of.fields.is_empty() && of.fields_of_rules().is_none() {
                found.push(
                    Problem::new("this type has no field", "add one, such as `\"position\": Position`").at("fields"),
                );
            }
            for (field, kind) in &of.fields {
                let checks = [Problem::unless_printable(field).map_err(Problem::in_key), check_kind(kind)];
                found.extend(checks.into_iter().filter_map(|check| Some(check.err()?.under(&[&"fields", field]))));
            }
            found.extend(check_parent(&of.fields));
            found.extend(self.check_references(of));
            found.extend(bounds::check(&of.bounds, &of.fields));
            found.extend(migrations::check(&of.migrations, &of.fields));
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

    fn check_references<'a>(&'a self, of: &'a Type) -> impl Iterator<Item = Problem> {
        of.references.iter().filter_map(|(field, target)| {
            let problem = match of.fields.get(field) {
                None => Problem::unknown("field", field, of.fields.keys()).in_key(),
                Some(kind) if !kind.holds_references() => {
                    let help = "name a field of kind `Entity`, or a `List` of those";
                    Problem::new(format!("`{field}` holds no references"), help).in_key()
                }
                _ if !self.types.contains_key(target) => Problem::unknown("type", target, self.types.keys()),
                _ => return None,
            };
            Some(problem.under(&[&"references", field]))
        })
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

    fn check_deployment(&self, name: &str, workspace: &Workspace<H>) -> Vec<Result<(), Problem>> {
        let Deployment { is_gateway, sites, messages_per_s, .. } = workspace.deployment();
        let mut checks = vec![Problem::unless_within("site", sites.len(), 0..=limits::PARTS)];
        checks.extend(sites.iter().map(|site| Problem::unless_printable(site).map_err(|problem| problem.at("site"))));
        checks.extend(messages_per_s.map(|rate| Problem::unless_within("messages_per_s", rate, MESSAGES_PER_S)));
        checks.extend(workspace.disk_ms.map(|ms| Problem::unless_within("disk_ms", ms.get(), DISK_MS)));
        let first_gateway = self.workspaces.iter().find(|(_, other)| other.gateway).map(|(name, _)| name);
        checks.push(match (is_gateway, workspace.components.is_empty(), first_gateway) {
            (false, true, _) => {
                Err(Problem::new("this workspace is empty", "add an actor or a store").at("components"))
            }
            (true, false, _) => {
                Err(Problem::new("a gateway only forwards", "move these to another workspace").at("components"))
            }
            (true, _, Some(first)) if first != name => {
                let help = format!("raise the `count` of `{first}`, and list a `site` for each instance");
                Err(Problem::new("only one workspace can be the gateways", help).at("gateway"))
            }
            (true, ..) if sites.is_empty() && self.workspaces.iter().any(|(_, other)| other.site.is_some()) => {
                let message =
                    "these gateways have no `site`, so the way through them would skip the delays between sites";
                Err(Problem::new(message, "give them a `site`").at("gateway"))
            }
            _ => Ok(()),
        });
        checks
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

/// Checks that a type has at most one `Parent`, and a position to be relative to it.
fn check_parent(fields: &IndexMap<String, FieldKind>) -> Option<Problem> {
    let mut parents = fields.iter().filter(|(_, kind)| **kind == FieldKind::Parent).map(|(name, _)| name);
    let first = parents.next()?;
    if let Some(second) = parents.next() {
        let message = format!("an entity has one parent, and `{first}` names it already");
        return Some(Problem::new(message, "make this field an `Entity`").under(&[&"fields", second]));
    }
    let problem = Problem::new("a parent carries an entity's position, and this type has none", "add a `Position`");
    (!fields.values().any(|kind| *kind == FieldKind::Position)).then(|| problem.under(&[&"fields", first]))
}

fn check_kind(kind: &FieldKind) -> Result<(), Problem> {
    match kind {
        FieldKind::List(item) if **item == FieldKind::Parent => {
            Err(Problem::new("an entity has one parent", "use `Parent`, or `List(Entity)`"))
        }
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

/// Checks that a name can be one step of a path such as `server.game.rate_hz`.
fn check_path_step(name: &str) -> Result<(), Problem> {
    Problem::unless_printable(name)?;
    if name.contains(['.', '=']) {
        let help = format!("use {:?}", name.replace(['.', '='], "_"));
        return Err(Problem::new(format!("the name `{name}` holds `.` or `=`, which paths and flags need"), help));
    }
    Ok(())
}

/// Checks that a name can be the first step of a path.
pub(super) fn check_path_root(name: &str) -> Result<(), Problem> {
    if RESERVED_NAMES.contains(&name) {
        return Err(Problem::new(format!("`{name}` has a meaning of its own in paths"), "choose another name"));
    }
    check_path_step(name)
}
