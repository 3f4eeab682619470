//! The JSON that GitHub and Gitea have in common, with each one's own fields optional.

use dogwatch_core::{Check, Outcome};
use dogwatch_git::Location;
use jiff::Timestamp;
use serde::Deserialize;

#[derive(Clone, Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    pub html_url: String,
    pub state: String,
    pub pull_request: Option<serde_json::Value>,
}

/// An issue as the lists have it.
#[derive(Clone, Deserialize)]
pub struct ListedIssue {
    pub number: u64,
    #[serde(flatten)]
    pub issue: Issue,
    #[serde(flatten)]
    pub by: Byline,
    pub labels: Option<Vec<Label>>,
    pub updated_at: Option<Timestamp>,
    /// Only GitHub has it.
    pub issue_dependencies_summary: Option<DependencyCounts>,
}

#[derive(Clone, Deserialize)]
pub struct DependencyCounts {
    pub total_blocked_by: u64,
}

#[derive(Clone, Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Clone, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub html_url: String,
    pub state: String,
    #[serde(default)]
    pub draft: bool,
    pub mergeable: Option<bool>,
    pub mergeable_state: Option<String>,
    pub created_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    pub merged_at: Option<Timestamp>,
    pub head: Side,
    pub base: Side,
}

#[derive(Clone, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    /// On Gitea, this keeps the name of a branch that has been deleted.
    pub label: Option<String>,
    pub sha: String,
    pub repo: Option<Repo>,
}

#[derive(Clone, Deserialize)]
pub struct Repo {
    pub id: i64,
    pub owner: User,
}

#[derive(Clone, Deserialize)]
pub struct User {
    pub login: String,
    /// On GitHub: `User`, `Organization` or `Bot`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// Who wrote a review or a comment. A deleted account leaves no user.
#[derive(Clone, Deserialize)]
pub struct Byline {
    pub user: Option<User>,
    pub author_association: Option<String>,
    /// Gitea's word that a review counts.
    #[serde(default)]
    pub official: bool,
}

#[derive(Clone, Deserialize)]
pub struct Review {
    pub id: u64,
    #[serde(flatten)]
    pub by: Byline,
    pub state: String,
    pub body: Option<String>,
    pub submitted_at: Option<Timestamp>,
    #[serde(default)]
    pub dismissed: bool,
    #[serde(default)]
    pub comments_count: u64,
}

#[derive(Clone, Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(flatten)]
    pub by: Byline,
    pub body: Option<String>,
    pub created_at: Timestamp,
    pub pull_request_review_id: Option<u64>,
    pub path: Option<String>,
    pub line: Option<u64>,
}

#[derive(Clone, Deserialize)]
pub struct Statuses {
    statuses: Option<Vec<Status>>,
}

#[derive(Clone, Deserialize)]
struct Status {
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Permission {
    pub permission: String,
}

/// Whether it can be shown and stored outside any quotation.
pub fn is_link(url: &str) -> bool {
    const LONGEST: usize = 2048;
    ["https://", "http://"].iter().any(|scheme| url.starts_with(scheme))
        && url.len() <= LONGEST
        && url.bytes().all(|byte| byte.is_ascii_graphic())
}

pub fn is_commit(text: &str) -> bool {
    text.len() <= 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Issue {
    pub fn is_closed(&self) -> bool {
        self.state == "closed"
    }
}

impl Label {
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

impl Pull {
    /// Whether it proposes that branch of `head`, given that it is one of `base`'s.
    pub fn is_for(&self, base: &Location, head: &Location, branch: &str) -> bool {
        let (from, into) = (self.head.repo.as_ref(), self.base.repo.as_ref());
        // By id where it can be, since a remote may still have a repository's old name.
        let is_from_head = match base == head {
            true => from.zip(into).is_some_and(|(from, into)| from.id == into.id),
            false => from.is_some_and(|from| from.owner.login.eq_ignore_ascii_case(&head.owner)),
        };
        is_from_head && (self.head.branch == branch || self.head.label.as_deref() == Some(branch))
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }
}

impl Byline {
    pub fn login(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.login)
    }
}

impl Statuses {
    pub fn into_checks(self) -> Vec<Check> {
        let check = |status: Status| Check {
            name: status.context,
            outcome: match status.state.as_str() {
                "success" | "skipped" => Outcome::Passed,
                "failure" | "error" => Outcome::Failed,
                "pending" => Outcome::Pending,
                _ => Outcome::Void,
            },
            summary: status.description.unwrap_or_default(),
            url: status.target_url.unwrap_or_default(),
            log: None,
        };
        self.statuses.into_iter().flatten().map(check).collect()
    }
}

/// Whoever gave an issue its label.
pub struct Labeller {
    pub user: User,
    /// When they last did anything to the issue, and so saw its text.
    pub seen_at: Option<Timestamp>,
}

impl Labeller {
    pub fn among<'a>(user: User, acts: impl Iterator<Item = (&'a User, Timestamp)>) -> Self {
        Self { seen_at: acts.filter(|(by, _)| by.login == user.login).map(|(_, at)| at).max(), user }
    }
}
