//! Judging an agent's tool call before the agent carries it out.

mod protocol;
mod tools;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use nix::sys::stat::{fstat, stat};
use nix::unistd::getppid;

use super::Kind;
use super::handover::Handover;
use crate::audit::{Origin, Record, Via};
use crate::guard::{Case, Guard, command};
use crate::host::{self, Machine, Session};
use crate::in_force::InForce;
use crate::keep::Keeper;
use crate::launch::{self, Enclosure, Scope};
use crate::model::{Effect, Input, Keep, Request, Segment, SegmentKind, World, paths};
pub use protocol::Call;
pub use tools::Site;

/// Ends a hook's command line, for an agent that runs a call whose hook was killed.
pub(super) const OR_BLOCK: &str = " || exit 2";
/// With a message, the one failure that every agent takes for a no.
const BLOCKING_STATUS: u8 = 2;
const MAX_INPUT: u64 = 64 << 20;
const LONGEST_COMMAND_LINE: usize = 4096;

/// Reads one call from standard input, and replies. Returns the exit status.
pub fn answer(agent: Kind, patience: Option<Duration>) -> u8 {
    let patience = patience.unwrap_or(protocol::default_patience(agent));
    let (message, is_failure) = match decide(agent, patience) {
        Ok(None) => {
            if let Some(consent) = protocol::consent(agent) {
                let _ = reply(&consent);
            }
            return 0;
        }
        Ok(Some(refusal)) => (refusal, false),
        Err(error) => (format!("guardsh: {error:#}"), true),
    };
    let replied = reply(&protocol::refusal(agent, &message));
    if replied.is_ok() && !is_failure && !matches!(agent, Kind::Generic | Kind::Opencode) {
        return 0;
    }
    let _ = writeln!(io::stderr(), "{message}");
    BLOCKING_STATUS
}

