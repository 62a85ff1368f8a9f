//! Several machines on one switch, as Linux network namespaces. They need root, and have no route to anything else.

use std::ffi::OsStr;
use std::net::Ipv4Addr;
use std::process::Command;
use std::rc::Rc;

/// A namespace, which is deleted when this is dropped.
struct Namespace(String);

impl Namespace {
    fn add(name: &str) -> Self {
        let name = format!("plugsync-test-{}-{name}", std::process::id());
        ip(&format!("netns add {name}"));
        Self(name)
    }

    fn ip(&self, arguments: &str) {
        ip(&format!("-netns {} {arguments}", self.0));
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["netns", "delete", &self.0]).status();
    }
}

fn ip(arguments: &str) {
    let output = Command::new("ip").args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "this test needs root, and `ip {arguments}` has failed: {output:?}");
}

pub struct Lan {
    switch: Rc<Namespace>,
    machines: u8,
}

#[derive(Clone)]
pub struct Machine {
    namespace: Rc<Namespace>,
    switch: Rc<Namespace>,
    number: u8,
}

impl Lan {
    pub fn new() -> Self {
        let switch = Namespace::add("switch");
        switch.ip("link add name bridge0 up type bridge");
        Self { switch: Rc::new(switch), machines: 0 }
    }

    pub fn add_machine(&mut self) -> Machine {
        self.machines += 1;
        let (number, namespace) = (self.machines, Rc::new(Namespace::add(&self.machines.to_string())));
        let machine = Machine { namespace, switch: Rc::clone(&self.switch), number };
        self.switch
            .ip(&format!("link add name port{number} up type veth peer name eth0 netns {}", machine.namespace.0));
        machine.namespace.ip(&format!("address add {}/24 dev eth0", machine.address()));
        machine.namespace.ip("link set dev eth0 up");
        machine.namespace.ip("link set dev lo up");
        machine.set_cut_off(false);
        machine
    }
}

impl Machine {
    pub fn address(&self) -> Ipv4Addr {
        Ipv4Addr::new(10, 0, 0, self.number)
    }

    /// A command that runs a program on this machine. Its process is the program's own, so signals reach the program.
    pub fn command(&self, program: impl AsRef<OsStr>, user: u32) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--net=/run/netns/{}", self.namespace.0)).arg(format!("--setuid={user}")).arg(program);
        command
    }

    /// Has the switch drop all packets to and from this machine, or pass them again. The machine's own link stays up.
    pub fn set_cut_off(&self, is_cut_off: bool) {
        let master = if is_cut_off { "nomaster" } else { "master bridge0" };
        self.switch.ip(&format!("link set dev port{} {master}", self.number));
    }
}
