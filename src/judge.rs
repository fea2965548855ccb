//! From a request to a verdict. The evaluator hands each segment to the [`Judge`], which finds its
//! effects, asks the policy about them, and feeds nested commands back to the evaluator.

mod change;
mod code;
mod elsewhere;
mod files;
mod flow;
mod git;
mod location;
mod loss;
mod meter;
mod network;
mod overlay;
mod program;
mod report;
mod scene;
mod search_path;
mod step;
mod strict;
mod tree;
mod vacancies;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use meter::Meter;
use overlay::Overlay;
use search_path::SearchPath;
use step::Step;

use crate::effects::git::GitEvent;
use crate::effects::{Action, WriteMode};
use crate::eval::{self, Budget, Outcome, Presence, Problem, Runner, Shell};
use crate::model::{
    Decision, Effect, Expression, Finding, Keep, Origin, Output, Request, Script, SecretVariable,
    Segment, SegmentId, Situation, Verdict, Word, World, paths,
};
pub use crate::policy::is_disposable;
use crate::policy::{Arguments, Policy};
use crate::rules::Rules;

/// The one decision function: the dry run, the shell, the gate and the hooks all call it.
pub fn judge(request: &Request, rules: &Rules, at: &Situation, world: &dyn World) -> Verdict {
    let profile = match rules.profile(at.profile.as_deref(), at.role.as_deref()) {
        Ok(profile) => profile,
        Err(cause) => return misconfigured(cause),
    };
    let meter = &Meter::new(world);
    let mut judge = Judge {
        meter,
        policy: Policy::new(rules, profile, at, meter),
        overlay: Overlay::new(meter, &at.workspace),
        verdict: Verdict::default(),
        budget: Budget::default(),
        kept: HashSet::default(),
        named: HashSet::default(),
        provided: Default::default(),
        git_events: Vec::new(),
        new_trees: Vec::new(),
        fresh: Cell::new(0),
        expressions: RefCell::default(),
        search_path: Cell::new(None),
        executed: None,
        tainting: None,
        is_ungated: !at.gated,
        files_may_have_appeared: false,
        taken_away: Vec::new(),
        vacancies: Default::default(),
    };
    let process = Segment { cwd: at.cwd.as_path().into(), ..Segment::default() };
    match request {
        Request::Shell(script) => judge.script(script, process),
        Request::Program { path, argv } => {
            judge.executed = Some(path.clone());
            // Its parent is hidden code, whose output and unknown values are out of sight anyway.
            let argv = argv.iter().map(|word| word.as_slice().into()).collect();
            judge.run(Segment { argv, stdout: Output::Captured, on_disk: true, ..process });
        }
        Request::Tool { .. } => judge.agent_tool(request, process),
    }
    judge.finish()
}

fn misconfigured(cause: String) -> Verdict {
    let finding = Finding {
        effect: Effect::Opaque { name: "configuration".into() },
        tool: None,
        segment: None,
        decision: Decision::Deny,
        rule: "configuration".into(),
        source: None,
        reason: format!("Nothing runs, since {cause}."),
        safer: None,
        is_final: true,
        deferred: false,
    };
    Verdict { findings: vec![finding], ..Verdict::default() }
}

struct Judge<'a> {
    policy: Policy<'a>,
    overlay: Overlay<'a>,
    verdict: Verdict,
    budget: Budget,
    meter: &'a Meter<'a>,
    kept: HashSet<Keep>,
    /// The files of unique work that the command has named for loss so far.
    named: HashSet<PathBuf>,
    /// The patterns of the credentials, and of the writes, that are in `verdict.needs`.
    provided: [HashSet<String>; 2],
    git_events: Vec<(SegmentId, GitEvent)>,
    new_trees: Vec<git::NewTree>,
    fresh: Cell<u32>,
    /// By their source, and whether they ignore case.
    expressions: RefCell<HashMap<(String, bool), Option<Expression>>>,
    /// That of the last program.
    search_path: Cell<Option<Rc<SearchPath>>>,
    /// The file that is being executed, where the gate is asking.
    executed: Option<PathBuf>,
    /// The segment that brings in what `verdict.taints` names.
    tainting: Option<SegmentId>,
    /// The gate will not see what is being judged now, so nothing can be left to it.
    is_ungated: bool,
    files_may_have_appeared: bool,
    /// What segments have deleted or moved, and not made again. `None` is a path that is not known.
    taken_away: Vec<Option<PathBuf>>,
    vacancies: vacancies::Vacancies,
}

