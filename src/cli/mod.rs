//! The command line: a shell, unless the first argument names a subcommand.

pub mod approvals;
pub mod check;
mod completions;
mod display;
mod doctor;
mod hook;
mod invocation;
pub mod log;
mod policy;
mod run;
mod setup;
mod shell;
pub mod undo;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, ValueHint};

use crate::agents::run::direct;
use crate::launch;
use crate::model::status::{FAILED, REFUSED};

const NAME: &str = "guardsh";
const SUCCESS: u8 = 0;
/// The subcommand worked, and its answer is no.
const FAILURE: u8 = 1;

/// A table, where clap's derive would build every subcommand in order to run one.
struct Subcommand {
    name: &'static str,
    about: &'static str,
    caller: Caller,
    arguments: fn(Command) -> Command,
    run: fn(&ArgMatches) -> anyhow::Result<u8>,
}

#[derive(PartialEq)]
enum Caller {
    /// Refused beneath a guarded command, since it loosens something or shows a reason.
    Operator,
    Anyone,
}

macro_rules! subcommand {
    ($name:literal, $caller:ident, $args:ty, $run:path, $about:literal) => {
        Subcommand {
            name: $name,
            about: $about,
            caller: Caller::$caller,
            arguments: <$args as clap::Args>::augment_args,
            run: |matches| $run(<$args>::from_arg_matches(matches)?),
        }
    };
}

#[rustfmt::skip]
const SUBCOMMANDS: &[Subcommand] = &[
    subcommand!("check", Operator, check::Args, check::run, "Judge a command without running it"),
    subcommand!("run", Operator, run::Args, run::run, "Guard an agent, however it starts its shells"),
    subcommand!("undo", Operator, undo::Args, undo::run, "Bring back what a command removed"),
    subcommand!("watch", Operator, approvals::WatchArgs, approvals::watch, "Show decisions as they happen, and answer requests"),
    subcommand!("approve", Operator, approvals::ApproveArgs, approvals::approve, "Approve a request, or let its next try through once"),
    subcommand!("reject", Operator, approvals::RejectArgs, approvals::reject, "Refuse a request, with a note if you like"),
    subcommand!("clear", Operator, approvals::ClearArgs, approvals::clear, "Lift a run's taint or its tripped rate rule"),
    subcommand!("log", Operator, log::Args, log::run, "Read, verify and sum up the audit trail"),
    subcommand!("policy", Operator, policy::Args, policy::run, "Check, show and change the rules"),
    subcommand!("setup", Operator, setup::Args, setup::run, "Edit an agent's settings so that it calls guardsh"),
    subcommand!("hook", Anyone, hook::Args, hook::run, "Judge one tool call, for an agent that asks"),
    subcommand!("doctor", Operator, doctor::Args, doctor::run, "Say which layers are in force and which agents are guarded"),
    subcommand!("completions", Anyone, completions::Args, completions::run, "Print a completion script"),
];

impl Subcommand {
    fn command(&self) -> Command {
        (self.arguments)(Command::new(self.name)).about(self.about)
    }

    fn main(&self, arguments: &[OsString]) -> anyhow::Result<u8> {
        if self.caller == Caller::Operator && launch::beneath_guard() {
            report(&format!("`{NAME} {}` is for the operator. Tell the user.", self.name));
            return Ok(REFUSED);
        }
        let command = self.command().bin_name(format!("{NAME} {}", self.name));
        (self.run)(&command.get_matches_from(arguments))
    }
}

/// The whole interface, for help, the man pages and the completions. The shell's own arguments
/// follow bash's rules and not clap's, so here they are only described.
pub fn command() -> Command {
    let flag =
        |name, short, help| Arg::new(name).short(short).action(ArgAction::SetTrue).help(help);
    Command::new(NAME)
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(
            "A command firewall that stands in for /bin/sh for AI agents.\n\n\
             It judges each command, asks the operator where something would be lost, records the \
             decision and has the real shell run it. It takes all of bash's options. Under a name \
             such as sh, bash or guardsh-bash it is that shell and has no subcommands.",
        )
        .after_help(
            "As a shell, the exit status is the command's own; 126 if it was refused; 2 for a \
             syntax error or an error of guardsh's.",
        )
        .override_usage(
            "guardsh [OPTIONS] -c COMMAND [NAME [ARG]...]\n       \
             guardsh [OPTIONS] [FILE [ARG]...]\n       \
             guardsh SUBCOMMAND ...",
        )
        .arg(flag("command", 'c', "Run the first operand as a command"))
        .arg(flag("interactive", 'i', "Be an interactive shell"))
        .arg(flag("login", 'l', "Be a login shell").long("login"))
        .arg(flag("stdin", 's', "Read commands from standard input"))
        .arg(Arg::new("option").short('o').value_name("OPTION").help("Set one of bash's options"))
        .arg(Arg::new("FILE").value_hint(ValueHint::FilePath).help("A script to run"))
        .args_conflicts_with_subcommands(true)
        .subcommand_value_name("SUBCOMMAND")
        .subcommands(SUBCOMMANDS.iter().map(Subcommand::command))
}

/// Runs the program and returns its exit status.
pub fn main(arguments: &[OsString]) -> u8 {
    dispatch(arguments).unwrap_or_else(|error| {
        report(&format!("{error:#}"));
        FAILED
    })
}

fn dispatch(arguments: &[OsString]) -> anyhow::Result<u8> {
    if let Some(status) = launch::stand_in() {
        return status;
    }
    if let Some(program) = direct::program() {
        return direct::run(program, arguments);
    }
    if let [name, rest @ ..] = arguments
        && let Some(first) = rest.first().and_then(|first| first.to_str())
        && shell_name(name.as_bytes()).is_none()
    {
        if let Some(subcommand) = SUBCOMMANDS.iter().find(|known| known.name == first) {
            return subcommand.main(rest);
        }
        if matches!(first, "help" | "--help" | "--version" | "-V") || rest == ["-h"] {
            command().get_matches_from(arguments);
        }
    }
    // An agent may start its hooks with the shell that guardsh stands in for.
    if let [_, flag, text] = arguments
        && flag == "-c"
        && let Some(words) = crate::agents::hook::arguments_in(text.as_bytes())
    {
        return dispatch(&[&[NAME.into()], words.as_slice()].concat());
    }
    shell::run(arguments)
}

/// The shell that `argv[0]` names, if it is `sh`, `-bash`, `guardsh-bash` or the like.
fn shell_name(name: &[u8]) -> Option<&[u8]> {
    let last = name.rsplit(|byte| b"/-".contains(byte)).next();
    last.filter(|last| matches!(*last, b"sh" | b"bash" | b"dash" | b"zsh"))
}

pub(crate) fn report(message: &str) {
    // With stderr gone there is nowhere left to complain.
    let _ = std::io::stderr().write_all(format!("{NAME}: {message}\n").as_bytes());
}
