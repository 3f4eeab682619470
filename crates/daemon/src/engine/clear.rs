//! Ending every process of a run, so that the next one is alone in its conversation.

use std::io;
use std::time::Duration;

use dogwatch_holder::folder::RunFolder;
use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, Processes, Signal, files};

/// Time to save its history and close its own tools.
const FOR_THE_AGENT: Duration = Duration::from_secs(5);
const FOR_LEFTOVERS: Duration = Duration::from_secs(2);
const FOR_THE_HOLDER: Duration = Duration::from_secs(1);

/// Blocks until nothing is left. Returns how many processes there were besides the agent.
pub fn clear(folder: &RunFolder, mut tree: Tree) -> io::Result<usize> {
    // A holder that a crashed daemon spawned may be on its way. It starts nothing in a claimed folder.
    if let Ok(Some(_lock)) = files::try_lock(&folder.lock())
        && !folder.claim_file().exists()
    {
        folder.write_claim(None)?;
    }
    tree.keeper = tree.keeper.or_else(|| folder.claim().ok()??.holder);
    let mut ended = tree.end(&Native, FOR_THE_AGENT, FOR_LEFTOVERS)?;
    if let Some(holder) = &tree.keeper {
        Native.wait_for_exit(holder, FOR_THE_HOLDER);
        // It is frozen, or waits for a child that we spare, or was just starting its agent.
        if Native.is_alive(holder)? {
            Native.signal(holder, Signal::KILL)?;
            Native.wait_for_exit(holder, FOR_THE_HOLDER);
            ended += tree.end(&Native, FOR_THE_AGENT, FOR_LEFTOVERS)?;
        }
    }
    Ok(ended)
}
