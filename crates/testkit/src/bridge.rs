//! A Node script that lends a JavaScript library to a test. Each line, in both directions, is JSON with an `id`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::Value;

use crate::Sandbox;
use crate::wait::TIMEOUT;

pub(crate) struct Bridge {
    process: Child,
    input: ChildStdin,
    lines: Receiver<Value>,
    unclaimed: Vec<Value>,
    last_id: u64,
}

impl Bridge {
    #[track_caller]
    pub fn start(sandbox: &Sandbox, script: &str, args: &[&str], env: &[(&str, &str)]) -> Self {
        let node = sandbox.agent("node");
        let mut command = sandbox.command(&node);
        command.args(["--eval", script, "--"]).args(args).envs(env.iter().copied());
        command.env("NODE_PATH", node.with_file_name("../node_modules"));
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("can't start node");
        let (input, output) = process.stdin.take().zip(process.stdout.take()).expect("it has pipes");
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            lines
                .map(|line| serde_json::from_str(&line).expect("it prints JSON"))
                .try_for_each(|it| sender.send(it))
        });
        Self { process, input, lines, unclaimed: Vec::new(), last_id: 0 }
    }

    /// Gives the request an id, and returns that.
    pub fn begin(&mut self, mut request: Value) -> u64 {
        self.last_id += 1;
        request["id"] = self.last_id.into();
        self.tell(&request);
        self.last_id
    }

    pub fn tell(&mut self, line: &Value) {
        writeln!(self.input, "{line}").expect("the script has gone");
    }

    /// That field of the next line about the request that has it.
    #[track_caller]
    pub fn claim(&mut self, id: u64, field: &str) -> Value {
        loop {
            if let Some(place) =
                self.unclaimed.iter().position(|line| line["id"] == id && !line[field].is_null())
            {
                return self.unclaimed.remove(place)[field].take();
            }
            match self.lines.recv_timeout(TIMEOUT) {
                Ok(line) => self.unclaimed.push(line),
                Err(_) => panic!("call {id} has no {field}; the script has said {:?}", self.unclaimed),
            }
        }
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
