//! The phone and the proxy, against a page of the test's own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use dogwatch_testkit::{Browser, TlsProxy, sandbox};
use serde_json::json;

const PAGE: &str = "<!doctype html><html lang=en><title>Test</title>\
    <meta name=viewport content='width=device-width'><button></button><input aria-label=Word>\
    <textarea aria-label=Long rows=200></textarea>";
const POLICY: &str = "default-src 'none'; connect-src 'self'; require-trusted-types-for 'script'";

/// Returns its port, and the head of each request.
fn serve_page() -> (u16, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let (tell, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map_while(Result::ok) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = tell.send(head.concat());
            let headers = format!("content-type: text/html\r\ncontent-security-policy: {POLICY}");
            let _ = write!(stream, "HTTP/1.0 200 OK\r\n{headers}\r\n\r\n{PAGE}");
        }
    });
    (port, requests)
}

#[test]
#[ignore = "needs the real agent; run scripts/test"]
fn a_phone_gives_real_input_and_its_proxy_fails_as_told() {
    sandbox::isolated(|sandbox| {
        let (port, requests) = serve_page();
        let mut proxy = TlsProxy::new(sandbox);
        proxy.serve(port);
        let page = Browser::phone(sandbox, &proxy.url());
        assert_eq!(
            page.evaluate("[innerWidth, matchMedia('(pointer: coarse)').matches]"),
            json!([390, true])
        );
        let faults = page.serious_faults();
        assert!(faults.iter().any(|fault| fault.starts_with("button-name at button")), "{faults:?}");

        page.tap("input");
        page.compose("helo");
        page.insert_text("hello");
        assert_eq!(page.evaluate("document.activeElement.value"), "hello");
        page.swipe("html", 0, -200);
        assert_eq!(page.evaluate("scrollY > 100"), true);
        assert_eq!(page.seen()["errors"], json!([]));

        let begin = |path: &str| {
            page.evaluate(&format!("void (globalThis.asked = fetch('{path}').then(() => true, () => false))"))
        };
        proxy.lose_answers();
        begin("/unanswered");
        assert!(requests.iter().any(|request| request.contains("/unanswered")));
        proxy.go_silent();
        begin("/unheard");
        proxy.refuse(true);
        proxy.reset();
        assert_eq!(page.evaluate("asked"), false);
        proxy.refuse(false);
        begin("/again");
        assert_eq!(page.evaluate("asked"), true);
        assert!(!requests.try_iter().any(|request| request.contains("/unheard")));
    });
}
