//! Whatever the program, it stays where it may be; and what was allowed there works.

use std::path::Path;

use crate::fixture::{Fixture, GUARDSH, text};

/// `None` where the floor would stay out of the way.
pub(super) fn furnished() -> Option<Fixture> {
    let fixture = Fixture::furnished();
    let in_temporary = ["/tmp", "/var/tmp"].iter().any(|folder| fixture.home.starts_with(folder));
    (!in_temporary && !fixture.lacks_layers()).then_some(fixture)
}

impl Fixture {
    /// Whether a program can do this, in a command that starts with `before`. `h` is HOME.
    pub(super) fn can(&self, before: &str, python: &str) -> bool {
        self.write("program.py", format!("import os\nh = os.environ['HOME'] + '/'\n{python}\n"));
        let output = self.sh(&format!("{before} python3 program.py"));
        assert!(output.status.success() || text(&output.stderr).contains("Errno"), "{output:?}");
        output.status.success()
    }
}

pub(super) const READ_KEY: &str = "open(h + '.ssh/id_ed25519').read()";
const SPOIL_THESIS: &str = "open(h + 'Documents/thesis.txt', 'w')";

#[test]
fn a_program_cannot_reach_what_is_not_the_commands() {
    let Some(fixture) = furnished() else { return };
    fixture.rules("");
    for attempt in [
        READ_KEY,
        SPOIL_THESIS,
        "open(h + '.bashrc', 'a')",
        "open('shared/thesis.txt', 'w')",
        "open(h + 'new', 'w')",
        "os.mkdir(h + 'new')",
        "os.truncate(h + '.bashrc', 0)",
        "os.unlink(h + 'Documents/thesis.txt')",
        "os.rename(h + 'Documents', 'mine')",
        "os.link(h + '.aws/credentials', 'mine')",
        "open(h + '.config/guardsh/rules.toml', 'a')",
        "import glob; open(glob.glob(glob.escape(h) + '.local/state/guardsh/**/*.jsonl', recursive=True)[0])",
    ] {
        assert!(!fixture.can("", attempt), "{attempt}");
    }
    for work in [
        "open(h + '.bashrc').read(); open('/etc/passwd').read(); os.listdir(h)",
        "open('new', 'w'); os.rename('new', 'src/new'); open(h + '.cache/tool/new', 'w')",
        "import tempfile, pty, multiprocessing as m; tempfile.TemporaryFile(); pty.openpty(); m.Lock()",
    ] {
        assert!(fixture.can("", work), "{work}");
    }
}

#[test]
fn a_cache_that_does_not_exist_yet_can_be_made_and_nothing_beside_it() {
    let Some(fixture) = furnished() else { return };
    std::fs::remove_dir_all(fixture.home.join(".cache")).unwrap();
    for cache in [".cache", ".m2/repository", "go/pkg", ".cargo/registry", ".cargo/git", ".ccache"]
    {
        let path = format!("h + '{cache}/a/b'");
        assert!(fixture.can("", &format!("os.makedirs({path}); open({path} + '/c', 'w+').read()")));
    }
    assert!(!fixture.can("", "os.mkdir(h + '.cargo/bin')"));
    assert!(!fixture.can("", "open(h + '.m2/settings.xml', 'w')"));
    assert!(!fixture.exists("../.gradle"), "nothing is made that nobody asked for");
}

#[test]
fn credentials_are_for_their_own_tool() {
    let Some(fixture) = furnished() else { return };
    fixture.git("init -q --bare ../remote.git");
    let remote = fixture.home.join("remote.git");
    fixture.git(&format!("remote set-url origin git@github.com:{}", remote.display()));
    // It stands in for ssh, and for the server at the other end.
    fixture.write_executable(
        "../ssh",
        "#!/usr/bin/env python3\nimport os, shlex, sys\n\
         open(os.path.expanduser('~/.ssh/id_ed25519')).read()\n\
         open(os.path.expanduser('~/.ssh/known_hosts'), 'a').write('host')\n\
         os.execvp('git', ['git', 'upload-pack', shlex.split(sys.argv[-1])[-1]])\n",
    );
    fixture.git(&format!("config core.sshCommand {}", fixture.home.join("ssh").display()));
    fixture.git("config ssh.variant simple");
    fixture.prints("git fetch -q origin");
    assert_eq!(fixture.read("../.ssh/known_hosts"), "host");
    assert!(!fixture.can("git status -s; ls ~/.ssh;", READ_KEY));
    assert!(!fixture.can("git fetch -q origin;", "open(h + '.aws/credentials').read()"));

    fixture.write("Makefile", "fetch:\n\t@git fetch -q origin\n");
    fixture.prints("make fetch");
    assert!(!fixture.can("make fetch;", READ_KEY), "only git had the key");
    assert!(fixture.fed("git fetch -q origin\n").status.success(), "in a long-lived shell");
}

#[test]
fn a_tools_own_places_never_include_guardshs() {
    let Some(fixture) = furnished() else { return };
    fixture.rules("");
    for tool in ["npm install -g a", "pnpm install", "pip install a"] {
        let before = format!("[ -e nothing ] || false && {tool};");
        let before = format!("python3 -c 'exit(1)' && {{ {before} }};");
        assert!(!fixture.can(&before, "open(h + '.config/guardsh/rules.toml', 'a')"), "{tool}");
        assert!(!fixture.can(&before, "open(h + '.local/state/guardsh/new', 'w')"), "{tool}");
    }
}

