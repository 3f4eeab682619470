//! What a person has chosen in a session since its launch. A resume restores it, which Claude wouldn't.

use std::path::{Path, PathBuf};

use dogwatch_core::{Fact, Mode};
use dogwatch_os::process::Invocation;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::args::Args;
use super::screen::Dialog;
use crate::common::json;
use crate::records::{jsonl, jsonl_search};

const FLAGS: &[&str] = &["--model", "--effort", "--add-dir"];
const EFFORTS: &[&str] = &["low", "medium", "high", "xhigh", "max"];
/// It stands for two models, between which Claude switches by itself.
const BY_MODE: &str = "opusplan";
/// One of these is in every record that tells of a choice.
const WORDS: &[&str] = &["<command-name>/model", "<local-command-stdout>", "\"modelId\"", "\"removed\""];
const MOST_DIRECTORIES: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The flags that they were made under. Other flags are a newer choice.
    under: Option<Vec<String>>,
    model: Option<String>,
    effort: Option<String>,
    /// Where relative paths start from.
    cwd: PathBuf,
    /// The real paths of the directories that it may work in, once a process has got past asking about them.
    directories: Option<Vec<PathBuf>>,
    /// Those of them that came by `/add-dir`.
    added: Vec<PathBuf>,
    /// It has been at its prompt in a terminal, so its folder was trusted.
    is_trusted: bool,
    /// The model that a flag or a variable gives the process, and that Claude would therefore come back to.
    pinned: Option<String>,
    last_id: Option<String>,
    /// What followed the newest `/model`.
    argument: String,
    /// `/model` has switched, and the id is told with the next prompt.
    awaits_id: bool,
    /// Its transcript has been followed since its process started.
    is_followed: bool,
    has_read_process: bool,
    /// dogwatch started this run to go on from an earlier one.
    is_restoring: bool,
}

impl Choices {
    /// For a process that somebody else started.
    pub fn with_found_args(self, args: &Args<'_>) -> Self {
        let under = args.words_of(FLAGS);
        let kept = match self.under.as_ref().is_none_or(|before| *before == under) {
            true => self,
            false => Self { is_trusted: self.is_trusted, ..Self::default() },
        };
        Self { under: Some(under), is_followed: false, has_read_process: false, is_restoring: false, ..kept }
    }

    pub fn for_launch(self, args: &Args<'_>, is_restoring: bool) -> Self {
        Self { is_followed: true, is_restoring, ..self.with_found_args(args) }
    }

    /// The words, with these choices in place of the flags that they outdate.
    pub fn applied_to(&self, words: &[String]) -> Vec<String> {
        let (args, cwd) = (Args::without_prompt(words), &self.cwd);
        let given = args.values("--add-dir");
        let is_kept =
            |path: &&str| self.directories.as_ref().is_none_or(|kept| kept.contains(&real(cwd, path)));
        let is_new = |path: &&PathBuf| !given.iter().any(|given| real(cwd, given) == **path);
        let mut directories: Vec<&str> = given.iter().copied().filter(is_kept).collect();
        directories.extend(self.added.iter().filter(is_new).filter_map(|path| path.to_str()));

        let effort =
            self.effort.as_deref().map(|effort| EFFORTS.iter().copied().filter(|it| *it == effort).collect());
        let changes: [(&str, Option<Vec<&str>>); 3] = [
            ("--model", self.model.as_deref().map(|model| vec![model])),
            ("--effort", effort),
            ("--add-dir", (directories != given).then_some(directories)),
        ];
        let changes =
            Vec::from_iter(changes.iter().filter_map(|(flag, values)| Some((*flag, values.as_ref()?))));
        let mut words = args.words_except(&Vec::from_iter(changes.iter().map(|(flag, _)| *flag)));
        for (flag, values) in changes {
            words.extend(values.iter().map(|value| format!("{flag}={value}")));
        }
        words
    }

    pub fn wants_process(&self) -> bool {
        !self.has_read_process
    }

    /// The model that its process has in place of the one that was to be restored. A wrapper's last flag outranks ours.
    pub fn overridden_model(&mut self) -> Option<Fact> {
        let pinned = self.pinned.clone().filter(|_| self.is_restoring)?;
        self.model
            .take_if(|model| *model != pinned)
            .map(|wanted| Fact::ModelOverruled { wanted, given: pinned })
    }

