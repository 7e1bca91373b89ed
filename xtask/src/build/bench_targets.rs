//! Which of a crate's benches are run, as far as its manifest tells.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::suite_crate::read_table;
use crate::config::code;

const RUNTIME: &str = "crosscycle-runtime";

/// A `[[bench]]` with `harness = false`, which every bench for criterion is.
#[derive(Clone, Debug)]
pub(super) struct BenchTarget {
    pub name: String,
    pub required_features: Vec<String>,
    /// `cargo bench` runs it without being told its name.
    is_default: bool,
}

/// All such benches of the crate in `folder`.
pub(super) fn all(folder: &Path) -> Vec<BenchTarget> {
    let manifest = manifest(folder);
    let flag = |bench: &Value, key| bench.get(key).and_then(Value::as_bool).unwrap_or(true);
    let benches = manifest.get("bench").and_then(Value::as_array).into_iter().flatten();
    let targets = benches.filter(|bench| !flag(bench, "harness")).filter_map(|bench| {
        Some(BenchTarget {
            name: bench.get("name")?.as_str()?.to_owned(),
            required_features: strings(bench.get("required-features")).map(String::from).collect(),
            is_default: flag(bench, "bench"),
        })
    });
    targets.collect()
}

/// The benches that `table` names, or without names those of a crate that is no crosscycle suite.
pub(super) fn chosen(table: &code::Suite) -> Vec<BenchTarget> {
    table.path.as_deref().map_or(Vec::new(), |folder| chosen_in(folder, table.benches.as_deref()))
}

/// Whether `table` stands for benches, and not for a crosscycle suite.
pub(super) fn are_wanted(table: &code::Suite) -> bool {
    table.benches.is_some() || !chosen(table).is_empty()
}

/// What [`chosen`] gives for the crate in `folder`.
pub(super) fn chosen_in(folder: &Path, names: Option<&[String]>) -> Vec<BenchTarget> {
    let mut benches = all(folder);
    let takes_defaults = names.is_none() && !is_crosscycle_suite(folder);
    benches.retain(|it| {
        takes_defaults && it.is_default || names.is_some_and(|names| names.contains(&it.name))
    });
    benches
}

/// If `folder` holds a workspace and nothing to run of its own, the members that have such benches.
pub(super) fn members_with_benches(folder: &Path) -> Option<Vec<PathBuf>> {
    let manifest = manifest(folder);
    let workspace = manifest.get("workspace").filter(|_| why_no_suite(folder).is_some())?;
    let listed = |key| strings(workspace.get(key));
    let root = glob::Pattern::escape(&folder.to_string_lossy());
    let members = listed("members").flat_map(|it| glob::glob(&format!("{root}/{it}"))).flatten();
    let is_excluded = |path: &Path| listed("exclude").any(|it| path.starts_with(folder.join(it)));
    let mut members = Vec::from_iter(members.flatten().filter(|it| !is_excluded(it)));
    // A crate in the root may hand on the list of a suite that it depends on.
    let is_used = |member: &Path| {
        let package = self::manifest(member).remove("package");
        package.is_some_and(|it| {
            it.get("name").and_then(Value::as_str).is_some_and(|name| depends_on(folder, name))
        })
    };
    let may_be_suite = members.iter().any(|it| is_crosscycle_suite(it) && is_used(it));
    members.retain(|it| !all(it).is_empty());
    let is_roots = manifest.contains_key("package") && (members.is_empty() || may_be_suite);
    (!is_roots).then_some(members)
}

/// The message for a crate whose manifest shows neither such benches nor a crosscycle suite.
pub(super) fn why_no_suite(folder: &Path) -> Option<String> {
    (all(folder).is_empty() && !is_crosscycle_suite(folder)).then(|| {
        format!(
            "{} has no bench for criterion, which is a [[bench]] with `harness = false`, and does \
             not depend on {RUNTIME}; name the crate that has the benches, or start a suite with \
             `crosscycle new`",
            folder.join("Cargo.toml").display()
        )
    })
}

/// The message for a `name` that is not among the `known` benches.
pub(super) fn absence(name: &str, known: &[BenchTarget]) -> String {
    let mut names: Vec<&str> = known.iter().map(|bench| bench.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    let advice = match names.is_empty() {
        true => "one for criterion is a [[bench]] with `harness = false` in Cargo.toml".to_owned(),
        false => crate::usage::suggest(name, names),
    };
    format!("there is no bench `{name}` for criterion; {advice}")
}

/// Whether the crate depends on our runtime, as one with a list `BENCHMARKS` must.
fn is_crosscycle_suite(folder: &Path) -> bool {
    depends_on(folder, RUNTIME)
}

fn depends_on(folder: &Path, package: &str) -> bool {
    let manifest = Value::Table(manifest(folder));
    let platforms = manifest.get("target").and_then(Value::as_table).into_iter();
    let tables = platforms.flat_map(Table::values).chain([&manifest]);
    let mut dependencies = tables.filter_map(|it| it.get("dependencies")?.as_table()).flatten();
    dependencies
        .any(|(key, it)| it.get("package").and_then(Value::as_str).unwrap_or(key) == package)
}

/// A manifest that can't be read has no benches. Opening the crate says what is wrong with it.
fn manifest(folder: &Path) -> Table {
    read_table(&folder.join("Cargo.toml")).unwrap_or_default()
}

fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}
