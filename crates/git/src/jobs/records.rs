//! The files that make a folder a worktree, as gitrepository-layout(5) gives them.
//!
//! `git worktree add` reads every other worktree first, and one that is killed leaves records that stop other commands.

use std::hash::Hasher;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use crate::worktree::short_name;
use crate::{Checkout, Error, Git};

/// What git itself puts in `HEAD` when that is kept in a reftable. It names no branch that can exist.
const NO_HEAD: &str = "ref: refs/heads/.invalid\n";

pub fn place(common: &Path, root: PathBuf) -> Checkout {
    let own = common.join("worktrees").join(format!("{}-{}", short_name(&root), hash_of(&root)));
    Checkout { root, own, common: common.to_owned() }
}

pub fn hash_of(path: &Path) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(path.as_os_str().as_bytes());
    let hash = hasher.finish();
    format!("{:08x}", (hash >> 32) as u32 ^ hash as u32)
}

/// Runs in the worktree with its true records. An agent can point the file `.git` at records of its own making, whose
/// config would have git run anything outside the agent's sandbox.
pub fn git_in(git: &Git, Checkout { root, own, common }: &Checkout) -> Git {
    git.at(root).with("GIT_DIR", own).with("GIT_COMMON_DIR", common).with("GIT_WORK_TREE", root)
}

/// Otherwise git would act on whichever repository is around the folder.
pub fn are_linked(checkout: &Checkout) -> bool {
    let own = checkout.own.canonicalize().ok();
    Checkout::at(&checkout.root)
        .is_some_and(|found| Some(found.own) == own && found.common == checkout.common)
}

/// Makes the folder and its records, or whichever is missing, and has each point to the other.
pub fn link(checkout: &Checkout) -> Result<(), Error> {
    let Checkout { root, own, common } = checkout;
    fs::create_dir_all(root).map_err(Error::at(root))?;
    write(&root.join(".git"), &[b"gitdir: ", own.as_os_str().as_bytes(), b"\n"].concat())?;
    if own.exists() {
        return fill(checkout, own);
    }
    // Other commands read all of `worktrees`, so nothing half made may be there.
    let draft = common.join("dogwatch-drafts").join(own.file_name().unwrap_or_default());
    fs::create_dir_all(&draft).map_err(Error::at(&draft))?;
    fill(checkout, &draft)?;
    fs::create_dir_all(common.join("worktrees"))
        .and_then(|()| fs::rename(&draft, own))
        .map_err(Error::at(own))
}

fn fill(checkout: &Checkout, records: &Path) -> Result<(), Error> {
    write(&records.join("gitdir"), &[checkout.root.as_os_str().as_bytes(), b"/.git\n"].concat())?;
    write(&records.join("commondir"), b"../..\n")?;
    if !records.join("HEAD").metadata().is_ok_and(|head| head.len() > 0) {
        write(&records.join("HEAD"), NO_HEAD.as_bytes())?;
    }
    if checkout.has_reftable() {
        fs::create_dir_all(records.join("reftable")).map_err(Error::at(records))?;
    }
    Ok(())
}

/// Points `HEAD` at a full ref or a commit, and changes no file in the worktree.
pub fn point_head(git: &Git, checkout: &Checkout, target: &str) -> Result<(), Error> {
    let head = checkout.own.join("HEAD");
    match (checkout.has_reftable(), target.starts_with("refs/")) {
        (true, true) => git.text(&["symbolic-ref", "HEAD", target]).map(drop),
        (true, false) => git.text(&["update-ref", "--no-deref", "HEAD", target]).map(drop),
        (false, true) => write(&head, format!("ref: {target}\n").as_bytes()),
        (false, false) => write(&head, format!("{target}\n").as_bytes()),
    }
}

/// In one step, since another git may be reading it.
fn write(file: &Path, contents: &[u8]) -> Result<(), Error> {
    let draft = file.with_added_extension("new");
    // A link of that name could lead anywhere.
    remove(&draft)?;
    fs::write(&draft, contents).and_then(|()| fs::rename(&draft, file)).map_err(Error::at(file))
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<(), Error> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_folders_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(error) => Err(error),
    };
    match removed {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(())
        }
        removed => removed.map_err(Error::at(path)),
    }
}

/// Removes a path of a worktree unless that is a folder, or is reached through a link and so could be anywhere.
pub fn remove_file_in(root: &Path, path: &Path) -> Result<(), Error> {
    let file = root.join(path);
    let is_beyond_link = file.ancestors().skip(1).take_while(|folder| *folder != root).any(Path::is_symlink);
    if is_beyond_link || file.symlink_metadata().is_ok_and(|it| it.is_dir()) { Ok(()) } else { remove(&file) }
}

/// Go's module cache, for one, is read-only.
fn make_folders_writable(top: &Path) {
    for folder in WalkDir::new(top).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        let _ = fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700));
    }
}
