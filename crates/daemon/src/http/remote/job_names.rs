//! Requests that name jobs in their bodies, where `J@HOST` picks the host as it does in a path.

use axum::body::{Body, to_bytes};
use axum::http::HeaderValue;
use dogwatch_api::{HOST_HEADER, LARGEST_BODY, PREFIX};
use dogwatch_config::THIS_HOST;
use dogwatch_core::split_address;
use hyper::Method;
use hyper::http::request::Parts;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::address::Address;
use crate::http::Api;
use crate::problem::Problem;

const ROUTES: [&str; 4] = ["/jobs", "/job-orders", "/job-waits", "/job-acceptances"];

/// Takes the host off the names in the body, and puts it in the header.
pub async fn move_host_to_header(api: &Api, request: &mut Parts, body: Body) -> Result<Body, Problem> {
    let route = request.uri.path().strip_prefix(PREFIX);
    if request.method != Method::POST || !route.is_some_and(|route| ROUTES.contains(&route)) {
        return Ok(body);
    }
    let bytes = to_bytes(body, LARGEST_BODY).await.map_err(|_| Problem::too_large())?;
    let Some(mut json) = bytes.contains(&b'@').then(|| serde_json::from_slice(&bytes).ok()).flatten() else {
        return Ok(bytes.into());
    };
    let given = Address::of(request).map(|address| address.host);
    let host = strip_hosts(&mut json, given, route == Some("/jobs"), |host| api.roster().is_own(host))?;
    if let Ok(host) = HeaderValue::from_str(&utf8_percent_encode(&host, NON_ALPHANUMERIC).to_string()) {
        request.headers.insert(HOST_HEADER, host);
    }
    Ok(json.to_string().into())
}

/// A bare name is on the `given` host, or else on this one. New jobs go there whatever their prerequisites say.
fn strip_hosts(
    body: &mut Value,
    given: Option<String>,
    is_new: bool,
    is_own: impl Fn(&str) -> bool,
) -> Result<String, Problem> {
    let canonical = |host: String| if is_own(&host) { THIS_HOST.to_owned() } else { host };
    let usual = given.clone().map_or(THIS_HOST.to_owned(), canonical);
    let mut chosen = (is_new || given.is_some()).then(|| usual.clone());
    let jobs = body.get_mut("jobs").and_then(Value::as_array_mut).into_iter().flatten();
    let names = jobs.flat_map(|job| match job {
        Value::Object(new) => {
            new.get_mut("after").and_then(Value::as_array_mut).map(Vec::as_mut_slice).unwrap_or_default()
        }
        name => std::slice::from_mut(name),
    });
    for name in names {
        let Value::String(name) = name else { continue };
        let (bare, host) = match split_address(name) {
            Some((bare, host)) => (bare.to_owned(), canonical(host.trim().to_ascii_lowercase())),
            None => (name.clone(), usual.clone()),
        };
        let chosen = chosen.get_or_insert_with(|| host.clone());
        if *chosen != host {
            return Err(Problem::Invalid(format!(
                "{name:?} is not on {chosen}, and one request takes the jobs of one host only"
            )));
        }
        *name = bare;
    }
    Ok(chosen.unwrap_or(usual))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stripped(jobs: Value, given: Option<&str>) -> Option<(String, Value)> {
        let (is_new, mut body) = (jobs[0].is_object(), json!({"jobs": jobs}));
        let host = strip_hosts(&mut body, given.map(str::to_owned), is_new, |host| host == "me").ok()?;
        Some((host, body["jobs"].take()))
    }

    #[test]
    fn a_request_is_for_one_host_and_never_reaches_a_namesake_on_another() {
        let on = |host: &str| Some((host.to_owned(), json!(["a", "b"])));
        assert_eq!(stripped(json!(["a@box", "b@Box"]), None), on("box"));
        assert_eq!(stripped(json!(["a@box", "b"]), Some("box")), on("box"));
        assert_eq!(stripped(json!(["a@me", "b"]), None), on(THIS_HOST));
        assert_eq!(stripped(json!(["a@box", "b"]), None), None);
        assert_eq!(stripped(json!(["a@box"]), Some("other")), None);

        let new = |after| json!([{"text": "mail a@b", "after": [after]}]);
        assert_eq!(stripped(new("a@box"), Some("box")), Some(("box".to_owned(), new("a"))));
        assert_eq!(stripped(new("a@box"), None), None);
    }
}
