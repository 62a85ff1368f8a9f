//! The refinement rules. Each rewrites the plan, and returns a line of text for each thing that it did.

use std::collections::BTreeSet;

use plugsync_cluster::{Placement, Routing};
use plugsync_workspace_model::architecture::{Masters, Terms, ValidKind, Visibility};

use crate::{Part, PartId, PartKind, Plan, RefinementStep, Role, RoleId, Valid};

type RefinementRule = fn(&mut Plan) -> Vec<String>;

const IN_ORDER: [(&str, RefinementRule); 10] = [
    ("allocate", allocate),
    ("replicate", replicate),
    ("centralize", centralize),
    ("insert-cccm", insert_cccm),
    ("send-less", send_less),
    ("place-masters", place_masters),
    ("route", route),
    ("split-call", split_calls),
    ("drop-idle-node", drop_idle_nodes),
    ("insert-gateway", insert_gateways),
];

/// Refines a conceptual architecture into an implementation. Every valid architecture has an implementation.
pub fn refine(architecture: Valid) -> Plan {
    let mut plan = Plan::empty(architecture);
    for (rule, apply) in IN_ORDER {
        let effects = apply(&mut plan);
        plan.steps.extend(effects.into_iter().map(|effect| RefinementStep { rule, effect }));
    }
    plan
}

/// Puts each component on its workspace's own node, or on the node that its `node` hint names.
fn allocate(plan: &mut Plan) -> Vec<String> {
    let mut effects = Vec::new();
    let mut parts = Vec::new();
    for (id, component) in plan.architecture.components() {
        let workspace = &plan.architecture.workspaces[id.workspace];
        let hints: BTreeSet<_> = workspace.components.iter().map(|component| &component.node).collect();
        let role = RoleId {
            workspace: id.workspace as u16,
            part: hints.range::<&Option<String>, _>(..&component.node).count() as u16,
        };
        let name = component.node.as_ref().map_or(workspace.name.clone(), |node| format!("{}@{node}", workspace.name));
        let reason = if component.node.is_some() { ", as its hint asks" } else { "" };
        effects.push(format!("{} goes on node {name}{reason}", plan.architecture.full_name(id)));
        plan.roles.insert(role, Role { name, hint: component.node.clone(), count: workspace.count });

        let kind = match &component.kind {
            ValidKind::Actor(actor) => {
                PartKind::Actor { calls: actor.calls.iter().map(|store| plan.allocated(*store)).collect() }
            }
            ValidKind::Store(_) => PartKind::Store { sync: None },
        };
        parts.push((plan.allocated(id), Part { role, component: id, kind }));
    }
    plan.homes = parts.iter().map(|(id, part)| (*id, part.role)).collect();
    plan.parts.extend(parts);
    effects
}

/// Keeps a copy in every workspace of a connector whose module replicates.
fn replicate(plan: &mut Plan) -> Vec<String> {
    let mut effects = Vec::new();
    for sync in syncs_that_replicate(plan, true) {
        let stores = plan.architecture.syncs[sync].stores.clone();
        let names: Vec<_> = stores.iter().map(|store| plan.architecture.full_name(*store)).collect();
        effects.push(format!(
            "{} keeps a copy in each of {}",
            plan.architecture.syncs[sync].terms.name,
            names.join(", ")
        ));
        for store in stores {
            put_on_connector(plan, plan.allocated(store), sync);
        }
    }
    effects
}

/// Keeps only the authority's copy on a connector whose module does not replicate, and has every actor call that copy.
fn centralize(plan: &mut Plan) -> Vec<String> {
    let mut effects = Vec::new();
    for sync in syncs_that_replicate(plan, false) {
        let authority = plan.authority(sync);
        put_on_connector(plan, authority, sync);
        let connector = plan.architecture.syncs[sync].clone();
        for store in connector.stores.into_iter().filter(|store| *store != connector.authority) {
            let [dropped, kept] = [store, connector.authority].map(|store| plan.architecture.full_name(store));
            effects.push(format!("{dropped} is dropped, and its callers call {kept}"));
            plan.parts.remove(&plan.allocated(store));
            plan.redirect(plan.allocated(store), authority);
        }
    }
    effects
}

/// Puts the connector's module in front of each replicated copy, and routes the copy's calls through it.
fn insert_cccm(plan: &mut Plan) -> Vec<String> {
    let mut effects = Vec::new();
    for sync in syncs_that_replicate(plan, true) {
        for component in plan.architecture.syncs[sync].stores.clone() {
            let store = plan.allocated(component);
            let module =
                plan.add(Part { role: plan.parts[&store].role, component, kind: PartKind::Cccm { sync, store } });
            plan.redirect(store, module);
            let scheme = plan.architecture.syncs[sync].cccm.typetag_name();
            effects.push(format!("{scheme} goes in front of {}", plan.architecture.full_name(component)));
        }
    }
    effects
}

