//! Where the dashboard listens, and under which name. The comments are the help text.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use clap::{Args, Subcommand};
use dogwatch_config::web_service::WebService;
use dogwatch_os::attributes::Attributes;
use hyper::Uri;

use super::Format;
use crate::failure::{Failure, Outcome};

const USUAL_PORT: u16 = 7171;
const LONGEST_URL: usize = 300;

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
    /// Its output goes to a log, so it must print no secret.
    #[arg(skip)]
    pub is_service: bool,
}

#[derive(Subcommand)]
pub enum WebCommand {
    /// Print a QR code and a link that sign one device in
    ///
    /// The link works once, within 10 minutes, at the server that is running. Outside a terminal only the link is
    /// printed.
    Link,
    /// List the browsers and apps that are signed in
    Devices(Format),
    /// Sign a device out, and end its open connections
    Revoke {
        /// Its id or its name, as `dogwatch web devices` lists them
        device: String,
    },
    /// What the service runs
    #[command(hide = true)]
    Service {
        /// This process has the saved environment already.
        #[arg(long)]
        restored: bool,
    },
}

#[derive(Args)]
pub struct ServiceOptions {
    /// Keep the web dashboard served too. Sessions that you start from it get this shell's environment
    #[arg(long)]
    web: bool,
    /// The dashboard's address or port [default: 127.0.0.1:7171]
    #[arg(long, value_name = "ADDR", value_parser = address, requires = "web")]
    listen: Option<SocketAddr>,
    /// Allow an address that other machines can reach, without encryption
    #[arg(long, requires = "web")]
    allow_remote: bool,
    /// The address of a TLS proxy in front of the dashboard. Notifications link to it
    #[arg(long, value_parser = origin, requires = "web")]
    url: Option<String>,
}

impl ServiceOptions {
    /// `None` without `--web`.
    pub fn settings(self) -> Outcome<Option<WebService>> {
        let Self { web, listen, allow_remote, url } = self;
        let listen = allowed(listen, allow_remote)?;
        if listen.port() == 0 {
            let why = "with port 0 the service would move at each start; name a port with --listen";
            return Err(Failure::Usage(why.to_owned()));
        }
        Ok(web.then(|| WebService {
            listen,
            url,
            installed_at: jiff::Timestamp::now(),
            attributes: Attributes::own(),
        }))
    }
}

impl Options {
    pub fn of_service(WebService { listen, url, .. }: WebService) -> Self {
        // The address was allowed when the service was installed.
        Self { listen: Some(listen), allow_remote: true, url, no_open: true, is_service: true }
    }

    pub fn address(&self) -> Outcome<SocketAddr> {
        allowed(self.listen, self.allow_remote)
    }
}

fn allowed(listen: Option<SocketAddr>, allow_remote: bool) -> Outcome<SocketAddr> {
    match listen.unwrap_or((Ipv4Addr::LOCALHOST, USUAL_PORT).into()) {
        address if address.ip().is_loopback() || allow_remote => Ok(address),
        address => Err(Failure::Usage(format!(
            "other machines could reach {address}; use a tunnel or a TLS proxy, or else add --allow-remote"
        ))),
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
pub fn origin(typed: &str) -> Result<String, String> {
    if typed.len() > LONGEST_URL {
        return Err(format!("the address is over the limit of {LONGEST_URL} bytes"));
    }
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
