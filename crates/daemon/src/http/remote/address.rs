//! Which host a request is for: by `@HOST` on the name in its path or its `session`, or by a header.

use dogwatch_api::{HOST_HEADER, PREFIX};
use dogwatch_core::split_address;
use hyper::http::request::Parts;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const NAMED_COLLECTIONS: [&str; 5] = ["sessions", "messages", "notifications", "teams", "jobs"];

/// A request with its host taken out.
#[derive(Debug, PartialEq)]
pub struct Address {
    pub host: String,
    /// After the API's prefix, and decoded.
    pub segments: Vec<String>,
    pub query: Vec<(String, String)>,
}

impl Address {
    /// `None` for a request that names no host.
    pub fn of(request: &Parts) -> Option<Self> {
        let header = request.headers.get(HOST_HEADER).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let whole = request.uri.path_and_query()?.as_str();
        if header.is_none() && !whole.contains('@') && !whole.contains("%40") {
            return None;
        }
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let path = request.uri.path().strip_prefix(PREFIX)?;
        let mut segments: Vec<String> = path.split('/').skip(1).map(decoded).collect();
        let mut query: Vec<(String, String)> =
            serde_urlencoded::from_str(request.uri.query().unwrap_or_default()).ok()?;
        let name = match &mut segments[..] {
            [kind, name, ..] if NAMED_COLLECTIONS.contains(&kind.as_str()) => Some(name),
            _ => query.iter_mut().find(|(key, _)| key == "session").map(|(_, name)| name),
        };
        let in_name = name.and_then(|name| {
            let (bare, host) = split_address(name)
                .filter(|(bare, _)| !bare.is_empty())
                .map(|(bare, host)| (bare.to_owned(), host.to_owned()))?;
            *name = bare;
            Some(host)
        });
        let host = in_name.or(header.map(|host| decoded(&host)))?.trim().to_ascii_lowercase();
        Some(Self { host, segments, query })
    }

    pub fn route(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    /// Whether the route lists all hosts, so that naming one only filters it.
    pub fn is_listing(&self) -> bool {
        matches!(self.route()[..], ["sessions" | "inbox" | "digest" | "teams" | "hosts" | "jobs" | "batches"])
            && self.query.iter().all(|(key, _)| key != "session")
    }

    pub fn is_about_jobs(&self) -> bool {
        self.segments.first().is_some_and(|first| first.starts_with("job") || first == "batches")
    }

    /// As in `api@third@box`.
    pub fn has_second_host(&self) -> bool {
        let in_query = self.query.iter().filter(|(key, _)| key == "session").map(|(_, name)| name);
        self.segments.get(1).into_iter().chain(in_query).any(|name| split_address(name).is_some())
    }

    /// `name@host`
    pub fn in_full(&self, name: &str) -> String {
        format!("{name}@{}", self.host)
    }

    pub fn query_string(&self) -> String {
        serde_urlencoded::to_string(&self.query).unwrap_or_default()
    }

    /// The URI to pass on to that host.
    pub fn uri(&self) -> String {
        let encoded =
            |segment: &String| match segment.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-') {
                true => format!("/{segment}"),
                false => format!("/{}", utf8_percent_encode(segment, NON_ALPHANUMERIC)),
            };
        format!("{PREFIX}{}?{}", String::from_iter(self.segments.iter().map(encoded)), self.query_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(uri: &str) -> Option<(String, String)> {
        let request = hyper::Request::get(format!("{PREFIX}{uri}")).body(()).unwrap().into_parts().0;
        Address::of(&request).map(|address| (address.uri().replace(PREFIX, ""), address.host))
    }

    #[test]
    fn the_host_is_taken_from_a_name_and_from_nothing_else() {
        let at = |uri: &str, host: &str| Some((uri.to_owned(), host.to_owned()));
        assert_eq!(
            split("/sessions/api%40Box/removal-plan?force=true"),
            at("/sessions/api/removal-plan?force=true", "box")
        );
        assert_eq!(split("/events?session=a@box&after=1"), at("/events?session=a&after=1", "box"));
        assert_eq!(split("/sessions/..%2Fauto@box"), at("/sessions/%2E%2E%2Fauto?", "box"));
        for local in ["/sessions/api", "/sessions/web%40laptop-%3Eapi", "/sessions/a/log?cursor=x@y"] {
            assert_eq!(split(local), None);
        }
    }
}
