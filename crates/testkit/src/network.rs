//! Several machines inside one isolated test, on a switch that nothing else reaches.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::sandbox::namespaces;
use crate::{Sandbox, tool};

const SWITCH: &str = "switch";
const BOOT_SCRIPT: &str = include_str!("boot.sh");
/// Whom [`Sshd`](crate::Sshd) runs as, with the same home folder as root.
pub(crate) const LOGIN: (&str, u32) = ("agent", 1000);

/// The test's own sandbox is on it too, at [`Network::ADDRESS`].
pub struct Network<'a> {
    sandbox: &'a Sandbox,
    machines: Cell<u8>,
}

/// It has its own home folder, model, address, processes, name and ids.
pub struct Machine {
    pub sandbox: Sandbox,
    pub name: String,
    pub address: String,
    init: Mutex<Option<Child>>,
}

impl<'a> Network<'a> {
    pub const ADDRESS: &'static str = "10.9.0.254";

    #[track_caller]
    pub fn new(sandbox: &'a Sandbox) -> Self {
        assert!(namespaces::are_entered(), "a network only works in sandbox::isolated");
        system("mount -t tmpfs private-run /run");
        system(&format!("ip link add {SWITCH} up type bridge"));
        system(&format!("ip address add {}/24 dev {SWITCH}", Self::ADDRESS));
        // ssh finds ~/.ssh by the password file, and not by HOME.
        write_accounts(sandbox);
        system(&format!("mount --bind {}/passwd /etc/passwd", sandbox.root().display()));
        Self { sandbox, machines: Cell::new(0) }
    }

    pub fn machine(&self, name: &str) -> Machine {
        self.machines.set(self.machines.get() + 1);
        let address = format!("10.9.0.{}", self.machines.get());
        system(&format!("ip netns add {name}"));
        system(&format!("ip link add to-{name} up master {SWITCH} type veth peer name eth0 netns {name}"));
        for step in ["link set lo up", "link set eth0 up", &format!("address add {address}/24 dev eth0")] {
            system(&format!("ip -n {name} {step}"));
        }
        // Its model listens on its own loopback, which no partition cuts.
        let sandbox = in_network_of(name, || self.sandbox.sibling());
        write_accounts(&sandbox);
        let machine = Machine { sandbox, name: name.to_owned(), address, init: Mutex::default() };
        machine.boot();
        machine
    }
}

impl Machine {
    /// Its packets are dropped without a word, both ways.
    pub fn unplug(&self) {
        system(&format!("ip link set to-{} nomaster", self.name));
    }

    pub fn plug_in(&self) {
        system(&format!("ip link set to-{} master {SWITCH}", self.name));
    }

    /// Every process of it is gone at once.
    pub fn cut_power(&self) {
        let Some(mut keeper) = self.init.lock().unwrap_or_else(PoisonError::into_inner).take() else {
            return;
        };
        let children =
            fs::read_to_string(format!("/proc/{0}/task/{0}/children", keeper.id())).unwrap_or_default();
        children.split_whitespace().flat_map(str::parse).for_each(crate::process::kill9);
        // The first process of a namespace ends only after all others.
        keeper.wait().expect("wait for the machine to go down");
    }

    /// With its files as they were, and a new boot id.
    pub fn boot(&self) {
        let mut command = system_command(&format!("ip netns exec {}", self.name));
        command.args(["unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]);
        command.args(["bash", "-c", BOOT_SCRIPT, "boot", &self.name]).arg(self.sandbox.root());
        let mut keeper = command.stdout(Stdio::piped()).spawn().expect("boot a machine");
        let mut said = String::new();
        let _ = BufReader::new(keeper.stdout.take().expect("a pipe")).read_line(&mut said);
        assert_eq!(said, "up\n", "{} didn't boot", self.name);
        self.sandbox.run_commands_in(keeper.id());
        *self.init.lock().unwrap_or_else(PoisonError::into_inner) = Some(keeper);
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.cut_power();
    }
}

fn write_accounts(sandbox: &Sandbox) {
    let account =
        |(name, id): (&str, u32)| format!("{name}:x:{id}:{id}::{}:/bin/bash\n", sandbox.home().display());
    sandbox.write(sandbox.root().join("passwd"), account(("root", 0)) + &account(LOGIN));
    // sshd would give each terminal to the group `tty`, which its user namespace lacks.
    sandbox.write(sandbox.root().join("group"), "root:x:0:\n");
}

fn in_network_of<T>(machine: &str, work: impl FnOnce() -> T) -> T {
    let open = |path: &str| File::open(path).expect("open a network namespace");
    let enter = |space: File| {
        move_into_link_name_space(space.as_fd(), Some(LinkNameSpaceType::Network)).expect("enter a network")
    };
    let ours = open("/proc/thread-self/ns/net");
    enter(open(&format!("/run/netns/{machine}")));
    let done = work();
    enter(ours);
    done
}

fn system_command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).stdin(Stdio::null());
    command
}

#[track_caller]
fn system(line: &str) {
    tool::run(&mut system_command(line));
}
