//! One start of the shell, from its text to its exit status.

use std::io::{Write, stderr};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use nix::unistd::getppid;

use super::author::Author;
use super::bounds::{Bounds, Shortfall};
use super::warden::{Charge, CommandWarden, Memory};
use super::{Case, Guard, lines};
use crate::agents::handover::Handover;
use crate::agents::housekeeping;
use crate::approval;
use crate::audit::Record;
use crate::host::{self, Folders, Session};
use crate::in_force::InForce;
use crate::keep::Keeper;
use crate::launch::feed::Feed;
use crate::launch::owed::Owed;
use crate::launch::{self, Enclosure, Floor, Layers, Permit, Program, Scope, Want};
use crate::model::status::{REFUSED, SYNTAX_ERROR};
use crate::model::{Decision, Effect, Keep, Request, Script, Situation, World, text};

pub struct Command {
    /// What is judged.
    pub script: Script,
    /// The real shell, with the arguments that make it run `script`.
    pub program: Program,
    /// Set if the shell goes on to read commands from standard input.
    pub feed: Option<Feed>,
}

/// Returns the status of a refusal. Otherwise this process ends as the shell does.
pub fn run(command: Command) -> Result<u8> {
    let Command { script, program, feed } = &command;
    let cwd = host::current_directory()?;
    let session = match Session::of_caller(&cwd) {
        Err(_) if feed.is_none() && launch::enclosure() == Enclosure::Ungated => {
            return run_unrecorded(command, &cwd);
        }
        // The hook, which is outside the sandbox, has judged, recorded and kept.
        Err(error)
            if is_read_only(&error)
                && Handover::is_waiting_in_any_run(&Folders::from_env(), &script.text) =>
        {
            return Err(program.exec());
        }
        session => session?,
    };
    if launch::enclosure() == Enclosure::Gate(Scope::Agent)
        && feed.is_none()
        && housekeeping::is_for_helper(&session, &script.text)
    {
        // The gate around the agent judges the real shell as it starts.
        return Err(program.exec());
    }
    let policy = InForce::load(&session)?;
    run_guarded(Guard { session: &session, policy: &policy }, command, &cwd)
}

fn run_guarded(
    guard: Guard<'_>,
    Command { script, program, feed }: Command,
    cwd: &Path,
) -> Result<u8> {
    let (session, rules) = (guard.session, &guard.policy.rules);
    let (text, file) = (script.text.clone(), script.file.clone());
    let owed = Owed::load(session);
    let world = session.machine();
    let at = session.situation(&world, cwd);
    let Judged { mut case, author, wants, layers } = judge(guard, script, feed, at, &owed, &world)?;

    // Ask, record and keep.
    let at = Situation { profile: author.profile(session), ..case.at.clone() };
    let disposable = |path: &Path, state| crate::judge::is_disposable(path, state, rules, &at);
    let new_keeper = |record: &Record| {
        let reference = record.reference.to_string();
        Keeper::new(session, &rules.settings.keep, &disposable, &reference, &text)
    };
    let (mut keeper, caller) = (None, getppid());
    let mut keep = |record: &Record, keeps: &[Keep]| keeper.insert(new_keeper(record)).keep(keeps);
    let record = author.decide(guard, &mut case, &mut keep, &|| getppid() == caller)?;
    if !record.outcome.lets_it_run() {
        let (message, status) = refusal(&case, &record, stderr().as_fd());
        let _ = writeln!(stderr(), "{message}");
        return Ok(status);
    }
    file.map_or(Ok(()), |file| require_unchanged(&file, &text))?;

    // Launch.
    owed.pay(session, &text)?;
    let floor = layers.floor.is_ok().then(|| {
        let mut floor = Floor::new(&rules.floor_grants(), &at, &world);
        if layers.gate.is_ok() {
            floor.gather_spares();
        }
        wants.iter().for_each(|want| floor.grant(want));
        floor.prepare();
        floor
    });
    let bounds = Bounds { layers, floor: floor.as_ref() };
    let (feeder, inbox) =
        feed.map(|feed| lines::start(feed, &text, session, bounds)).transpose()?.unzip();
    if feeder.is_none() {
        session.begin_command()?;
    }
    let warden = CommandWarden {
        guard,
        bounds,
        at: &at,
        text: &text,
        charge: Charge::Command { record: record.clone().into(), began: Instant::now() },
        disposable: &disposable,
        keeper: keeper.filter(Keeper::has_kept).unwrap_or_else(|| new_keeper(&record)),
        record,
        inbox,
        memory: Memory::of(&case.verdict),
        shortfall: Shortfall::default(),
    };
    let permit = Permit { program, layers, floor: bounds.floor };
    let Some(feeder) = feeder else { launch::run_and_end(permit, warden)? };
    let status = launch::run(permit, warden)?;
    drop(feeder);
    Ok(launch::end_as(status))
}

