//! Judging for the gate: each program that one command starts, and each file that it removes.

use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Instant;

use bstr::ByteSlice;

use super::bounds::{Bounds, Claim, Shortfall};
use super::case::{UNKEPT, own_finding};
use super::cover::Cover;
use super::installers::Installers;
use super::lines::{Inbox, News};
use super::{Case, Guard};
use crate::audit::{Context, Record, Via};
use crate::keep::{Disposable, Keeper};
use crate::launch::{self, Act, Attempt, Floor, Layers, Scope, Want, Warden, Widening};
use crate::model::{
    ChangeKind, Decision, Effect, Finding, Keep, Loss, Request, Situation, Verdict, World, paths,
    text,
};
use crate::sys::lineage::{self, Process};

const LONGEST_LINK: usize = 200;

pub struct CommandWarden<'a> {
    pub guard: Guard<'a>,
    pub bounds: Bounds<'a>,
    pub at: &'a Situation,
    pub text: &'a [u8],
    /// That of the command which is running now.
    pub record: Record,
    pub charge: Charge,
    pub disposable: Disposable<'a>,
    pub keeper: Keeper<'a>,
    pub inbox: Option<Inbox>,
    pub memory: Memory,
    pub shortfall: Shortfall,
}

/// What a warden answers for.
pub enum Charge {
    /// Whatever an agent starts that is not a guarded command.
    Agent,
    /// `record` is the command's own, or that of a long-lived shell's start.
    Command { record: Box<Record>, began: Instant },
    /// One of a command's programs, on a floor of its own.
    Program {
        /// The programs that led to it.
        chain: Vec<String>,
        /// Where it, and any package manager above it, works.
        workplaces: Vec<PathBuf>,
    },
}

/// What has been settled while the command ran.
#[derive(Default)]
pub struct Memory {
    pub cover: Cover,
    /// Copied by another keeper, or left uncopied on the operator's word.
    settled_keeps: Vec<Keep>,
    installers: Installers,
    /// The last program to start, if it is an `rm` of nothing but build output.
    sweeper: Option<i32>,
}

