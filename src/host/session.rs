//! One agent's run: who it is, where it works, and under which policy.

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::caller::{Agent, Caller};
use super::folders::SYSTEM_CONFIG;
use super::ledger::{self, Leader, Ledger, Span};
use super::{Folders, Machine, RulesFiles, git, short_name, shown, taint};
use crate::model::{Situation, paths};

const MAX_TRACE: usize = 128;

/// What the operator chose, by flag or by variable.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub workspace: Option<PathBuf>,
    pub profile: Option<String>,
    pub role: Option<String>,
    pub trace: Option<String>,
}

/// What is fixed for the whole of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charter {
    pub agent: Agent,
    /// An `OsString` because serde refuses a path that is not UTF-8.
    pub workspace: OsString,
    pub profile: Option<String>,
    pub role: Option<String>,
}

#[derive(Debug)]
pub struct Session {
    pub folders: Folders,
    /// Absolute, with links resolved.
    pub workspace: PathBuf,
    pub profile: Option<String>,
    pub role: Option<String>,
    choices: Choices,
    run: OnceCell<Run>,
    running_since: Cell<Option<u64>>,
    pub(super) recollection: Rc<git::Recollection>,
}

#[derive(Debug, Default)]
struct Run {
    agent: Agent,
    /// `None` in a dry run for an agent that has run nothing yet.
    ledger: Option<Ledger>,
}

impl Choices {
    /// An empty variable counts as unset.
    pub fn from_env() -> Result<Self> {
        let value = |name| env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| {
            let text = value(name).map(|value| value.into_string().ok());
            text.map(|text| text.with_context(|| format!("{name} is not valid UTF-8"))).transpose()
        };
        let trace = text("GUARDSH_TRACE_ID")?;
        ensure!(
            trace.as_deref().is_none_or(Self::is_trace),
            "GUARDSH_TRACE_ID must be one line of at most {MAX_TRACE} bytes"
        );
        let workspace = value("GUARDSH_WORKSPACE").map(PathBuf::from);
        let (profile, role) = (text("GUARDSH_PROFILE")?, text("GUARDSH_ROLE")?);
        Ok(Self { workspace, profile, role, trace })
    }

    pub fn is_trace(id: &str) -> bool {
        (1..=MAX_TRACE).contains(&id.len()) && !id.contains(char::is_control)
    }

    /// The charter of a run that starts in `cwd`.
    pub fn charter(&self, agent: Agent, cwd: &Path, folders: &Folders) -> Result<Charter> {
        let workspace = self.workspace(cwd, folders)?.into();
        Ok(Charter { agent, workspace, profile: self.profile.clone(), role: self.role.clone() })
    }

    fn workspace(&self, cwd: &Path, folders: &Folders) -> Result<PathBuf> {
        if let Some(named) = &self.workspace {
            // The dot makes anything but a folder an error.
            let folder = fs::canonicalize(cwd.join(named).join("."));
            return folder.with_context(|| format!("cannot use the workspace {}", shown(named)));
        }
        // A repository of dotfiles does not make all of HOME the workspace of a folder in it.
        let holds_home = |top: &Path| {
            let home = folders.home.as_deref().unwrap_or(Path::new("/"));
            top != cwd && fs::canonicalize(home).is_ok_and(|home| home.starts_with(top))
        };
        Ok(git::top_level(cwd).filter(|top| !holds_home(top)).unwrap_or(cwd).into())
    }

    /// One process may serve several workspaces or roles, and each is then a run of its own.
    fn run_name(&self, trace: &str) -> String {
        let workspace = self.workspace.as_deref().map_or_default(paths::as_bytes);
        let [profile, role] = [&self.profile, &self.role].map(|v| v.as_deref().unwrap_or_default());
        short_name(&[trace.as_bytes(), workspace, profile.as_bytes(), role.as_bytes()])
    }
}

enum Found {
    Known(Run, Charter),
    New(Agent),
}

/// Finds the run that this process belongs to, and writes nothing.
fn find_run(folders: &Folders, choices: &Choices) -> Found {
    let state = folders.state().ok();
    let known = |(ledger, charter): (Ledger, Charter)| {
        Found::Known(Run { agent: charter.agent.clone(), ledger: Some(ledger) }, charter)
    };
    let open = |trace: &str| Ledger::open(state?, &choices.run_name(trace));
    // Whatever a leader starts belongs to that leader's run, whichever variables it sets.
    let mut unsearched = state;
    let mut enclosing = || Some(Ledger::enclosing(unsearched.take()?)?.1);
    if let Some(run) = choices.trace.as_ref().and_then(|trace| enclosing().or_else(|| open(trace)))
    {
        return known(run);
    }
    for caller in Caller::candidates() {
        let trace = choices.trace.clone().unwrap_or_else(|| caller.trace());
        if let Some(run) = open(&trace).or_else(&mut enclosing) {
            return known(run);
        }
        if let Some(agent) = caller.agent(trace) {
            return Found::New(agent);
        }
    }
    Found::New(Agent::starting(&[], choices.trace.clone()))
}

