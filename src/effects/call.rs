//! One use of a described tool, and the plan that it comes to.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::git::{GitContext, GitEvent};
use super::{Action, Args, Hazard, Truth, WriteMode, handlers, verbs};
use crate::model::{Entry, Expression, Processes, Search, Segment, Unknown, Word, World, paths};
use crate::rules::Rules;
use crate::rules::schema::{Prints, Tool, Verb};

/// How often one tool may hand over to another, as `python -m pip` and git's aliases do.
const MAX_HANDOVERS: usize = 16;

/// What effects may ask of the judge.
pub trait Scene {
    /// The machine, as earlier segments have left it.
    fn world(&self) -> &dyn World;
    fn rules(&self) -> &Rules;
    /// What `process` gets from reading `path`, where `-` is its standard input.
    fn contents(&self, path: &Word, process: &Segment) -> Word;
    /// What earlier segments may have done in git, and whether each surely succeeded.
    fn git_events(&self, process: &Segment) -> Vec<(&GitEvent, bool)>;
    /// If `folder` is in a working tree that an earlier segment has surely started, the top of the
    /// one that it is linked to, if any.
    fn new_tree(&self, folder: &Path, process: &Segment) -> Option<Option<PathBuf>>;
    /// Whether an earlier segment may have removed what the world still shows at `path`. `Maybe`
    /// if something may also have made it again.
    fn is_vacated(&self, path: &Path, process: &Segment) -> Truth;
    /// Whether a program whose writes are not known has run, so that any path may exist by now.
    fn files_may_have_appeared(&self) -> bool;
    /// An extended regular expression, if it is read exactly as the tools read it. Only so many are
    /// compiled for one request.
    fn expression(&self, source: &str, ignore_case: bool) -> Option<Expression>;
    /// A number that no other `mktemp` in this request gets.
    fn fresh(&self) -> u32;
    /// Counts costly work against the request's budget. False once that has run out.
    fn afford(&self, steps: usize) -> bool;
}

/// Everything that a program will do, in order.
#[derive(Debug, Default)]
pub struct Plan {
    pub actions: Vec<Action>,
    pub prints: Printed,
    /// Which processes the output lists, where the program's own reading does not say.
    pub lists: Processes,
    pub args: Args,
    /// The described tool that an interpreter runs as a module, as in `python -m pip`.
    pub module: Option<String>,
    pub credentials: Vec<String>,
    pub writes: Vec<String>,
    pub privileged: bool,
    pub mounts: bool,
    pub detaches: bool,
}

#[derive(Debug, Default)]
pub enum Printed {
    #[default]
    Unknown,
    /// It only runs something else, whose output and status are its own.
    Child,
    Exactly(Word),
    Kind(Prints),
}

pub fn plan(name: &str, tool: &Tool, process: &Segment, scene: &dyn Scene) -> Plan {
    let words = process.argv.get(1..).unwrap_or_default().to_vec();
    let mut call = Call {
        name: name.to_owned(),
        words,
        args: Args::default(),
        process,
        cwd: process.cwd.clone(),
        scene,
        plan: Plan::default(),
        harmless: false,
        is_routine: false,
        handovers: 0,
        git: GitContext::default(),
    };
    call.follow(tool);
    handlers::pass_on_processes(&mut call);
    Plan { args: call.args, ..call.plan }
}

pub struct Call<'a> {
    pub name: String,
    /// The arguments, without the program and its verb.
    pub words: Vec<Word>,
    pub args: Args,
    pub process: &'a Segment,
    /// Where the tool works, after any option that changes folder.
    pub cwd: Word,
    pub scene: &'a dyn Scene,
    pub plan: Plan,
    /// This is a dry run, so changes are left out of the plan.
    pub harmless: bool,
    /// Unknown words are left to the gate, since none of them was downloaded or decoded.
    pub is_routine: bool,
    handovers: usize,
    pub git: GitContext,
}

