//! What the scenarios share: starting the session, and judging a step by its own part of the record.

use dogwatch_testkit::{MockModel, Reply, eventually};
use serde_json::{Value, json};

use super::vendors::{Price, Vendor};
use crate::support::*;

/// Where the session stood when a step began.
pub struct Since<'a> {
    dog: &'a Dog<'a>,
    pub run: u32,
    messages: usize,
    requests: usize,
    history: Vec<String>,
}

impl<'a> Since<'a> {
    pub fn now(dog: &'a Dog<'a>) -> Self {
        let mut requests = dog.model().requests();
        Self {
            dog,
            run: number(&dog.show(S)["run"]),
            messages: dog.messages(S).len(),
            requests: requests.len(),
            history: requests.pop().unwrap_or_default().history,
        }
    }

    /// This field of each message.
    pub fn messages(&self, field: &str) -> Vec<Value> {
        self.dog.messages(S)[self.messages..].iter().map(|message| message[field].clone()).collect()
    }

    pub fn requests(&self) -> usize {
        self.dog.model().requests().len() - self.requests
    }

    /// The agent remembers all that it did before, and just these since.
    #[track_caller]
    pub fn assert_history_gained(&self, prompts: &[&str]) {
        let expected: Vec<&str> =
            self.history.iter().map(String::as_str).chain(prompts.iter().copied()).collect();
        assert_eq!(self.dog.model().last_history(), expected);
    }
}

/// The arguments of `run`, with `more` flags.
pub fn run<'a>(vendor: &Vendor, more: &[&'a str]) -> Vec<&'a str> {
    [&["run", vendor.agent, "--name", S, "-d"], vendor.flags, more, &["--"], vendor.args].concat()
}

pub fn start(dog: &Dog, vendor: &Vendor, more: &[&str]) -> Value {
    vendor.files.iter().for_each(|(path, contents)| drop(dog.sandbox.write(path, contents)));
    dog.ok(&run(vendor, more));
    dog.wait(S, "idle")
}

/// Returns once the model has the message, and the agent has saved it.
#[track_caller]
pub fn send_to_model(dog: &Dog, text: &str, reply: Reply) {
    dog.model().once(text, reply);
    let id = dog.ok(&["send", S, text]);
    dog.model().wait_for(|request| request.text.contains(text));
    dog.event(json!({"session": S, "id": id, "status": "received"}));
}

#[track_caller]
pub fn pending(dog: &Dog) -> Value {
    dog.wait(S, "needs_input");
    dog.json(&["inbox"])[0].clone()
}

/// Returns once the command runs.
#[track_caller]
pub fn start_tool(dog: &Dog, command: &str) {
    send_to_model(dog, "a long job", Reply::bash(format!("touch started; {command}")));
    pending(dog);
    dog.ok(&["answer", S, "allow"]);
    eventually("the tool to run", || dog.sandbox.work().join("started").exists().then_some(()));
}

#[track_caller]
pub fn assert_each_once(dog: &Dog, texts: &[&str]) {
    for text in texts {
        assert_eq!(dog.times_in_history(text), 1, "{text:?} in {:?}", dog.model().last_history());
    }
}

#[track_caller]
pub fn assert_usage(usage: &Value, replies: u64, price: Price) {
    let [input, output] = MockModel::TOKENS.map(|tokens| tokens * replies);
    assert_fits(usage, json!({"input_tokens": input, "output_tokens": output}));
    let (cost, whole) = (usage["cost_usd"].as_f64(), |price: u64| Some((price * replies) as f64 / 1e6));
    match price {
        Price::Untold => assert_eq!(cost, None),
        Price::PerReply(price) => assert_eq!(cost, whole(price)),
        Price::AtExit(price) => assert!(cost <= whole(price), "{cost:?} for {replies} replies"),
    }
}

#[track_caller]
pub fn assert_usage_is_as_served(dog: &Dog, price: Price) {
    assert_usage(&dog.wait(S, "idle")["usage"], dog.model().served(), price);
}
