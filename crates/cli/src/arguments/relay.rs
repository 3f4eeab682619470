//! The arguments of the hidden command `relay`.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct Relay {
    pub driver: String,
    pub folder: PathBuf,
    pub journal: PathBuf,
    #[arg(long)]
    pub resume: Option<String>,
    #[arg(long, conflicts_with = "resume")]
    pub fork: Option<String>,
    #[arg(long)]
    pub new_model: bool,
    #[arg(long, value_name = "JSON")]
    pub mcp: Option<String>,
    #[arg(last = true)]
    pub command: Vec<String>,
}
