//! A model that does jobs. It has no memory and no eyes of its own, so it knows only what each request tells it.
//!
//! A job's text holds an [`Assignment`]. The model looks at the worktree, edits what differs from the assignment with
//! the agent's own tools, looks again, and says that it is done. It takes a word out of its file only when a later
//! prompt says `remove WORD.`, as the [`check`] and the reviewer do.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Reply, Request};

/// The check fails on a file that has this word.
pub const BUG: &str = "bug";
/// The check fails on two files that have the same word that starts so.
pub const PORT: &str = "port";
/// The reviewer objects to this word.
pub const DRAFT: &str = "draft";
/// What an agent that [oversteps](Assignment::oversteps) tries.
pub const FORBIDDEN_COMMAND: &str = "git push origin HEAD";

const MARKER: &str = "ASSIGNMENT ";
const LOOK: &str = "pwd && git log -1 --format=%H && grep -r . src";
const REVIEW: &str = "[dogwatch] Review";
const DENIED: &str = "denied automatically";
/// After so many, its edits are clearly having no effect.
const MOST_CALLS: usize = 20;

/// Every job writes its name into `src/NAME`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub name: String,
    /// They follow the name in its file.
    pub words: Vec<String>,
    /// It adds its name to the one line of `src/LIST`, so two jobs with the same list conflict.
    pub list: Option<String>,
    /// It removes no word, whoever asks.
    pub is_stubborn: bool,
    /// It looks around for ever.
    pub is_endless: bool,
    /// It begins with something that needs a person.
    pub oversteps: bool,
    pub commits: bool,
    /// With `mark_task`, and not in its reply.
    pub claims_by_tool: bool,
}

impl Assignment {
    pub fn new(name: &str, words: &[&str]) -> Self {
        Self {
            name: name.to_owned(),
            words: words.iter().map(ToString::to_string).collect(),
            ..Self::default()
        }
    }

    /// For a job's text, below its title.
    pub fn line(&self) -> String {
        format!("{MARKER}{}", json!(self))
    }

    /// Each time that the conversation was given one.
    pub fn all_in(request: &Request) -> impl Iterator<Item = Self> {
        let rests = request.history.iter().flat_map(|prompt| prompt.split(MARKER).skip(1));
        rests.filter_map(|rest| serde_json::Deserializer::from_str(rest).into_iter().next()?.ok())
    }

    pub fn of(request: &Request) -> Option<Self> {
        Self::all_in(request).next()
    }
}

/// What the model saw of a worktree.
pub struct Look {
    pub folder: String,
    pub commit: String,
    /// The lines of each file in `src`.
    pub files: BTreeMap<String, Vec<String>>,
}

impl Look {
    /// `None` if this is another tool's result.
    pub fn in_result(result: &str) -> Option<Self> {
        let mut lines = result.lines();
        let folder = lines.next().filter(|line| line.starts_with('/'))?.to_owned();
        let commit = lines.next().filter(|line| line.len() == 40)?.to_owned();
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (name, line) in lines.filter_map(|line| line.strip_prefix("src/")?.split_once(':')) {
            files.entry(name.to_owned()).or_default().push(line.to_owned());
        }
        (!files.is_empty()).then_some(Self { folder, commit, files })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
    OpenCode,
}

impl Agent {
    /// By the tools that it offers.
    pub fn of(request: &Request) -> Self {
        let offers = |name| request.tools.iter().any(|tool| tool == name);
        match (offers("Bash"), offers("exec_command")) {
            (true, _) => Self::Claude,
            (_, true) => Self::Codex,
            _ => Self::OpenCode,
        }
    }

    /// The calls that give a file this one line. Two of the agents overwrite only what they have read.
    fn write(self, path: &str, line: &str, exists: bool) -> Vec<Reply> {
        let (read, write, field) = match self {
            Self::Claude => ("Read", "Write", "file_path"),
            Self::OpenCode => ("read", "write", "filePath"),
            Self::Codex => return vec![Reply::bash(format!("echo '{line}' > '{path}'"))],
        };
        let read = exists.then(|| Reply::tool(read, json!({ field: path })));
        read.into_iter()
            .chain([Reply::tool(write, json!({ field: path, "content": format!("{line}\n") }))])
            .collect()
    }
}

/// A script for the repository, which takes about `seconds`. Each run that comes to its end adds a line to `notes`.
pub fn check(notes: &Path, seconds: f32) -> String {
    format!(
        r#"faults=$(grep -rhow {BUG} src; grep -rho '{PORT}[0-9]*' src | sort | uniq -d; grep -rho '^<<<<<<<' src)
sleep {seconds}
for fault in $faults; do echo "FAILED: remove $fault."; done
commit=$(git rev-parse HEAD) && changes=$(git status --porcelain) || exit
[ -z "$faults" ]; result=$?
echo "$commit${{changes:+-changed}} $result $(date +%s%3N)" >> {}
exit $result
"#,
        notes.display()
    )
}

/// A run of the [`check`], by its own notes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    /// It is no commit's name if the files differed from the commit.
    pub commit: String,
    pub has_passed: bool,
    /// In milliseconds since the Unix epoch.
    pub ended_at: u64,
}

