//! The source imports in the order that `docs/architecture.md` states.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::path;

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|entry| if entry.is_dir() { files(&entry) } else { vec![entry] }).collect()
}

/// Each path that the code names from `crate` or `super`, as its segments below `src`.
fn imports<'a>(code: &'a str, module: &[&'a str]) -> Vec<Vec<&'a str>> {
    let paths = Regex::new(r"\b(crate::|(?:super::)+)((?:\w+::)*)(\w+|\{[^;]*)").unwrap();
    let mut all = Vec::new();
    for (_, [root, middle, last]) in paths.captures_iter(code).map(|it| it.extract()) {
        let kept = if root == "crate::" { 0 } else { module.len() - root.matches("::").count() };
        for name in last.split(['{', ',']).filter_map(|it| it.trim().split([':', '}']).next()) {
            let below = middle.split_terminator("::").chain([name]);
            all.push(module[..kept].iter().copied().chain(below).collect());
        }
    }
    all
}

#[test]
fn a_module_imports_only_those_below_it_on_the_page() {
    let page = fs::read_to_string(path("docs/architecture.md")).unwrap();
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `src/")?.split('`').next());
    let order = Vec::from_iter(rows.map(|row| row.trim_end_matches(".rs").trim_end_matches('/')));
    let rank = |module: &[&str]| order.iter().position(|row| *row == module.join("/"));

    for file in files(&path("src")).iter().filter(|file| file.extension().unwrap() == "rs") {
        let name = file.strip_prefix(path("src")).unwrap().with_extension("");
        let module = name.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod");
        let module = Vec::from_iter(module);
        let depth = if ["cli", "workflow", "domain"].contains(&module[0]) { 2 } else { 1 };
        let code = fs::read_to_string(file).unwrap();
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for depth in 1..=module.len().min(depth) {
            let own = rank(&module[..depth]).unwrap_or_else(|| panic!("{name:?} has no row"));
            for import in imports(code, &module).iter().filter(|it| it.len() >= depth) {
                let is_sibling = import[..depth - 1] == module[..depth - 1];
                let is_above = rank(&import[..depth]).is_some_and(|other| other < own);
                assert!(!(is_sibling && is_above), "{name:?} imports {import:?}");
            }
        }
        let makes_calls = code.contains(".online(") || code.contains(".await");
        assert!(!(name.starts_with("cli/flags") && makes_calls), "{name:?} makes a call");
    }
}
