//! JSON-RPC 2.0, with at most one request of ours open.

use serde_json::{Value, json};

use crate::relay::Out;

pub const NEEDS_LOGIN: i64 = -32000;
pub const NO_SUCH_RESOURCE: i64 = -32002;
pub const NO_SUCH_METHOD: i64 = -32601;

pub type Outcome<'a> = Result<&'a Value, &'a Value>;

pub enum Frame<'a> {
    Request { id: &'a Value, method: &'a str, params: &'a Value },
    Notification { method: &'a str, params: &'a Value },
    Response(Outcome<'a>),
}

#[derive(Default)]
pub struct Rpc {
    sent: u64,
    is_open: bool,
}

impl Rpc {
    pub fn request(&mut self, method: &str, params: Value, out: &mut Out) {
        (self.sent, self.is_open) = (self.sent + 1, true);
        out.send(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
    }

    /// A response counts only once, and only if it is to the open request.
    pub fn read<'a>(&mut self, frame: &'a Value) -> Option<Frame<'a>> {
        let (id, params) = (&frame["id"], &frame["params"]);
        match frame["method"].as_str() {
            Some(method) if id.is_null() => Some(Frame::Notification { method, params }),
            Some(method) => Some(Frame::Request { id, method, params }),
            None if self.is_open && *id == self.sent => {
                let error = frame.get("error").filter(|error| !error.is_null());
                let outcome = error.map(Err).or(frame.get("result").map(Ok))?;
                self.is_open = false;
                Some(Frame::Response(outcome))
            }
            None => None,
        }
    }
}

pub fn notify(method: &str, params: Value, out: &mut Out) {
    out.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

pub fn respond(id: &Value, result: Value, out: &mut Out) {
    out.send(json!({"jsonrpc": "2.0", "id": id, "result": result}));
}

pub fn refuse(id: &Value, code: i64, message: &str, out: &mut Out) {
    out.send(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}));
}