impl Warden for CommandWarden<'_> {
    type Case = Case;

    const SCOPE: Scope = Scope::Command;

    fn started(&mut self, pid: i32) {
        if let Charge::Program { workplaces, .. } = &self.charge {
            self.memory.installers.note(pid, workplaces.clone());
        }
    }

    fn floor(&self) -> Option<&Floor> {
        self.bounds.floor
    }

    fn removes_freely(&self, pid: i32) -> bool {
        self.memory.sweeper == Some(pid)
    }

    fn examine(&mut self, &Attempt { pid, ref act }: &Attempt) -> Option<Case> {
        if matches!(act, Act::Start { .. }) {
            self.memory.sweeper = None;
        }
        let mut case = match act {
            Act::Start { path, .. } if self.is_gits_own_step(pid, path) => None,
            Act::Start { path, argv, environment, cwd } => {
                let request = Request::Program { path: path.clone(), argv: argv.clone() };
                self.examine_start(pid, request, environment, cwd)
            }
            Act::Remove(path) | Act::Rename { from: path, .. } | Act::Rename { to: path, .. }
                if self.is_guards_own(path) =>
            {
                let reason = format!("It removes or replaces {}.", crate::host::shown(path));
                Some(self.case_against(pid, own_finding("own-controls", Decision::Deny, reason)))
            }
            Act::Remove(path) if self.was_kept(path) || self.floor_forbids(path) => None,
            Act::Rename { from, to } if self.floor_forbids(from) || self.floor_forbids(to) => None,
            Act::Remove(path) => {
                let kept = self.keeper.before_delete(pid, path);
                self.unless_kept(pid, kept)
            }
            Act::Rename { from, to } => {
                let kept = self.keeper.before_rename(pid, from, to);
                self.unless_kept(pid, kept)
            }
            Act::Signal { target, signal } => {
                self.guard.session.machine().is_guard_process(*target).then(|| {
                    let reason = format!("It sends signal {signal} to guardsh's own process.");
                    self.case_against(pid, own_finding("own-processes", Decision::Deny, reason))
                })
            }
        }?;
        case.context = Context {
            chain: self.chain(std::process::id().cast_signed(), pid),
            ..self.context(&case)
        };
        Some(case)
    }

    fn take_widening(&mut self) -> Option<Widening> {
        self.shortfall.widening.take()
    }

    fn widen(&mut self, stand_in: i32, Widening { wants, .. }: Widening) -> Option<Layers> {
        let (session, settings) = (self.guard.session, &self.guard.policy.rules.settings);
        let layers = self.bounds.layers.suited_to(&wants);
        let floor = self.bounds.floor.filter(|_| layers.floor.is_ok()).map(|floor| {
            let mut floor = floor.widened(&wants);
            floor.prepare();
            // It serves for as long as this process lives.
            &*Box::leak(floor.into())
        });
        let above = Process::of(stand_in)?.parent;
        self.charge = Charge::Program {
            chain: self.chain(nix::unistd::getppid().as_raw(), above),
            workplaces: self.memory.installers.places_of(stand_in),
        };
        // The outer gate goes on with the files that its keeper has open.
        let (name, command) = (self.record.reference.as_str(), self.record.command.clone());
        let keeper =
            Keeper::new(session, &settings.keep, self.disposable, name, command.into_bytes());
        std::mem::forget(std::mem::replace(&mut self.keeper, keeper));
        (self.bounds, self.inbox, self.memory.sweeper) = (Bounds { layers, floor }, None, None);
        self.shortfall = Shortfall::default();
        Some(layers)
    }

    fn go_without(&mut self, widening: Widening) -> Option<String> {
        self.shortfall
            .go_without(self.guard.session, self.text, widening, self.inbox.is_some())
            .map(Into::into)
    }

    fn are_alike(one: &Case, other: &Case) -> bool {
        let effects = |case| Verdict::objections(case).map(|finding| &finding.effect);
        one.verdict.decision() == Decision::Ask && effects(&one.verdict).eq(effects(&other.verdict))
    }

    fn decide(&self, case: &mut Case, caller_waits: &dyn Fn() -> bool) -> Result<(), String> {
        // Only the gate's own keeper knows what it holds, so copies are made on examining again.
        match self.guard.decide(case, &mut |_, _| Ok(()), caller_waits) {
            Ok(record) if record.outcome.lets_it_run() => Ok(()),
            Ok(record) => {
                self.bounds.await_approval(self.guard.session, self.text, &case.verdict, &record);
                Err(super::refusal_line(&record))
            }
            Err(error) => Err(format!("guardsh: {error:#}")),
        }
    }

    fn approved(&mut self, case: Case) {
        self.memory.cover.add(&case.verdict);
    }

    fn inbox(&self) -> Option<BorrowedFd<'_>> {
        self.inbox.as_ref().map(Inbox::descriptor)
    }

    fn read_inbox(&mut self) {
        let Some(news) = self.inbox.as_mut().and_then(Inbox::read) else {
            self.inbox = None;
            return;
        };
        let session = self.guard.session;
        session.end_command();
        self.keeper.finish();
        let News::Began { record, cover, kept, wants, is_alone } = news else { return };
        let _ = session.begin_command();
        if is_alone {
            self.memory = Memory::default();
        }
        self.memory.cover.absorb(cover);
        self.shortfall.promised = wants;
        let name = record.reference.to_string();
        self.memory.settled_keeps = kept.into_iter().map(|path| Keep::Path(path.into())).collect();
        let settings = &self.guard.policy.rules.settings.keep;
        self.keeper = Keeper::new(
            session,
            settings,
            self.disposable,
            &name,
            record.command.clone().into_bytes(),
        );
        self.record = *record;
    }

    fn ended(&mut self, status: ExitStatus) -> Option<String> {
        self.bounds.floor.inspect(|floor| floor.tidy());
        if let Charge::Command { record, began } = &self.charge {
            self.guard.session.outlive_command();
            // The command has run, so its status stands even if the log has become unwritable.
            let code = launch::status_code(status);
            let _ = self.guard.log().map(|log| log.ended(record, code, began.elapsed()));
        }
        self.keeper.finish();
        let failed = || self.shortfall.after_failure(self.guard.session, self.text);
        (!status.success()).then(failed).flatten().map(Into::into)
    }

    fn close(&mut self) {
        self.keeper.finish();
    }
}

