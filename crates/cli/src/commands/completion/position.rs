//! Which argument the last word of an unfinished command line is, and what kind of name it takes.

use clap::{Arg, Command, CommandFactory};

use crate::arguments::Arguments;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Session,
    Job,
    Batch,
    Team,
    /// Without the profiles.
    Agent,
    AgentOrProfile,
    Host,
    State,
    Task,
    Answer,
}

pub struct Position {
    pub kind: Kind,
    /// Such as `job accept`.
    pub command: String,
    pub is_forced: bool,
    /// The start of the word, if that is `--flag=`.
    pub flag: String,
    /// What follows that, up to the last comma of a list.
    pub list_so_far: String,
    /// The values that the argument has already.
    pub taken: Vec<String>,
}

impl Position {
    /// `words` follow the program's name. `None` if the last is a command, a flag or anything else but a name.
    pub fn of(words: &[String]) -> Option<Self> {
        let (current, before) = words.split_last()?;
        let mut program = Arguments::command();
        program.build();
        let (mut command, mut path, mut positionals) = (&program, Vec::new(), Vec::new());
        let mut awaiting_value = None;
        for word in before {
            if word == "--" {
                return None;
            } else if awaiting_value.take().is_some() && !word.starts_with("--") {
                continue;
            } else if word.starts_with('-') && word.len() > 1 {
                awaiting_value = flag_named(command, word).filter(|flag| flag.get_action().takes_values());
            } else if let Some(inner) = command.find_subcommand(word) {
                command = inner;
                path.push(inner.get_name());
            } else {
                positionals.push(word.clone());
            }
        }
        let (argument, value) = match (current.starts_with('-'), awaiting_value) {
            (true, _) => {
                current.split_once('=').and_then(|(flag, value)| Some((flag_named(command, flag)?, value)))?
            }
            (false, Some(flag)) => (flag, current.as_str()),
            (false, None) => {
                let repeated = || {
                    command.get_positionals().find(|it| matches!(it.get_action(), clap::ArgAction::Append))
                };
                let next = command.get_positionals().nth(positionals.len()).or_else(repeated);
                (next.filter(|it| !it.is_last_set())?, current.as_str())
            }
        };
        let command = path.join(" ");
        let list_end = value.rfind(',').filter(|_| argument.get_value_delimiter().is_some());
        let list_so_far = list_end.map_or("", |comma| &value[..=comma]);
        Some(Self {
            kind: kind_of(&command, argument)?,
            command,
            is_forced: before.iter().any(|word| word == "--force" || word == "-f"),
            flag: current[..current.len() - value.len()].to_owned(),
            list_so_far: list_so_far.to_owned(),
            taken: match argument.is_positional() {
                true => positionals,
                false => list_so_far.split(',').map(str::to_owned).collect(),
            },
        })
    }
}

/// Of short flags that are written together, the last.
fn flag_named<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    let short = |letter| command.get_arguments().find(|it| it.get_short() == Some(letter));
    match word.strip_prefix("--") {
        Some(long) => command.get_arguments().find(|it| it.get_long() == Some(long)),
        None => {
            let mut flags: Vec<&Arg> = word.chars().skip(1).map(short).collect::<Option<_>>()?;
            flags.pop().filter(|_| flags.iter().all(|it| !it.get_action().takes_values()))
        }
    }
}

/// By the argument's name and placeholder, so that a new command that uses the usual ones is covered.
fn kind_of(command: &str, argument: &Arg) -> Option<Kind> {
    let placeholder = argument.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
    let placeholder = placeholder.split(['[', ':']).next().unwrap_or_default();
    Some(match (command, argument.get_id().as_str(), placeholder) {
        ("team add" | "hosts add", "name", _) => return None,
        ("team add", "agent", _) => Kind::Agent,
        ("team rm", "name", _) | (_, _, "TEAM") => Kind::Team,
        (_, _, "JOB") => Kind::Job,
        (_, _, "HOST") => Kind::Host,
        (_, _, "AGENT") => Kind::AgentOrProfile,
        (_, "batch", _) => Kind::Batch,
        (_, "state", _) => Kind::State,
        (_, "task", _) | ("mark", "status", _) => Kind::Task,
        (_, "answer", _) => Kind::Answer,
        (_, "session", _) => Kind::Session,
        (_, "name" | "names" | "words", _) if argument.is_positional() && !command.contains(' ') => {
            Kind::Session
        }
        _ => return None,
    })
}

/// The long flags that take a name in some command.
pub fn flags_with_names(command: &Command) -> Vec<&str> {
    let own = command.get_arguments().filter(|it| kind_of("", it).is_some()).filter_map(Arg::get_long);
    own.chain(command.get_subcommands().flat_map(flags_with_names)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_argument_takes_its_own_kind_of_name() {
        let cases = [
            ("stop a ", Some(Kind::Session)),
            ("send --id k -w ", Some(Kind::Session)),
            ("auto off ", Some(Kind::Session)),
            ("events --session ", Some(Kind::Session)),
            ("job add --after=a,", Some(Kind::Job)),
            ("job accept a ", Some(Kind::Job)),
            ("job add x --batch ", Some(Kind::Batch)),
            ("team remove ", Some(Kind::Team)),
            ("ask ", Some(Kind::Team)),
            ("run -dn x ", Some(Kind::AgentOrProfile)),
            ("run --worktree --host ", Some(Kind::Host)),
            ("mark ", Some(Kind::Task)),
            ("answer a ", Some(Kind::Answer)),
        ];
        let others = [
            "",
            "job ",
            "stop -",
            "show a ",
            "run -n ",
            "run claude ",
            "team add ",
            "rename a ",
            "send a -- ",
        ];
        for (line, kind) in cases.into_iter().chain(others.map(|line| (line, None))) {
            let words = Vec::from_iter(line.split(' ').map(str::to_owned));
            assert_eq!(Position::of(&words).map(|it| it.kind), kind, "{line}");
        }
    }
}