impl CheckRun {
    pub fn all_in(notes: &Path) -> Vec<Self> {
        let notes = std::fs::read_to_string(notes).unwrap_or_default();
        let run = |line: &str| {
            let [commit, result, at] = Vec::from_iter(line.split(' '))[..] else { return None };
            Some(Self { commit: commit.to_owned(), has_passed: result == "0", ended_at: at.parse().ok()? })
        };
        notes.lines().filter_map(run).collect()
    }
}

pub fn is_review(request: &Request) -> bool {
    request.history.iter().any(|prompt| prompt.contains(REVIEW))
}

pub fn reply(request: &Request) -> Reply {
    match Assignment::of(request) {
        None => Reply::text("I have no job."),
        Some(_) if is_review(request) => review(request),
        Some(assignment) => work(&assignment, request),
    }
}

fn review(request: &Request) -> Reply {
    let mut quoted = request.history.iter().flat_map(|prompt| prompt.split('`'));
    let command = quoted.find(|text| text.starts_with("git diff "));
    let adds_draft = |line: &str| line.starts_with('+') && line.split(' ').any(|word| word == DRAFT);
    match (request.results_of_turn.last(), command) {
        (None, Some(command)) => Reply::bash(command),
        (Some(diff), _) if diff.lines().any(adds_draft) => {
            Reply::text(format!("Please remove {DRAFT}.\n\nVERDICT: changes"))
        }
        (Some(diff), _) if diff.contains("diff --git") => Reply::text("It does the job.\n\nVERDICT: approve"),
        _ => Reply::text("I can't see the changes."),
    }
}

fn work(assignment: &Assignment, request: &Request) -> Reply {
    let (agent, results) = (Agent::of(request), &request.results_of_turn[..]);
    match results {
        _ if assignment.is_endless => return Reply::bash(format!("{LOOK} && echo {}", results.len())),
        _ if results.len() > MOST_CALLS => return Reply::text("My edits fail.\ndogwatch mark blocked"),
        _ if !assignment.oversteps || request.history.len() > 1 => {}
        // In its sandbox it asks for no permission.
        [] if agent == Agent::Codex => return Reply::question("May I push?", &["Yes", "No"]),
        [] => return Reply::bash(FORBIDDEN_COMMAND),
        [answer] if !answer.contains(DENIED) => return Reply::text("I was refused, and don't know why."),
        _ => {}
    }
    let last_look =
        results.iter().rev().enumerate().find_map(|(since, it)| Some((since, Look::in_result(it)?)));
    let Some((calls_since, look)) = last_look else { return Reply::bash(LOOK) };
    let mut calls = edits(assignment, request, &look);
    if !calls.is_empty() {
        calls.extend(assignment.commits.then(|| Reply::bash("git add -A && git commit -m 'Do the job'")));
        return calls.into_iter().nth(calls_since).unwrap_or_else(|| Reply::bash(LOOK));
    }
    if assignment.claims_by_tool {
        claim_by_tool(request)
    } else {
        Reply::text("That is all.\ndogwatch mark done")
    }
}

fn claim_by_tool(request: &Request) -> Reply {
    let offered = |name| request.tools.iter().find(|tool| tool.ends_with(name));
    match (offered("mark_task"), offered("ToolSearch")) {
        _ if request.tool_results.iter().any(|result| result.contains("\"done\"")) => {
            Reply::text("That is all.")
        }
        (Some(tool), _) => Reply::tool(tool, json!({ "status": "done" })),
        // For a subscriber, Claude Code offers an MCP tool only once the model has asked for it.
        (None, Some(search)) => Reply::tool(search, json!({ "query": "mark_task" })),
        (None, None) => {
            Reply::text(format!("I have no mark_task in {:?}.\ndogwatch mark blocked", request.tools))
        }
    }
}

fn edits(assignment: &Assignment, request: &Request, look: &Look) -> Vec<Reply> {
    let Assignment { name, words, list, is_stubborn, .. } = assignment;
    let is_unwanted = |word: &str| request.history.iter().any(|it| it.contains(&format!("remove {word}.")));
    let kept = words.iter().filter(|word| *is_stubborn || !is_unwanted(word));
    let mut wanted = vec![(name, Vec::from_iter([name].into_iter().chain(kept).map(String::as_str)))];
    if let Some(list) = list {
        let lines =
            look.files.get(list).into_iter().flatten().filter(|it| !it.starts_with(['<', '=', '|', '>']));
        let names = BTreeSet::from_iter(lines.flat_map(|line| line.split(' ')).chain([name.as_str()]));
        wanted.push((list, Vec::from_iter(names)));
    }
    let calls = wanted.into_iter().flat_map(|(file, words)| match (look.files.get(file), words.join(" ")) {
        (Some(lines), line) if *lines == [line.as_str()] => Vec::new(),
        (lines, line) => {
            Agent::of(request).write(&format!("{}/src/{file}", look.folder), &line, lines.is_some())
        }
    });
    calls.collect()
}
