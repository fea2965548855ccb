//! The gate around a whole agent.
//!
//! A guardsh that the agent starts as its shell borrows this gate, and guards its command as ever.
//! A real shell is turned into one. What is left is judged here: commands in a sandbox of the
//! agent's own, and the programs that the agent starts for itself.

use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::Result;

use super::author::Author;
use super::bounds::{Bounds, Shortfall};
use super::case::own_finding;
use super::warden::{Charge, CommandWarden, Memory};
use super::{Case, Guard};
use crate::agents::handover::Handover;
use crate::agents::hook;
use crate::agents::launcher::{SHELLS, is_launcher, script_of};
use crate::agents::run::direct;
use crate::audit::{Context, Record, Via};
use crate::host::Session;
use crate::in_force::InForce;
use crate::keep::Keeper;
use crate::launch::{self, Absence, Act, Attempt, Layers, Permit, Program, Scope, Vigil, Warden};
use crate::model::{Decision, Keep, Request, Script, Situation, Verdict, paths};
use crate::sys::lineage::{self, Process};
use crate::sys::process;

const LONGEST_TITLE: usize = 200;

/// How much the agent does to meet us.
#[derive(Clone, Copy)]
pub struct Habits<'a> {
    /// Our hook sees each of the model's commands first.
    pub has_hook: bool,
    /// It runs them with guardsh.
    pub has_shell: bool,
    /// It is itself one command, with guardsh for its shell.
    pub is_command: bool,
    /// Holds guardsh under the names `bash` and `sh`.
    pub shells: &'a Path,
}

/// Runs the agent, calls `ended`, and returns the agent's exit status or dies of its signal.
/// `ended` is given the reference under which the agent's own removals were kept.
pub fn run(
    session: &Session,
    policy: &InForce,
    program: Program,
    layers: Layers,
    habits: Habits<'_>,
    ended: impl FnOnce(&str),
) -> Result<u8> {
    // The floor is for commands: the agent itself must reach its own state, and so must we.
    let layers = Layers { floor: Err(Absence::Mounts), ..layers };
    let (guard, rules) = (Guard { session, policy }, &policy.rules);
    let at = session.situation(&session.machine(), &session.workspace);
    let at = Situation { gated: true, ..at };
    let disposable = |path: &Path, state| crate::judge::is_disposable(path, state, rules, &at);
    let argv = Vec::from_iter(program.argv.iter().map(|word| word.as_encoded_bytes().to_vec()));
    let blank = Case::new(Request::Shell(Script::default()), at.clone(), Verdict::default());
    let record = guard.record(&blank);
    let reference = record.reference.to_string();
    let title = bstr::join(" ", &argv);
    let keeper = Keeper::new(session, &rules.settings.keep, &disposable, &reference, &title);
    let programs = CommandWarden {
        guard,
        bounds: Bounds { layers, floor: None },
        at: &at,
        text: b"",
        record,
        charge: Charge::Agent,
        disposable: &disposable,
        keeper,
        inbox: None,
        memory: Memory::default(),
        shortfall: Shortfall::default(),
    };
    let filters = process::count_filters("self").map(|ours| ours + 1);
    let (commands, agent, vigil) = (Vec::new(), 0, Vigil::new()?);
    let is_launching = is_launcher(&program.path, &argv, Path::new(""));
    let warden = AgentWarden {
        programs,
        habits,
        filters,
        agent,
        is_launching,
        commands,
        vigil,
        approved: None,
    };
    let status = launch::run(Permit { program, layers, floor: None }, warden)?;
    ended(&reference);
    Ok(launch::end_as(status))
}

struct AgentWarden<'a> {
    programs: CommandWarden<'a>,
    habits: Habits<'a>,
    /// How many seccomp filters the agent has. A command has more.
    filters: Option<u32>,
    agent: i32,
    /// The agent's process is still a launcher script, whose programs and scripts are its start-up.
    is_launching: bool,
    /// The shells that run the commands which are guarded here.
    commands: Vec<Process>,
    vigil: Vigil,
    /// The request that the operator has just approved, which is about to be examined again.
    approved: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// guardsh, or a helper of its own such as git.
    Guard,
    /// The agent, or a helper of its own such as an MCP server.
    Agent,
    /// In the agent's sandbox, or left over from a command whose gate was killed.
    Confined,
    /// Beneath one of `commands`.
    Command,
}

