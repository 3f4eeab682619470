//! One session's processes: launching, observing, writing to and clearing them.

mod baseline;
pub mod clear;
pub mod descendants;
pub mod effects;
pub mod external;
pub mod handoff;
pub mod holder_link;
pub mod launch;
pub mod memory;
pub mod observe;
pub mod pane;
pub mod partial;
pub mod probe;
pub mod redact;
pub mod report;
pub mod shared_server;
pub mod spawn;
pub mod spool;
pub mod supervised;
pub mod waits;
pub mod wrapper;
pub mod write_log;
