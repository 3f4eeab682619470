//! Reading a checkout's files without its config, which an agent may have written.
//!
//! Any filter that a config defines is run on the files, and no flag turns them all off. A list of them could be out of
//! date by the time that git reads it. So git gets a folder of ours, which lends it the checkout's objects and has a
//! copy of its index. Whatever git writes stays in that folder.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;

use crate::{Checkout, Error, Git};

/// The settings that say which files count and how they compare. None names a program.
const KEPT_SETTINGS: &str =
    r"^core\.(autocrlf|eol|excludesfile|filemode|ignorecase|precomposeunicode|sparsecheckout|symlinks)$";
const SHA_256_DIGITS: usize = 64;

/// To fetch a missing object, git would run whatever the config says.
pub fn offline(git: &Git) -> Git {
    git.clone().with("GIT_NO_LAZY_FETCH", "1").with("GIT_ALLOW_PROTOCOL", "")
}

/// The `Git` works for as long as the folder is kept, which is made in `scratch`. `head` is a commit's full hash.
pub fn isolate(
    git: &Git,
    Checkout { root, own, common }: &Checkout,
    head: Option<&str>,
    scratch: &Path,
) -> Result<(Git, TempDir), Error> {
    let settings = git.find(&["config", "-z", "--get-regexp", KEPT_SETTINGS])?.unwrap_or_default();
    let format = if git.empty_tree()?.len() == SHA_256_DIGITS { "sha256" } else { "sha1" };
    let make = || {
        let folder = tempfile::Builder::new().prefix("diff-").tempdir_in(scratch)?;
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at("refs"))?;
        fs::write(at("HEAD"), format!("{}\n", head.unwrap_or("ref: refs/heads/unborn")))?;
        let config = format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n");
        fs::write(at("config"), config)?;
        symlink(common.join("info"), at("info"))?;
        fs::create_dir_all(at("objects/info"))?;
        fs::write(at("objects/info/alternates"), common.join("objects").as_os_str().as_bytes())?;
        for name in fs::read_dir(own)?.flatten().filter_map(|entry| entry.file_name().into_string().ok()) {
            if name == "index" {
                copy_index(&own.join(&name), &at(&name))?;
            } else if name.starts_with("sharedindex.") {
                symlink(own.join(&name), at(&name))?;
            }
        }
        Ok(folder)
    };
    let folder = make().map_err(Error::at(scratch))?;
    let git = git.at(root).with("GIT_DIR", folder.path()).with("GIT_COMMON_DIR", folder.path());
    let settings = settings.split_terminator('\0').map(|setting| setting.replacen('\n', "=", 1));
    let settings =
        settings.chain(["core.splitIndex=false", "core.safecrlf=false", "core.fsync=none"].map(String::from));
    Ok((settings.fold(git.with("GIT_WORK_TREE", root), Git::with_setting), folder))
}

/// With its time, by which git knows the files that may have changed in the instant when it was written.
fn copy_index(index: &Path, copy: &Path) -> io::Result<()> {
    if !index.is_file() {
        return Ok(());
    }
    let (mut index, mut copy) = (File::open(index)?, File::create(copy)?);
    io::copy(&mut index, &mut copy)?;
    copy.set_modified(index.metadata()?.modified()?)
}
