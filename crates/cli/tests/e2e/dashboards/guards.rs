//! Who gets in at the dashboard's port.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use dogwatch_testkit::eventually;
use tungstenite::client::IntoClientRequest;

use super::Site;
use crate::support::*;

fn upgrade(site: &Site, headers: &[(&'static str, &str)]) -> u16 {
    let url = format!("ws://127.0.0.1:{}/live", site.port());
    let mut request = url.into_client_request().unwrap();
    headers
        .iter()
        .for_each(|(name, value)| drop(request.headers_mut().insert(*name, value.parse().unwrap())));
    match tungstenite::connect(request) {
        Ok((_, response)) => response.status().as_u16(),
        Err(tungstenite::Error::Http(response)) => response.status().as_u16(),
        Err(error) => panic!("{error}"),
    }
}

scripted!(every_route_but_healthz_and_the_pages_files_needs_the_token, |dog| {
    let site = Site::start(dog, &[]);
    let document = site.json("/openapi.json");
    let described = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        let path = path.replace(['{', '}'], "");
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let others = ["POST /", "POST /sign-in", "GET /live", "GET /nothing", "GET /healthz/.."];
    let others = others.into_iter().chain(["DELETE /sign-in", "GET /page/devices", "POST /page/links"]);
    let nearly = format!("Bearer {}", &site.token[1..]);
    for line in described.chain(others.map(String::from)) {
        let wanted = if line == "GET /healthz" { 200 } else { 401 };
        assert_eq!(
            [site.status(&line, &[]), site.status(&line, &[("authorization", &nearly)])],
            [wanted; 2],
            "{line}"
        );
    }
    for folder in ["assets", "app"] {
        assert_eq!(site.status(&format!("GET /{folder}/../api/v1/sessions"), &[]), 404);
    }
    assert_eq!(site.status(&format!("GET /api/v1/sessions?token={}", site.token), &[]), 401);
    assert_eq!(dog.state().join("web-token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
});

scripted!(the_token_acts_only_from_the_dashboards_own_pages_and_never_as_a_cookie, |dog| {
    dog.start_scripted(S, &[]);
    let site = Site::start(dog, &[]);
    let old = format!("dogwatch-{}={}", site.port(), site.token);
    assert_eq!(site.status("GET /api/v1/sessions", &[("cookie", &old)]), 401);

    let (stop, bearer) = ("POST /api/v1/sessions/s/stop", ("authorization", &site.bearer()[..]));
    let offered = ("sec-websocket-protocol", &format!("dogwatch, token.{}", site.token)[..]);
    for origin in ["https://example.com", "null", "http://127.0.0.1:1", &site.origin.replace("http", "https")]
    {
        let origin = ("origin", origin);
        assert_eq!([site.status(stop, &[bearer, origin]), upgrade(&site, &[offered, origin])], [403; 2]);
    }
    let own = ("origin", &site.origin[..]);
    assert_eq!(upgrade(&site, &[own, ("sec-websocket-protocol", "dogwatch, token.wrong")]), 401);
    assert_ne!(dog.show(S)["state"], "stopped");

    assert_eq!([upgrade(&site, &[offered, own]), site.status(stop, &[bearer, own])], [101, 200]);
    dog.wait(S, "stopped");
});

scripted!(a_host_name_is_accepted_only_if_it_is_local_or_was_named, |dog| {
    let site = Site::start(dog, &["--url", "https://dog.example.com"]);
    let bearer = ("authorization", &site.bearer()[..]);
    let hosts = [
        ("localhost:9", 200),
        ("[::1]", 200),
        ("dog.example.com", 200),
        ("localhost.example.com", 403),
        ("192.0.2.1", 403),
    ];
    for (host, wanted) in hosts {
        assert_eq!(site.status("GET /", &[bearer, ("host", host)]), wanted, "{host}");
    }
    assert_eq!(upgrade(&site, &[bearer, ("host", "example.com")]), 403);

    let host = ("host", "dog.example.com");
    let from = |origin| site.status("GET /", &[bearer, host, ("origin", origin)]);
    assert_eq!([from("https://dog.example.com"), from("http://dog.example.com")], [200, 403]);
});

scripted!(answers_carry_a_strict_policy_and_a_large_body_is_refused_unread, |dog| {
    let site = Site::start(dog, &[]);
    for headers in [&[][..], &[("authorization", &site.bearer()[..])]] {
        let response = site.request("GET /", headers, "");
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    }
    let mut stream = TcpStream::connect(site.origin.trim_start_matches("http://")).unwrap();
    let headers =
        format!("host: localhost\r\nauthorization: {}\r\ncontent-length: 9999999999", site.bearer());
    write!(stream, "POST /api/v1/sessions HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
});

scripted!(the_token_lasts_until_a_new_one_locks_it_out_of_every_server, |dog| {
    let (first, second) = (Site::start(dog, &[]), Site::start(dog, &[]));
    assert_eq!(first.token, second.token);
    assert_has(&dog.fails(&["web", "--listen", first.port()]), "choose another address with --listen");
    let stream = first.request("GET /api/v1/stream", &[("authorization", &first.bearer())], "");
    let third = Site::start(dog, &["--new-token"]);
    dog.start_scripted("after-the-change", &[]);
    assert!(!stream.into_body().read_to_string().unwrap().contains("after-the-change"));
    let status = |of: &Site| first.status("GET /api/v1/sessions", &[("authorization", &of.bearer())]);
    assert_eq!([status(&first), status(&third)], [401, 200]);
});

scripted!(the_browser_is_opened_with_a_link_that_works_once, |dog| {
    for opener in ["xdg-open", "open"] {
        dog.sandbox.script(opener, "echo \"$1\" >\"$HOME/opening\"; mv \"$HOME/opening\" \"$HOME/opened\"");
    }
    dog.sandbox.script("with-display", "DISPLAY=:99 exec dogwatch \"$@\"");
    let site = Site::of(dog.sandbox.command("with-display").args([
        "web",
        "--listen=0",
        "--url=http://dog.localhost",
    ]));
    let opened =
        eventually("the browser", || std::fs::read_to_string(dog.sandbox.home().join("opened")).ok());
    let code = opened.trim().strip_prefix("http://dog.localhost/?code=").unwrap();
    assert_eq!(['a', 'b'].map(|device| site.sign_in(device, code).is_ok()), [true, false]);
});

scripted!(a_session_can_neither_serve_the_dashboard_nor_manage_its_devices, |dog| {
    let script = r#"for how in --listen=0 link devices "revoke x"; do dogwatch web $how; done 2>"$HOME/said"; sleep 600"#;
    dog.ok(&["run", "command", "--name", S, "--headless", "--", "sh", "-c", script]);
    let said = || std::fs::read_to_string(dog.sandbox.home().join("said")).ok();
    eventually("the refusal", || said().filter(|said| said.matches("only a person can").count() == 4));
    assert!(!dog.state().join("web-token").exists());
});

// Isolated, so that no other machine can in fact reach it.
real!(the_daemon_has_no_port_and_an_address_beyond_loopback_takes_a_flag_and_a_warning, |dog| {
    let listening = || std::fs::read_to_string("/proc/net/tcp").unwrap().matches(" 0A ").count();
    let before = listening();
    dog.ok(&["daemon", "start"]);
    assert_eq!(listening(), before);

    let refused = dog.output(&["web", "--listen", "0.0.0.0:0"]);
    assert_eq!(refused.status.code(), Some(2));
    assert_has(&text(&refused.stderr), "--allow-remote");
    let mut site = Site::of(&mut dog.command(&["web", "--listen", "0.0.0.0:0", "--allow-remote"]));
    let warning = BufReader::new(site.server.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_has(&warning, "nothing on it is encrypted");
    assert_eq!(site.status("GET /api/v1/sessions", &[]), 401);
});
