//! Commands that reach other repositories.

use bstr::ByteSlice;

use super::{GitEvent, config, record, repository};
use crate::effects::call::Call;
use crate::effects::{Action, Truth, WriteMode, address};
use crate::model::Word;

/// Emits the connection to `url`, unless that is a local path or the name of a remote.
pub(super) fn reach(call: &mut Call, url: &Word, sends: bool) {
    let text = url.prefix();
    if text.starts_with(b"ext::") {
        call.emit(Action::Shell(url.skip("ext::".len())));
    } else if !is_local(url) && (text.contains(&b':') || url.is_open()) {
        let address = address::remote_path(url).filter(|_| !text.contains_str("://"));
        let address = address.map_or(url.clone(), |(host, _)| host);
        call.emit(Action::Connect { address, sends: sends.then(Word::any) });
    }
}

fn is_local(url: &Word) -> bool {
    url.prefix().starts_with(b"/")
        || url.prefix().starts_with(b".")
        || url.prefix().starts_with(b"file://")
}

/// For a command with the operand `URL`, and for `clone` the operand `FOLDER` too.
pub fn transfer(call: &mut Call) {
    let args = call.args.clone();
    let Some(url) = args.operand("URL").first() else { return };
    reach(call, url, false);
    for refspec in args.operand("REFSPEC") {
        if refspec.is_open() && refspec.prefix().is_empty() {
            call.emit(Action::Undecided);
        }
        let is_forced = refspec.prefix().starts_with(b"+");
        let ends = refspec.skip(is_forced.into()).split(|byte| byte == b':');
        if let ([source, branch], Some(repository)) = (ends.as_slice(), repository(call))
            && (is_forced || args.has("-f --force"))
        {
            let branch = branch.replace(b"refs/heads/", &Word::default());
            let source = if url.is(".") { source.clone() } else { Word::join([url, source], b"/") };
            super::history::move_branch(call, &*repository, Some(&branch), &source);
        }
    }
    if call.name == "git-clone" {
        config::apply_given(call);
        let named_after = url.split(|byte| byte == b'/' || byte == b':').pop().unwrap_or_default();
        let default = named_after.replace(b".git", &Word::default());
        let folder = args.operand("FOLDER").first().cloned().unwrap_or(default);
        super::create(call, &folder, None);
        call.emit(Action::MakeFolder(folder));
    }
}

pub fn push(call: &mut Call) {
    record(call, GitEvent::Pushed);
    let args = call.args.clone();
    let (remote, refspecs) =
        args.operands.split_first().map_or((None, &[][..]), |(it, rest)| (Some(it), rest));
    let remote = args.value("--repo").or(remote).cloned().unwrap_or("origin".into());
    reach(call, &remote, true);
    call.emit(Action::Upload(Word::default()));

    let setting = |name: &str| config::lookup(call, &format!("remote.{}.{name}", remote.as_str()?));
    let is_forcing = |refspec: &Word| matches!(refspec.prefix(), [b'+', ..] | [b':', _, ..]);
    let configured = refspecs.is_empty()
        && (setting("mirror").is_some_and(|it| !it.is("false"))
            || setting("push").is_some_and(|it| is_forcing(&it)));
    let rewrites = (args.may_have("--force --force-with-lease --mirror --delete --prune"))
        .max((configured || refspecs.iter().any(is_forcing)).into());
    if rewrites == Truth::No {
        // What is on the remote is no longer unique.
        let current = repository(call).and_then(|repository| repository.head_branch());
        let pushed = refspecs
            .iter()
            .filter_map(|refspec| refspec.split(|byte| byte == b':').into_iter().next());
        for name in
            pushed.map(|name| name.to_string()).chain(current.filter(|_| refspecs.is_empty()))
        {
            record(call, GitEvent::Merged(name));
        }
        return;
    }
    let url = if is_local(&remote) { Some(remote.clone()) } else { setting("url") };
    match url.filter(|url| is_local(url) && !url.is(".")) {
        Some(path) => call.write(&path.replace(b"file://", &Word::default()), WriteMode::Edit),
        None => call.hazard_if(rewrites, "remote-history"),
    }
}