    /// For a process that is past its first dialogs. Claude starts itself again without a directory that was refused.
    pub fn read_process(&mut self, process: &Invocation, cwd: &Path, mode: Mode, transcript: Option<&Path>) {
        let args = Args::without_prompt(process.words.get(1..).unwrap_or_default());
        let directories = args.values("--add-dir").into_iter().map(|path| real(cwd, path));
        (self.cwd, self.directories) = (cwd.to_owned(), Some(directories.take(MOST_DIRECTORIES).collect()));
        self.pinned =
            args.value("--model").map(str::to_owned).or(process.env.get("ANTHROPIC_MODEL").cloned());
        (self.is_trusted, self.has_read_process) = (self.is_trusted || mode == Mode::Terminal, true);
        let since = Timestamp::try_from(process.at).ok();
        if let Some(path) = transcript.filter(|_| !std::mem::replace(&mut self.is_followed, true)) {
            let mut records = Vec::new();
            jsonl_search::last(path, u64::MAX, WORDS, |record| match jsonl::written_at(record) {
                Some(at) if Some(at) < since => Some(()),
                at => {
                    records.extend(at.map(|_| record.clone()));
                    None
                }
            });
            records.iter().rev().for_each(|record| drop(self.take(record)));
        }
    }

    pub fn take(&mut self, record: &Value) -> Option<Fact> {
        let attachment = &record["attachment"];
        if record["isSidechain"] == true {
            return None;
        }
        if let Some(id) = attachment["identity"]["modelId"].as_str() {
            self.note_id(id);
        }
        for change in
            json::list(&attachment["changes"]).iter().filter(|_| attachment["type"] == "environment")
        {
            for path in
                json::list(&change["removed"]).iter().map(|path| real(Path::new("/"), json::text(path)))
            {
                self.directories
                    .iter_mut()
                    .chain([&mut self.added])
                    .for_each(|kept| kept.retain(|it| *it != path));
            }
        }
        // A prompt can have the same words, but it says where it came from.
        let is_claudes =
            matches!(record["type"].as_str()?, "user" | "system") && record["promptSource"].is_null();
        let text =
            record["message"]["content"].as_str().or(record["content"].as_str()).filter(|_| is_claudes)?;
        if text.starts_with("<command-name>/model<") {
            self.argument = between(text, "<command-args>", "<").unwrap_or_default().trim().to_owned();
        }
        let said = text.strip_prefix("<local-command-stdout>")?.replace('`', "");
        let said = said.replace("\x1b[1m", "").replace("\x1b[22m", "").replace("</local-command-stdout>", "");
        if let Some(rest) =
            said.strip_prefix("Set effort level to ").or(said.strip_prefix("Effort level set to "))
        {
            self.effort = rest.split([' ', ':', ',']).next().map(str::to_owned);
        } else if let Some((path, _)) =
            said.strip_prefix("Added ").and_then(|it| it.rsplit_once(" as a working directory"))
        {
            self.note_directory(real(Path::new("/"), path));
        } else if let Some(name) = said.strip_prefix("Set model to ") {
            let argument = std::mem::take(&mut self.argument);
            let effort = EFFORTS.iter().find(|effort| name.contains(&format!(" with {effort} effort")));
            self.effort = effort.map(|&effort| effort.to_owned()).or(self.effort.take());
            self.model = Some(if argument.is_empty() { alias(name) } else { argument });
            self.awaits_id = true;
            return self.model.clone().map(Fact::ModelIs);
        }
        None
    }

    /// The option that leads to what the session had, in a dialog that only a resume raises.
    pub fn restoring_option(&self, dialog: &Dialog, is_ready: bool) -> Option<usize> {
        let shows = |words: &str| without_whitespace(&dialog.text).contains(&without_whitespace(words));
        let was_kept = |path: &PathBuf| shows(&format!("a new directory: {} This session", path.display()));
        let label = match () {
            () if !self.is_restoring => return None,
            () if dialog.options.first().is_some_and(|it| it.starts_with("Resume from summary (")) => {
                "Resume full session as-is"
            }
            () if is_ready => return None,
            () if self.directories.iter().flatten().any(was_kept) => "Yes, add it",
            () if self.is_trusted && shows("Yes lasts for this session only") => "Yes, I trust",
            () => return None,
        };
        dialog.options.iter().position(|option| option.starts_with(label))
    }

    /// The picker's own key leaves no other trace. Where no model is pinned, Claude restores the last by itself.
    fn note_id(&mut self, id: &str) {
        let has_changed = self.last_id.replace(id.to_owned()).is_some_and(|last| last != id);
        let is_pinned =
            self.model.as_ref().or(self.pinned.as_ref()).is_some_and(|it| !it.starts_with(BY_MODE));
        if !std::mem::take(&mut self.awaits_id) && has_changed && is_pinned {
            self.model = Some(id.to_owned());
        }
    }

