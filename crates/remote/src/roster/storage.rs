//! The roster on disk, a file for each host. They are copies of others' truth, so a lost one costs only its age.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use dogwatch_config::Paths;
use dogwatch_core::Contact;
use dogwatch_os::files;

use super::peer::Peer;
use super::{Hub, Roster, State};

/// No host's name has a dot.
const HUB_FILE: &str = "hub.contact";

pub fn load(paths: &Paths) -> State {
    let files = fs::read_dir(paths.hosts()).into_iter().flatten().flatten().map(|entry| entry.path());
    let peers = files.filter(|path| is_of_peer(path)).filter_map(|path| read::<Peer>(&path));
    let contact = read(&paths.hosts().join(HUB_FILE)).unwrap_or_default();
    State {
        peers: peers.map(|peer| (peer.name.clone(), peer)).collect(),
        hub: Hub { contact, ..Hub::default() },
        departed: Vec::new(),
    }
}

/// Writes the hosts that have changed, and deletes those that are gone.
pub fn save(paths: &Paths, roster: &Roster) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let mut state = roster.lock();
    let (names, hub) = (Vec::from_iter(state.peers.keys().cloned()), state.hub.contact.clone());
    let take = |peer: &mut Peer| std::mem::take(&mut peer.live.has_unsaved_changes).then(|| peer.clone());
    let changed: Vec<Peer> = state.peers.values_mut().filter_map(take).collect();
    drop(state);
    if (roster.config().has_other_hosts() || paths.hosts().exists())
        && let Err(error) = write(&paths.hosts(), &names, &changed, hub)
    {
        tracing::warn!(%error, "can't save what is known of other hosts");
    }
}

fn write(folder: &Path, names: &[String], changed: &[Peer], hub: Contact) -> io::Result<()> {
    files::create_private_dir(folder)?;
    for peer in changed {
        files::write_durably(&folder.join(format!("{}.json", peer.name)), &serde_json::to_vec(peer)?)?;
    }
    if read(&folder.join(HUB_FILE)).is_none_or(|saved: Contact| saved.missed_at != hub.missed_at) {
        files::write_durably(&folder.join(HUB_FILE), &serde_json::to_vec(&hub)?)?;
    }
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if is_of_peer(&path) && !names.iter().any(|name| path.file_stem() == Some(name.as_ref())) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn is_of_peer(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
