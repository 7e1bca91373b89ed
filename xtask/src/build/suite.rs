//! Which code is measured: built-in suites, the user's crates, and source files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use crosscycle_runners::probe::firmware::Watch;

use super::base::trees::Tree;
use super::bench_targets;
use super::embedded::BUILT_IN;
use super::firmware::FirmwareOptions;
use super::labels;
use super::suite_crate::SuiteCrate;
use crate::config::{Bytes, Config, code};
use crate::targets::ResolvedTarget;
use crate::usage::{refuse, suggest};

/// The suite that `--source` makes.
const SOURCE_SUITE: &str = "user";

/// The suite that `--elf` makes.
const FIRMWARE_SUITE: &str = "firmware";

/// The options that choose suites.
#[derive(Clone, Debug, Default)]
pub struct SuiteOptions {
    /// Names or folders. With none, and no other code, all suites are chosen.
    pub suites: Vec<String>,
    /// The benches for criterion to take from the crates among `suites`.
    pub benches: Vec<String>,
    pub sources: Vec<PathBuf>,
    /// The folders and macros of `sources`.
    pub includes: Vec<PathBuf>,
    pub defines: Vec<String>,
    /// The functions of `sources` or of `firmware`.
    pub functions: Vec<String>,
    /// The function that refills the input before each call.
    pub prepare: Option<String>,
    /// The code needs Linux.
    pub hosted: bool,
    /// What the code of `sources` may open, by these paths.
    pub files: Vec<PathBuf>,
    /// In place of each user's suite's own.
    pub stack: Option<Bytes>,
    pub heap: Option<Bytes>,
    /// A folder of finished images.
    pub images: Option<PathBuf>,
    pub firmware: Option<FirmwareOptions>,
}

/// Code that becomes one image for each target and build.
#[derive(Clone, Debug)]
pub struct Suite {
    pub name: String,
    pub(super) origin: Origin,
    /// Under `--against`, the tree that its code comes from.
    pub(super) tree: Option<Tree>,
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    BuiltIn,
    /// A built-in suite, from this folder of sources in a checkout of crosscycle.
    Checkout(PathBuf),
    /// A `[suites]` table, or what the command line says in its place.
    User(Box<code::Suite>),
    /// A folder of finished images.
    Images(PathBuf),
    /// Functions of the firmware that a chip holds.
    Firmware(Watch),
}

impl SuiteOptions {
    /// Lays the options over what a suite's table and those in it say.
    pub(super) fn overrule(&self, table: &mut code::Suite) {
        table.hosted = self.hosted.then_some(true).or(table.hosted);
        if table.path.is_some() && !self.benches.is_empty() {
            table.benches = Some(self.benches.clone());
        }
        self.set_sizes(table);
    }

    fn set_sizes(&self, table: &mut code::Suite) {
        (table.stack, table.heap) = (self.stack.or(table.stack), self.heap.or(table.heap));
        table.inner_tables().for_each(|inner| self.set_sizes(inner));
    }
}

impl Suite {
    fn new(name: String, origin: Origin) -> Self {
        Self { name, origin, tree: None }
    }

    /// Whether it is one of crosscycle's, and not the user's own code.
    pub fn is_built_in(&self) -> bool {
        match &self.origin {
            Origin::BuiltIn | Origin::Checkout(_) => true,
            Origin::Images(folder) => labels::is_built_in(folder, &self.name),
            _ => false,
        }
    }

    pub(super) fn is_users_crate(&self) -> bool {
        matches!(&self.origin, Origin::User(table) if table.path.is_some())
    }

    /// What to time, if the suite is resident firmware.
    pub fn firmware(&self) -> Option<&Watch> {
        if let Origin::Firmware(watch) = &self.origin { Some(watch) } else { None }
    }

