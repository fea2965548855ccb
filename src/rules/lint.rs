//! Entries that are valid, but cannot match what their author must have meant.

use std::collections::BTreeSet;

use super::path_patterns::{Lead, WILDCARDS, alternatives, expand_variable};
use super::schema::{Condition, Does, EffectKind, Located, Matcher, Policy, Subject, Tool, Verb};
use super::{Loaded, Rules, Sway};
use crate::model::{Decision, Situation, World, paths, pattern, text};

const OPAQUE: [&str; 9] = [
    "unread-script",
    "unseen-effects",
    "unknown-code",
    "downloaded-code",
    "decoded-code",
    "unknown-argument",
    "too-complex",
    "syntax",
    "limit",
];
const PLACEHOLDERS: [&str; 5] = ["effect", "verb", "path", "command", "taint"];

struct Lint<'a> {
    rules: &'a Rules,
    at: &'a Situation,
    world: &'a dyn World,
    hazards: BTreeSet<String>,
}

impl Rules {
    /// Warnings about every file but the built-in one, each with its place.
    pub fn warnings(&self, at: &Situation, world: &dyn World) -> Vec<String> {
        let lint = Lint { rules: self, at, world, hazards: self.hazards() };
        let all = self.layers.iter().skip(1).flat_map(|loaded| lint.file(loaded));
        all.map(|warning| text::visible(warning.as_bytes())).collect()
    }

    /// Every hazard that some command can have.
    fn hazards(&self) -> BTreeSet<String> {
        let built_in = self.layers.iter().take(1).flat_map(|loaded| loaded.policy.rules.iter());
        let matchers = built_in.filter_map(|rule| rule.value.clause());
        let mut names: BTreeSet<_> = matchers.flat_map(|(_, it)| it.hazard.to_vec()).collect();
        let written = self.layers.iter().flat_map(|loaded| loaded.tools.keys()).map(String::as_str);
        let built_in = Self::built_in_tools().filter_map(|name| self.tool(name));
        for tool in written.filter_map(|name| self.tool(name)).chain(built_in) {
            let steps = tool.with_verbs().flat_map(|tool| &tool.effects);
            names.extend(steps.filter(|it| it.does == Does::Hazard).map(|it| it.subject.clone()));
            names.extend(tool.verbs.values().filter_map(|verb| match verb {
                Verb::Hazard(name) => Some(name.clone()),
                _ => None,
            }));
        }
        names
    }
}

impl Lint<'_> {
    fn file(&self, Loaded { file, policy, .. }: &Loaded) -> Vec<String> {
        let mut found = Vec::from_iter(self.lists(policy).map(|it| format!("{file}: {it}")));
        for Located { line, value: rule } in policy.rules.iter() {
            let faults = rule.clause().map(|(decision, matcher)| self.matcher(decision, matcher));
            let faults = faults.into_iter().flatten().chain(placeholder(&rule.reason));
            found.extend(faults.map(|fault| format!("{file}:{line}: `{}`: {fault}", rule.id)));
        }
        for (name, Located { line, value: profile }) in &policy.profiles {
            let programs = profile.programs.iter().chain(profile.program.keys());
            let arguments = profile.program.iter().flat_map(|(program, entry)| {
                entry.arguments.keys().filter_map(|argument| self.argument(program, argument))
            });
            let faults = programs.filter_map(|it| exact_program(it)).chain(arguments);
            found.extend(faults.map(|fault| format!("{file}:{line}: `{name}`: {fault}")));
        }
        found
    }

    fn lists(&self, policy: &Policy) -> impl Iterator<Item = String> {
        let Policy { hosts, untrusted, files, places, .. } = policy;
        let open = [&places.temporary, &places.cache, &places.sink, &places.outside];
        let closed = [&places.startup, &places.credentials, &places.system, &places.device];
        let closed = closed.into_iter().chain([&places.vital, &untrusted.paths]);
        let open = open.into_iter().flat_map(|list| list.iter());
        let names = [&*files.generated, &files.output, &files.output_if_ignored, &files.secret];
        let names = names.into_iter().chain([&files.template]).flat_map(|list| list.iter());
        let names = names.filter(|name| name.contains('/'));
        (hosts.listed.iter().filter_map(|it| host(it)))
            .chain(untrusted.tools.iter().filter_map(|it| exact_program(it)))
            .chain(open.filter_map(|it| self.path(it, Sway::Loosens)))
            .chain(closed.flat_map(|it| it.iter()).filter_map(|it| self.path(it, Sway::Tightens)))
            .chain(names.map(|name| format!("`{name}` is a path, but [files] matches names")))
    }

    fn matcher(&self, decision: Decision, matcher: &Matcher) -> Vec<String> {
        let (path, except) = Sway::of_path_and_except(decision);
        let hazards = matcher.hazard.iter().filter(|it| !matches_any(it, &self.hazards));
        let opaque = matcher.opaque.iter().filter(|it| !matches_any(it, OPAQUE));
        let conditions = matcher.with.iter().flat_map(|text| Condition::alternatives(text));
        (hazards.map(|name| format!("no tool has the hazard `{name}`")))
            .chain(opaque.map(|name| format!("`{name}` is not one of {}", OPAQUE.join(", "))))
            .chain(matcher.tool.iter().filter_map(|it| program(it)))
            .chain(matcher.host.iter().filter_map(|it| host(it)))
            .chain(matcher.path.iter().filter_map(|it| self.path(it, path)))
            .chain(matcher.except.iter().filter_map(|it| self.path(it, except)))
            .chain(conditions.filter_map(|condition| self.condition(condition, &matcher.tool)))
            .chain(arguments(matcher))
            .chain(kinds(matcher))
            .collect()
    }

    fn path(&self, pattern: &str, sway: Sway) -> Option<String> {
        if pattern.trim() != pattern {
            return Some(format!("`{pattern}` starts or ends with a space"));
        }
        alternatives(pattern).iter().find_map(|choice| {
            if choice.starts_with('{') && choice.contains(['~', '$']) {
                return Some(format!("the braces in `{pattern}` cannot be opened; write a list"));
            }
            let Some(plain) = expand_variable(choice) else {
                return Some(format!("the variable in `{pattern}` is not set to an absolute path"));
            };
            let lead = Lead::of(&plain, self.at, self.world);
            if lead.as_ref().map_or(&*plain, |it| it.rest).split('/').any(|name| name == "..") {
                return Some(format!("no path matches the `..` after a wildcard in `{pattern}`"));
            }
            let lead = lead.filter(|_| sway == Sway::Loosens)?;
            let link = self.rules.movable_link(&lead, self.at, self.world)?;
            Some(format!(
                "`{pattern}` loosens nothing beyond the link {}, which an agent could point \
                 elsewhere; write {}",
                link.display(),
                paths::resolve(self.world, &lead.path).join(lead.rest).display()
            ))
        })
    }

    fn condition(&self, condition: Condition, programs: &[String]) -> Option<String> {
        if programs.is_empty() || programs.iter().any(|name| name.contains(WILDCARDS)) {
            return None;
        }
        let any = |test: &dyn Fn(&Tool) -> bool| {
            let mut tools = programs.iter().filter_map(|name| self.rules.tool(name));
            tools.any(|tool| tool.with_verbs().any(test))
        };
        match condition.subject {
            Subject::Operand(name) if !any(&|tool| tool.has_operand(name)) => Some(format!(
                "the tool has no operand named `{name}`; `arguments={name}` tests for that word"
            )),
            Subject::Option(name)
                if condition.patterns.is_some() && !any(&|tool| tool.has_value(name)) =>
            {
                Some(format!("`{name} VALUE` is not matched until the tool's `values` list it"))
            }
            Subject::Stdin | Subject::Path(_) => Some("`with` cannot test a path or stdin".into()),
            _ => None,
        }
    }

    /// A program that the rules do not describe may be an agent's own tool, with any names.
    fn argument(&self, program: &str, name: &str) -> Option<String> {
        let tool = self.rules.tool(program)?;
        let is_known = name == "*"
            || name.starts_with('-')
            || name.parse::<usize>().is_ok_and(|position| position > 0)
            || tool.with_verbs().any(|tool| tool.has_operand(name));
        (!is_known).then(|| format!("{program} has no option, operand or position `{name}`"))
    }
}