/// A verdict, and the confinement that suits it.
struct Judged {
    case: Case,
    author: Author,
    wants: Vec<Want>,
    layers: Layers,
}

fn judge(
    guard: Guard<'_>,
    script: Script,
    feed: Option<Feed>,
    at: Situation,
    owed: &Owed,
    world: &dyn World,
) -> Result<Judged> {
    let (session, rules, text) = (guard.session, &guard.policy.rules, script.text.clone());
    let state = session.folders.state()?;
    let mut wants = owed.to(&text, |request| approval::is_approved_for_next_try(state, request));
    let layers = Layers::available(&rules.settings.layers).suited_to(&wants);
    // Values may be left to the gate only if this command will have one.
    let at = Situation { gated: layers.gate.is_ok(), ..at };
    let mut case = guard.judge(Request::Shell(script), at, world);
    let author = Author::of_shell(session, &text, &case.verdict);
    author.excuse(guard, &mut case, world);
    wants.extend(Want::of(&case.verdict, &text));
    if let Some(text) =
        feed.filter(|_| layers.floor.is_ok() && layers.gate.is_err()).map(Feed::preview)
    {
        let sent = Request::Shell(Script { text, ..Script::default() });
        wants.extend(Want::unasked(&guard.judge(sent, case.at.clone(), world).verdict));
    }
    let layers = layers.suited_to(&wants);
    layers.satisfy(&rules.settings.layers)?;
    case.at.gated = layers.gate.is_ok();
    case.context.layers = layers.names();
    Ok(Judged { case, author, wants, layers })
}

/// What the caller reads, and the status. A reason is added only if `reader` is the operator's.
pub fn refusal(case: &Case, record: &Record, reader: impl AsFd) -> (String, u8) {
    let Some(finding) = case.verdict.deciding() else {
        return (approval::refusal(record), REFUSED);
    };
    let reason = record.findings.first().map(|finding| text::visible(finding.reason.as_bytes()));
    let reason = reason.unwrap_or_default();
    if matches!(&finding.effect, Effect::Opaque { name } if name == "syntax") {
        let kind = if reason.contains("syntax error") { "" } else { "syntax error: " };
        return (format!("guardsh: {kind}{reason}"), SYNTAX_ERROR);
    }
    let mut message = super::refusal_line(record);
    if approval::is_operators_terminal(reader.as_fd()) {
        message += &format!("\n{}: {reason}", finding.rule);
    }
    (message, REFUSED)
}

fn is_read_only(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<std::io::Error>();
    cause.is_some_and(|cause| cause.kind() == std::io::ErrorKind::ReadOnlyFilesystem)
}

/// The shell opens its script again, and the operator may have taken minutes to answer.
fn require_unchanged(file: &Path, judged: &[u8]) -> Result<()> {
    let now = crate::sys::files::read_regular(file, judged.len() + 1);
    let is_same = now.is_ok_and(|now| now == judged);
    anyhow::ensure!(is_same, "{} changed while it was being judged", host::shown(file));
    Ok(())
}

/// Beneath a floor that has no gate, the log, the copies and the operator are all out of reach.
/// The outer command is on record, so what needs none of them runs.
fn run_unrecorded(Command { script, program, .. }: Command, cwd: &Path) -> Result<u8> {
    let session = Session::dry_run(cwd)?;
    let (policy, world) = (InForce::load(&session)?, session.machine());
    let guard = Guard { session: &session, policy: &policy };
    let case = guard.judge(Request::Shell(script), session.situation(&world, cwd), &world);
    if case.verdict.decision() == Decision::Allow && case.verdict.keeps.is_empty() {
        return Err(program.exec());
    }
    let line = "guardsh: refused by policy. Tell the user, or do the task without this.";
    let _ = writeln!(stderr(), "{line}");
    Ok(REFUSED)
}
