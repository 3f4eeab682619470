//! Reading these routes' requests, and refusing them as the API does.

use std::convert::Infallible;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use dogwatch_api::{Code, Error, HOST_HEADER, LARGEST_BODY, Problem};
use serde::de::DeserializeOwned;

use crate::failure::problem_of;

pub type Reply<T> = Result<Json<T>, Refused>;

pub struct Refused(Problem);

/// A body of JSON.
pub struct Body<T>(pub T);

/// The host that the request names, if any.
pub struct OnHost(pub Option<String>);

impl From<Problem> for Refused {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        Self(problem_of(error))
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            Code::Invalid => StatusCode::BAD_REQUEST,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Conflict => StatusCode::CONFLICT,
            // The page takes 401 to mean that it is signed out.
            Code::Forbidden | Code::Unauthorized => StatusCode::FORBIDDEN,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Code::Unreachable | Code::Cut | Code::Unknown(_) => StatusCode::BAD_GATEWAY,
        };
        (status, Json(self.0)).into_response()
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Refused;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refused> {
        let invalid = |why: String| Refused(Problem::new(Code::Invalid, why));
        let too_large = |_| invalid(format!("the request is over the limit of {} MiB", LARGEST_BODY >> 20));
        let bytes = Bytes::from_request(request, state).await.map_err(too_large)?;
        serde_json::from_slice(&bytes).map(Self).map_err(|error| invalid(format!("bad body: {error}")))
    }
}

impl<S: Sync> FromRequestParts<S> for OnHost {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let host = request.headers.get(HOST_HEADER).map(|host| String::from_utf8_lossy(host.as_bytes()));
        Ok(Self(host.filter(|host| !host.is_empty()).map(String::from)))
    }
}
