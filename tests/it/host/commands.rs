//! Commands that really run beneath guardsh, and what is kept of them.

use super::snapshot::{assert_same, snapshot, store_size};
use super::store::{references, undo};
use super::{ALLOW_SWEEPS, TIDY, bash, has_gate, last_record, tick};
use crate::fixture::{Fixture, GUARDSH, text};

#[track_caller]
fn run(fixture: &Fixture, command: &str) {
    let output = fixture.guardsh(&["-c", command]);
    assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
}

#[track_caller]
fn refused(fixture: &Fixture, command: &str) {
    assert_eq!(fixture.guardsh(&["-c", command]).status.code(), Some(126), "{command}");
}

#[test]
fn a_named_file_goes_without_a_question_and_comes_back_by_the_logs_reference() {
    let fixture = Fixture::furnished();
    run(&fixture, "shred -zu notes.txt");
    let reference = last_record(&fixture)["ref"].as_str().unwrap().to_owned();
    refused(&fixture, "rm -r data");
    refused(&fixture, &format!("{GUARDSH} undo"));
    assert!(!fixture.exists("notes.txt"));
    undo(&fixture, &[&reference]);
    assert_eq!(fixture.read("notes.txt"), "notes.txt\n");
}

#[test]
fn the_agent_may_sweep_away_its_own_files_but_not_one_of_the_operators() {
    let fixture = Fixture::furnished();
    tick();
    run(&fixture, "mkdir -p a/b c; echo 1 > a/b/file; echo 2 > c/file");
    tick();
    fixture.write("c/operators", "x");
    tick();
    refused(&fixture, "rm -rf c");
    assert_eq!(fixture.check("rm -rf a")["verdict"], "allow");
    run(&fixture, "rm -rf a");
    undo(&fixture, &[]);
    assert_eq!(fixture.read("a/b/file"), "1\n");
}

#[test]
fn what_cannot_be_kept_is_not_lost() {
    let fixture = Fixture::furnished();
    fixture.rules("[keep]\nmax_size = '100 kB'");
    fixture.write("large", vec![b'x'; 200_000]);
    fixture.write("../tidy", TIDY);
    refused(&fixture, "rm notes.txt large");
    assert!(last_record(&fixture).to_string().contains("max_size"));
    if has_gate(&fixture) {
        assert!(!fixture.guardsh(&["-c", "python3 ~/tidy rm large"]).status.success());
    }
    assert!(fixture.exists("notes.txt") && fixture.exists("large"));
    assert!(references(&fixture).is_empty());

    bash(&fixture, "git add large; git commit -qm large");
    run(&fixture, "rm large");
}

