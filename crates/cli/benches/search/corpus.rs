//! Made-up transcripts in the forms of Claude Code and Codex: short prompts and replies, much metadata, and mostly
//! tools' output.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

pub const RARE: &str = "walrus";
pub const TIMES_RARE: usize = 10;
pub const PROJECT: &str = "lighthouse";
pub const OF_TOOLS: &str = "compiling";

const FILES: usize = 2000;
const WORDS: &str = "the the a to of and is in it that for with this not now I will we can should test tests function \
    file error value returns because after before check change parser server request config build fails passes \
    `main.rs` \"quoted\" naïve — готово first then so but when which each only already still here there";
const CODE: &str = "let fn self match if else return Ok( Some( None ); { } => = &mut String::new() value index result \
    \"text\" \"{}\\n\" src/main.rs error: warning: 0 1 42 // pub use impl for in";

/// Returns the number of files. One has a tenth of all the bytes.
pub fn write(home: &Path, bytes: usize) -> io::Result<usize> {
    let mut writer =
        Writer { random: Rng::with_seed(1), at: Timestamp::now(), id: String::new(), text: String::new() };
    for number in 0..FILES {
        let size = if number == FILES / 2 { bytes / 10 } else { bytes * 9 / 10 / (FILES - 1) };
        let began = Timestamp::now() - SignedDuration::from_hours(4 * (number as i64 + 2));
        (writer.at, writer.id) = (began, format!("00000000-0000-4000-8000-{number:012}"));
        let (is_codex, id) = (number % 4 == 1, writer.id.clone());
        let mut has_rare = number % (FILES / TIMES_RARE) == number / (FILES / TIMES_RARE);
        writer.text.clear();
        if is_codex {
            let meta = json!({"id": id, "cwd": format!("/code/{PROJECT}"), "source": "cli"});
            writer.of_codex("session_meta", &meta.to_string());
        }
        while writer.text.len() < size {
            let rare = if std::mem::take(&mut has_rare) { RARE } else { "" };
            if is_codex { writer.codex_turn(rare) } else { writer.claude_turn(rare) }
        }
        let path = home.join(match is_codex {
            true => {
                format!(".codex/sessions/{}-{id}.jsonl", began.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S"))
            }
            false => format!(".claude/projects/-code-{PROJECT}-{}/{id}.jsonl", number % 50),
        });
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, &writer.text)?;
        File::open(&path)?.set_modified(writer.at.try_into().map_err(io::Error::other)?)?;
    }
    Ok(FILES)
}

struct Writer {
    random: Rng,
    at: Timestamp,
    id: String,
    text: String,
}

impl Writer {
    fn words(&mut self, from: &str, most: usize) -> String {
        let words = Vec::from_iter(from.split_whitespace());
        let count = self.random.usize(most / 10..=most);
        Vec::from_iter((0..count).map(|_| words[self.random.usize(..words.len())])).join(" ")
    }

    /// As a JSON string, like the next.
    fn prose(&mut self, most: usize, with: &str) -> String {
        json!(format!("{} {with}", self.words(WORDS, most))).to_string()
    }

    /// A fifth of them are coloured, and one in fifty is long.
    fn output(&mut self) -> String {
        let label =
            if self.random.u8(..5) == 0 { format!("\x1b[1;32m{OF_TOOLS}\x1b[0m") } else { OF_TOOLS.into() };
        let lines = if self.random.u8(..50) == 0 { 1000 } else { self.random.usize(1..50) };
        let code = self.words(CODE, 24);
        json!(String::from_iter((0..lines).map(|line| format!("{line}\t{label} {code}\n")))).to_string()
    }

