//! What `apply_patch` does to files, which a rollout and the server describe in different forms.

use serde_json::Value;

use crate::common::json::{list, text};
use crate::common::patch::{Extent, Patch};

pub fn of_rollout(changes: &Value) -> Option<String> {
    let mut patch = Patch::default();
    for (path, change) in changes.as_object()? {
        add(&mut patch, path, change, change["unified_diff"].as_str().unwrap_or(text(&change["content"])));
    }
    patch.finish()
}

pub fn of_item(item: &Value) -> Option<String> {
    let mut patch = Patch::default();
    for change in list(&item["changes"]) {
        add(&mut patch, text(&change["path"]), &change["kind"], text(&change["diff"]));
    }
    patch.finish()
}

/// `body` is the whole file if that is added or deleted, and else a diff.
fn add(patch: &mut Patch, path: &str, kind: &Value, body: &str) {
    match (text(&kind["type"]), kind["move_path"].as_str()) {
        ("add", _) => patch.file(path).change("", body, Extent::WholeFile),
        ("delete", _) => patch.file(path).deletion(body),
        (_, Some(to)) => patch.moved_file(path, to).hunks(body),
        (_, None) => patch.file(path).hunks(body),
    };
}