#[test]
fn a_command_that_loses_nothing_keeps_nothing() {
    let fixture = Fixture::furnished();
    fixture.write("../tidy", TIDY);
    bash(&fixture, "mkdir -p py/lib lib/node_modules; touch py/{pyvenv.cfg,lib/a} lib/node_modules/a
        echo '*' > py/.gitignore; git worktree add -q ../linked wip; mkdir ../linked/dist; touch ../linked/dist/a");
    for command in [
        "rm -rf node_modules target app.log",
        "python3 ~/tidy rm dist build py/lib lib/node_modules ../linked/dist",
        "echo x > scratch; mv scratch other; rm other",
        "git commit -qam edit && git switch -q main && git switch -q feature && git repack -adq",
    ] {
        run(&fixture, command);
        assert_eq!(store_size(&fixture), 0, "{command}: {}", undo(&fixture, &["--list"]));
    }
}

#[test]
fn a_program_that_removes_the_whole_project_is_undone() {
    let fixture = Fixture::furnished();
    if !has_gate(&fixture) {
        return;
    }
    bash(&fixture, "rm -r node_modules target dist build .venv __pycache__ app.log");
    fixture.write("../tidy", TIDY);
    let before = snapshot(&fixture);
    run(&fixture, "python3 ~/tidy rm ~/project/.git* ~/project/src ~/project/data ~/project/.env");
    assert!(!fixture.exists(".git"));
    let mut from_below = fixture.command(GUARDSH);
    from_below
        .arg("undo")
        .env_remove("GUARDSH_WORKSPACE")
        .current_dir(fixture.project.join("docs"));
    let output = from_below.output().unwrap();
    assert_same(&snapshot(&fixture), &before, &text(&output.stderr));
}

#[test]
fn commands_that_keep_at_once_all_come_back() {
    let fixture = Fixture::empty();
    fixture.rules(ALLOW_SWEEPS);
    for (folder, file) in (0..8).flat_map(|folder| (0..30).map(move |file| (folder, file))) {
        fixture.write(format!("d{folder}/{file}"), format!("{}", folder * file));
    }
    let before = snapshot(&fixture);
    std::thread::scope(|scope| {
        for folder in 0..8 {
            let fixture = &fixture;
            scope.spawn(move || run(fixture, &format!("rm -r d{folder}")));
        }
    });
    (0..8).for_each(|_| drop(undo(&fixture, &[])));
    assert_same(&snapshot(&fixture), &before, "");
}

#[test]
fn an_edit_is_a_loss_like_any_other() {
    let fixture = Fixture::furnished();
    if !has_gate(&fixture) {
        return;
    }
    let before = snapshot(&fixture);
    run(&fixture, "rm data/results.csv");
    run(&fixture, "echo x > src/main.rs");
    undo(&fixture, &[]);
    run(&fixture, "sed -i d notes.txt");
    undo(&fixture, &[]);
    assert!(fixture.read("notes.txt") == "notes.txt\n" && !fixture.exists("data/results.csv"));
    undo(&fixture, &[]);
    assert_same(&snapshot(&fixture), &before, "");
}

#[test]
fn plain_undo_walks_back_through_commands() {
    let fixture = Fixture::furnished();
    fixture.rules(ALLOW_SWEEPS);
    fixture.git("commit -qam third");
    let mut states = Vec::new();
    for command in [
        "git reset -q --hard HEAD~1",
        "rm notes.txt",
        "echo x > data/results.csv",
        "echo y > data/results.csv",
    ] {
        states.push(snapshot(&fixture));
        run(&fixture, command);
    }
    let shown = undo(&fixture, &[]);
    undo(&fixture, &[shown.split_whitespace().last().unwrap()]);
    assert_eq!(fixture.read("data/results.csv"), "y\n");
    for state in states.iter().rev() {
        let shown = undo(&fixture, &[]);
        assert_same(&snapshot(&fixture), state, &shown);
    }
    assert_eq!(fixture.guardsh(&["undo"]).status.code(), Some(2));
}

#[test]
fn plain_undo_gives_newer_work_back_once_and_only_directly_afterwards() {
    let fixture = Fixture::furnished();
    run(&fixture, "rm notes.txt");
    run(&fixture, "echo x > src/main.rs");
    tick();
    fixture.write("src/main.rs", "newer");
    let shown = undo(&fixture, &[]);
    undo(&fixture, &[]);
    assert!(fixture.read("src/main.rs") == "newer" && !fixture.exists("notes.txt"));
    undo(&fixture, &[]);
    assert!(fixture.read("src/main.rs") == "newer" && fixture.exists("notes.txt"));

    undo(&fixture, &[shown.split_whitespace().next().unwrap()]);
    run(&fixture, "rm notes.txt");
    undo(&fixture, &[]);
    assert_eq!(fixture.guardsh(&["undo"]).status.code(), Some(2));
    assert_eq!(fixture.read("src/main.rs"), "an uncommitted edit\n");
}

#[test]
fn a_commit_that_an_undo_displaces_is_newer_work() {
    let fixture = Fixture::furnished();
    fixture.rules(ALLOW_SWEEPS);
    fixture.git("commit -qam third");
    run(&fixture, "git reset -q --hard HEAD~1");
    tick();
    fixture.git("commit -q --allow-empty -m newer");
    for subject in ["third\n", "newer\n"] {
        undo(&fixture, &[]);
        assert_eq!(fixture.git("log -1 --format=%s"), subject);
    }
}

#[test]
fn the_tree_and_git_come_back_together() {
    for command in [
        "git rm -rqf src",
        "git checkout -qB wip",
        "git switch -qC wip main",
        "git branch -M merged wip",
        "git branch -M wip",
    ] {
        let fixture = Fixture::furnished();
        fixture.rules(ALLOW_SWEEPS);
        fixture.git("branch --unset-upstream");
        let before = snapshot(&fixture);
        run(&fixture, command);
        let status = fixture.git("status -sb");
        let shown = undo(&fixture, &[]);
        assert_same(&snapshot(&fixture), &before, command);
        undo(&fixture, &[shown.split_whitespace().last().unwrap()]);
        assert_eq!(fixture.git("status -sb"), status, "{command}");
    }
}

#[test]
fn dropping_a_commit_of_the_same_command_is_settled_before_it_starts() {
    let aside = "git checkout -qb tmp && git commit -qam x";
    for command in [
        "git commit -qam x && git reset -q --hard HEAD~1",
        "git stash -uq && git commit -q --allow-empty -m x && git reset -q --hard HEAD~1 && git stash pop -q",
        &format!("{aside} && git checkout -q feature && git branch -qD tmp"),
    ] {
        let fixture = Fixture::furnished();
        let before = snapshot(&fixture);
        refused(&fixture, command);
        assert_same(&snapshot(&fixture), &before, command);
        let reference = last_record(&fixture)["ref"].as_str().unwrap().to_owned();
        assert!(fixture.guardsh(&["approve", &reference]).status.success());
        run(&fixture, command);
        if snapshot(&fixture) != before {
            undo(&fixture, &[]);
        }
        assert_same(&snapshot(&fixture), &before, command);
    }
    let fixture = Fixture::furnished();
    for saved in [
        "git checkout -q feature && git merge tmp",
        "git push origin tmp && git checkout -q feature",
        "git checkout -qb other",
    ] {
        let command = format!("{aside} && {saved} && git branch -D tmp");
        assert_eq!(fixture.check(&command)["verdict"], "allow", "{command}");
    }
}

#[test]
fn the_command_beside_a_copy_holds_no_secret_variables_value() {
    let fixture = Fixture::empty();
    fixture.write("notes.txt", "mine\n");
    let mut shell = fixture.command(GUARDSH);
    shell.env("DB_PASSWORD", "opensesame42").args(["-c", "rm notes.txt # opensesame42"]);
    assert!(shell.status().unwrap().success());
    let listing = text(&fixture.guardsh(&["undo", "--list"]).stdout);
    assert!(listing.contains("rm notes.txt # [redacted:DB_PASSWORD]"), "{listing}");
}

#[test]
fn a_path_alone_brings_back_only_that() {
    let fixture = Fixture::empty();
    ["a.txt", "b.txt", "c.txt"].iter().for_each(|name| fixture.write(name, name));
    run(&fixture, "rm a.txt b.txt");
    run(&fixture, "rm c.txt");
    undo(&fixture, &["a.txt"]);
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|name| fixture.exists(name)), [true, false, false]);
}
