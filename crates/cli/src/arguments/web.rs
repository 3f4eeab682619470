//! Where the dashboard listens, and under which name. The comments are the help text.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use clap::Args;
use hyper::Uri;

use crate::failure::{Failure, Outcome};

const USUAL_PORT: u16 = 7171;

#[derive(Args, Clone)]
pub struct Options {
    /// The address or port to listen on. Port 0 takes any free one [default: 127.0.0.1:7171]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub listen: Option<SocketAddr>,
    /// Allow an address that other machines can reach, without encryption
    #[arg(long)]
    allow_remote: bool,
    /// The address of a TLS proxy in front of the dashboard, such as https://dog.example.com
    #[arg(long, value_parser = origin)]
    pub url: Option<String>,
    /// Don't open a browser
    #[arg(long)]
    pub no_open: bool,
}

impl Options {
    pub fn address(&self) -> Outcome<SocketAddr> {
        match self.listen.unwrap_or((Ipv4Addr::LOCALHOST, USUAL_PORT).into()) {
            address if address.ip().is_loopback() || self.allow_remote => Ok(address),
            address => Err(Failure::Usage(format!(
                "other machines could reach {address}; use a tunnel or a TLS proxy, or else add --allow-remote"
            ))),
        }
    }
}

/// The URL by which this machine reaches the address.
pub fn local_url(address: SocketAddr) -> String {
    let ip = match address.ip() {
        IpAddr::V4(ip) if ip.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    format!("http://{}", SocketAddr::new(ip, address.port()))
}

fn address(typed: &str) -> Result<SocketAddr, String> {
    let text = typed.trim().to_lowercase().replace("localhost", "127.0.0.1");
    let text = text.trim_start_matches("http://").trim_end_matches('/');
    let as_port = || Some((Ipv4Addr::LOCALHOST, text.strip_prefix(':').unwrap_or(text).parse().ok()?).into());
    let as_ip = || Some(SocketAddr::new(text.trim_matches(['[', ']']).parse().ok()?, USUAL_PORT));
    let found = text.parse().ok().or_else(as_ip).or_else(as_port);
    found.ok_or_else(|| "write it like 7171, 127.0.0.1:7171 or [::1]:7171".to_owned())
}

/// As a browser spells it in `Origin`.
fn origin(typed: &str) -> Result<String, String> {
    let whole = |url: &Uri| matches!(url.path(), "" | "/") && url.query().is_none();
    let url = typed.trim().to_lowercase().parse().ok().filter(whole);
    match url.as_ref().and_then(|url: &Uri| Some((url.scheme_str()?, url.host()?, url.port_u16()))) {
        Some((scheme @ "https", host, None | Some(443)) | (scheme @ "http", host, None | Some(80))) => {
            Ok(format!("{scheme}://{host}"))
        }
        Some((scheme @ ("https" | "http"), host, Some(port))) => Ok(format!("{scheme}://{host}:{port}")),
        _ => Err("write it like https://dog.example.com, with no path".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_as_people_type_them() {
        for typed in ["8080", ":8080", " LocalHost:8080", "http://127.0.0.1:8080/"] {
            assert_eq!(address(typed).unwrap().to_string(), "127.0.0.1:8080", "{typed}");
        }
        assert_eq!(["::1", "[::1]"].map(|typed| address(typed).unwrap().to_string()), ["[::1]:7171"; 2]);
        assert!(["", "99999", "example.com:80"].iter().all(|typed| address(typed).is_err()));
        assert_eq!(origin("HTTPS://Dog.Example.com:443/"), Ok("https://dog.example.com".to_owned()));
        assert!(
            ["dog.example.com", "https://example.com/dog", "ftp://x"].iter().all(|it| origin(it).is_err())
        );
    }
}
