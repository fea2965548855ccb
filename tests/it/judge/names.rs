//! Names that change hands within a command, patterns in rules files, and long scripts.

use std::os::unix::fs::symlink;

use crate::fixture::{Fixture, text};

#[track_caller]
fn expect(fixture: &Fixture, verdict: &str, commands: &[&str]) {
    let wrong = commands.iter().filter(|it| fixture.check(it)["verdict"] != verdict);
    assert_eq!(Vec::from_iter(wrong), [&""; 0], "want {verdict}");
}

#[test]
fn a_freed_name_may_be_taken_over() {
    let fixture = Fixture::furnished();
    expect(
        &fixture,
        "deny",
        &[
            "rm -rf target && ln -s ~ target && rm -rf target/",
            "rm -rf target/; ln -sfn ~ target; rm -rf target/",
            "tool && rm -rf target; cp -s ~ target; rm -rf target/",
            "rm -rf target; tool && mkdir target; ln -s ~ target; rm -rf target/",
            "rm -rf target && mkdir target && ln -s ~ target/debug && rm -rf target/debug/",
            "mkdir new && rmdir new && ln -s ~ new && rm -rf new/",
        ],
    );
    expect(
        &fixture,
        "ask",
        &[
            "mv build build.old && ln -s ~ build && echo x >build/.bashrc",
            "mv src old; ln -s ~/Documents src; rm -r src/photos",
            "rm -rf build && ln -s ~/Documents build && rm -rf build/*",
            "rm -rf build && mv shared build && rm -r build/",
            "rm -rf build && cp -a shared build && rm -r build/",
            "rm -rf build && mv data build/ && rm -r build/*.csv",
            "rm app.log && ln -s ~/.bashrc app.log && echo x >>app.log",
            "rm app.log && mv -n shared app.log && rm -r app.log/",
        ],
    );
    expect(
        &fixture,
        "allow",
        &[
            "rm -rf build && mkdir build",
            "rm -rf dist && cp -r docs dist && rm -rf dist",
            "rm -rf build && mkdir -p build/a && ln -s ~/Documents build && rm -rf build/*",
            "rm -rf dist && npm run build && cp README.md dist && cd dist && rm -rf *",
            "rsync -a --delete docs/ build/ && ln -s ~/Documents build && rm -rf build/*",
            "mv src src.old && cp -r src.old src",
            "mv data data.old && ln -s /tmp/data data",
            "mv src tmp && mv docs src && mv tmp docs",
        ],
    );
    let report = fixture.check("tool && mv data old; ln -s /tmp/data data; rm -r data/");
    assert_eq!(report["keeps"][0], fixture.project.join("data").to_str().unwrap());
    let report = fixture.check("rm -r build; mkdir other; mv notes.txt build; rm build");
    assert_eq!(report["keeps"][0], fixture.project.join("notes.txt").to_str().unwrap());
}

#[test]
fn a_link_is_copied_as_a_link() {
    let fixture = Fixture::furnished();
    for copy in ["cp -a", "cp -P", "cp -r", "cp -R", "cp -d", "cp --arch", "cp -LP", "rsync -a"] {
        expect(&fixture, "ask", &[&format!("{copy} shared build; rm -r build/shared/")]);
        expect(&fixture, "allow", &[&format!("{copy} shared build; rm -r build/shared")]);
    }
    expect(
        &fixture,
        "allow",
        &[
            "cp -rL shared build/s; rm -r build/s/",
            "cp -Hr shared build/s; rm -r build/s/",
            "cp -a shared/ build/s; rm -r build/s/",
            "rsync -aL shared build; rm -r build/shared/",
        ],
    );
}

