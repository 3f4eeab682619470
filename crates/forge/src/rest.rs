//! Requests to one forge: conditional, paged, one at a time, and stopped by a rate limit.

use std::any::Any;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use dogwatch_config::ForgeKind;
use dogwatch_https::{self as https, NoAnswer, Route};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use ureq::http::{HeaderMap, Request, Response};
use ureq::{Agent, Body};

use super::{Answer, Site, log_tail};

const TIMEOUT: Duration = Duration::from_secs(20);
const PAGE: usize = 100;
const MOST_PAGES: usize = 20;
const MOST_ITEMS: usize = 20_000;
const LARGEST_BODY: u64 = 16 << 20;
const UNSTATED_PAUSE: Duration = Duration::from_mins(1);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
const KEPT_UNUSED: Duration = Duration::from_hours(12);

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Missing,
    Unauthorized,
    Forbidden,
    Limited(Duration),
    Down(String),
    Garbled(String),
    /// It understood a request to write, and said no in these words.
    Refused(String),
}

pub struct Rest {
    site: Site,
    agent: Option<Agent>,
    pages: HashMap<String, Kept>,
    memos: HashMap<String, Kept>,
    /// The last answer used up the allowance.
    exhausted_until: Option<Instant>,
}

/// Parsed, which is a small part of the answer.
struct Kept {
    value: Box<dyn Any + Send>,
    etag: String,
    at: Instant,
}

#[derive(Clone)]
struct Page<T> {
    value: T,
    next: Option<String>,
    total: Option<usize>,
}

pub trait Wire: DeserializeOwned + Clone + Send + 'static {}

impl<T: DeserializeOwned + Clone + Send + 'static> Wire for T {}

impl Rest {
    pub fn new(site: Site) -> Self {
        Self { site, agent: None, pages: HashMap::new(), memos: HashMap::new(), exhausted_until: None }
    }

    pub fn get<T: Wire>(&mut self, path: &str) -> Answer<T> {
        Ok(self.page(&format!("{}{path}", self.site.api))?.value)
    }

    /// For a question that the status alone answers.
    pub fn probe(&mut self, path: &str) -> Answer<()> {
        self.send(&format!("{}{path}", self.site.api), None).map(drop)
    }

    pub fn list<T: Wire>(&mut self, path: &str) -> Answer<Vec<T>> {
        self.list_in(path, Option::<Vec<T>>::unwrap_or_default)
    }

    /// For a list that each page wraps in an object.
    pub fn list_in<P: Wire, T>(&mut self, path: &str, items_of: fn(P) -> Vec<T>) -> Answer<Vec<T>> {
        let first = self.paged(path);
        let (mut all, mut url) = (Vec::new(), format!("{first}&page=1"));
        for number in 1..=MOST_PAGES {
            let Page { value, next, total } = self.page(&url)?;
            let items = items_of(value);
            let count = items.len();
            all.extend(items);
            if count == 0 || (next.is_none() && total.is_none_or(|total| total <= all.len())) {
                // A full last page is "not modified" even once another follows it.
                if count >= PAGE {
                    self.pages.remove(&url);
                }
                break;
            }
            url = self.within_api(next).unwrap_or_else(|| format!("{first}&page={}", number + 1));
        }
        Ok(all)
    }

    /// For a list of which nothing may be missed. One that is too long is an error.
    pub fn list_whole<T: Wire>(&mut self, path: &str) -> Answer<Vec<T>> {
        let first = self.paged(path);
        let (mut all, mut url, mut number) = (Vec::new(), format!("{first}&page=1"), 1);
        while all.len() <= MOST_ITEMS {
            let Page { value, next, .. } = self.page::<Option<Vec<T>>>(&url)?;
            let items = value.unwrap_or_default();
            // Some of Gitea's lists have no link to the next page, and a total that counts only this one.
            let is_last =
                items.is_empty() || (next.is_none() && self.site.settings.kind == ForgeKind::Github);
            all.extend(items);
            if is_last {
                return Ok(all);
            }
            number += 1;
            url = self.within_api(next).unwrap_or_else(|| format!("{first}&page={number}"));
        }
        Err(Fault::Garbled(format!("a list is over the limit of {MOST_ITEMS} entries")))
    }

