//! OpenSSH's server on a test's machine.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::network::LOGIN;
use crate::{Machine, Sandbox, tool};

pub struct Sshd;

impl Sshd {
    /// Returns once it listens. It ends with its machine, and its logins get that machine's environment.
    pub fn start(machine: &Machine) {
        let (sandbox, root) = (&machine.sandbox, machine.sandbox.root());
        make_key(sandbox, &root.join("host-key").to_string_lossy());
        let export =
            |(name, value): (String, String)| format!("export {name}='{}'\n", value.replace('\'', r"'\''"));
        let exports: String =
            sandbox.env().into_iter().filter(|(name, _)| name != "TERM").map(export).collect();
        sandbox.write(sandbox.home().join(".bashrc"), format!("echo Welcome to {}\n{exports}", machine.name));
        let settings = format!(
            "Port 2222\nHostKey {}/host-key\nPidFile none\nUsePAM no\nStrictModes no\nPasswordAuthentication no\n\
             KbdInteractiveAuthentication no\nAddressFamily inet\n",
            root.display()
        );
        let settings = sandbox.write(root.join("sshd_config"), settings);
        // As an ordinary user it needs no other user to drop its privileges to.
        let mut command = sandbox.command("unshare");
        command.args([format!("--map-user={}", LOGIN.1), format!("--map-group={}", LOGIN.1)]);
        command.args(["/usr/sbin/sshd", "-D", "-e", "-f"]).arg(settings).stderr(Stdio::piped());
        let mut server = command.spawn().expect("can't run sshd; run scripts/test");
        let mut said = BufReader::new(server.stderr.take().expect("a pipe")).lines().map_while(Result::ok);
        let first = said.next().unwrap_or_default();
        assert!(first.contains("Server listening"), "sshd didn't start: {first}");
        std::thread::spawn(move || (said.for_each(|line| eprintln!("sshd: {line}")), server.wait()));
    }

    /// Lets `client` log in as `ssh NAME`, by its ~/.ssh/config, its key and its known hosts.
    pub fn admit(machine: &Machine, client: &Sandbox) {
        let (ours, theirs) = (client.home().join(".ssh"), machine.sandbox.home().join(".ssh"));
        let append = |path: std::path::PathBuf, text: String| {
            client.write(&path, fs::read_to_string(&path).unwrap_or_default() + &text);
        };
        let Machine { name, address, .. } = machine;
        append(
            ours.join("config"),
            format!("Host {name}\nHostName {address}\nPort 2222\nUser {}\n", LOGIN.0),
        );
        let key = make_key(client, &ours.join("id_ed25519").to_string_lossy());
        append(theirs.join("authorized_keys"), key);
        let host_key = make_key(&machine.sandbox, &machine.sandbox.root().join("host-key").to_string_lossy());
        append(ours.join("known_hosts"), format!("[{address}]:2222 {host_key}"));
    }
}

/// Unless there is one. Returns its public half.
fn make_key(sandbox: &Sandbox, path: &str) -> String {
    let public = || fs::read_to_string(format!("{path}.pub"));
    public().unwrap_or_else(|_| {
        tool::run(sandbox.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", path]));
        public().expect("ssh-keygen wrote a key")
    })
}
