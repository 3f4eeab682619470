//! The HTTP client for notifiers and forges.

use std::sync::Arc;
use std::time::Duration;

use dogwatch_config::{self as config, Address, Directory};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::config::RedirectAuthHeaders;
use ureq::http::HeaderMap;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Proxy};

pub struct Route<'a> {
    pub proxy: Option<&'a Address>,
    pub ca_file: Option<&'a Directory>,
    pub timeout: Duration,
    pub redirects: u32,
}

pub struct NoAnswer {
    /// It holds no secret.
    pub cause: String,
    /// Only other settings would help.
    pub is_final: bool,
}

impl Route<'_> {
    pub fn agent(&self) -> Result<Agent, NoAnswer> {
        let proxy = self.proxy.map(|proxy| Proxy::new(proxy.0.reveal())).transpose();
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, but the other provider is slow to build"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let authorities = self.authorities().map_err(|cause| NoAnswer { cause, is_final: false })?;
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(RootCerts::new_with_certs(&authorities));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy.map_err(|_| NoAnswer::for_good("its `proxy` is not the URL of an HTTP proxy"))?)
            .timeout_global(Some(self.timeout))
            .max_redirects(self.redirects)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .http_status_as_error(false)
            .user_agent(concat!("dogwatch/", env!("CARGO_PKG_VERSION")));
        Ok(config.build().into())
    }

    /// Read for each agent, so that a new authority needs no restart.
    fn authorities(&self) -> Result<Vec<Certificate<'static>>, String> {
        let mut all = Vec::new();
        if let Some(path) = self.ca_file.map(Directory::resolved) {
            let unusable = |why: String| format!("can't use {}: {why}", path.display());
            let pem = config::read(&path).map_err(|error| unusable(error.to_string()))?;
            all.extend(parse_pem(pem.as_bytes()).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            }));
            if all.is_empty() {
                return Err(unusable("it holds no PEM certificate".to_owned()));
            }
        }
        let of_system = rustls_native_certs::load_native_certs().certs;
        all.extend(of_system.iter().map(|der| Certificate::from_der(der).to_owned()));
        Ok(all)
    }
}

impl NoAnswer {
    fn for_good(cause: &str) -> Self {
        Self { cause: cause.to_owned(), is_final: true }
    }

    /// In our own words, since some of the library's errors quote the URL.
    pub fn of(error: &ureq::Error, timeout: Duration) -> Self {
        use ureq::Error::*;
        let of_tls = match error {
            Rustls(error) => Some(error),
            Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
            _ => None,
        };
        let cause = match (of_tls, error) {
            (Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)), _) => {
                "its certificate is from an unknown authority; name yours in `ca_file`".to_owned()
            }
            (Some(error), _) => format!("TLS failed: {error}"),
            (_, Timeout(_)) => format!("no answer in {}", config::spell_duration(timeout)),
            (_, Io(error)) => format!("the connection failed: {error}"),
            (_, HostNotFound) => "its host was not found".to_owned(),
            (_, ConnectProxyFailed(_)) => "the proxy refused to connect".to_owned(),
            (_, BadUri(_) | Http(_) | Tls(_)) => return Self::for_good("its URL can't be used"),
            _ => "it gave no HTTP answer".to_owned(),
        };
        Self { cause, is_final: false }
    }
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    pause_asked(headers.get("retry-after")?.to_str().ok()?, Timestamp::now())
}

/// Seconds, which some services give with a fraction, or a date.
fn pause_asked(header: &str, now: Timestamp) -> Option<Duration> {
    match header.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => DateTimeParser::new().parse_timestamp(header).ok()?.duration_since(now).try_into().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let headers = [
            "30",
            " 0.5",
            "Thu, 01 Jan 2026 00:02:00 GMT",
            "Wed, 31 Dec 2025 00:00:00 GMT",
            "-1",
            "NaN",
            "soon",
        ];
        let pauses = headers.map(|header| pause_asked(header, now).map(|pause| pause.as_millis()));
        assert_eq!(pauses, [Some(30_000), Some(500), Some(120_000), None, None, None, None]);
    }
}
