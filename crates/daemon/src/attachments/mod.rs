//! The files that a person uploads for a session's messages. Each has a folder, named by its id, in the session's.

mod images;
mod inline;
mod names;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use dogwatch_api::{LARGEST_FILE, LARGEST_PIECE, Upload, UploadPiece};
use dogwatch_core::{AttachedFile, Session};
use dogwatch_os::files;
use serde::{Deserialize, Serialize};

pub use self::images::fit_image;
use crate::problem::Problem;
use crate::session_folder::SessionFolder;

/// For one session, in bytes as they were uploaded.
const LARGEST_TOTAL: u64 = 500 << 20;
const MOST_FILES: usize = 1000;
const MOST_IN_A_MESSAGE: usize = 10;
const KEEP_UNSENT: Duration = Duration::from_hours(24);

// No stored file's name starts with a dot.
const RECORD: &str = ".upload.json";
const PART: &str = ".part";
const SENT: &str = ".sent";

/// Keeps the pieces of a file in order, and bounds the memory that images take to scale.
static UPLOADING: Mutex<()> = Mutex::new(());

pub struct Attachments(PathBuf);

#[derive(Serialize, Deserialize)]
struct Record {
    name: String,
    size: u64,
    /// Once all of it is there.
    file: Option<AttachedFile>,
}

struct Stored {
    folder: PathBuf,
    size: u64,
    is_sent: bool,
    changed_at: SystemTime,
}

pub fn check_takes_files(session: &Session) -> Result<(), Problem> {
    let driver = dogwatch_agents::driver(&session.spec.agent);
    match driver.is_some_and(|driver| driver.capabilities(session.spec.mode).is_plain) {
        true => Err(Problem::Invalid(format!("{} is a plain program, which takes only text", session.name))),
        false => Ok(()),
    }
}

impl Attachments {
    pub fn of(folder: &SessionFolder) -> Self {
        Self(dogwatch_agents::attachments_in(folder.path()))
    }

    /// The files that are `in_use`, by their ids, are never deleted to make room. It blocks.
    pub fn receive(&self, piece: &UploadPiece, in_use: &[String]) -> Result<Upload, Problem> {
        let (folder, name, bytes) = (self.folder(&piece.id)?, names::shown(&piece.name)?, bytes_of(piece)?);
        let UploadPiece { id, size, offset, .. } = piece.clone();
        let _turn = UPLOADING.lock().unwrap_or_else(PoisonError::into_inner);
        let record = read_record(&folder);
        let received = match &record {
            Some(record) if record.name != name || record.size != size => {
                return Err(Problem::Conflict(
                    format!("the id {id} is another file's; choose a new one").into(),
                ));
            }
            Some(Record { file: Some(_), .. }) => return Ok(Upload { id, name, size, received: size }),
            Some(_) => folder.join(PART).metadata().map_or(0, |part| part.len()),
            None => 0,
        };
        if offset > received {
            let why = format!("only {received} bytes of {name} have arrived; go on from that offset");
            return Err(Problem::Conflict(why.into()));
        }
        if record.is_none() {
            self.make_room(size, in_use)?;
            self.begin(&folder, &Record { name: name.clone(), size, file: None }).map_err(not_stored)?;
        }
        let part = files::private().open(folder.join(PART)).map_err(not_stored)?;
        part.write_all_at(&bytes, offset).and_then(|()| part.sync_data()).map_err(not_stored)?;
        let upload = Upload { id, name, size, received: received.max(offset + bytes.len() as u64) };
        if upload.received == size {
            complete(&folder, &upload).map_err(not_stored)?;
        }
        Ok(upload)
    }

    /// For a message that is about to be committed. They are marked first, so that no crash leaves them to be swept.
    pub fn take(&self, ids: &[String]) -> Result<Vec<AttachedFile>, Problem> {
        if ids.len() > MOST_IN_A_MESSAGE {
            return Err(Problem::Invalid(format!("a message takes up to {MOST_IN_A_MESSAGE} files")));
        }
        let files = ids.iter().map(|id| self.complete_file(id)).collect::<Result<_, _>>()?;
        ids.iter().try_for_each(|id| self.mark_sent(id)).map(|()| files)
    }

    pub fn holds(&self, path: &str) -> bool {
        let path = Path::new(path);
        let id = path.parent().and_then(Path::file_name).and_then(|id| id.to_str());
        id.and_then(|id| self.folder(id).ok()).is_some_and(|it| path.parent() == Some(&it)) && path.is_file()
    }

    fn complete_file(&self, id: &str) -> Result<AttachedFile, Problem> {
        match read_record(&self.folder(id)?) {
            Some(Record { file: Some(file), .. }) => Ok(file),
            Some(Record { name, .. }) => {
                Err(Problem::Conflict(format!("only part of {name} has arrived; upload the rest").into()))
            }
            None => Err(Problem::NotFound(format!("the session has no upload {id}; attach the file again"))),
        }
    }

    fn mark_sent(&self, id: &str) -> Result<(), Problem> {
        files::write_durably(&self.folder(id)?.join(SENT), b"").map_err(not_stored)
    }

    /// Deletes the uploads that no message has taken in time.
    pub fn sweep(&self) {
        let is_stale =
            |it: &Stored| !it.is_sent && it.changed_at.elapsed().is_ok_and(|age| age > KEEP_UNSENT);
        self.stored().into_iter().filter(is_stale).for_each(|stale| _ = fs::remove_dir_all(stale.folder));
    }

