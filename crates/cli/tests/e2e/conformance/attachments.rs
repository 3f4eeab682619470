//! Files reach the model with their message, once, and with no request for permission.

use dogwatch_testkit::{Gate, Reply};
use serde_json::{Value, json};

use crate::support::uploads::noisy_png;
use crate::support::*;

const WORDS: &str = "look at these";
const IMAGE: &str = "it's a \"shot\" é.png";

/// In any vendor's form.
fn images_in(body: &Value) -> usize {
    match body {
        Value::String(text) => usize::from(text.starts_with("data:image/")),
        Value::Array(items) => items.iter().map(images_in).sum(),
        Value::Object(fields) => {
            let is_image = |name| body[name].as_str().is_some_and(|kind| kind.starts_with("image/"));
            usize::from(is_image("media_type") || is_image("mimeType"))
                + fields.values().map(images_in).sum::<usize>()
        }
        _ => 0,
    }
}

/// Sends two images of one name, of which one is too large as it is, a text and a binary file. Returns the message once
/// the agent has saved it, and the model has given `reply`, or begun to.
#[track_caller]
pub fn send_files(dog: &Dog, reply: Reply) -> Value {
    let files: [(&str, &[u8]); 4] = [
        (&format!("small/{IMAGE}"), &noisy_png(8)),
        (&format!("large/{IMAGE}"), &noisy_png(320)),
        ("写真 notes.txt", b"the password is swordfish"),
        ("data.zip", b"PK\x03\x04\0\xff"),
    ];
    let paths =
        files.map(|(name, bytes)| dog.sandbox.write(dog.sandbox.root().join("outbox").join(name), bytes));
    let flags = paths.iter().flat_map(|path| ["--attach", path.to_str().unwrap()]);
    // Which of its parts is the last depends on the agent.
    dog.model().once("", reply);
    let message = dog.json(&Vec::from_iter(["send", S, WORDS].into_iter().chain(flags)))[0].clone();
    dog.model().wait_for(|request| request.history.iter().any(|text| text.contains(WORDS)));
    dog.event(json!({"session": S, "id": message["id"], "status": "received"}));
    message
}

/// The model's newest request has the message once, with so many images, and the log has no more than their names.
#[track_caller]
pub fn assert_has_files(dog: &Dog, images: usize) {
    assert_eq!((dog.times_in_history(WORDS), images_in(&dog.model().last_body())), (1, images));
    let log = dog.granted("GET /sessions/s/log", &Value::Null);
    let entries = log["entries"].as_array().unwrap().iter().filter(|entry| entry["speaker"] == "user");
    let entries = entries.map(|entry| entry["text"].as_str().unwrap());
    let prompts = Vec::from_iter(entries.filter(|text| text.contains("[Attached")));
    let names = [IMAGE, IMAGE, "写真 notes.txt", "data.zip"].map(|name| format!("[Attached: {name}]"));
    assert!(
        prompts.len() == 1 && prompts[0].ends_with(&format!("{WORDS}\n\n{}", names.join("\n"))),
        "{prompts:?}"
    );
    assert!(!log.to_string().contains("swordfish"), "{log}");
}

/// The turn that the files begin is cut, so what is judged is the resumed conversation.
pub fn keeps_files_through_a_crash(dog: &Dog, agent: &str) {
    let run = number(&dog.show(S)["run"]);
    let message = send_files(dog, Reply::Trickle(Gate::new()));
    assert_eq!(images_in(&dog.model().last_body()), 2);
    kill(dog.pid(S));
    dog.idle_in_run(S, run + 1);
    dog.event(json!({"session": S, "id": message["id"], "status": "answered"}));
    // Qwen Code loads a conversation without its images.
    assert_has_files(dog, if agent == "qwen" { 0 } else { 2 });

    let id = message["attachments"][2]["id"].as_str().unwrap();
    let file = dog.session_folder().join(format!("attachments/{id}/___notes.txt"));
    let is_inline = dog.model().last_body().to_string().contains("the password is swordfish");
    // Codex's protocol has no part for a text, and Claude Code's Read is how it gets at a large file.
    let read = match agent {
        "codex" => Reply::bash(format!("cat {}", file.display())),
        "claude" if is_inline => Reply::tool("Read", json!({"file_path": file, "offset": 1, "limit": 1})),
        _ => return assert!(is_inline),
    };
    dog.model().once("read it", read);
    dog.ok(&["send", S, "read it"]);
    // The tests' Codex asks before any command.
    if agent == "codex" {
        super::session::pending(dog);
        dog.ok(&["answer", S, "allow"]);
    }
    assert_eq!(dog.wait(S, "idle,needs_input")["state"], "idle");
    assert_has(&dog.model().requests().pop().unwrap().tool_results.concat(), "swordfish");
}
