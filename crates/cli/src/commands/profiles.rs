//! What `run` must know of a profile before the daemon is asked: where the session starts, and whether to attach.

use std::path::PathBuf;

use dogwatch_api::NewSession;
use dogwatch_config::Profile;

use super::run::directory;
use crate::arguments::Launch;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};

/// A broken config is reported by the launch itself.
pub fn named_by(connection: &Connection, launch: &Launch) -> Outcome<Option<Profile>> {
    let config = connection.config().unwrap_or_default();
    config.profile_for(&launch.agent, &launch.unset).map_err(Failure::Usage)
}

/// An empty `cwd` becomes the profile's, or else the current directory.
pub fn fill(new: NewSession, profile: Option<&Profile>) -> Outcome<NewSession> {
    let new = match profile {
        Some(profile) => profile.fill(new).map_err(Failure::new)?,
        None => new,
    };
    let cwd = if new.cwd == PathBuf::new() { directory(None)? } else { new.cwd };
    Ok(NewSession { cwd, ..new })
}

/// For a profile that another host has sent, and that this one's daemon doesn't know.
pub fn spell_out(new: NewSession, profile: &Profile) -> Outcome<NewSession> {
    let new = fill(new, Some(profile))?;
    let args = [&profile.args[..], &new.args].concat();
    // This host's defaults for the agent are no part of it.
    let unset = Profile::keys().into_iter().filter(|key| key != "agent").collect();
    Ok(NewSession { agent: profile.agent.0.clone(), args, unset, ..new })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// They say what to do with a profile.
    const ONLY_FLAGS: &[&str] = &["dry_run", "unset"];
    const ONLY_KEYS: &[&str] = &["fallback"];

    #[test]
    fn a_profile_has_a_key_for_each_flag_of_run_and_each_switch_can_be_turned_off() {
        let program = crate::arguments::program();
        let arguments = Vec::from_iter(program.find_subcommand("run").unwrap().get_arguments());
        let name = |it: &clap::Arg| it.get_long().unwrap_or(it.get_id().as_str()).replace('-', "_");
        let (off, flags): (BTreeSet<_>, BTreeSet<_>) =
            arguments.iter().map(|it| name(it)).partition(|flag| flag.starts_with("no_"));
        let flags = BTreeSet::from_iter(flags.into_iter().filter(|flag| !ONLY_FLAGS.contains(&&**flag)));
        let keys =
            BTreeSet::from_iter(Profile::keys().into_iter().filter(|key| !ONLY_KEYS.contains(&&**key)));
        assert_eq!(keys, flags, "give `Profile` the key, and use it in `Profile::fill`");

        let switches = arguments.iter().filter(|it| !it.get_action().takes_values()).map(|it| name(it));
        for switch in switches.filter(|switch| keys.contains(switch)) {
            assert!(off.contains(&format!("no_{switch}")), "{switch} needs a --no- flag");
        }
    }
}
