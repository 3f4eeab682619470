//! `wait`.

use std::time::Duration;

use dogwatch_api::{
    Event, EventKind, MessageStatus, OwedWork, Session, State, StateQuery, Why, WorkOwner, WorkStatus,
};
use dogwatch_core::ActionKind;
use futures_util::future::try_join_all;
use tokio::sync::watch;

use super::follow::{alongside, within};
use super::here::{self, Purpose};
use super::outlook::{Outlook, Watcher, hold, unless_gone};
use crate::arguments::Wait;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{say, say_json, warn};
use crate::output::{advice, render};

/// Even `--timeout 0` gets its one look.
const ONE_LOOK: Duration = Duration::from_millis(250);

struct Goal {
    states: Vec<State>,
    tasks: Vec<WorkStatus>,
    /// A wait for one named session's state prints nothing, and goes on through a stop, as scripts expect of it.
    is_plain: bool,
}

#[derive(Clone)]
enum Standing {
    Awaited(Outlook),
    Reached(Box<Session>),
}

pub async fn wait(connection: &Connection, wait: Wait) -> Outcome {
    let is_plain = wait.names.len() == 1 && !wait.state.is_empty() && wait.task.is_empty() && !wait.any;
    let goal = Goal { states: wait.state, tasks: wait.task, is_plain };
    let mut names: Vec<String> = wait.names.iter().map(|name| name.to_string()).collect();
    if names.is_empty() {
        names.push(here::name(connection, None, Purpose::Wait).await?);
    }
    let sessions = here::look_up(connection, &names).await?;

    let standings = watch::Sender::new(vec![Standing::Awaited(Outlook::Open); sessions.len()]);
    let following = sessions.iter().enumerate().map(|(place, session)| {
        let standings = &standings;
        follow(connection, &goal, &session.id, move |now| standings.send_modify(|all| all[place] = now))
    });
    let waiting = async {
        tokio::select! {
            Err(failure) = try_join_all(following) => Err(failure),
            () = until_settled(&sessions, standings.subscribe(), wait.any) => Ok(()),
        }
    };
    let is_timed_out =
        within(wait.timeout.map(|limit| limit.max(ONE_LOOK)), waiting).await.transpose()?.is_none();

    let (mut reached, mut causes) = (Vec::new(), Vec::new());
    let standings = standings.borrow().clone();
    for (session, standing) in sessions.iter().zip(standings) {
        match standing {
            Standing::Reached(session) => reached.push(*session),
            Standing::Awaited(Outlook::Open | Outlook::Delayed(_)) if is_timed_out => {
                match connection.reader().await.why(&session.id).await {
                    Ok(now) if goal.is_only_a_task() && goal.has_task(&now) => reached.push(now.session),
                    Ok(now) => causes.push(goal.progress_of(&now.session)),
                    Err(error) => causes.push(format!("{}: {error}", session.name)),
                }
            }
            Standing::Awaited(outlook) => causes.extend(news(session, &outlook)),
        }
    }
    if wait.any {
        reached.truncate(1);
    }
    if wait.format.json {
        say_json(&reached);
    } else if !goal.is_plain {
        reached.iter().for_each(|session| say(&session.name));
    }
    if reached.len() == if wait.any { 1 } else { sessions.len() } {
        return Ok(());
    }
    let missing = sessions.iter().filter(|session| reached.iter().all(|it| it.id != session.id));
    let missing = Vec::from_iter(missing.map(|session| session.name.as_str()));
    let sentence = format!(
        "waiting for {} to {}; {}",
        missing.join(if wait.any { " or " } else { " and " }),
        goal.in_words(),
        causes.join("; ")
    );
    Err(if is_timed_out {
        Failure::Timeout(format!("timed out {sentence}"))
    } else {
        Failure::new(format!("gave up {sentence}"))
    })
}

/// Returns once the goal is met, or nothing more can happen without a person. Until then it tells of holds.
async fn until_settled(sessions: &[Session], mut standings: watch::Receiver<Vec<Standing>>, any: bool) {
    let mut told = vec![None; sessions.len()];
    while standings.changed().await.is_ok() {
        let now = standings.borrow_and_update();
        let is_open = |it: &Standing| matches!(it, Standing::Awaited(Outlook::Open | Outlook::Delayed(_)));
        if !now.iter().any(is_open) || (any && now.iter().any(|it| matches!(it, Standing::Reached(_)))) {
            return;
        }
        for ((session, standing), told) in sessions.iter().zip(now.iter()).zip(&mut told) {
            let Standing::Awaited(outlook) = standing else { continue };
            let news = news(session, outlook);
            news.iter().filter(|_| news != *told).for_each(|news| warn(&format!("still waiting: {news}")));
            *told = news;
        }
    }
}

fn news(session: &Session, outlook: &Outlook) -> Option<String> {
    match outlook {
        Outlook::Open => None,
        Outlook::Delayed(cause) | Outlook::Stuck(cause) => Some(cause.clone()),
        Outlook::Removed => Some(format!("{} was removed", session.name)),
    }
}

