//! One HTTP request, and what its answer means for another try.

use std::io::Read;

use dogwatch_config::{Address, Notifier};
use dogwatch_https::{self as https, NoAnswer, Route};
use ureq::http::StatusCode;

use super::payloads::Payload;
use super::{Alert, MOST_SAID, Undelivered};

/// About a day of them, for a laptop that is off the network.
const TRIES: u32 = 300;

pub async fn post(
    notifier: &Notifier,
    alert: &Alert,
    form: fn(&Address, &Alert) -> Payload,
) -> Result<(), Undelivered> {
    let url = notifier.url.as_ref().ok_or_else(|| Undelivered::for_good("it has no `url`"))?;
    let (payload, notifier) = (form(url, alert), notifier.clone());
    let posted = tokio::task::spawn_blocking(move || exchange(&notifier, payload)).await;
    posted.unwrap_or_else(|_| Err(Undelivered::worth_tries(TRIES, "the request was cut short")))
}

fn exchange(notifier: &Notifier, (url, body): Payload) -> Result<(), Undelivered> {
    let Notifier { proxy, ca_file, timeout, .. } = notifier;
    // A redirect would turn the post into a get that succeeds and tells nobody.
    let route = Route { proxy: proxy.as_ref(), ca_file: ca_file.as_ref(), timeout: timeout.0, redirects: 0 };
    let mut request = route.agent().map_err(unanswered)?.post(url).content_type("application/json");
    if let Some(token) = &notifier.token {
        request = request.header("authorization", format!("Bearer {}", token.0.reveal()));
    }
    let response =
        request.send(body.to_string()).map_err(|error| unanswered(NoAnswer::of(&error, timeout.0)))?;
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }
    let retry_after = https::retry_after(response.headers()).unwrap_or_default();
    let mut said = Vec::new();
    let _ = response.into_body().into_reader().take(MOST_SAID).read_to_end(&mut said);
    Err(Undelivered { said: String::from_utf8_lossy(&said).into_owned(), retry_after, ..refused(status) })
}

fn unanswered(NoAnswer { cause, is_final }: NoAnswer) -> Undelivered {
    if is_final { Undelivered::for_good(cause) } else { Undelivered::worth_tries(TRIES, cause) }
}

fn refused(status: StatusCode) -> Undelivered {
    let cause = format!("the server answered {status}");
    match status.as_u16() {
        408 | 425 | 429 | 500.. => Undelivered::worth_tries(TRIES, cause),
        300..=399 => Undelivered::for_good(format!("{cause}; set `url` to where it redirects")),
        401 | 403 | 404 | 410 => Undelivered::for_good(format!("{cause}; check its `url` and any `token`")),
        _ => Undelivered::for_good(cause),
    }
}
