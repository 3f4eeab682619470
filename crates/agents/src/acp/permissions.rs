//! Tool calls that wait for a person.

use std::path::PathBuf;

use dogwatch_core::{Answer, Ask, Need};
use serde_json::{Value, json};

use super::content;
use super::quirks::Quirks;
use super::rpc;
use crate::common::answers;
use crate::common::json::{clipped, list, text};
use crate::common::shell::commands_for_rule;
use crate::relay::Out;
use crate::relay::wire::FromRelay;

const MOST_OPEN: usize = 32;
// Together these keep the line that lists the oldest within what a holder passes on.
const MOST_REPORTED: usize = 2;
const MOST_OPTIONS: usize = 16;
const LONGEST_DETAIL: usize = 256 << 10;
const LONGEST_LABEL: usize = 200;
const LONGEST_RULE: usize = 2 << 10;
const TOO_MANY: i64 = -32603;

pub struct Permissions {
    quirks: Quirks,
    cwd: PathBuf,
    open: Vec<Request>,
    shown: u64,
}

struct Request {
    id: Value,
    ask: Ask,
    /// In the order of the ask's options.
    options: Vec<Value>,
}

/// What updates have said of a call, which its request may leave out.
#[derive(Clone, Copy, Default)]
pub struct Known<'a> {
    pub subject: Option<&'a str>,
    pub workdir: Option<&'a str>,
    pub patch: Option<&'a str>,
}

impl Permissions {
    pub fn new(quirks: Quirks, cwd: PathBuf) -> Self {
        Self { quirks, cwd, open: Vec::new(), shown: 0 }
    }

    pub fn add(&mut self, id: &Value, params: &Value, known: Known<'_>, out: &mut Out) {
        if self.open.len() == MOST_OPEN {
            return rpc::refuse(id, TOO_MANY, "too many requests wait for a person", out);
        }
        let call = &params["toolCall"];
        let options: Vec<Value> = list(&params["options"])
            .iter()
            .filter(|option| option["optionId"].is_string())
            .take(MOST_OPTIONS)
            .cloned()
            .collect();
        let label = |option: &Value| {
            clipped(option["name"].as_str().unwrap_or(text(&option["optionId"])), LONGEST_LABEL)
        };
        // An answer names its option by label, so no two are the same.
        let distinct = |(option, number): (&Value, usize)| match options
            .iter()
            .filter(|other| label(other) == label(option))
            .count()
        {
            1 => label(option),
            _ => format!("{} ({number}: {})", label(option), clipped(text(&option["kind"]), LONGEST_LABEL)),
        };
        let (workdir, justification) = self.directory_and_reason(call, known);
        let ask = Ask {
            tool: call["kind"].as_str().map(|kind| clipped(kind, LONGEST_LABEL)),
            options: options.iter().zip(1..).map(distinct).collect(),
            directory: workdir.map(|workdir| answers::directory(&self.cwd, &workdir)),
            justification,
            patch: content::patch(call, &self.quirks).or_else(|| known.patch.map(str::to_owned)),
            rule: self.rule(call, known).map(|rule| clipped(&rule, LONGEST_RULE)),
            ..Ask::new(
                self.next_key(),
                Need::Permission,
                clipped(&detail(call, known.subject), LONGEST_DETAIL),
            )
        };
        self.open.push(Request { id: id.clone(), ask, options });
        self.show(out);
    }

    pub fn answer(&mut self, key: &str, answer: &Answer, out: &mut Out) {
        let Some(place) = self.open.iter().position(|request| request.ask.key == key) else { return };
        let Request { id, ask, options } = &self.open[place];
        let of_kind = |kind| options.iter().find(|option| option["kind"] == kind);
        let chosen = match answer {
            Answer::Allow => of_kind("allow_once"),
            Answer::Deny | Answer::DenyBecause(_) => of_kind("reject_once"),
            Answer::Text(label) => {
                ask.options.iter().zip(options).find(|(own, _)| *own == label).map(|(_, option)| option)
            }
            Answer::Picks(_) => answer.only_option().and_then(|place| options.get(place)),
        };
        match (chosen, answer) {
            (Some(option), _) => rpc::respond(
                id,
                json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
                out,
            ),
            (None, Answer::Deny | Answer::DenyBecause(_)) => cancel(id, out),
            // A standing permission is more than the person gave, so they are asked again.
            (None, Answer::Allow | Answer::Text(_) | Answer::Picks(_)) => {
                const HINT: &str = "\n(It can't be allowed just once. Choose one of its options.)";
                let key = self.next_key();
                let ask = &mut self.open[place].ask;
                (ask.key, ask.detail) = (key, format!("{}{HINT}", ask.detail.trim_end_matches(HINT)));
                return self.show(out);
            }
        }
        self.open.remove(place);
        self.show(out);
    }

    /// The agent has taken its request back.
    pub fn withdraw(&mut self, id: &Value, out: &mut Out) {
        self.cancel_if(|request| request.id == *id, out);
    }

    pub fn cancel_all(&mut self, out: &mut Out) {
        self.cancel_if(|_| true, out);
    }

    fn cancel_if(&mut self, which: impl Fn(&Request) -> bool, out: &mut Out) {
        let before = self.open.len();
        self.open.extract_if(.., |request| which(request)).for_each(|request| cancel(&request.id, out));
        if self.open.len() < before {
            self.show(out);
        }
    }

    /// Where a command will run, and why. The protocol has no field for either.
    fn directory_and_reason(&self, call: &Value, known: Known<'_>) -> (Option<String>, Option<String>) {
        if call["kind"] != "execute" {
            return (None, None);
        }
        let body = content::body(call);
        let (workdir, why) = (self.quirks.directory_in_note)(&body)
            .map_or((content::workdir(call).or(known.workdir), body.as_str()), |(workdir, why)| {
                (Some(workdir), why)
            });
        let why = answers::note(&why.into()).or_else(|| answers::note(&call["rawInput"]["description"]));
        (workdir.map(str::to_owned), why)
    }

    fn rule(&self, call: &Value, known: Known<'_>) -> Option<String> {
        match text(&call["kind"]) {
            "execute" => {
                (self.quirks.command_rule)(&commands_for_rule(content::subject(call).or(known.subject)?))
            }
            "edit" => {
                let places = list(&call["locations"]).iter().chain(list(&call["content"]));
                let path = places.filter_map(|place| place["path"].as_str()).next()?;
                Some(self.quirks.edit_rule?(&answers::directory(&self.cwd, path)))
            }
            _ => None,
        }
    }

    fn next_key(&mut self) -> String {
        self.shown += 1;
        format!("permission-{}", self.shown)
    }

    fn show(&self, out: &mut Out) {
        out.say(FromRelay::Asks {
            asks: self.open.iter().take(MOST_REPORTED).map(|request| request.ask.clone()).collect(),
        });
    }
}

pub fn cancel(id: &Value, out: &mut Out) {
    rpc::respond(id, json!({"outcome": {"outcome": "cancelled"}}), out);
}

fn detail(call: &Value, known: Option<&str>) -> String {
    let subject = content::subject(call).or(known).unwrap_or("a tool call that the agent didn't describe");
    if call["kind"] == "execute" {
        return subject.to_owned();
    }
    let input = call["rawInput"]
        .as_object()
        .filter(|fields| !fields.is_empty())
        .map(|_| call["rawInput"].to_string());
    let parts = [subject.to_owned(), content::body(call), input.unwrap_or_default()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}
