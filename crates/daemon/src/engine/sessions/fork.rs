//! A new session whose conversation begins as a copy of another's.

use dogwatch_api::{NewFork, NewSession};
use dogwatch_core::{Actor, Agent, Caps, ConversationId, Mode, Power, SessionId, free_name};

use super::create;
use super::family::Family;
use crate::engine::Engine;
use crate::engine::launch_settings::drafts::Draft;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

pub fn fork(engine: &mut Engine, name: &str, fork: NewFork, actor: &Actor) -> Result<SessionId, Problem> {
    engine.refresh(&engine.id_of(name)?)?;
    let (source, message) = (engine.sessions.named(name)?, fork.message.clone());
    let Fork { new, conversation, caps } = plan(source, fork, actor, &engine.family())?;
    let mut draft = engine.drafter().draft(source.driver, new)?;
    let Draft { session: copy, manifest, .. } = &mut draft;
    manifest.setup.wrapped = source.setup().wrapped;
    *copy = copy.clone().with_fork_of(Some(conversation));
    (copy.options.caps, manifest.options.caps) = (caps, caps);
    manifest.asked = source.manifest.as_ref().map(|it| it.asked.clone()).unwrap_or_default();
    copy.options.profile.clone_from(&source.session.options.profile);
    manifest.options.profile.clone_from(&copy.options.profile);
    engine.family().bind(actor, &mut draft, Some(&source.session))?;
    create::start(engine, actor, draft, message)
}

/// The new session that a fork asks for, and what it takes from its source besides.
struct Fork {
    new: NewSession,
    conversation: ConversationId,
    caps: Caps,
}

/// A copy has its source's directory, settings and caps, and none of its usage, queue or task.
/// An agent's copy is bound by the agent's limits and the source's, in place of caps of its own.
fn plan(source: &Supervised, fork: NewFork, actor: &Actor, family: &Family<'_>) -> Result<Fork, Problem> {
    let Supervised { session, driver, manifest, .. } = source;
    actor.may(Power::Fork, Some(session))?;
    let refused = |why: &str| Problem::Conflict(format!("{} can't be forked: {why}", session.name).into());
    if !driver.capabilities(session.spec.mode).forks {
        return Err(refused(&format!("{} has no way to copy a conversation", driver.name())));
    }
    let manifest = manifest.as_ref().ok_or_else(|| refused("its launch settings are gone"))?;
    manifest.check_flags(&session.name)?;
    let setup = manifest.setup.clone();
    let has_history = |id: &_| driver.is_resumable(&setup, id).unwrap_or(false);
    let own = session.conversation().cloned().filter(|id| session.has_history() || has_history(id));
    let copied = own.or_else(|| session.forks().cloned()).filter(has_history);
    let copied = copied.ok_or_else(|| refused("it has no conversation to copy"))?;
    let default_name = || free_name(&session.fork_name(), |name| family.sessions.is_taken(name));
    let mut new = NewSession {
        agent: driver.name().to_owned(),
        name: Some(fork.name.unwrap_or_else(default_name)),
        cwd: setup.cwd.clone(),
        headless: Some(setup.mode == Mode::Headless),
        args: source.args_in_force(family.store),
        env: match session.lacks_settings() {
            true => fork.env.into_iter().chain(setup.env.clone()).collect(),
            false => setup.env.clone(),
        },
        umask: manifest.attributes.umask,
        nice: manifest.attributes.nice,
        message: fork.message.clone(),
        size: Some((manifest.size.cols, manifest.size.rows)),
        pinned_env: manifest.pinned_env.clone(),
        priority: Some(session.options.priority),
        mcp: session.options.mcp,
        settings: session.options.settings.clone(),
        ..NewSession::default()
    };
    let mut caps = session.options.caps;
    if let Actor::Agent(agent @ Agent { session: Some(own), .. }) = actor {
        (caps, new.settings) = Default::default();
        if *own != session.id && !agent.owns(session) {
            new.pinned_env.clear();
            family.confine(actor, *driver, &mut new)?;
        }
    }
    Ok(Fork { new, conversation: copied, caps })
}