impl Call<'_> {
    fn follow(&mut self, tool: &Tool) {
        self.is_routine = false;
        self.args = Args::parse(&self.words, &[tool]);
        let found = verbs::find(tool, &self.args);
        if verbs::may_hide(tool, &self.args, found.as_ref()) {
            self.emit(Action::Undecided);
        }
        let mut parts = vec![tool];
        if let Some(verbs::Found { verb: Verb::Described(verb), taken }) = &found {
            let words = std::mem::take(&mut self.words).into_iter().enumerate();
            self.words =
                words.filter(|(at, _)| !taken.contains(at)).map(|(_, word)| word).collect();
            parts.insert(0, verb);
            self.args = Args::parse(&self.words, &parts);
        }
        let dry_runs = || parts.iter().flat_map(|part| part.dry_run.iter());
        self.harmless |= dry_runs().any(|condition| self.holds(condition) == Truth::Yes);
        if parts.iter().any(|part| part.routine) {
            self.is_routine = !self.words.iter().any(|word| word.taint.is_unread());
            if self.args.vague {
                self.emit(Action::Undecided);
            }
        }

        self.apply_values();
        if self.args.vague && parts.iter().any(|part| self.may_hide_destination(part)) {
            self.emit(Action::Undecided);
        }
        for part in parts.iter().rev() {
            self.plan.credentials.extend_from_slice(&part.credentials);
            self.plan.writes.extend_from_slice(&part.writes);
            self.plan.privileged |= part.privileged;
            self.plan.mounts |= part.mounts;
            self.plan.detaches |= part.detaches;
            if let Some(prints) = part.prints {
                self.prints(Printed::Kind(prints));
            }
            self.run_variables(&part.runs_variables);
            part.effects.iter().for_each(|step| self.apply(step));
        }
        if let Some(verbs::Found { verb: Verb::Hazard(name), .. }) = found {
            self.emit(Action::Hazard(Hazard { name: name.clone().into(), detail: String::new() }));
        }
        if let Some((handler, part)) =
            parts.iter().find_map(|part| Some((part.handler.as_ref()?, part)))
        {
            if self.args.vague && handlers::has_harmful_options(handler) {
                self.emit(Action::Undecided);
            }
            handlers::run(handler, part, self);
        }
    }

    /// Only where the command sets them: what guardsh inherited is the operator's choice.
    fn run_variables(&mut self, names: &[String]) {
        for value in names.iter().filter_map(|it| self.process.env.assigned_to(it.as_bytes())) {
            self.emit(Action::Shell(value.clone()));
        }
    }

    /// Carries on as the described tool `name` would, given `words`. False if there is none.
    pub fn hand_over(&mut self, name: &str, words: &[Word]) -> bool {
        let Some(next) = self.scene.rules().tool(name) else { return false };
        self.handovers += 1;
        if self.handovers > MAX_HANDOVERS {
            self.emit(Action::Evaluate(Word::any()));
        } else {
            (self.name, self.words) = (name.to_owned(), words.to_vec());
            self.follow(&next);
        }
        true
    }

    pub fn emit(&mut self, action: Action) {
        let is_left_out = match &action {
            Action::Undecided if self.is_routine => true,
            Action::Write { path, .. } if self.is_routine && *path == Word::any() => true,
            Action::Hazard(_) | Action::Undecided => self.harmless || self.args.asks_for_help(),
            Action::Write { .. } | Action::Delete { .. } | Action::Copy { .. } => self.harmless,
            Action::Move { .. } | Action::Git(_) | Action::At(..) => self.harmless,
            _ => false,
        };
        if let Action::ChangeFolder(folder) = &action {
            self.cwd = self.absolute(folder);
        }
        if !is_left_out {
            self.plan.actions.push(action);
        }
    }

    /// Emits a hazard that its rule describes, if the tool surely has it, or says that it may.
    pub fn hazard_if(&mut self, truth: Truth, name: &'static str) {
        match truth {
            Truth::Yes => self.emit(Action::hazard(name, "")),
            Truth::Maybe => self.emit(Action::Undecided),
            Truth::No => {}
        }
    }

    pub fn write(&mut self, path: &Word, mode: WriteMode) {
        self.emit(Action::Write { path: path.clone(), mode });
    }

    pub fn prints(&mut self, printed: Printed) {
        let is_idle = self.harmless || self.args.asks_for_help();
        if !(is_idle && matches!(printed, Printed::Kind(Prints::Secret))) {
            self.plan.prints = printed;
        }
    }

    /// The output is these words, each on its own line.
    pub fn prints_lines(&mut self, lines: &[Word]) {
        let mut text = Word::join(lines, b"\n");
        text.push_bytes(if lines.is_empty() { b"" } else { b"\n" });
        self.prints(Printed::Exactly(text));
    }

    /// The output is the paths that a search finds.
    pub fn prints_found(&mut self, search: Search) {
        self.prints_lines(&[Word::unknown(Unknown::Paths(Rc::new(search)))]);
    }

    /// Each word as it is written and as an absolute path, if all of them are known.
    pub fn roots(&self, words: &[Word]) -> Option<Vec<(PathBuf, PathBuf)>> {
        words.iter().map(|word| Some((word.to_path()?, self.path(word)?))).collect()
    }

    pub fn holds(&self, condition: &str) -> Truth {
        self.args.holds(condition, &|name| self.variable(name))
    }

    pub fn world(&self) -> &dyn World {
        self.scene.world()
    }

    pub fn variable(&self, name: &str) -> Option<Word> {
        self.process.env.get(name.as_bytes(), self.world())
    }

    pub fn stdin(&self) -> Word {
        self.scene.contents(&"-".into(), self.process)
    }

    pub fn absolute(&self, path: &Word) -> Word {
        if path.prefix().starts_with(b"/") {
            path.clone()
        } else if path.prefix().is_empty() && path.with_stand_ins().is_none() {
            Word::any()
        } else {
            Word::join([&self.cwd, path], b"/")
        }
    }

    pub fn path(&self, word: &Word) -> Option<PathBuf> {
        word.to_path_in(&self.cwd)
    }

    /// What is at a path, following links.
    pub fn entry(&self, word: &Word) -> Option<Entry> {
        self.world().entry(&paths::resolve(self.world(), &self.path(word)?))
    }

    pub fn is_folder(&self, word: &Word) -> bool {
        self.path(word).is_some_and(|path| paths::is_folder(self.world(), &path))
    }
}
