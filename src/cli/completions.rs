//! `guardsh completions`.

use std::io::Write;

use clap_complete::Shell;

use crate::cli::SUCCESS;
use crate::cli::display::Output;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::command(), super::NAME, &mut script);
    Output.write_all(&script)?;
    Ok(SUCCESS)
}
