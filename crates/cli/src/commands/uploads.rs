//! The files of `--attach`: reading them, and giving them to a session.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dogwatch_api::{LARGEST_FILE, LARGEST_PIECE, NewMessage, Session, UploadPiece};
use sha2::{Digest, Sha256};

use super::messages;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};

/// The daemon's limit, which it can check only once all have been uploaded.
const MOST_FILES: usize = 10;

pub struct File {
    /// It follows from the name and the contents, so a `send --id` that is repeated has the same files.
    pub id: String,
    name: String,
    bytes: Vec<u8>,
}

/// That of a `run` with files, which can be uploaded only once the session exists.
pub struct FirstMessage {
    text: String,
    files: Vec<File>,
}

impl FirstMessage {
    /// Without files, the text stays to go with the launch.
    pub fn set_aside(text: Option<String>, paths: &[PathBuf]) -> Outcome<(Option<String>, Option<Self>)> {
        Ok(match paths {
            [] => (text, None),
            _ => (None, Some(Self { text: text.unwrap_or_default(), files: read(paths)? })),
        })
    }

    pub async fn send(self, connection: &Connection, session: &Session) -> Outcome {
        let attachments = self.files.iter().map(|file| file.id.clone()).collect();
        let message = NewMessage { text: self.text, attachments, ..NewMessage::default() };
        let sending = async {
            upload(connection, &session.id, &self.files).await?;
            messages::post(connection, &session.id, message).await
        };
        sending.await.map(drop).map_err(|failure| {
            Failure::new(format!(
                "{} has started, but without its message: {}",
                session.name,
                failure.into_sentence()
            ))
        })
    }
}

pub fn read(paths: &[PathBuf]) -> Outcome<Vec<File>> {
    if paths.len() > MOST_FILES {
        return Err(Failure::Usage(format!("a message takes up to {MOST_FILES} files")));
    }
    let mut files: Vec<File> = Vec::new();
    for path in paths {
        let file =
            read_one(path).map_err(|why| Failure::new(format!("can't attach {}: {why}", path.display())))?;
        if files.iter().all(|earlier| earlier.id != file.id) {
            files.push(file);
        }
    }
    Ok(files)
}

fn read_one(path: &Path) -> Result<File, String> {
    let mut bytes = Vec::new();
    let opened = std::fs::File::open(dogwatch_config::expand_home(path));
    match opened.and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)) {
        Ok(0) => Err("it is empty".to_owned()),
        Ok(size) if size as u64 > LARGEST_FILE => {
            Err(format!("it is over the limit of {} MiB", LARGEST_FILE >> 20))
        }
        Ok(_) => {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let digest = Sha256::new().chain_update(&name).chain_update([0]).chain_update(&bytes).finalize();
            let id = uuid::Uuid::from_slice(&digest[..16]).map_err(|error| error.to_string())?.to_string();
            Ok(File { id, name, bytes })
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Err("there is no such file".to_owned()),
        Err(error) if error.kind() == ErrorKind::IsADirectory => {
            Err("it is a folder; attach its files".to_owned())
        }
        Err(error) => Err(error.to_string()),
    }
}

/// It skips what the session has already.
pub async fn upload(connection: &Connection, session: &str, files: &[File]) -> Outcome {
    for File { id, name, bytes } in files {
        let mut offset = 0;
        while let Some(part) = bytes.get(offset..).and_then(|rest| rest.chunks(LARGEST_PIECE).next()) {
            let piece = UploadPiece {
                id: id.clone(),
                name: name.clone(),
                size: bytes.len() as u64,
                offset: offset as u64,
                base64: STANDARD.encode(part),
            };
            let upload = connection.persist(async |client| client.upload(session, &piece).await).await?;
            offset = (offset + part.len()).max(upload.received as usize);
        }
    }
    Ok(())
}
