//! Following one segment through its actions.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::Judge;
use crate::effects::{Action, Args, WriteMode};
use crate::eval::{Outcome, Runner};
use crate::model::{
    Access, Env, Input, MAX_DEPTH, Segment, SegmentId, SegmentKind, Taint, Word, paths,
};

/// The steps that an action costs, besides what it asks of the machine.
const ACTION: usize = 64;
/// Past this many, a removed path is only counted as one that is not known.
const MAX_TRACKED: usize = 64;

/// A process whose actions are being followed.
pub(super) struct Step<'s> {
    pub id: SegmentId,
    /// As its actions so far have changed it. What it starts inherits this.
    pub process: Cow<'s, Segment>,
    /// `None` for what the shell does itself.
    pub tool: Option<&'s str>,
    pub args: Option<&'s Args>,
    /// The taint of all that it has read.
    pub flow: Taint,
    /// What it has read, where its output is made of that.
    pub read: Option<Word>,
    /// What the programs that it started came to.
    pub children: Outcome,
    /// Later segments depend on whether this one succeeded.
    pub is_remembered: bool,
    /// The pieces of secrets in its words, which no finding may show.
    pub secrets: OnceCell<BTreeSet<String>>,
}

impl<'s> Step<'s> {
    pub fn new(id: SegmentId, process: Cow<'s, Segment>) -> Self {
        let (flow, children) = Default::default();
        Self {
            id,
            process,
            tool: None,
            args: None,
            flow,
            read: None,
            children,
            is_remembered: false,
            secrets: OnceCell::new(),
        }
    }

    /// The process that this one would start.
    pub fn child(&self, argv: Vec<Word>) -> Segment {
        let Segment { cwd, env, stdin, descriptors, stdout, on_disk, past, .. } = &*self.process;
        Segment {
            argv,
            cwd: cwd.clone(),
            env: env.clone(),
            stdin: stdin.clone(),
            descriptors: descriptors.clone(),
            stdout: stdout.clone(),
            on_disk: *on_disk,
            past: past.clone(),
            ..Segment::default()
        }
    }

    pub fn adopt(&mut self, child: Outcome) {
        self.children.output.append(&child.output);
        (self.children.status, self.children.remember) = (child.status, child.remember);
    }
}

impl Judge<'_> {
    pub(super) fn segment(&mut self, id: SegmentId, segment: &Segment) -> Outcome {
        let mut step = Step::new(id, Cow::Borrowed(segment));
        for redirection in &segment.redirections {
            let path = redirection.path.clone();
            let action = match redirection.access {
                Access::Read => Action::Use(path),
                Access::Truncate => Action::Save { path, contents: Word::default(), append: false },
                Access::Append => Action::Save { path, contents: Word::default(), append: true },
                Access::ReadWrite => Action::Write { path, mode: WriteMode::Replace },
            };
            self.perform(&mut step, action);
        }
        if self.policy.profile.default_deny().is_some() {
            self.note_listings(&step);
        }
        if segment.traced {
            let assigned = segment.assignments.iter().map(|(_, value)| value);
            segment.argv.iter().chain(assigned).for_each(|word| self.show(&step, &word.taint));
        }
        match &segment.kind {
            SegmentKind::Program => self.program(step),
            SegmentKind::Internal { prints } => {
                Outcome { output: self.deliver(&step, prints), ..Outcome::default() }
            }
        }
    }

    pub(super) fn perform(&mut self, step: &mut Step, action: Action) {
        self.meter.charge(ACTION);
        if !(self.meter.settle(&mut self.budget) && self.budget.spend(1)) {
            return self.opaque(Some(step), "too-complex", None);
        }
        self.track_removals(step, &action);
        match action {
            Action::Read(path) => self.read(step, &path),
            Action::Use(path) => self.open(step, &path, true),
            Action::Look(path) => self.open(step, &path, false),
            Action::Search(search) => self.search(step, &search),
            Action::Write { path, mode } => self.write(step, &path, mode),
            Action::Save { path, contents, append } => self.save(step, &path, &contents, append),
            Action::Delete { path, recursive } => self.delete(step, &path, recursive),
            Action::Copy { from, to } => self.copy(step, &from, &to),
            Action::Move { from, to } => self.rename(step, &from, &to),
            Action::Link { target, path } => self.link(step, &target, &path),
            Action::MakeFolder(path) => self.make_folder(step, &path),
            Action::Connect { address, sends } => self.connect(step, &address, sends.as_ref()),
            Action::Upload(data) => self.upload(step, &data),
            Action::Print(text) => step.flow.absorb(&text.taint),
            Action::Hazard(hazard) => self.hazard(step, &hazard.name, hazard.detail),
            Action::Undecided => self.opaque(Some(step), "unknown-argument", None),
            Action::Git(action) => self.git(step, action),
            Action::Run(argv) => self.start(step, argv),
            Action::Shell(code) => self.shell_text(step, code),
            Action::Interpret(program) => self.interpret(step, *program),
            Action::Evaluate(code) => self.unknown_code(Some(step), &code, step.process.on_disk),
            Action::At(site, actions) => self.elsewhere(step, *site, actions),
            Action::ChangeFolder(folder) => {
                let path = folder.to_path_in(&step.process.cwd);
                step.process.to_mut().cwd =
                    path.map_or_else(Word::any, |path| path.as_path().into());
            }
            Action::SetVariable(name, value) => step.process.to_mut().env.set(&name, value),
            Action::ClearVariables => step.process.to_mut().env = Env::empty(),
            Action::SetInput(data) => step.process.to_mut().stdin = Input::Data(data),
        }
    }

    fn track_removals(&mut self, step: &Step, action: &Action) {
        let locate = |word: &Word| {
            let path = word.to_path_in(&step.process.cwd)?;
            Some(paths::resolve_parent(&self.overlay, &path))
        };
        match action {
            Action::Delete { path, .. } | Action::Move { from: path, .. } => {
                let path = (self.taken_away.len() < MAX_TRACKED).then(|| locate(path)).flatten();
                if !self.taken_away.contains(&path) {
                    self.taken_away.push(path);
                }
            }
            Action::MakeFolder(path) | Action::Copy { to: path, .. }
                if !self.taken_away.is_empty() =>
            {
                let Some(made) = locate(path) else { return };
                // What lay inside is still gone, but not known by name.
                for gone in &mut self.taken_away {
                    gone.take_if(|gone| paths::is_within(&made, gone));
                }
            }
            _ => {}
        }
    }

    fn start(&mut self, step: &mut Step, argv: Vec<Word>) {
        if !argv.is_empty() {
            // The wrapper, its description and its child each hold the words.
            self.meter.charge_copy(
                4 * argv.iter().map(|word| size_of::<Word>() + word.size()).sum::<usize>(),
            );
            let child = step.child(argv);
            self.nested(step, |judge, step| step.adopt(judge.run(child)));
        }
    }

    /// Goes one level deeper, if the limit allows.
    pub(super) fn nested(&mut self, step: &mut Step, inner: impl FnOnce(&mut Self, &mut Step)) {
        if self.budget.depth >= MAX_DEPTH {
            let detail = format!("Commands are nested more than {MAX_DEPTH} levels deep.");
            return self.opaque(Some(step), "limit", Some(detail));
        }
        self.budget.depth += 1;
        inner(self, step);
        self.budget.depth -= 1;
    }
}
