//! Guarding a whole agent, however it starts its shells.

pub mod direct;
mod mirror;
mod outfit;
mod screen;
mod summary;
mod terminal;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use nix::unistd::{AccessFlags, access};

use super::{Kind, doctor};
use crate::approval::Watcher;
use crate::audit::Follower;
use crate::cli::report;
use crate::guard::agent::{self, Habits};
use crate::host::{self, Agent, Choices, Folders, Session, disk, shown};
use crate::in_force::InForce;
use crate::launch::{Layers, Program};
use crate::model::status::FAILED;
use crate::model::text;
use outfit::Outfit;

/// Holds a folder for each run, with its links and its settings.
const FOLDER: &str = "outfits";
/// A run that was killed leaves its folder behind.
const LONGEST_RUN: Duration = Duration::from_hours(90 * 24);
/// These start `/bin/sh` whatever they are told.
const HARD_CODERS: &[&str] = &["mini", "mini-swe-agent"];
const NOT_FOUND: u8 = 127;

/// Returns the agent's exit status, or dies of its signal. If `argv` is no agent but a command for a
/// shell, `shell` is the position of the word that names the shell.
pub fn start(
    argv: Vec<OsString>,
    named: Option<Kind>,
    shell: Option<usize>,
    choices: &Choices,
    quiet: bool,
) -> Result<u8> {
    let name = argv.first().context("no agent is named")?;
    let Some(mut path) = find_program(name) else {
        report(&format!("{}: there is no such program", shown(name.as_ref())));
        return Ok(NOT_FOUND);
    };
    let (kind, position) =
        outfit::recognise(&argv).filter(|_| shell.is_none()).unwrap_or((Kind::Generic, 0));
    let kind = named.unwrap_or(kind);
    let words: Vec<_> = argv.iter().map(|word| word.as_bytes().to_vec()).collect();
    let mut agent = Agent::starting(&words, choices.trace.clone());
    if kind != Kind::Generic {
        agent.name = kind.to_string();
    }

    let (folders, cwd) = (Folders::from_env(), host::current_directory()?);
    let charter = choices.charter(agent, &cwd, &folders)?;
    let session = Session::chartered(folders, charter)?;
    let policy = InForce::load(&session)?;
    let rules = &policy.rules;
    rules
        .profile(session.profile.as_deref(), session.role.as_deref())
        .map_err(anyhow::Error::msg)?;
    let layers = Layers::available(&rules.settings.layers);
    layers.satisfy(&rules.settings.layers)?;
    if let Err(absence) = layers.gate {
        ensure!(
            !HARD_CODERS.contains(&&*session.agent().name)
                || doctor::is_guardsh("/bin/sh".as_ref()),
            "this agent always starts /bin/sh, so only the gate can guard it, but {absence}"
        );
    }

    let folder = new_folder(&session.folders)?;
    let outfit = Outfit::new((kind, position), argv, folder.path(), &session.folders)?;
    announce(&session, &outfit, layers, quiet);
    let Outfit { mut argv, variables, has_hook, has_shell, mirror } = outfit;
    if let Some(word) = shell.and_then(|at| argv.get_mut(at)) {
        let is_sh = ["sh", "dash"].iter().any(|name| Path::new(word).ends_with(name));
        let link = folder.path().join(if is_sh { "sh" } else { "bash" });
        if shell == Some(0) {
            path = link;
        } else {
            *word = link.into();
        }
    }
    let assignment = |(name, value): (&str, OsString)| [name.into(), value].join("=".as_ref());
    let program =
        Program { path, argv, variables: variables.into_iter().map(assignment).collect() };
    let habits =
        Habits { has_hook, has_shell, is_command: shell.is_some(), shells: &folder.keep() };

    let state = session.folders.state()?;
    let guard = || {
        let follower = Follower::from_now(state).with_context(|| session.folders.unwritable())?;
        session.begin_run()?;
        agent::run(&session, &policy, program, layers, habits, |own_reference| {
            match mirror.map_or(Ok(()), |mirror| mirror.put_back()) {
                Ok(()) => drop(fs::remove_dir_all(habits.shells)),
                Err(error) => {
                    report(&format!(
                        "what the agent saved is still in {}: {error:#}",
                        shown(habits.shells)
                    ));
                }
            }
            if !quiet {
                report(&summary::of(&session, follower, own_reference));
            }
        })
    };
    if !terminal::is_attended() {
        return guard();
    }
    let watcher = Watcher::start(state, Some(&session.agent().trace));
    let watcher = watcher.with_context(|| session.folders.unwritable())?;
    let approver = format!("{} (guardsh run)", session.agent().user);
    terminal::attend(watcher, &approver, || {
        guard().inspect_err(|error| report(&format!("{error:#}"))).unwrap_or(FAILED)
    })
}

fn announce(session: &Session, outfit: &Outfit, layers: Layers, quiet: bool) {
    let mut names = layers.names();
    let mut gaps = Vec::new();
    if let Err(absence) = layers.gate {
        let rest =
            if outfit.has_shell { "" } else { "; a shell that the agent picks itself escapes" };
        gaps.push(format!("no gate, since {absence}{rest}"));
        names.retain(|name| outfit.has_shell || name == "judge");
    }
    gaps.extend(layers.floor.err().map(|absence| format!("no floor, since {absence}")));
    if outfit.has_hook {
        names.push("hook".into());
    } else if outfit.has_shell {
        gaps.push("no hook, since the agent is told to skip it; its file tools escape".into());
    }
    if !quiet {
        let Agent { name, trace, .. } = session.agent();
        let (workspace, trace) = (shown(&session.workspace), text::visible(trace.as_bytes()));
        report(&format!(
            "guarding {name} in {workspace} with {} (trace {trace})",
            names.join(", ")
        ));
    }
    gaps.iter().for_each(|gap| report(gap));
}

fn new_folder(folders: &Folders) -> Result<tempfile::TempDir> {
    let parent = folders.create_state(FOLDER)?;
    let others = fs::read_dir(&parent).into_iter().flatten().flatten().map(|entry| entry.path());
    for abandoned in others.filter(|other| disk::is_older(other, LONGEST_RUN)) {
        let _ = fs::remove_dir_all(abandoned);
    }
    tempfile::Builder::new().prefix("run-").tempdir_in(parent).with_context(|| folders.unwritable())
}

pub(super) fn find_program(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Path::new(name).exists().then(|| name.into());
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).map(|folder| folder.join(name));
    candidates.find(|file| file.is_file() && access(file, AccessFlags::X_OK).is_ok())
}