    /// Whether the suite runs on `target` only under Linux.
    pub fn needs_linux(&self, target: &ResolvedTarget) -> bool {
        match &self.origin {
            Origin::BuiltIn | Origin::Checkout(_) | Origin::Firmware(_) => false,
            Origin::Images(folder) => labels::needs_linux(folder, &self.name, &target.name),
            Origin::User(table)
                if bench_targets::are_wanted(&table.for_target(&target.lineage)) =>
            {
                true
            }
            Origin::User(table) => {
                let table = table.for_target(&target.lineage);
                let says_so = |path: &Path| SuiteCrate::open(path).is_ok_and(|it| it.is_hosted());
                // A layer's toolchain has a C library of its own.
                let hosted =
                    table.hosted.filter(|_| !target.platform.is_port || table.path.is_some());
                table.is_google_benchmark()
                    || hosted.unwrap_or_else(|| table.path.as_deref().is_some_and(says_so))
            }
        }
    }
}

/// The suites that `options` name, each once.
pub fn select_suites(config: &Config, options: &SuiteOptions) -> Result<Vec<Suite>> {
    if let Some(firmware) = &options.firmware {
        let origin = Origin::Firmware(firmware.watch(&options.functions)?);
        let named = SuiteOptions { functions: Vec::new(), firmware: None, ..options.clone() };
        let mut suites =
            if named.suites.is_empty() { Vec::new() } else { select_suites(config, &named)? };
        suites.push(Suite::new(FIRMWARE_SUITE.to_owned(), origin));
        return Ok(suites);
    }
    let has_sources = !options.sources.is_empty();
    if let Some(folder) = &options.images {
        let source_suite = has_sources.then(|| SOURCE_SUITE.to_owned());
        let names: Vec<_> = options.suites.iter().cloned().chain(source_suite).collect();
        let names = labels::select(folder, &names)?.into_iter();
        return Ok(names.map(|name| Suite::new(name, Origin::Images(folder.clone()))).collect());
    }
    if let Some(name) = config.suites.keys().find(|name| BUILT_IN.contains(&name.as_str())) {
        refuse!("[suites.{name}] has the name of a built-in suite; give it another");
    }
    let known = || BUILT_IN.iter().copied().chain(config.suites.keys().map(String::as_str));
    let mut wanted: Vec<&str> = options.suites.iter().map(String::as_str).collect();
    if wanted.is_empty() && !has_sources {
        wanted.extend(known());
    }

    let mut suites: Vec<Suite> = Vec::new();
    for (at, &name) in wanted.iter().enumerate() {
        if wanted[..at].iter().any(|earlier| earlier.eq_ignore_ascii_case(name)) {
            continue;
        }
        if let Some(members) = workspace_members(config, name)? {
            let suite = |member: &PathBuf| named_suite(config, &member.to_string_lossy(), options);
            suites.extend(
                members.iter().map(suite).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
            );
            continue;
        }
        match named_suite(config, name, options)? {
            Some(suite) => suites.push(suite),
            None => refuse!(
                "`{name}` is neither a suite nor a folder with a Cargo.toml; {}",
                suggest(name, known())
            ),
        }
    }
    keep_named_benches(&mut suites, &options.benches)?;
    suites.extend(source_suite(options)?);
    for (at, suite) in suites.iter().enumerate() {
        if suites[..at].iter().any(|earlier| earlier.name == suite.name) {
            refuse!("two suites are called `{}`; name one in a [suites.NAME] table", suite.name);
        }
    }
    Ok(suites)
}

/// If `name` is the folder of a workspace with nothing to run in its root, the members that have benches.
fn workspace_members(config: &Config, name: &str) -> Result<Option<Vec<PathBuf>>> {
    let lower_case = name.to_lowercase();
    let is_suite =
        BUILT_IN.contains(&lower_case.as_str()) || config.suites.contains_key(&lower_case);
    let folder = Path::new(name).canonicalize().ok().filter(|_| !is_suite);
    let members = folder.and_then(|folder| bench_targets::members_with_benches(&folder));
    if members.as_ref().is_some_and(Vec::is_empty) {
        refuse!(
            "{name}/Cargo.toml has no [package], and none of its members has a bench for \
             criterion; name the folder of one crate"
        );
    }
    Ok(members)
}

