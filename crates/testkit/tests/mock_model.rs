//! The mock model's scripting, seen through a plain socket.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use dogwatch_testkit::{Gate, MockModel, Reply, Request};
use serde_json::{Value, json};

type Response = BufReader<TcpStream>;

fn post(model: &MockModel, path: &str, body: &Value) -> Response {
    let mut stream = TcpStream::connect(model.url().trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let body = body.to_string();
    write!(stream, "POST {path} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    BufReader::new(stream)
}

fn prompt(model: &MockModel, text: &str, stream: bool) -> Response {
    let messages = json!([{ "role": "user", "content": text }]);
    let body = json!({ "messages": messages, "tools": [{ "name": "Bash" }], "stream": stream });
    post(model, "/v1/messages?beta=true", &body)
}

fn rest(response: Response) -> String {
    std::io::read_to_string(response).unwrap()
}

fn body(response: Response) -> Value {
    serde_json::from_str(rest(response).split_once("\r\n\r\n").unwrap().1).unwrap()
}

fn answer(model: &MockModel, text: &str) -> Value {
    body(prompt(model, text, false))["content"][0]["text"].take()
}

fn read_through_first_words(response: &mut Response) -> String {
    let line = response.lines().map(Result::unwrap).find(|line| line.contains("text_delta")).unwrap();
    response.read_line(&mut String::new()).unwrap();
    line
}

fn is_silent(response: &mut Response) -> bool {
    let usual = response.get_ref().read_timeout().unwrap();
    response.get_ref().set_read_timeout(Some(Duration::from_millis(100))).unwrap();
    let silent = response.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
    response.get_ref().set_read_timeout(usual).unwrap();
    silent
}

#[test]
fn acknowledges_the_start_of_a_prompt() {
    let model = MockModel::start();
    assert_eq!(answer(&model, &"é".repeat(61)), format!("ack: {}", "é".repeat(60)));
}

#[test]
fn the_latest_matching_rule_wins_and_once_is_used_up() {
    let model = MockModel::start();
    model.on("tea", Reply::text("old"));
    model.on("tea", Reply::text("new"));
    model.once("tea", Reply::text("once"));
    let answers = ["milk", "green tea", "tea", "tea"].map(|text| answer(&model, text));
    assert_eq!(answers, ["ack: milk", "once", "new", "new"]);
}

#[test]
fn records_a_conversation_without_reminders_or_old_results() {
    let model = MockModel::start();
    model.on("build", Reply::bash("make"));
    let messages = json!([
        { "role": "user", "content": [
            { "type": "text", "text": "<system-reminder>a</system-reminder>\n" },
            { "type": "text", "text": "<system-reminder>b</system-reminder>\nbuild" },
        ] },
        { "role": "assistant", "content": "first call" },
        { "role": "user", "content": [{ "type": "tool_result", "content": "old" }] },
        { "role": "assistant", "content": "second call" },
        { "role": "user", "content": [{ "type": "tool_result", "content": [{ "type": "text", "text": "new" }] }] },
        { "role": "system", "content": "not the user" },
    ]);
    let response =
        post(&model, "/v1/messages", &json!({ "messages": messages, "tools": [{ "name": "Bash" }] }));

    assert_eq!(body(response)["content"][0]["text"], "tool done");
    let expected = Request {
        text: String::new(),
        history: vec!["build".into()],
        tool_results: vec!["new".into()],
        results_of_turn: vec!["old".into(), "new".into()],
        tools: vec!["Bash".into()],
        conversation: String::new(),
    };
    assert_eq!(model.requests(), [expected]);
    assert_eq!(model.last_history(), ["build"]);
}

#[test]
fn side_requests_are_neither_scripted_nor_recorded() {
    let model = MockModel::start();
    model.on("", Reply::ServerError);
    let request = json!({ "messages": [{ "role": "user", "content": "name this" }] });
    assert_eq!(body(post(&model, "/v1/messages", &request))["type"], "message");
    assert!(body(post(&model, "/v1/messages/count_tokens", &request))["input_tokens"].is_u64());
    assert!(rest(post(&model, "/v1/messages", &json!("nonsense"))).starts_with("HTTP/1.1 400"));
    assert!(rest(post(&model, "/elsewhere", &request)).starts_with("HTTP/1.1 404"));
    assert_eq!(model.requests(), []);
}

#[test]
fn calls_a_tool_with_and_without_streaming() {
    let model = MockModel::start();
    model.on("go", Reply::tool("Read", json!({ "n": 1 })));
    let whole = body(prompt(&model, "go", false));
    assert_eq!(whole["stop_reason"], "tool_use");
    assert_eq!(whole["content"][0]["input"], json!({ "n": 1 }));
    assert!(rest(prompt(&model, "go", true)).contains(r#""partial_json":"{\"n\":1}""#));
}

#[test]
fn a_gate_holds_back_the_last_words() {
    let (model, gate) = (MockModel::start(), Gate::new());
    model.on("go", Reply::gated("before ", &gate, "after"));
    let mut response = prompt(&model, "go", true);
    assert!(read_through_first_words(&mut response).contains("before "));
    assert!(is_silent(&mut response));

    gate.open();
    let ending = rest(response);
    assert!(ending.contains("after") && ending.contains("event: message_stop"), "{ending}");
    assert_eq!(answer(&model, "go"), "before after");
}

#[test]
fn hangs_and_stalls_last_until_the_model_is_dropped() {
    let model = MockModel::start();
    model.on("hang", Reply::Hang);
    model.on("stall", Reply::Stall);
    let (mut hung, mut stalled) = (prompt(&model, "hang", true), prompt(&model, "stall", true));
    model.wait_for(|request| request.text == "hang");
    read_through_first_words(&mut stalled);
    assert!(is_silent(&mut hung) && is_silent(&mut stalled));

    drop(model);
    assert_eq!([rest(hung), rest(stalled)], ["", ""]);
}

#[test]
fn failures_have_their_status_and_details() {
    let model = MockModel::start();
    for (reply, status, detail) in [
        (Reply::Unauthorized, 401, "authentication_error"),
        (Reply::OutOfCredit, 400, "credit balance"),
        (Reply::ServerError, 500, "api_error"),
        (Reply::Overloaded, 529, "overloaded_error"),
        (Reply::Throttled { retry_after: 7 }, 429, "retry-after: 7\r\n"),
        (Reply::UsageLimit { resets_at: 4_000_000_000 }, 429, "unified-reset: 4000000000\r\n"),
    ] {
        model.once("go", reply);
        let response = rest(prompt(&model, "go", true));
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(detail),
            "{response}"
        );
    }
}

#[test]
fn waits_for_a_request_from_another_thread() {
    let model = MockModel::start();
    thread::scope(|scope| {
        scope.spawn(|| ["one", "two"].map(|text| answer(&model, text)));
        assert_eq!(model.wait_for(|request| request.text == "two").history, ["two"]);
    });
}
