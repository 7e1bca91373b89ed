//! A crate's benches for criterion, each of which becomes an image.
//!
//! Cargo builds them from the crate's own manifest, as `cargo bench` does, so features, build
//! scripts, dev-dependencies and `env!` need no imitation. Only criterion itself is replaced.

mod compile;
mod mirror;
mod profile;
mod stand_ins;
mod workspace;

use std::path::Path;

use anyhow::{Result, bail};

use self::compile::Outcome;
use self::stand_ins::ENTRY_FUNCTION;
use self::workspace::Workspace;
use super::bench_targets::{self, BenchTarget};
use super::built::Built;
use super::cargo::{self, Cargo};
use super::compilation::Compilation;
use super::foreign::input_files::InputFiles;
use super::foreign::link_flags::LinkFlags;
use super::rust_flags::SET_BY_PROFILE;
use super::suite_crate::SuiteCrate;
use super::wrapper::Wrapper;
use crate::config::code;
use crate::usage::refuse;

pub(super) struct BenchSuite {
    library: SuiteCrate,
    benches: Vec<BenchTarget>,
    /// The user named the benches, so each must be one for criterion.
    are_named: bool,
    files: InputFiles,
}

impl BenchSuite {
    /// The benches that `table` chooses of the crate in `folder`, if there are any. The base of
    /// `--against` may lack some that it names.
    pub fn find(
        name: &str,
        folder: &Path,
        table: &code::Suite,
        is_base: bool,
    ) -> Result<Option<Self>> {
        let (library, benches) = (SuiteCrate::open(folder)?, bench_targets::chosen(table));
        let mut named = table.benches.iter().flatten().filter(|_| !is_base);
        if let Some(absent) = named.find(|&name| benches.iter().all(|it| it.name != *name)) {
            let absence = bench_targets::absence(absent, &bench_targets::all(folder));
            refuse!("`benches` of [suites.{name}]: {absence}");
        } else if benches.is_empty() {
            return Ok(None);
        }
        let files = InputFiles::find(name, table.files.as_deref().unwrap_or_default(), is_base)?;
        let (files, are_named) = (files.named_from(&library.folder)?, table.benches.is_some());
        Ok(Some(Self { library, benches, are_named, files }))
    }

    /// A bench that fails to build spares the others.
    pub fn build(&self, compilation: &Compilation) -> Result<Built> {
        let list =
            format!("const {{ &[crosscycle_runtime::Benchmark::registered({ENTRY_FUNCTION})] }}");
        let (mut wrapper, link) =
            (Wrapper::new(&self.library, &list)?, LinkFlags::new(compilation)?);
        wrapper.choose_features(&compilation.build);
        wrapper.link_flags = link.for_rustc(&compilation.platform);
        self.files.add_to(&mut wrapper, &compilation.platform)?;
        let workspace = Workspace::new(compilation, &self.library, &wrapper)?;
        let (with_bitcode, mut compilation) =
            (compilation.toolchain.with_bitcode(), compilation.clone());
        if profile::has_lto(&workspace.manifest) {
            with_bitcode.ensure_library(compilation.shell, &compilation.platform)?;
            compilation.toolchain = &with_bitcode;
        }
        let mut cargo = Cargo::new(&compilation, &wrapper)?;
        cargo.rustflags.drain(..SET_BY_PROFILE.len());
        let outcomes = compile::run(&mut cargo, &workspace, &self.benches)?;

        let (mut images, mut errors) = (Vec::new(), Vec::new());
        let mut flags: Vec<String> = profile::flags(&workspace.manifest).collect();
        flags.extend(compilation.shared_rust_flags().drain(SET_BY_PROFILE.len()..));
        flags.extend(wrapper.feature_flags());
        for (BenchTarget { name, .. }, outcome) in self.benches.iter().zip(outcomes) {
            let other_harness = format!("the bench `{name}` does not use criterion");
            match outcome {
                Outcome::Image(path) => match cargo::stripped(&compilation, &workspace.slot, &path)
                {
                    Ok(image) => images.push(image),
                    Err(error) => errors.push(format!("the bench `{name}`: {error:#}")),
                },
                // An error in the library is that of every bench.
                Outcome::Failed(error) if errors.contains(&error) => {}
                Outcome::Failed(error) => errors.push(error),
                Outcome::OtherHarness if self.are_named => errors.push(other_harness),
                Outcome::OtherHarness => cargo.warnings.push(other_harness + ", and is left out"),
            }
        }
        if images.is_empty() && errors.is_empty() {
            bail!("none of the benches of {} uses criterion", self.library.package_name);
        } else if images.is_empty() {
            bail!("{}", errors.join("\n"));
        }
        let mut built = cargo::finish(cargo, images.remove(0));
        built.add_images(images);
        (built.record.flags, built.errors) = (flags, errors);
        built.warnings.extend(link.warning());
        built.inputs.extend(link.libraries.into_iter().chain(self.files.paths()));
        built.inputs.extend(self.library.workspace_files());
        Ok(built)
    }
}
