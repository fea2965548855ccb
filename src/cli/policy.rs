//! `guardsh policy`: checking, showing and changing the rules.

mod allow;
mod cases;
mod check;
mod history;
mod replay;
mod show;
mod tools;

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueHint;

use crate::audit::Record;
use crate::cli::FAILURE;
use crate::host::{self, Folders, RulesFiles, Session};
use crate::in_force::with_file;
use crate::judge::judge;
use crate::model::{Situation, Verdict};
use crate::rules::{Layer, Rules};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Validate the rules, and run their examples and your cases; exit with 1 on a fault
    Check(check::Args),
    /// Print what is in force, and where it comes from
    Show(show::Args),
    /// Turn a needless refusal into a narrow rule
    Allow(allow::Args),
    /// Print what a role may use, for a system prompt
    Tools(tools::Args),
    /// Judge the logged commands under a candidate, and list what would change
    Replay(Box<replay::Args>),
    /// List the versions that have been in force
    History(history::ListArgs),
    /// Put an earlier version's file back
    Rollback(history::RollbackArgs),
}

pub fn run(args: Args) -> Result<u8> {
    let done = match args.action {
        Action::Check(args) => check::run(&args),
        Action::Show(args) => show::run(&args),
        Action::Allow(args) => allow::run(&args),
        Action::Tools(args) => tools::run(&args),
        Action::Replay(args) => replay::run(&args),
        Action::History(args) => history::list(&args),
        Action::Rollback(args) => history::rollback(&args),
    };
    let is_cut_short = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
    };
    // Quiet, as after `| head`, but never a success: a check may have been about to fail.
    done.or_else(|error| if is_cut_short(&error) { Ok(FAILURE) } else { Err(error) })
}

/// Whose view of the rules is wanted.
#[derive(clap::Args, Default)]
struct Viewpoint {
    /// Work as if in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    cwd: Option<PathBuf>,
    /// Use this profile
    #[arg(long)]
    profile: Option<String>,
    /// Give the agent this role
    #[arg(long)]
    role: Option<String>,
}

impl Viewpoint {
    /// A session that writes nothing, and its folder.
    fn session(&self) -> Result<(Session, PathBuf)> {
        let cwd = match &self.cwd {
            Some(folder) => (folder.join(".").canonicalize())
                .with_context(|| format!("cannot use --cwd {}", host::shown(folder)))?,
            None => host::current_directory()?,
        };
        let mut session = Session::dry_run(&cwd)?;
        session.profile = self.profile.clone().or(session.profile.take());
        session.role = self.role.clone().or(session.role.take());
        Ok((session, cwd))
    }
}

/// Files to try in place of those on disk.
#[derive(clap::Args)]
struct Candidates {
    /// A file to use in place of the operator's
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    operator: Option<PathBuf>,
    /// A file to use in place of the system's
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    system: Option<PathBuf>,
    /// A file to use in place of the project's
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    project: Option<PathBuf>,
}

impl Candidates {
    fn read(&self) -> Result<RulesFiles> {
        let mut files = RulesFiles::default();
        let Self { system, operator, project } = self;
        for (layer, path) in
            [(Layer::System, system), (Layer::Operator, operator), (Layer::Project, project)]
        {
            if let Some(path) = path {
                files = with_file(layer, (path.clone(), Folders::read_rules_file(path)?), files);
            }
        }
        Ok(files)
    }
}

/// `files`, with each that `candidates` has in its place.
fn overlay(candidates: &RulesFiles, files: RulesFiles) -> RulesFiles {
    let RulesFiles { system, operator, project } = candidates.clone();
    RulesFiles {
        system: system.or(files.system),
        operator: operator.or(files.operator),
        project: project.or(files.project),
    }
}

/// Judges a logged request in its own circumstances, on the machine as it is now.
fn judge_again(record: &Record, rules: &Rules, session: &mut Session) -> Verdict {
    session.workspace.clone_from(&record.workspace);
    let world = session.machine();
    let at = Situation {
        profile: record.profile.clone(),
        role: record.role.clone(),
        tainted_by: record.tainted_by.clone(),
        gated: record.layers.iter().any(|layer| layer == "gate")
            && record.via != crate::audit::Via::Gate,
        ..session.situation(&world, &record.cwd)
    };
    judge(&record.to_request(), rules, &at, &world)
}

/// Such as `1 rule` and `2 rules`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
