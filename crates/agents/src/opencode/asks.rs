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

struct Request {
    id: String,
    session: String,
    /// The first word of its event, and of its route.
    kind: &'static str,
    /// Several questions are put one at a time, and answered together.
    asks: Vec<Ask>,
    answers: Vec<[String; 1]>,
}

impl Asks {
    pub fn hear(&mut self, kind: &str, session: &str, event: &Value, out: &mut Out) {
        match kind.rsplit_once('.') {
            Some((kind, "asked")) => self.add(kind, event),
            Some((_, "replied" | "rejected")) => self.end(|request| event["requestID"] == request.id),
            Some(("session", "status")) if event["status"]["type"] == "idle" => {
                self.end(|request| request.session == session)
            }
            _ => return,
        }
        self.tell(out);
    }

    /// With what OpenCode lists now. `statuses` has the sessions that are busy.
    pub fn replace(&mut self, kind: &str, listed: &[Value], statuses: &Value, out: &mut Out) {
        let live: Vec<_> =
            listed.iter().filter(|request| statuses.get(text(&request["sessionID"])).is_some()).collect();
        self.end(|request| request.kind == kind && !live.iter().any(|live| live["id"] == request.id));
        live.iter().for_each(|request| self.add(kind, request));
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
        let (verb, body) = match (request.kind, answer) {
            ("permission", Answer::Allow) => ("reply", json!({ "reply": "once" })),
            // Without a message the turn would end there, and the model could not find another way.
            ("permission", Answer::Deny) => ("reply", json!({ "reply": "reject", "message": DECLINED })),
            ("question", Answer::Deny) => ("reject", json!({})),
            ("question", Answer::Text(text)) if request.answers.len() + 1 < request.asks.len() => {
                request.answers.push([text]);
                return self.tell(out);
            }
            ("question", Answer::Text(text)) => {
                ("reply", json!({ "answers": ([&request.answers[..], &[[text]]].concat()) }))
            }
            _ => return,
        };
        calls::post(Tag::Answer(request.id.clone()), &[request.kind, &request.id, verb], body, out);
    }

    /// A request can come from a session that an abort of ours wouldn't reach.
    pub fn abort_all_but(&self, ours: &str, out: &mut Out) {
        let sessions: BTreeSet<&str> = self.open.iter().map(|request| request.session.as_str()).collect();
        for session in sessions.into_iter().filter(|session| *session != ours) {
            calls::post(Tag::Abort, &["session", session, "abort"], json!({}), out);
        }
    }

    fn add(&mut self, kind: &str, request: &Value) {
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
        let questions = list(&request["questions"]);
        let (kind, asks) = match kind {
            "permission" => ("permission", vec![permission(id, request)]),
            "question" if (1..=MOST_QUESTIONS).contains(&questions.len()) => (
                "question",
                questions.iter().zip(1..).map(|(asked, number)| question(id, number, asked)).collect(),
            ),
            "question" => ("question", vec![unanswerable(id, Need::Question)]),
            _ if kind.starts_with("permission") => ("", vec![unanswerable(id, Need::Permission)]),
            _ => ("", vec![unanswerable(id, Need::Question)]),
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
