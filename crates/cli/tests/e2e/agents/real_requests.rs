//! A person sees all that they decide on, and the agent gets just what they chose.

use dogwatch_testkit::{Reply, Tmux, eventually};
use serde_json::{Value, json};

use crate::support::*;

/// Its tool asks the person to fill in a form, and returns what came back.
pub const ASKING_SERVER: &str = r#"exec node -e '
const say = frame => console.log(JSON.stringify({jsonrpc: "2.0", ...frame}));
const properties = {count: {type: "integer"}, place: {type: "string", enum: ["live", "test"]}};
const results = {
  initialize: {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "x", version: "1"}},
  "tools/list": {tools: [{name: "y", inputSchema: {type: "object"}}]},
};
let call;
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method, result} = JSON.parse(line);
  if (method === "tools/call") {
    call = id;
    const requestedSchema = {type: "object", properties, required: ["count", "place"]};
    say({id: "form", method: "elicitation/create", params: {message: "Deploy where?", requestedSchema}});
  } else if (id === "form") {
    const text = `${result.action} ${result.content?.count + 1} ${result.content?.place}`;
    say({id: call, result: {content: [{type: "text", text}]}});
  } else if (id !== undefined) {
    say(results[method] ? {id, result: results[method]} : {id, error: {code: -32601, message: "no"}});
  }
});'"#;

const SAME_START: &str = "Run the migration, with all of its pending steps, against the main database in";

fn start(dog: &Dog, agent: &str, args: &[&str]) {
    dog.ok(&[&["run", agent, "--name", S, "--headless", "--"], args].concat());
}

/// Has the model give this reply, and returns the request that comes of it.
pub fn provoke(dog: &Dog, reply: Reply) -> Value {
    dog.model().once("go on", reply);
    dog.ok(&["send", S, "go on"]);
    dog.wait(S, "needs_input");
    eventually("a request", || {
        Some(dog.json(&["inbox"])[0].take()).filter(|item| item["request"].is_string())
    })
}

/// What the model is told of the last answer.
pub fn heard(dog: &Dog) -> String {
    dog.wait(S, "idle");
    dog.model().requests().pop().unwrap().tool_results.concat()
}

pub fn question(text: &str, labels: &[&str], multiple: bool) -> Value {
    let option = |(label, number)| json!({"label": label, "description": format!("about {number}")});
    let options: Value = labels.iter().zip(1..).map(option).collect();
    json!({"question": text, "header": "Pick", "options": options, "multiSelect": multiple})
}

pub fn ask_claude(dog: &Dog, questions: &[Value]) -> Value {
    provoke(dog, Reply::tool("AskUserQuestion", json!({"questions": questions})))
}

/// Allows a call that changes the second of three lines in `notes.txt`. Returns the patches of its request and result.
pub fn edit_notes(dog: &Dog, call: Reply) -> [String; 2] {
    dog.sandbox.write("notes.txt", "one\ntwo\nthree\n");
    let asked = provoke(dog, call);
    assert_eq!(dog.ok(&["inbox"]).matches("+2\n").count(), 1, "{asked}");
    dog.ok(&["answer", S, "allow"]);
    heard(dog);
    let (_, result) = dog.last_call();
    assert!(!result.failed, "{result:?}");
    [asked["patch"].as_str().unwrap_or_default().to_owned(), result.patch.unwrap_or_default()]
}

pub const EDITED_NOTES: &str = "--- a/notes.txt\n+++ b/notes.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n";

fn subfolder(dog: &Dog) -> String {
    let folder = dog.sandbox.work().join("sub");
    std::fs::create_dir(&folder).unwrap();
    folder.display().to_string()
}

pub fn fills_in_a_form(dog: &Dog, asked: &Value) {
    assert_fits(asked, json!({"kind": "question", "tool": "x", "detail": "Deploy where?"}));
    assert_has(&dog.fails(&["answer", S, "many\ntest"]), "is no whole number");
    dog.ok(&["answer", S, "2\n2"]);
    assert_has(&heard(dog), "accept 3 test");
}

