//! Holds the source to the table of folders in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

type Imports = BTreeMap<String, BTreeSet<String>>;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn name_of(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().to_owned()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path())
}

/// The source of a file or a folder, without its tests.
fn source(path: &Path) -> String {
    if name_of(path).ends_with("tests") || name_of(path) == "simulation" {
        String::new()
    } else if path.is_dir() {
        entries(path).map(|entry| source(&entry)).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let text = std::fs::read_to_string(path).unwrap();
        text.split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .to_owned()
    } else {
        String::new()
    }
}

/// The module named after each `prefix`.
fn names_after(prefix: &str, text: &str) -> BTreeSet<String> {
    let is_in_name = |c: &char| c.is_ascii_lowercase() || *c == '_';
    let name = |rest: &str| rest.chars().take_while(is_in_name).collect();
    text.split(prefix).skip(1).map(name).collect()
}

/// The modules that are in a circle of imports, or import one that is.
fn in_circles(mut imports: Imports) -> Vec<String> {
    while let Some(leaf) = imports
        .iter()
        .find(|(name, used)| {
            used.iter()
                .all(|other| other == *name || !imports.contains_key(other))
        })
        .map(|(name, _)| name.clone())
    {
        imports.remove(&leaf);
    }
    imports.into_keys().collect()
}

#[test]
fn each_folder_uses_just_the_folders_that_the_table_says() {
    let folders: Vec<PathBuf> = entries(&path("src"))
        .filter(|entry| entry.is_dir())
        .collect();
    let names: BTreeSet<String> = folders.iter().map(|folder| name_of(folder)).collect();
    let mut actual = Imports::new();
    for folder in &folders {
        let mut used = &names_after("crate::", &source(folder)) & &names;
        used.remove(&name_of(folder));
        actual.insert(name_of(folder), used);
    }
    assert_eq!(in_circles(actual.clone()), [""; 0]);

    let page = std::fs::read_to_string(path("docs/architecture.md")).unwrap();
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("|---"))
        .skip(1);
    let mut documented = Imports::new();
    for row in rows.take_while(|line| line.starts_with('|')) {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let folder = cells[1].trim_matches('`').to_owned();
        let used = match cells[3] {
            "any" => actual[&folder].clone(),
            list => &names_after("`", list) & &names,
        };
        documented.insert(folder, used);
    }
    assert_eq!(actual, documented);
}

#[test]
fn each_part_of_the_bot_uses_only_those_above_it_in_the_table() {
    let page = std::fs::read_to_string(path("docs/architecture.md")).unwrap();
    let (_, table) = page.split_once("| In `src/bot` |").unwrap();
    let rows = table.lines().skip(2).take_while(|row| row.starts_with('|'));
    let mut seen = BTreeSet::new();
    for row in rows {
        let part = path("src/bot").join(row.split('`').nth(1).unwrap());
        seen.insert(name_of(&part));
        let mut used = names_after("crate::bot::", &source(&part));
        if used.remove("") {
            used.insert("mod".to_owned());
        }
        assert!(used.is_subset(&seen), "{part:?} uses {used:?}");
    }
    let parts = entries(&path("src/bot")).map(|part| name_of(&part));
    assert_eq!(seen, parts.collect());
}
