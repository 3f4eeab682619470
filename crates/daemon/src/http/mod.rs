//! The HTTP API. Reads go to the store, and acts go to the engine.

mod authority;
mod blocking;
mod describe;
mod jobs;
mod metrics;
mod pool;
mod pruning;
mod remote;
mod routes;
mod search;
mod sessions;
mod snapshot;
mod stream;
mod summaries;
mod teams;
mod views;

use std::convert::Infallible;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, middleware};
use dogwatch_api::{self as api, Client, Code, LARGEST_BODY, Stream};
use dogwatch_config::Paths;
use dogwatch_core::{Session, SessionId};
use dogwatch_remote::roster::{Roster, Scope};
use dogwatch_store::Reader;
use hyper::Request;
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use jiff::Timestamp;
use tokio::sync::watch;

use self::remote::address::Address;
use crate::engine::caller::Lineage;
use crate::engine::handle::{EngineStatus, Handle};
use crate::outage::Outage;
use crate::problem::Problem;

const NO_SUCH_ROUTE: &str = "the API has no such route or method";

type Shared = State<Arc<Api>>;
type Reply<T> = Result<Json<T>, Problem>;

pub struct Api {
    paths: Paths,
    /// `None` when the stored state is served without a daemon.
    engine: Option<Handle>,
    reader: Mutex<Option<Reader>>,
    snapshot: Mutex<Option<Arc<snapshot::Snapshot>>>,
    job_listing: Mutex<Option<Arc<jobs::listing::Listing>>>,
    counters: Mutex<metrics::Counters>,
    /// Built once, since that takes longer than most requests do. It lasts as long as the process.
    router: OnceLock<Router>,
    /// The daemon's own, or else read when it is first wanted.
    roster: OnceLock<Arc<Roster>>,
    started_at: Timestamp,
    pub stop: tokio::sync::Notify,
    pub restart: tokio::sync::Notify,
}

#[derive(Clone, Copy)]
struct ClientPid(Option<u32>);

impl ClientPid {
    fn lineage(self) -> Lineage {
        self.0.map(Lineage::of).unwrap_or_default()
    }
}

impl Api {
    pub fn live(paths: Paths, engine: Handle) -> Self {
        Self { roster: engine.roster.clone().into(), engine: Some(engine), ..Self::stored(paths) }
    }

    fn stored(paths: Paths) -> Self {
        Self {
            paths,
            engine: None,
            reader: Mutex::new(None),
            snapshot: Mutex::new(None),
            job_listing: Mutex::new(None),
            counters: Mutex::new(metrics::Counters::since(Timestamp::now())),
            router: OnceLock::new(),
            roster: OnceLock::new(),
            started_at: Timestamp::now(),
            stop: Default::default(),
            restart: Default::default(),
        }
    }

    fn engine(&self) -> Result<&Handle, Problem> {
        self.engine.as_ref().ok_or_else(|| Problem::Unavailable("the daemon is not running".to_owned()))
    }

    fn engine_status(&self) -> Option<EngineStatus> {
        self.engine.as_ref().map(|engine| engine.status.borrow().clone())
    }

    fn outage(&self) -> Option<Arc<Outage>> {
        self.engine_status()?.outage
    }

    /// The session with any stop applied that a full disk has kept out of the database.
    fn newest(&self, stored: Session) -> Session {
        let stopped = self.outage().and_then(|outage| outage.stopped.get(&stored.id).cloned());
        stopped.map_or(stored, Arc::unwrap_or_clone)
    }

    /// `None` stands for a home that has no database yet.
    fn read_any<T>(&self, read: impl FnOnce(Option<&Reader>) -> Result<T, Problem>) -> Result<T, Problem> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        if reader.is_none() {
            *reader = Reader::open(&self.paths.database())?;
        }
        match &*reader {
            Some(reader) => reader.snapshot(|reader| read(Some(reader))),
            None => read(None),
        }
    }

    fn read_list<T>(&self, read: impl FnOnce(&Reader) -> Result<Vec<T>, Problem>) -> Result<Vec<T>, Problem> {
        self.read_any(|reader| reader.map_or(Ok(Vec::new()), read))
    }

    fn read_named<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Reader, Session) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.read_any(|reader| {
            let reader = reader.ok_or_else(|| Problem::no_session(name, []))?;
            match reader.session_named(name)? {
                Some(session) => read(reader, self.newest(session)),
                None => {
                    Err(Problem::no_session(name, reader.sessions()?.iter().map(|known| known.name.as_str())))
                }
            }
        })
    }

    fn chosen(&self, query: &api::PeriodQuery) -> Result<Option<SessionId>, Problem> {
        query.session.as_ref().map(|name| self.read_named(name, |_, session| Ok(session.id))).transpose()
    }

    /// By id, so that a wait follows a session through a rename.
    fn read_session<T>(
        &self,
        id: &SessionId,
        read: impl FnOnce(&Reader, Session) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.read_any(|reader| {
            let reader = reader.ok_or_else(Problem::removed)?;
            read(reader, self.newest(reader.session(id)?.ok_or_else(Problem::removed)?))
        })
    }

    /// Calls `look` now, and again after each commit and each change on another host, until it returns a value.
    async fn until<T>(&self, mut look: impl FnMut() -> Result<Option<T>, Problem>) -> Result<T, Problem> {
        self.until_awaited(move || std::future::ready(look())).await
    }

    async fn until_awaited<T, Look>(&self, look: impl FnMut() -> Look) -> Result<T, Problem>
    where
        Look: Future<Output = Result<Option<T>, Problem>>,
    {
        self.until_also_after(None::<watch::Receiver<()>>, look).await
    }

    /// Looks after each change of `more` too.
    async fn until_also_after<T, Look>(
        &self,
        mut more: Option<watch::Receiver<impl Sized>>,
        mut look: impl FnMut() -> Look,
    ) -> Result<T, Problem>
    where
        Look: Future<Output = Result<Option<T>, Problem>>,
    {
        let mut status = self.engine.as_ref().map(|engine| (engine.status.clone(), engine.roster.changes()));
        loop {
            status
                .iter_mut()
                .for_each(|(status, others)| _ = (status.mark_unchanged(), others.mark_unchanged()));
            more.iter_mut().for_each(watch::Receiver::mark_unchanged);
            if let Some(found) = look().await? {
                return Ok(found);
            }
            let Some((status, others)) = &mut status else {
                return Err(Problem::Unavailable("the daemon is not running".into()));
            };
            // The daemon is stopping. The client sees its connection end, as it would at a crash.
            let changed = tokio::select! {
                changed = status.changed() => changed,
                changed = others.changed() => changed,
                Some(()) = async { more.as_mut()?.changed().await.ok() } => Ok(()),
            };
            if changed.is_err() {
                std::future::pending::<()>().await;
            }
        }
    }
}

