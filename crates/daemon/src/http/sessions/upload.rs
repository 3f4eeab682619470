//! The route that takes a file for a message.

use axum::Json;
use axum::extract::{Path, State};
use dogwatch_api::{Upload, UploadPiece};

use crate::attachments::{Attachments, check_takes_files};
use crate::http::blocking::run_blocking;
use crate::http::{Reply, Shared};
use crate::session_folder::SessionFolder;

pub async fn upload(
    State(api): Shared,
    Path(name): Path<String>,
    Json(piece): Json<UploadPiece>,
) -> Reply<Upload> {
    let session = api.read_named(&name, |_, session| Ok(session))?;
    check_takes_files(&session)?;
    let attachments = Attachments::of(&SessionFolder::of(&api.paths, &session.id));
    let in_use = session.messages().iter().flat_map(|message| &message.attachments);
    let in_use = Vec::from_iter(in_use.map(|file| file.id.clone()));
    run_blocking(move || attachments.receive(&piece, &in_use)).await.map(Json)
}
