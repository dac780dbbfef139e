//! The syntax of `.env`. `docs/settings.md` gives the rules.
//!
//! Crates that read such files keep to a shell's rules, by which `Good luck` and `C:\data` are
//! errors and `$5` is nothing. Docker takes all three as they are written, and so does this.

use std::collections::BTreeMap;

use anyhow::Context;

use super::MAX_FILE;
use super::environment::is_ours;

/// The variables that `text` sets.
pub fn parse(text: &str) -> anyhow::Result<BTreeMap<String, String>> {
    let mut values = BTreeMap::new();
    let mut room = MAX_FILE as usize;
    let mut lines = (1..).zip(text.lines());
    while let Some((number, line)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, first_line) = line.split_once('=').with_context(|| bad_line(number))?;
        let name = variable_name(name).with_context(|| bad_line(number))?;
        let further_lines = lines.by_ref().map(|(_, line)| line);
        let (quote, value) = whole_value(first_line.trim_start(), further_lines)
            .with_context(|| bad_line(number))?;
        let value = expand(&value, quote, &values, &mut room).with_context(|| {
            format!(".env, line {number}: its variables make the values longer than 1 MiB")
        })?;
        values.insert(name, value);
    }
    Ok(values)
}

/// The name in the text before a `=`. Docker allows a hyphen in it, which is read as `_`.
fn variable_name(text: &str) -> Option<String> {
    let ([name] | ["export", name]) = Vec::from_iter(text.split_whitespace())[..] else {
        return None;
    };
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let starts_well = !name.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    (starts_well && name.chars().all(is_allowed)).then(|| name.replace('-', "_"))
}

/// The line itself is not shown, as it may hold the token.
fn bad_line(number: usize) -> String {
    format!(".env, line {number}: expected NAME=value, with any quotes closed")
}

/// The quote that encloses the value that starts with `first_line`, if any, and that value without
/// its quotes and comment. Takes further lines while a quote is open.
fn whole_value<'a>(
    first_line: &str,
    further_lines: impl Iterator<Item = &'a str>,
) -> Option<(Option<char>, String)> {
    let bare = || Some((None, unquote(without_comment(first_line)).to_owned()));
    let Some(quote @ ('\'' | '"')) = first_line.chars().next() else {
        return bare();
    };
    let mut value = first_line[1..].to_owned();
    if let Some(text) = before_closing_quote(&value, quote) {
        return Some((Some(quote), text.to_owned()));
    }
    let has_quote = |text: &str| text.replace("\\\"", "").contains(quote);
    if has_quote(&value) {
        return bare();
    }
    for line in further_lines {
        // A quote that was left open must not swallow a setting, or put the token in a greeting.
        if is_ours(line.trim_start().trim_start_matches("export ")) && line.contains('=') {
            return None;
        }
        value.push('\n');
        if has_quote(line) {
            let last = before_closing_quote(line, quote).filter(|last| !has_quote(last))?;
            return Some((Some(quote), value + last));
        }
        value.push_str(line);
    }
    None
}

/// The closing quote is the first that only a comment follows. `"C:\data\"` ends in one, but
/// `"say \"hi\"` does not.
fn before_closing_quote(line: &str, quote: char) -> Option<&str> {
    let first_escaped_quote = line.find("\\\"").unwrap_or(line.len());
    for (at, _) in line.match_indices(quote) {
        let (text, after) = (&line[..at], line[at + 1..].trim_start());
        let backslashes = text.len() - text.trim_end_matches('\\').len();
        let is_escaped = quote == '"' && backslashes % 2 == 1 && first_escaped_quote + 1 < at;
        if !is_escaped && (after.is_empty() || after.starts_with('#')) {
            return Some(text);
        }
    }
    None
}

fn without_comment(value: &str) -> &str {
    for (at, _) in value.match_indices('#') {
        if at == 0 || value[..at].ends_with(char::is_whitespace) {
            return &value[..at];
        }
    }
    value
}

/// `value` with its escapes and variables filled in. Each variable takes its length from `room`,
/// as a few lines that refer to each other could fill the memory. None if that runs out.
fn expand(
    value: &str,
    quote: Option<char>,
    earlier: &BTreeMap<String, String>,
    room: &mut usize,
) -> Option<String> {
    let has_escapes = quote == Some('"') && has_escapes(value);
    let mut result = String::new();
    let mut rest = value.chars();
    while let Some(c) = rest.next() {
        if c == '\\' && has_escapes {
            result.extend(rest.next().map(|c| if c == 'n' { '\n' } else { c }));
        } else if c == '$'
            && quote != Some('\'')
            && let Some((name, default, after)) = reference(rest.as_str())
        {
            let candidates = [std::env::var(name).ok(), earlier.get(name).cloned()];
            let found = candidates.into_iter().flatten().find(|it| !it.is_empty());
            *room = room.checked_sub(found.as_ref().map_or(0, String::len))?;
            result += &match (found, default) {
                (Some(found), _) => found,
                (None, Some(default)) => expand(default, None, earlier, room)?,
                (None, None) => format!("${name}"),
            };
            rest = after.chars();
        } else {
            result.push(c);
        }
    }
    Some(result)
}