    fn claude_turn(&mut self, rare: &str) {
        let prompt = self.prose(60, "");
        self.of_claude("user", &format!(r#"{{"role":"user","content":{prompt}}}"#), "");
        for _ in 0..self.random.usize(1..8) {
            let (remark, command, output) = (self.prose(40, ""), json!(self.words(CODE, 10)), self.output());
            self.of_model(&format!(r#"{{"type":"text","text":{remark}}}"#));
            self.of_model(&format!(
                r#"{{"type":"tool_use","id":"toolu_1","name":"Bash","input":{{"command":{command}}}}}"#
            ));
            let result = format!(r#"{{"tool_use_id":"toolu_1","type":"tool_result","content":{output}}}"#);
            let copy = format!(r#","toolUseResult":{{"stdout":{output},"stderr":"","interrupted":false}}"#);
            self.of_claude("user", &format!(r#"{{"role":"user","content":[{result}]}}"#), &copy);
        }
        let reply = self.prose(400, rare);
        self.of_model(&format!(r#"{{"type":"text","text":{reply}}}"#));
    }

    fn of_model(&mut self, block: &str) {
        const USAGE: &str = r#"{"input_tokens":4,"cache_creation_input_tokens":812,"cache_read_input_tokens":51233,"cache_creation":{"ephemeral_5m_input_tokens":812,"ephemeral_1h_input_tokens":0},"output_tokens":96,"service_tier":"standard"}"#;
        let id = self.random.u64(..);
        let message = format!(
            r#"{{"model":"a-model","id":"msg_{id:x}","type":"message","role":"assistant","content":[{block}],"stop_reason":"end_turn","stop_sequence":null,"usage":{USAGE}}}"#
        );
        self.of_claude("assistant", &message, "");
    }

    fn of_claude(&mut self, kind: &str, message: &str, more: &str) {
        let (at, id, uuid) = (self.tick(), &self.id, self.random.u128(..));
        self.text += &format!(
            r#"{{"parentUuid":"{uuid:032x}","isSidechain":false,"userType":"external","cwd":"/code/{PROJECT}","sessionId":"{id}","version":"2.1.0","gitBranch":"main","type":"{kind}","message":{message},"uuid":"{uuid:032x}","timestamp":"{at:.3}"{more}}}"#
        );
        self.text.push('\n');
    }

    fn codex_turn(&mut self, rare: &str) {
        self.of_codex("turn_context", &format!(r#"{{"cwd":"/code/{PROJECT}","model":"a-model"}}"#));
        let prompt = self.prose(60, "");
        self.codex_message("user", "UserMessage", &prompt);
        for _ in 0..self.random.usize(1..8) {
            let (arguments, output) =
                (json!(json!({"cmd": self.words(CODE, 10)}).to_string()), self.output());
            let call = format!(
                r#"{{"type":"function_call","name":"exec_command","arguments":{arguments},"call_id":"c1"}}"#
            );
            self.of_codex("response_item", &call);
            self.of_codex("token_usage_record", r#"{"usage":{"input_tokens":100,"output_tokens":7}}"#);
            let item = format!(r#"{{"type":"CommandExecution","id":"c1","aggregated_output":{output}}}"#);
            self.of_codex("event_msg", &format!(r#"{{"type":"item_completed","item":{item}}}"#));
            self.of_codex(
                "response_item",
                &format!(r#"{{"type":"function_call_output","call_id":"c1","output":{output}}}"#),
            );
        }
        let reply = self.prose(400, rare);
        self.codex_message("assistant", "AgentMessage", &reply);
        self.of_codex("event_msg", &format!(r#"{{"type":"task_complete","last_agent_message":{reply}}}"#));
    }

    fn codex_message(&mut self, role: &str, kind: &str, text: &str) {
        let content = format!(r#""content":[{{"type":"text","text":{text}}}]"#);
        self.of_codex("response_item", &format!(r#"{{"type":"message","role":"{role}",{content}}}"#));
        self.of_codex(
            "event_msg",
            &format!(r#"{{"type":"item_completed","item":{{"type":"{kind}",{content}}}}}"#),
        );
    }

    fn of_codex(&mut self, kind: &str, payload: &str) {
        let at = self.tick();
        self.text += &format!("{{\"timestamp\":\"{at:.3}\",\"type\":\"{kind}\",\"payload\":{payload}}}\n");
    }

    fn tick(&mut self) -> Timestamp {
        self.at += SignedDuration::from_secs(1);
        self.at
    }
}
