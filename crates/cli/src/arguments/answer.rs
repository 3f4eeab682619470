//! The arguments of `answer`.

use clap::Args;
use dogwatch_api::{NewAnswer, Pick};

use super::Name;

#[derive(Args)]
pub struct Answer {
    /// The session [default: the one in this directory]
    pub name: Option<Name>,
    /// allow, deny, an option's number or label, numbers such as 1,3, or your own text
    ///
    /// Give one line for each of several questions. Words that could mean two things are refused: option:2 is
    /// always an option, and text:2 is always your own text.
    #[arg(value_name = "allow|deny|TEXT", conflicts_with_all = ["option", "text", "decline"])]
    pub answer: Option<String>,
    /// Choose the option with this number. Repeat the flag to choose several
    #[arg(long, value_name = "NUMBER", value_delimiter = ',')]
    option: Vec<usize>,
    /// Send this as your own text, even if it looks like an option
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Refuse the request, even if one of its options is called "deny"
    #[arg(long, conflicts_with_all = ["option", "text"])]
    decline: bool,
    /// Answer only if this is still the pending request
    #[arg(long, value_name = "ID")]
    request: Option<String>,
}

impl Answer {
    pub fn is_given(&self) -> bool {
        self.answer.is_some() || !self.option.is_empty() || self.text.is_some() || self.decline
    }
}

impl From<Answer> for NewAnswer {
    fn from(Answer { answer, option: options, text, decline, request, .. }: Answer) -> Self {
        let picks = (answer.is_none() && !decline).then(|| vec![Pick { options, text }]);
        Self { answer: answer.unwrap_or_default(), request, is_text: false, picks, decline }
    }
}
