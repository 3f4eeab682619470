//! Where `scripts/test` has put the pinned agents.

use std::env;
use std::path::PathBuf;

/// A test executable is at `<target>/[<triple>/]<profile>/deps/<name>`.
const LEVELS_UP_TO_TARGET: usize = 4;

/// `<target>/agents`, which has a link to each agent and to `node` in its `bin`.
#[track_caller]
pub(super) fn folder() -> PathBuf {
    let test = env::current_exe().expect("can't locate the test executable");
    let mut candidates = test.ancestors().skip(1).take(LEVELS_UP_TO_TARGET).map(|above| above.join("agents"));
    let found = candidates.find(|agents| agents.join("bin/claude").exists());
    found.expect("the real agents aren't installed in the target folder; run scripts/test")
}