async fn follow(connection: &Connection, goal: &Goal, id: &str, report: impl Fn(Standing)) -> Outcome {
    let watching = async {
        let mut watcher = Watcher::new(connection, id);
        loop {
            report(Standing::Awaited(watcher.next(|why| goal.outlook(why)).await));
        }
    };
    let reached = alongside(goal.reach(connection, id), watching).await?;
    report(reached.map_or(Standing::Awaited(Outlook::Removed), |session| Standing::Reached(session.into())));
    Ok(())
}

impl Goal {
    fn is_only_a_task(&self) -> bool {
        self.states.is_empty() && !self.tasks.is_empty()
    }

    /// With no condition, it is the end of the work at hand.
    fn states(&self) -> &[State] {
        if self.states.is_empty() && self.tasks.is_empty() {
            &[State::Idle, State::Asleep]
        } else {
            &self.states
        }
    }

    /// A mark from before the newest message counts only after that message's turn, which may undo it.
    fn has_task(&self, Why { session, recent, .. }: &Why) -> bool {
        let is_mark = |event: &Event| event.kind() == EventKind::Task;
        let decides = |event: &&Event| is_mark(event) || event.message_status() == Some(MessageStatus::Sent);
        let is_current = session.owed_work != Some(OwedWork::Message)
            || (session.queued == 0 && recent.iter().rfind(decides).is_some_and(is_mark));
        self.tasks.contains(&session.task) && is_current && !session.task_may_reopen && !session.stale
    }

    /// `None` if the session is removed first.
    async fn reach(&self, connection: &Connection, id: &str) -> Outcome<Option<Session>> {
        let (query, mut watcher) = (StateQuery::any_of(self.states()), Watcher::new(connection, id));
        loop {
            if !self.is_only_a_task() {
                let asking = connection.persist(async |client| unless_gone(client.wait(id, &query).await));
                let Some(session) = asking.await? else { return Ok(None) };
                let is_about_to_wake = session.state == State::Asleep && session.owed_work.is_some();
                if self.tasks.is_empty() && !(self.states.is_empty() && is_about_to_wake) {
                    return Ok(Some(session));
                }
            }
            match watcher.why().await? {
                Some(why) if !self.has_task(&why) => watcher.changed().await?,
                reached => return Ok(reached.map(|why| why.session)),
            }
        }
    }

    fn outlook(&self, why: &Why) -> Outlook {
        let session = &why.session;
        let lacks_task = !self.tasks.is_empty() && !self.has_task(why);
        let lacks_state = !self.is_only_a_task() && !self.states().contains(&session.state);
        let is_at_rest = matches!(session.state, State::Idle | State::Asleep)
            && matches!(session.owner, None | Some(WorkOwner::Person))
            && !session.task_may_reopen;
        let needs_help = session.owner == Some(WorkOwner::Person) || session.state == State::NeedsInput;
        let is_handed_back = matches!(session.task, WorkStatus::Blocked | WorkStatus::UserReview);
        if session.stale {
            Outlook::Delayed(render::sentence(session))
        } else if !lacks_task && !lacks_state && !needs_help {
            Outlook::Open
        } else if session.state.is_final() || !here::is_live(session) {
            if self.is_plain { Outlook::Delayed(hold(why)) } else { Outlook::Stuck(hold(why)) }
        } else if lacks_task && is_at_rest && (session.needs_person || is_handed_back) {
            let go_on = advice::sentence(ActionKind::SendText.on(&session.name));
            Outlook::Stuck(format!("{}, and waits for you; {go_on} has it go on", self.progress_of(session)))
        } else if lacks_task && is_at_rest {
            Outlook::Delayed(format!("{}, and nothing tells it to go on", self.progress_of(session)))
        } else if needs_help || matches!(session.state, State::Asleep | State::Dead | State::Limited) {
            Outlook::Delayed(hold(why))
        } else if session.state == State::Alive && self.states().contains(&State::Idle) {
            Outlook::Delayed(format!("{} is alive, which is all that is known of it", session.name))
        } else {
            Outlook::Open
        }
    }

    /// "be idle or stopped"
    fn in_words(&self) -> String {
        let states = Vec::from_iter(self.states().iter().map(State::as_str)).join(" or ");
        let tasks = Vec::from_iter(self.tasks.iter().map(WorkStatus::as_str)).join(" or ");
        match (states.is_empty(), tasks.is_empty()) {
            (_, true) => format!("be {states}"),
            (true, false) => format!("have task {tasks}"),
            (false, false) => format!("be {states} with task {tasks}"),
        }
    }

    fn progress_of(&self, session: &Session) -> String {
        let state = render::sentence(session).trim_end_matches('.').to_owned();
        if !self.tasks.is_empty() {
            let note = session.task_note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
            format!("{state}, with task {}{note}", session.task)
        } else if session.state == State::Idle && self.states().contains(&State::Idle) && !session.stale {
            format!("{state}, but has a message or a prompt on its way")
        } else {
            state
        }
    }
}