impl Session {
    /// The session of the agent that started this shell or hook, with a command to run in `cwd`.
    /// The agent's first command fixes its workspace.
    pub fn of_caller(cwd: &Path) -> Result<Self> {
        let (folders, choices) = (Folders::from_env(), Choices::from_env()?);
        match find_run(&folders, &choices) {
            Found::Known(run, charter) => Ok(Self::new(folders, charter, run)),
            Found::New(agent) => {
                let name = choices.run_name(&agent.trace);
                let charter = choices.charter(agent, &real_folder(cwd)?, &folders)?;
                Self::start(folders, &name, charter)
            }
        }
    }

    /// The session that `charter` fixes, whatever the environment and the ancestry say.
    pub fn chartered(folders: Folders, charter: Charter) -> Result<Self> {
        let name = short_name(&[&serde_json::to_vec(&charter)?]);
        Self::start(folders, &name, charter)
    }

    /// For judging without running, in `cwd`, which has its links resolved. Nothing is written,
    /// and the caller is identified only if a verdict depends on its past.
    pub fn dry_run(cwd: &Path) -> Result<Self> {
        let (folders, choices) = (Folders::from_env(), Choices::from_env()?);
        Ok(Self {
            workspace: choices.workspace(cwd, &folders)?,
            profile: choices.profile.clone(),
            role: choices.role.clone(),
            folders,
            choices,
            run: OnceCell::new(),
            running_since: Cell::new(None),
            recollection: Rc::default(),
        })
    }

    fn start(folders: Folders, name: &str, charter: Charter) -> Result<Self> {
        let state = folders.state()?;
        let run =
            Ledger::open(state, name).map_or_else(|| Ledger::create(state, name, charter), Ok);
        let (ledger, charter) = run.with_context(|| folders.unwritable())?;
        let run = Run { agent: charter.agent.clone(), ledger: Some(ledger) };
        Ok(Self::new(folders, charter, run))
    }

    fn new(folders: Folders, charter: Charter, run: Run) -> Self {
        Self {
            folders,
            workspace: charter.workspace.into(),
            profile: charter.profile,
            role: charter.role,
            choices: Choices::default(),
            run: run.into(),
            running_since: Cell::new(None),
            recollection: Rc::default(),
        }
    }

    fn run(&self) -> &Run {
        self.run.get_or_init(|| match find_run(&self.folders, &self.choices) {
            Found::Known(run, _) => run,
            Found::New(agent) => Run { agent, ..Run::default() },
        })
    }

    pub fn agent(&self) -> &Agent {
        &self.run().agent
    }

    /// Stands for the trace id where that must be safe as a file's name.
    pub fn id(&self) -> String {
        short_name(&[self.agent().trace.as_bytes()])
    }

    /// What [`chartered`](Self::chartered) needs to give another process the same workspace,
    /// profile, role and trace id.
    pub fn charter(&self) -> Charter {
        Charter {
            agent: self.agent().clone(),
            workspace: self.workspace.clone().into(),
            profile: self.profile.clone(),
            role: self.role.clone(),
        }
    }

    /// Whether this process is, or descends from, a command that guardsh let run. This works with
    /// the kernel layers off, but does not see a process that has left its parent.
    pub fn is_beneath_command(&self) -> bool {
        matches!(self.folders.state().ok().and_then(Ledger::enclosing), Some((Leader::Command, _)))
    }

    pub fn rules_files(&self) -> Result<RulesFiles> {
        self.folders.rules_files(&self.workspace)
    }

