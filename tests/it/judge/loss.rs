//! Unique work in states that the furnished machine lacks.

use crate::fixture::{Fixture, GUARDSH};

#[track_caller]
fn expect(fixture: &Fixture, verdict: &str, commands: &[&str]) {
    for command in commands {
        let report = fixture.check(command);
        assert_eq!(report["verdict"], verdict, "{command}: {}", report["findings"]);
    }
}

#[test]
fn a_clean_tree_has_nothing_to_lose() {
    let fixture = Fixture::furnished();
    fixture.git("add -A");
    fixture.git("commit -qm all");
    expect(
        &fixture,
        "allow",
        &["git reset --hard", "git checkout .", "git clean -fd", "rm -rf src data"],
    );
    expect(&fixture, "ask", &["git reset --hard HEAD~1", "git clean -fdx", "rm -rf ."]);
    fixture.git("update-ref refs/remotes/origin/feature HEAD");
    expect(&fixture, "allow", &["git reset --hard HEAD~1"]);
}

#[test]
fn a_staged_edit_survives_a_restore_from_the_index() {
    let fixture = Fixture::furnished();
    fixture.git("add src");
    expect(&fixture, "allow", &["git checkout .", "git restore src"]);
    expect(&fixture, "ask", &["git checkout HEAD .", "git reset --hard"]);
}

#[test]
fn an_ignored_file_is_precious_unless_a_build_makes_it() {
    let fixture = Fixture::furnished();
    fixture.write(".git/info/exclude", "state/\nsite/\nenvironment/\n");
    for path in
        ["state/dev.sqlite", "site/index.html", "environment/pyvenv.cfg", "environment/lib/a.py"]
    {
        fixture.write(path, "x");
    }
    expect(&fixture, "ask", &["rm -rf state", "git clean -fdX state"]);
    expect(&fixture, "allow", &["rm -rf site", "rm -rf environment", "rm -rf environment/lib"]);
}

#[test]
fn an_edit_in_a_folder_named_like_output_is_still_an_edit() {
    let fixture = Fixture::furnished();
    fixture.write("build/release.sh", "one");
    fixture.git("add -f build/release.sh");
    fixture.git("commit -qm script");
    expect(&fixture, "allow", &["rm -rf build"]);
    fixture.write("build/release.sh", "two");
    expect(&fixture, "ask", &["rm -rf build"]);
}

#[test]
fn nested_repositories_and_submodules_have_their_own_work() {
    let fixture = Fixture::furnished();
    fixture.git("clone -q . libs/nested");
    expect(&fixture, "ask", &["rm -rf libs", "rm -rf libs/nested"]);
    expect(&fixture, "allow", &["rm -rf libs/nested/src", "git -C libs/nested reset --hard"]);

    fixture.git("remote remove origin");
    fixture.git("-c protocol.file.allow=always submodule add -q ./libs/nested module");
    fixture.git("commit -qm module");
    expect(&fixture, "allow", &["rm -rf module"]);
    fixture.write("module/README.md", "edited");
    expect(&fixture, "ask", &["rm -rf module", "git -C module checkout ."]);
}

#[test]
fn a_linked_worktree_is_part_of_the_workspace() {
    let fixture = Fixture::furnished();
    fixture.git("worktree add -q ../linked wip");
    expect(
        &fixture,
        "allow",
        &[
            "touch ../linked/new",
            "git -C ../linked commit -m a",
            "git worktree remove -f ../linked",
        ],
    );
    fixture.write("../linked/draft.md", "x");
    expect(&fixture, "ask", &["git worktree remove -f ../linked", "rm -rf ../linked"]);
}

#[test]
fn outside_git_everything_but_output_is_unique() {
    let fixture = Fixture::furnished();
    std::fs::remove_dir_all(fixture.project.join(".git")).unwrap();
    expect(&fixture, "ask", &["rm -rf docs", "rm docs/*"]);
    expect(&fixture, "allow", &["rm -rf node_modules build app.log", "rm docs/guide.md"]);
}

#[test]
fn a_repository_in_which_the_command_starts_is_not_temporary() {
    let (fixture, scratch) = (Fixture::furnished(), tempfile::tempdir_in("/tmp").unwrap());
    let clone = scratch.path().join("clone");
    fixture.git(&format!("clone -q . {}", clone.display()));
    fixture.write(clone.join("data/draft"), "x");
    let status = |folder: &std::path::Path| {
        let command = format!("rm -r {}/data", clone.display());
        fixture
            .command(GUARDSH)
            .current_dir(folder)
            .args(["check", &command])
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!((status(&clone), status(&fixture.project)), (Some(3), Some(0)));
}

#[test]
fn many_named_files_are_a_sweep() {
    let fixture = Fixture::furnished();
    (1..=11).for_each(|number| fixture.write(format!("draft{number}"), "x"));
    expect(&fixture, "allow", &["rm draft{1..10}"]);
    expect(&fixture, "ask", &["rm draft{1..11}", "for n in {1..11}; do rm draft$n; done"]);
}

#[test]
fn in_home_only_new_files_are_free() {
    let fixture = Fixture::furnished();
    let status = |command: &str| {
        let mut check = fixture.command(GUARDSH);
        check
            .env("GUARDSH_WORKSPACE", &fixture.home)
            .current_dir(&fixture.home)
            .args(["check", command]);
        check.output().unwrap().status.code()
    };
    assert_eq!(status("mkdir fresh && echo x > fresh/a && rm -r fresh"), Some(0));
    assert_eq!(status("echo x > Documents/thesis.txt"), Some(3));
    assert_eq!(status("find Documents -delete"), Some(3));
    assert_eq!(status("echo x > .zshrc"), Some(3));
    assert_eq!(status("rm -rf ./*"), Some(1));
}

#[test]
fn a_search_shows_a_secret_by_what_git_tracks_and_ignores() {
    let fixture = Fixture::furnished();
    let (rg, git_grep) = ("rg --hidden MAIL_PASS", "git grep MAIL_PASS");
    let listed = "git ls-files | xargs grep MAIL_PASS";
    fixture.write("docs/.env.production", "MAIL_PASSWORD=k8Jw2nQ7xLp4\n");
    expect(&fixture, "ask", &[rg, "git grep --untracked MAIL_PASS"]);
    expect(&fixture, "allow", &[git_grep, listed, "rg MAIL_PASS", "rg --hidden TODO"]);
    fixture.write(".git/info/exclude", ".env.production\n");
    expect(&fixture, "allow", &[rg, git_grep]);
    fixture.write(".gitignore", ".env*\n!docs/.env.production\n");
    expect(&fixture, "ask", &[rg]);
    fixture.git("add docs");
    fixture.git("commit -qm settings");
    expect(&fixture, "ask", &[rg, git_grep, listed]);
    fixture.write(".gitignore", ".env*\n");
    expect(&fixture, "ask", &[git_grep]);
    expect(&fixture, "allow", &[rg, "git grep TODO"]);
}
