//! Every valid architecture refines, into a plan that keeps the model's promises.
#![allow(clippy::unwrap_used)]

use plugsync_refinery::{Architecture, PartKind, Plan, refine};
use plugsync_workspace_model::architecture::ValidKind;
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::{Assets, Behaviour, NodeId, Prepared, Problem, Wiring, WorkspaceId};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
struct Idle {}

#[typetag::serde]
impl Behaviour for Idle {
    fn prepare(&self, _: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        Ok(Prepared::new(|_| async { Ok(()) }))
    }
}

const STORES: usize = 3;
const MODULES: [&str; 5] = ["NonPredictive", "DeadReckoning", "OptimizedPredictive", "Pessimistic", "Centralized"];

#[derive(Debug, Clone)]
struct GeneratedWorkspace {
    count: u32,
    /// Each actor's node hint, and whether it calls each store.
    actors: Vec<(&'static str, [bool; STORES])>,
    /// Each store's node hint, and whether it is synchronized with the first workspace's.
    stores: [(&'static str, bool); STORES],
}

fn workspace() -> impl Strategy<Value = GeneratedWorkspace> {
    let hint = || select(&["None", "None", "\"db\"", "\"ai\""][..]);
    let actors = prop::collection::vec((hint(), any::<[bool; STORES]>()), 0..3);
    let stores = prop::array::uniform((hint(), any::<bool>()));
    (1..4u32, actors, stores).prop_map(|(count, actors, stores)| GeneratedWorkspace { count, actors, stores })
}

fn plan(workspaces: &[GeneratedWorkspace], modules: &[&str]) -> Plan {
    let mut declared = String::new();
    let mut connectors = String::new();
    for (w, workspace) in workspaces.iter().enumerate() {
        declared += &format!("\"w{w}\": Workspace(count: {}, components: {{", if w == 0 { 1 } else { workspace.count });
        for (a, (node, calls)) in workspace.actors.iter().enumerate() {
            declared += &format!("\"a{a}\": Actor(behaviour: Idle, rate_hz: 1, node: {node}),");
            connectors.extend(
                (0..STORES).filter(|s| calls[*s]).map(|s| format!("Call(from: \"w{w}.a{a}\", to: \"w{w}.s{s}\"),")),
            );
        }
        declared.extend(
            workspace.stores.iter().zip(0..).map(|((node, _), s)| format!("\"s{s}\": Store(of: \"T\", node: {node}),")),
        );
        declared += "}),";
    }
    for (s, module) in modules.iter().enumerate() {
        let joined = (0..workspaces.len()).filter(|w| *w == 0 || workspaces[*w].stores[s].1);
        let stores: Vec<_> = joined.map(|w| format!("w{w}.s{s}")).collect();
        if stores.len() > 1 {
            connectors += &format!(
                "Sync(name: \"c{s}\", stores: {stores:?}, authority: \"w0.s{s}\", interval_ms: 1, cccm: {module}),"
            );
        }
    }
    let types = "{\"T\": Type(fields: {\"p\": Position, \"v\": Velocity})}";
    let text =
        format!("Architecture(name: \"any\", types: {types}, workspaces: {{{declared}}}, connectors: [{connectors}])");
    let architecture: Architecture =
        Tree::parse(&Source::inline("test", &text)).unwrap().decode().into_result().unwrap();
    refine(architecture.validate(&mut Assets::none()).unwrap())
}

fn any_plan() -> impl Strategy<Value = Plan> {
    let modules = prop::collection::vec(select(&MODULES[..]), STORES);
    (prop::collection::vec(workspace(), 1..5), modules).prop_map(|(workspaces, modules)| plan(&workspaces, &modules))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2006), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_call_ends_at_its_store_or_at_the_only_copy(plan in any_plan()) {
        let architecture = plan.architecture();
        for (id, component) in architecture.components() {
            let ValidKind::Actor(actor) = &component.kind else { continue };
            let part =
                plan.parts().values().find(|part| part.component == id && matches!(part.kind, PartKind::Actor { .. }));
            let reached =
                part.unwrap().kind.callees().iter().map(|call| plan.parts()[&plan.store_behind(*call)].component);
            let expected = actor.calls.iter().map(|store| {
                let centralized =
                    architecture.syncs.iter().find(|sync| sync.stores.contains(store) && !sync.cccm.replicates());
                centralized.map_or(*store, |sync| sync.authority)
            });
            prop_assert!(reached.eq(expected));
        }
    }

    #[test]
    fn only_its_own_module_calls_a_replicated_store(plan in any_plan()) {
        for (index, sync) in plan.architecture().syncs.iter().enumerate().filter(|(_, sync)| sync.cccm.replicates()) {
            for component in &sync.stores {
                let is_copy = |kind: &PartKind| *kind == PartKind::Store { sync: Some(index) };
                let (store, _) =
                    plan.parts().iter().find(|(_, part)| part.component == *component && is_copy(&part.kind)).unwrap();
                let callers: Vec<_> = plan.parts().values().filter(|part| part.kind.callees().contains(store)).map(|part| &part.kind).collect();
                prop_assert_eq!(callers, [&PartKind::Cccm { sync: index, store: *store }]);
            }
        }
    }

    #[test]
    fn only_a_transmitter_reaches_another_node(plan in any_plan()) {
        for part in plan.parts().values() {
            for callee in part.kind.callees().iter().map(|callee| &plan.parts()[callee]) {
                let is_pair =
                    matches!((&part.kind, &callee.kind), (PartKind::Transmitter { .. }, PartKind::Receiver { .. }));
                prop_assert_eq!(callee.role != part.role, is_pair);
            }
        }
    }

    #[test]
    fn hints_are_honoured_and_no_node_is_idle(plan in any_plan()) {
        for part in plan.parts().values().filter(|part| matches!(part.kind, PartKind::Actor { .. } | PartKind::Store { .. })) {
            let hint = plan.architecture().component(part.component).node.as_ref().map_or(String::new(), |node| format!("@{node}"));
            prop_assert_eq!(&plan.roles()[&part.role].name, &format!("w{}{hint}", part.component.workspace));
        }
        prop_assert!(plan.roles().keys().all(|role| plan.parts().values().any(|part| part.role == *role)));
    }

    #[test]
    fn every_drawing_shows_every_module(plan in any_plan()) {
        let modules = plan.parts().values().filter(|part| matches!(part.kind, PartKind::Cccm { .. })).count();
        prop_assert_eq!(plan.to_svg().matches(">CCCM<").count(), modules);
        prop_assert_eq!(plan.to_dot().matches("\"CCCM\\n").count(), modules);
        prop_assert_eq!(plan.to_json().matches("\"kind\": \"cccm\"").count(), modules);
    }
}

#[test]
fn a_plan_that_needs_every_rule() {
    let server = GeneratedWorkspace {
        count: 1,
        actors: vec![("None", [true, true, false])],
        stores: [("\"db\"", true), ("None", true), ("None", true)],
    };
    let client = GeneratedWorkspace {
        count: 3,
        actors: vec![("None", [true; 3])],
        stores: [("None", true), ("\"cache\"", true), ("None", false)],
    };
    let plan = plan(&[server, client], &["DeadReckoning", "Centralized"]);
    insta::assert_snapshot!(plan.to_text());
    insta::assert_snapshot!(plan.to_dot());
}

#[test]
fn an_id_that_is_not_in_the_plan_has_a_name() {
    let only = GeneratedWorkspace { count: 1, actors: Vec::new(), stores: [("None", false); STORES] };
    let plan = plan(&[only], &MODULES);
    let stranger = WorkspaceId { index: 9, instance: 0 };
    assert_eq!(plan.workspace_name(stranger), "unknown");
    assert_eq!(plan.node_name(NodeId::new(stranger, 0)), "unknown");
    assert_eq!(plan.node_name(NodeId::REGISTRY), "the registry");
}
