//! GitHub's REST API as its documentation describes it: ETags, `Link` paging, redirects and rate limits.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use dogwatch_testkit::eventually;
use serde_json::{Value, json};

pub const TOKEN: &str = "token-for-the-mock";
const REPO: &str = "/repos/acme/api";
const LISTS: [&str; 11] = [
    "issues",
    "events",
    "blocked_by",
    "reviews",
    "comments",
    "check-runs",
    "status",
    "runs",
    "jobs",
    "annotations",
    "timeline",
];

pub struct Github {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// By path within the repository. `null` is a thing that exists and has no content.
    pub things: BTreeMap<String, Value>,
    /// A status and headers, given in place of every answer.
    pub refusal: Option<String>,
    /// Parts of the paths that the token may not read.
    pub forbidden: Vec<&'static str>,
    pub heard: Vec<Heard>,
}

#[derive(Clone, Debug)]
pub struct Heard {
    pub line: String,
    pub status: String,
    pub has_token: bool,
    pub at: Instant,
}

impl Github {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let (url, state) = (mock.url.clone(), mock.state.clone());
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| serve(stream, &url, &state))
        });
        mock
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, path: &str, thing: Value) {
        self.state().things.insert(path.to_owned(), thing);
    }

    pub fn open_pull(&self, number: u64, branch: &str) {
        let repo = json!({"id": 1, "owner": {"login": "acme", "type": "Organization"}});
        let pull = json!({
            "number": number, "html_url": format!("https://github.com/acme/api/pull/{number}"), "state": "open",
            "draft": false, "mergeable": null, "mergeable_state": "unknown", "created_at": jiff::Timestamp::now() - jiff::SignedDuration::from_mins(1),
            "head": {"ref": branch, "label": format!("acme:{branch}"), "sha": format!("a{number}"), "repo": repo},
            "base": {"ref": "main", "label": "acme:main", "sha": "b", "repo": repo},
        });
        self.put(&format!("/pulls/{number}"), pull);
    }

    pub fn change_pull(&self, number: u64, fields: Value) {
        let mut state = self.state();
        let pull = state.things.get_mut(&format!("/pulls/{number}")).unwrap();
        pull.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }

    /// Waits for `count` more requests that hold `needle`, and returns all that came meanwhile.
    #[track_caller]
    pub fn hear(&self, needle: &str, count: usize) -> Vec<Heard> {
        let start = self.state().heard.len();
        eventually(&format!("{count} requests for {needle}"), || {
            let heard = self.state().heard[start..].to_vec();
            (heard.iter().filter(|it| it.line.contains(needle)).count() >= count).then_some(heard)
        })
    }
}

fn serve(mut stream: TcpStream, url: &str, state: &Mutex<State>) {
    let head: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let (has_token, mut state) =
        (header("authorization") == Some(&format!("Bearer {TOKEN}")), state.lock().unwrap());
    let (mut status, mut body) = match &state.refusal {
        Some(refusal) => (refusal.clone(), "{}".to_owned()),
        None if header("user-agent").is_none() || state.forbidden.iter().any(|it| target.contains(it)) => {
            ("403 Forbidden".to_owned(), String::new())
        }
        None if !has_token && target.starts_with(REPO) => ("401 Unauthorized".to_owned(), String::new()),
        None => state.answer(target, url).unwrap_or(("404 Not Found".to_owned(), "{}".to_owned())),
    };
    let etag = format!("W/\"{:x}\"", BuildHasherDefault::<DefaultHasher>::default().hash_one(&body));
    if status.starts_with("200") && header("if-none-match") == Some(&etag) {
        (status, body) = ("304 Not Modified".to_owned(), String::new());
    }
    state.heard.push(Heard {
        line: head[0].clone(),
        status: status[..3].to_owned(),
        has_token,
        at: Instant::now(),
    });
    let length = body.len();
    let _ = write!(
        stream,
        "HTTP/1.1 {status}\r\netag: {etag}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    );
}

impl State {
    fn answer(&self, target: &str, url: &str) -> Option<(String, String)> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let Some(path) = path.strip_prefix(REPO) else {
            return Some(("200 OK".to_owned(), self.things.get(path)?.as_str()?.to_owned()));
        };
        let asked = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let (wrapper, items) = match (path.rsplit('/').next()?, self.things.get(path)) {
            // Logs are kept on another host.
            ("logs", _) => {
                return Some((
                    format!("302 Found\r\nlocation: {}/log", url.replace("127.0.0.1", "localhost")),
                    String::new(),
                ));
            }
            ("pulls", _) => {
                let is_wanted =
                    |pull: &&Value| asked("head").is_none_or(|head| pull["head"]["label"] == head);
                (
                    None,
                    self.things
                        .values()
                        .filter(|it| it["head"].is_object())
                        .filter(is_wanted)
                        .cloned()
                        .collect(),
                )
            }
            (_, Some(Value::Null)) => return Some(("204 No Content".to_owned(), String::new())),
            (last, items) if LISTS.contains(&last) => {
                let wrappers = [
                    ("check-runs", "check_runs"),
                    ("status", "statuses"),
                    ("runs", "workflow_runs"),
                    ("jobs", "jobs"),
                ];
                let mut items = items.and_then(Value::as_array).cloned().unwrap_or_default();
                for filter in ["head_sha", "event"] {
                    items.retain(|item| asked(filter).is_none_or(|wanted| item[filter] == wanted));
                }
                if let Some((from, to)) = asked("created").and_then(|range| range.split_once("..")) {
                    items.retain(|item| (from..=to).contains(&item["created_at"].as_str().unwrap()));
                }
                (BTreeMap::from(wrappers).get(last).copied(), items)
            }
            (_, thing) => return Some(("200 OK".to_owned(), thing?.to_string())),
        };
        let size = asked("per_page").map_or(30, |size| size.parse::<usize>().unwrap().min(100));
        let page = asked("page").map_or(1, |page| page.parse().unwrap());
        let shown = items.chunks(size).nth(page - 1).unwrap_or_default();
        let body =
            wrapper.map_or(json!(shown), |wrapper| json!({"total_count": items.len(), wrapper: shown}));
        let link = format!("\r\nlink: <{url}{REPO}{path}?per_page={size}&page={}>; rel=\"next\"", page + 1);
        Some((format!("200 OK{}", if page * size < items.len() { &link } else { "" }), body.to_string()))
    }
}
