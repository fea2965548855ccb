//! What git says about a repository, and that asking runs nothing of the repository's.

use std::assert_matches;
use std::rc::Rc;

use guardsh::host::Machine;
use guardsh::model::{ChangeKind, Repository, World};

use super::bash;
use super::snapshot::files;
use crate::fixture::Fixture;

const ADD_SUBMODULE: &str = "git init -q ../lib; echo a > ../lib/a; git -C ../lib add a
    git -C ../lib commit -qm a; git -c protocol.file.allow=always submodule -q add ~/lib vendor/lib
    git commit -qm submodule";

fn repository(fixture: &Fixture, path: &str) -> Rc<dyn Repository> {
    Machine::default().repository(&fixture.project.join(path)).unwrap()
}

/// In the style of `git status --short`, without what is ignored.
fn changes(fixture: &Fixture) -> Vec<String> {
    let changes = repository(fixture, "").changes().unwrap();
    let lines = changes.iter().filter_map(|change| {
        let state = match change.kind {
            ChangeKind::Edited { staged: true, unstaged: true } => "MM",
            ChangeKind::Edited { staged: true, .. } => "M.",
            ChangeKind::Edited { .. } => ".M",
            ChangeKind::Untracked => "??",
            ChangeKind::Ignored => return None,
        };
        Some(format!("{state} {}", change.path.strip_prefix(&fixture.project).unwrap().display()))
    });
    let mut lines: Vec<String> = lines.collect();
    lines.sort();
    lines
}

#[test]
fn changes_are_whatever_head_lacks() {
    let fixture = Fixture::furnished();
    bash(&fixture, ADD_SUBMODULE);
    bash(
        &fixture,
        "echo x >> README.md; git add README.md; rm Makefile; git init -q nested
        git update-index --assume-unchanged src/lib.rs package.json; echo x >> src/lib.rs
        git update-index --skip-worktree docs/guide.md; echo x >> docs/guide.md
        echo x >> vendor/lib/a; echo x > 'vendor/lib/new é'",
    );
    let expected = ".M docs/guide.md,.M src/lib.rs,.M src/main.rs,.M vendor/lib/a,?? data,\
                    ?? nested,?? notes.txt,?? vendor/lib/new é,M. README.md";
    assert_eq!(changes(&fixture).join(","), expected);
    let all = repository(&fixture, "").changes().unwrap();
    let modules = fixture.project.join("node_modules");
    let ignored: Vec<_> = all.iter().filter(|change| change.path.starts_with(&modules)).collect();
    assert_matches!(ignored[..], [only] if only.kind == ChangeKind::Ignored && only.path == modules);
    assert_eq!(repository(&fixture, "").submodules(), [fixture.project.join("vendor/lib")]);
    assert_eq!(repository(&fixture, "nested/not/yet").top(), fixture.project.join("nested"));
}

#[test]
fn history_is_counted_as_git_would_lose_it() {
    let fixture = Fixture::furnished();
    let git = repository(&fixture, "src");
    let only_in = |branch: &str, kept: &[String]| {
        git.commits_only_in(branch, &[format!("refs/heads/{branch}")], kept)
    };
    assert_eq!(only_in("wip", &[]), Some(1));
    assert_eq!(only_in("wip", &["wip".into()]), Some(0));
    assert_eq!([only_in("merged", &[]), only_in("feature", &[])], [Some(0), Some(0)]);
    assert_eq!([only_in("missing", &[]), only_in("--all", &[])], [None, None]);
    assert_eq!(git.head_branch().unwrap(), "feature");
    assert!(git.references().contains(&"refs/remotes/origin/main".into()));
    assert_matches!(&git.stashes()[..], [only] if only.starts_with("WIP on feature"));
    assert!(
        git.is_revision("HEAD~1") && git.is_revision("stash@{0}") && git.is_revision(":/first")
    );
    assert!(
        !git.is_revision("src") && !git.is_revision(&"1".repeat(40)) && !git.is_revision("--all")
    );
    let holds = |revision, path| git.holds(revision, &fixture.project.join(path));
    assert!(holds("wip", "wip.txt") && holds("HEAD", "src") && holds("HEAD", ""));
    assert!(!holds("HEAD", "wip.txt"));
    assert!(git.config().iter().any(|(key, _)| key == "remote.origin.url"));
    assert!(!git.config().iter().any(|(key, _)| key == "core.hookspath"));
}

#[test]
fn an_unborn_branch_has_changes_and_no_history() {
    let fixture = Fixture::empty();
    bash(&fixture, "echo a > a; echo b > b; git add a");
    let git = repository(&fixture, "");
    assert_eq!(changes(&fixture), ["?? b", "M. a"]);
    assert_eq!(git.head_branch().unwrap(), "main");
    assert_eq!(git.commits_only_in("HEAD", &[], &[]), Some(0));
    assert!(git.stashes().is_empty() && !git.is_revision("HEAD"));
}