real_in_both_modes!(an_answer_is_the_option_that_was_shown, |dog, mode| {
    dog.start(mode);
    let labels = ["production", "staging"].map(|place| format!("{SAME_START} {place}"));
    let asked = ask_claude(dog, &[question("What now?", &[&labels[0], &labels[1]], false)]);
    assert_eq!(asked["options"], json!(labels));
    assert_has(&dog.ok(&["why", S]), &format!("2. {}\n     │ about 2", labels[1]));
    assert_has(&dog.ok(&["answer", S, "2"]), &format!("option 2 \"{}\"", labels[1]));
    assert_has(&heard(dog), "in staging\"");

    ask_claude(dog, &[question("How many?", &["2", "4", "Type something else"], false)]);
    assert_has(&dog.fails(&["answer", S, "2"]), "could be option 1 or 2");
    assert_has(&dog.ok(&["answer", S, "--text", "3"]), "own text \"3\"");
    assert_has(&heard(dog), "=\"3\"");

    let parts = |text| question(text, &["api", "web", "db"], true);
    ask_claude(dog, &[parts("Which parts?")]);
    dog.ok(&["answer", S, "--option", "3", "--text", "docs"]);
    assert_has(&heard(dog), "=\"db, docs\"");

    let asked = ask_claude(dog, &[parts("Build which?"), question("Which?", &["api", "web"], false)]);
    if mode == Mode::Headless {
        assert_eq!(asked["questions"][1]["text"], "Which?");
        dog.ok(&["answer", S, "1,db\nweb"]);
    } else {
        assert_has(&dog.ok(&["inbox"]), "then: Which? (api, web)");
        assert_has(&dog.ok(&["answer", S, "1,db"]), "question 2 of 2");
        dog.ok(&["answer", S, "web"]);
        dog.ok(&["answer", S, "Submit answers"]);
    }
    let result = heard(dog);
    assert_has(&result, "\"Build which?\"=\"api, db\"");
    assert_has(&result, "\"Which?\"=\"web\"");
});

real!(a_small_terminal_hides_nothing_of_a_request, |dog| {
    dog.launch(S, Mode::Terminal, &[]);
    dog.wait(S, "idle");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.resize(32, 14);
    let labels = ["production", "staging", "a copy"].map(|place| format!("{SAME_START} 2. {place}"));
    let text = "What shall I do now that the tests pass, and the branch has been merged?";
    let asked = ask_claude(dog, &[question(text, &[&labels[0], &labels[1], &labels[2]], false)]);
    assert_fits(&asked, json!({"detail": text, "options": labels}));
    dog.ok(&["answer", S, "3"]);
    assert_has(&heard(dog), "2. a copy\"");

    assert_eq!(provoke(dog, Reply::bash("touch made"))["detail"], "touch made");
    dog.ok(&["answer", S, "allow"]);
    heard(dog);
    assert!(dog.sandbox.work().join("made").exists());
});

real_in_both_modes!(claude_shows_the_directory_that_a_cd_left_and_its_edits, |dog, mode| {
    let folder = subfolder(dog);
    dog.launch(S, mode, &[]);
    dog.model().once("move", Reply::bash("cd sub"));
    dog.ask(S, "move");
    let asked = provoke(dog, Reply::tool("Bash", json!({"command": "rm -r data", "description": "Tidy"})));
    assert_fits(&asked, json!({"detail": "rm -r data", "directory": folder, "justification": "Tidy"}));
    assert_has(&dog.ok(&["inbox"]), &format!("in:  {folder}\n  why: Tidy"));
    assert_has(&dog.ok(&["digest"]), &format!("in:  {folder}"));
    dog.ok(&["answer", S, "allow"]);
    heard(dog);
    assert!(dog.last_call().1.failed);

    let notes = dog.sandbox.write("notes.txt", "one\ntwo\nthree\n");
    dog.model().once("look", Reply::tool("Read", json!({"file_path": notes})));
    dog.ask(S, "look");
    let edit = Reply::tool("Edit", json!({"file_path": notes, "old_string": "two", "new_string": "2"}));
    let unplaced = "--- a/notes.txt\n+++ b/notes.txt\n@@\n-two\n+2\n";
    assert_eq!(edit_notes(dog, edit), [unplaced, EDITED_NOTES]);
    assert_eq!(dog.last_call().0.patch.unwrap(), unplaced);

    let write = json!({"file_path": dog.sandbox.work().join("new.txt"), "content": "fresh\n"});
    assert_eq!(
        provoke(dog, Reply::tool("Write", write))["patch"],
        "--- a/new.txt\n+++ b/new.txt\n@@\n+fresh\n"
    );
    dog.ok(&["answer", S, "allow"]);
    heard(dog);
    assert_has(&dog.last_call().1.patch.unwrap(), "@@ -0,0 +1 @@\n+fresh\n");
});

real!(an_adopted_claude_names_the_directory_for_a_subagent_and_after_one, |dog| {
    let folder = subfolder(dog);
    let _pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, "claude hello");
    dog.ok(&["adopt", S]);
    let task = json!({"description": "sub", "prompt": "the subtask", "subagent_type": "general-purpose"});
    dog.model().once("the subtask", Reply::bash("touch by-subagent"));
    let asked = provoke(dog, Reply::tool("Agent", task));
    assert_fits(&asked, json!({"detail": "touch by-subagent", "directory": dog.sandbox.work()}));
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");

    dog.model().once("move", Reply::bash("cd sub"));
    dog.ask(S, "move");
    assert_fits(
        &provoke(dog, Reply::bash("rm -r data")),
        json!({"detail": "rm -r data", "directory": folder}),
    );
});

