//! A page's requests. An act is carried out at most once, and a page that lost its answer can ask for it again.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, StatusCode, header};
use dogwatch_api::{Code, HOST_HEADER, LARGEST_ANSWER, Problem};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use uuid::Uuid;

use crate::failure::Outcome;
use crate::web::proxy::Unsent;

const MOST_ANSWERS_KEPT: usize = 256;
/// What the guard goes by.
const CREDENTIALS: [&str; 4] = ["host", "origin", "authorization", "sec-websocket-protocol"];

#[derive(Deserialize)]
pub struct Request {
    method: String,
    path: String,
    body: Option<Value>,
    host: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Answer {
    status: u16,
    /// As the route wrote it.
    body: String,
    /// The daemon never got it.
    is_unsent: bool,
}

/// Makes requests of this server's own routes, as the browser that opened the socket.
#[derive(Clone)]
pub struct Caller {
    router: Router,
    credentials: HeaderMap,
}

/// The acts of all pages since this server started.
pub struct Acts {
    /// Tells a page whether this is still the server that would remember its act.
    pub memory: Uuid,
    /// A key is never forgotten, but an old answer is.
    answers: RefCell<HashMap<Uuid, Option<watch::Receiver<Option<Answer>>>>>,
    newest: RefCell<VecDeque<Uuid>>,
}

impl Answer {
    fn refusal(status: StatusCode, code: Code, why: impl ToString) -> Self {
        Self { status: status.as_u16(), body: json!(Problem::new(code, why)).to_string(), is_unsent: false }
    }

    fn unknown(why: impl ToString) -> Self {
        Self::refusal(StatusCode::BAD_GATEWAY, Code::Cut, why)
    }
}

impl Caller {
    pub fn new(router: Router, headers: &HeaderMap) -> Self {
        let credentials = headers.iter().filter(|(name, _)| CREDENTIALS.contains(&name.as_str()));
        Self { router, credentials: credentials.map(|(name, value)| (name.clone(), value.clone())).collect() }
    }

    pub async fn call(self, request: Request) -> Answer {
        let request = match self.build(request) {
            Ok(request) => request,
            Err(why) => return Answer::refusal(StatusCode::BAD_REQUEST, Code::Invalid, why.into_sentence()),
        };
        let Ok(response) = TowerToHyperService::new(self.router).call(request).await;
        let status = response.status().as_u16();
        let is_unsent = response.extensions().get::<Unsent>().is_some();
        match to_bytes(response.into_body(), LARGEST_ANSWER).await {
            Ok(body) => Answer { status, body: String::from_utf8_lossy(&body).into_owned(), is_unsent },
            Err(error) => Answer::unknown(format!("the daemon's answer broke off ({error})")),
        }
    }

    fn build(&self, Request { method, path, body, host }: Request) -> Outcome<hyper::Request<Body>> {
        let builder = hyper::Request::builder().method(method.as_str()).uri(path);
        let builder = host.into_iter().fold(builder, |builder, host| builder.header(HOST_HEADER, host));
        let mut request = match body {
            Some(body) => {
                builder.header(header::CONTENT_TYPE, "application/json").body(body.to_string().into())
            }
            None => builder.body(Body::empty()),
        }?;
        request.headers_mut().extend(self.credentials.clone());
        Ok(request)
    }
}

impl Default for Acts {
    fn default() -> Self {
        Self { memory: Uuid::new_v4(), answers: RefCell::default(), newest: RefCell::default() }
    }
}

impl Acts {
    /// Runs `work` to its end, whoever still waits, unless the key is known. Without `work`, an unknown key is
    /// spent, so that a request that is still on its way can't happen after the person was told that it hadn't.
    pub async fn once(&self, key: Uuid, work: Option<impl Future<Output = Answer> + 'static>) -> Answer {
        let known = self.answers.borrow().get(&key).cloned();
        if let Some(mut answer) = known.unwrap_or_else(|| Some(self.begin(key, work)))
            && let Ok(answer) = answer.wait_for(Option::is_some).await
            && let Some(answer) = &*answer
        {
            return answer.clone();
        }
        Answer::unknown("the answer was lost, so this may or may not have been done")
    }

    fn begin(
        &self,
        key: Uuid,
        work: Option<impl Future<Output = Answer> + 'static>,
    ) -> watch::Receiver<Option<Answer>> {
        let (tell, answer) = watch::channel(None);
        tokio::task::spawn_local(async move {
            let why = "the connection was lost before this arrived, so nothing was done";
            tell.send_replace(Some(match work {
                Some(work) => work.await,
                None => Answer::refusal(StatusCode::BAD_GATEWAY, Code::Unreachable, why),
            }));
        });
        let (mut answers, mut newest) = (self.answers.borrow_mut(), self.newest.borrow_mut());
        answers.insert(key, Some(answer.clone()));
        newest.push_front(key);
        let kept = newest.len().min(MOST_ANSWERS_KEPT);
        answers.extend(newest.drain(kept..).map(|old| (old, None)));
        answer
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use tokio::task::LocalSet;

    use super::*;

    #[tokio::test]
    async fn a_key_is_acted_on_once_and_never_after_it_was_found_missing() {
        let (acts, count) = (Acts::default(), Rc::new(Cell::new(0)));
        let work = || {
            let count = count.clone();
            Some(async move {
                Answer { status: 200, body: count.replace(count.get() + 1).to_string(), is_unsent: false }
            })
        };
        let no_work = || work().filter(|_| false);
        let [done, missing] = [1, 2].map(Uuid::from_u128);
        let checks = async {
            let first = acts.once(done, work()).await;
            assert_eq!([&acts.once(done, work()).await, &acts.once(done, no_work()).await], [&first; 2]);

            assert!(acts.once(missing, no_work()).await.body.contains("nothing was done"));
            assert!(acts.once(missing, work()).await.body.contains("nothing was done"));

            for _ in 0..MOST_ANSWERS_KEPT {
                acts.once(Uuid::new_v4(), no_work()).await;
            }
            assert!(acts.once(done, work()).await.body.contains("may or may not"));
        };
        LocalSet::new().run_until(checks).await;
        assert_eq!(count.get(), 1);
    }
}
