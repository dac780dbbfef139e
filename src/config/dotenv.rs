//! The syntax of `.env`. `docs/settings.md` gives the rules.

use std::collections::BTreeMap;

use anyhow::Context;

type Values = BTreeMap<String, String>;

/// The variables that `text` sets. Its values may refer to those of `environment`.
pub fn parse(text: &str, environment: &Values) -> anyhow::Result<Values> {
    let mut values = Values::new();
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let look_up = |name: &str| environment.get(name).or(values.get(name)).cloned();
        // The line is not shown, as it may hold the token.
        let (name, value) = assignment(line, &look_up).with_context(|| {
            format!(".env, line {number}: expected NAME=value, with any quotes closed")
        })?;
        values.insert(name.to_owned(), unquote(&value).to_owned());
    }
    Ok(values)
}

fn assignment<'a>(
    line: &'a str,
    look_up: &impl Fn(&str) -> Option<String>,
) -> Option<(&'a str, String)> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim_start_matches("export").trim();
    let fits_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    if name.is_empty() || !name.chars().all(fits_name) {
        return None;
    }
    let value = value.trim();
    let value = match value.chars().next() {
        Some('"') => double_quoted(value, look_up)?,
        Some('\'') => single_quoted(value)?,
        _ => without_comment(value).to_owned(),
    };
    Some((name, value))
}

/// Unlike a shell, Docker reads a bare value to the end of the line, spaces and backslashes
/// included.
fn without_comment(value: &str) -> &str {
    for (at, _) in value.match_indices('#') {
        if at == 0 || value[..at].ends_with(char::is_whitespace) {
            return &value[..at];
        }
    }
    value
}

fn single_quoted(value: &str) -> Option<String> {
    // dotenvy takes the end of `'C:\data\'` for an escaped quote.
    let (text, after) = value[1..].split_once('\'')?;
    if without_comment(after).trim().is_empty() {
        return Some(text.to_owned());
    }
    shell_word(value)
}

/// Backslashes are escapes only if all of them can be, and never in a Windows path.
fn double_quoted(value: &str, look_up: &impl Fn(&str) -> Option<String>) -> Option<String> {
    if !is_windows_path(&value[1..])
        && let Some(text) = shell_word(&substitute(value, look_up))
    {
        return Some(text);
    }
    shell_word(&substitute(&value.replace('\\', r"\\"), look_up))
}

/// `C:\new` or `.\new`, but not `C:\\new`, whose writer meant escapes.
fn is_windows_path(text: &str) -> bool {
    let Some((root, rest)) = text.split_once('\\') else {
        return false;
    };
    let is_drive = matches!(root.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
    (is_drive || root == "." || root == "..") && !rest.starts_with('\\')
}

/// Fills in variables and escapes every other `$`, which dotenvy would drop with the word after it.
fn substitute(value: &str, look_up: &impl Fn(&str) -> Option<String>) -> String {
    let mut result = String::new();
    let mut rest = value.chars();
    while let Some(c) = rest.next() {
        if c == '\\' {
            result.push(c);
            result.extend(rest.next());
        } else if c != '$' {
            result.push(c);
        } else if let Some((text, after)) = variable(rest.as_str(), look_up) {
            let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
            result.push_str(&escaped.replace('$', r"\$"));
            rest = after.chars();
        } else {
            result.push_str(r"\$");
        }
    }
    result
}

/// The value of the variable named just after a `$`, and the text after its name. Without braces,
/// a name that is not set is taken for ordinary text.
fn variable<'a>(
    text: &'a str,
    look_up: &impl Fn(&str) -> Option<String>,
) -> Option<(String, &'a str)> {
    let split_name = |text: &'a str| {
        let after = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &text[..text.len() - after.len()];
        name.starts_with(|c: char| !c.is_ascii_digit())
            .then_some((name, after))
    };
    if let Some(braced) = text.strip_prefix('{') {
        let (name, after) = split_name(braced)?;
        return Some((look_up(name).unwrap_or_default(), after.strip_prefix('}')?));
    }
    let (name, after) = split_name(text)?;
    Some((look_up(name)?, after))
}

/// A quoted value and any comment after it, read as a shell would.
fn shell_word(value: &str) -> Option<String> {
    let line = format!("NAME={value}");
    let (_, text) = dotenvy::from_read_iter(line.as_bytes()).next()?.ok()?;
    Some(text)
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
        let environment = [("MY_HOME", "/home/me"), ("ODD", r#"$x "y" \n"#)]
            .map(|(name, value)| (name.to_owned(), value.to_owned()));
        parse(text, &environment.into()).expect(text)["A"].clone()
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
    fn double_quotes_take_escapes_and_variables() {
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
            (r#"A="a","b""#, "a,b"),
            ("A='${MY_HOME}'", "${MY_HOME}"),
            ("A=${MY_HOME}#1", "${MY_HOME}#1"),
        ] {
            assert_eq!(value_of_a(text), expected, "{text}");
        }
    }

    #[test]
    fn a_bad_line_is_numbered_but_not_shown() {
        for line in ["secret", "A=\"secret", "a secret=1"] {
            let error = parse(&format!("B=1\n{line}"), &Values::new()).unwrap_err();
            let error = error.to_string();
            assert!(
                error.contains("line 2") && !error.contains("secret"),
                "{error}"
            );
        }
    }
}