    /// The oldest files go first, of those whose messages are over.
    fn make_room(&self, size: u64, in_use: &[String]) -> Result<(), Problem> {
        self.sweep();
        let mut stored = self.stored();
        stored.sort_by_key(|it| it.changed_at);
        let (mut count, mut total) = (stored.len() + 1, size + stored.iter().map(|it| it.size).sum::<u64>());
        let mut spare =
            stored.iter().filter(|it| it.is_sent && !in_use.iter().any(|id| it.folder.ends_with(id)));
        while count > MOST_FILES || total > LARGEST_TOTAL {
            let oldest = spare.next().ok_or_else(|| {
                let limit = format!("{MOST_FILES} files and {} MiB", LARGEST_TOTAL >> 20);
                let why = format!(
                    "the session's unsent uploads are at the limit of {limit}; they are kept for a day"
                );
                Problem::Conflict(why.into())
            })?;
            fs::remove_dir_all(&oldest.folder).map_err(not_stored)?;
            (count, total) = (count - 1, total - oldest.size);
        }
        Ok(())
    }

    /// No parent is made, since that would bring back the folder of a session that has just been removed.
    fn begin(&self, folder: &Path, record: &Record) -> io::Result<()> {
        let _ = fs::remove_dir_all(folder);
        for folder in [&self.0, folder].into_iter().filter(|folder| !folder.is_dir()) {
            DirBuilder::new().mode(0o700).create(folder)?;
            folder.parent().map_or(Ok(()), |parent| fs::File::open(parent)?.sync_all())?;
        }
        write_record(folder, record)
    }

    fn stored(&self) -> Vec<Stored> {
        let of_entry = |entry: fs::DirEntry| {
            let (folder, changed_at) = (entry.path(), entry.metadata().ok()?.modified().ok()?);
            let size = read_record(&folder).map_or(0, |record| record.size);
            Some(Stored { is_sent: folder.join(SENT).exists(), folder, size, changed_at })
        };
        fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(of_entry).collect()
    }

    fn folder(&self, id: &str) -> Result<PathBuf, Problem> {
        let is_plain = id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        match is_plain && (8..=64).contains(&id.len()) {
            true => Ok(self.0.join(id)),
            false => Err(Problem::Invalid("an upload's id takes 8 to 64 of a-z, 0-9 and -".to_owned())),
        }
    }
}

fn bytes_of(piece: &UploadPiece) -> Result<Vec<u8>, Problem> {
    let why = match piece.bytes() {
        _ if piece.size > LARGEST_FILE => format!("the file is over the limit of {} MiB", LARGEST_FILE >> 20),
        None => "the piece is not base64".to_owned(),
        Some(bytes) if bytes.len() > LARGEST_PIECE => {
            format!("the piece is over the limit of {} MiB", LARGEST_PIECE >> 20)
        }
        Some(bytes) if piece.offset.saturating_add(bytes.len() as u64) > piece.size => {
            "the piece goes past the file's size".to_owned()
        }
        Some(bytes) => return Ok(bytes),
    };
    Err(Problem::Invalid(why))
}

/// The part stays until the record is written, so the last piece can be sent again after a crash.
fn complete(folder: &Path, Upload { id, name, size, .. }: &Upload) -> io::Result<()> {
    let (path, bytes) = (folder.join(names::on_disk(name)), fs::read(folder.join(PART))?);
    files::write_durably(&path, &bytes)?;
    let (inline, path) = (inline::prepare(&path, &bytes, inline::fit_in_child), path.display().to_string());
    let file = AttachedFile { id: id.clone(), name: name.clone(), size: *size, path, inline };
    write_record(folder, &Record { name: name.clone(), size: *size, file: Some(file) })?;
    fs::remove_file(folder.join(PART))
}

fn read_record(folder: &Path) -> Option<Record> {
    serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()
}

fn write_record(folder: &Path, record: &Record) -> io::Result<()> {
    files::write_durably(&folder.join(RECORD), &serde_json::to_vec(record)?)
}

fn not_stored(error: io::Error) -> Problem {
    Problem::Unavailable(format!("can't store the file: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_is_made_from_stale_uploads_and_from_files_whose_messages_are_over() {
        let home = tempfile::tempdir().unwrap();
        let store = Attachments(home.path().join("attachments"));
        let id = |number: u64| format!("upload-{number:02}");
        let begin = |number, in_use: &[String]| {
            let (name, base64) = ("a".to_owned(), String::new());
            store
                .receive(&UploadPiece { id: id(number), name, size: LARGEST_FILE, offset: 0, base64 }, in_use)
        };
        let age = |number, hours| {
            let folder = fs::File::open(store.0.join(id(number))).unwrap();
            folder.set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
        };
        let are_kept = || [0, 1, 2, 3].map(|number| store.0.join(id(number)).exists());
        let most = LARGEST_TOTAL / LARGEST_FILE;
        (0..most).for_each(|number| _ = begin(number, &[]).unwrap());
        assert!(begin(most, &[]).unwrap_err().to_string().contains("500 MiB"));

        for (number, hours) in [(0, 50), (1, 30), (2, 40)] {
            store.mark_sent(&id(number)).unwrap();
            age(number, hours);
        }
        age(3, 25);
        begin(most, &[]).unwrap();
        assert_eq!(are_kept(), [true, true, true, false]);
        begin(most + 1, &[id(0)]).unwrap();
        assert_eq!(are_kept(), [true, true, false, false]);
    }
}
