//! Carrying out the tasks of jobs, each in a worker process of its own that outlives the daemon.
//!
//! The daemon writes an [`Order`] in the task's folder and starts a worker, a check's under a holder. The worker takes
//! the folder's lock, ends whatever an earlier one left running, does the work and writes the result. One that ends
//! without a result was killed, and the daemon starts another.

mod changed_tests;
mod check;
mod folder;
mod halt;
mod log;
mod named_files;
mod perform;
mod set_up;
mod worker;

pub use folder::{Order, TaskFolder};
pub use worker::{COMMAND, work};