real!(a_headless_claudes_mcp_form_is_filled_in_or_declined, |dog| {
    dog.sandbox.script("asking-server", ASKING_SERVER);
    let config = json!({"mcpServers": {"x": {"command": "asking-server"}}}).to_string();
    start(dog, "claude", &["--allowedTools", "mcp__x", "--mcp-config", &config]);
    fills_in_a_form(dog, &provoke(dog, Reply::tool("mcp__x__y", json!({}))));
    provoke(dog, Reply::tool("mcp__x__y", json!({})));
    dog.ok(&["answer", S, "deny"]);
    assert_has(&heard(dog), "decline");
});

real!(codex_shows_a_directory_a_patch_and_a_form, |dog| {
    let folder = subfolder(dog);
    dog.sandbox.script("asking-server", ASKING_SERVER);
    let server = r#"mcp_servers.x={command="asking-server",default_tools_approval_mode="approve"}"#;
    start(dog, "codex", &["-c", server, "-a", "on-request", "-s", "read-only"]);
    let command = json!({
        "cmd": "rm -r data", "workdir": folder, "sandbox_permissions": "require_escalated", "justification": "Tidy",
    });
    let asked = provoke(dog, Reply::tool("exec_command", command));
    assert_fits(&asked, json!({"directory": folder, "justification": "Tidy"}));
    dog.ok(&["answer", S, "deny"]);
    heard(dog);

    let patch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: a.txt\n+the new line\n*** End Patch\nE";
    let asked = provoke(dog, Reply::tool("exec_command", json!({"cmd": patch})));
    assert_has(asked["detail"].as_str().unwrap(), "a.txt\n  the new line");
    assert_eq!(asked["patch"], "--- a/a.txt\n+++ b/a.txt\n@@ -0,0 +1 @@\n+the new line\n");
    dog.ok(&["answer", S, "deny"]);
    heard(dog);
    assert!(dog.last_call().1.failed);

    let edit =
        "apply_patch <<'E'\n*** Begin Patch\n*** Update File: notes.txt\n@@\n-two\n+2\n*** End Patch\nE";
    assert_eq!(edit_notes(dog, Reply::tool("exec_command", json!({"cmd": edit}))), [EDITED_NOTES; 2]);

    fills_in_a_form(dog, &provoke(dog, Reply::tool("mcp__x/y", json!({}))));
});

real!(opencode_shows_a_directory_a_diff_and_a_multiple_choice, |dog| {
    let folder = subfolder(dog);
    dog.sandbox
        .write(dog.sandbox.work().join("opencode.json"), r#"{"permission": {"edit": "ask", "task": "ask"}}"#);
    start(dog, "opencode", &[]);
    let command = json!({"command": "rm -r data", "workdir": "sub", "description": "Tidy"});
    assert_fits(
        &provoke(dog, Reply::tool("bash", command)),
        json!({"directory": folder, "justification": "Tidy"}),
    );
    dog.ok(&["answer", S, "deny"]);
    heard(dog);

    let asked = provoke(dog, Reply::tool("write", json!({"filePath": "a.txt", "content": "the new line"})));
    assert_has(asked["detail"].as_str().unwrap(), "+the new line");
    dog.ok(&["answer", S, "deny"]);
    heard(dog);

    let edit = json!({"filePath": "notes.txt", "oldString": "two", "newString": "2"});
    assert_eq!(edit_notes(dog, Reply::tool("edit", edit)), [EDITED_NOTES; 2]);

    let task =
        json!({"description": "Tidy", "prompt": "delete the old branches", "subagent_type": "general"});
    provoke(dog, Reply::tool("task", task));
    eventually("the call's arguments", || dog.ok(&["inbox"]).find("delete the old branches"));
    dog.ok(&["answer", S, "deny"]);
    heard(dog);

    let mut parts = question("Which?", &["api", "web", "web"], true);
    parts["multiple"] = true.into();
    provoke(dog, Reply::tool("question", json!({"questions": [parts]})));
    assert_has(&dog.fails(&["answer", S, "web"]), "could be option 2 or 3");
    dog.ok(&["answer", S, "1,3"]);
    assert_has(&heard(dog), "api, web (option 3: about 3)");
});

real!(gemini_shows_a_directory_and_a_patch, |dog| {
    let folder = subfolder(dog);
    start(dog, "gemini", &[]);
    let command = json!({"command": "rm -r data", "dir_path": "sub", "description": "Tidy"});
    let asked = provoke(dog, Reply::tool("run_shell_command", command));
    assert_fits(&asked, json!({"detail": "rm -r data", "directory": folder, "justification": "Tidy"}));
    dog.ok(&["answer", S, "deny"]);
    heard(dog);

    let edit =
        json!({"file_path": "notes.txt", "instruction": "Shorten", "old_string": "two", "new_string": "2"});
    assert_eq!(edit_notes(dog, Reply::tool("replace", edit)), [EDITED_NOTES; 2]);
});