impl CommandWarden<'_> {
    fn examine_start(
        &mut self,
        pid: i32,
        request: Request,
        environment: &[Vec<u8>],
        cwd: &Path,
    ) -> Option<Case> {
        let session = self.guard.session;
        let at = Situation { cwd: cwd.into(), tainted_by: session.tainted_by(), ..self.at.clone() };
        let mut case = self.guard.judge(request, at, &session.machine().seen_by(pid, environment));
        let was_shown = self.memory.cover.has_program(&case.request, cwd);
        let Memory { cover, installers, .. } = &self.memory;
        let is_approved = |finding: &Finding| {
            was_shown && finding.decision == Decision::Ask || cover.approves(finding)
        };
        allow(&mut case, |it| !is_approved(it) && (cover.covers(it) || installers.excuse(pid, it)));
        // What is wanted depends on what the operator had to be asked.
        let unmet = self.bounds.unmet(&case.verdict);
        let has_approval = case.verdict.objections().any(is_approved);
        allow(&mut case, is_approved);
        if case.verdict.decision() != Decision::Allow {
            return Some(case);
        }

        let mut keeps = std::mem::take(&mut case.verdict.keeps);
        keeps.retain(|keep| !self.memory.settled_keeps.contains(keep) && !self.is_scratch(keep));
        if !keeps.is_empty() && !self.may_go_unkept() {
            if let Err(cause) = self.keeper.keep(&keeps) {
                case.go_unkept(&cause);
                return Some(case);
            }
            // A path is kept again if it has changed. Git's state is kept as the command found it.
            self.memory.settled_keeps.extend(keeps.into_iter().filter(is_in_git));
        }
        if let Some(cause) = &case.verdict.taints
            && let Err(error) = session.taint(cause)
        {
            let finding = own_finding("taint", Decision::Deny, format!("{error:#}."));
            return Some(self.case_against(pid, finding));
        }
        self.meet_wants(unmet, &case, has_approval);
        self.memory.sweeper = self.is_sweeping(&case).then_some(pid);
        self.memory.installers.note(pid, case.verdict.needs.writes);
        None
    }

    fn meet_wants(&mut self, mut unmet: Vec<Want>, case: &Case, has_approval: bool) {
        let (Bounds { layers, floor }, rules) = (self.bounds, &self.guard.policy.rules);
        let claim = || if has_approval { Claim::Approved } else { Claim::of(case, rules, floor) };
        let required = &rules.settings.layers;
        unmet.retain(|want| layers.suited_to(std::slice::from_ref(want)).satisfy(required).is_ok());
        self.shortfall.weigh(unmet, claim, floor);
    }

    /// Whether this is the system's `rm`, on what is disposable whatever git says of it.
    fn is_sweeping(&self, case: &Case) -> bool {
        let is_harmless = |finding: &Finding| match &finding.effect {
            Effect::Run { .. } => true,
            Effect::Delete { target, loss: Loss::Nothing } => target
                .path
                .as_ref()
                .is_some_and(|it| (self.disposable)(it, Some(ChangeKind::Untracked))),
            _ => false,
        };
        matches!(&case.request, Request::Program { path, .. } if path == "/bin/rm" || path == "/usr/bin/rm")
            && case.verdict.findings.iter().all(is_harmless)
    }

    /// git does its work by starting its plumbing: `git stash` runs `git reset --hard`. The git that
    /// does so has been judged. Hooks and aliases go through a shell, and are judged in their turn.
    fn is_gits_own_step(&self, pid: i32, next: &Path) -> bool {
        let is_git = |path: &Path| {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            name == b"git" || name.starts_with(b"git-")
        };
        let is_installed_git = |path: PathBuf| {
            is_git(&path)
                && !path.starts_with(&self.at.workspace)
                && !(self.disposable)(&path, None)
        };
        (is_git(next) || next.ends_with("ssh"))
            && Process::of(pid).and_then(|process| process.program()).is_some_and(is_installed_git)
    }

    /// Whatever is older inside a new folder is kept when it is unlinked.
    fn is_scratch(&self, keep: &Keep) -> bool {
        let Keep::Path(path) = keep else { return false };
        let born = std::fs::symlink_metadata(path).and_then(|file| file.created());
        born.is_ok_and(|born| self.guard.session.is_born_in_command(born))
    }

    /// The floor cannot protect the state and the rules where a folder above them is granted.
    fn is_guards_own(&self, entry: &Path) -> bool {
        // guardsh's program is left out: whoever builds or upgrades it replaces that file.
        let mut own = self.at.guard_state.iter().chain(self.at.guard_files.iter().skip(1));
        own.any(|own| entry.starts_with(own))
    }

    /// The call will fail, so nothing is lost.
    fn floor_forbids(&self, entry: &Path) -> bool {
        self.bounds.floor.is_some_and(|floor| floor.fixes(entry))
    }

    fn was_kept(&self, path: &Path) -> bool {
        let holds = |keep: &Keep| matches!(keep, Keep::Path(kept) if path.starts_with(kept));
        self.memory.settled_keeps.iter().any(holds)
    }

    fn may_go_unkept(&self) -> bool {
        self.memory.cover.has(&Effect::Hazard { name: UNKEPT.into() })
    }

    fn unless_kept(&self, pid: i32, kept: anyhow::Result<()>) -> Option<Case> {
        let cause = kept.err().filter(|_| !self.may_go_unkept())?;
        let mut case = self.case_about(pid);
        case.go_unkept(&cause);
        Some(case)
    }

    fn case_against(&self, pid: i32, finding: Finding) -> Case {
        let mut case = self.case_about(pid);
        case.verdict.findings.push(finding);
        case
    }

    /// A case, with no findings yet, about what a running process does by itself.
    fn case_about(&self, pid: i32) -> Case {
        let process = Process::of(pid);
        let path = process.as_ref().and_then(Process::program).unwrap_or_default();
        let argv = process.as_ref().map_or_default(Process::arguments);
        let cwd = process.and_then(|process| process.directory()).unwrap_or(self.at.cwd.clone());
        let (request, at) = (Request::Program { path, argv }, Situation { cwd, ..self.at.clone() });
        Case::new(request, at, Verdict::default())
    }

    /// The programs from the command down to process `pid`, which is beneath process `gate`.
    fn chain(&self, gate: i32, pid: i32) -> Vec<String> {
        let above = lineage::lineage(pid).take_while(|process| process.pid != gate);
        let mut chain: Vec<String> = above.filter_map(command_line).collect();
        if let Charge::Program { chain: outer, .. } = &self.charge {
            chain.extend(outer.iter().rev().cloned());
        }
        chain.dedup();
        chain.reverse();
        chain
    }

    fn context(&self, case: &Case) -> Context {
        let (parent, layers) = (Some(self.record.reference.clone()), self.bounds.layers.names());
        Context { via: Via::Gate, parent, layers, ..case.context.clone() }
    }
}

