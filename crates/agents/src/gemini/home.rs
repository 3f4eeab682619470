//! Gemini's folder: where its chats are, and how it signs in.

use std::fs;
use std::path::{Path, PathBuf};

use dogwatch_core::ConversationId;
use serde::{Deserialize, Serialize};

use crate::common::{account, json};
use crate::records::jsonl;
use crate::{Billing, Setup};

const KEY: &str = "GEMINI_API_KEY";
const CLOUD_KEYS: &[&str] = &["GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT"];
/// A chat file's name ends in this much of its id.
const SHORT_ID: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct Home(PathBuf);

impl Home {
    pub fn of(setup: &Setup) -> Self {
        let home = setup.variable("GEMINI_CLI_HOME").or(setup.variable("HOME")).unwrap_or_default();
        Self(setup.cwd.join(home).join(".gemini"))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// Every project is searched, since the name of a project's folder is Gemini's own choice.
    pub fn chat(&self, conversation: &ConversationId) -> Option<PathBuf> {
        Self::chat_among(entries(&self.0.join("tmp")), conversation)
    }

    /// The same for frequent calls. It first tries the folder that Gemini has listed for the directory.
    pub fn chat_of_project(&self, directory: &Path, conversation: &ConversationId) -> Option<PathBuf> {
        Self::chat_among(self.listed_folder(directory).into_iter(), conversation)
            .or_else(|| self.chat(conversation))
    }

    fn listed_folder(&self, directory: &Path) -> Option<PathBuf> {
        let path = Some(self.0.join("projects.json")).filter(|path| path.is_file())?;
        let list = json::parse(&fs::read(path).ok()?)?;
        Some(self.0.join("tmp").join(list["projects"][directory.to_str()?].as_str()?))
    }

    fn chat_among(projects: impl Iterator<Item = PathBuf>, conversation: &ConversationId) -> Option<PathBuf> {
        let ending = format!("-{}.jsonl", conversation.0.get(..SHORT_ID)?);
        let is_named = |path: &PathBuf| path.to_string_lossy().ends_with(&ending);
        let is_another = |path: &PathBuf| {
            let mut is_another = false;
            let _ = jsonl::read(path, 0, 1, |header| {
                is_another = header.is_some_and(|header| {
                    header["sessionId"].as_str().is_some_and(|id| id != conversation.0)
                });
            });
            is_another
        };
        let chats = projects.flat_map(|project| entries(&project.join("chats")));
        // Names start with a time. A load goes on in the first file, and may make a second for a moment.
        chats
            .filter(is_named)
            .filter(|path| !is_another(path))
            .min_by_key(|path| (path.as_os_str().len(), path.clone()))
    }

    pub fn account(&self, setup: &Setup) -> String {
        match self.key(setup) {
            Some((_, secret)) => account::by_secret(
                "gemini key",
                &format!("{secret} {:?}", setup.variable("GOOGLE_GEMINI_BASE_URL")),
            ),
            None => format!("gemini login in {}", self.0.display()),
        }
    }

    /// The settings choose, so a key never wins by surprise.
    pub fn billing(&self, setup: &Setup) -> Option<Billing> {
        let login = self.0.join("oauth_creds.json");
        let is_logged_in = self.auth_method(setup).as_deref() == Some("oauth-personal") && login.exists();
        let key = self.key(setup).map(|(name, _)| Billing::Key(name.to_owned()));
        key.or(is_logged_in.then(|| Billing::Subscription(login.display().to_string())))
    }

    /// The variable that pays, and its value.
    fn key<'a>(&self, setup: &'a Setup) -> Option<(&'static str, &'a str)> {
        let names = match self.auth_method(setup).as_deref() {
            None | Some("gemini-api-key" | "gateway") => &[KEY],
            Some("vertex-ai") => CLOUD_KEYS,
            Some(_) => &[],
        };
        names.iter().find_map(|&name| Some((name, setup.variable(name)?)))
    }

    /// Found by a pattern, since the settings may hold comments.
    fn auth_method(&self, setup: &Setup) -> Option<String> {
        let chosen =
            regex_lite::Regex::new(r#"(?m)^(?:\s*[^/\s].*?)?\s*"selectedType"\s*:\s*"([^"]+)""#).ok()?;
        [setup.cwd.join(".gemini"), self.0.clone()].iter().find_map(|folder| {
            let path = Some(folder.join("settings.json")).filter(|path| path.is_file())?;
            Some(chosen.captures(&fs::read_to_string(path).ok()?)?[1].to_owned())
        })
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
