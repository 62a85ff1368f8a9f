//! A divided world that is saved, in which a player leaves a herd of entities behind.

use super::{AVATARS, Folder, Process, wait_until};

const HERD: usize = 40;

pub fn herds() -> String {
    let divided = "interest: Interest(radius: 5), placement: Cluster(zones: Zones(area: (500, 500), columns: 2))";
    AVATARS
        .replace("count: 1,", &format!("count: {HERD},"))
        .replace("Workspace(components", "Workspace(count: 2, components")
        .replacen(r#"Store(of: "Avatar")"#, r#"Store(of: "Avatar", persistence: Periodic(every_s: 0.5))"#, 1)
        .replace("ownership:", &format!("{divided}, ownership:"))
}

/// Kills the `other` server while it alone holds some of a herd. The host must then have the whole herd.
pub fn assert_herd_outlasts(folder: &Folder, host: &Process, mut other: Process) {
    wait_until("the other server is ready", || other.monitor().get("/readyz").contains(" 200 "));
    let player = folder.join(host, "--player me.key --duration-s 2");
    player.finish().succeeded();
    // Time for the hand-overs. Asking the monitor would make the host fetch the whole world.
    std::thread::sleep(std::time::Duration::from_secs(4));
    other.kill();
    wait_until("the host has restored some of the herd", || host.has_logged("from the stored world"));
    host.monitor().wait_for_entities(HERD);
}