impl Judge<'_> {
    fn script(&mut self, script: &Script, process: Segment) {
        let shell = Shell {
            code: script.text.as_slice().into(),
            prelude: script.prelude.clone(),
            secret_variables: script.secret_variables.clone(),
            arguments: script.arguments.iter().map(|word| word.as_slice().into()).collect(),
            options: script.options.clone(),
            file: script.file.as_deref().map(Word::from),
            process: Segment { on_disk: script.file.is_some(), ..process },
        };
        self.verdict.scripts.extend(script.file.clone());
        eval::evaluate(shell, self);
    }

    fn agent_tool(&mut self, request: &Request, process: Segment) {
        let Request::Tool { name, arguments, reads, edits, writes, deletes, fetches } = request
        else {
            return;
        };
        let words = |paths: &[PathBuf]| {
            paths.iter().map(|path| Word::from(path.as_path())).collect::<Vec<_>>()
        };
        let write = |mode| move |path| Action::Write { path, mode };
        let actions = (words(reads).into_iter().map(Action::Read))
            .chain(words(edits).into_iter().map(write(WriteMode::Edit)))
            .chain(words(writes).into_iter().map(write(WriteMode::Replace)))
            .chain(words(deletes).into_iter().map(|path| Action::Delete { path, recursive: false }))
            .chain(
                fetches
                    .iter()
                    .map(|url| Action::Connect { address: url.as_str().into(), sends: None }),
            );

        let segment = Segment { argv: vec![name.as_str().into()], ..process };
        let mut step = Step::new(0, Cow::Borrowed(&segment));
        step.tool = Some(name);
        self.admit(&step, Arguments::Named(arguments));
        actions.for_each(|action| self.perform(&mut step, action));
        self.deliver(&step, &Word::any().tainted(&step.flow));
        if let Some(url) = fetches.first() {
            let host = crate::effects::address::host(&url.as_str().into());
            self.taint(&step, Origin::Web, || host.unwrap_or("an unknown host".into()));
        }
        self.verdict.segments.push(segment);
    }

    fn keep(&mut self, keep: Keep) {
        if self.kept.insert(keep.clone()) {
            self.verdict.keeps.push(keep);
        }
    }

    fn taint(&mut self, step: &Step, origin: Origin, what: impl FnOnce() -> String) {
        self.tainting.get_or_insert(step.id);
        self.verdict.taints.get_or_insert_with(|| origin.cause(what()));
    }

    /// What has tainted the run by this step. No program is held to what it fetches itself.
    fn tainted_by(&self, step: Option<&Step>) -> Option<&str> {
        let is_later = step.map(|step| step.id) != self.tainting;
        self.policy.at.tainted_by.as_deref().or(self.verdict.taints.as_deref().filter(|_| is_later))
    }
}

impl Runner for Judge<'_> {
    fn world(&self) -> &dyn World {
        &self.overlay
    }

    fn budget(&mut self) -> &mut Budget {
        &mut self.budget
    }

    fn run(&mut self, segment: Segment) -> Outcome {
        // Its place is taken first, so that what it starts comes after it.
        let id = self.verdict.segments.len();
        self.verdict.segments.push(Segment::default());
        let outcome = self.segment(id, &segment);
        self.meter.charge_copy(segment.cwd.size());
        // Whatever comes next finds out if that was too much.
        self.meter.settle(&mut self.budget);
        if let Some(slot) = self.verdict.segments.get_mut(id) {
            *slot = segment;
        }
        outcome
    }

    fn contents(&mut self, path: &Path) -> Option<(Word, bool)> {
        self.script_contents(path)
    }

    fn files_may_have_appeared(&self) -> bool {
        self.files_may_have_appeared || self.overlay.site.is_some()
    }

    fn presence(&self, path: &Path) -> Presence {
        // No build removes `.env`, so `make; [ -f .env ] || cp .env.example .env` loses nothing.
        let is_lasting = || self.overlay.site.is_none() && self.policy.has_secret_name(path);
        if self.taken_away.iter().flatten().any(|gone| paths::is_within(path, gone)) {
            Presence::Doubtful
        } else if self.files_may_have_appeared() && !is_lasting()
            || self.taken_away.contains(&None)
            || self.policy.world.entry(path).is_none()
        {
            Presence::Likely
        } else {
            Presence::Intact
        }
    }

    fn report(&mut self, problem: Problem) {
        self.problem(problem);
    }

    fn leave(&mut self, secret_variables: Vec<SecretVariable>) {
        self.verdict.secret_variables = secret_variables;
    }
}
