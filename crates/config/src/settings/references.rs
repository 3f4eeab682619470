//! What can be settled only once the whole config has been read, since one table refers to another.

use super::Config;
use super::values::Agent;

pub struct BadReference {
    /// The keys that lead to the fault.
    pub place: [String; 3],
    pub cause: String,
}

impl Config {
    pub(super) fn resolve_references(&mut self) -> Result<(), BadReference> {
        let fault = |place: [&str; 3], cause| BadReference { place: place.map(str::to_owned), cause };
        for (name, profile) in self.profiles.iter_mut().filter(|(_, profile)| profile.agent.is_missing()) {
            let missing = |_| fault(["profiles", name, "agent"], "missing key `agent`".to_owned());
            profile.agent = Agent::try_from(name.clone()).map_err(missing)?;
        }
        for (name, profile) in &self.profiles {
            self.with(&profile.set.0).map_err(|cause| fault(["profiles", name, "set"], cause))?;
            let checked =
                profile.fallback.as_ref().map_or(Ok(()), |it| self.check_fallback(&profile.agent.0, it));
            checked.map_err(|why| fault(["profiles", name, "fallback"], format!("its fallback {why}")))?;
        }
        // An agent's own name is never its profile here, whose arguments would override the team's `permissions`.
        for (name, team) in &mut self.teams {
            match (Agent::try_from(team.agent.0.clone()), self.profiles.get(&team.agent.0)) {
                (Ok(agent), _) => team.agent.0 = agent.0,
                (Err(_), Some(profile)) => team.profile = profile.clone(),
                (Err(cause), None) => {
                    return Err(fault(["teams", &name.0, "agent"], cause + ", and profiles"));
                }
            }
        }
        Ok(())
    }
}
