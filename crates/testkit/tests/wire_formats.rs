//! The APIs of Codex, OpenCode and Gemini CLI, seen through a plain socket.

use std::io::{self, Write};
use std::net::TcpStream;

use dogwatch_testkit::{MockModel, Reply};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
enum Api {
    Responses,
    Chat,
    Gemini,
}

const APIS: [Api; 3] = [Api::Responses, Api::Chat, Api::Gemini];

fn post(model: &MockModel, path: &str, body: &Value) -> String {
    let mut stream = TcpStream::connect(model.url().trim_start_matches("http://")).unwrap();
    let body = body.to_string();
    write!(stream, "POST {path} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    io::read_to_string(stream).unwrap()
}

fn answer(api: Api, reply: Reply, stream: bool) -> String {
    let model = MockModel::start();
    model.on("go", reply);
    let (tool, messages) = (json!({ "name": "shell" }), json!([{ "role": "user", "content": "go" }]));
    let (path, body) = match api {
        Api::Responses => ("/v1/responses", json!({ "input": messages, "tools": [tool], "stream": stream })),
        Api::Chat => (
            "/v1/chat/completions",
            json!({ "messages": messages, "tools": [{ "function": tool }], "stream": stream }),
        ),
        Api::Gemini => (
            if stream {
                "/v1beta/models/m:streamGenerateContent?alt=sse"
            } else {
                "/v1beta/models/m:generateContent"
            },
            json!({ "contents": [{ "parts": [{ "text": "go" }] }], "tools": [{ "functionDeclarations": [tool] }] }),
        ),
    };
    post(&model, path, &body)
}

fn body(response: &str) -> Value {
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[test]
fn text_and_calls_come_whole_without_a_stream() {
    for (api, text, second_call) in [
        (Api::Responses, "/output/0/content/0/text", "/output/1/arguments"),
        (Api::Chat, "/choices/0/message/content", "/choices/0/message/tool_calls/1/function/arguments"),
        (
            Api::Gemini,
            "/candidates/0/content/parts/0/text",
            "/candidates/0/content/parts/1/functionCall/args",
        ),
    ] {
        assert_eq!(body(&answer(api, Reply::text("hi"), false)).pointer(text).unwrap(), "hi");
        let calls = body(&answer(api, Reply::Bashes(vec!["one".into(), "two".into()]), false));
        assert!(calls.pointer(second_call).unwrap().to_string().contains("two"), "{calls}");
    }
}

#[test]
fn a_cut_stream_has_a_word_and_no_ending() {
    for (api, ending) in APIS.into_iter().zip(["response.completed", r#""stop""#, "STOP"]) {
        assert!(answer(api, Reply::text("hi"), true).contains(ending), "{api:?}");
        let cut = answer(api, Reply::Cut, true);
        assert!(cut.contains("Well") && !cut.contains(ending), "{cut}");
    }
}

#[test]
fn limits_tell_when_they_reset() {
    let resets_at = 4_000_000_000;
    for (api, detail) in APIS.into_iter().zip([r#""resets_at":4000000000"#, "retry-after: ", "reset after "])
    {
        let response = answer(api, Reply::UsageLimit { resets_at }, true);
        assert!(response.starts_with("HTTP/1.1 429") && response.contains(detail), "{response}");
    }
    let metered = answer(Api::Responses, Reply::Metered { percent: 91, resets_at }, true);
    assert!(metered.contains("x-codex-secondary-used-percent: 91\r\n"), "{metered}");
}

#[test]
fn a_side_request_gets_what_its_schema_asks_for() {
    let model = MockModel::start();
    model.on("", Reply::ServerError);
    let schema = json!({ "type": "OBJECT", "properties": { "next": { "enum": ["user", "model"] } } });
    let request = json!({ "contents": [], "generationConfig": { "responseJsonSchema": schema } });
    let response = body(&post(&model, "/v1beta/models/m:generateContent", &request));
    assert_eq!(response["candidates"][0]["content"]["parts"][0]["text"], r#"{"next":"user"}"#);
    assert_eq!(model.requests(), []);
}

#[test]
fn a_command_that_codex_hands_back_unfinished_is_awaited_off_the_record() {
    let model = MockModel::start();
    let request = json!({ "tools": [{ "name": "exec_command" }], "input": [
        { "type": "function_call", "name": "exec_command" },
        { "type": "function_call_output", "output": "Process running with session ID 7\nOutput:\n" },
    ] });
    let call = &body(&post(&model, "/v1/responses", &request))["output"][0];
    assert_eq!(call["name"], "write_stdin");
    assert!(call["arguments"].as_str().unwrap().contains(r#""session_id":7"#));
    assert_eq!(model.requests(), []);
}
