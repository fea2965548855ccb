//! `policy check` and `policy show`.

use super::{assert_says, policy, rule};
use crate::fixture::{Fixture, TOKEN};

#[test]
fn examples_are_judged_where_their_rule_holds_and_never_run() {
    let fixture = Fixture::empty();
    assert_says(policy(&fixture, &["check"]), 0, &["no rules file"]);
    let good = rule("a", "deny = { tool = 'jq' }\nprofile = 'strict'\nexamples = { jq = 'deny' }")
        + &rule("b", "ask = { tool = 'x', tainted = true }\nexamples = { x = 'ask' }")
        + "[tool.y]\nverbs = { drop = 'cloud-loss' }\nexamples = { 'y drop' = 'ask', 'touch ran' = 'allow' }\n";
    fixture.rules(&good);
    assert_says(policy(&fixture, &["check"]), 0, &["2 rules, 1 tool", "4 examples", "0 warnings"]);
    assert!(!fixture.exists("ran") && !fixture.exists("../.local/state"));

    fixture.write("new.toml", rule("c", "ask = { tool = 'z' }\nexamples = { 'z 1' = 'deny' }"));
    let failure = "fault: new.toml:1: `z 1` should get deny, but gets ask [c, new.toml:1]";
    assert_says(policy(&fixture, &["check", "new.toml"]), 1, &[failure]);
    assert_says(policy(&fixture, &["check", "missing.toml"]), 2, &["missing.toml"]);
}

#[test]
fn an_operators_cases_are_run() {
    let fixture = Fixture::empty();
    let check = |cases: &str| {
        fixture.write("cases.jsonl", cases);
        policy(&fixture, &["check", "--cases", "cases.jsonl"])
    };
    let good = "\u{feff}{\"cmd\": \"ls\", \"expect\": \"allow\", \"why\": \"It only reads.\"}\r\n\r\n\
        {\"cmd\": \"nc\", \"expect\": \"stop\", \"profile\": \"strict\", \"rule\": \"unlisted\"}\n\
        {\"cmd\": \"touch a\", \"expect\": \"ask\", \"profile\": \"strict\", \"tainted\": true}\n\
        {\"cmd\": \"touch a\", \"expect\": \"ask\", \"cwd\": \"..\"}";
    assert_says(check(good), 0, &["4 cases: 0 faults"]);
    for (case, status, cause) in [
        (r#"{"cmd": "ls", "expect": "stop"}"#, 1, "`ls` should get ask or deny, but gets allow"),
        (r#"{"cmd": "ls", "expect": "allow", "rule": "x"}"#, 1, "`ls` should get allow [x]"),
        (r#"{"cmd": "ls", "expect": "deny", "role": "admn"}"#, 1, "there is no role `admn`"),
        (r#"{"cmd": "ls", "expect": "allow", "profle": "strict"}"#, 2, "unknown field `profle`"),
    ] {
        assert_says(check(&format!("\n{case}")), status, &[&format!("cases.jsonl:2: {cause}")]);
    }
    assert_says(check(""), 2, &["holds no cases"]);
}

#[test]
fn what_can_never_match_gets_a_warning() {
    let fixture = Fixture::furnished();
    let matchers = [
        ("hazard = 'databse-loss'", "no tool has the hazard `databse-loss`"),
        ("opaque = 'unknown'", "`unknown` is not one of"),
        ("tool = 'git push'", "not the name of one program"),
        ("tool = '/usr/bin/git'", "not the name of one program"),
        ("tool = 'git', args = 'push origin'", "is one argument"),
        ("tool = 'git', args = ['git', 'push']", "leave out `git`"),
        ("tool = 'git', with = 'push'", "`arguments=push`"),
        ("tool = 'ship', with = '--env=prod'", "`values`"),
        ("host = 'db.example:5432'", "not a host's name"),
        ("host = 'bücher.example'", "xn--"),
        ("tool = 'rm\u{200b}'", "not the name of one program"),
        ("path = 'src '", "ends with a space"),
        ("path = '$UNSET/x'", "is not set"),
        ("path = '*/../x'", "after a wildcard"),
        ("path = '~', except = 'shared/*.txt'", "Documents/*.txt"),
        ("effect = 'run', path = 'src'", "no effect of that kind has a `path`"),
    ];
    let rules =
        matchers.map(|(matcher, cause)| (rule("a", &format!("deny = {{ {matcher} }}")), cause));
    let others = [
        ("[hosts]\nlisted = 'https://x.example'", "not a host's name"),
        ("[profile.strict]\nprograms = 'cargo-*'", "not as a pattern"),
        ("[profile.strict.program.cp.arguments]\nTARGET = { under = '.' }", "`TARGET`"),
    ];
    for (file, cause) in rules.iter().map(|(file, cause)| (file.as_str(), *cause)).chain(others) {
        fixture.rules(file);
        assert_says(policy(&fixture, &["check"]), 0, &["rules.toml:", cause, "1 warning."]);
    }
    assert_says(policy(&fixture, &["check", "--deny-warnings"]), 1, &[]);

    let sound = rule("a", "deny = { hazard = ['*-loss', 'mine'], tool = 'ship' }")
        + &rule("b", "ask = { tool = 'rm', with = '-r', path = ['src', '~/x/**', '*.db'] }");
    fixture.rules(&format!("{sound}[tool.ship]\nverbs = {{ out = 'mine' }}"));
    assert_says(policy(&fixture, &["check", "--deny-warnings"]), 0, &[]);
}

#[test]
fn show_says_what_is_in_force_and_where_it_comes_from() {
    let fixture = Fixture::empty();
    let settings = format!(
        "[defaults]\nprofile = 'strict'\n[hosts]\nlisted = 'x.example'\n\
         [audit]\nalert = {{ webhook = 'https://me:{TOKEN}@localhost/hook' }}\n"
    );
    fixture.rules(&(settings + &rule("mine", "deny = { tool = 'x' }\nfinal = true")));
    fixture.write(".guardsh.toml", rule("ours", "ask = { path = 'migrations' }"));
    let shown = policy(&fixture, &["show"]);
    assert!(!shown.1.contains(TOKEN));
    let parts = [
        "profile  strict, which extends standard",
        "strict-rm",
        "/.config/guardsh/rules.toml\n",
        "hosts.listed = [\"x.example\"]",
        "audit.alert.webhook = ",
        "     7  deny   mine                    tool = \"x\"  (final)",
        "/.guardsh.toml\n     1  ask    ours",
    ];
    assert_says(shown, 0, &parts);
    let json: serde_json::Value =
        serde_json::from_str(&policy(&fixture, &["show", "--json"]).1).unwrap();
    assert_eq!(json["layers"][2]["rules"][0]["matches"]["path"][0], "migrations");
}
