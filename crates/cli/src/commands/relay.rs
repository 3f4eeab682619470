//! The hidden command that a holder runs for an agent that is spoken to by protocol.

use dogwatch_agents::relay::{self, RelayArgs};
use dogwatch_core::ConversationId;

use crate::arguments::Relay;
use crate::failure::{Failure, Outcome};

pub fn relay(Relay { driver, folder, journal, resume, fork, new_model, mcp, command }: Relay) -> Outcome {
    let vendor = dogwatch_agents::driver(&driver).and_then(|driver| driver.relay());
    let vendor = vendor.ok_or_else(|| Failure::new(format!("{driver} has no relay")))?;
    let (cwd, resume, fork) =
        (std::env::current_dir()?, resume.map(ConversationId), fork.map(ConversationId));
    let mcp = mcp.as_deref().map(serde_json::from_str).transpose()?;
    let brief = RelayArgs {
        folder,
        journal,
        cwd,
        resume,
        fork,
        has_new_model: new_model,
        mcp,
        command,
        ..RelayArgs::default()
    };
    dogwatch_os::exit_like(relay::run(vendor, &brief)?)
}