impl Memory {
    /// Starts from the command's own verdict, whose copies have been made.
    pub fn of(verdict: &Verdict) -> Self {
        let settled_keeps = verdict.keeps.iter().filter(|keep| is_in_git(keep)).cloned().collect();
        let installers = Installers::of_command(verdict.needs.writes.clone());
        let mut memory = Self { settled_keeps, installers, ..Self::default() };
        memory.cover.add(verdict);
        memory
    }
}

fn is_in_git(keep: &Keep) -> bool {
    !matches!(keep, Keep::Path(_))
}

fn allow(case: &mut Case, is_settled: impl Fn(&Finding) -> bool) {
    let findings = case.verdict.findings.iter_mut();
    let settled = findings.filter(|it| it.decision != Decision::Allow && is_settled(it));
    settled.for_each(|finding| finding.decision = Decision::Allow);
}

/// As a link of a chain.
fn command_line(process: Process) -> Option<String> {
    let mut argv = process.arguments();
    if let Some(first) = argv.first_mut() {
        *first = paths::as_bytes(Path::new(paths::from_bytes(first).file_name()?)).to_vec();
    }
    let line = bstr::join(" ", argv);
    // Redacted before it is cut, since half a secret would not be recognised.
    let line = text::visible(crate::model::secret::redact(&line).trim());
    Some(line.chars().take(LONGEST_LINK).collect())
}