impl Warden for AgentWarden<'_> {
    type Case = Case;

    const SCOPE: Scope = Scope::Agent;

    fn started(&mut self, agent: i32) {
        self.agent = agent;
    }

    fn lends_to(&self, pid: i32) -> bool {
        let is_start_up =
            |it: &Process| self.is_launching && !it.is_fork && script_of(&it.arguments()).is_some();
        self.filters.is_some()
            && (pid != self.agent || self.habits.is_command)
            && matches!(self.standing(pid), Standing::Guard | Standing::Agent)
            && Process::of(pid).is_some_and(|it| it.is_guardsh() && !is_start_up(&it))
            && process::shares_mounts(pid)
    }

    fn substitute(&self, &Attempt { pid, ref act }: &Attempt) -> Option<PathBuf> {
        let Act::Start { path, argv, environment, .. } = act else { return None };
        let Habits { has_hook, has_shell, shells, .. } = self.habits;
        let is_free = || {
            !has_shell
                && !is_guardsh(path)
                && self.filters.is_some()
                && pid != self.agent
                && self.standing(pid) == Standing::Agent
                && process::shares_mounts(pid)
        };
        let name = match (file_name(path), file_name(paths::from_bytes(argv.first()?))) {
            ("sh" | "dash", "sh" | "dash" | "-sh") => "sh",
            ("bash", "bash" | "-bash") => "bash",
            (name, _) if has_hook || self.is_launching || SHELLS.contains(&name) => return None,
            _ if is_free() && direct::is_command(pid, argv, environment) => {
                return direct::link(shells, path);
            }
            _ => return None,
        };
        let is_models = || match shell_text(path, argv) {
            Some(text) if hook::arguments_in(text).is_some() => false,
            Some(text) if has_hook => Handover::is_waiting(self.programs.guard.session, text),
            _ => !(has_hook || self.is_launching && script_of(argv).is_some()),
        };
        (is_free() && is_models()).then(|| shells.join(name))
    }

    fn examine(&mut self, attempt: &Attempt) -> Option<Case> {
        let standing = self.standing(attempt.pid);
        let case = match (standing, &attempt.act) {
            (Standing::Command, _) => self.programs.examine(attempt),
            // A guardsh that may not borrow the gate becomes the real shell.
            (Standing::Guard, Act::Start { path, argv, .. })
                if shell_text(path, argv).is_some()
                    && Process::of(attempt.pid)
                        .is_some_and(|it| it.is_guardsh() && !it.is_fork) =>
            {
                self.examine_start(attempt, Standing::Agent)
            }
            (Standing::Guard, _) => None,
            (Standing::Agent, Act::Start { path, .. }) if is_guardsh(path) => None,
            (Standing::Agent, Act::Start { path, argv, .. })
                if shell_text(path, argv).is_none() && self.is_becoming_agent(attempt.pid) =>
            {
                None
            }
            (_, Act::Start { .. }) => self.examine_start(attempt, standing),
            // An agent ends its commands by signalling their guards.
            (Standing::Agent, Act::Signal { target, .. }) if !is_above_agent(*target) => None,
            // The hook has kept whatever the agent's file tools take.
            (Standing::Agent, Act::Remove(_) | Act::Rename { .. }) if self.habits.has_hook => None,
            _ => self.programs.examine(attempt).map(unparented),
        };
        if let Act::Start { path, argv, cwd, .. } = &attempt.act
            && attempt.pid == self.agent
            && case.is_none()
        {
            self.is_launching = is_launcher(path, argv, cwd);
        }
        case
    }

    fn are_alike(one: &Case, other: &Case) -> bool {
        CommandWarden::are_alike(one, other)
    }

    fn decide(&self, case: &mut Case, caller_waits: &dyn Fn() -> bool) -> Result<(), String> {
        if case.verdict.needs.privileges && !nix::unistd::geteuid().is_root() {
            case.refuse_privileges();
        }
        self.programs.decide(case, caller_waits)
    }

    fn approved(&mut self, case: Case) {
        self.approved = Some(crate::audit::command_text(&case.request).into_owned());
        self.programs.approved(case);
    }

    fn inbox(&self) -> Option<BorrowedFd<'_>> {
        self.vigil.descriptor()
    }

    fn read_inbox(&mut self) {
        let ended = self.vigil.ended();
        self.commands.retain(|command| !ended.contains(&command.pid));
        if self.commands.is_empty() {
            self.programs.guard.session.end_command();
            self.programs.keeper.finish();
            self.programs.memory = Memory::default();
        }
    }

    fn ended(&mut self, _status: ExitStatus) -> Option<String> {
        self.programs.keeper.finish();
        None
    }

    fn close(&mut self) {
        self.programs.close();
    }
}

