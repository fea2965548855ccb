//! `guardsh run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::ValueHint;

use super::invocation::Invocation;
use crate::agents::{Kind, run};
use crate::host::Choices;

#[derive(clap::Args)]
#[command(after_help = "The exit status is the agent's own.")]
pub struct Args {
    /// Where the agent may work [default: this git repository, or else this folder]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    workspace: Option<PathBuf>,
    /// Use this profile
    #[arg(long)]
    profile: Option<String>,
    /// Give the agent this role
    #[arg(long)]
    role: Option<String>,
    /// Name this run in the log
    #[arg(long, value_name = "ID", alias = "trace-id")]
    trace: Option<String>,
    /// Which agent it is, where the program has another name
    #[arg(long)]
    agent: Option<Kind>,
    /// Say nothing at the start and the end, unless a layer is missing
    #[arg(short, long)]
    quiet: bool,
    /// The agent, and its arguments
    #[arg(value_name = "AGENT", required = true, trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let usual = Choices::from_env()?;
    anyhow::ensure!(
        args.trace.as_deref().is_none_or(Choices::is_trace),
        "--trace must be one short line"
    );
    let choices = Choices {
        workspace: args.workspace.or(usual.workspace),
        profile: args.profile.or(usual.profile),
        role: args.role.or(usual.role),
        trace: args.trace.or(usual.trace),
    };
    let shell = shell_for_commands(&args.command).filter(|_| args.agent.is_none());
    run::start(args.command, args.agent, shell, &choices, args.quiet)
}

/// The position of a shell that is given commands and not a script, as in `bash -c TEXT`,
/// `env NAME=VALUE sh -c TEXT` or plain `bash`.
fn shell_for_commands(argv: &[OsString]) -> Option<usize> {
    let is = |word: &OsString, name| Path::new(word).ends_with(name);
    let is_program = |word: &OsString| !is(word, "env") && !word.as_encoded_bytes().contains(&b'=');
    let at = argv.iter().position(is_program)?;
    let (shell, arguments) = argv.get(at..)?.split_first()?;
    let is_shell = ["sh", "dash", "bash", "guardsh"].into_iter().any(|name| is(shell, name));
    let has_no_script =
        |it: Invocation<'_>| it.has_command || it.reads_stdin || it.operands.is_empty();
    (is_shell && Invocation::parse(arguments).is_ok_and(has_no_script)).then_some(at)
}
