//! The examples in the README and the docs. A block that is meant for some other program says so
//! after its language, as in `toml codex`.

use std::assert_matches;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::fixture::{Fixture, text};

/// Every fenced block in one of these languages, with its file and line.
fn blocks(languages: &[&str]) -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    for (file, page) in [super::files("README.md", "md"), super::files("docs", "md")].concat() {
        let mut open: Option<(String, String)> = None;
        for (event, span) in Parser::new(&page).into_offset_iter() {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language)))
                    if languages.contains(&&*language) =>
                {
                    let line = page[..span.start].lines().count() + 1;
                    open = Some((format!("{}:{line}", file.display()), String::new()));
                }
                Event::Text(code) => open.iter_mut().for_each(|(_, block)| *block += &code),
                Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
                _ => {}
            }
        }
    }
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn every_toml_block_is_a_sound_rules_file() {
    let fixture = Fixture::furnished();
    fixture.write("../candidate.toml", "");
    for (place, block) in blocks(&["toml"]) {
        fixture.write("../example.toml", block);
        let output = fixture.guardsh(&["policy", "check", "--deny-warnings", "../example.toml"]);
        assert!(output.status.success(), "{place}: {}", text(&output.stdout));
    }
}

/// The words of each `guardsh` command in a script, which is only judged.
fn invocations(fixture: &Fixture, place: &str, script: &str) -> Vec<Vec<String>> {
    let report = fixture.check(script);
    let mut findings = report["findings"].as_array().unwrap().iter();
    assert!(findings.all(|finding| finding["rule"] != "syntax"), "{place} does not parse");
    let segments = report["segments"].as_array().unwrap().iter();
    let commands = segments.map(|it| serde_json::from_value(it["argv"].clone()).unwrap());
    commands.filter(|argv: &Vec<String>| argv.first().is_some_and(|it| it == "guardsh")).collect()
}

#[test]
fn every_guardsh_command_parses_and_every_check_runs() {
    let fixture = Fixture::furnished();
    let typed = |(place, block): (String, String)| {
        let lines = block.lines().filter_map(|line| line.strip_prefix("$ "));
        (place, Vec::from_iter(lines).join("\n"))
    };
    let scripts =
        blocks(&["sh", "bash"]).into_iter().chain(blocks(&["console"]).into_iter().map(typed));
    let mut checks = 0;
    for (place, script) in scripts {
        for argv in invocations(&fixture, &place, &script) {
            let is_stand_in = |word: &str| word == "REF" || word == "<unknown>";
            let words =
                argv.iter().map(|word| if is_stand_in(word) { "0123456789ab" } else { word });
            let words = Vec::from_iter(words);
            // The shell's own arguments follow bash's rules, and start with an option or a file.
            if words.get(1).is_none_or(|first| first.starts_with('-') || first.contains(['.', '/']))
            {
                continue;
            }
            match guardsh::cli::command().try_get_matches_from(&words) {
                Ok(matches) => assert!(matches.subcommand().is_some(), "{place}: {words:?}"),
                Err(error) => assert!(!error.use_stderr(), "{place}: {words:?}: {error}"),
            }
            if words[1] == "check" {
                let output = fixture.guardsh(&words[1..]);
                assert_matches!(output.status.code(), Some(0 | 1 | 3), "{place}: {output:?}");
                checks += 1;
            }
        }
    }
    assert!(checks > 0);
}
