//! What a person's words mean as the answer to a request. Words that could mean two things mean neither.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::request::{Ask, Need, Own, Question};

/// After these, words have only one meaning.
const AS_OPTIONS: &str = "option:";
const AS_TEXT: &str = "text:";
/// For an optional question.
const SKIP: &str = "-";
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Allow,
    Deny,
    /// A person's words. [`Ask::resolve`] makes picks of them, so no driver has to.
    Text(String),
    /// One for each of [`Ask::questions`].
    Picks(Vec<Pick>),
    /// With dogwatch's own words for the model. Only for a request that [`Ask::takes_reason`].
    DenyBecause(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    /// Places among the question's options, from 0.
    pub options: BTreeSet<usize>,
    pub text: Option<String>,
}

impl Pick {
    pub fn option(place: usize) -> Self {
        Self { options: [place].into(), text: None }
    }

    pub fn own(text: &str) -> Self {
        Self { options: BTreeSet::new(), text: Some(text.to_owned()) }
    }
}

impl Answer {
    /// `ask` is the request that the words are for, if it is still open.
    pub fn from_words(words: String, ask: Option<&Ask>) -> Result<Self, String> {
        let questions = ask.filter(|ask| ask.need == Need::Question).map(Ask::questions);
        let namesake = match questions.as_deref() {
            Some([only]) => only.labelled(words.trim()).first().copied(),
            _ => None,
        };
        let is_no_label =
            |ask: &Ask| !ask.options.iter().any(|label| label.eq_ignore_ascii_case(words.trim()));
        let takes_yes = ask.is_some_and(|ask| ask.need != Need::Question && is_no_label(ask));
        match (words.trim().to_lowercase().as_str(), namesake) {
            ("yes", _) if takes_yes => Ok(Self::Allow),
            ("no", _) if takes_yes => Ok(Self::Deny),
            ("allow", None) => Ok(Self::Allow),
            ("deny", None) => Ok(Self::Deny),
            ("deny", Some(place)) => Err(format!(
                "\"deny\" could choose option {0} or decline the question; answer {AS_OPTIONS}{0}, or use --decline",
                place + 1
            )),
            _ => Ok(Self::Text(words)),
        }
    }

    /// The place of the option, if it is one option and nothing else.
    pub fn only_option(&self) -> Option<usize> {
        let Self::Picks(picks) = self else { return None };
        let [Pick { options, text: None }] = &picks[..] else { return None };
        options.first().copied().filter(|_| options.len() == 1)
    }
}

/// As a person could have typed it.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |pick: &Pick| {
            let numbers = pick.options.iter().map(|place| place.saturating_add(1).to_string());
            numbers.chain(pick.text.clone()).collect::<Vec<_>>().join(",")
        };
        match self {
            Self::Allow => f.write_str("allow"),
            Self::Deny | Self::DenyBecause(_) => f.write_str("deny"),
            Self::Text(text) => f.write_str(text),
            Self::Picks(picks) => f.write_str(&picks.iter().map(line).collect::<Vec<_>>().join("\n")),
        }
    }
}

impl Ask {
    /// The answer as a driver takes it, which is never `Text`, or why it doesn't fit this request.
    pub fn resolve(&self, answer: &Answer) -> Result<Answer, String> {
        let (questions, is_question) = (self.questions(), self.need == Need::Question);
        let count = questions.len();
        let picks: Vec<Result<Pick, String>> = match answer {
            _ if !self.answerable => return Err("only a person who is attached can answer this".to_owned()),
            Answer::Allow if is_question => {
                return Err("it asks a question; answer with an option or your own text".to_owned());
            }
            Answer::DenyBecause(_) if !self.takes_reason => return Ok(Answer::Deny),
            Answer::Allow | Answer::Deny | Answer::DenyBecause(_) => return Ok(answer.clone()),
            _ if count == 0 => return Err("it asks for a permission; answer allow or deny".to_owned()),
            Answer::Text(words) if count == 1 => vec![questions[0].read(words)],
            Answer::Text(words) if words.lines().count() == count => {
                questions.iter().zip(words.lines()).map(|(question, line)| question.read(line)).collect()
            }
            Answer::Picks(picks) if picks.len() == count => picks.iter().cloned().map(Ok).collect(),
            Answer::Text(_) => return Err(format!("it asks {count} questions; give one line for each")),
            Answer::Picks(picks) => {
                return Err(format!(
                    "each question needs an answer; it has {count}, and got {}",
                    picks.len()
                ));
            }
        };
        let checked = questions.iter().zip(picks).zip(1..).map(|((question, pick), number)| {
            pick.and_then(|pick| question.check(&pick).map(|()| pick)).map_err(|why| match count {
                1 if self.need == Need::Permission => format!("{why}; it also takes allow and deny"),
                1 => why,
                _ => format!("for question {number}, {why}"),
            })
        });
        checked.collect::<Result<_, _>>().map(Answer::Picks)
    }