/// Describes how each connector's attributes reduce what is sent. The modules implement them, so no part is added.
fn send_less(plan: &mut Plan) -> Vec<String> {
    let mut effects = Vec::new();
    for Terms { name, schema, sending, .. } in plan.architecture.syncs.iter().map(|sync| &sync.terms) {
        effects.extend(sending.interest.as_ref().map(|_| format!("{name} sends each client what is in its interest")));
        for ((field, step), visibility) in schema.fields().iter().zip(&sending.steps).zip(&sending.visibility) {
            let field = &field.name;
            effects.extend(match visibility {
                Visibility::Everyone => None,
                Visibility::Owner => Some(format!("{name} sends {field} only to the entity's own player")),
                _ => Some(format!("{name} sends {field} to no client")),
            });
            effects.extend(step.map(|step| format!("{name} rounds {field} to steps of {step}")));
        }
        effects.extend(sending.deltas.then(|| format!("{name} sends differences from acknowledged states")));
        let bytes_per_s = sending.budget.and_then(|budget| budget.bytes_per_s);
        effects.extend(bytes_per_s.map(|most| format!("{name} sends each client {most} bytes a second at most")));
    }
    effects
}

/// Describes where each connector's masters go. A layer around the module implements this, so no part is added.
fn place_masters(plan: &mut Plan) -> Vec<String> {
    let mut effects = Vec::new();
    for sync in &plan.architecture.syncs {
        let (name, servers) = (&sync.terms.name, &plan.architecture.workspaces[sync.authority.workspace].name);
        match &sync.placement {
            Placement::Cluster { zones, balancer, .. } => {
                let world = zones.as_ref().map_or("the world".into(), |zones| format!("{} zones", zones.in_grid()));
                effects.push(format!("{name} has {balancer} deal {world} out to the instances of {servers}"));
                let has_fringe = zones.as_ref().is_some_and(|zones| zones.has_fringe());
                effects.extend(has_fringe.then(|| format!("{name} gives the zones' fringes to the oldest {servers}")));
            }
            Placement::Peers => effects.push(format!("{name} makes each copy the master of its own entities")),
            _ => {}
        }
        effects.extend(
            sync.terms.instances.as_ref().map(|it| format!("{name} keeps {} copies of some areas", it.copies())),
        );
    }
    effects
}

/// Describes how updates are routed between the masters of each connector that has several.
fn route(plan: &mut Plan) -> Vec<String> {
    let spread = plan.architecture.syncs.iter().filter(|sync| sync.terms.masters != Masters::Authority);
    let way = |routing| match routing {
        Some(Routing::Hub) => "through the oldest".into(),
        Some(Routing::Tree { fan_out }) => format!("along a tree, with {} children to a node", fan_out.get()),
        _ => "from each to each".to_string(),
    };
    spread.map(|sync| format!("{} passes news between its masters {}", sync.terms.name, way(sync.routing))).collect()
}

/// Adds the nodes that forward between the players and the servers.
fn insert_gateways(plan: &mut Plan) -> Vec<String> {
    let Some(workspace) = plan.gateways() else { return Vec::new() };
    let declared = &plan.architecture.workspaces[usize::from(workspace)];
    let effect = format!("players reach the servers through node {}", declared.name);
    plan.roles
        .insert(RoleId { workspace, part: 0 }, Role { name: declared.name.clone(), hint: None, count: declared.count });
    vec![effect]
}

/// Turns each call between two nodes into a transmitter on the caller's node and a receiver on the callee's.
fn split_calls(plan: &mut Plan) -> Vec<String> {
    let mut effects = Vec::new();
    for (id, mut actor) in plan.parts.clone() {
        let PartKind::Actor { calls } = &mut actor.kind else { continue };
        for call in calls {
            let (target, callee) = (*call, plan.parts[call].clone());
            if callee.role == actor.role {
                continue;
            }
            let component = actor.component;
            let receiver = plan.add(Part { role: callee.role, component, kind: PartKind::Receiver { target } });
            *call = plan.add(Part { role: actor.role, component, kind: PartKind::Transmitter { receiver } });
            let [from, to] = [component, callee.component].map(|component| plan.architecture.full_name(component));
            let [here, there] = [actor.role, callee.role].map(|role| &plan.roles[&role].name);
            effects.push(format!("{from} calls {to} through a transmitter on {here} and a receiver on {there}"));
        }
        plan.parts.insert(id, actor);
    }
    effects
}

/// Removes the nodes that centralization has left with nothing to run.
fn drop_idle_nodes(plan: &mut Plan) -> Vec<String> {
    let busy: BTreeSet<_> = plan.parts.values().map(|part| part.role).collect();
    plan.idle_roles = plan.roles.extract_if(.., |id, _| !busy.contains(id)).collect();
    plan.idle_roles.values().map(|role| format!("node {} has nothing left to run", role.name)).collect()
}

fn syncs_that_replicate(plan: &Plan, replicates: bool) -> Vec<usize> {
    let syncs = &plan.architecture.syncs;
    (0..syncs.len()).filter(|sync| syncs[*sync].cccm.replicates() == replicates).collect()
}

fn put_on_connector(plan: &mut Plan, store: PartId, sync: usize) {
    if let Some(part) = plan.parts.get_mut(&store) {
        part.kind = PartKind::Store { sync: Some(sync) };
    }
}
