//! One method for each route.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::{Method, Request, Response, header};
use hyper_util::rt::{TokioExecutor, TokioIo};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::*;

/// Far above the first update of the busiest host, and a bound on what another host can make this one hold.
pub const LARGEST_ANSWER: usize = 256 << 20;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was sent.
    #[error("can't reach the daemon: {0}")]
    Unreachable(#[source] io::Error),
    /// Nothing was sent, and the daemon may well be running.
    #[error(
        "this process may not connect to the daemon's socket ({0}), as in a sandbox such as Codex's; use dogwatch's \
         MCP tools, such as mark_task, or run the command outside the sandbox"
    )]
    Barred(#[source] io::Error),
    /// The request may or may not have been carried out.
    #[error("the daemon went away before it answered ({0})")]
    Cut(#[from] hyper::Error),
    #[error("{}", .0.error)]
    Refused(Problem),
    #[error("this dogwatch and its daemon don't understand each other ({0}); try `dogwatch daemon restart`")]
    Garbled(String),
}

#[derive(Clone)]
pub struct Client {
    transport: Transport,
    /// The other host that the daemon is to pass each request on to.
    host: Option<String>,
}

#[derive(Clone)]
enum Transport {
    StreamEach(Arc<dyn Fn() -> io::Result<Box<dyn Stream>> + Send + Sync>),
    Shared(http2::SendRequest<Full<Bytes>>),
}

impl Client {
    pub fn at(socket: PathBuf) -> Self {
        Self::through(move || {
            let stream = dogwatch_os::socket::connect(&socket)?;
            stream.set_nonblocking(true)?;
            Ok(Box::new(tokio::net::UnixStream::from_std(stream)?))
        })
    }

    /// Speaks the API over any stream, one for each request.
    pub fn through(connect: impl Fn() -> io::Result<Box<dyn Stream>> + Send + Sync + 'static) -> Self {
        Self { transport: Transport::StreamEach(Arc::new(connect)), host: None }
    }

    /// Speaks it over one stream, many requests at a time, for as long as the returned future is polled.
    pub async fn sharing(stream: impl Stream + 'static) -> Result<(Self, impl Future<Output = ()>), Error> {
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
        Ok((Self { transport: Transport::Shared(sender), host: None }, async { drop(connection.await) }))
    }

    pub fn on_host(self, host: Option<String>) -> Self {
        Self { host, ..self }
    }

    pub fn is_reachable(&self) -> bool {
        match &self.transport {
            Transport::StreamEach(connect) => connect().is_ok(),
            Transport::Shared(sender) => !sender.is_closed(),
        }
    }

    /// A caller that is [barred](Error::Barred) from the socket can't tell.
    pub fn is_surely_down(&self) -> bool {
        match &self.transport {
            Transport::StreamEach(connect) => {
                connect().is_err_and(|error| error.kind() != io::ErrorKind::PermissionDenied)
            }
            Transport::Shared(sender) => sender.is_closed(),
        }
    }

    pub async fn hosts(&self) -> Result<Vec<Host>, Error> {
        self.get("/hosts", &()).await
    }

    pub async fn reach_host(&self, name: &str) -> Result<Host, Error> {
        self.request(Method::POST, &format!("/hosts/{}/reach", escaped(name)), &()).await
    }

    pub async fn forget_host(&self, name: &str) -> Result<Host, Error> {
        self.request(Method::DELETE, &format!("/hosts/{}", escaped(name)), &()).await
    }

    pub async fn deliver(&self, delivery: &Delivery) -> Result<Option<Receipt>, Error> {
        self.request(Method::POST, "/post", delivery).await
    }

    pub async fn daemon(&self) -> Result<Daemon, Error> {
        self.get("/daemon", &()).await
    }

    pub async fn stop_daemon(&self) -> Result<Daemon, Error> {
        self.request(Method::POST, "/daemon/stop", &()).await
    }

    pub async fn restart_daemon(&self) -> Result<Daemon, Error> {
        self.request(Method::POST, "/daemon/restart", &()).await
    }

    pub async fn sessions(&self, query: &ListQuery) -> Result<Vec<Session>, Error> {
        self.get("/sessions", query).await
    }

    pub async fn create(&self, new: &NewSession) -> Result<Session, Error> {
        self.request(Method::POST, "/sessions", new).await
    }

    /// Like [`Self::create`], with [`LaunchEvent`]s on the way. Dropping them cancels the launch.
    pub async fn launch(&self, new: &NewSession) -> Result<Updates, Error> {
        let body = self.open(Method::POST, "/launches", serde_json::to_vec(new).map_err(garbled)?).await?;
        Ok(Updates { body, unread: Vec::new() })
    }

    pub async fn worktree_users(&self, query: &WorktreeQuery) -> Result<Vec<Session>, Error> {
        self.get("/worktree-users", query).await
    }

    pub async fn plan_launch(&self, new: &NewSession) -> Result<LaunchPlan, Error> {
        self.request(Method::POST, "/launch-plans", new).await
    }

    pub async fn session(&self, name: &str) -> Result<Session, Error> {
        self.get(&of(name, ""), &()).await
    }

    pub async fn change(&self, name: &str, change: &SessionChange) -> Result<Session, Error> {
        self.request(Method::PATCH, &of(name, ""), change).await
    }

    pub async fn remove(&self, name: &str, query: RemovalQuery) -> Result<Removal, Error> {
        self.request(Method::DELETE, &with_query(&of(name, ""), &query)?, &()).await
    }

    pub async fn foresee_removal(&self, name: &str, query: RemovalQuery) -> Result<Removal, Error> {
        self.request(Method::POST, &with_query(&of(name, "/removal-plan"), &query)?, &()).await
    }

    pub async fn control(&self, name: &str, control: Control) -> Result<Session, Error> {
        self.request(Method::POST, &of(name, &format!("/{}", route(control))), &()).await
    }

    pub async fn discover(&self) -> Result<(), Error> {
        self.request(Method::POST, "/discover", &()).await
    }

    pub async fn adopt(&self, name: &str) -> Result<Adoption, Error> {
        self.request(Method::POST, &of(name, "/adopt"), &()).await
    }

    pub async fn fork(&self, name: &str, fork: &NewFork) -> Result<Session, Error> {
        self.request(Method::POST, &of(name, "/fork"), fork).await
    }

    pub async fn hand_off(&self, name: &str, new: &crate::NewHandoff) -> Result<crate::HandedOff, Error> {
        self.request(Method::POST, &of(name, "/handoff"), new).await
    }

    pub async fn plan_handoff(
        &self,
        name: &str,
        new: &crate::NewHandoff,
    ) -> Result<crate::HandoffPlan, Error> {
        self.request(Method::POST, &of(name, "/handoff-plan"), new).await
    }

    pub async fn answer(&self, name: &str, answer: &NewAnswer) -> Result<crate::Answered, Error> {
        self.request(Method::POST, &of(name, "/answer"), answer).await
    }

    pub async fn attach(&self, name: &str) -> Result<Attachment, Error> {
        self.request(Method::POST, &of(name, "/attach"), &()).await
    }

    pub async fn why(&self, name: &str) -> Result<Why, Error> {
        self.get(&of(name, "/why"), &()).await
    }

    pub async fn wait(&self, name: &str, query: &StateQuery) -> Result<Session, Error> {
        self.get(&of(name, "/wait"), query).await
    }

    pub async fn log(&self, name: &str, query: &LogQuery) -> Result<LogPage, Error> {
        self.get(&of(name, "/log"), query).await
    }

    pub async fn search(&self, query: &SearchQuery) -> Result<SearchResults, Error> {
        self.get("/search", query).await
    }

    pub async fn session_diff_as(&self, name: &str, query: DiffQuery) -> Result<SessionDiff, Error> {
        self.get(&of(name, "/diff"), &query).await
    }

    pub async fn messages(&self, name: &str, query: &LedgerQuery) -> Result<Vec<Message>, Error> {
        self.get(&of(name, "/messages"), query).await
    }

    pub async fn send(&self, name: &str, message: &NewMessage) -> Result<Message, Error> {
        self.request(Method::POST, &of(name, "/messages"), message).await
    }

    pub async fn upload(&self, name: &str, piece: &UploadPiece) -> Result<Upload, Error> {
        self.request(Method::POST, &of(name, "/attachments"), piece).await
    }

    pub async fn message(&self, id: &str, query: &MessageQuery) -> Result<Message, Error> {
        self.get(&format!("/messages/{}", escaped(id)), query).await
    }

    pub async fn unsend(&self, id: &str) -> Result<Message, Error> {
        self.request(Method::DELETE, &format!("/messages/{}", escaped(id)), &()).await
    }

    pub async fn inbox(&self) -> Result<Vec<InboxItem>, Error> {
        self.get("/inbox", &()).await
    }

    /// Asks the session's own host, unlike [`Self::inbox`], which has only this host's last copy.
    pub async fn inbox_of(&self, name: &str) -> Result<Vec<InboxItem>, Error> {
        self.get(&of(name, "/inbox"), &()).await
    }

    pub async fn plan(&self) -> Result<Vec<PlanStep>, Error> {
        self.get("/plan", &()).await
    }

    pub async fn limits(&self) -> Result<Vec<Account>, Error> {
        self.get("/limits", &()).await
    }

    pub async fn usage(&self, query: &PeriodQuery) -> Result<Vec<DailyUsage>, Error> {
        self.get("/usage", query).await
    }

    pub async fn digest(&self, query: &PeriodQuery) -> Result<Vec<Digest>, Error> {
        self.get("/digest", query).await
    }

    pub async fn set_auto(&self, auto: Auto) -> Result<Auto, Error> {
        self.request(Method::PUT, "/auto", &auto).await
    }

    pub async fn events(&self, query: &EventQuery) -> Result<Vec<Event>, Error> {
        self.get("/events", query).await
    }

    pub async fn jobs(&self, query: &JobQuery) -> Result<Vec<Job>, Error> {
        self.get("/jobs", query).await
    }

    pub async fn batches(&self, query: &JobQuery) -> Result<Vec<Batch>, Error> {
        self.get("/batches", query).await
    }

    pub async fn add_jobs(&self, new: &NewJobs) -> Result<AddedJobs, Error> {
        self.request(Method::POST, "/jobs", new).await
    }

    pub async fn job(&self, name: &str) -> Result<JobDetails, Error> {
        self.get(&format!("/jobs/{}", escaped(name)), &()).await
    }

    pub async fn job_diff(&self, name: &str) -> Result<JobText, Error> {
        self.get(&format!("/jobs/{}/diff", escaped(name)), &()).await
    }

    pub async fn session_diff(&self, name: &str) -> Result<crate::SessionDiff, Error> {
        self.get(&of(name, "/diff"), &()).await
    }

    pub async fn job_log(&self, name: &str) -> Result<JobText, Error> {
        self.get(&format!("/jobs/{}/log", escaped(name)), &()).await
    }

    pub async fn revise_job(&self, name: &str, revision: &JobRevision) -> Result<Job, Error> {
        self.request(Method::POST, &format!("/jobs/{}/revisions", escaped(name)), revision).await
    }

    /// Returns once nothing more can happen to them without a person.
    pub async fn wait_for_jobs(&self, wait: &JobWait) -> Result<Vec<Job>, Error> {
        self.request(Method::POST, "/job-waits", wait).await
    }

    pub async fn order_jobs(&self, order: &JobOrder) -> Result<Vec<Job>, Error> {
        self.request(Method::POST, "/job-orders", order).await
    }

    /// Returns once it is over, which may take a check's time. It goes on if the caller leaves.
    pub async fn accept_jobs(&self, accept: &AcceptJobs) -> Result<AcceptedJobs, Error> {
        self.request(Method::POST, "/job-acceptances", accept).await
    }

    pub async fn prune_jobs(&self) -> Result<PrunedJobs, Error> {
        self.request(Method::POST, "/job-prunings", &()).await
    }

    pub async fn prune(&self, new: &NewPruning) -> Result<Pruning, Error> {
        self.request(Method::POST, "/prunings", new).await
    }

    pub async fn teams(&self) -> Result<Vec<Team>, Error> {
        self.get("/teams", &()).await
    }

    pub async fn caller(&self, claim: &Claim) -> Result<Caller, Error> {
        self.get("/caller", claim).await
    }

    pub async fn ask(&self, team: &str, ask: &NewAsk) -> Result<Exchange, Error> {
        self.request(Method::POST, &format!("/teams/{}/ask", escaped(team)), ask).await
    }

    pub async fn collect(&self, id: &str, collection: &Collection) -> Result<Exchange, Error> {
        self.request(Method::POST, &format!("/messages/{}/collect", escaped(id)), collection).await
    }

    /// The caller's lane to the team, or its fork. `None` if there is no such lane.
    pub async fn control_lane(
        &self,
        team: &str,
        control: LaneControl,
        order: &LaneOrder,
    ) -> Result<Option<Session>, Error> {
        let path = format!("/teams/{}/{}", escaped(team), route(control));
        self.request(Method::POST, &path, order).await
    }

    pub async fn pool(&self) -> Result<Pool, Error> {
        self.get("/pool", &()).await
    }

    pub async fn pool_health(&self, query: &HealthQuery) -> Result<Updates, Error> {
        let body = self.open(Method::GET, &with_query("/pool/health", query)?, Vec::new()).await?;
        Ok(Updates { body, unread: Vec::new() })
    }

    /// A stream of [`Update`]s.
    pub async fn stream(&self, query: &StreamQuery) -> Result<Updates, Error> {
        let body = self.open(Method::GET, &with_query("/stream", query)?, Vec::new()).await?;
        Ok(Updates { body, unread: Vec::new() })
    }

    pub async fn notify(&self, notification: &NewNotification) -> Result<InboxItem, Error> {
        self.request(Method::POST, "/notifications", notification).await
    }

    pub async fn dismiss(&self, id: &str) -> Result<InboxItem, Error> {
        self.request(Method::DELETE, &format!("/notifications/{}", escaped(id)), &()).await
    }

    async fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T, Error> {
        self.exchange(Method::GET, &with_query(path, query)?, Vec::new()).await
    }

    async fn request<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, Error> {
        self.exchange(method, path, serde_json::to_vec(body).map_err(garbled)?).await
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Vec<u8>,
    ) -> Result<T, Error> {
        let body = self.whole(self.open(method, path, body).await?).await?;
        serde_json::from_slice(&body).map_err(garbled)
    }

    async fn whole(&self, body: Incoming) -> Result<Bytes, Error> {
        // Only another host is reached over a shared connection.
        let limit = if matches!(self.transport, Transport::Shared(_)) { LARGEST_ANSWER } else { usize::MAX };
        match Limited::new(body, limit).collect().await.map_err(|error| error.downcast::<hyper::Error>()) {
            Ok(body) => Ok(body.to_bytes()),
            Err(Ok(cut)) => Err(Error::Cut(*cut)),
            Err(Err(_)) => Err(garbled(format!("an answer is over the limit of {} MiB", limit >> 20))),
        }
    }

    /// For a proxy. The request has its whole path, and a `Host`.
    pub async fn pass_on(&self, request: Request<Full<Bytes>>) -> Result<Response<Incoming>, Error> {
        let stream = match &self.transport {
            Transport::StreamEach(connect) => connect().map_err(|error| match error.kind() {
                io::ErrorKind::PermissionDenied => Error::Barred(error),
                _ => Error::Unreachable(error),
            })?,
            Transport::Shared(sender) => return Ok(sender.clone().send_request(request).await?),
        };
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(sender.send_request(request).await?)
    }

    /// The body of a success.
    async fn open(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Incoming, Error> {
        // The daemon's own routes are always about this host.
        let host = self.host.iter().filter(|_| !path.starts_with("/daemon"));
        let request = host
            .fold(Request::builder(), |request, host| request.header(HOST_HEADER, escaped(host)))
            .method(method)
            .uri(format!("{PREFIX}{path}"))
            .header(header::HOST, "dogwatch")
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(Bytes::from(body)))
            .map_err(garbled)?;
        let response = self.pass_on(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let body = self.whole(response.into_body()).await?;
        Err(serde_json::from_slice(&body).map_or_else(|_| garbled(status), Error::Refused))
    }
}

/// Server-sent events, each a line of JSON.
pub struct Updates {
    body: Incoming,
    unread: Vec<u8>,
}

impl Updates {
    /// `None` once the daemon has gone.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        let mut searched = 0;
        loop {
            while let Some(end) = self.unread[searched..].iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=std::mem::take(&mut searched) + end).collect();
                if let Some(json) = line.strip_prefix(b"data:") {
                    return serde_json::from_slice(json).map_err(garbled);
                }
            }
            searched = self.unread.len();
            if searched > LARGEST_ANSWER {
                return Err(garbled(format!("an update is over the limit of {} MiB", LARGEST_ANSWER >> 20)));
            }
            let Some(Ok(frame)) = self.body.frame().await else { return Ok(None) };
            self.unread.extend(frame.into_data().unwrap_or_default());
        }
    }
}

fn with_query(path: &str, query: &impl Serialize) -> Result<String, Error> {
    Ok(format!("{path}?{}", serde_urlencoded::to_string(query).map_err(garbled)?))
}

/// A control's route is its name in JSON.
fn route(control: impl Serialize) -> String {
    serde_json::json!(control).as_str().unwrap_or_default().to_owned()
}

fn of(session: &str, route: &str) -> String {
    format!("/sessions/{}{route}", escaped(session))
}

fn escaped(segment: &str) -> String {
    utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string()
}

fn garbled(cause: impl ToString) -> Error {
    Error::Garbled(cause.to_string())
}