    /// What a resolved answer tells the agent, with each option by its number and its whole label.
    pub fn describe(&self, answer: &Answer) -> String {
        let Answer::Picks(picks) = answer else { return answer.to_string() };
        let questions = self.questions();
        let described = questions.iter().zip(picks).zip(1..).map(|((question, pick), number)| {
            let options = question.options.iter().enumerate().filter(|(at, _)| pick.options.contains(at));
            let options = options.map(|(place, choice)| format!("option {} {:?}", place + 1, choice.label));
            let parts: Vec<String> =
                options.chain(pick.text.iter().map(|text| format!("own text {}", quoted(text)))).collect();
            let whole = if parts.is_empty() { "nothing".to_owned() } else { parts.join(", ") };
            if picks.len() > 1 { format!("to question {number}, {whole}") } else { whole }
        });
        described.collect::<Vec<_>>().join("; ")
    }
}

impl Question {
    fn read(&self, words: &str) -> Result<Pick, String> {
        let trimmed = words.trim();
        if let Some(text) = trimmed.strip_prefix(AS_TEXT) {
            return Ok(Pick::own(text.trim_start()));
        }
        if let Some(numbers) = trimmed.strip_prefix(AS_OPTIONS) {
            let options = items(numbers).map(place_of_number).collect::<Option<_>>();
            let options = options.ok_or_else(|| format!("only options' numbers can follow {AS_OPTIONS}"))?;
            return Ok(Pick { options, text: None });
        }
        let whole = self.named(trimmed);
        let list = self.read_list(trimmed);
        match (&whole[..], list) {
            ([], None) if self.optional && ["", SKIP].contains(&trimmed) => Ok(Pick::default()),
            ([], None) if self.looks_like_a_number_of_an_option(trimmed) => {
                Err(self.unclear(trimmed, "is no option's number"))
            }
            ([], None) => Ok(Pick::own(words)),
            ([], Some(Some(options))) => Ok(Pick { options, text: None }),
            ([], Some(None)) => Err(self.unclear(trimmed, "is only in part a list of options")),
            ([place], None | Some(None)) => Ok(Pick::option(*place)),
            ([_], Some(Some(_))) => Err(self.unclear(trimmed, "could be one option or a list of them")),
            (places, _) => {
                let numbers: Vec<String> = places.iter().map(|place| (place + 1).to_string()).collect();
                Err(self.unclear(trimmed, &format!("could be option {}", numbers.join(" or "))))
            }
        }
    }

    /// `None` if the words are no list of options, and `Some(None)` if some of its items aren't one option each.
    fn read_list(&self, words: &str) -> Option<Option<BTreeSet<usize>>> {
        let named: Vec<Vec<usize>> = items(words).map(|item| self.named(item)).collect();
        let is_list = match self.multiple {
            true => named.iter().any(|places| !places.is_empty()),
            // Here a comma is more likely part of a sentence.
            false => items(words).all(|item| self.looks_like_a_number_of_an_option(item)),
        };
        let only = |places: &Vec<usize>| places.first().copied().filter(|_| places.len() == 1);
        (named.len() > 1 && is_list).then(|| named.iter().map(only).collect())
    }

