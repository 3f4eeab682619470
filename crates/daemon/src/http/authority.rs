//! The gate before every route that acts. It asks the core whether the caller has the route's power.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{self, RawPathParams, State};
use axum::middleware::Next;
use axum::response::Response;
use dogwatch_api::PREFIX;
use dogwatch_core::{Actor, Power};

use super::{Api, ClientPid};
use crate::engine::request::Request;
use crate::problem::Problem;

/// A handler behind it can take the [`Actor`] as an extension.
pub async fn gate(
    State(power): State<Power>,
    Extension(api): Extension<Arc<Api>>,
    Extension(pid): Extension<ClientPid>,
    parameters: RawPathParams,
    mut request: extract::Request,
    next: Next,
) -> Result<Response, Problem> {
    let is_about_session =
        request.uri().path().strip_prefix(PREFIX).is_some_and(|it| it.starts_with("/sessions/"));
    let name = parameters.iter().next().filter(|_| is_about_session).map(|(_, name)| name.to_owned());
    let actor = api.authorize(pid, power, name).await?;
    request.extensions_mut().insert(actor);
    Ok(next.run(request).await)
}

impl Api {
    pub(super) async fn authorize(
        &self,
        pid: ClientPid,
        power: Power,
        session: Option<String>,
    ) -> Result<Actor, Problem> {
        let lineage = pid.lineage();
        self.engine()?.request(|reply| Request::Authorize { lineage, power, session, reply }).await
    }
}