    pub fn post<T: Wire>(&mut self, path: &str, body: &serde_json::Value) -> Answer<T> {
        parsed(&mut self.request(&format!("{}{path}", self.site.api), None, Some(body))?)
    }

    fn paged(&self, path: &str) -> String {
        let size = if self.site.settings.kind == ForgeKind::Github { "per_page" } else { "limit" };
        let separator = if path.contains('?') { '&' } else { '?' };
        format!("{}{path}{separator}{size}={PAGE}", self.site.api)
    }

    /// The token must not follow a link to anywhere else.
    fn within_api(&self, link: Option<String>) -> Option<String> {
        link.filter(|link| link.starts_with(&format!("{}/", self.site.api)))
    }

    /// A failure is told without its log rather than late, so only a rate limit is an error.
    pub fn log_tail(&mut self, path: &str) -> Answer<Option<String>> {
        self.tail_at(&format!("{}{path}", self.site.api))
    }

    /// The same from among the forge's web pages, which lie above its API.
    pub fn public_log_tail(&mut self, path: &str) -> Answer<Option<String>> {
        let url = self.site.api.strip_suffix("/api/v1").map(|root| format!("{root}{path}"));
        url.map_or(Ok(None), |url| self.tail_at(&url))
    }

    fn tail_at(&mut self, url: &str) -> Answer<Option<String>> {
        self.remembered(url, KEPT_UNUSED, |rest| {
            match rest.send(url, None) {
                // A page that asks for a login.
                Ok(response) if response.body().mime_type() == Some("text/html") => Ok(None),
                Ok(response) => Ok(log_tail::of(response.into_body().into_reader())),
                Err(limit @ Fault::Limited(_)) => Err(limit),
                Err(_) => Ok(None),
            }
        })
    }

    pub fn remembered<T: Clone + Send + 'static>(
        &mut self,
        key: &str,
        span: Duration,
        find: impl FnOnce(&mut Self) -> Answer<T>,
    ) -> Answer<T> {
        let fresh = self.memos.get(key).filter(|kept| kept.at.elapsed() < span);
        if let Some(value) = fresh.and_then(|kept| kept.value.downcast_ref::<T>()) {
            return Ok(value.clone());
        }
        let value = find(self)?;
        let kept = Kept { value: Box::new(value.clone()), etag: String::new(), at: Instant::now() };
        self.memos.insert(key.to_owned(), kept);
        Ok(value)
    }

    pub fn sweep(&mut self) {
        for kept in [&mut self.pages, &mut self.memos] {
            kept.retain(|_, kept| kept.at.elapsed() < KEPT_UNUSED);
        }
    }

    fn page<T: Wire>(&mut self, url: &str) -> Answer<Page<T>> {
        let etag = self.pages.get(url).map(|kept| kept.etag.clone());
        let mut response = self.send(url, etag.as_deref())?;
        if response.status() == 304
            && let Some(kept) = self.pages.get_mut(url)
            && let Some(page) = kept.value.downcast_ref::<Page<T>>()
        {
            kept.at = Instant::now();
            return Ok(page.clone());
        }
        let value = parsed(&mut response)?;
        let headers = response.headers();
        let total = header(headers, "x-total-count").and_then(|total| total.parse().ok());
        let page = Page { value, next: header(headers, "link").and_then(next_link), total };
        match header(headers, "etag") {
            Some(etag) => {
                let kept = Kept { value: Box::new(page.clone()), etag: etag.to_owned(), at: Instant::now() };
                self.pages.insert(url.to_owned(), kept)
            }
            None => self.pages.remove(url),
        };
        Ok(page)
    }

    fn send(&mut self, url: &str, etag: Option<&str>) -> Answer<Response<Body>> {
        self.request(url, etag, None)
    }

    /// A POST if it has a body.
    fn request(
        &mut self,
        url: &str,
        etag: Option<&str>,
        body: Option<&serde_json::Value>,
    ) -> Answer<Response<Body>> {
        if let Some(pause) = self.exhausted_until.and_then(|at| at.checked_duration_since(Instant::now())) {
            return Err(Fault::Limited(pause));
        }
        let Site { settings, token, .. } = &self.site;
        let route = Route {
            proxy: settings.proxy.as_ref(),
            ca_file: settings.ca_file.as_ref(),
            timeout: TIMEOUT,
            redirects: 5,
        };
        let agent =
            self.agent.take().map_or_else(|| route.agent(), Ok).map_err(|it| Fault::Down(it.cause))?;
        let mut request = Request::builder().uri(url);
        if settings.kind == ForgeKind::Github {
            request = request
                .header("accept", "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28");
        }
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if let Some(etag) = etag {
            request = request.header("if-none-match", etag);
        }
        let response = match body {
            None => request.body(()).map(|request| agent.run(request)),
            Some(body) => {
                let request = request.method("POST").header("content-type", "application/json");
                request.body(body.to_string()).map(|request| agent.run(request))
            }
        };
        // An agent that fails is dropped, so that the next one reads the authorities anew.
        let mut response = response.map_err(ureq::Error::from).flatten().map_err(down)?;
        self.agent = Some(agent);
        let until_reset = time_to_reset(response.headers());
        self.exhausted_until = until_reset.map(|pause| Instant::now() + pause);
        let asked =
            https::retry_after(response.headers()).or(until_reset).map(|pause| pause.min(LONGEST_PAUSE));
        Err(match (response.status().as_u16(), asked) {
            (200 | 201 | 204 | 304, _) => return Ok(response),
            (403 | 429, Some(pause)) => Fault::Limited(pause),
            (429, None) => Fault::Limited(UNSTATED_PAUSE),
            (403, None) if speaks_of_rate_limit(&mut response) => Fault::Limited(UNSTATED_PAUSE),
            (403, None) => Fault::Forbidden,
            (401, _) => Fault::Unauthorized,
            (404 | 410, _) => Fault::Missing,
            (409 | 422 | 423, _) if body.is_some() => Fault::Refused(complaint(&mut response)),
            (502..=504, _) => Fault::Down(format!("it answered {}", response.status())),
            _ => Fault::Garbled(format!("it answered {}", response.status())),
        })
    }
}

