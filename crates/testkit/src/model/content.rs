//! Reading the parts of a request that look alike in every API.

use serde_json::Value;

pub(super) fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Content is either a string or a list of blocks.
pub(super) fn texts(content: &Value) -> impl Iterator<Item = &str> {
    content.as_str().into_iter().chain(items(content).filter_map(|block| block["text"].as_str()))
}

pub(super) fn joined(content: &Value) -> String {
    texts(content).collect::<Vec<_>>().join("\n")
}

pub(super) fn names<'a>(tools: impl Iterator<Item = &'a Value>) -> Vec<String> {
    tools.filter_map(|tool| tool["name"].as_str()).map(str::to_owned).collect()
}

/// What is left after the elements with these `tags` that an agent has put in front, if anything is.
pub(super) fn without<'a>(tags: &[&str], mut text: &'a str) -> Option<&'a str> {
    while let Some(tag) = tags.iter().find(|tag| text.trim_start().starts_with(&format!("<{tag}>"))) {
        text = text.split_once(&format!("</{tag}>"))?.1.trim_start();
    }
    (!text.is_empty()).then_some(text)
}