    fn note_directory(&mut self, path: PathBuf) {
        for kept in self.directories.iter_mut().chain([&mut self.added]) {
            if kept.len() < MOST_DIRECTORIES && !kept.contains(&path) {
                kept.push(path.clone());
            }
        }
    }
}

/// From the name of a row of the picker, each of which stands for an alias.
fn alias(name: &str) -> String {
    let (name, first_word) = (name.to_lowercase(), name.split(' ').next().unwrap_or_default());
    match () {
        () if name.contains("(default)") || name.starts_with("default ") => "default".to_owned(),
        () if name.contains("plan mode") => BY_MODE.to_owned(),
        () if !first_word.chars().all(char::is_alphabetic) => first_word.to_owned(),
        () => first_word.to_lowercase() + if name.contains("1m context") { "[1m]" } else { "" },
    }
}

fn real(cwd: &Path, path: &str) -> PathBuf {
    cwd.join(path).canonicalize().unwrap_or_else(|_| cwd.join(path))
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// Gives the same text however the lines wrap.
fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    fn said(text: &str) -> Value {
        json!({"type": "user", "message": {"content": format!("<local-command-stdout>{text}</local-command-stdout>")}})
    }

    fn id(id: &str) -> Value {
        json!({"type": "attachment", "attachment": {"type": "model", "identity": {"modelId": id}}})
    }

    fn after(flags: &str, records: &[Value]) -> Choices {
        let given = words(flags);
        let mut choices = Choices::default().for_launch(&Args::without_prompt(&given), false);
        let process = Invocation {
            program: PathBuf::new(),
            words: words(&format!("claude {flags}")),
            env: Default::default(),
            cwd: PathBuf::new(),
            at: std::time::UNIX_EPOCH,
        };
        choices.read_process(&process, Path::new("/work"), Mode::Terminal, None);
        records.iter().for_each(|record| drop(choices.take(record)));
        choices
    }

    fn resumed(flags: &str, records: &[Value]) -> String {
        after(flags, records).applied_to(&words(flags)).join(" ")
    }

    #[test]
    fn a_switch_replaces_the_flag() {
        let typed = json!({"type": "user", "message": {"content": "<command-name>/model</command-name><command-args>opusplan</command-args>"}});
        assert_eq!(
            resumed("--model a", &[typed, said("Set model to `Opus`"), id("one"), id("two")]),
            "--model=opusplan"
        );
        let picked = said("Set model to `Sonnet 5.6 (1M context)` with low effort for this session only");
        assert_eq!(
            resumed("--effort max -n x", &[id("one"), picked, id("two")]),
            "-n x --model=sonnet[1m] --effort=low"
        );
        assert_eq!(resumed("--model a", &[id("one"), id("two")]), "--model=two");
        assert_eq!(resumed("--effort max", &[said("Effort level set to auto")]), "");
    }

    #[test]
    fn what_is_no_switch_changes_nothing() {
        let mut prompt = said("Set model to `Haiku`");
        prompt["promptSource"] = "typed".into();
        assert_eq!(resumed("--model a", &[id("one"), prompt, said("Kept model as `Opus`")]), "--model a");
        assert_eq!(resumed("--model opusplan", &[id("one"), id("two")]), "--model opusplan");
        assert_eq!(resumed("", &[id("one"), id("two")]), "");
    }

    #[test]
    fn a_wrappers_model_is_told_if_it_outranks_the_restored_one() {
        let choices = after("--model a", &[said("Set model to `Haiku 5.5`")]);
        let mut choices = choices.for_launch(&Args::without_prompt(&words("--model a")), true);
        assert_eq!(
            choices.overridden_model(),
            Some(Fact::ModelOverruled { wanted: "haiku".into(), given: "a".into() })
        );
    }

    #[test]
    fn new_flags_outrank_older_choices() {
        let (choices, new) = (after("--model a", &[said("Set model to `Haiku 5.5`")]), words("--model b"));
        assert_eq!(choices.for_launch(&Args::without_prompt(&new), true).applied_to(&new), new);
    }

    #[test]
    fn directories_come_and_go() {
        let added = said("Added \x1b[1m/no/c d\x1b[22m as a working directory for this session");
        let change = json!({"field": "additionalWorkingDirectories", "removed": ["/no/a"]});
        let removed =
            json!({"type": "attachment", "attachment": {"type": "environment", "changes": [change]}});
        assert_eq!(resumed("--add-dir /no/a b", &[added, removed]), "--add-dir=b --add-dir=/no/c d");
    }
}
