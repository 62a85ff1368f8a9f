//! A divided world that is saved, in which a player leaves a herd of entities behind.

use super::{AVATARS, Folder, Process, wait_until};

/// More than a page.
const HERD: u64 = 5000;

pub fn herds() -> String {
    let divided = "interest: Interest(radius: 5), placement: Cluster(zones: Zones(area: (500, 500), columns: 2))";
    AVATARS
        .replace("count: 1,", &format!("count: {HERD},"))
        .replace("Workspace(components", "Workspace(count: 2, components")
        .replacen(r#"Store(of: "Avatar")"#, r#"Store(of: "Avatar", persistence: Periodic(every_s: 0.5))"#, 1)
        .replace("ownership:", &format!("{divided}, ownership:"))
}

/// The entities that a server holds, or with `?whole_world=true` those that it can find.
fn held_by(server: &Process, query: &str) -> u64 {
    server.monitor().json(&format!("/api/v1/overview{query}"))["stores"][0]["entities"].as_u64().unwrap_or_default()
}

fn wait_until_divided(host: &Process, other: &Process) {
    let has_half = |server| (HERD * 4 / 10..HERD * 6 / 10).contains(&held_by(server, ""));
    wait_until("each server holds half of the herd", || has_half(host) && has_half(other));
}

/// `start` starts the host and another server, each with a monitor. The herd must outlast the death of the other server, and
/// then a restart of both.
pub fn assert_herd_outlasts(folder: &Folder, start: impl Fn() -> [Process; 2]) {
    let [host, mut other] = start();
    wait_until("the other server is ready", || other.monitor().get("/readyz").contains(" 200 "));
    folder.join(&host, "--player me.key --duration-s 2").finish().succeeded();
    wait_until_divided(&host, &other);
    other.kill();
    wait_until("the host has restored some of the herd", || host.has_logged("from the stored world"));
    wait_until("the host has the whole herd", || held_by(&host, "") == HERD);
    host.press_ctrl_c();
    host.finish().succeeded();

    let [host, other] = start();
    wait_until_divided(&host, &other);
    wait_until("the whole herd is found", || held_by(&host, "?whole_world=true") == HERD);
}
