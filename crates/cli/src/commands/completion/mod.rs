//! `completions`. clap's script knows the commands and flags, and ours asks this program for the names.

mod candidates;
mod position;

use std::collections::BTreeSet;
use std::time::Duration;

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use self::candidates::Candidate;
use self::position::Position;
use super::follow::within;
use crate::arguments::Arguments;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{brief, say};

/// A daemon that hangs must not hang the shell.
const TO_ANSWER: Duration = Duration::from_secs(2);
/// How clap's scripts for bash and zsh begin their function.
const FUNCTION: &str = "_dogwatch() {\n";

/// With `words`, it is the script that asks. A failure then leaves the word to clap's part.
pub async fn completions(shell: Shell, words: &[String]) -> Outcome {
    match (shell, words) {
        (_, []) => say(script(shell).trim_end()),
        (Shell::Bash, [line, replaced]) => complete_in_bash(line, replaced).await.ok_or(Failure::Reported)?,
        (_, words) => {
            for Candidate { word, about } in look_up(&Position::of(words).ok_or(Failure::Reported)?).await {
                let about = brief(&about, 60);
                let (word, separator) = match shell {
                    Shell::Zsh => (word.replace('\\', r"\\").replace(':', r"\:"), ':'),
                    _ => (word, '\t'),
                };
                say(&if about.is_empty() { word } else { format!("{word}{separator}{about}") });
            }
        }
    }
    Ok(())
}

fn script(shell: Shell) -> String {
    let program = Arguments::command();
    // clap would offer the hidden commands too.
    let shown = program.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut program = Command::new("dogwatch").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, "dogwatch", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    let asking_first = |live: &str| {
        script.replacen(FUNCTION, &format!("{live}\n{FUNCTION}    _dogwatch_live \"$@\" && return\n"), 1)
    };
    match shell {
        Shell::Bash => asking_first(include_str!("live.bash")),
        Shell::Zsh => asking_first(include_str!("live.zsh")),
        Shell::Fish => {
            // For a flag's value, fish uses only the rules that name the flag.
            let flags = BTreeSet::from_iter(position::flags_with_names(&program));
            let flags = String::from_iter(flags.iter().map(|flag| format!(" -l {flag}")));
            let rule = "complete -c dogwatch -n __dogwatch_live -f -k -a '$__dogwatch_names'";
            format!("{script}\n{}\n{rule}\n{rule} -r{flags}", include_str!("live.fish"))
        }
        _ => script,
    }
}

async fn look_up(position: &Position) -> Vec<Candidate> {
    let mut found = within(Some(TO_ANSWER), candidates::at(position)).await.flatten().unwrap_or_default();
    let mut seen = BTreeSet::from_iter(position.taken.iter().cloned());
    let is_showable =
        |word: &str| !word.chars().any(|it| it.is_control() || dogwatch_core::is_unsafe_to_show(it));
    found.retain(|it| is_showable(&it.word) && seen.insert(it.word.clone()));
    found.iter_mut().for_each(|it| it.word.insert_str(0, &position.list_so_far));
    found
}

/// bash breaks words at `@` and `=`, and inserts what it is given as it is, in place of only the last piece.
async fn complete_in_bash(line: &str, replaced: &str) -> Option<()> {
    let (words, is_in_quotes) = words_of(line)?;
    let (position, current) = (Position::of(words.get(1..)?)?, words.last()?);
    let replaced = if is_in_quotes { replaced.to_owned() } else { words_of(replaced)?.0.pop()? };
    let kept = current.strip_suffix(&replaced).unwrap_or_default();
    for candidate in look_up(&position).await {
        let whole = format!("{}{}", position.flag, candidate.word);
        let Some(rest) = whole.strip_prefix(kept).filter(|_| whole.starts_with(current)) else { continue };
        if !is_in_quotes {
            say(&escaped(rest));
        } else if !rest.contains(['\'', '"', '$', '`', '\\', '!']) {
            say(rest);
        }
    }
    Some(())
}

/// The last word is the unfinished one, which may be empty. Also says whether its quotes are still open.
fn words_of(line: &str) -> Option<(Vec<String>, bool)> {
    let closed_by = |quote: &str| Some((shlex::split(&format!("{line}_{quote}"))?, !quote.is_empty()));
    let (mut words, is_in_quotes) = ["", "'", "\""].into_iter().find_map(closed_by)?;
    words.last_mut()?.pop();
    Some((words, is_in_quotes))
}

fn escaped(word: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.,@=/:+".contains(character);
    word.chars().flat_map(|it| (!is_plain(it)).then_some('\\').into_iter().chain([it])).collect()
}
