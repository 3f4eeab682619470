//! A real Gitea on the sandbox's own loopback, with the repository `owner/api`.

use std::process::Stdio;

use dogwatch_testkit::eventually;
use serde_json::{Value, json};

use crate::support::*;

pub const HOST: &str = "127.0.0.1:3000";
const PASSWORD: &str = "only-for-this-test";

pub struct Gitea {
    _server: Background,
}

impl Gitea {
    /// `owner` and `writer` can write to the repository, and `stranger` can't.
    pub fn start(dog: &Dog) -> Self {
        let folder = dog.sandbox.root().join("gitea");
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[server]\nHTTP_ADDR = 127.0.0.1\nROOT_URL = http://{HOST}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[api]\nMAX_RESPONSE_ITEMS = 2\n\
             [log]\nMODE = file\nLEVEL = warn"
        );
        dog.sandbox.write(folder.join("custom/conf/app.ini"), settings);
        dog.sandbox.keep_on_failure(folder.join("log"));
        let gitea = |arguments: &str| {
            let mut command = dog.sandbox.command("gitea");
            command
                .env("GITEA_WORK_DIR", &folder)
                .env("USER", "root")
                .args(arguments.split(' '))
                .stdout(Stdio::null());
            command
        };
        let user = |name| {
            format!(
                "admin user create --username {name} --password {PASSWORD} --email {name}@localhost --must-change-password=false"
            )
        };
        for step in ["migrate".to_owned(), user("owner"), user("writer"), user("stranger")] {
            assert!(
                gitea(&step).status().expect("gitea isn't installed; run scripts/test").success(),
                "{step}"
            );
        }
        let server = Self { _server: Background(gitea("web").spawn().unwrap()) };
        eventually("Gitea to listen", || std::net::TcpStream::connect(HOST).ok());
        server.call("owner", "POST /user/repos", json!({"name": "api", "default_branch": "main"}));
        server.call("owner", "PUT /repos/owner/api/collaborators/writer", json!({"permission": "write"}));
        dog.repository(&format!("http://owner:{PASSWORD}@{HOST}/owner/api.git"));
        server
    }

    pub fn configure(&self, dog: &Dog, login: &str) {
        self.configure_with(dog, login, "read:repository");
    }

    pub fn configure_with(&self, dog: &Dog, login: &str, scope: &str) {
        let scopes = json!({"name": "dogwatch", "scopes": [scope, "read:issue"]});
        let token = self.call(login, &format!("POST /users/{login}/tokens"), scopes);
        dog.configure(&format!(
            "[pull_requests]\npoll = '200ms'\n[forges.'{HOST}']\nkind = 'gitea'\ntoken = {}",
            token["sha1"]
        ));
    }

    /// `request` is a method and a path within the repository.
    #[track_caller]
    pub fn act(&self, login: &str, request: &str, body: Value) -> Value {
        self.call(login, &request.replacen(' ', " /repos/owner/api", 1), body)
    }

    /// Gitea takes in a push a moment after it has accepted it, and refuses until then.
    #[track_caller]
    fn call(&self, login: &str, request: &str, body: Value) -> Value {
        let (method, path) = request.split_once(' ').unwrap();
        let url = format!("http://{login}:{PASSWORD}@{HOST}/api/v1{path}");
        eventually(&format!("Gitea to accept {request}"), || exchange(method, &url, &body))
    }

    /// Takes the next job of Gitea Actions as a runner would, and fails it with this log.
    pub fn fail_job(&self, log: &[&str]) {
        let service = format!("http://{HOST}/api/actions/runner.v1.RunnerService");
        let secret =
            self.act("owner", "POST /actions/runners/registration-token", json!({}))["token"].clone();
        let introduction = json!({"name": "runner", "token": secret, "labels": ["here"]});
        let runner =
            exchange("POST", &format!("{service}/Register"), &introduction).unwrap()["runner"].clone();
        let call = |method: &str, body: Value| -> Value {
            let request = ureq::post(format!("{service}/{method}")).content_type("application/json");
            let request = request.header("x-runner-uuid", runner["uuid"].as_str().unwrap());
            let response =
                request.header("x-runner-token", runner["token"].as_str().unwrap()).send(body.to_string());
            serde_json::from_reader(response.unwrap().into_body().into_reader()).unwrap()
        };
        let task = eventually("a job", || call("FetchTask", json!({}))["task"].get("id").cloned());
        let now = jiff::Timestamp::now();
        let rows: Vec<Value> = log.iter().map(|line| json!({"time": now, "content": line})).collect();
        call("UpdateLog", json!({"taskId": task, "rows": rows, "noMore": true}));
        call("UpdateTask", json!({"state": {"id": task, "result": "RESULT_FAILURE", "stoppedAt": now}}));
    }
}

fn exchange(method: &str, url: &str, body: &Value) -> Option<Value> {
    let request =
        ureq::http::Request::builder().method(method).uri(url).header("content-type", "application/json");
    let response =
        ureq::run(request.body(body.to_string()).unwrap()).inspect_err(|error| eprintln!("{error}")).ok()?;
    Some(serde_json::from_reader(response.into_body().into_reader()).unwrap_or_default())
}
