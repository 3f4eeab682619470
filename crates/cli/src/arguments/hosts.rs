//! The commands about other hosts. Their comments are the help text.

use clap::{Args, Subcommand};

use super::{Format, Name};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Hosts {
    #[command(subcommand)]
    pub command: Option<HostsCommand>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum HostsCommand {
    /// Add a machine that has dogwatch and that ssh can reach. Its sessions are then NAME@HOST
    Add {
        #[arg(value_name = "HOST")]
        name: Name,
        /// The destination, such as me@box, ssh://me@box:2222 or a name from ~/.ssh/config
        #[arg(long, value_name = "DEST")]
        ssh: String,
        /// The command that runs dogwatch on that host [default: dogwatch]
        #[arg(long, value_name = "COMMAND")]
        command: Option<String>,
    },
    /// List the hosts
    #[command(alias = "list")]
    Ls(Format),
    /// Forget a host. Its sessions keep running
    #[command(alias = "remove")]
    Rm {
        #[arg(value_name = "HOST")]
        name: Name,
    },
}

#[derive(Args)]
pub struct Place {
    /// Apply to this host only. `localhost` is this machine
    #[arg(long, value_name = "HOST")]
    pub host: Option<Name>,
}

#[derive(Args)]
pub struct Listing {
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

/// What another host runs here through ssh. With no subcommand, it carries the API.
#[derive(Subcommand)]
pub enum Bridge {
    Run { known_as: String },
    Launch { known_as: String },
    Choices,
    Attach { known_as: String, name: String },
    Terminal { session: String, cols: u16, rows: u16 },
}
