//! The session that a command means when it is given no name.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use dogwatch_api::{Attention, Control, ListQuery, Origin, Session, State};
use dogwatch_config::variables::{RUN_VARIABLE, session_in_marker};
use dogwatch_core::{as_typed, check_name, split_address};
use dogwatch_git::Checkout;

use crate::arguments::Name;
use crate::client::connection::Connection;
use crate::client::stored_state;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

/// In an error.
const MOST_NAMED: usize = 8;
/// A worktree of this checkout is further off than any folder above.
const IN_A_WORKTREE: usize = usize::MAX;

/// What the command does to the session. A change says which one it took.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Wait,
    Change,
    /// A change that suits a stopped session as well as a live one.
    ChangeAny,
    Resume,
    Adopt,
    Release,
}

impl Purpose {
    /// Whether it goes before the others in its directory.
    pub fn prefers(self, session: &Session) -> bool {
        match self {
            Self::Read | Self::Wait | Self::Change => is_live(session),
            Self::ChangeAny => true,
            Self::Resume => {
                session.needs_person || matches!(session.state, State::Stopped | State::Dead | State::Limited)
            }
            Self::Adopt => session.adoptable,
            Self::Release => session.origin == Origin::Adopted,
        }
    }
}

impl From<Control> for Purpose {
    fn from(control: Control) -> Self {
        match control {
            Control::Resume => Self::Resume,
            Control::Release => Self::Release,
            Control::Interrupt | Control::Stop | Control::Restart | Control::Sleep => Self::Change,
        }
    }
}

/// The name that was typed, or else that of the one session in this directory.
pub async fn name(connection: &Connection, typed: Option<Name>, purpose: Purpose) -> Outcome<String> {
    match typed {
        Some(name) => Ok(name.to_string()),
        None => implied(&all_sessions(connection).await?, purpose),
    }
}

/// For what can't be undone. In a script, a missing name is most likely an unquoted variable that is empty.
pub fn require_name_in_a_script(command: &str) -> Outcome {
    let needed = || Failure::Usage(format!("in a script, `{command}` needs the session's name"));
    if std::io::stdin().is_terminal() { Ok(()) } else { Err(needed()) }
}

/// For commands that last, and so go by ids. Each is there once, however it was spelt.
pub async fn look_up(connection: &Connection, names: &[String]) -> Outcome<Vec<Session>> {
    connection.live().await?;
    let mut sessions: Vec<Session> = Vec::new();
    for name in names {
        let session = connection.persist(async |client| client.session(name).await).await?;
        if sessions.iter().all(|earlier| earlier.id != session.id) {
            sessions.push(session);
        }
    }
    Ok(sessions)
}

/// Silent about the daemon, since the command's own request tells of any trouble.
pub async fn all_sessions(connection: &Connection) -> Outcome<Vec<Session>> {
    let client = match connection.current().await {
        Ok(Some(_)) => connection.client.clone(),
        _ => stored_state::client(&connection.paths),
    };
    Ok(client.sessions(&ListQuery { all: true }).await?)
}

pub fn implied(sessions: &[Session], purpose: Purpose) -> Outcome<String> {
    let marker = std::env::var(RUN_VARIABLE).unwrap_or_default();
    if let Some(own) = sessions.iter().find(|session| session.id == session_in_marker(&marker)) {
        // An agent's directory is its own session's, which is seldom the one that it wants to steer.
        return match purpose {
            Purpose::Read => Ok(own.name.clone()),
            _ => Err(Failure::Usage("inside a session, name the session that you mean".to_owned())),
        };
    }
    match candidates(sessions, purpose)[..] {
        [only] => {
            if !matches!(purpose, Purpose::Read | Purpose::Wait) {
                warn(&format!("using {}, the session in this directory", only.name));
            }
            Ok(only.name.clone())
        }
        [] if sessions.is_empty() => {
            Err(Failure::Usage("there are no sessions; `dogwatch run claude` starts one".to_owned()))
        }
        [] => Err(Failure::Usage(format!(
            "there is no session in this directory; name one of {}",
            listed(&Vec::from_iter(sessions))
        ))),
        ref several => Err(Failure::Usage(format!(
            "this directory has several sessions; name one of {}",
            listed(several)
        ))),
    }
}

