//! The daemon's own log, which never grows past two files of a fixed size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use dogwatch_os::files;

const MAX_BYTES: u64 = 4 << 20;

pub struct Log {
    path: PathBuf,
    file: File,
}

impl Log {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: files::private().append(true).open(&path)?, path })
    }
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.file.metadata()?.len() > MAX_BYTES {
            // It fails if somebody has deleted the file, and then a new one is due all the more.
            let _ = fs::rename(&self.path, self.path.with_added_extension("old"));
            *self = Self::open(self.path.clone())?;
        }
        self.file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_daemon_that_never_restarts_keeps_two_files() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = Log::open(folder.path().join("log")).unwrap();
        (0..20).for_each(|_| log.write_all(&vec![b'x'; 1 << 20]).unwrap());
        let sizes = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len() >> 20);
        assert_eq!(sizes.collect::<Vec<_>>(), [5, 5]);
    }
}
