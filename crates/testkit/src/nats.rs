//! A NATS server with JetStream.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use crate::Sandbox;

pub struct NatsServer<'a> {
    sandbox: &'a Sandbox,
    settings: PathBuf,
    process: Option<Child>,
}

impl<'a> NatsServer<'a> {
    /// `settings` is its config file. What it stores belongs in [`store`](Self::store).
    pub fn new(sandbox: &'a Sandbox, settings: &str) -> Self {
        let settings = sandbox.write(sandbox.root().join("nats.conf"), settings);
        let mut server = Self { sandbox, settings, process: None };
        server.start();
        server
    }

    /// With no TLS and no logins, on the usual port.
    pub fn on_loopback(sandbox: &'a Sandbox) -> Self {
        let store = Self::store(sandbox);
        Self::new(sandbox, &format!("listen: 127.0.0.1:4222\njetstream {{ store_dir: {store:?} }}"))
    }

    pub fn store(sandbox: &Sandbox) -> PathBuf {
        sandbox.root().join("nats")
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("it runs").id()
    }

    /// Returns once it serves.
    pub fn start(&mut self) {
        let mut command = self.sandbox.command("/usr/sbin/nats-server");
        let started = command.arg("-c").arg(&self.settings).stderr(Stdio::piped()).spawn();
        let server = self.process.insert(started.expect("can't run nats-server; run scripts/test"));
        let mut lines = BufReader::new(server.stderr.take().expect("a pipe")).lines().map_while(Result::ok);
        let mut said = Vec::new();
        let is_ready = lines
            .by_ref()
            .inspect(|line| said.push(line.clone()))
            .any(|line| line.contains("Server is ready"));
        assert!(is_ready, "nats-server didn't start:\n{}", said.join("\n"));
        std::thread::spawn(move || lines.count());
    }

    pub fn kill9(&mut self) {
        if let Some(mut server) = self.process.take() {
            let _ = server.kill().and_then(|()| server.wait());
        }
    }

    /// Kills it, and deletes all that it had stored.
    pub fn wipe(&mut self) {
        self.kill9();
        fs::remove_dir_all(Self::store(self.sandbox)).expect("delete the hub's store");
    }
}

impl Drop for NatsServer<'_> {
    fn drop(&mut self) {
        self.kill9();
    }
}