    /// The options that these words name, by label or by number.
    fn named(&self, words: &str) -> Vec<usize> {
        // As it is listed, a number has a dot, and then the label.
        let (number, label) = words.split_once(['.', ')']).unwrap_or((words, ""));
        let fits = |place: &usize| {
            label.is_empty() || (label.starts_with(' ') && self.labelled(label.trim()).contains(place))
        };
        let by_number = place_of_number(number.trim_start_matches('#'));
        let by_number = by_number.filter(|&place| place < self.options.len()).filter(fits);
        BTreeSet::from_iter(self.labelled(words).into_iter().chain(by_number)).into_iter().collect()
    }

    fn labelled(&self, words: &str) -> Vec<usize> {
        let places = |fits: &dyn Fn(&str) -> bool| {
            Vec::from_iter((0..self.options.len()).filter(|&place| fits(self.options[place].label.trim())))
        };
        let (exact, lowercase) = (places(&|label| label == words), words.to_lowercase());
        if exact.is_empty() { places(&|label| label.to_lowercase() == lowercase) } else { exact }
    }

    /// A slip like 4 for 3 does. A port or a year doesn't.
    fn looks_like_a_number_of_an_option(&self, words: &str) -> bool {
        !self.options.is_empty()
            && (1..=self.options.len().to_string().len()).contains(&words.len())
            && words.bytes().all(|byte| byte.is_ascii_digit())
    }

    fn unclear(&self, words: &str, why: &str) -> String {
        let own = (self.own != Own::Nothing).then(|| format!(", or {AS_TEXT}WORDS for your own text"));
        format!("{} {why}; answer {AS_OPTIONS}NUMBER for an option{}", quoted(words), own.unwrap_or_default())
    }

    fn check(&self, Pick { options, text }: &Pick) -> Result<(), String> {
        let count = options.len() + usize::from(text.is_some());
        if let Some(place) = options.last().filter(|&&place| place >= self.options.len()) {
            return Err(format!("there is no option {}", place.saturating_add(1)));
        }
        let measure = match (text.as_deref().map(str::trim), self.own) {
            _ if count == 0 && self.optional => return Ok(()),
            _ if count == 0 => return Err("an answer is needed".to_owned()),
            _ if count > 1 && !self.multiple => return Err("only one answer can be given".to_owned()),
            (Some(""), _) => return Err("the text is empty".to_owned()),
            (Some(_), Own::Nothing) => {
                return Err(format!("answer with one of its options: {}", self.listed()));
            }
            _ if self.multiple => Some((count as f64, "the count of options")),
            (None, _) => None,
            (Some(_), Own::Text) => {
                text.as_ref().map(|text| (text.chars().count() as f64, "the text's length"))
            }
            (Some(text), Own::Integer) => {
                let number =
                    text.parse::<i64>().map_err(|_| format!("{} is no whole number", quoted(text)))?;
                Some((number as f64, "the number"))
            }
            (Some(text), Own::Number) => {
                let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
                Some((number.ok_or_else(|| format!("{} is no number", quoted(text)))?, "the number"))
            }
        };
        match (measure, self.least, self.most) {
            (Some((size, what)), Some(least), _) if size < least => {
                Err(format!("{what} must be at least {least}"))
            }
            (Some((size, what)), _, Some(most)) if size > most => {
                Err(format!("{what} must be at most {most}"))
            }
            _ => Ok(()),
        }
    }

    fn listed(&self) -> String {
        let options =
            self.options.iter().zip(1..).map(|(it, number)| format!("{number}. {}", quoted(&it.label)));
        options.collect::<Vec<_>>().join(", ")
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    let is_numbers = list.chars().all(|letter| letter.is_ascii_digit() || letter == ',' || letter == ' ');
    let items = list.split(move |letter| letter == ',' || (is_numbers && letter == ' '));
    items.map(str::trim).filter(|item| !item.is_empty())
}

/// Only plain digits count, so "+1" and "01" are text.
fn place_of_number(words: &str) -> Option<usize> {
    words.parse::<usize>().ok().filter(|number| number.to_string() == words)?.checked_sub(1)
}

fn quoted(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(LONGEST_QUOTE)) {
        (whole, "") => format!("{whole:?}"),
        (start, rest) => format!("{start:?} and {} more bytes", rest.len()),
    }
}
