//! Ending every process of a run, so that the next one is alone in its conversation.

use std::io;
use std::time::Duration;

use dogwatch_core::{Cleared, ProcessId};
use dogwatch_holder::folder::RunFolder;
use dogwatch_os::tree::{Ended, Tree};
use dogwatch_os::{Native, Processes, Signal, files};

/// Time for the agent to save its history and close its own tools.
const AGENT_GRACE: Duration = Duration::from_secs(5);
const CHILDREN_GRACE: Duration = Duration::from_secs(2);
const HOLDER_GRACE: Duration = Duration::from_secs(1);

/// Blocks until nothing is left that can be ended. Fails if the agent may be alive.
///
/// `others` are the agents of other sessions, which a tool of this one may have started.
pub fn clear(folder: &RunFolder, mut tree: Tree, others: &[ProcessId]) -> io::Result<Cleared> {
    if let Some(shared) = tree.agent.as_ref().filter(|agent| others.contains(agent)) {
        return Err(io::Error::other(format!("process {} is the agent of another session too", shared.pid)));
    }
    // A holder that a crashed daemon spawned may still be starting. Claiming the folder keeps it from running the
    // agent.
    if let Ok(Some(_lock)) = files::try_lock(&folder.lock())
        && !folder.claim_file().exists()
    {
        folder.write_claim(None)?;
    }
    tree.keeper = tree.keeper.or_else(|| folder.claim().ok()??.holder);
    tree.agent = tree.agent.or_else(|| folder.claim().ok()??.agent);
    // Other sessions' agents are spared with their ancestors in this tree, since ending those would close their
    // terminals.
    let members: Vec<ProcessId> = tree.members(&Native)?.into_iter().map(|member| member.id).collect();
    let above_ours = tree.agent.as_ref().map(|agent| Native.lineage(agent.pid)).unwrap_or_default();
    let lines =
        others.iter().filter(|other| members.contains(other)).flat_map(|other| Native.lineage(other.pid));
    tree.spared.extend(lines.filter(|process| members.contains(process) && !above_ours.contains(process)));
    let mut ended = tree.end(&Native, AGENT_GRACE, CHILDREN_GRACE)?;
    if let Some(holder) = &tree.keeper {
        Native.wait_for_exit(holder, HOLDER_GRACE);
        // It is frozen, or waits for a child that we spare, or was just starting its agent.
        if Native.is_alive(holder)? {
            Native.signal(holder, Signal::KILL)?;
            Native.wait_for_exit(holder, HOLDER_GRACE);
            let late = tree.end(&Native, AGENT_GRACE, CHILDREN_GRACE)?;
            ended = Ended { count: ended.count + late.count, ..late };
        }
    }
    let may_be_the_agent = |id: &&ProcessId| tree.agent.as_ref().is_none_or(|agent| agent == *id);
    match ended.survivors.iter().find(may_be_the_agent) {
        Some(agent) => Err(io::Error::other(format!("process {} would not end", agent.pid))),
        None => {
            Ok(Cleared { ended: ended.count, survivors: ended.survivors.iter().map(|id| id.pid).collect() })
        }
    }
}
