//! Requests to the daemon's socket, for routes that no command uses.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::Value;

use super::*;

impl Dog<'_> {
    /// `line` is a method and a path under the API's prefix, and then perhaps a host. Returns the status and the body.
    #[track_caller]
    pub fn request(&self, line: &str, body: &Value) -> (u16, Value) {
        let ((method, path), body) = (line.split_once(' ').unwrap(), body.to_string());
        let mut socket = UnixStream::connect(self.state().join("daemon.sock")).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        let on_host = |(path, host)| (path, format!("{}: {host}\r\n", dogwatch_api::HOST_HEADER));
        let (path, host) = path.split_once(' ').map_or((path, String::new()), on_host);
        let headers = format!("{host}content-type: application/json\r\ncontent-length: {}", body.len());
        socket
            .write_all(format!("{method} /api/v1{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap())
    }

    #[track_caller]
    pub fn granted(&self, line: &str, body: &Value) -> Value {
        let (status, answer) = self.request(line, body);
        assert_eq!(status, 200, "{line}: {answer}");
        answer
    }

    #[track_caller]
    pub fn assert_refuses(&self, line: &str, body: &Value, code: &str, words: &str) {
        let (_, answer) = self.request(line, body);
        assert_eq!(answer["code"], code, "{line}: {answer}");
        assert_has(answer["error"].as_str().unwrap(), words);
    }
}
