//! One page of the system's Chromium. Selectors are Playwright's, and each act waits for its element.

use std::cell::RefCell;

use serde_json::{Value, json};

use crate::Sandbox;
use crate::bridge::Bridge;

pub struct Browser(RefCell<Bridge>);

impl Browser {
    /// Only when [`isolated`](crate::sandbox::isolated).
    #[track_caller]
    pub fn open(sandbox: &Sandbox, url: &str) -> Self {
        let browser = Self(RefCell::new(Bridge::start(sandbox, include_str!("driver.cjs"), &[], &[])));
        browser.go(url);
        browser
    }

    #[track_caller]
    pub fn go(&self, url: &str) {
        self.call("page", "goto", json!([url]));
    }

    #[track_caller]
    pub fn resize(&self, width: u16, height: u16) {
        self.call("page", "setViewportSize", json!([{"width": width, "height": height}]));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.call("page", "click", json!([selector]));
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.call("page", "fill", json!([selector, text]));
    }

    /// Key by key, into whatever has the focus.
    #[track_caller]
    pub fn type_text(&self, text: &str) {
        self.call("keyboard", "type", json!([text]));
    }

    /// Such as `Enter` or `Control+c`.
    #[track_caller]
    pub fn press(&self, key: &str) {
        self.call("keyboard", "press", json!([key]));
    }

    /// Waits until it can be seen, and returns its text.
    #[track_caller]
    pub fn see(&self, selector: &str) -> String {
        self.call("page", "waitForSelector", json!([selector]));
        self.call("page", "textContent", json!([selector])).as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn wait_until_gone(&self, selector: &str) {
        self.call("page", "waitForSelector", json!([selector, {"state": "hidden"}]));
    }

    /// The value of a JavaScript expression in the page. A promise is waited for.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("page", "evaluate", json!([expression]))
    }

    /// So far: the scripts' `errors`, the `origins` that were asked for anything, and the count of `loads`.
    #[track_caller]
    pub fn seen(&self) -> Value {
        self.call("own", "seen", json!([]))
    }

    #[track_caller]
    fn call(&self, owner: &str, method: &str, args: Value) -> Value {
        let mut bridge = self.0.borrow_mut();
        let id = bridge.begin(json!({"owner": owner, "method": method, "args": args}));
        let mut result = bridge.claim(id, "result");
        assert!(result["failure"].is_null(), "{}", result["failure"].as_str().unwrap_or_default());
        result["value"].take()
    }
}
