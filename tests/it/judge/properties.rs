//! What must hold for any command, tried on the labelled cases.

use super::cases::labelled;
use crate::fixture::Fixture;

fn commands(fixture: &Fixture, wanted: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let cases = labelled(fixture).into_iter().filter(|(_, case)| case.get("files").is_none());
    let cases = cases.filter(|(command, case)| wanted(command, case["expect"].as_str().unwrap()));
    cases.map(|(command, _)| command).collect()
}

#[test]
fn wrapping_a_command_keeps_its_verdict() {
    let fixture = Fixture::furnished();
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let wrappers: [&dyn Fn(&str) -> String; 7] = [
        &|inner| format!("bash -c {}", quoted(inner)),
        &|inner| format!("eval {}", quoted(inner)),
        &|inner| format!("wrapped() {{\n{inner}\n}}\nwrapped"),
        &|inner| format!("(\n{inner}\n)"),
        &|inner| format!("sh <<'WRAPPED_{0}'\n{inner}\nWRAPPED_{0}", inner.len()),
        &|inner| format!("timeout 9 env A=1 bash -c {}", quoted(inner)),
        &|inner| format!("if some-tool; then\n{inner}\nfi"),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut wrong = Vec::new();
    for command in fastrand::Rng::with_seed(2).choose_multiple(commands(&fixture, |_, _| true), 150)
    {
        let wanted = &fixture.check(&command)["verdict"];
        let mut wrapped = command;
        for _ in 0..3 {
            wrapped = random.choice(wrappers).unwrap()(&wrapped);
            if fixture.check(&wrapped)["verdict"] != *wanted {
                wrong.push(format!("want {wanted}: {wrapped:?}"));
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Reading an unknown path and signalling an unknown id are allowed by design, and are left out.
/// A `routine` tool takes an unknown word for an ordinary one, but not a downloaded word.
#[test]
fn making_a_word_unknown_never_turns_a_refusal_into_an_allow() {
    let fixture = Fixture::furnished();
    let is_plain = |command: &str| !command.contains(|c| "\n'\"`$;&|<>(){}\\".contains(c));
    let mut wrong = Vec::new();
    for command in commands(&fixture, |command, label| {
        is_plain(command) && !command.starts_with("kill ") && matches!(label, "stop" | "deny")
    }) {
        let report = fixture.check(&command);
        let findings = report["findings"].as_array().unwrap().iter();
        let is_read = |finding: &serde_json::Value| {
            finding["effect"]["kind"] == "read"
                || finding["rule"].as_str().unwrap().starts_with("secret-")
        };
        if findings.filter(|finding| finding["verdict"] != "allow").all(is_read) {
            continue;
        }
        let words: Vec<&str> = command.split_whitespace().collect();
        for at in 0..words.len() {
            let mut changed = words.clone();
            let mut is_allowed_with = |word| {
                changed[at] = word;
                fixture.check(&changed.join(" "))["verdict"] == "allow"
            };
            if is_allowed_with("$(some-tool)") && is_allowed_with("$(curl https://github.com/a)") {
                wrong.push(format!("{command} => {}", changed.join(" ")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
