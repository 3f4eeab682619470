//! What a row of the matrix can say, and the plain row of each agent that others differ from.

use crate::conformance::Scenario;
use crate::conformance::vendors::{self, Vendor};
use crate::support::Dog;

type Pairs = &'static [(&'static str, &'static str)];

/// In every text but `about`, `{home}`, `{work}` and `{model}` stand for the home folder, the working directory and
/// the mock model's URL, and `{real}` for the agent's own program.
pub struct Row {
    /// What differs, for the table.
    pub about: &'static str,
    pub cli: Cli,
    pub release: Release,
    /// Files under the home folder. JSON is merged into the JSON that is there.
    pub home: Pairs,
    /// The same under the working directory.
    pub work: Pairs,
    /// The same under a private `/etc`.
    pub etc: Pairs,
    /// The user's variables. An empty one is unset.
    pub env: Pairs,
    /// Flags of `run`.
    pub flags: &'static [&'static str],
    /// The agent's own arguments.
    pub args: &'static [&'static str],
    /// A shell script with the agent's name, first on `PATH`.
    pub wrapper: Option<&'static str>,
    /// For what the other fields can't say. It runs after them, and before the launch.
    pub prepare: fn(&Dog),
    /// Runs after the last step, to show that the set-up was in force.
    pub verify: fn(&Dog),
    pub expect: Expect,
    /// Scenarios of the conformance suite that only `scripts/compat` has time for, each in a sandbox of its own.
    pub suite: &'static [Scenario],
}

pub struct Cli {
    /// For the table, with the mode if it has several.
    pub title: &'static str,
    pub program: &'static str,
    pub package: &'static str,
    pub vendor: Vendor,
}

pub enum Release {
    Pinned,
    /// Pinned too, but `scripts/install-test-tools` puts it in this folder.
    Apart(&'static str),
    /// `scripts/compat` installs it. For a `ci` row, `scripts/install-test-tools` has to.
    Older(&'static str),
    /// Whichever npm names when `scripts/compat` runs.
    Newest,
}

pub enum Expect {
    Pass,
    /// At launch, with these words among the cause.
    Refusal(&'static str),
}

impl Row {
    pub const fn plain(title: &'static str, package: &'static str, vendor: Vendor) -> Self {
        Self {
            about: "",
            cli: Cli { title, program: vendor.agent, package, vendor },
            release: Release::Pinned,
            home: &[],
            work: &[],
            etc: &[],
            env: &[],
            flags: &[],
            args: &[],
            wrapper: None,
            prepare: |_| {},
            verify: |_| {},
            expect: Expect::Pass,
            suite: &[],
        }
    }

    /// The folder of its release, unless that is among the pinned agents.
    pub fn folder(&self) -> Option<String> {
        match self.release {
            Release::Pinned => None,
            Release::Apart(folder) => Some(folder.to_owned()),
            Release::Older(version) => Some(format!("{}-{}", self.cli.program, version.replace('.', "-"))),
            Release::Newest => Some(format!("{}-newest", self.cli.program)),
        }
    }
}

pub const OLDER: &str = "An older release";
pub const PINNED: &str = "The pinned release";
pub const NEWEST: &str = "The newest release";

const CLAUDE_CODE: &str = "@anthropic-ai/claude-code";

// Without the conformance suite's flags, which log Claude Code in.
pub const CLAUDE: Row =
    Row::plain("Claude Code, terminal", CLAUDE_CODE, Vendor { flags: &[], ..vendors::CLAUDE_IN_A_TERMINAL });
pub const CLAUDE_HEADLESS: Row = Row::plain(
    "Claude Code, headless",
    CLAUDE_CODE,
    Vendor { flags: &["--headless"], ..vendors::CLAUDE_HEADLESS },
);
pub const CODEX: Row = Row::plain("Codex", "@openai/codex", vendors::CODEX);
pub const OPENCODE: Row = Row::plain("OpenCode", "opencode-ai", vendors::OPENCODE);
pub const OPENCODE_2: Row = Row::plain("OpenCode", "@opencode/cli", vendors::OPENCODE);
pub const GEMINI: Row = Row::plain("Gemini CLI", "@google/gemini-cli", vendors::GEMINI);
