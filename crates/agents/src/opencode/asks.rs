//! Permissions and questions. OpenCode says busy while it waits for them, so they are followed apart.

use std::collections::BTreeSet;

use dogwatch_core::{Answer, Ask, Need};
use serde_json::{Value, json};

use super::bounds::{self, Recent};
use super::calls::{self, Tag};
use crate::answers::DECLINED;
use crate::json::{clipped, list, text};
use crate::relay::Out;
use crate::relay::wire::Said;

const MOST_REQUESTS: usize = 256;
/// The rest wait their turn, so that a line to the daemon stays short.
const MOST_TOLD: usize = 4;
const MOST_QUESTIONS: usize = 16;
const MOST_OPTIONS: usize = 32;
const LONGEST_DETAIL: usize = 32 << 10;
const LONGEST_LABEL: usize = 500;

#[derive(Default)]
pub struct Asks {
    open: Vec<Request>,
    /// OpenCode goes on listing the requests of an aborted turn.
    over: Recent,
    told: Vec<Ask>,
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
    answers: Vec<[String; 1]>,
}

impl Asks {
    pub fn hear(&mut self, kind: &str, session: &str, event: &Value, out: &mut Out) {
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
        let (verb, body) = match (kind, answer) {
            (Kind::Permission, Answer::Allow) => ("reply", json!({ "reply": "once" })),
            // Without a message the turn would end there, and the model could not find another way.
            (Kind::Permission, Answer::Deny) => ("reply", json!({ "reply": "reject", "message": DECLINED })),
            (Kind::Question, Answer::Deny) => ("reject", json!({})),
            (Kind::Question, Answer::Text(text)) if request.answers.len() + 1 < request.asks.len() => {
                request.answers.push([text]);
                return self.tell(out);
            }
            (Kind::Question, Answer::Text(text)) => {
                ("reply", json!({ "answers": ([&request.answers[..], &[[text]]].concat()) }))
            }
            (Kind::Permission, Answer::Text(_)) | (Kind::Question, Answer::Allow) => return,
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
        let (Some(id), Some(session)) = (bounds::id(&request["id"]), bounds::id(&request["sessionID"]))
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
                questions.iter().zip(1..).map(|(asked, number)| question(id, number, asked)).collect()
            }
            None if word.starts_with(Kind::Permission.word()) => vec![unanswerable(id, Need::Permission)],
            Some(Kind::Question) | None => vec![unanswerable(id, Need::Question)],
        };
        self.open.push(Request {
            id: id.to_owned(),
            session: session.to_owned(),
            kind,
            asks,
            answers: Vec::new(),
        });
    }

    fn end(&mut self, is_over: impl Fn(&Request) -> bool) {
        for request in self.open.extract_if(.., |request| is_over(request)) {
            self.over.insert(&request.id);
        }
    }

    fn tell(&mut self, out: &mut Out) {
        let asks: Vec<Ask> = self.open.iter().filter_map(Request::current).take(MOST_TOLD).cloned().collect();
        if asks != self.told {
            self.told = asks.clone();
            out.say(Said::Asks { asks });
        }
    }
}

impl Kind {
    /// The first word of its events, and of its routes.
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
        (_, "") => patterns,
        // Its patterns are only the simple commands in it.
        ("bash", command) => command.to_owned(),
        (_, command) => format!("{patterns}, for: {command}"),
    };
    Ask {
        key: id.to_owned(),
        need: Need::Permission,
        tool: bounds::id(&request["permission"]).map(str::to_owned),
        detail: clipped(&detail, LONGEST_DETAIL),
        options: Vec::new(),
        answerable: true,
    }
}

fn question(id: &str, number: u32, question: &Value) -> Ask {
    let options = list(&question["options"]).iter().take(MOST_OPTIONS);
    Ask {
        key: format!("{id}/{number}"),
        need: Need::Question,
        tool: None,
        detail: clipped(text(&question["question"]), LONGEST_DETAIL),
        options: options.map(|option| clipped(text(&option["label"]), LONGEST_LABEL)).collect(),
        answerable: true,
    }
}

fn unanswerable(id: &str, need: Need) -> Ask {
    let detail = "a request in a form that dogwatch doesn't know".to_owned();
    Ask { key: id.to_owned(), need, tool: None, detail, options: Vec::new(), answerable: false }
}
