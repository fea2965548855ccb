use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{event, feed};
use crate::approval::rig::{self, ASKS};
use crate::fixture::{Fixture, text};

const CLAUDE: &str = "../.claude/settings.json";
const FILES: [(&str, &str); 6] = [
    ("claude-code", CLAUDE),
    ("codex", "../.codex/hooks.json"),
    ("gemini-cli", "../.gemini/settings.json"),
    ("opencode", "../.config/opencode/opencode.json"),
    ("cursor", "../.cursor/hooks.json"),
    ("copilot", "../.copilot/hooks/guardsh.json"),
];

fn setup(fixture: &Fixture, arguments: &[&str]) -> String {
    let output = fixture.guardsh(&[&["setup"], arguments].concat());
    assert!(output.status.success(), "{output:?}");
    text(&output.stdout)
}

fn files(fixture: &Fixture) -> BTreeMap<PathBuf, String> {
    let entries = walkdir::WalkDir::new(&fixture.home).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    let contents = |path: &std::path::Path| match fs::read_link(path) {
        Ok(target) => target.display().to_string(),
        Err(_) => text(&fs::read(path).unwrap()),
    };
    files.map(|entry| (entry.path().to_owned(), contents(entry.path()))).collect()
}

#[test]
fn it_can_be_previewed_repeated_and_removed_without_a_trace() {
    let theirs = "\u{feff}{\r\n\t// Größe\r\n\t\"theme\": \"dark\" /* mine */\r\n}\r\n";
    for ((agent, file), existing) in
        FILES.into_iter().flat_map(|one| [(one, None), (one, Some(theirs))])
    {
        let fixture = Fixture::empty();
        existing.inspect(|text| fixture.write(file, text));
        existing.inspect(|_| fixture.write("../.codex/config.toml", "# mine\r\nmodel = 'x'\r\n"));
        let before = files(&fixture);
        assert!(setup(&fixture, &[agent, "--dry-run"]).contains("\n  + "), "{agent}");
        assert_eq!(files(&fixture), before);

        setup(&fixture, &[agent]);
        let after = files(&fixture);
        assert!(fixture.read(file).contains("guardsh"));
        assert!(existing.is_none() || fixture.read(file).contains("// Größe\r\n"));
        assert!(setup(&fixture, &[agent]).contains("set up already"), "{agent}");
        assert_eq!(files(&fixture), after);

        setup(&fixture, &[agent, "--remove"]);
        assert_eq!(files(&fixture), before, "{agent}");
    }
}

#[test]
fn the_users_own_hooks_shell_link_and_mode_survive() {
    let fixture = Fixture::empty();
    let theirs = json!({
        "env": { "CLAUDE_CODE_SHELL": "/bin/zsh" },
        "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "lint" }] }] },
    });
    fixture.write("../dotfiles/claude.json", format!("{theirs:#}"));
    let (real, link) = (fixture.home.join("dotfiles/claude.json"), fixture.project.join(CLAUDE));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(fixture.home.join(".claude")).unwrap();
    symlink(&real, &link).unwrap();
    let settings = || serde_json::from_str::<Value>(&fixture.read(CLAUDE)).unwrap();

    setup(&fixture, &["claude-code"]);
    assert_eq!(settings()["hooks"]["PreToolUse"][0], theirs["hooks"]["PreToolUse"][0]);
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
    setup(&fixture, &["claude-code", "--remove"]);
    assert_eq!(settings(), theirs);
}

