//! Who may do what. [`Power::rule`] is the table, and every route and every command passes it.

use super::state::Session;
use super::step::Step;
use crate::model::{Actor, Agent, Command, Denial, Goal, Message, MessageStatus, Reason, Sender};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    Read,
    /// Those in the vendors' homes that no session has.
    ReadOtherConversations,
    Send,
    /// Upload a file, or send a message that has one.
    AttachFiles,
    /// Run a command of an agent's own, such as `/compact`.
    RunCommand,
    Ask,
    Notify,
    Start,
    /// Have the daemon run git, the forge's client and a project's `setup`. An agent can write what those run, and
    /// the daemon is outside its sandbox.
    PrepareWorktree,
    Fork,
    /// Give a session another agent, with other arguments and keys.
    HandOff,
    Mark,
    /// Take back a message that somebody else sent.
    Withdraw,
    /// Interrupt, stop or rename.
    Control,
    /// Whatever can bring a new process: resume, restart, sleep and wake.
    Revive,
    Remove,
    Answer,
    Attach,
    Adopt,
    Configure,
    Dismiss,
    /// Add a job, which is held if an agent does.
    ProposeJob,
    /// Anything else that changes a job.
    ManageJobs,
    /// Delete merged branches and saved work.
    Prune,
    ActOnOtherHosts,
    Administer,
}

/// Where an agent has a power. A person has each everywhere.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Everywhere,
    ItselfAndControlled,
    /// The sessions that it started and its own lanes, or for an orchestrator all others.
    Controlled,
    Nowhere,
}

impl Power {
    /// With the words that end "only a person can".
    fn rule(self) -> (Scope, &'static str) {
        use Scope::{Controlled, Everywhere, ItselfAndControlled, Nowhere};
        match self {
            Self::Read => (Everywhere, "read"),
            Self::ReadOtherConversations => (Nowhere, "read a conversation that no session has"),
            Self::Send => (Everywhere, "send"),
            Self::AttachFiles => (Nowhere, "attach files"),
            // Commands change permissions, models and logins, and a custom one runs its shell lines unasked.
            Self::RunCommand => (Nowhere, "run an agent's own commands"),
            Self::Ask => (Everywhere, "ask"),
            Self::Notify => (Everywhere, "notify"),
            Self::Start => (Everywhere, "start a session"),
            Self::PrepareWorktree => {
                (Nowhere, "have the daemon make a worktree (`dogwatch run` makes one itself)")
            }
            Self::Fork => (ItselfAndControlled, "fork"),
            Self::HandOff => (Nowhere, "hand a session off"),
            Self::Mark => (ItselfAndControlled, "change"),
            Self::Withdraw => (ItselfAndControlled, "withdraw others' messages to"),
            Self::Control | Self::Revive => (Controlled, "control"),
            Self::Remove => (Controlled, "remove"),
            Self::Answer => (Nowhere, "answer a request"),
            // Keys can answer a dialog.
            Self::Attach => (Nowhere, "attach"),
            Self::Adopt => (Nowhere, "adopt or release a session"),
            Self::Configure => (Nowhere, "change settings"),
            Self::Dismiss => (Nowhere, "dismiss a notification"),
            Self::ProposeJob => (Everywhere, "propose a job"),
            Self::ManageJobs => (Nowhere, "release, revise, cancel or accept a job"),
            Self::Prune => (Nowhere, "prune"),
            Self::ActOnOtherHosts => (Nowhere, "do more on another host than send and ask"),
            Self::Administer => (Nowhere, "manage the daemon and its hosts"),
        }
    }
}

impl Command {
    fn power(&self) -> Power {
        match self {
            Self::Send { attachments, .. } if !attachments.is_empty() => Power::AttachFiles,
            Self::Send { .. } => Power::Send,
            Self::SendCommand { .. } => Power::RunCommand,
            Self::Ask { .. } | Self::TakeOver(_) => Power::Ask,
            // Whose message it is has been asked of `Actor::may_withdraw`.
            Self::Unsend(_) => Power::Send,
            Self::HandOff(_) => Power::HandOff,
            Self::Mark { .. } => Power::Mark,
            Self::Interrupt | Self::Stop | Self::Rename(_) => Power::Control,
            Self::Resume | Self::Restart | Self::Sleep | Self::Wake => Power::Revive,
            Self::Cut | Self::Retire { .. } | Self::Remove(_) => Power::Remove,
            Self::Answer { .. } => Power::Answer,
            Self::Adopt | Self::Release => Power::Adopt,
            // So a new command is closed to agents until it is listed above.
            _ => Power::Configure,
        }
    }
}

