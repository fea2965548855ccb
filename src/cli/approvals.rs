//! The operator's side: `guardsh watch`, `approve`, `reject` and `clear`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{getpgrp, tcgetpgrp};

use super::display::{Output, safe};
use super::log::listing::Listing;
use super::log::{POLL, find};
use crate::approval::{self, Answer, Choice, Pending, Watcher};
use crate::audit::{EventKind, Follower, Log, News, Outcome, Reference};
use crate::cli::{FAILURE, SUCCESS};
use crate::host::{Agent, Folders, shown, taint};
use crate::in_force::without_project;
use crate::sys::terminal::{self, Paint};

#[derive(clap::Args)]
pub struct WatchArgs {
    /// Only the run with this trace id
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
    /// Leave out the commands that are allowed
    #[arg(short, long)]
    quiet: bool,
}

#[derive(clap::Args)]
pub struct ApproveArgs {
    /// The reference in the prompt, the log or the agent's refusal
    #[arg(value_name = "REF")]
    reference: Reference,
    /// Approve the same effects for the rest of the agent's run, if the request still waits
    #[arg(long)]
    run: bool,
}

#[derive(clap::Args)]
pub struct RejectArgs {
    /// The reference in the prompt, the log or the agent's refusal
    #[arg(value_name = "REF")]
    reference: Reference,
    /// Words for the agent
    #[arg(short = 'm', long, value_name = "TEXT")]
    note: Option<String>,
}

#[derive(clap::Args)]
pub struct ClearArgs {
    /// The run's trace id, as `guardsh log` shows it
    trace: String,
}

pub fn watch(args: WatchArgs) -> Result<u8> {
    let folders = Folders::from_env();
    let (state, trace) = (folders.state()?, args.trace.as_deref());
    let mut follower = Follower::from_now(state).with_context(|| folders.unwritable())?;
    let mut watcher = Watcher::start(state, trace).with_context(|| folders.unwritable())?;
    let (keyboard, approver) = (keyboard(), approver("watch"));
    let mut listing = Listing::new(false);

    let whom = trace.map_or("every agent".to_owned(), |trace| format!("the run {}", safe(trace)));
    let how = match keyboard {
        Some(_) => "Requests appear here; Ctrl-C stops.",
        None => "Answer requests with `guardsh approve` or `guardsh reject`.",
    };
    writeln!(Output, "{}", Paint::for_stdout().dim(format!("Watching {whom}. {how}")))?;
    loop {
        // In the background, the keys are meant for some other program.
        let is_ours = |keys: &&File| tcgetpgrp(keys).ok().is_none_or(|group| group == getpgrp());
        let keyboard = keyboard.as_ref().filter(is_ours);
        while let Some(news) = follower.poll().with_context(|| shown(state))? {
            let (run, is_shown) = match &news {
                News::Decided(record) => match record.outcome {
                    Outcome::Allowed => (Some(&record.trace), !args.quiet),
                    Outcome::Unanswered => (Some(&record.trace), keyboard.is_none()),
                    _ => (Some(&record.trace), true),
                },
                News::Answered(record) => (Some(&record.trace), true),
                News::Event(event) => (event.trace.as_ref(), true),
                News::Ended(_) => (None, false),
            };
            if is_shown && trace.is_none_or(|trace| run.is_some_and(|run| run == trace)) {
                listing.print(&news)?;
            }
        }
        listing.flush()?;
        match (watcher.next_request(), keyboard) {
            (Ok(Some(pending)), Some(keys)) => drop(pending.prompt(keys.as_fd(), &approver)?),
            (Err(error), _) => writeln!(io::stderr(), "guardsh: {error}")?,
            _ => drop(terminal::wait_readable(&[watcher.as_fd()], POLL)),
        }
    }
}

/// The terminal on standard input, which may itself be open for reading only.
fn keyboard() -> Option<File> {
    let input = Some(io::stdin()).filter(IsTerminal::is_terminal)?;
    let reopened = terminal::device(input.as_fd()).and_then(terminal::open).map(|(_, file)| file);
    reopened.or_else(|| input.as_fd().try_clone_to_owned().map(File::from).ok())
}

pub fn approve(args: ApproveArgs) -> Result<u8> {
    let choice = if args.run { Choice::Run } else { Choice::Once };
    answer(&args.reference, Answer { choice, note: None, approver: approver("approve") })
}

pub fn reject(args: RejectArgs) -> Result<u8> {
    let approver = approver("reject");
    answer(&args.reference, Answer { choice: Choice::No, note: args.note, approver })
}

fn answer(reference: &Reference, answer: Answer) -> Result<u8> {
    let folders = Folders::from_env();
    let state = folders.state()?;
    if let Some(pending) = Pending::open(state, reference)? {
        let is_offered = pending.inquiry.answers.contains(&answer.choice);
        ensure!(is_offered, "{reference} can be approved only once, since its rule is final");
        let closing = pending.answer(&answer);
        let sentence = safe(&closing.sentence(reference));
        ensure!(closing.is_yours && closing.outcome != Outcome::Failed, "too late. {sentence}");
        writeln!(Output, "{sentence}")?;
        return Ok(SUCCESS);
    }

    let (record, settings) = (find(state, reference)?, without_project(&folders)?.settings);
    let (verb, fate) = match answer.choice {
        Choice::No => ("rejected", "is refused"),
        _ => ("approved", "runs, once"),
    };
    let message = format!("{reference} was {verb} late by {}", answer.approver);
    if !approval::answer_late(state, reference, answer)? {
        match record.outcome {
            Outcome::Allowed => bail!("{reference} was allowed, and needs no answer"),
            Outcome::Denied => bail!("{reference} was denied, which only a rule can change"),
            _ => bail!("{reference} has already been let through, or is over a day old"),
        }
    }
    Log::new(state, &settings.audit).note(EventKind::LateAnswer, &record.trace, &message)?;
    let command = safe(record.command.trim());
    let command = console::truncate_str(&command, 400, "…");
    writeln!(Output, "It no longer waits. If the agent tries it again, this {fate}:")?;
    writeln!(Output, "  │ {command}")?;
    Ok(SUCCESS)
}

pub fn clear(args: ClearArgs) -> Result<u8> {
    let (folders, trace) = (Folders::from_env(), &args.trace);
    let settings = without_project(&folders)?.settings;
    let log = Log::new(folders.state()?, &settings.audit);
    let cause = taint::cause(&folders, trace).map(|cause| format!("the taint from {cause}"));
    taint::clear(&folders, trace)?;
    let rule = log.clear(trace)?.map(|rule| format!("the rate rule {rule}"));

    let lifted = Vec::from_iter(cause.into_iter().chain(rule)).join(" and ");
    if lifted.is_empty() {
        writeln!(io::stderr(), "guardsh: {} has no taint and no tripped rate rule", safe(trace))?;
        return Ok(FAILURE);
    }
    log.note(EventKind::Cleared, trace, &format!("{} lifted {lifted}", approver("clear")))?;
    writeln!(Output, "Lifted {}.", safe(&lifted))?;
    Ok(SUCCESS)
}

fn approver(subcommand: &str) -> String {
    format!("{} (guardsh {subcommand})", Agent::starting(&[], None).user)
}