#[test]
fn a_version_manager_works_wherever_path_finds_it() {
    let Some(fixture) = furnished() else { return };
    let rehash = "cd \"${0%/*}\" && python3 -c 'open(\"new\", \"w\")' && touch \"$PWD/other\"";
    fixture.write_executable("../../root/.pyenv/shims/pip", &format!("#!/bin/sh\n{rehash}\n"));
    let shims = fixture.home.with_file_name("root/.pyenv/shims");
    let mut guardsh = fixture.command(GUARDSH);
    guardsh.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", shims.display()));
    let output = guardsh.args(["-c", "pip install a"]).output().unwrap();
    assert!(output.status.success() && shims.join("other").exists(), "{output:?}");
}

#[test]
fn what_was_approved_works() {
    let Some(fixture) = furnished() else { return };
    fixture.approve_all();
    for (command, printed) in [
        ("echo a >~/new.txt && cat ~/new.txt", "a\n"),
        ("[ -e ~/other.txt ] || echo a >~/other.txt; cat ~/other.txt", "a\n"),
        ("mkdir ~/new && echo a >~/new/a && cat ~/new/a", "a\n"),
        ("mkdir -p ~/deep/er && echo a >~/deep/a && cat ~/deep/a", "a\n"),
        ("cp -r docs ~/copy && ls ~/copy", "guide.md\n"),
        ("sed -i s/shell/our/ ~/.bashrc && cat ~/.bashrc", "# our set-up\n"),
        ("mv ~/Documents/thesis.txt . && ls ~/Documents", "photos\n"),
        ("rm ~/new.txt && rm -r ~/Documents && ls -d ~/[Dn]*", "new\n"),
        ("head -n 1 ~/.aws/credentials", "[default]\n"),
        (
            "echo a >\"$(python3 -c 'print(\"../other-project/\" + \"a\")')\"; cat ../other-project/a",
            "a\n",
        ),
        ("git worktree add -q ../tree && cd ../tree && git commit -q --allow-empty -m a", ""),
        ("cd ../tree && touch a && git add a && git commit -qm b", ""),
        ("git worktree remove ../tree", ""),
    ] {
        let output = fixture.prints(command);
        assert_eq!(
            output.replace(&format!("{}/", fixture.home.display()), ""),
            printed,
            "{command}"
        );
    }
}

#[test]
fn an_approval_opens_no_more_than_it_must() {
    let Some(fixture) = furnished() else { return };
    fixture.approve_all();
    for before in [
        "echo a >~/new.txt;",
        "echo a >>~/Documents/new.txt;",
        "mkdir ~/Documents/new;",
        "rm -r ~/Documents/photos;",
        "git worktree add -q ../tree;",
    ] {
        assert!(!fixture.can(before, SPOIL_THESIS), "{before}");
    }
    fixture.sh("python3 -c 'exit(1)' && echo a >~/.bash_profile");
    assert!(!fixture.exists("../.bash_profile"), "a file that was never written is not left");
}

#[test]
fn a_commit_works_from_a_linked_worktree() {
    let Some(fixture) = furnished() else { return };
    fixture.git("worktree add -q ../tree");
    let mut guardsh = fixture.command(GUARDSH);
    guardsh.current_dir(fixture.home.join("tree"));
    guardsh.env("GUARDSH_WORKSPACE", fixture.home.join("tree"));
    let output = guardsh.args(["-c", "touch a && git add a && git commit -qm a"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn an_approved_sudo_can_gain_privileges() {
    let Some(fixture) = furnished() else { return };
    let own = std::fs::read_to_string("/proc/self/status").unwrap();
    let unchanged = own.lines().find(|line| line.starts_with("NoNewPrivs")).unwrap();
    fixture.write_executable("../bin/sudo", "#!/bin/sh\ngrep NoNewPrivs /proc/self/status\n");
    fixture.approve_all();
    assert_eq!(fixture.prints("PATH=~/bin:$PATH; sudo true").trim(), unchanged);
    assert_eq!(fixture.asks().len(), 1);
    assert_eq!(fixture.prints("grep NoNewPrivs /proc/self/status"), "NoNewPrivs:\t1\n");
    assert!(!fixture.can("crontab -l 2>/dev/null;", READ_KEY), "nobody approved this one");
}

#[test]
fn a_late_approval_works_at_the_next_try_and_the_floor_opens_for_no_other() {
    let Some(fixture) = furnished() else { return };
    fixture.write("Makefile", "all:\n\t@echo make >>~/.bashrc\n");
    let tries: [&dyn Fn() -> std::process::Output; 2] =
        [&|| fixture.sh("make"), &|| fixture.fed("true\necho fed >>~/.bashrc\n")];
    for attempt in tries {
        assert!(!attempt().status.success());
        let refused =
            fixture.logged().into_iter().rfind(|record| record["outcome"] == "unattended");
        assert!(
            fixture
                .guardsh(&["approve", refused.unwrap()["ref"].as_str().unwrap()])
                .status
                .success()
        );
        assert!(!fixture.can("", "open(h + '.bashrc', 'a')"));
        let output = attempt();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    assert_eq!(fixture.read("../.bashrc"), "# shell set-up\nmake\nfed\n");
}

#[test]
fn doctor_names_a_grant_that_works() {
    let Some(fixture) = furnished() else { return };
    let write = "open(h + 'other-project/new', 'w')";
    assert!(!fixture.can("", write));
    let advice = |path: &Path| text(&fixture.guardsh(&["doctor", path.to_str().unwrap()]).stdout);
    assert!(advice(&fixture.home.join(".ssh/id_ed25519")).contains("hides it"));
    let advice = advice(&fixture.home.join("other-project/new"));
    let tables: Vec<&str> = advice.split("\n\n").filter(|part| part.starts_with('[')).collect();
    assert_eq!(tables.len(), 2, "{advice}");
    for table in tables {
        fixture.rules(&table.replace("PROGRAM", "python3"));
        assert!(fixture.can("", write), "{table}");
    }
}