/// Leaves each crate with those of the `names` of `--bench` that it has, and drops one with none.
fn keep_named_benches(suites: &mut Vec<Suite>, names: &[String]) -> Result<()> {
    let mut known = Vec::new();
    suites.retain_mut(|suite| {
        let Origin::User(table) = &mut suite.origin else { return true };
        let Some(folder) = table.path.as_ref().filter(|_| !names.is_empty()) else { return true };
        known.extend(bench_targets::all(folder));
        let own: Vec<_> = bench_targets::chosen(table).into_iter().map(|it| it.name).collect();
        !table.benches.insert(own).is_empty()
    });
    match names.iter().find(|&name| known.iter().all(|bench| bench.name != *name)) {
        Some(absent) => refuse!("--bench: {}", bench_targets::absence(absent, &known)),
        None => Ok(()),
    }
}

fn named_suite(config: &Config, name: &str, options: &SuiteOptions) -> Result<Option<Suite>> {
    let lower_case = name.to_lowercase();
    if BUILT_IN.contains(&lower_case.as_str()) {
        return Ok(Some(Suite::new(lower_case, Origin::BuiltIn)));
    }
    let (name, mut table) = if let Some(table) = config.suites.get(&lower_case) {
        (lower_case, table.clone())
    } else if Path::new(name).join("Cargo.toml").is_file() {
        let path = Path::new(name).canonicalize()?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        (name, code::Suite { path: Some(path), ..code::Suite::default() })
    } else {
        return Ok(None);
    };
    options.overrule(&mut table);
    Ok(Some(Suite::new(name, Origin::User(table.into()))))
}

fn source_suite(options: &SuiteOptions) -> Result<Option<Suite>> {
    if options.sources.is_empty() {
        if !options.functions.is_empty() || options.prepare.is_some() {
            refuse!("--function and --prepare need the file that defines them: add --source FILE");
        } else if !options.files.is_empty() {
            refuse!("--file goes with --source; a [suites.NAME] table has the key `files`");
        }
        return Ok(None);
    }
    let mut sources = Vec::new();
    for source in &options.sources {
        if !source.is_file() {
            refuse!("--source {}: there is no such file", source.display());
        }
        sources.push(std::path::absolute(source)?);
    }
    if let Some(folder) = options.includes.iter().find(|folder| !folder.is_dir()) {
        refuse!("-I {}: there is no such folder", folder.display());
    }
    let includes = options.includes.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
    let benchmarks = options.functions.iter().map(|name| {
        let (run, prepare) = (name.clone(), options.prepare.clone());
        (name.clone(), code::Benchmark { run, prepare, ..code::Benchmark::default() })
    });
    if let Some(file) = options.files.iter().find(|file| !file.is_file()) {
        refuse!("--file {}: there is no such file", file.display());
    }
    let folder = std::env::current_dir()?;
    let file = |path: &PathBuf| code::FilePattern { folder: folder.clone(), glob: path.clone() };
    let table = code::Suite {
        files: Some(options.files.iter().map(file).collect()),
        stack: options.stack,
        heap: options.heap,
        sources: Some(sources),
        includes: Some(includes),
        defines: Some(options.defines.clone()),
        hosted: Some(options.hosted),
        benchmarks: benchmarks.collect(),
        ..code::Suite::default()
    };
    if options.functions.is_empty() && (options.prepare.is_some() || !table.is_google_benchmark()) {
        refuse!("--source needs a function to measure: add --function NAME");
    }
    Ok(Some(Suite::new(SOURCE_SUITE.to_owned(), Origin::User(table.into()))))
}
