//! A mock model server and a sandbox for the tests of dogwatch.
//!
//! Tests come in two tiers. Those in [`sandbox::scratch`] pass under plain `cargo test`. Those in
//! [`sandbox::isolated`] run the real agent against a [`MockModel`], and carry
//! `#[ignore = "needs the real agent; run scripts/test"]`.
//!
//! ```no_run
//! use dogwatch_testkit::{Reply, sandbox};
//!
//! sandbox::isolated(|sandbox| {
//!     sandbox.model().on("ping", Reply::text("pong"));
//!     let output = sandbox.command("claude").args(["-p", "ping"]).output().unwrap();
//!     assert_eq!(output.stdout, b"pong\n");
//! });
//! ```
//!
//! Everything here panics when it can't do its job, because the caller is always a test.

mod bridge;
mod browser;
mod certificate;
pub mod coder;
mod mcp;
mod model;
mod nats;
#[cfg(target_os = "linux")]
mod network;
pub mod process;
pub mod sandbox;
#[cfg(target_os = "linux")]
mod sshd;
mod tls_proxy;
mod tmux;
mod tool;
mod wait;

pub use browser::Browser;
pub use certificate::Certificate;
pub use mcp::McpClient;
pub use model::{Gate, MockModel, Reply, Request};
pub use nats::NatsServer;
#[cfg(target_os = "linux")]
pub use network::{Machine, Network};
pub use sandbox::Sandbox;
#[cfg(target_os = "linux")]
pub use sshd::Sshd;
pub use tls_proxy::TlsProxy;
pub use tmux::{Pane, Tmux};
pub use wait::eventually;
