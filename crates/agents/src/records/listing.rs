//! Knowing that a folder still has the entries that it had, without listing it again.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Two changes this close together can leave a folder with the same time.
const COARSEST_TICK: Duration = Duration::from_secs(2);

/// The folder that was last listed, and when that had last been changed.
#[derive(Default)]
pub struct LastListing(Option<(PathBuf, SystemTime)>);

impl LastListing {
    /// Whether the folder must be listed again, which the caller then does.
    pub fn renew(&mut self, folder: &Path) -> bool {
        let changed_at = folder.metadata().and_then(|folder| folder.modified()).ok();
        let settled_at = changed_at.filter(|at| at.elapsed().is_ok_and(|age| age > COARSEST_TICK));
        let last = std::mem::replace(&mut self.0, settled_at.map(|at| (folder.to_owned(), at)));
        last.is_none() || last != self.0
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use super::*;

    #[test]
    fn a_new_file_calls_for_a_listing_and_a_write_does_not() {
        let (folder, mut listing) = (tempfile::tempdir().unwrap(), LastListing::default());
        let folder = folder.path();
        fs::write(folder.join("old"), "").unwrap();
        File::open(folder).unwrap().set_modified(SystemTime::now() - 2 * COARSEST_TICK).unwrap();
        assert!(listing.renew(folder));
        fs::write(folder.join("old"), "more").unwrap();
        assert!(!listing.renew(folder));
        fs::write(folder.join("new"), "").unwrap();
        assert!(listing.renew(folder));
        assert!(listing.renew(folder), "another could have come within the same tick");
    }
}
