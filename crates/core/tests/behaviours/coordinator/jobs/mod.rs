//! Jobs, from their import to the person's branch.

mod adding;
mod evidence;
mod found_by_simulation;
mod job_bench;
mod merging;
mod slots;
