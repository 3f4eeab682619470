//! Checking the agents and the settings of jobs that are to be added, as a launch would.

use std::path::Path;

use dogwatch_api::{self as api, NewJobs, NewSession};
use dogwatch_config::secrets::without_own_secrets;
use dogwatch_core::{Actor, Agent, Caps, Denial, JobAgent, JobOptions};
use dogwatch_git::Checkout;
use dogwatch_os::attributes::Attributes;

use crate::engine::Engine;
use crate::engine::launch_settings::drafts::invalid;
use crate::engine::launch_settings::{caps, job_sessions};
use crate::jobs::plan::JobPlan;
use crate::jobs::settings::{JobSettings, PrivateCheck};
use crate::problem::Problem;
use crate::runner::launch;

const DEFAULT_AGENT: &str = "claude";
const MOST_AGENTS: usize = 10;

pub fn plan(engine: &mut Engine, actor: &Actor, mut new: NewJobs) -> Result<JobPlan, Problem> {
    // A profile or a check may have been saved a moment ago.
    engine.reload_config();
    if let Actor::Agent(agent) = actor {
        confine(engine, agent, &mut new)?;
    }
    match new.agents.len() {
        0 => new.agents.push(DEFAULT_AGENT.to_owned()),
        1..=MOST_AGENTS => {}
        _ => return Err(invalid(format!("a job can have {MOST_AGENTS} agents at most"))),
    }
    // A job's caps hold whichever agent gets it.
    let profiles = new.agents.iter().filter_map(|name| engine.config.profiles.get(name));
    new.caps =
        new.caps.or(profiles.fold(api::Caps::default(), |caps, profile| caps.tightest(profile.caps())));
    let priority = new.priority.or_else(|| engine.config.profiles.get(new.agents.first()?)?.priority);
    new.env.retain(|name, _| !launch::is_dropped(name));
    let checkout = Checkout::around(&new.cwd);
    let folder = checkout
        .as_ref()
        .and_then(|it| Some(new.cwd.canonicalize().ok()?.strip_prefix(&it.root).ok()?.to_owned()));
    let (folder, repository) =
        (folder.unwrap_or_default(), checkout.map(|it| it.project().to_owned()).unwrap_or_default());
    let project = engine.config.project(&repository);
    let whole_check = match new.check {
        Some(typed) => Some(from_the_top(&folder, typed)),
        None => project.check.map(|check| check.0),
    };
    let check = whole_check.as_deref().map(without_own_secrets);
    let private_check = whole_check.filter(|whole| Some(whole) != check.as_ref());
    let attributes = Attributes { umask: new.umask, nice: new.nice };
    let settings = JobSettings {
        env: new.env,
        args: new.args,
        is_headless: new.headless,
        attributes,
        folder,
        private_check: private_check.map(|command| PrivateCheck { repository, command }),
    };

    let (mut launches, mut job_caps) = (Vec::new(), Caps::default());
    let mut try_launch = |name: String, is_reviewer| {
        let session = NewSession { agent: name.clone(), cwd: new.cwd.clone(), ..NewSession::default() };
        let draft =
            job_sessions::draft_with(engine.drafter(), session, &settings, check.as_deref(), is_reviewer)?;
        if draft.driver.check(&draft.manifest.setup).is_ok_and(|conversation| conversation.is_some()) {
            return Err(invalid("a job gets a conversation of its own, so its arguments can't name one"));
        }
        let reporting = caps::reporting_of(draft.driver, draft.session.spec.mode);
        job_caps = caps::change_of(new.caps).applied_to(Caps::default(), reporting).map_err(invalid)?;
        launches.push((draft.driver, draft.manifest.setup));
        Ok(JobAgent {
            name,
            account: draft.session.account,
            counts_tokens: reporting.tokens,
            reports_cost: reporting.cost,
        })
    };
    let agents = new.agents.into_iter().map(|name| try_launch(name, false)).collect::<Result<Vec<_>, _>>()?;
    let reviewer = new.review.map(|name| try_launch(name, true)).transpose()?;
    let is_of_one_vendor =
        launches[..agents.len()].windows(2).all(|pair| pair[0].0.name() == pair[1].0.name());
    if !settings.args.is_empty() && !is_of_one_vendor {
        return Err(invalid(
            "the arguments after -- can't fit several agents; give each a profile with its own",
        ));
    }
    let options = JobOptions {
        settings: JobSettings::new_id(),
        agents,
        reviewer,
        check,
        priority: priority.unwrap_or(0),
        not_before: new.at,
        caps: job_caps,
    };
    Ok(JobPlan { options, settings, launches, has_setup: project.setup.is_some() })
}

/// Every check runs at the repository's top, so that those of several folders can judge one merge.
fn from_the_top(folder: &Path, typed: String) -> String {
    let folder = folder.to_string_lossy();
    let relative = if folder.starts_with('-') { format!("./{folder}") } else { folder.to_string() };
    match shlex::try_quote(&relative) {
        Ok(quoted) if !folder.is_empty() && !typed.trim().is_empty() => {
            let is_one_list = !typed.replace("&&", "").contains([';', '&', '\n']) && !typed.contains("||");
            if is_one_list {
                format!("cd {quoted} && {typed}")
            } else {
                format!("cd {quoted} || exit; {typed}")
            }
        }
        _ => typed,
    }
}

/// A person who releases the job sees its text and its agent. They don't see what else an agent could slip in.
fn confine(engine: &Engine, agent: &Agent, new: &mut NewJobs) -> Result<(), Problem> {
    let is_plain = new.check.is_none() && new.args.is_empty() && new.base.is_none();
    if !is_plain || new.caps != api::Caps::default() {
        let to = "give a job a check, arguments, a base or caps";
        return Err(Denial::PersonOnly { to, agent: agent.name.clone() }.into());
    }
    let outside = || Denial::PersonOnly { to: "add a job from outside a session", agent: agent.name.clone() };
    let own = engine.sessions.require(agent.session.as_ref().ok_or_else(outside)?)?;
    // What a person gave the session, and not whatever its agent has set since.
    let manifest = own.manifest.as_ref().filter(|_| !own.session.lacks_settings());
    let manifest =
        manifest.ok_or_else(|| invalid("its session's environment isn't known, and a job needs one"))?;
    (new.env, new.umask, new.nice) =
        (manifest.setup.env.clone(), manifest.attributes.umask, manifest.attributes.nice);
    // So the job starts from the person's commit and goes to their branch, wherever the agent stands.
    let cwd = &own.session.spec.cwd;
    new.cwd = Checkout::around(cwd).map_or_else(|| cwd.clone(), |checkout| checkout.project().to_owned());
    if new.agents.is_empty() && !dogwatch_agents::is_plain(own.driver.name()) {
        new.agents.push(own.driver.name().to_owned());
    }
    Ok(())
}