impl Actor {
    /// `target` is the session that the power is used on, if any.
    pub fn may(&self, power: Power, target: Option<&Session>) -> Result<(), Denial> {
        let Self::Agent(agent) = self else { return Ok(()) };
        let (scope, to) = power.rule();
        let person_only = |to| Err(Denial::PersonOnly { to, agent: agent.name.clone() });
        let target = match (scope, target) {
            (Scope::Everywhere, _) => return Ok(()),
            (Scope::Nowhere, _) | (_, None) => return person_only(to),
            (Scope::ItselfAndControlled | Scope::Controlled, Some(target)) => target,
        };
        let is_itself = agent.session.as_ref() == Some(&target.id);
        // It would run with a person's own flags and keys, which they have given to nobody.
        if target.is_only_watched() && (!is_itself || power == Power::Fork) {
            return person_only("take up a found session");
        }
        match is_itself {
            true if scope == Scope::Controlled => Err(Denial::Itself(agent.name.clone())),
            true => Ok(()),
            false if agent.is_orchestrator || agent.owns(target) => target.check_left_to_person(power),
            false => Err(Denial::NotItsOwn { to, target: target.name.clone(), agent: agent.name.clone() }),
        }
    }

    /// `target` is the session that has the message, unless that is on another host.
    pub fn may_withdraw(&self, sender: &Sender, target: Option<&Session>) -> Result<(), Denial> {
        let Self::Agent(agent) = self else { return Ok(()) };
        let person_only = |to| Err(Denial::PersonOnly { to, agent: agent.name.clone() });
        match sender {
            Sender::Session(name) if *name == agent.name => Ok(()),
            Sender::Team(team) if agent.speaks_for.contains(team) => Ok(()),
            Sender::Person => person_only("withdraw a person's message"),
            _ if target.is_none() => person_only("withdraw another's message to another host"),
            _ => self.may(Power::Withdraw, target),
        }
    }
}

impl Agent {
    /// Whether it started the session, through others perhaps, or has it as a lane.
    pub fn owns(&self, session: &Session) -> bool {
        self.session.as_ref().is_some_and(|own| session.options.ancestors.contains(own))
            || session.lane.as_ref().is_some_and(|lane| self.speaks_for.contains(&lane.pair.from))
    }
}

impl Session {
    /// What control of a session doesn't give: to undo a person's stop, or to get round a limit.
    fn check_left_to_person(&self, power: Power) -> Result<(), Denial> {
        let left = |why| Err(Denial::LeftToPerson { target: self.name.clone(), why });
        let makes_a_process = matches!(power, Power::Revive | Power::Fork);
        let is_a_persons = |message: &Message| message.sender == Sender::Person;
        let binds_others = self.lane.is_some() || self.family.has_descendants();
        if (makes_a_process || power == Power::Remove) && self.is_stopped_for_good() {
            left("is stopped, and not by an agent")
        } else if makes_a_process && self.family.has_stopped_ancestor() {
            left("was started by a session that is stopped")
        } else if makes_a_process && self.overrun().is_some() {
            left("is held at a cap")
        } else if power == Power::Remove && self.messages_with(MessageStatus::Queued).any(is_a_persons) {
            Err(Denial::WouldDiscardMessage(self.name.clone()))
        } else if power == Power::Remove && binds_others && self.options.has_limits() {
            Err(Denial::WouldLiftLimits(self.name.clone()))
        } else {
            Ok(())
        }
    }

    /// By a person or their `--stop-at`. An end with no known author counts as a person's.
    pub(crate) fn is_stopped_for_good(&self) -> bool {
        match (self.family.stop, self.goal()) {
            (Some(stop), _) => stop.is_final,
            (None, Goal::Rest(reason)) => reason != Reason::Finished,
            (None, Goal::Recover | Goal::Relaunch | Goal::Sleep | Goal::Wake) => false,
        }
    }
}

pub(super) fn authorize(step: &Step, command: &Command) -> Result<(), Denial> {
    let (session, power) = (&step.session, command.power());
    step.actor.may(power, Some(session))?;
    if !step.actor.is_agent() || power != Power::Revive {
        return Ok(());
    }
    let is_held = session.prompting().unfinished.is_some()
        || session.run.obstacle().is_some()
        || session.holding_limit().is_some();
    let is_down = session.run.is_over() && session.goal() != Goal::Sleep;
    let why = if is_down && session.attempts() >= step.policy.max_attempts.max(1) {
        "has used up its attempts to resume"
    } else if *command == Command::Resume && !session.run.is_over() && is_held {
        "is held by a limit, an error or a budget that is used up"
    } else {
        return Ok(());
    };
    Err(Denial::LeftToPerson { target: session.name.clone(), why })
}
