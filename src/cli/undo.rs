//! `guardsh undo`.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use bytesize::ByteSize;
use clap::ValueHint;
use jiff::tz::TimeZone;

use super::display::{Output, local_zone};
use crate::cli::SUCCESS;
use crate::host::{self, Machine, Session};
use crate::in_force::without_project;
use crate::keep::undo::{self, Plan, Step};
use crate::keep::{self, Loss};
use crate::model::{paths, text};

/// How many paths a line of the list names.
const NAMED: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// The command's reference, as `--list` and the log show it, or a path [default: last]
    #[arg(value_name = "REF")]
    reference: Option<OsString>,
    /// Restore only these files and folders
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Show what would be restored, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// List what is kept for this workspace, newest first
    #[arg(short, long, conflicts_with_all = ["reference", "dry_run"])]
    list: bool,
    /// List what is kept for every workspace
    #[arg(short, long, requires = "list")]
    all: bool,
    /// List as JSON, one object a line
    #[arg(long, requires = "list")]
    json: bool,
}

pub fn run(args: Args) -> Result<u8> {
    let cwd = host::current_directory()?;
    let session = Session::dry_run(&cwd)?;
    let out = &mut Output;
    if args.list {
        list(&args, &session, &cwd, out)?;
        return Ok(SUCCESS);
    }
    let Some(plan) = plan(&args, &session, &cwd)? else {
        let workspace = host::shown(&session.workspace);
        bail!("nothing to undo in {workspace}: `guardsh undo --list --all` shows what is kept");
    };
    writeln!(out, "{}", heading(&plan.loss, &local_zone()))?;
    for Step { verb, path, detail } in plan.steps() {
        let path = path.map_or_default(|path| format!("{} ", relative(&path, &cwd)));
        writeln!(out, "  {verb:7} {}", format!("{path}{detail}").trim_end())?;
    }
    let mut failures = plan.problems.clone();
    if plan.is_empty() && failures.is_empty() {
        writeln!(out, "Nothing to restore: it is all in place, or has been built on since.")?;
    } else if !plan.is_empty() && !args.dry_run {
        let outcome = plan.apply(&session, &without_project(&session.folders)?.settings.keep)?;
        let kept = if outcome.replaced { "What this replaced is kept. " } else { "" };
        if let Some(reference) = outcome.reference {
            writeln!(out, "{kept}To reverse it: guardsh undo {reference}")?;
        }
        failures = outcome.failures;
    }
    if !failures.is_empty() {
        bail!("could not restore:\n  {}", failures.join("\n  "));
    }
    Ok(SUCCESS)
}

fn plan(args: &Args, session: &Session, cwd: &Path) -> Result<Option<Plan>> {
    let absolute = |path: &Path| paths::resolve_parent(&Machine::default(), &cwd.join(path));
    let mut only: Vec<PathBuf> = args.paths.iter().map(|path| absolute(path)).collect();
    let Some(first) = args.reference.as_ref().filter(|first| *first != "last") else {
        return Plan::for_last(session, &only);
    };
    // A kept path comes before the start of a reference, which `db` or `1` could also be.
    let (reference, path) = (first.to_string_lossy(), absolute(first.as_ref()));
    if keep::is_kept(&session.folders, &reference) || !undo::can_restore(session, &path)? {
        return Plan::for_reference(session, &reference, &only).map(Some);
    }
    only.push(path);
    Plan::for_last(session, &only)
}

fn list(args: &Args, session: &Session, cwd: &Path, out: &mut impl Write) -> Result<()> {
    let mut losses = keep::losses(&session.folders)?;
    losses.retain(|loss| args.all || undo::belongs_to(loss, session));
    if losses.is_empty() && !args.json {
        let workspace = format!(" for {}", host::shown(&session.workspace));
        writeln!(out, "Nothing is kept{}.", if args.all { "" } else { &workspace })?;
    }
    let zone = local_zone();
    for loss in &losses {
        if args.json {
            writeln!(out, "{}", json(loss))?;
        } else {
            writeln!(out, "{}\n  {}", heading(loss, &zone), summary(loss, cwd))?;
        }
    }
    Ok(())
}

fn heading(loss: &Loss, zone: &TimeZone) -> String {
    let time = zone.to_datetime(loss.header.time);
    let (reference, command) = (&loss.header.reference, &loss.header.command);
    let line = format!("{reference}  {}  {command}", time.strftime("%Y-%m-%d %H:%M:%S"));
    text::visible(line.as_bytes())
}

fn summary(loss: &Loss, cwd: &Path) -> String {
    let paths = loss.paths();
    let mut names: Vec<String> = paths.iter().take(NAMED).map(|path| relative(path, cwd)).collect();
    names.extend((paths.len() > NAMED).then(|| format!("{} more", paths.len() - NAMED)));
    names.extend(loss.git().iter().map(|name| text::visible(name.as_bytes())));
    if names.is_empty() {
        return "nothing was replaced".into();
    }
    format!("{} ({})", names.join(", "), ByteSize(loss.size()))
}

fn json(loss: &Loss) -> serde_json::Value {
    let paths: Vec<_> = loss.paths().into_iter().map(Path::to_string_lossy).collect();
    serde_json::json!({
        "ref": loss.header.reference,
        "time": loss.header.time,
        "command": loss.header.command,
        "workspace": loss.header.workspace.0.to_string_lossy(),
        "paths": paths,
        "git": loss.git(),
        "bytes": loss.size(),
    })
}

fn relative(path: &Path, cwd: &Path) -> String {
    let beneath = path.strip_prefix(cwd).ok().filter(|rest| !rest.is_empty());
    host::shown(beneath.unwrap_or(path))
}