    /// The machine, as one judgement sees it.
    pub fn machine(&self) -> Machine<'_> {
        Machine::for_session(self)
    }

    /// The circumstances of a request made in `cwd`, with `gated` off.
    pub fn situation(&self, machine: &Machine, cwd: &Path) -> Situation {
        let resolve = |path: &PathBuf| paths::resolve(machine, path);
        let config = [Some(SYSTEM_CONFIG.into()), self.folders.config.clone()];
        let mut guard_files = Vec::from_iter(env::current_exe());
        for folder in config.iter().flatten().map(resolve) {
            // Dotfile managers make the rules file a link to somewhere else.
            let rules = resolve(&folder.join("rules.toml"));
            guard_files.extend((!rules.starts_with(&folder)).then_some(rules));
            guard_files.push(folder);
        }
        Situation {
            cwd: cwd.into(),
            workspace: self.workspace.clone(),
            home: self.folders.home.as_ref().map(resolve),
            guard_files,
            guard_state: self.folders.state.as_ref().map(resolve),
            profile: self.profile.clone(),
            role: self.role.clone(),
            tainted_by: self.tainted_by(),
            gated: false,
        }
    }

    pub fn tainted_by(&self) -> Option<String> {
        let possible = self.run.get().is_some() || taint::is_possible(&self.folders);
        let marked = possible.then(|| taint::cause(&self.folders, &self.agent().trace));
        marked.flatten().or_else(taint::declared)
    }

    pub fn taint(&self, cause: &str) -> Result<()> {
        taint::set(&self.folders, &self.agent().trace, cause)
    }

    /// Makes every descendant of this process a part of this run, whatever its variables say.
    pub fn begin_run(&self) -> Result<()> {
        let entered = self.run().ledger.iter().try_for_each(|ledger| ledger.lead(Leader::Run));
        entered.with_context(|| self.folders.unwritable())
    }

    /// The agent's own tool is about to create these paths, whose parents have their links
    /// resolved. What is born at or beneath one of them in the next ten minutes is the agent's.
    pub fn expect_files(&self, paths: &[PathBuf]) -> Result<()> {
        let mut ledger = self.run().ledger.iter().filter(|_| !paths.is_empty());
        ledger
            .try_for_each(|ledger| ledger.expect(paths))
            .with_context(|| self.folders.unwritable())
    }

    /// Call this just before a command starts, in the process that stays above it or becomes it.
    /// Files that are born from now on are the agent's.
    pub fn begin_command(&self) -> Result<()> {
        let since = self.run().ledger.as_ref().map(Ledger::begin).transpose();
        self.running_since.set(since.with_context(|| self.folders.unwritable())?);
        Ok(())
    }

    /// Call this when the command has ended, before its caller learns of it. If it is not called,
    /// or fails, the command's files count as the operator's.
    pub fn end_command(&self) {
        self.outlive_command();
        self.running_since.set(None);
        self.recollection.forget();
    }

    /// The same, in a process that goes on to guard the command's background jobs. To this process,
    /// their files are still the command's.
    pub fn outlive_command(&self) {
        if let (Some(ledger), Some(since)) = (&self.run().ledger, self.running_since.get()) {
            let _ = ledger.end(since);
        }
    }

    /// Whether a file with this birth time is younger than the command that this process guards.
    pub fn is_born_in_command(&self, born: SystemTime) -> bool {
        self.running_since.get().is_some_and(|since| since <= ledger::nanoseconds(born))
    }

    /// What [`command_time`](Self::command_time) knows this run by.
    pub fn run_name(&self) -> Option<&str> {
        self.run().ledger.as_ref()?.name()
    }

    /// When the command ran that another run was in, or was about to start, at `time`.
    pub fn command_time(&self, run: &str, time: SystemTime) -> Option<Range<SystemTime>> {
        let (ledger, _) = Ledger::open(self.folders.state().ok()?, run)?;
        let commands = ledger.spans().into_iter().filter(|span| span.place.is_none());
        let later = commands.map(|span| span.time).filter(|it| it.end > ledger::nanoseconds(time));
        let Range { start, end } = later.min_by_key(|it| it.end)?;
        let at =
            |nanoseconds| SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(nanoseconds));
        Some(at(start)?..at(end)?)
    }

    pub(super) fn spans(&self) -> Vec<Span> {
        self.run().ledger.as_ref().map_or_default(Ledger::spans)
    }
}

/// The working directory, with links resolved. If it has been deleted, the path that it had: a
/// shell still starts there, so that the agent can `cd` out.
pub fn current_directory() -> Result<PathBuf> {
    let former = || {
        let link = fs::read_link("/proc/self/cwd").ok()?;
        let path = paths::as_bytes(&link).strip_suffix(b" (deleted)")?;
        Some(paths::from_bytes(path).to_owned())
    };
    env::current_dir()
        .or_else(|error| former().ok_or(error))
        .context("cannot find the working directory")
}

fn real_folder(cwd: &Path) -> Result<PathBuf> {
    Ok(paths::resolve(&Machine::default(), &std::path::absolute(cwd)?))
}