impl AgentWarden<'_> {
    fn standing(&self, pid: i32) -> Standing {
        let gate = std::process::id().cast_signed();
        let line: Vec<_> = lineage::lineage(pid).take_while(|above| above.pid != gate).collect();
        let is_command = |process: &Process| self.commands.iter().any(|it| it.is(process));
        match () {
            () if line.iter().any(is_command) => Standing::Command,
            () if process::count_filters(pid) != self.filters => Standing::Confined,
            () if line.iter().any(Process::is_guardsh) => Standing::Guard,
            () => Standing::Agent,
        }
    }

    /// Whether the program that this process starts is the one that the operator asked for.
    fn is_becoming_agent(&self, pid: i32) -> bool {
        let is_env = |it: Process| {
            it.arguments().first().is_some_and(|name| file_name(paths::from_bytes(name)) == "env")
        };
        pid == self.agent && (self.is_launching || Process::of(pid).is_some_and(is_env))
    }

    /// A program that no command is known to have started. It may itself be a command.
    fn examine_start(&mut self, attempt: &Attempt, standing: Standing) -> Option<Case> {
        let Attempt { pid, act: Act::Start { path, argv, environment, cwd } } = attempt else {
            return None;
        };
        let text = shell_text(path, argv).filter(|_| *pid != self.agent);
        if standing == Standing::Agent && text.and_then(hook::arguments_in).is_some() {
            return None;
        }
        let session = self.programs.guard.session;
        let Habits { has_hook, has_shell, .. } = self.habits;
        // An agent that has guardsh for its shell gives it the command, unless a sandbox is between.
        let left = text
            .filter(|_| !has_shell || standing == Standing::Confined)
            .and_then(|text| Handover::take(session, text));
        let is_start_up = self.is_launching && standing == Standing::Agent && text.is_none();
        let author = match left {
            Some(left) => Author::Hooked(left.into()),
            None if is_start_up => Author::Agent,
            None if *pid == self.agent || has_hook && standing == Standing::Agent => Author::Agent,
            None => Author::Model,
        };
        let request = match text.filter(|_| matches!(author, Author::Model)) {
            Some(text) => {
                let operands = argv.iter().skip_while(|word| *word != text).skip(1);
                let arguments = operands.cloned().collect();
                Request::Shell(Script { text: text.into(), arguments, ..Script::default() })
            }
            None => Request::Program { path: path.clone(), argv: argv.clone() },
        };

        let refreshed = self.refresh_rules();
        let (guard, world) = (self.programs.guard, session.machine().seen_by(*pid, environment));
        let at = Situation { gated: true, ..session.situation(&world, cwd) };
        let at =
            if is_start_up { Situation { profile: author.profile(session), ..at } } else { at };
        let mut case = guard.judge(request, at, &world);
        let layers = self.programs.bounds.layers.names();
        case.context = Context { via: Via::Gate, layers, ..case.context };
        author.excuse(guard, &mut case, &world);
        let is_command = text.is_some() && !matches!(author, Author::Agent);
        match refreshed.and_then(|()| self.admit(&mut case, author)) {
            Ok(None) => return Some(case),
            Ok(Some(record)) if is_command => self.begin_command(*pid, &case, record),
            Ok(Some(_)) => {}
            Err(error) => {
                let finding = own_finding("configuration", Decision::Deny, format!("{error:#}."));
                case.verdict.findings.push(finding);
                return Some(case);
            }
        }
        None
    }

    /// The record, if the case needs nobody's decision and may go ahead.
    fn admit(&mut self, case: &mut Case, author: Author) -> Result<Option<Record>> {
        let (guard, disposable) = (self.programs.guard, self.programs.disposable);
        let mut keep = |record: &Record, keeps: &[Keep]| {
            let (reference, command) = (record.reference.as_str(), record.command.as_bytes());
            let settings = &guard.policy.rules.settings.keep;
            Keeper::new(guard.session, settings, disposable, reference, command).keep(keeps)
        };
        let request = crate::audit::command_text(&case.request);
        let is_covered = |finding| self.programs.memory.cover.covers(finding);
        if self.approved.take().is_some_and(|approved| approved == *request)
            && case.verdict.objections().all(is_covered)
        {
            let record = guard.record(case);
            return keep(&record, &case.verdict.keeps).map(|()| Some(record));
        }
        let is_settled = match &author {
            Author::Hooked(left) => left.covers(&case.verdict, &case.at.cwd),
            Author::Agent => case.verdict.decision() == Decision::Allow,
            Author::Model => {
                let tripped = guard.log()?.tripped(&guard.session.agent().trace);
                tripped.inspect(|rule| case.slow_down(rule));
                case.verdict.decision() == Decision::Allow
            }
        };
        if !is_settled {
            return Ok(None);
        }
        // Nobody waits here: a copy that cannot be made is asked about in a trial.
        let record = author.decide(guard, case, &mut keep, &|| false)?;
        Ok(record.outcome.lets_it_run().then_some(record))
    }

    fn begin_command(&mut self, pid: i32, case: &Case, record: Record) {
        let Some(shell) = Process::of(pid).filter(|_| self.vigil.watch(pid).is_ok()) else {
            return;
        };
        let CommandWarden { guard, disposable, keeper, memory, .. } = &mut self.programs;
        if self.commands.is_empty() {
            let _ = guard.session.begin_command();
            *memory = Memory::of(&case.verdict);
        }
        self.commands.push(shell);
        memory.cover.add(&case.verdict);
        keeper.finish();
        // A keeper borrows its title, and this one serves until the next command.
        let title: String = record.command.chars().take(LONGEST_TITLE).collect();
        let (settings, title) = (&guard.policy.rules.settings.keep, title.leak().as_bytes());
        *keeper =
            Keeper::new(guard.session, settings, *disposable, record.reference.as_str(), title);
        self.programs.record = record;
    }

    /// The rules that an edit replaces are not freed, since a running command may hold them.
    fn refresh_rules(&mut self) -> Result<()> {
        let guard = &mut self.programs.guard;
        if guard.policy.is_stale(guard.session)? {
            guard.policy = Box::leak(InForce::load(guard.session)?.into());
        }
        Ok(())
    }
}

fn unparented(mut case: Case) -> Case {
    case.context.parent = None;
    case
}

/// The text that a shell is started to run, as in `bash -lc TEXT`.
fn shell_text<'a>(path: &Path, argv: &'a [Vec<u8>]) -> Option<&'a [u8]> {
    let words = argv.get(1..).filter(|_| SHELLS.contains(&file_name(path)))?;
    let count = words.iter().take_while(|word| word.starts_with(b"-")).count();
    let is_command_flag = |word: &Vec<u8>| !word.starts_with(b"--") && word.contains(&b'c');
    let (flags, operands) = words.split_at_checked(count)?;
    let takes_value = |word: &Vec<u8>| word.ends_with(b"o") || word.ends_with(b"O");
    let is_plain = flags.iter().any(is_command_flag) && !flags.iter().any(takes_value);
    operands.first().filter(|text| is_plain && !text.starts_with(b"+")).map(Vec::as_slice)
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn is_guardsh(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| std::env::current_exe().is_ok_and(|own| own == real))
}

/// Whether `kill` would reach this process, or one of those that started it.
fn is_above_agent(target: i32) -> bool {
    let mut line = lineage::lineage(std::process::id().cast_signed());
    target == -1 || line.any(|process| target == process.pid || target == -process.group)
}
