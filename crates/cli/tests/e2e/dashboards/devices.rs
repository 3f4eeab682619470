//! One-time links, each device's own credential, and the page as an app.

use std::io::{self, Write};
use std::net::TcpStream;

use dogwatch_testkit::{Browser, Tmux};
use serde_json::{Value, json};

use super::Site;
use crate::support::*;

fn secret(device: char) -> String {
    device.to_string().repeat(64)
}

fn new_link(dog: &Dog) -> String {
    dog.ok(&["web", "link"])
}

fn new_code(dog: &Dog) -> String {
    new_link(dog).split_once("/?code=").unwrap().1.to_owned()
}

fn devices(dog: &Dog) -> Vec<Value> {
    dog.json(&["web", "devices"]).as_array().unwrap().clone()
}

impl Site {
    /// As an iPhone that proposes the [`secret`] of that device. A failure is the server's sentence.
    pub(super) fn sign_in(&self, device: char, code: &str) -> Result<(), String> {
        let body = json!({"code": code, "credential": secret(device)}).to_string();
        let mut response = self.request("POST /sign-in", &[("user-agent", "(iPhone) Safari/604.1")], &body);
        let said = response.body_mut().read_to_string().unwrap();
        assert!(!said.contains(&self.token) && !response.headers().contains_key("set-cookie"));
        if response.status() == 200 { Ok(()) } else { Err(said) }
    }

    fn status_for(&self, device: char, line: &str) -> u16 {
        self.status(line, &[("authorization", &format!("Bearer {}", secret(device)))])
    }
}