/// The sessions that a command in this directory may mean.
pub fn candidates(sessions: &[Session], purpose: Purpose) -> Vec<&Session> {
    let Some(here) = Here::current() else { return Vec::new() };
    let mut near: Vec<_> = sessions.iter().filter_map(|it| Some((here.distance_to(it)?, it))).collect();
    // A team's lanes and the ended conversations that were found gather in a directory unasked.
    let is_incidental = |it: &Session| it.lane.is_some() || (it.only_watched && !is_live(it));
    if near.iter().any(|(_, it)| !is_incidental(it)) {
        near.retain(|(_, it)| !is_incidental(it));
    }
    let ranks = near.iter().map(|(distance, it)| (!purpose.prefers(it), *distance));
    let Some((is_second_best, reach)) = ranks.min() else { return Vec::new() };
    // A nearer one always stays in question, or a second `stop` would go on to the next session.
    near.retain(|(distance, it)| {
        *distance < reach || (*distance == reach && (is_second_best || purpose.prefers(it)))
    });
    near.into_iter().map(|(_, session)| session).collect()
}

pub fn is_live(session: &Session) -> bool {
    session.state != State::Stopped && session.attention != Attention::Ended
}

pub fn is_known(sessions: &[Session], word: &str) -> bool {
    sessions.iter().any(|session| session.name == word.trim() || session.id == word.trim())
}

/// Whether a command's only word may be a session's name, even a mistyped one, and so is not its text.
pub fn looks_like_a_name(sessions: &[Session], word: &str) -> bool {
    /// Any short word is near a short name.
    const SHORTEST_TYPO: usize = 3;
    let (bare, host) = split_address(word.trim()).unzip();
    let is_near = |it: &Session| strsim::osa_distance(&word.to_lowercase(), &it.name.to_lowercase()) <= 1;
    let is_typo = || word.len() >= SHORTEST_TYPO && sessions.iter().any(is_near);
    is_known(sessions, word)
        || (check_name(bare.unwrap_or(word.trim())).is_ok()
            && host.map_or_else(is_typo, |host| check_name(host).is_ok()))
}

/// "api (idle), web (stopped)"
pub fn listed(sessions: &[&Session]) -> String {
    let named = sessions.iter().take(MOST_NAMED).map(|it| format!("{} ({})", as_typed(&it.name), it.state));
    let more = (sessions.len() > MOST_NAMED)
        .then(|| format!("and {} more in `dogwatch ls --all`", sessions.len() - MOST_NAMED));
    named.chain(more).collect::<Vec<_>>().join(", ")
}

struct Here {
    /// This directory, and those above it that are part of the same project.
    folders: Vec<PathBuf>,
    checkout: Option<Checkout>,
}

impl Here {
    fn current() -> Option<Self> {
        let directory = std::env::current_dir().ok()?.canonicalize().ok()?;
        let checkout = Checkout::around(&directory);
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or("/".into());
        // A session in the home folder, or above a repository, isn't about everything below it.
        let is_same_project = |folder: &&Path| {
            !home.starts_with(folder) && checkout.as_ref().is_none_or(|it| folder.starts_with(&it.root))
        };
        let above = directory.ancestors().skip(1).take_while(is_same_project);
        let folders = std::iter::once(directory.as_path()).chain(above).map(Path::to_owned).collect();
        Some(Self { folders, checkout })
    }

    /// How many folders up it is.
    fn distance_to(&self, session: &Session) -> Option<usize> {
        if !session.is_local() {
            return None;
        }
        let places = std::iter::once(&session.cwd).chain(&session.worktree);
        let places: Vec<PathBuf> = places.filter_map(|place| place.canonicalize().ok()).collect();
        self.folders.iter().position(|folder| places.contains(folder)).or_else(|| {
            let worktree = Checkout::at(session.worktree.as_ref().filter(|_| !session.for_job)?)?;
            (worktree.project() == self.checkout.as_ref()?.root).then_some(IN_A_WORKTREE)
        })
    }
}
