//! `guardsh hook`.

use std::time::Duration;

use crate::agents::{Kind, hook};

#[derive(clap::Args)]
#[command(after_help = "The call is read from standard input, as JSON.")]
pub struct Args {
    /// The agent whose protocol is spoken
    agent: Kind,
    /// How long the agent waits for this hook, if not as long as it does by default
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let patience = args.timeout.map(|seconds| Duration::from_secs(seconds.into()));
    Ok(hook::answer(args.agent, patience))
}