scripted!(a_link_signs_one_device_in_until_that_is_revoked, |dog| {
    drop(Site::start(dog, &[]));
    assert_has(&dog.fails(&["web", "link"]), "no dashboard is being served");
    let (site, proxied) = (Site::start(dog, &[]), Site::start(dog, &["--url", "https://dog.example.com"]));
    assert_has(&new_link(dog), "https://dog.example.com/?code=");

    let mut idle = TcpStream::connect(site.origin.trim_start_matches("http://")).unwrap();
    idle.write_all(b"POST /sign-in HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n{").unwrap();
    idle.set_read_timeout(Some(TIMEOUT)).unwrap();

    // A preview spends nothing, and the same browser may ask again.
    let code = new_code(dog);
    assert_eq!(site.status(&format!("GET /?code={code}"), &[]), 200);
    assert_eq!(site.status("GET /api/v1/sessions", &[("authorization", &format!("Bearer {code}"))]), 401);
    assert_eq!([site.sign_in('a', &code), site.sign_in('a', &code)], [Ok(()), Ok(())]);
    assert_has(&proxied.sign_in('b', &code).unwrap_err(), "has been used already");
    assert_has(&site.sign_in('b', "0000").unwrap_err(), "mistyped");
    assert_eq!(site.request("POST /sign-in", &[], r#"{"credential": "short"}"#).status(), 400);
    assert_eq!(['a', 'b'].map(|device| proxied.status_for(device, "POST /sign-in")), [200, 401]);
    site.sign_in('b', &site.token).unwrap();

    let listed = devices(dog);
    assert_eq!(Vec::from_iter(listed.iter().map(|it| &it["name"])), ["Safari on iPhone"; 2]);
    for file in ["web-devices", "web-links"].into_iter().flat_map(|it| files_in(dog.state().join(it))) {
        let stored = format!("{file:?} {}", std::fs::read_to_string(&file).unwrap());
        assert!(!stored.contains(&secret('a')) && !stored.contains(&code), "{stored}");
    }
    assert_has(&dog.fails(&["web", "revoke", "safari on iphone"]), "several devices");
    assert_has(&dog.fails(&["web", "revoke", "nothing"]), "there is no device");

    let bearer = format!("Bearer {}", secret('a'));
    let stream = site.request("GET /api/v1/stream", &[("authorization", &bearer)], "");
    dog.ok(&["web", "revoke", listed[0]["id"].as_str().unwrap()]);
    // It returns only when the stream has ended.
    stream.into_body().read_to_string().unwrap();
    assert_eq!(['a', 'b'].map(|device| site.status_for(device, "GET /api/v1/sessions")), [401, 200]);
    assert_has(&site.sign_in('a', &code).unwrap_err(), "has been used already");

    let unused = new_code(dog);
    let _renewed = Site::start(dog, &["--new-token"]);
    assert_eq!(site.status_for('b', "GET /api/v1/sessions"), 401);
    assert!(site.sign_in('c', &unused).is_err() && devices(dog).is_empty());

    dog.ok(&["daemon", "stop"]);
    site.sign_in('d', &new_code(dog)).unwrap();
    dog.ok(&["web", "revoke", devices(dog)[0]["id"].as_str().unwrap()]);
    assert!(!dog.output(&["daemon", "status"]).status.success());
    let of_session = dog.command(&["web", "link"]).env("DOGWATCH_RUN", "1").output().unwrap();
    assert_has(&text(&of_session.stderr), "only a person");

    assert_has(&io::read_to_string(idle).unwrap(), "408 Request Timeout");
});

real!(a_terminal_gets_a_qr_code_and_advice_for_a_phone, |dog| {
    let pane = Tmux::start(dog.sandbox).open(160, 40, "dogwatch web --no-open");
    let screen = pane.wait_for("a phone can't reach this address");
    assert!(screen.starts_with("http://127.0.0.1:7171/?token=") && screen.contains("█▀▀▀▀▀█"), "{screen}");
    assert_has(&screen, "http://127.0.0.1:7171/?code=");
    assert_eq!(new_link(dog).lines().count(), 1);
});

real!(a_phone_signs_in_adds_a_device_signs_out_and_opens_as_an_app, |dog| {
    let site = Site::start(dog, &[]);
    let (origin, port) = (site.origin.clone(), site.port().to_owned());
    let page = Browser::phone(dog.sandbox, &format!("{origin}/#/devices"));
    page.see("text=This browser isn't signed in");
    assert_eq!(page.serious_faults(), [""; 0]);

    // As 0.2.0 signed it in.
    let name = format!("dogwatch-{port}");
    page.cdp(
        "Network.setCookie",
        json!({"name": name, "value": site.token, "url": origin, "httpOnly": true}),
    );
    page.reload();
    page.see(".devices li:has-text('Chrome on Linux'):has-text('this device')");
    assert_eq!(page.cdp("Network.getCookies", json!({}))["cookies"], json!([]));
    page.go(&format!("{origin}/?token={}#/devices", site.token));
    page.see(".devices li");
    assert_eq!(devices(dog).len(), 1);
    assert!(!page.evaluate("[{ ...localStorage }, location.href]").to_string().contains(&site.token));

    page.tap("button:text-is('Add a device')");
    let (link, code) = (page.see(".invitation-link"), page.see(".invitation-code"));
    page.see(".invitation:has(.qr):has-text('reach this address')");
    assert_eq!(page.serious_faults(), [""; 0]);
    site.sign_in('a', &code).unwrap();
    page.see("text=Safari on iPhone has signed in");
    page.tap("li:has-text('iPhone') button:text-is('Revoke')");
    page.wait_until_gone("li:has-text('iPhone')");
    assert_eq!(site.status_for('a', "GET /api/v1/sessions"), 401);

    page.evaluate("localStorage.setItem('draft/s', JSON.stringify({ at: Date.now(), value: 'unsent' }))");
    page.tap("button:text-is('Sign out')");
    page.see(".signed-out:not(:has-text('It was revoked'))");
    assert!(devices(dog).is_empty() && page.evaluate("localStorage.getItem('draft/s')").is_null());
    page.go(&format!("{link}#/devices"));
    page.see("text=That link has been used already");

    // The server takes the pasted link, but none of its answers arrives.
    page.evaluate("{ const whole = fetch; globalThis.fetch = (...all) => whole(...all).then(() => Promise.reject()) } 0");
    page.fill(".signed-out input", &format!(" {} ", new_link(dog)));
    page.tap("button:text-is('Sign in')");
    page.see(".access-problem:has-text('server doesn')");
    page.reload();
    page.see(".devices li:has-text('this device')");
    assert_eq!(devices(dog).len(), 1);

    let manifest = page.cdp("Page.getAppManifest", json!({}));
    assert_eq!(manifest["errors"], json!([]));
    assert_fits(&manifest["manifest"], json!({"display": "kStandalone", "startUrl": format!("{origin}/")}));
    for icon in manifest["manifest"]["icons"].as_array().unwrap() {
        let size = "await image.decode(); return `${image.width}x${image.height}`";
        let load = format!("(async (image) => {{ image.src = {}; {size} }})(new Image())", icon["url"]);
        assert_eq!(page.evaluate(&load), icon["sizes"]);
    }
    page.evaluate("dispatchEvent(new Event('appinstalled')), navigator.serviceWorker.ready.then(() => null)");
    drop(site);
    page.reload();
    page.see("h1:has-text('reach dogwatch')");
    let _site = Site::of(&mut dog.command(&["web", "--listen", &port]));
    page.see(".devices li:has-text('this device')");
    assert_eq!(page.seen()["errors"], json!([]));
});
