//! The spool: the holder's records, one a line, in numbered segment files.
//!
//! Only the newest segment grows, and only at its end. So a position in it stays valid, and the daemon
//! can read without the holder's help, also after the holder is gone.

mod reader;
#[cfg(test)]
mod tests;
mod writer;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use reader::{Batch, Mark, Reader};
pub(crate) use writer::Writer;

const SEGMENT_PREFIX: &str = "spool.";

/// Deletes the spool of a run that is long over. A reader then finds nothing new.
pub fn remove(folder: &crate::folder::RunFolder) -> io::Result<()> {
    segments(folder.path())?
        .into_iter()
        .try_for_each(|segment| fs::remove_file(segment_path(folder.path(), segment)))
}

fn segment_path(folder: &Path, segment: u64) -> PathBuf {
    folder.join(format!("{SEGMENT_PREFIX}{segment}"))
}

/// The numbers of the segments that exist, oldest first.
fn segments(folder: &Path) -> io::Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        numbers.extend(name.to_str().and_then(|name| name.strip_prefix(SEGMENT_PREFIX)?.parse::<u64>().ok()));
    }
    numbers.sort_unstable();
    Ok(numbers)
}
