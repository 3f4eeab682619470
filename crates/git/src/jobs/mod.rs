//! The git work of jobs. Each operation can be repeated after a kill or a power cut, once its processes are gone.
//!
//! None of them has git list every worktree or every ref, since a repository may have thousands of jobs.

mod advance;
mod changed;
mod checked_out;
mod collect;
mod combine;
mod diff;
mod durable;
mod imports;
mod locks;
mod markers;
mod merge;
mod prune;
mod publish;
mod push;
mod records;
mod scratch;
#[cfg(test)]
mod tests;
mod trees;

pub use changed::ChangedFile;
pub use collect::{Collected, Collection};
pub use combine::Combined;
pub(crate) use records::git_in;
pub use scratch::{ScratchKind, ScratchTree};
pub use trees::JobTrees;
