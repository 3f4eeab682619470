//! Makes a sandbox into the machine that a row describes.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::row::Row;
use crate::conformance::session;
use crate::support::*;

/// Returns the arguments of `run`.
pub fn set_up(dog: &Dog, row: &Row) -> Vec<String> {
    let (sandbox, vendor) = (dog.sandbox, &row.cli.vendor);
    let real = use_release(dog, row);
    let expand = |text: &str| {
        let paths = [("{home}", &sandbox.home()), ("{work}", &sandbox.work()), ("{real}", &real)];
        let text = text.replace("{model}", &dog.model().url());
        paths.iter().fold(text, |text, (name, path)| text.replace(name, &path.to_string_lossy()))
    };
    if !row.etc.is_empty() {
        sandbox.private_etc();
    }
    let files = [
        (sandbox.work(), vendor.files),
        (sandbox.work(), row.work),
        (sandbox.home(), row.home),
        ("/etc".into(), row.etc),
    ];
    for (folder, files) in files {
        files.iter().for_each(|(path, contents)| write(dog, &folder.join(path), expand(contents)));
    }
    row.env.iter().for_each(|(name, value)| sandbox.set_env(name, &expand(value)));
    if let Some(wrapper) = row.wrapper {
        sandbox.script(row.cli.program, &expand(wrapper));
    }
    (row.prepare)(dog);
    session::run(vendor, row.flags).iter().chain(row.args).map(|word| expand(word)).collect()
}

/// Returns the agent's own program.
pub fn use_release(dog: &Dog, row: &Row) -> PathBuf {
    match row.folder() {
        Some(folder) => dog.sandbox.use_release(&folder).join(row.cli.program),
        None => dog.sandbox.agent(row.cli.program),
    }
}

fn write(dog: &Dog, path: &Path, mut contents: String) {
    let before = fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    if let Some(mut merged) = before {
        merge(&mut merged, contents.parse().expect("a row's addition to a JSON file is JSON"));
        contents = merged.to_string();
    }
    dog.sandbox.write(path, contents);
}

fn merge(base: &mut Value, more: Value) {
    match (base, more) {
        (Value::Object(base), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, more) => *base = more,
    }
}