fn parsed<T: DeserializeOwned>(response: &mut Response<Body>) -> Answer<T> {
    let body = response.body_mut().with_config().limit(LARGEST_BODY).read_to_vec().map_err(down)?;
    // Without serde's own words, which can quote the answer.
    serde_json::from_slice(&body).map_err(|_| {
        Fault::Garbled("its answer is not what its API should give; check `kind` and `api`".into())
    })
}

/// GitHub's `message` is only "Validation Failed", with the cause under `errors`.
fn complaint(response: &mut Response<Body>) -> String {
    const LONGEST: usize = 300;
    let said: serde_json::Value = parsed(response).unwrap_or_default();
    let first = &said["errors"][0];
    let of_field = first["field"].as_str().map(|field| format!("its `{field}` is not valid"));
    let words = first["message"].as_str().or(of_field.as_deref()).or(said["message"].as_str());
    let shown =
        words.unwrap_or("it gave no reason").chars().filter(|it| !dogwatch_core::is_unsafe_to_show(*it));
    shown.take(LONGEST).collect()
}

fn down(error: ureq::Error) -> Fault {
    Fault::Down(NoAnswer::of(&error, TIMEOUT).cause)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn time_to_reset(headers: &HeaderMap) -> Option<Duration> {
    header(headers, "x-ratelimit-remaining").filter(|left| *left == "0")?;
    let reset = header(headers, "x-ratelimit-reset").and_then(|reset| reset.parse::<i64>().ok());
    let seconds =
        reset.and_then(|reset| u64::try_from(reset.checked_sub(Timestamp::now().as_second())?).ok());
    Some(seconds.map_or(UNSTATED_PAUSE, |seconds| Duration::from_secs(seconds + 1)).min(LONGEST_PAUSE))
}

/// GitHub's secondary limits may come with no header at all.
fn speaks_of_rate_limit(response: &mut Response<Body>) -> bool {
    let said = response.body_mut().with_config().limit(4096).read_to_string();
    said.is_ok_and(|said| said.to_lowercase().contains("rate limit"))
}

fn next_link(links: &str) -> Option<String> {
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, relation)| relation.contains("rel=\"next\"")).map(|(url, _)| url.to_owned())
}
