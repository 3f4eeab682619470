//! Releases of an agent that would do harm under supervision.

/// The first release that can be supervised.
#[derive(Clone, Copy)]
pub struct MinVersion {
    pub release: &'static str,
    /// The harm that older releases can do.
    pub harm: &'static str,
    pub upgrade: &'static str,
}

impl MinVersion {
    /// A version that can't be read is accepted, and so is a development build's 0.0.0.
    pub fn rejection(&self, version: &str) -> Option<String> {
        let numbers =
            |text: &str| Vec::from_iter(text.split(['.', '-']).map_while(|part| part.parse::<u64>().ok()));
        let found = numbers(version);
        (found.len() > 1 && found[..2] != [0, 0] && found < numbers(self.release))
            .then(|| format!("dogwatch needs {} or later, since older ones can {}", self.release, self.harm))
    }

    pub fn refusal(&self, version: &str) -> Option<String> {
        let (rejection, version) = (self.rejection(version)?, crate::common::json::clipped(version, 40));
        Some(format!("the agent is version {version}, and {rejection}; run `{}`", self.upgrade))
    }
}