/// A refusal that nobody reads must not end in the status that lets the call go ahead.
fn reply(message: &serde_json::Value) -> io::Result<()> {
    // A closed stream was given `/dev/null` at the start.
    let (ours, null) = (fstat(io::stdout())?, stat("/dev/null")?);
    if (ours.st_dev, ours.st_ino) == (null.st_dev, null.st_ino) {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    writeln!(io::stdout(), "{message}")
}

/// The words from `hook` on, if this shell text starts guardsh's hook and does nothing else.
pub fn arguments_in(text: &[u8]) -> Option<Vec<OsString>> {
    if text.len() > LONGEST_COMMAND_LINE {
        return None;
    }
    let text = text.trim_suffix(OR_BLOCK.as_bytes());
    let (program, rest) = text.rsplit_once_str(" hook ")?;
    let is_plain = |text: &[u8], more: &[u8]| {
        text.iter().all(|byte| byte.is_ascii_alphanumeric() || more.contains(byte))
    };
    let [word] = <[_; 1]>::try_from(shlex::bytes::split(program)?).ok()?;
    let is_literal = is_plain(program, b"/._-~")
        || shlex::try_quote(word.to_str().ok()?).is_ok_and(|quoted| quoted.as_bytes() == program);
    let path = paths::from_bytes(&word);
    let is_ours =
        || path.ends_with("guardsh") || std::env::current_exe().is_ok_and(|us| us == path);
    let words = ["hook"].into_iter().chain(rest.to_str().ok()?.split_whitespace());
    (is_literal && is_plain(rest, b" -=") && is_ours()).then(|| words.map(Into::into).collect())
}

/// Returns the line that the agent reads, if the call is refused.
fn decide(agent: Kind, patience: Duration) -> Result<Option<String>> {
    let mut call = read_call(agent).context("cannot understand the hook's input")?;
    let cwd = match call.cwd.take() {
        Some(cwd) => std::path::absolute(cwd)?,
        None => host::current_directory()?,
    };
    let session = Session::of_caller(&cwd)?;
    let policy = InForce::load(&session)?;
    let guard = Guard { session: &session, policy: &policy };
    if call.source != Origin::User {
        session.taint(&call.source.cause("as the agent's framework says"))?;
    }

    let world = session.machine();
    for mut case in judge(guard, &mut call, &cwd, &world)? {
        case.context.via = Via::Hook;
        case.context.source = call.source;
        case.context.layers = vec!["judge".into()];
        if launch::enclosure() == Enclosure::Gate(Scope::Agent) && is_command(&case) {
            case.context.layers.push("gate".into());
        }
        case.patience = Some(patience);
        let record = settle(guard, &mut case)?;
        if !record.outcome.lets_it_run() {
            return Ok(Some(command::refusal(&case, &record, io::stdin()).0));
        }
        session.expect_files(&files_to_come(&case, &world))?;
        if let Request::Shell(script) = &case.request
            && !session.is_beneath_command()
        {
            Handover::new(record, &case.verdict, &script.text, agent.wraps_commands())
                .leave(&session)?;
        }
    }
    Ok(None)
}

/// A case for each patch in the call, and one for the rest of it.
fn judge(guard: Guard<'_>, call: &mut Call, cwd: &Path, world: &Machine) -> Result<Vec<Case>> {
    let site = Site { cwd, home: guard.session.folders.home.as_deref() };
    let (request, cwd) = call.request(site)?;
    let judge = |request| guard.judge(request, guard.session.situation(world, &cwd), world);
    let case = judge(request);
    let segments = &case.verdict.segments;
    let mut cases: Vec<Case> = Vec::new();
    for (patch, folder) in segments.iter().filter_map(patch_in) {
        let site = Site { cwd: &folder, ..site };
        cases.push(judge(site.request("apply_patch", call, tools::patch(&patch))));
    }
    let is_only_patch = |segment: &Segment| {
        (patch_in(segment).is_some() || matches!(segment.kind, SegmentKind::Internal { .. }))
            && segment.redirections.is_empty()
    };
    if cases.is_empty() || !segments.iter().all(is_only_patch) {
        cases.push(case);
    }
    Ok(cases)
}

fn read_call(agent: Kind) -> Result<Call> {
    let mut input = Vec::with_capacity(4096);
    io::stdin().lock().take(MAX_INPUT + 1).read_to_end(&mut input)?;
    ensure!(input.len() as u64 <= MAX_INPUT, "it is larger than {} MiB", MAX_INPUT >> 20);
    Call::parse(agent, &input)
}

fn is_command(case: &Case) -> bool {
    matches!(case.request, Request::Shell(_))
}

/// Asks, records and keeps.
fn settle(guard: Guard<'_>, case: &mut Case) -> Result<Record> {
    let (at, rules, caller) = (case.at.clone(), &guard.policy.rules, getppid());
    let disposable = |path: &Path, state| crate::judge::is_disposable(path, state, rules, &at);
    let mut keep = |record: &Record, keeps: &[Keep]| {
        let (reference, command) = (record.reference.as_str(), record.command.as_bytes());
        Keeper::new(guard.session, &rules.settings.keep, &disposable, reference, command)
            .keep(keeps)
    };
    guard.decide(case, &mut keep, &|| getppid() == caller)
}

/// Codex applies a patch that it finds in a shell command by itself, and starts no shell.
fn patch_in(segment: &Segment) -> Option<(String, PathBuf)> {
    let (name, operands) = segment.argv.split_first()?;
    let patch = match (name.as_str()?, operands.first(), &segment.stdin) {
        ("apply_patch" | "applypatch", Some(patch), _)
        | ("apply_patch" | "applypatch", None, Input::Data(patch)) => patch,
        _ => return None,
    };
    Some((patch.to_string(), paths::from_bytes(segment.cwd.known()?).into()))
}

/// What the call will create. A tool that saves by renaming makes the agent's own file anew.
fn files_to_come(case: &Case, world: &dyn World) -> Vec<PathBuf> {
    let written = case.verdict.findings.iter().filter_map(|finding| match &finding.effect {
        Effect::Write { target, .. } => target.path.as_deref(),
        _ => None,
    });
    let born = |path: &Path| {
        let missing = path.ancestors().take_while(|above| world.entry(above).is_none()).last();
        let is_saved_again = || !is_command(case) && world.made_by_agent(path);
        missing.or_else(|| is_saved_again().then_some(path)).map(PathBuf::from)
    };
    written.filter(|path| path.starts_with(&case.at.workspace)).filter_map(born).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_bare_call_of_the_hook_is_taken_for_one() {
        let is_hook = |text: &str| super::arguments_in(text.as_bytes()).is_some();
        assert!(is_hook("guardsh hook codex"));
        assert!(is_hook("'/opt/my tools/guardsh' hook gemini-cli --timeout 60 || exit 2"));
        for other in [
            "guardsh hook codex; ls",
            "ls;/bin/guardsh hook codex",
            "\"$(ls)/guardsh\" hook codex",
            "guardsh hook codex\nls",
            "git hook run",
        ] {
            assert!(!is_hook(other), "{other}");
        }
    }
}