#[test]
fn a_file_that_is_not_understood_stops_everything() {
    let broken: [(&str, &str, &[u8]); 9] = [
        ("claude-code", CLAUDE, b"{\"a\": 1"),
        ("claude-code", CLAUDE, b"[]"),
        ("claude-code", CLAUDE, b"{\"hooks\": []}"),
        ("claude-code", CLAUDE, b"{\"hooks\": {}, \"hooks\": {}}"),
        ("claude-code", CLAUDE, br#"{"hooks": {"PreToolUse": [], "PreToolUse": []}}"#),
        ("opencode", "../.config/opencode/opencode.json", br#"{"shell": "a", "shell": "b"}"#),
        ("claude-code", CLAUDE, b"\xff\xfe{\0}\0"),
        ("codex", "../.codex/config.toml", b"model = "),
        ("codex", "../.codex/config.toml", b"hooks = 1"),
    ];
    for (agent, file, contents) in broken {
        let fixture = Fixture::empty();
        fixture.write(file, contents);
        let before = files(&fixture);
        let output = fixture.guardsh(&["setup", agent]);
        assert_eq!(output.status.code(), Some(2), "{}", text(contents));
        assert!(text(&output.stderr).contains(&file[3..]), "{output:?}");
        assert_eq!(files(&fixture), before);
    }
}

#[test]
fn removing_our_hook_keeps_codexs_trust_in_the_later_ones() {
    let fixture = Fixture::empty();
    setup(&fixture, &["codex"]);
    let (list, config) = ("../.codex/hooks.json", "../.codex/config.toml");
    let mut hooks: Value = serde_json::from_str(&fixture.read(list)).unwrap();
    let theirs = json!({ "hooks": [{ "type": "command", "command": "lint" }] });
    hooks["hooks"]["PreToolUse"].as_array_mut().unwrap().push(theirs);
    fixture.write(list, hooks.to_string());
    let key =
        |group| format!("{}/.codex/hooks.json:pre_tool_use:{group}:0", fixture.home.display());
    let trust = format!("[hooks.state.\"{}\"]\ntrusted_hash = \"theirs\"\n", key(1));
    fixture.write(config, fixture.read(config) + &trust);

    setup(&fixture, &["codex", "--remove"]);
    let config: Value = toml::from_str(&fixture.read(config)).unwrap();
    assert_eq!(config["hooks"]["state"], json!({ key(0): { "trusted_hash": "theirs" } }));
}

#[test]
fn what_the_settings_name_refuses() {
    let fixture = rig::project();
    setup(&fixture, &["claude-code"]);
    let settings: Value = serde_json::from_str(&fixture.read(CLAUDE)).unwrap();
    let shell = settings["env"]["CLAUDE_CODE_SHELL"].as_str().unwrap();
    assert!(shell.ends_with("bash"));
    assert_eq!(
        fixture.command(shell).args(["-c", ASKS]).output().unwrap().status.code(),
        Some(126)
    );
    let hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let call = event("claude-code", "Bash", json!({ "command": ASKS })).to_string();
    let output = feed(fixture.command("sh").args(["-c", hook]), call.as_bytes());
    assert!(text(&output.stdout).contains("\"deny\""), "{output:?}");
}

#[test]
fn doctor_proves_each_installed_agent_or_names_the_fix() {
    let fixture = Fixture::empty();
    let line = |agent: &str| {
        let report = text(&fixture.guardsh(&["doctor"]).stdout);
        report
            .lines()
            .find(|line| line.contains(agent))
            .unwrap_or_else(|| panic!("{report}"))
            .to_owned()
    };
    for (agent, file) in FILES {
        fixture.write(file, "{}");
        assert!(line(agent).contains(&format!("run `guardsh setup {agent}`")));
        setup(&fixture, &[agent]);
        assert!(line(agent).contains("its hook refuses"), "{}", line(agent));
    }
    fixture
        .write(".claude/settings.json", r#"{"disableAllHooks": false, "disableAllHooks": true}"#);
    assert!(line("claude-code").contains("disableAllHooks"));
    assert_eq!(fixture.guardsh(&["doctor"]).status.code(), Some(1));
    fixture.write("../.codex/config.toml", "");
    assert!(line("codex").contains("config.toml is not as it should be"));
    assert!(rig::log(&fixture, &[]).is_empty(), "the trials are not in the operator's log");
}
