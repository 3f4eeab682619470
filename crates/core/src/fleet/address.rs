//! `name@host`.

use crate::model::MessageId;

/// Of the name before the `@`.
pub const LONGEST_ADDRESS: usize = 300;
/// A name is one token of a NATS subject, and a file's name.
const LONGEST_HOST_NAME: usize = 63;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "{0:?} can't be a host's name: use 1 to {LONGEST_HOST_NAME} ASCII letters, digits, `-` or `_`, \
     starting with a letter or digit"
)]
pub struct BadHostName(pub String);

/// In lower case, as hosts are known.
pub fn parse_host_name(typed: &str) -> Result<String, BadHostName> {
    let name = typed.trim().to_ascii_lowercase();
    let fits = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(is_host_character)
        && name.len() <= LONGEST_HOST_NAME;
    if fits { Ok(name) } else { Err(BadHostName(typed.chars().take(LONGEST_HOST_NAME + 1).collect())) }
}

/// The name of a host that was given none: the first part of the system's.
pub fn host_name_from(system_name: &str) -> String {
    let usable = system_name.chars().take_while(|&character| is_host_character(character));
    parse_host_name(&String::from_iter(usable.take(LONGEST_HOST_NAME))).unwrap_or_else(|_| "host".to_owned())
}

/// The name and the host. `web@laptop->api` has none, being a lane here whose caller is elsewhere.
pub fn split_address(address: &str) -> Option<(&str, &str)> {
    address.rsplit_once('@').filter(|(_, host)| !host.contains('>'))
}

impl MessageId {
    /// It is `ID@HOST`, and names a message in the outbox.
    pub fn is_remote(&self) -> bool {
        split_address(&self.0).is_some()
    }
}

/// A chain of teams as other hosts are to read it.
pub fn leaving(chain: &[String], own: &str) -> Vec<String> {
    let in_full =
        |team: &String| split_address(team).map_or_else(|| format!("{team}@{own}"), |_| team.clone());
    chain.iter().map(in_full).collect()
}

/// A chain from another host, with the teams of this one as they are known here, so that a circle shows.
pub fn returning(chain: &[String], own: &str) -> Vec<String> {
    let at_home = |team: &String| match split_address(team) {
        Some((team, host)) if host == own => team.to_owned(),
        _ => team.clone(),
    };
    chain.iter().map(at_home).collect()
}

fn is_host_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_safe_in_a_subject_and_a_path() {
        assert_eq!(parse_host_name(" Build-1 ").unwrap(), "build-1");
        for bad in ["", "a.b", "*", ">", "a b", "-x", "../x", "é", &"x".repeat(64)] {
            assert!(parse_host_name(bad).is_err(), "{bad:?}");
        }
        assert_eq!(["Mac-mini.local", "", "(none)"].map(host_name_from), ["mac-mini", "host", "host"]);
    }

    #[test]
    fn only_the_last_part_of_an_address_can_be_its_host() {
        assert_eq!(
            ["api", "api@box", "web@laptop->api", "web@laptop->api@box"].map(split_address),
            [None, Some(("api", "box")), None, Some(("web@laptop->api", "box"))]
        );
    }

    #[test]
    fn a_chain_comes_home_as_it_left() {
        let chain = ["user@c", "web"].map(String::from);
        assert_eq!(leaving(&chain, "a"), ["user@c", "web@a"]);
        assert_eq!(returning(&leaving(&chain, "a"), "a"), chain);
    }
}
