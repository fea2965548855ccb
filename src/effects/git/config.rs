//! git's configuration, some of which runs programs or redirects pushes.

use super::{GitEvent, record, repository};
use crate::effects::call::Call;
use crate::effects::{Action, Printed, WriteMode};
use crate::model::Word;
use crate::rules::schema::Prints;

/// Keys whose value is a command that git will run.
const RUNS: [&str; 17] = [
    "core.editor",
    "core.pager",
    "core.sshcommand",
    "core.fsmonitor",
    "core.askpass",
    "core.gitproxy",
    "sequence.editor",
    "diff.external",
    "diff.*.command",
    "diff.*.textconv",
    "difftool.*.cmd",
    "mergetool.*.cmd",
    "merge.*.driver",
    "filter.*.*",
    "pager.*",
    "gpg*.program",
    "remote.*.*pack",
];
/// Keys that point git at other files that it will run or obey.
const INCLUDES: [&str; 4] = ["core.hookspath", "include.path", "includeif.*", "init.templatedir"];
/// Values of the keys in [`RUNS`] that start no program worth a thought.
const PLAIN: [&str; 9] = ["", "true", "false", "cat", "less", "vi", "vim", "nano", ":"];

fn is_among(patterns: &[&str], key: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| crate::effects::args::wildcard(pattern, key.to_lowercase().as_bytes()))
}

/// The command that a setting makes git run, if any.
fn command_in(key: &str, value: &Word) -> Option<Word> {
    if is_among(&["alias.*", "credential*.helper"], key) {
        return value.prefix().starts_with(b"!").then(|| value.skip(1));
    }
    (is_among(&RUNS, key) && !PLAIN.iter().any(|plain| value.is(plain))).then(|| value.clone())
}

/// Emits the connection that a setting leads to.
fn redirects(call: &mut Call, key: &str, value: &Word) {
    let rewritten = key.strip_prefix("url.").and_then(|rest| Some(rest.rsplit_once('.')?.0.into()));
    let named =
        is_among(&["remote.*.url", "remote.*.pushurl", "http*.proxy"], key).then(|| value.clone());
    if let Some(url) = rewritten.or(named) {
        super::remote::reach(call, &url, false);
    }
}

/// Takes in each `-c KEY=VALUE`.
pub(super) fn apply_given(call: &mut Call) {
    for setting in call.args.values("-c").cloned().collect::<Vec<_>>() {
        let key = setting.prefix().split(|&byte| byte == b'=').next().unwrap_or_default();
        if setting.is_open() && !setting.prefix().contains(&b'=') {
            call.emit(Action::Undecided);
        }
        apply(call, &String::from_utf8_lossy(key), setting.skip(key.len() + 1));
    }
}

/// Takes in a setting that holds for this command only.
pub(super) fn apply(call: &mut Call, key: &str, value: Word) {
    if let Some(command) = command_in(key, &value).filter(|_| !key.starts_with("alias.")) {
        call.emit(Action::Shell(command));
    }
    redirects(call, key, &value);
    call.git.settings.push((key.to_lowercase(), value));
}

pub(super) fn lookup(call: &Call, key: &str) -> Option<Word> {
    let given = call
        .git
        .settings
        .iter()
        .rfind(|(own, _)| own.eq_ignore_ascii_case(key))
        .map(|(_, it)| it.clone());
    let set_earlier = || {
        call.scene.git_events(call.process).into_iter().rev().find_map(|(event, _)| match event {
            GitEvent::Configured(own, value) if own.eq_ignore_ascii_case(key) => {
                Some(value.clone())
            }
            _ => None,
        })
    };
    let stored = || {
        let config = repository(call)?.config();
        config
            .iter()
            .rfind(|(own, _)| own.eq_ignore_ascii_case(key))
            .map(|(_, it)| it.as_str().into())
    };
    given.or_else(set_earlier).or_else(stored)
}

pub fn config(call: &mut Call) {
    let args = call.args.clone();
    let (verb, operands) = match args.operands.split_first() {
        Some((verb, rest)) if verb.known().is_some_and(|text| !text.contains(&b'.')) => {
            (verb.as_str(), rest)
        }
        _ => (None, args.operands.as_slice()),
    };
    if args.has("--get --list") || matches!(verb, Some("get" | "list")) {
        return;
    }
    if let [key, value, ..] = operands {
        let Some(key) = key.as_str() else { return call.emit(Action::Undecided) };
        if command_in(key, value).is_some() || is_among(&INCLUDES, key) {
            let detail = format!("Setting {key} makes git run a program later, unwatched.");
            call.emit(Action::hazard("persistence", detail));
        }
        redirects(call, key, value);
        record(call, GitEvent::Configured(key.to_owned(), value.clone()));
    } else if !args.has("--unset --edit") && verb.is_none() {
        return;
    }
    let file = match args.value("--file") {
        Some(file) => file.clone(),
        None if args.has("--system") => "/etc/gitconfig".into(),
        None if args.has("--global") => {
            Word::join([&call.variable("HOME").unwrap_or_default(), &".gitconfig".into()], b"/")
        }
        None => return call.write(&".".into(), WriteMode::Touch),
    };
    call.write(&file, WriteMode::Edit);
}

/// `credential fill` prints what a helper holds. An empty helper drops all that come before it, and
/// then only the files of later `store` helpers can be shown.
pub fn credential(call: &mut Call) {
    let store = |helper: &Word| {
        let starts = ["store --file=", "store --file "];
        let start = starts.iter().find(|start| helper.prefix().starts_with(start.as_bytes()))?;
        // The helper's shell expands and splits the rest.
        let file = helper.skip(start.len());
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
        file.with_stand_ins()?.iter().all(is_plain).then_some(Action::Read(file))
    };
    let settings =
        call.git.settings.iter().filter(|(key, _)| is_among(&["credential*.helper"], key));
    let helpers: Vec<_> = settings.collect();
    let reset =
        helpers.iter().rposition(|(key, value)| key == "credential.helper" && value.is_empty());
    let reads: Option<Vec<Action>> =
        reset.and_then(|at| helpers.iter().skip(at + 1).map(|(_, helper)| store(helper)).collect());
    let may_prompt =
        ["GIT_ASKPASS", "SSH_ASKPASS"].iter().any(|name| call.variable(name).is_some())
            || lookup(call, "core.askpass").is_some();
    match reads.filter(|_| !may_prompt) {
        Some(reads) => reads.into_iter().for_each(|read| call.emit(read)),
        None => call.prints(Printed::Kind(Prints::Secret)),
    }
}