fn matches_any(pattern: &str, names: impl IntoIterator<Item: AsRef<str>>) -> bool {
    let matches =
        |name: &str| pattern::matches(pattern.as_bytes(), name.as_bytes(), <_>::default());
    names.into_iter().any(|name| matches(name.as_ref()))
}

fn program(pattern: &str) -> Option<String> {
    let is_odd =
        pattern.is_empty() || pattern.contains(['/', ',', '|', '{']) || has_blanks(pattern);
    is_odd.then(|| format!("`{pattern}` is not the name of one program, without its folder"))
}

/// Spaces, and the invisible marks that come along with pasted text.
fn has_blanks(name: &str) -> bool {
    name.contains(char::is_whitespace) || text::visible(name.as_bytes()) != name
}

fn exact_program(name: &str) -> Option<String> {
    let pattern = || format!("`{name}` is taken as a name, not as a pattern");
    program(name).or_else(|| name.contains(['*', '?']).then(pattern))
}

fn host(pattern: &str) -> Option<String> {
    if !pattern.is_ascii() {
        return Some(format!("hosts are compared in ASCII, so write `{pattern}` in its xn-- form"));
    }
    let has_port = pattern.matches(':').count() == 1;
    let is_odd =
        has_port || pattern.contains(['/', '@', ' ', ',', '{']) || pattern.starts_with('.');
    is_odd.then(|| format!("`{pattern}` is not a host's name, such as `*.example.com`"))
}

fn arguments(matcher: &Matcher) -> Option<String> {
    match &*matcher.args {
        [first, ..] if matcher.tool.contains(first) => {
            Some(format!("`args` starts after the program's name, so leave out `{first}`"))
        }
        [only] if only.contains(' ') => {
            Some(format!("`{only}` is one argument; `args` takes a list with an item for each"))
        }
        _ => None,
    }
}

/// Whether `effect` leaves out every kind that the other keys apply to.
fn kinds(matcher: &Matcher) -> Option<String> {
    let fits = |kinds: &[EffectKind]| {
        matcher.effect.is_empty() || matcher.effect.iter().any(|kind| kinds.contains(kind))
    };
    let (key, _) = matcher.narrowing_keys().find(|(_, kinds)| !fits(kinds))?;
    Some(format!("no effect of that kind has a `{key}`"))
}

fn placeholder(reason: &str) -> Option<String> {
    let mut names = reason.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
    let is_word = |name: &str| !name.is_empty() && name.chars().all(char::is_alphabetic);
    let name = names.find(|name| is_word(name) && !PLACEHOLDERS.contains(name))?;
    Some(format!("`{{{name}}}` in `reason` stands for nothing"))
}
