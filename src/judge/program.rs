//! Finding out which program a segment starts, and following its plan.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Judge;
use super::step::Step;
use crate::effects::{self, Action, Args, Plan, Printed};
use crate::eval::Outcome;
use crate::model::{Origin, Output, Part, Place, Taint, Unknown, Word, World, paths};
use crate::policy::Arguments;
use crate::rules::schema::{Handler, Prints, Tool, unversioned};

/// How much of a program's file is read to tell what it is.
const HEAD: usize = 256;
/// Programs that behave as whichever name they are started under.
const MANY_FACED: [&str; 3] = ["busybox", "toybox", "coreutils"];
/// Programs that start the tool whose name they are started under.
const DISPATCHERS: [&str; 6] = ["ccache", "sccache", "distcc", "rustup", "snap", "mise"];
/// Arguments with which an unlisted tool asks for its set-up code.
const SETUP_WORDS: [&str; 9] = [
    "init",
    "env",
    "hook",
    "activate",
    "shellenv",
    "completion",
    "completions",
    "shell-init",
    "--bash",
];

impl Judge<'_> {
    pub(super) fn program(&mut self, step: Step) -> Outcome {
        let Some((name, file)) = self.identify(&step) else {
            self.files_may_have_appeared = true;
            match step.process.argv.first().filter(|word| word.taint.is_unread()) {
                Some(code) => self.unknown_code(Some(&step), code, false),
                None => {
                    let args = Args::default();
                    let step = Step { tool: Some("<unknown>"), args: Some(&args), ..step };
                    self.opaque(Some(&step), "unknown-argument", None);
                    self.admit(&step, Arguments::Command(&args));
                }
            }
            return Outcome { output: Word::any(), ..Outcome::default() };
        };
        let tool = self.policy.rules.tool(&name);
        let mut plan = match &tool {
            Some(tool) => effects::plan(&name, tool, &step.process, self),
            None => effects::plan(&name, &Tool::default(), &step.process, self),
        };
        if tool
            .as_ref()
            .is_some_and(|tool| matches!(tool.handler, Some(Handler::Git | Handler::Curl)))
        {
            // They go through all of the environment.
            self.meter.charge(4 * step.process.env.change_count());
        }
        let args = std::mem::take(&mut plan.args);
        let mut step = Step { tool: Some(&name), args: Some(&args), ..step };
        self.admit(&step, Arguments::Command(&args));
        let is_strict = self.executed.is_none() && self.policy.profile.default_deny().is_some();
        if let Some(file) = file.as_ref().filter(|_| is_strict) {
            self.admit_namesake(&step, file, Arguments::Command(&args));
        }
        self.provide_for(&plan);
        if let Some(module) = &plan.module {
            let step = Step { tool: Some(module), ..Step::new(step.id, step.process.clone()) };
            self.admit(&step, Arguments::Command(&args));
        }
        if tool.is_none() {
            self.guess_at(&mut step, &args, &mut plan);
        }
        let is_kept =
            step.process.stdout != Output::Caller && step.process.stdout != Output::Closed;
        if is_kept && matches!(plan.prints, Printed::Kind(Prints::Contents | Prints::Lines)) {
            step.read = Some(Word::default());
        }

        if matches!(plan.prints, Printed::Kind(Prints::Downloaded)) {
            // So is what it saves.
            step.flow.absorb(&Taint::downloaded());
        }

        let was_ungated = self.is_ungated;
        self.is_ungated |= plan.detaches;
        let is_script = file.is_some_and(|file| self.run_file(&mut step, &file));
        plan.actions.into_iter().for_each(|action| self.perform(&mut step, action));
        self.is_ungated = was_ungated;
        let is_fully_seen = tool.as_deref().is_some_and(says_all_it_does);
        self.files_may_have_appeared |= !is_fully_seen;
        if is_strict {
            // The folder that it works in, as its own options have changed that.
            self.open(&step, &".".into(), false);
            if !is_fully_seen {
                self.assume_unseen_effects(&step);
            }
        }

        for taint in [&mut step.flow].into_iter().chain(step.read.as_mut().map(|it| &mut it.taint))
        {
            taint.processes = taint.processes.narrowed().max(plan.lists);
        }
        let prints = if is_script && tool.is_none() { Printed::Child } else { plan.prints };
        self.conclude(step, &name, prints)
    }

    /// The program's name, and its file where that may be a script of the agent's or the project's.
    fn identify(&self, step: &Step) -> Option<(String, Option<PathBuf>)> {
        let word = step.process.argv.first()?;
        let last = match word.known() {
            Some(name) if !name.contains(&b'/') => Cow::Borrowed(word),
            _ => Cow::Owned(word.split(|byte| byte == b'/').pop()?),
        };
        let spelled = last
            .with_stand_ins()
            .filter(|_| !last.parts().starts_with(&[Part::Unknown(Unknown::Name)]));
        let name = spelled?.to_str_lossy().into_owned();
        let file = match &self.executed {
            Some(path) if step.id == 0 => {
                // The kernel goes by the file. Only a program of many faces goes by its name.
                let own = path.file_name()?.to_string_lossy().into_owned();
                let name = if MANY_FACED.contains(&own.as_str()) { name } else { own };
                return Some((self.true_name(name, path), None));
            }
            _ if last.parts() != word.parts() => word.to_path_in(&step.process.cwd),
            _ => self.search_path(&step.process, &last),
        };
        Some((file.as_ref().map_or(name.clone(), |file| self.true_name(name, file)), file))
    }

    /// A link to a described tool, or a copy of one, is that tool.
    fn true_name(&self, name: String, file: &Path) -> String {
        let is_described = self.policy.rules.tool(&name).is_some();
        let place = |path: &Path| self.policy.place_to_read(path);
        if is_described
            && !matches!(place(&paths::normalize(file)), Place::Workspace | Place::Temporary)
        {
            return name;
        }
        let file = paths::resolve(&self.overlay, file);
        let original = self.overlay.origin(&file);
        let other = original.file_name().unwrap_or_default().to_string_lossy();
        let is_disguised = || {
            place(&original) == Place::System
                && unversioned(&other) != unversioned(&name)
                && !MANY_FACED.iter().chain(&DISPATCHERS).any(|it| *it == other)
        };
        let is_other =
            (!is_described || is_disguised()) && self.policy.rules.tool(&other).is_some();
        if is_other { other.into_owned() } else { name }
    }

    /// Follows a script that is run by its own name. False if the file is not one.
    fn run_file(&mut self, step: &mut Step, spelled: &Path) -> bool {
        let file = paths::resolve(&self.overlay, spelled);
        let written = self.overlay.written(&file);
        if let Some(code) = written.as_ref().filter(|code| code.taint.is_unread()) {
            self.unknown_code(Some(step), code, false);
            return false;
        }
        let is_system = || self.policy.place_to_read(&file) == Place::System;
        let head = match &written {
            Some(code) => Some(code.prefix().iter().take(HEAD).copied().collect()),
            None if self.executed.is_some() || is_system() => None,
            None => self.overlay.read(&file, HEAD),
        };
        let Some(head) = head.filter(|head| !head.is_empty() && !head.contains(&0)) else {
            return false;
        };
        let first_line =
            head.strip_prefix(b"#!").and_then(|rest| rest.lines().next()).unwrap_or(b"sh");
        let interpreter = first_line.fields().map(Word::from);
        let is_shell = |word: &[u8]| {
            let name = word.rsplit_str("/").next().unwrap_or_default().to_str_lossy();
            self.policy.rules.tool(&name).is_some_and(|tool| tool.handler == Some(Handler::Shell))
        };
        if written.is_none() && !first_line.fields().any(is_shell) {
            return false;
        }
        let script =
            step.process.argv.first().filter(|word| word.prefix().contains(&b'/')).cloned();
        let rest = step.process.argv.iter().skip(1).cloned();
        let argv = interpreter.chain([script.unwrap_or(spelled.into())]).chain(rest).collect();
        self.perform(step, Action::Run(argv));
        true
    }

    fn provide_for(&mut self, plan: &Plan) {
        if self.overlay.site.is_some() {
            return;
        }
        let needs = &mut self.verdict.needs;
        let [credentials, writes] = &mut self.provided;
        for (patterns, provided, paths) in [
            (&plan.credentials, credentials, &mut needs.credentials),
            (&plan.writes, writes, &mut needs.writes),
        ] {
            for pattern in patterns {
                if !provided.contains(pattern) {
                    provided.insert(pattern.clone());
                    paths.extend(self.policy.expand(pattern).filter(|path| !paths.contains(path)));
                }
            }
        }
        needs.privileges |= plan.privileged;
        needs.mounts |= plan.mounts;
    }

    /// What can be said about a program that the rules do not describe.
    fn guess_at(&mut self, step: &mut Step, args: &Args, plan: &mut Plan) {
        for word in
            args.operands.iter().chain(args.options.iter().filter_map(|given| given.value.as_ref()))
        {
            let text = word.prefix();
            let leaves =
                text.starts_with(b"/") || text.starts_with(b"..") || text.contains_str("/../");
            if leaves && self.executed.is_none() && text.contains_str("/.") {
                self.open(step, word, true);
            }
        }
        if args
            .operands
            .iter()
            .chain(step.process.argv.get(1))
            .any(|it| SETUP_WORDS.iter().any(|word| it.is(word)))
        {
            plan.prints = Printed::Kind(Prints::Setup);
        }
        // Whatever it makes of downloaded text is no more trustworthy.
        let input = self.data(&"-".into(), &step.process, false).taint;
        step.flow.absorb(&Taint { secret: None, encloses: None, ..input });
    }

    /// Works out what the program printed, and sends that where its output goes.
    fn conclude(&mut self, mut step: Step, name: &str, prints: Printed) -> Outcome {
        let line = |kind| Word::join([&Word::unknown(kind), &Word::default()], b"\n");
        let children = std::mem::take(&mut step.children);
        let is_listing = |text: &Word| match text.parts() {
            [Part::Unknown(Unknown::Paths(_) | Unknown::Name), Part::Bytes(end)] => end == b"\n",
            _ => false,
        };
        let mut flow = step.flow.clone();
        let own = match (&prints, step.read.take()) {
            (Printed::Child | Printed::Kind(Prints::Nothing), _) => Word::default(),
            (Printed::Exactly(text), _) => text.clone(),
            (Printed::Kind(Prints::Name), _) => line(Unknown::Name),
            (Printed::Kind(Prints::Setup), _) => line(Unknown::Setup),
            (Printed::Kind(Prints::Contents), Some(text)) => text,
            (Printed::Kind(Prints::Lines), Some(text)) if is_listing(&text) => text,
            _ => Word::any(),
        };
        match prints {
            Printed::Kind(Prints::Decoded) => flow.decoded = true,
            Printed::Kind(Prints::Downloaded | Prints::Untrusted) if !flow.downloaded => {
                flow.absorb(&Taint::downloaded())
            }
            Printed::Kind(Prints::Secret) => {
                flow.absorb(&Taint::secret(&format!("a secret that {name} holds")))
            }
            _ => {}
        }
        let distrusts = self.policy.profile.distrusts_fetches();
        if distrusts && matches!(prints, Printed::Kind(Prints::Downloaded | Prints::Untrusted))
            || self.policy.rules.list(|policy| &policy.untrusted.tools).any(|tool| tool == name)
        {
            self.taint(&step, Origin::Tool, || crate::model::text::command_line(&step.process));
        }
        let is_silent = own.is_empty();
        let mut output = children.output;
        output.append(&self.deliver(&step, &if is_silent { own } else { own.tainted(&flow) }));
        match prints {
            Printed::Child => Outcome { output, ..children },
            _ => Outcome {
                output,
                remember: step.is_remembered.then_some(step.id),
                ..Outcome::default()
            },
        }
    }
}

/// Whether a description covers every file that the tool may create.
fn says_all_it_does(tool: &Tool) -> bool {
    let runs_code = matches!(
        tool.handler,
        Some(Handler::Git | Handler::Interpreter | Handler::Make | Handler::Tool(_))
    );
    tool.verbs.is_empty()
        && !runs_code
        && (tool.handler.is_some()
            || tool.prints.is_some()
            || tool.effects.iter().any(|step| step.when.is_empty()))
}
