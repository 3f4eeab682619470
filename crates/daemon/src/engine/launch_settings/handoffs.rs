//! The launch settings that a handoff or a fallback gives a session. Nothing here writes.

use std::collections::BTreeMap;

use dogwatch_agents::{Driver, Setup};
use dogwatch_api::{self as api, NewHandoff, NewSession};
use dogwatch_config::Profile;
use dogwatch_core::{Caps, Cost, Fallback, FallbackOffer, Handoff, Latitude, LatitudeRange, Mode};
use dogwatch_store::Reader;

use super::drafts::{Draft, Drafter, agent_or_profile, invalid, rejected};
use crate::problem::Problem;
use crate::runner::supervised::Supervised;
use crate::session_folder::{Asked, Manifest};

/// A session's next agent.
pub struct Successor {
    pub driver: &'static dyn Driver,
    pub manifest: Manifest,
    pub handoff: Handoff,
}

pub struct Succession<'a> {
    pub drafter: Drafter<'a>,
    pub store: &'a Reader,
    pub source: &'a Supervised,
}

impl Succession<'_> {
    /// A person's, with what they should know of it. `caps` are those that the session will have.
    pub fn asked_for(&self, order: NewHandoff, caps: Caps) -> Result<(Successor, Vec<String>), Problem> {
        let NewHandoff { to, args, message, env, set_env, headless, unattended, .. } = order;
        let (Supervised { session, .. }, mut asked, mut notices) = (self.source, self.asked(), Vec::new());
        let to = self.own_profile_for(&to, &args).unwrap_or(to);
        let (driver, mut new) = self.launch_of(&to, env, caps)?;
        new.headless = headless.then_some(true).or(new.headless);
        new.pinned_env.extend(set_env.keys().cloned());
        new.env.extend(set_env);

        let besides_model = driver.without_model(&args);
        let is_same_agent = driver.name() == session.spec.agent;
        let is_same_launch =
            is_same_agent && to == *session.options.profile.as_ref().unwrap_or(&session.spec.agent);
        let adds_nothing = !unattended && besides_model.as_ref().is_some_and(Vec::is_empty);
        // Arguments with which no agent has started are not worth keeping.
        let has_failed_to_start = session.awaits_brief() && session.run.is_over();
        let way_back = self.last_working_launch(&to).filter(|_| has_failed_to_start && adds_nothing);
        let keeps_args = way_back.is_some() || (is_same_launch && adds_nothing && !has_failed_to_start);
        if keeps_args {
            (new.args, new.unattended, new.allowed_commands) =
                (self.source.args_in_force(self.store), None, Vec::new());
        }
        if let Some(Manifest { setup, pinned_env, asked: as_asked, .. }) = way_back {
            (new.args, asked.unattended) = (driver.reusable_args(&setup.args), as_asked.unattended);
            for (name, value) in setup.env.into_iter().filter(|(name, _)| pinned_env.contains(name)) {
                if !new.pinned_env.contains(&name) {
                    new.env.insert(name.clone(), value);
                    new.pinned_env.push(name);
                }
            }
        }
        if besides_model.is_some_and(|rest| rest != args) {
            new.args = driver.without_model(&new.args).unwrap_or(new.args);
        }
        new.args.extend(args);

        let stays_unattended =
            asked.unattended.is_some() && !keeps_args && !driver.sets_permissions(&new.args);
        if stays_unattended && !unattended && driver.unattended_args(&setup_of(driver, &new), &[]).is_err() {
            notices.push(format!("{} can't run --unattended, so it may ask for permissions", driver.name()));
        } else if unattended || stays_unattended {
            new.unattended = Some(true);
            new.allowed_commands.extend(
                asked
                    .unattended
                    .iter()
                    .flatten()
                    .filter(|it| !new.allowed_commands.contains(it))
                    .cloned()
                    .collect::<Vec<_>>(),
            );
        }
        let is_as_asked = keeps_args || new.unattended == Some(true) || driver.sets_permissions(&new.args);
        let mut successor = self.successor(driver, new)?;
        successor.handoff.note = message;
        if keeps_args {
            successor.manifest.asked.unattended = asked.unattended;
        }

        let (before, after) = (self.latitude_now(), driver.latitude(&successor.manifest.setup, None));
        if let Some(least) = after.least.filter(|least| *least > before.most && !is_as_asked) {
            let (from, to) = (&session.spec.agent, driver.name());
            notices
                .push(format!("by its own settings {to} may {least}, whereas {from} could {}", before.most));
        }
        if before.least.is_none() && !keeps_args {
            let from = &session.spec.agent;
            notices.push(format!("any rules that denied things to {from} may not hold the new agent"));
        }
        let is_moved =
            is_same_agent && self.source.driver.account(&self.source.setup()) != successor.handoff.account;
        if let Some(account) = successor.handoff.account.as_ref().filter(|_| is_moved) {
            notices.push(format!("it goes on under another account: {account}"));
        }
        Ok((successor, notices))
    }

    /// If `agent` names the earlier agent that last worked.
    fn last_working_launch(&self, agent: &str) -> Option<Manifest> {
        let Supervised { session, folder, .. } = self.source;
        let last = session.last_working_agent()?;
        let is_named = last.agent == agent
            || session.options.profile.as_deref() == Some(agent) && last.agent == session.spec.agent;
        folder.earlier_manifest(last.handoff).ok().filter(|_| is_named)
    }

    /// Its own agent with only a model means the session as it is, and not that agent's defaults.
    fn own_profile_for(&self, to: &str, args: &[String]) -> Option<String> {
        let Supervised { session, driver, .. } = self.source;
        let is_only_a_model = !args.is_empty() && driver.without_model(args)?.is_empty();
        let profile = session.options.profile.clone()?;
        (to == driver.name() && is_only_a_model && self.drafter.config.profiles.contains_key(&profile))
            .then_some(profile)
    }

    /// With the model that it has now, which may be another provider's than the one that it started with.
    fn setup_now(&self) -> Setup {
        let (Supervised { session, driver, .. }, setup) = (self.source, self.source.setup());
        match session.model().zip(driver.without_model(&setup.args)) {
            Some((model, rest)) => Setup { args: with_model(rest, model), ..setup },
            None => setup,
        }
    }

    pub fn fallback(&self, way: &Fallback) -> Result<(Manifest, FallbackOffer), Problem> {
        let (source, setup) = (self.source, self.setup_now());
        let latitude_now = self.latitude_now().least;
        let (Successor { driver, manifest, handoff }, latitude) = match way {
            Fallback::Model(model) => (self.in_model(model)?, latitude_now.unwrap_or(Latitude::Reads)),
            Fallback::Agent(to) => self.within(to, latitude_now.unwrap_or(Latitude::Reads))?,
        };
        let offer = FallbackOffer {
            account_now: source.driver.account(&setup),
            vendor_now: source.driver.vendor(&setup),
            vendor: driver.vendor(&manifest.setup),
            handoff,
            latitude_now,
            latitude,
        };
        Ok((manifest, offer))
    }

    /// Nothing changes but the model.
    fn in_model(&self, model: &str) -> Result<Successor, Problem> {
        let Supervised { session, driver, manifest, .. } = self.source;
        let mut manifest = manifest.clone().ok_or_else(|| invalid("its launch settings are gone"))?;
        let rest = driver.without_model(&self.source.args_in_force(self.store));
        let rest = rest.ok_or_else(|| invalid(format!("the model of {} can't be changed", driver.name())))?;
        manifest.setup.args = with_model(rest, model);
        driver.check(&manifest.setup).map_err(|why| rejected(&manifest.setup, why))?;
        manifest.handoff = self.next_number();
        let profile = session.options.profile.clone();
        let handoff = Handoff { model: Some(model.to_owned()), ..handoff_to(*driver, &manifest, profile) };
        Ok(Successor { driver: *driver, manifest, handoff })
    }

    /// An agent whose arguments set no permissions gets the widest that don't go past `most`. Returns the most that it
    /// could do, which its own arguments and settings may put higher.
    fn within(&self, to: &str, most: Latitude) -> Result<(Successor, Latitude), Problem> {
        let (driver, mut new) = self.launch_of(to, BTreeMap::new(), self.source.session.caps())?;
        let mut narrowed = setup_of(driver, &new);
        let is_ours_to_set = !driver.sets_permissions(&new.args);
        if is_ours_to_set {
            narrowed.args.splice(0..0, driver.args_within(most));
        }
        let mut latitude = driver.latitude(&narrowed, None).most;
        if is_ours_to_set && most >= Latitude::Unattended && driver.unattended_args(&narrowed, &[]).is_ok() {
            (new.unattended, new.allowed_commands) =
                (Some(true), self.asked().unattended.unwrap_or_default());
            latitude = latitude.max(Latitude::Unattended);
        } else {
            (new.args, new.unattended, new.allowed_commands) = (narrowed.args, None, Vec::new());
        }
        Ok((self.successor(driver, new)?, latitude))
    }

    fn latitude_now(&self) -> LatitudeRange {
        let Supervised { session, driver, .. } = self.source;
        let setup = Setup { args: self.source.args_in_force(self.store), ..self.source.setup() };
        let range = driver.latitude(&setup, session.conversation());
        // Its list of commands is in force for as long as its edits are.
        match self.asked().unattended.is_some() && range.least == Some(Latitude::Edits) {
            true => LatitudeRange { least: Some(Latitude::Unattended), ..range },
            false => range,
        }
    }

    fn asked(&self) -> Asked {
        let Supervised { session, driver, manifest, .. } = self.source;
        let asked = manifest.as_ref().map(|manifest| manifest.asked.clone()).unwrap_or_default();
        let chose_headless = session.spec.mode == Mode::Headless && driver.modes().contains(&Mode::Terminal);
        Asked { is_headless: asked.is_headless || chose_headless, ..asked }
    }

    /// As `run` would start `to` here with `env`, or else with the session's. What `--env` set stays.
    fn launch_of(
        &self,
        to: &str,
        mut env: BTreeMap<String, String>,
        caps: Caps,
    ) -> Result<(&'static dyn Driver, NewSession), Problem> {
        let Supervised { session, manifest, .. } = self.source;
        let (driver, args) = agent_or_profile(self.drafter.config, to)?;
        if dogwatch_agents::is_plain(driver.name()) {
            return Err(invalid("a handoff needs an agent, since a plain program might run its brief"));
        }
        let (config, usual) = (self.drafter.config, Profile::default());
        let profile = config.profiles.get(to).unwrap_or(&usual);
        if let Some(host) = config.other_host_of(profile) {
            return Err(invalid(format!(
                "the profile {to} is for the host {host}, and the work stays on this one"
            )));
        }
        let mut own = self.source.setup().env;
        let mut pinned_env =
            manifest.as_ref().map(|manifest| manifest.pinned_env.clone()).unwrap_or_default();
        for name in self.variables_left_behind() {
            own.remove(&name);
            pinned_env.retain(|pinned| *pinned != name);
        }
        let keeps_all = env.is_empty();
        env.extend(own.into_iter().filter(|(name, _)| keeps_all || pinned_env.contains(name)));
        env.extend(profile.env.expanded());
        pinned_env.extend(profile.env.0.keys().cloned());
        let is_unattended = profile.unattended == Some(true);
        let new = NewSession {
            agent: to.to_owned(),
            cwd: session.spec.cwd.clone(),
            headless: profile.headless.or(Some(self.asked().is_headless)),
            unattended: is_unattended.then_some(true),
            allowed_commands: if is_unattended { profile.allow_command.clone() } else { Vec::new() },
            args,
            env,
            pinned_env,
            umask: manifest.as_ref().and_then(|manifest| manifest.attributes.umask),
            nice: manifest.as_ref().and_then(|manifest| manifest.attributes.nice),
            size: manifest.as_ref().map(|manifest| (manifest.size.cols, manifest.size.rows)),
            mcp: session.options.mcp.filter(|is_given| !is_given),
            caps: api::Caps {
                max_tokens: caps.tokens,
                max_cost_usd: caps.cost.map(Cost::dollars),
                max_memory: caps.memory,
            },
            ..NewSession::default()
        };
        Ok((driver, new))
    }

    /// Those of its profile's variables that are its agent's own, and would take another to that account or provider.
    fn variables_left_behind(&self) -> Vec<String> {
        let (Supervised { session, driver, .. }, setup) = (self.source, self.source.setup());
        let profile = session.options.profile.as_ref().and_then(|it| self.drafter.config.profiles.get(it));
        let of_profile = profile.into_iter().flat_map(|profile| profile.env.expanded());
        let in_force = of_profile.filter(|(name, value)| setup.env.get(name) == Some(value));
        let names = Vec::from_iter(in_force.map(|(name, _)| name));
        let identity = |setup: &Setup| (driver.account(setup), driver.vendor(setup));
        let chooses_account = |name: &&String| {
            let mut without = setup.clone();
            without.env.remove(*name);
            identity(&without) != identity(&setup)
        };
        // ANTHROPIC_MODEL goes with ANTHROPIC_BASE_URL.
        let family = |name: &String| name.split_once('_').map(|(first, _)| first.to_lowercase());
        let families = Vec::from_iter(names.iter().filter(chooses_account).filter_map(family));
        let is_own =
            |name: &String| family(name).is_some_and(|it| it == driver.name() || families.contains(&it));
        names.into_iter().filter(is_own).collect()
    }

    /// It passes every check of a new session, and is known not to be logged out.
    fn successor(&self, driver: &'static dyn Driver, new: NewSession) -> Result<Successor, Problem> {
        let Supervised { session, folder, manifest: old, .. } = self.source;
        let profile = Some(new.agent.clone()).filter(|name| self.drafter.config.profiles.contains_key(name));
        let Draft { mut manifest, .. } = self.drafter.draft(driver, new)?;
        // A terminal's dialogs show by themselves, and call a person.
        let without_dialogs = Setup { mode: Mode::Headless, ..manifest.setup.clone() };
        if let Some(obstacle) = driver.obstacles(&without_dialogs, &session.spec.cwd).into_iter().next() {
            return Err(rejected(&manifest.setup, obstacle));
        }
        let number = self.next_number();
        (manifest.name, manifest.created_at) = (session.name.clone(), session.created_at);
        (manifest.options, manifest.handoff) = (session.options.clone(), number);
        (manifest.setup.folder, manifest.setup.handoff) = (folder.path().to_owned(), number);
        // The old agent may have pointed the worktree's `.git` elsewhere since.
        manifest.git_dir = old.as_ref().and_then(|old| old.git_dir.clone());
        Ok(Successor { driver, handoff: handoff_to(driver, &manifest, profile), manifest })
    }

    /// A row that was rebuilt has forgotten the handoffs that its folder still shows.
    fn next_number(&self) -> u32 {
        let in_folder = self.source.manifest.as_ref().map_or(0, |manifest| manifest.handoff);
        self.source.session.last_handoff_number().max(in_folder).saturating_add(1)
    }
}

fn with_model(rest: Vec<String>, model: &str) -> Vec<String> {
    rest.into_iter().chain([format!("--model={model}")]).collect()
}

fn handoff_to(driver: &dyn Driver, manifest: &Manifest, profile: Option<String>) -> Handoff {
    Handoff {
        number: manifest.handoff,
        agent: driver.name().to_owned(),
        mode: manifest.setup.mode,
        account: driver.account(&manifest.setup),
        profile,
        model: None,
        note: None,
    }
}

fn setup_of(driver: &dyn Driver, new: &NewSession) -> Setup {
    let mode = dogwatch_core::choose_mode(new.headless == Some(true), driver.modes());
    Setup::new(mode, new.cwd.clone(), new.args.clone(), new.env.clone())
}
