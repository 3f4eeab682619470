//! Unix sockets at paths of any length.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

/// The shortest `sun_path` among the supported systems, less its terminator.
const LONGEST_ADDRESS: usize = 103;

pub fn bind(path: &Path) -> io::Result<UnixListener> {
    with_short_path(path, |path| UnixListener::bind(path))
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    with_short_path(path, |path| UnixStream::connect(path))
}

fn with_short_path<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > LONGEST_ADDRESS => {
            through_alias(folder, |alias| open(&alias.join(name)))
        }
        _ => open(path),
    }
}

#[cfg(target_os = "linux")]
fn through_alias<T>(folder: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::os::fd::AsRawFd;
    let folder = std::fs::File::open(folder)?;
    open(Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())))
}

#[cfg(not(target_os = "linux"))]
use through_link as through_alias;

#[cfg(any(test, not(target_os = "linux")))]
fn through_link<T>(folder: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::hash::{BuildHasher, RandomState};
    let link = format!("/tmp/dogwatch-{:016x}", RandomState::new().hash_one(folder));
    std::os::unix::fs::symlink(folder, &link)?;
    let opened = open(Path::new(&link));
    let _ = std::fs::remove_file(&link);
    opened
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_in_a_deep_folder_is_reached_by_either_kind_of_alias() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("deep".repeat(50));
        std::fs::create_dir(&folder).unwrap();
        let listener = bind(&folder.join("sock")).unwrap();
        connect(&folder.join("sock")).unwrap();
        through_link(&folder, |alias| UnixStream::connect(alias.join("sock"))).unwrap();
        assert_eq!(listener.incoming().take(2).filter(Result::is_ok).count(), 2);
    }
}
