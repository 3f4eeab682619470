//! One page of the system's Chromium. Selectors are Playwright's, and each act waits for its element.

use std::cell::RefCell;
use std::path::Path;

use serde_json::{Value, json};

use crate::Sandbox;
use crate::bridge::Bridge;

pub struct Browser(RefCell<Bridge>);

impl Browser {
    /// Only when [`isolated`](crate::sandbox::isolated).
    #[track_caller]
    pub fn open(sandbox: &Sandbox, url: &str) -> Self {
        Self::start(sandbox, "desktop", url)
    }

    /// Like [`open`](Self::open), with a touch screen of 390 by 844 pixels.
    #[track_caller]
    pub fn phone(sandbox: &Sandbox, url: &str) -> Self {
        Self::start(sandbox, "phone", url)
    }

    #[track_caller]
    fn start(sandbox: &Sandbox, device: &str, url: &str) -> Self {
        let browser = Self(RefCell::new(Bridge::start(sandbox, include_str!("driver.cjs"), &[device], &[])));
        browser.go(url);
        browser
    }

    #[track_caller]
    pub fn go(&self, url: &str) {
        self.call("page", "goto", json!([url]));
    }

    #[track_caller]
    pub fn reload(&self) {
        self.call("page", "reload", json!([]));
    }

    #[track_caller]
    pub fn back(&self) {
        self.call("page", "goBack", json!([]));
    }

    /// The system's preference, which a page may follow.
    #[track_caller]
    pub fn set_dark(&self, is_dark: bool) {
        self.call("page", "emulateMedia", json!([{"colorScheme": if is_dark { "dark" } else { "light" }}]));
    }

    /// Lets pages use `navigator.clipboard` without asking.
    #[track_caller]
    pub fn allow_clipboard(&self) {
        self.call("context", "grantPermissions", json!([["clipboard-read", "clipboard-write"]]));
    }

    #[track_caller]
    pub fn resize(&self, width: u16, height: u16) {
        self.call("page", "setViewportSize", json!([{"width": width, "height": height}]));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.call("own", "press", json!(["click", selector]));
    }

    /// Both clicks land on the same spot, whatever is there by then.
    #[track_caller]
    pub fn double_click(&self, selector: &str) {
        self.call("page", "dblclick", json!([selector]));
    }

    /// Only on a [`phone`](Self::phone).
    #[track_caller]
    pub fn tap(&self, selector: &str) {
        self.call("own", "press", json!(["tap", selector]));
    }

    /// Drags a finger that many pixels through the middle of the element, and lifts it at rest. A finger that
    /// moves down scrolls towards the top.
    #[track_caller]
    pub fn swipe(&self, selector: &str, right: i32, down: i32) {
        self.call("own", "swipe", json!([selector, right, down]));
    }

    /// Turns the mouse's wheel over the element, by that many pixels towards the bottom.
    #[track_caller]
    pub fn wheel(&self, selector: &str, down: i32) {
        self.call("own", "wheel", json!([selector, down]));
    }

    /// Chooses an option of a `select`.
    #[track_caller]
    pub fn select(&self, selector: &str, label: &str) {
        self.call("page", "selectOption", json!([selector, {"label": label}]));
    }

    /// Chooses a file for an `input`, which may be hidden.
    #[track_caller]
    pub fn attach_file(&self, selector: &str, path: impl AsRef<Path>) {
        self.call("page", "setInputFiles", json!([selector, path.as_ref()]));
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

    /// Begins or changes the word that an input method is composing. An empty one cancels it.
    #[track_caller]
    pub fn compose(&self, word: &str) {
        let end = word.encode_utf16().count();
        self.cdp(
            "Input.imeSetComposition",
            json!({"text": word, "selectionStart": end, "selectionEnd": end}),
        );
    }

    /// All at once and with no key, as a phone's keyboard does. It replaces the word being composed, and ends that.
    #[track_caller]
    pub fn insert_text(&self, text: &str) {
        self.cdp("Input.insertText", json!({"text": text}));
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

    /// Saves what is in the window as a PNG. The test's `/tmp` ends with it.
    #[track_caller]
    pub fn screenshot(&self, path: impl AsRef<Path>) {
        self.call("page", "screenshot", json!([{"path": path.as_ref(), "animations": "disabled"}]));
    }

    /// The serious and critical violations that axe-core finds in the page as it is, one line for each element.
    #[track_caller]
    pub fn serious_faults(&self) -> Vec<String> {
        serde_json::from_value(self.call("own", "seriousFaults", json!([]))).expect("a list of lines")
    }

    /// Sends any command of the Chrome DevTools Protocol, and returns its result.
    #[track_caller]
    pub fn cdp(&self, method: &str, parameters: Value) -> Value {
        self.call("cdp", "send", Value::Array(vec![method.into(), parameters]))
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
