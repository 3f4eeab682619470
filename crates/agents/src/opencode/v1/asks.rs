//! Permissions and questions. OpenCode says busy while it waits for them, so they are followed apart.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;

use dogwatch_core::{Answer, Ask, Need};
use serde_json::{Value, json};

use super::tags::Tag;
use crate::common::answers;
use crate::common::json::{clipped, list, text};
use crate::opencode::size_limits::{self, Recent};
use crate::opencode::{calls, edits, permissions};
use crate::relay::Out;
use crate::relay::wire::FromRelay;

const MOST_REQUESTS: usize = 256;
/// The rest wait their turn, so that a line to the daemon stays short.
const MOST_REPORTED: usize = 2;
const MOST_QUESTIONS: usize = 16;
const LONGEST_DETAIL: usize = 256 << 10;

#[derive(Default)]
pub struct Asks {
    open: Vec<Request>,
    /// OpenCode goes on listing the requests of an aborted turn.
    over: Recent,
    told: Vec<Ask>,
    /// The newest first. A permission names its call, but has neither its arguments nor where it runs.
    calls: VecDeque<Call>,
}

/// One that has no result yet.
struct Call {
    id: String,
    directory: Option<String>,
    description: Option<String>,
    arguments: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Permission,
    Question,
}

struct Request {
    id: String,
    session: String,
    /// `None` is a kind that dogwatch doesn't know.
    kind: Option<Kind>,
    /// Several questions are put one at a time, and answered together.
    asks: Vec<Ask>,
    /// As OpenCode gave them.
    questions: Vec<Value>,
    answers: Vec<Vec<String>>,
    call: Option<String>,
    /// It has neither a command nor a diff, so it says little without its call's arguments.
    is_bare: bool,
}

impl Asks {
    pub fn handle(&mut self, kind: &str, session: &str, event: &Value, out: &mut Out) {
        match kind.rsplit_once('.') {
            Some((word, "asked")) => self.add(word, event),
            Some((_, "replied" | "rejected")) => self.end(|request| event["requestID"] == request.id),
            Some(("session", "status")) if event["status"]["type"] == "idle" => {
                self.end(|request| request.session == session)
            }
            _ => return,
        }
        self.tell(out);
    }

    pub fn note_part(&mut self, part: &Value, cwd: &Path, out: &mut Out) {
        let input = &part["state"]["input"];
        let Some(id) = size_limits::id(&part["callID"]) else { return };
        self.calls.retain(|call| call.id != id);
        if matches!(text(&part["state"]["status"]), "completed" | "error") {
            return;
        }
        let is_command = part["tool"] == "bash" && input["command"].is_string();
        let has_arguments = !is_command && input.as_object().is_some_and(|fields| !fields.is_empty());
        self.calls.truncate(MOST_REQUESTS);
        self.calls.push_front(Call {
            id: id.to_owned(),
            directory: is_command.then(|| answers::directory(cwd, text(&input["workdir"]))),
            description: answers::note(&input["description"]).filter(|_| is_command),
            arguments: has_arguments.then(|| clipped(&format!("{input:#}"), LONGEST_DETAIL)),
        });
        self.tell(out);
    }

    /// With what OpenCode lists now. `statuses` has the sessions that are busy.
    pub fn replace(&mut self, kind: Kind, listed: &[Value], statuses: &Value, out: &mut Out) {
        let live: Vec<_> =
            listed.iter().filter(|request| statuses.get(text(&request["sessionID"])).is_some()).collect();
        self.end(|request| request.kind == Some(kind) && !live.iter().any(|live| live["id"] == request.id));
        live.iter().for_each(|request| self.add(kind.word(), request));
        self.tell(out);
    }

    pub fn close(&mut self, id: &str, out: &mut Out) {
        self.end(|request| request.id == id);
        self.tell(out);
    }

    pub fn answer(&mut self, key: &str, answer: Answer, out: &mut Out) {
        let is_it =
            |request: &&mut Request| request.current().is_some_and(|ask| ask.key == key && ask.answerable);
        let Some(request) = self.open.iter_mut().find(is_it) else { return };
        let Some(kind) = request.kind else { return };
        let (verb, body) = match (kind, &answer) {
            (Kind::Permission, Answer::Allow) => ("reply", json!({ "reply": "once" })),
            // Without a message the turn would end there, and the model could not find another way.
            (Kind::Permission, Answer::Deny | Answer::DenyBecause(_)) => {
                ("reply", json!({ "reply": "reject", "message": answers::denial_message(&answer) }))
            }
            (Kind::Permission, Answer::Text(_) | Answer::Picks(_)) => return,
            (Kind::Question, Answer::Deny) => ("reject", json!({})),
            (Kind::Question, _) => {
                let asked = request.questions.get(request.answers.len());
                let Some((asked, pick)) = asked.zip(answers::only_pick(&answer)) else { return };
                let all = [&request.answers[..], &[answers::words(asked, &pick)]].concat();
                if all.len() < request.asks.len() {
                    request.answers = all;
                    return self.tell(out);
                }
                ("reply", json!({ "answers": all }))
            }
        };
        calls::post(Tag::Answer(request.id.clone()), &[kind.word(), &request.id, verb], body, out);
    }

