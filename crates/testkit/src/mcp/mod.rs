//! The official TypeScript client of the Model Context Protocol.

use serde_json::{Value, json};

use crate::Sandbox;
use crate::bridge::Bridge;

pub struct McpClient(Bridge);

impl McpClient {
    /// Starts `server` in the sandbox, with `env` added. Only when [`isolated`](crate::sandbox::isolated).
    #[track_caller]
    pub fn start(sandbox: &Sandbox, server: &[&str], env: &[(&str, &str)]) -> Self {
        Self(Bridge::start(sandbox, include_str!("client.cjs"), server, env))
    }

    #[track_caller]
    pub fn tools(&mut self) -> Vec<Value> {
        let id = self.begin("", Value::Null);
        self.result(id)["tools"].as_array().expect("a list of tools").clone()
    }

    /// Returns an id for [`result`](Self::result), [`progress`](Self::progress) and [`cancel`](Self::cancel).
    pub fn begin(&mut self, tool: &str, input: Value) -> u64 {
        self.0.begin(json!({"name": tool, "input": input}))
    }

    pub fn cancel(&mut self, id: u64) {
        self.0.tell(&json!({"id": id, "cancels": true}));
    }

    /// The whole result, or the `failure` that the client raised.
    #[track_caller]
    pub fn result(&mut self, id: u64) -> Value {
        self.0.claim(id, "result")
    }

    /// The call's next progress notification.
    #[track_caller]
    pub fn progress(&mut self, id: u64) -> Value {
        self.0.claim(id, "progress")
    }

    /// The structured content of a success, which its text must repeat.
    #[track_caller]
    pub fn call(&mut self, tool: &str, input: Value) -> Value {
        let id = self.begin(tool, input);
        let result = self.result(id);
        assert_eq!(result["isError"], false, "{tool}: {result}");
        let text: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap_or_default()).unwrap();
        assert_eq!(text, result["structuredContent"]);
        text
    }

    /// The text of a result that is an error.
    #[track_caller]
    pub fn refusal(&mut self, tool: &str, input: Value) -> String {
        let id = self.begin(tool, input);
        let result = self.result(id);
        assert_eq!(result["isError"], true, "{tool}: {result}");
        result["content"][0]["text"].as_str().unwrap_or_default().to_owned()
    }
}
