//! The commands about the daemon, its service and its config. Their comments are the help text.

use clap::Subcommand;

use super::Format;
use super::web::ServiceOptions;

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Start the daemon in the background, unless it is running
    Start,
    /// Stop the daemon. Agents keep running, unsupervised
    Stop,
    /// Replace the daemon with this version, even if this one is older
    Restart,
    /// Replace it if it is older, as any command does
    #[command(hide = true)]
    Replace,
    /// Run the daemon in the foreground
    Run {
        #[arg(long, hide = true)]
        detached: bool,
        #[arg(long, hide = true, requires = "detached")]
        orphan: bool,
        #[arg(long, hide = true, conflicts_with = "detached")]
        service: bool,
    },
    /// Say whether the daemon is running, and exit with 1 if not
    Status(Format),
}

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Install and start the service. It takes over from a running daemon, and ends no agent
    Install {
        #[command(flatten)]
        dashboard: ServiceOptions,
        /// Print the file and the commands, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Say whether the services are installed and running
    ///
    /// It exits with 1 if the daemon's service is not installed, or if one that is installed doesn't run.
    Status(Format),
    /// Remove the service, and the dashboard's too. Agents keep running
    Uninstall {
        /// Remove only the dashboard's service
        #[arg(long)]
        web: bool,
        /// Print what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Say whether config.toml is valid
    Check,
    /// Print the settings, defaults included
    Show,
    /// Print the JSON schema of config.toml
    Schema,
}

#[derive(Subcommand)]
pub enum NotifyCommand {
    /// Send a test through each notifier, and say how it went
    Test {
        /// This process has the daemon's environment already.
        #[arg(long, hide = true)]
        as_daemon: bool,
    },
}
