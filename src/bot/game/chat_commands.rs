//! Reads the chat commands as people type them.
//!
//! Lichess drops a person's line if it nearly repeats their last, so people must be free to add
//! words and characters.

use crate::config::Settings;
use crate::config::settings::LevelChoice;
use crate::engine::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Help,
    Name,
    Wait,
    Eval,
    /// With no choice, it asks which level is in force.
    Level(Option<LevelChoice>),
    Unknown,
}

pub const FOR_SPECTATORS: &str = "Spectators: type !eval for my evaluation, or !help for the rest.";
const NAMES: [(&str, Command); 7] = [
    ("help", Command::Help),
    ("commands", Command::Help),
    ("name", Command::Name),
    ("wait", Command::Wait),
    ("eval", Command::Eval),
    ("level", Command::Level(None)),
    ("lvl", Command::Level(None)),
];
const NUMBERS: [&str; 8] = [
    "one", "two", "three", "four", "five", "six", "seven", "eight",
];
/// The second is what Chinese and Japanese keyboards type.
const MARKS: [char; 2] = ['!', '！'];

impl Command {
    pub fn is_on(self, settings: &Settings) -> bool {
        settings.chat.commands && (!matches!(self, Self::Level(_)) || settings.levels.enabled)
    }

    /// None for ordinary talk.
    pub fn from_person(line: &str) -> Option<Self> {
        let line = line.trim().to_lowercase();
        if line.starts_with(MARKS) {
            return Self::from_words(&words(&line));
        }
        if let Some((_, marked)) = line.split_once(" !")
            && marked.starts_with(char::is_alphabetic)
        {
            return Self::from_words(&words(marked)).filter(|&command| command != Self::Unknown);
        }
        // Without the mark, only a line that can mean nothing else.
        match words(&line)[..] {
            ["help" | "commands"] => Some(Self::Help),
            ["level" | "lvl", choice] | ["level" | "lvl", choice, "please" | "pls"] => {
                Some(Self::Level(Some(level_choice(choice)?)))
            }
            _ => None,
        }
    }

    /// Bots name their own commands in their greetings, and may answer an answer. So the line must
    /// begin with a command that is known.
    pub fn from_bot(line: &str) -> Option<Self> {
        Self::from_person(line).filter(|&command| line.starts_with('!') && command != Self::Unknown)
    }

    fn from_words(words: &[&str]) -> Option<Self> {
        let (first, others) = words.split_first()?;
        let is_meant =
            |name: &str| first.starts_with(name) || strsim::damerau_levenshtein(first, name) <= 1;
        Some(match NAMES.into_iter().find(|(name, _)| is_meant(name)) {
            Some((name, Self::Level(_))) => {
                let attached = first.strip_prefix(name);
                let mut arguments = attached.into_iter().chain(others.iter().copied());
                Self::Level(arguments.find_map(level_choice))
            }
            Some((_, command)) => command,
            None => Self::Unknown,
        })
    }
}

pub fn help(settings: &Settings) -> String {
    let level = if settings.levels.enabled {
        "!level (an easier casual game), "
    } else {
        ""
    };
    format!("Commands: {level}!wait (more time for your first move), !name, !eval (for spectators)")
}

/// The runs of letters and the runs of digits.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut rest in text.split(|c: char| !c.is_alphanumeric()) {
        while !rest.is_empty() {
            let is_number = rest.starts_with(char::is_numeric);
            let end = rest.find(|c: char| c.is_numeric() != is_number);
            let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
            words.push(word);
            rest = after;
        }
    }
    words
}

fn level_choice(word: &str) -> Option<LevelChoice> {
    if let Some((number, _)) = (1..).zip(NUMBERS).find(|(_, name)| *name == word) {
        return Level::new(number).map(LevelChoice::Fixed);
    }
    match word {
        "easy" | "easiest" | "min" => Some(LevelChoice::Fixed(Level::MIN)),
        "full" | "maximum" | "hardest" => Some(LevelChoice::Max),
        _ => word.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_level_is_understood_however_it_is_typed() {
        let three = Some(Command::Level("3".parse().ok()));
        for line in [
            "!level 3",
            "!level3",
            " ! Level: 3.",
            "!LVL=3",
            "!levle 3",
            "!level three",
            "!level 3 please!!",
            "!level 3pls",
            "!level to 3",
            "ok then !level 3",
            "！level 3",
            "level 3",
            "/level3 please",
        ] {
            assert_eq!(Command::from_person(line), three, "{line}");
        }
    }

    #[test]
    fn talk_is_no_command_and_a_wrong_command_is_unknown() {
        for (line, expected) in [
            ("!levelmax", Some(Command::Level(Some(LevelChoice::Max)))),
            ("!level 10", Some(Command::Level(None))),
            ("!levels", Some(Command::Level(None))),
            ("!evaluation", Some(Command::Eval)),
            ("!hlep", Some(Command::Help)),
            ("Help?", Some(Command::Help)),
            ("!hint", Some(Command::Unknown)),
            ("!!!", None),
            ("good luck! wait for me", None),
            ("bien joué ! name your price", None),
            ("level 3 was too hard", None),
            ("wow !nice", None),
        ] {
            assert_eq!(Command::from_person(line), expected, "{line}");
        }
    }

    #[test]
    fn a_bots_greeting_is_no_command() {
        assert_eq!(Command::from_bot("Hi! Type !help for my commands."), None);
        assert_eq!(Command::from_bot("!cpu"), None);
        assert_eq!(Command::from_bot("!name"), Some(Command::Name));
    }

    proptest! {
        #[test]
        fn a_marked_word_always_gets_an_answer(rest in "\\PC{0,20}") {
            let line = format!("!x{rest}");
            prop_assert!(Command::from_person(&line).is_some());
        }
    }
}
