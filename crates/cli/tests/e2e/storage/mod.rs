//! The database and the state folder: damage, full disks and retention.

mod damage;
pub mod full_disk;
mod retention;
