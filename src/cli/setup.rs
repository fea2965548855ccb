//! `guardsh setup`.

use std::io::Write;

use anyhow::Result;

use crate::agents::Kind;
use crate::agents::setup::{Goal, Setup};
use crate::cli::SUCCESS;
use crate::cli::display::Output;
use crate::host::{Folders, shown};

#[derive(clap::Args)]
pub struct Args {
    /// The agent whose settings are edited, for this user
    agent: Kind,
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// Take guardsh out of the agent's settings again
    #[arg(long)]
    remove: bool,
}

pub fn run(Args { agent, dry_run, remove }: Args) -> Result<u8> {
    let setup = Setup::new(agent, &Folders::from_env())?;
    let changes = setup.plan(if remove { Goal::Remove } else { Goal::Install })?;
    let mut out = Output;
    for change in &changes {
        let (verb, path) = (change.verb(), shown(&change.path));
        if dry_run {
            writeln!(out, "would {verb} {path}")?;
            change.difference().iter().try_for_each(|line| writeln!(out, "  {line}"))?;
        } else {
            change.apply()?;
            writeln!(out, "{verb}d {path}")?;
        }
    }
    match (remove, changes.is_empty()) {
        (true, true) => writeln!(out, "{agent} was not set up.")?,
        (false, true) => writeln!(out, "{agent} is set up already.")?,
        (false, false) if !dry_run => {
            writeln!(out, "{agent} is set up from its next start; `guardsh doctor` checks it.")?
        }
        _ => {}
    }
    if !remove {
        setup.caveats().iter().try_for_each(|caveat| writeln!(out, "{caveat}"))?;
    }
    Ok(SUCCESS)
}