    /// A request can come from a session that an abort of ours wouldn't reach.
    pub fn abort_all_but(&self, ours: &str, out: &mut Out) {
        let sessions: BTreeSet<&str> = self.open.iter().map(|request| request.session.as_str()).collect();
        for session in sessions.into_iter().filter(|session| *session != ours) {
            calls::post(Tag::Abort, &["session", session, "abort"], json!({}), out);
        }
    }

    fn add(&mut self, word: &str, request: &Value) {
        let (Some(id), Some(session)) =
            (size_limits::id(&request["id"]), size_limits::id(&request["sessionID"]))
        else {
            return;
        };
        if self.over.contains(id)
            || self.open.iter().any(|open| open.id == id)
            || self.open.len() >= MOST_REQUESTS
        {
            return;
        }
        let (kind, questions) = (Kind::called(word), list(&request["questions"]));
        let asks = match kind {
            Some(Kind::Permission) => vec![permission(id, request)],
            Some(Kind::Question) if (1..=MOST_QUESTIONS).contains(&questions.len()) => {
                let ask = |place: usize| answers::one_of(format!("{id}/{}", place + 1), questions, place);
                (0..questions.len()).map(ask).collect()
            }
            None if word.starts_with(Kind::Permission.word()) => vec![unanswerable(id, Need::Permission)],
            Some(Kind::Question) | None => vec![unanswerable(id, Need::Question)],
        };
        self.open.push(Request {
            id: id.to_owned(),
            session: session.to_owned(),
            kind,
            asks,
            questions: questions.iter().take(MOST_QUESTIONS).cloned().collect(),
            answers: Vec::new(),
            call: size_limits::id(&request["tool"]["callID"]).map(str::to_owned),
            is_bare: kind == Some(Kind::Permission)
                && ["command", "diff"].iter().all(|field| request["metadata"][field].is_null()),
        });
    }

    fn end(&mut self, is_over: impl Fn(&Request) -> bool) {
        for request in self.open.extract_if(.., |request| is_over(request)) {
            self.over.insert(&request.id);
        }
    }

    fn tell(&mut self, out: &mut Out) {
        let ask = |request: &Request| {
            let call = self.calls.iter().find(|call| request.call.as_ref() == Some(&call.id));
            let ask = request.current()?.clone();
            let detail = match call.and_then(|call| call.arguments.as_ref()).filter(|_| request.is_bare) {
                Some(arguments) if ask.detail == "*" => arguments.clone(),
                Some(arguments) => clipped(&format!("{}\n{arguments}", ask.detail), LONGEST_DETAIL),
                None => ask.detail.clone(),
            };
            Some(Ask {
                detail,
                directory: call.and_then(|call| call.directory.clone()),
                justification: call.and_then(|call| call.description.clone()),
                ..ask
            })
        };
        let asks: Vec<Ask> = self.open.iter().filter_map(ask).take(MOST_REPORTED).collect();
        if asks != self.told {
            self.told = asks.clone();
            out.say(FromRelay::Asks { asks });
        }
    }
}

impl Kind {
    /// The prefix of its events and of its routes.
    fn word(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Question => "question",
        }
    }

    fn called(word: &str) -> Option<Self> {
        [Self::Permission, Self::Question].into_iter().find(|kind| kind.word() == word)
    }
}

impl Request {
    fn current(&self) -> Option<&Ask> {
        self.asks.get(self.answers.len())
    }
}

fn permission(id: &str, request: &Value) -> Ask {
    let patterns = list(&request["patterns"]).iter().map(text).collect::<Vec<_>>().join(", ");
    let detail = match (text(&request["permission"]), text(&request["metadata"]["command"])) {
        (_, "") if let Some(diff) = request["metadata"]["diff"].as_str() => format!("{patterns}\n{diff}"),
        (_, "") => patterns,
        // Its patterns are only the simple commands in it.
        ("bash", command) => command.to_owned(),
        (_, command) => format!("{patterns}, for: {command}"),
    };
    Ask {
        tool: size_limits::id(&request["permission"]).map(str::to_owned),
        rule: permissions::rule_for(text(&request["permission"]), &request["patterns"]),
        patch: edits::patch(&request["metadata"]),
        takes_reason: true,
        ..Ask::new(id.to_owned(), Need::Permission, clipped(&detail, LONGEST_DETAIL))
    }
}

fn unanswerable(id: &str, need: Need) -> Ask {
    let detail = "a request in a form that dogwatch doesn't know".to_owned();
    Ask { answerable: false, ..Ask::new(id.to_owned(), need, detail) }
}