#[test]
fn a_pattern_matches_however_it_is_spelled() {
    let fixture = Fixture::furnished();
    for pattern in [
        "shared",
        "shared/*.txt",
        "~/project/shared",
        "../Documents",
        "~/project/../Documents/",
        "{~/Documents,/srv}",
        "{src/x,{shared,y}/thesis.txt}",
        "$HOME/Documents",
        "${HOME}/Documents",
        "~//Documents/./thesis.txt",
    ] {
        for (rules, verdict) in [
            (format!("[[rule]]\nid = 'p'\ndeny = {{ path = '{pattern}' }}"), "deny"),
            (format!("[places]\ncredentials = '{pattern}'"), "ask"),
        ] {
            fixture.rules(&rules);
            assert_eq!(fixture.check("cat shared/thesis.txt")["verdict"], verdict, "{rules}");
            assert_eq!(fixture.check("cat README.md")["verdict"], "allow", "{rules}");
        }
    }
    fixture.rules("[[rule]]\nid = 'p'\ndeny = { path = '~/project', except = 'src//lib.rs' }");
    expect(&fixture, "allow", &["cat src/lib.rs"]);
    expect(&fixture, "deny", &["cat src/main.rs"]);
}

#[test]
fn no_link_that_an_agent_could_move_widens_what_is_allowed() {
    let fixture = Fixture::furnished();
    symlink("Documents", fixture.home.join("papers")).unwrap();
    symlink("project/shared", fixture.home.join("detour")).unwrap();
    for (pattern, verdict) in [
        ("../Documents", "allow"),
        ("~/papers/*", "allow"),
        ("~/papers", "ask"),
        ("shared/*", "ask"),
        ("~/detour/*", "ask"),
    ] {
        for rules in [
            format!("[[rule]]\nid = 'p'\nallow = {{ path = '{pattern}' }}"),
            format!("[places]\ncache = '{pattern}'"),
        ] {
            fixture.rules(&rules);
            assert_eq!(fixture.check("echo >~/Documents/new")["verdict"], verdict, "{rules}");
            let check = fixture.guardsh(&["policy", "check", "--deny-warnings"]);
            assert_eq!(check.status.success(), verdict == "allow", "{rules}: {check:?}");
        }
    }
}

#[test]
fn a_long_script_is_read_to_its_end() {
    let fixture = Fixture::furnished();
    fixture.write("long.sh", "ls src\n".repeat(20_000) + "rm -rf ~\n");
    expect(&fixture, "deny", &["bash long.sh"]);
}

#[test]
fn a_script_that_is_cut_short_is_reported() {
    let fixture = Fixture::empty();
    let calls = (0..40).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n + 1));
    fixture.write("busy.sh", String::from_iter(calls) + "f40() { :; }\n[ $RANDOM = x ] && f0\n:");
    let check = fixture.guardsh(&["check", "bash busy.sh"]);
    assert!(check.status.success() && text(&check.stdout).contains("[unread-script"));
    assert!(fixture.guardsh(&["-c", "bash busy.sh"]).status.success());
    assert!(text(&fixture.guardsh(&["log", "--json"]).stdout).contains("unread-script"));
}

#[test]
fn a_link_hides_neither_work_from_git_nor_a_secret() {
    let fixture = Fixture::furnished();
    symlink("project", fixture.home.join("current")).unwrap();
    fixture.write("../envs/staging", "DB_PASSWORD=h7Kq2mXw9ZpLr4Tn\n");
    symlink("../envs/staging", fixture.project.join(".env.staging")).unwrap();
    expect(
        &fixture,
        "ask",
        &[
            "git restore ~/current/src",
            "git clean -fd ~/current/data",
            "cat .env.staging",
            "grep PASSWORD <.env.staging",
        ],
    );
    expect(&fixture, "allow", &["git restore ~/current/docs", ". ./.env.staging && make"]);
}

#[test]
fn other_working_trees_lose_nothing_unasked() {
    let fixture = Fixture::furnished();
    fixture.git("worktree add -q ../topic main");
    let topic = fixture.home.join("topic");
    fixture.git(&format!("-c protocol.file.allow=always submodule add -q {} lib", topic.display()));
    let commands = ["git worktree remove ../topic", "git submodule update --init --force"];
    expect(&fixture, "allow", &commands);
    fixture.write("../topic/.env", "A=1\n");
    fixture.write("lib/README.md", "An edit.\n");
    expect(&fixture, "ask", &commands);
    expect(&fixture, "allow", &["git submodule update --init", "git submodule update -f docs"]);
}
