//! What an agent asks of a person, as its driver took it from the agent's own data.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::words::words;

words! {
    Need {
        Permission = "permission",
        Question = "question",
        Dialog = "dialog",
        Login = "login",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    /// The driver's name for it. Another key is another request.
    pub key: String,
    pub need: Need,
    pub tool: Option<String>,
    /// The exact command, change or question.
    pub detail: String,
    /// The labels of a permission's options, or of its only question's.
    pub options: Vec<String>,
    /// Whether it can be answered without attaching.
    pub answerable: bool,
    /// Where the command will run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    /// Why the agent says that it wants this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub justification: Option<String>,
    /// What it would change in files, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// All that one answer must cover. Read them with [`Ask::questions`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub form: Vec<Question>,
    /// Set where the agent has several questions, and they are put one at a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    /// Those that will be put after this one, as far as they are known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<Question>,
    /// In a dialog that only our resume raises, the place of the option that leads to what the session had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restores: Option<usize>,
    /// What in the vendor's own settings would have allowed it unasked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Its driver takes [`crate::Answer::DenyBecause`], and the turn then goes on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_reason: bool,
    /// `detail` for the event log, if it holds a key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redacted_detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// From 1.
    pub number: usize,
    pub of: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub header: Option<String>,
    pub options: Vec<Choice>,
    /// Several options can be chosen.
    pub multiple: bool,
    pub own: Own,
    /// It can be left unanswered.
    pub optional: bool,
    /// Limits on the count of chosen options if `multiple`, and else on a number or on the length of a text.
    pub least: Option<f64>,
    pub most: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

words! {
    /// What a person may write, in place of choosing an option.
    Own {
        Nothing = "none",
        Text = "text",
        Integer = "integer",
        Number = "number",
    }
}

impl Question {
    /// One that takes one option, or own text.
    pub fn new(text: String, options: Vec<Choice>) -> Self {
        let own = Own::Text;
        Self { text, header: None, options, multiple: false, own, optional: false, least: None, most: None }
    }
}

impl From<String> for Choice {
    fn from(label: String) -> Self {
        Self { label, description: None }
    }
}

impl Ask {
    pub fn new(key: String, need: Need, detail: String) -> Self {
        Self {
            key,
            need,
            tool: None,
            detail,
            options: Vec::new(),
            answerable: true,
            directory: None,
            justification: None,
            patch: None,
            form: Vec::new(),
            part: None,
            later: Vec::new(),
            restores: None,
            rule: None,
            takes_reason: false,
            redacted_detail: None,
        }
    }

    pub fn of_form(key: String, detail: String, form: Vec<Question>) -> Self {
        let options = match &form[..] {
            [only] => only.options.iter().map(|choice| choice.label.clone()).collect(),
            _ => Vec::new(),
        };
        Self { options, form, ..Self::new(key, Need::Question, detail) }
    }

    pub fn of_question(key: String, question: Question) -> Self {
        Self::of_form(key, question.text.clone(), vec![question])
    }

    /// Its form. Without one, as from a screen or from a relay of 0.2.0, its detail and options are one question.
    pub fn questions(&self) -> Cow<'_, [Question]> {
        let is_question = self.need == Need::Question;
        if !self.form.is_empty() || (!is_question && self.options.is_empty()) {
            return Cow::Borrowed(&self.form);
        }
        let options = self.options.iter().cloned().map(Choice::from).collect();
        let own = if is_question { Own::Text } else { Own::Nothing };
        Cow::Owned(vec![Question { own, ..Question::new(self.detail.clone(), options) }])
    }

    /// Whether a person who read `other` has read this. Text from a screen can wrap anew, and has a pointer.
    pub(crate) fn means_the_same(&self, other: &Self) -> bool {
        let labels = |ask: &Self| {
            Vec::from_iter(ask.options.iter().map(|label| String::from_iter(label.split_whitespace())))
        };
        (&self.key, &self.tool, &self.directory, &self.form)
            == (&other.key, &other.tool, &other.directory, &other.form)
            && (self.tool.is_none() || self.detail == other.detail)
            && labels(self) == labels(other)
    }
}
