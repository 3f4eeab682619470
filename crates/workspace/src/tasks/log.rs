//! The file with a check's output.

use std::fs::{self, File};
use std::io::{self, PipeWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use dogwatch_config::secrets::Secrets;
use dogwatch_core::{LONGEST_LOG_TAIL, plain_text};
use dogwatch_os::files;

/// Past this, the older half is dropped.
const LARGEST_LOG: u64 = 16 << 20;
const DROPPED: &[u8] = b"[dogwatch: earlier output was dropped]\n";
/// Far more than a tail, since escapes go, and a key that the cut went through must be blanked whole.
pub const READ_FOR_TAIL: usize = 64 << 10;
/// A process that could not be ended may keep the pipe open for ever.
const FOR_LAST_OUTPUT: Duration = Duration::from_secs(5);

pub struct Log {
    path: PathBuf,
    /// One pipe for both streams of every command keeps their order.
    pipe: PipeWriter,
    copied: mpsc::Receiver<io::Result<()>>,
}

impl Log {
    pub fn create(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), files::create_private_dir)?;
        let (file, target) = (create(path)?, path.to_owned());
        let ((mut output, pipe), (done, copied)) = (io::pipe()?, mpsc::channel());
        std::thread::spawn(move || {
            let _ = done.send(copy(&mut output, file, &target));
            // A full disk must not look to the check like a closed pipe.
            io::copy(&mut output, &mut io::sink())
        });
        Ok(Self { path: path.to_owned(), pipe, copied })
    }

    pub fn writer(&self) -> io::Result<PipeWriter> {
        self.pipe.try_clone()
    }

    pub fn note(&self, line: &str) {
        let _ = writeln!(&self.pipe, "{line}");
    }

    /// Returns its end, once all of it is on disk.
    pub fn finish(self, secrets: &Secrets) -> io::Result<String> {
        drop(self.pipe);
        self.copied.recv_timeout(FOR_LAST_OUTPUT).unwrap_or(Ok(()))?;
        let (mut file, mut end) = (File::open(&self.path)?, Vec::new());
        file.sync_all()?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(READ_FOR_TAIL as u64)))?;
        file.take(READ_FOR_TAIL as u64).read_to_end(&mut end)?;
        Ok(tail_of(&end, LONGEST_LOG_TAIL, secrets))
    }
}

fn create(path: &Path) -> io::Result<File> {
    files::private().read(true).truncate(true).open(path)
}

fn copy(output: &mut impl Read, mut file: File, path: &Path) -> io::Result<()> {
    loop {
        let room = LARGEST_LOG - file.stream_position()?;
        if io::copy(&mut output.take(room), &mut file)? < room {
            return Ok(());
        }
        let draft = path.with_added_extension("new");
        let mut shorter = create(&draft)?;
        shorter.write_all(DROPPED)?;
        file.seek(SeekFrom::Start(LARGEST_LOG / 2))?;
        io::copy(&mut file, &mut shorter)?;
        fs::rename(draft, path)?;
        file = shorter;
    }
}

/// At most `longest` bytes, from the start of a line if one is near.
pub fn tail_of(output: &[u8], longest: usize, secrets: &Secrets) -> String {
    const NEAR: usize = 200;
    let text = secrets.blank(&plain_text(&String::from_utf8_lossy(output)));
    let text = text.trim_end();
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(longest))..];
    let cut_line = tail.split_once('\n').filter(|(cut, _)| tail.len() < text.len() && cut.len() < NEAR);
    cut_line.map_or(tail, |(_, rest)| rest).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_is_too_long_keeps_its_end() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("logs/log");
        let log = Log::create(&path).unwrap();
        log.note("the start");
        let line = "x".repeat(1023);
        (0..30 << 10).for_each(|_| log.note(&line));
        log.note("the end");

        let tail = log.finish(&Secrets::default()).unwrap();

        assert!(tail.len() <= LONGEST_LOG_TAIL && tail.ends_with("x\nthe end"));
        let kept = fs::read(path).unwrap();
        assert!(kept.starts_with(DROPPED) && kept.ends_with(b"x\nthe end\n"));
        assert!((LARGEST_LOG / 2..=LARGEST_LOG).contains(&(kept.len() as u64)));
    }

    #[test]
    fn a_tail_has_no_escapes_and_no_keys() {
        let env = [("API_KEY".to_owned(), "k3y-0f-th3-us3r-9182".to_owned())].into();
        let output =
            b"\x1b[31mred\x1b[0m\r\n10%\r100%\n\x1b]0;no end\nkey k3y-0f-\x1b[1mth3-us3r-9182\x07\xff\n";
        assert_eq!(tail_of(output, 100, &Secrets::of_launch(&[], &env)), "red\n100%\n\nkey [hidden]\u{fffd}");
    }
}