#[test]
fn a_worktree_counts_only_if_it_points_back() {
    let fixture = Fixture::furnished();
    bash(
        &fixture,
        "git worktree add -q ../linked wip; git init -q ../other-project; mkdir .git/worktrees/{a,b}
        echo ~/Documents/.git > .git/worktrees/a/gitdir; echo ~/other-project/.git > .git/worktrees/b/gitdir",
    );
    let linked = repository(&fixture, "../linked/src");
    assert_eq!(linked.worktrees(), [fixture.project.clone(), fixture.home.join("linked")]);
    assert_eq!(linked.common_dir(), fixture.project.join(".git"));
    assert_eq!(linked.head_branch().unwrap(), "wip");
    assert!(linked.changes().unwrap().is_empty());
}

#[test]
fn a_repository_of_another_user_is_read() {
    let fixture = Fixture::furnished();
    let before = changes(&fixture);
    // Only root can give files away; for anyone else this checks that nothing changes.
    bash(&fixture, "chown -hR 12345 . 2>/dev/null || true");
    assert_eq!(changes(&fixture), before);
}

/// Makes the repository and its submodule run `~/trap` wherever git can be made to.
pub fn booby_trap(fixture: &Fixture) {
    bash(fixture, ADD_SUBMODULE);
    fixture.write_executable(
        "../trap",
        &format!("#!/bin/sh\necho \"$0 $*\" >> '{}/sprung'\nexit 1\n", fixture.home.display()),
    );
    bash(
        fixture,
        r#"for top in . vendor/lib; do (
            cd $top; dir=$(git rev-parse --absolute-git-dir); mkdir -p "$dir/info" "$dir/hooks"
            printf '* filter=a=b diff=d\n*.md filter=long\n' > "$dir/info/attributes"
            for hook in post-index-change reference-transaction post-checkout pre-auto-gc; do
                cp ~/trap "$dir/hooks/$hook"
            done
            for key in core.fsmonitor core.pager core.sshCommand core.alternateRefsCommand gpg.program \
                filter.a=b.clean filter.a=b.smudge diff.external diff.d.textconv pager.status; do
                git config $key ~/trap
            done
            git config -f "$dir/more" filter.long.process ~/trap; git config include.path more
            git config filter.long.required true; git config log.showSignature true
            git config status.submoduleSummary true; git config core.untrackedCache true
            git config remote.lazy.url ssh://host.invalid/x; git config remote.lazy.promisor true
            git config core.repositoryFormatVersion 1; git config extensions.partialClone lazy
        ) done
        touch -d 2001-01-01 README.md src/lib.rs vendor/lib/a"#,
    );
}

#[test]
fn nothing_that_a_repository_controls_is_run_and_nothing_is_written() {
    let fixture = Fixture::furnished();
    booby_trap(&fixture);
    let before = files(&fixture.project, |_| true);
    assert_eq!(changes(&fixture), [".M src/main.rs", "?? data", "?? notes.txt"]);
    let (git, missing) = (repository(&fixture, ""), "1".repeat(40));
    assert_eq!(git.stashes().len(), 1);
    assert!(!git.is_revision(&missing) && !git.holds(&missing, &fixture.project.join("a")));
    assert_eq!(git.commits_only_in(&missing, &[], &[]), None);
    assert!(!fixture.exists("../sprung"), "{}", fixture.read("../sprung"));
    assert_eq!(files(&fixture.project, |_| true), before);

    bash(&fixture, "git status >/dev/null 2>&1 || true");
    assert!(fixture.exists("../sprung"), "the traps catch an ordinary git");
}

#[test]
fn git_is_asked_again_only_where_its_last_answer_could_hide_work() {
    let fixture = Fixture::furnished();
    let session = super::session(&fixture);
    let answer = |file: &str| {
        let repository = session.machine().repository(&fixture.project).unwrap();
        repository.changes_for(&fixture.project.join(file)).unwrap()
    };
    let is_edited = |file: &str| {
        let changes = answer(file);
        let change = changes.iter().find(|it| it.path.ends_with(file)).unwrap();
        matches!(change.kind, ChangeKind::Edited { .. })
    };
    let first = answer("notes.txt");
    assert!(Rc::ptr_eq(&first, &answer("app.log")));
    session.end_command();
    assert!(!Rc::ptr_eq(&first, &answer("notes.txt")));
    bash(&fixture, "echo edit >>README.md");
    assert!(is_edited("README.md"));
    bash(&fixture, "git add -f app.log");
    assert!(is_edited("app.log"));
}