fn router(api: Arc<Api>) -> Router {
    routes::all(describe::Routes::new(false))
        .router
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::map_response(as_problem))
        .with_state(api)
}

pub async fn serve_connection(api: Arc<Api>, stream: impl Stream + 'static, pid: Option<u32>) {
    let router = TowerToHyperService::new(api.router.get_or_init(|| router(api.clone())).clone());
    let service = service_fn(move |request| dispatch(api.clone(), router.clone(), ClientPid(pid), request));
    // An error here is a client that went away.
    let _ = hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}

/// Sends a request about another host to `remote`. The router gets the rest, and the hosts that a listing covers.
async fn dispatch(
    api: Arc<Api>,
    router: TowerToHyperService<Router>,
    pid: ClientPid,
    request: Request<Incoming>,
) -> Result<Response, Infallible> {
    let (mut request, body) = request.into_parts();
    let body = match remote::job_names::move_host_to_header(&api, &mut request, Body::new(body)).await {
        Ok(body) => body,
        Err(problem) => return Ok(problem.into_response()),
    };
    let scope = match Address::of(&request) {
        None => Scope::All,
        Some(address) if api.roster().is_own(&address.host) => {
            request.uri = address.uri().parse().unwrap_or(request.uri);
            Scope::Local
        }
        Some(address) if request.method == Method::GET && address.is_listing() => {
            if let Err(unknown) = api.await_host(&address.host).await {
                return Ok(unknown.into_response());
            }
            if address.is_about_jobs()
                && let Some(why) = remote::mirror::why_jobs_are_unknown(&api, &address.host)
            {
                return Ok(why.into_response());
            }
            Scope::Other(address.host)
        }
        Some(address) => {
            return Ok(remote::forward::answer(&api, pid, request.method, address, body)
                .await
                .into_response());
        }
    };
    request.extensions.insert(api);
    request.extensions.insert(pid);
    request.extensions.insert(scope);
    router.call(Request::from_parts(request, body)).await
}

/// Answers reads from the store alone, through the same code as the daemon. It starts and writes nothing.
pub fn stored_state_client(paths: Paths) -> Client {
    client_of(Arc::new(Api::stored(paths)))
}

pub fn client_of(api: Arc<Api>) -> Client {
    Client::through(move || {
        let (ours, theirs) = tokio::io::duplex(64 << 10);
        tokio::spawn(serve_connection(api.clone(), theirs, None));
        Ok(Box::new(ours))
    })
}

/// Gives axum's own errors, such as a body that isn't JSON, the form of ours.
async fn as_problem(response: Response) -> Response {
    let status = response.status();
    if status.is_success()
        || response.headers().get("content-type").is_some_and(|kind| kind == "application/json")
    {
        return response;
    }
    let said = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    let error = match status {
        StatusCode::PAYLOAD_TOO_LARGE => Problem::too_large().to_string(),
        _ if said.is_empty() => format!("{NO_SUCH_ROUTE} ({status})"),
        _ => String::from_utf8_lossy(&said).into_owned(),
    };
    let code = if status == StatusCode::NOT_FOUND { Code::NotFound } else { Code::Invalid };
    (status, Json(api::Problem::new(code, error))).into_response()
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (status, problem) = self.on_the_wire();
        (status, Json(problem)).into_response()
    }
}

impl Problem {
    fn on_the_wire(self) -> (StatusCode, api::Problem) {
        let (status, code) = match self {
            Self::Invalid(_) => (StatusCode::BAD_REQUEST, Code::Invalid),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, Code::NotFound),
            Self::Conflict(advice) => {
                return (StatusCode::CONFLICT, api::Problem::with_advice(Code::Conflict, advice));
            }
            Self::Busy(_) => (StatusCode::CONFLICT, Code::Conflict),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, Code::Forbidden),
            Self::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable),
            Self::Unreachable(_) => (StatusCode::BAD_GATEWAY, Code::Unreachable),
            Self::Cut(_) => (StatusCode::BAD_GATEWAY, Code::Cut),
        };
        (status, api::Problem::new(code, self))
    }
}