/// Backslashes are escapes only if all of them can be, and never in a path such as `C:\new`.
fn has_escapes(value: &str) -> bool {
    let unpaired = value.replace(r"\\", "");
    let mut parts = unpaired.split('\\');
    let root = parts.next().unwrap_or_default();
    let is_drive = matches!(root.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
    !(is_drive || root == "." || root == "..")
        && parts.all(|part| part.starts_with(['n', '"', '\'', '$', ' ']))
}

/// Splits the text after a `$` into a variable's name, its default and the rest. Only a name in
/// braces has a default, which may be empty.
fn reference(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let start = text.strip_prefix('{').unwrap_or(text);
    let after_name = start.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let name = &start[..start.len() - after_name.len()];
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        return None;
    }
    if !text.starts_with('{') {
        return Some((name, None, after_name));
    }
    let (default, after) = match after_name.strip_prefix(":-") {
        Some(rest) => rest.split_once('}')?,
        None => ("", after_name.strip_prefix('}')?),
    };
    Some((name, Some(default), after))
}

/// `text` without surrounding spaces and one pair of quotes, straight or curly.
pub fn unquote(text: &str) -> &str {
    let text = text.trim();
    for (open, close) in [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')] {
        if let Some(inner) = text
            .strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close))
            && !inner.contains(close)
        {
            return inner.trim();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of_a(text: &str) -> String {
        let earlier_lines = r#"MY_HOME=/home/me
            export ODD='$x "y" \n'"#;
        parse(&format!("{earlier_lines}\n{text}")).expect(text)["A"].clone()
    }

    #[test]
    fn assignments_read_as_people_write_them() {
        for line in [
            "A=b c",
            " export A = b c  # note",
            "A=\"b c\"",
            "A=\"b c\" # it's $5 in C:\\data",
            "A='b c' # note",
            "A=“b c”",
            "# note\n\nA=x\nA=b c\t",
        ] {
            assert_eq!(value_of_a(line), "b c", "{line}");
        }
    }

    #[test]
    fn dollars_and_backslashes_that_mean_nothing_stay() {
        for text in [
            "Win $5 now",
            "Win $big, $$ or ${5} or 5$",
            r"C:\data",
            r"C:\new\thrice",
            r"C:\data\",
            r"D:\$RECYCLE.BIN",
            r".\new",
            r"data\games\new",
            r"\\server\share",
            r"¯\_(ツ)_/¯",
        ] {
            for quote in ["", "'", "\""] {
                assert_eq!(value_of_a(&format!("A={quote}{text}{quote}")), text);
            }
        }
    }

    #[test]
    fn escapes_and_variables_are_filled_in() {
        for (text, expected) in [
            (
                r#"A="say \"hi\"\nfor \$MY_HOME""#,
                "say \"hi\"\nfor $MY_HOME",
            ),
            (r#"A="C:\\new""#, r"C:\new"),
            (r#"A="${MY_HOME}/data""#, "/home/me/data"),
            (r#"A="$MY_HOME""#, "/home/me"),
            (r#"A="${MY_HOME}\data""#, r"/home/me\data"),
            (r#"A="${UNSET}""#, ""),
            (r#"A="${ODD}""#, r#"$x "y" \n"#),
            ("B=1\nA=\"${B}2\"", "12"),
            ("A='${MY_HOME}'", "${MY_HOME}"),
            ("A=${MY_HOME}#1", "/home/me#1"),
            ("A=$MY_HOME/my games", "/home/me/my games"),
            ("A=${CARGO_PKG_NAME}", "thrice"),
            ("A=${MY_HOME:-/srv}/data", "/home/me/data"),
            ("A=${UNSET:-$MY_HOME/x}/data", "/home/me/x/data"),
        ] {
            assert_eq!(value_of_a(text), expected, "{text}");
        }
    }

    #[test]
    fn variables_cannot_fill_the_memory() {
        let long = format!("A={}\n", "x".repeat(300_000));
        assert!(parse(&(long.clone() + "B=$A$A$A")).is_ok());
        for lines in ["B=$A$A$A$A", "B=$A$A\nC=$A$A", "B=${UNSET:-$A$A$A$A}"] {
            let error = parse(&(long.clone() + lines)).map(drop).expect_err(lines);
            assert!(error.to_string().contains("longer than 1 MiB"), "{error}");
        }
    }

    #[test]
    fn inner_quotes_stay() {
        for (text, expected) in [
            (r#"A='"gg"'"#, r#""gg""#),
            (r#"A="'gg'""#, "'gg'"),
            (r#"A="\"gg\"" # note"#, r#""gg""#),
            (r#"A="gg" he said"#, r#""gg" he said"#),
            ("A='it's fun'", "it's fun"),
            ("A=it's fun\nB=isn't it", "it's fun"),
        ] {
            assert_eq!(value_of_a(text), expected, "{text}");
        }
    }

    #[test]
    fn a_quoted_value_may_have_several_lines() {
        for (value, expected) in [
            (
                "\"BEGIN\nx=y\n\n# z\nEND\" # note",
                "BEGIN\nx=y\n\n# z\nEND",
            ),
            ("'{\n\"a\": \"b\"\n}'", "{\n\"a\": \"b\"\n}"),
            ("\"\\\"a\\\"\n\\\"b\\\"\n\"", "\"a\"\n\"b\"\n"),
        ] {
            assert_eq!(value_of_a(&format!("A={value}")), expected);
            assert_eq!(value_of_a(&format!("other-key={value}\nA=1")), "1");
        }
    }

    #[test]
    fn a_bad_line_is_numbered_but_not_shown() {
        for line in [
            "secret",
            "A=\"secret",
            "a secret=1",
            "A=\"secret\nC=\"d\"",
            "A=\"hi\nLICHESS_BOT_TOKEN=secret\nC=bye\"",
        ] {
            let error = parse(&format!("B=1\n{line}")).unwrap_err();
            let error = error.to_string();
            assert!(
                error.contains("line 2") && !error.contains("secret"),
                "{error}"
            );
        }
    }
}
