//! The kinds of code that are compiled: a crate, its benches, source files, or a project with its own build.

use anyhow::{Result, anyhow};

use super::built::Built;
use super::compilation::Compilation;
use super::criterion::BenchSuite;
use super::cross::Cross;
use super::foreign::SourceSuite;
use super::foreign::link_flags::LinkFlags;
use super::foreign::port_link::{self, OwnCode};
use super::foreign::project::ProjectSuite;
use super::link::MemoryNeeds;
use super::packages::Package;
use super::suite::{Origin, Suite};
use super::suite_crate::SuiteCrate;
use super::wrapper::Wrapper;
use super::{bench_targets, cargo, embedded, float_abi, rust_flags};
use crate::usage::refuse;

pub(super) enum Code {
    Crate(SuiteCrate, MemoryNeeds),
    Benches(Box<BenchSuite>),
    Sources(Box<SourceSuite>),
    Project(Box<ProjectSuite>),
}

impl Code {
    /// Finds the files of the recipe's suite.
    pub fn find(compilation: &Compilation) -> Result<Self> {
        let Suite { name, origin, .. } = compilation.recipe.suite;
        let Origin::User(table) = origin else {
            let checkout =
                if let Origin::Checkout(folder) = origin { Some(&**folder) } else { None };
            let library = SuiteCrate::open(&embedded::unpack_suite(name, checkout)?)?;
            return Ok(Self::Crate(library, MemoryNeeds::default()));
        };
        let table = table.for_build(&compilation.build.name, &compilation.recipe.target.lineage);
        match &table.path {
            None if table.benches.is_some() => {
                refuse!("[suites.{name}] has `benches`, so it needs the `path` of their crate")
            }
            None if table.has_own_build() => {
                Ok(Self::Project(ProjectSuite::new(name, table, compilation.is_base())?.into()))
            }
            None => Ok(Self::Sources(SourceSuite::new(name, table, compilation.is_base())?.into())),
            Some(_)
                if table.sources.is_some()
                    || table.has_own_build()
                    || !table.benchmarks.is_empty() =>
            {
                refuse!(
                    "[suites.{name}] has a crate's `path`, so it takes no `sources`, `cmake`, \
                     `build-command` or `benchmarks`"
                )
            }
            Some(folder) => match BenchSuite::find(name, folder, &table, compilation.is_base())? {
                Some(benches) => Ok(Self::Benches(benches.into())),
                None if table.files.is_some() => refuse!(
                    "the crate of `{name}` takes no `files`; read them with `include_bytes!`"
                ),
                None => Ok(Self::Crate(SuiteCrate::open(folder)?, MemoryNeeds::of(&table))),
            },
        }
    }

    /// The system packages that building it needs.
    pub fn packages(&self, compilation: &Compilation) -> Result<Vec<Package>> {
        let Compilation { platform, toolchain, cross, .. } = compilation;
        if let (Self::Crate(..), Some(port)) = (self, compilation.port()) {
            return port_link::packages(compilation, port, false);
        }
        match self {
            Self::Project(_) if platform.is_port => refuse!(
                "the runner `port` does not run the `cmake` or `build-command` of [suites.{}]; build \
                 the project with the layer's toolchain, and name its files in `libraries`",
                compilation.recipe.suite.name
            ),
            Self::Sources(sources) => sources.packages(compilation),
            Self::Project(project) => project.packages(compilation),
            Self::Benches(_) => Ok(Package::c_toolchain(platform).into()),
            Self::Crate(..) if cross.is_some() => {
                // The standard library is linked here, where it must be built.
                let linker = toolchain.sysroot(platform).map(|_| Package::c_toolchain(platform));
                Ok(linker.into_iter().flatten().chain(Cross::engine()).collect())
            }
            Self::Crate(..) if platform.is_linux() => Ok(Package::c_toolchain(platform).into()),
            Self::Crate(..) => Ok(Vec::new()),
        }
    }

    pub fn build(&self, compilation: &Compilation) -> Result<Built> {
        let Compilation { platform, build, .. } = compilation;
        float_abi::check_rust_flags(platform, build)?;
        let mut built = self.compile(compilation)?;
        built.warnings.extend(rust_flags::static_link_warning(platform, build));
        Ok(built)
    }

    fn compile(&self, compilation: &Compilation) -> Result<Built> {
        match self {
            Self::Benches(benches) => without_container(compilation, |it| benches.build(it)),
            Self::Sources(sources) => without_container(compilation, |it| sources.build(it)),
            Self::Project(project) => without_container(compilation, |it| project.build(it)),
            Self::Crate(library, memory) => {
                let (mut wrapper, mut link) = (Wrapper::around(library)?, LinkFlags::default());
                wrapper.memory = *memory;
                if wrapper.has_users_crate() {
                    wrapper.choose_features(&compilation.build);
                }
                if wrapper.has_users_crate() && !compilation.platform.is_port {
                    link = LinkFlags::new(compilation)?;
                    wrapper.link_flags = link.for_rustc(&compilation.platform);
                }
                // Such a crate is still built, since it may hand on another crate's list.
                let mut built = build_crate(compilation, &wrapper).map_err(|error| {
                    match bench_targets::why_no_suite(&library.folder) {
                        Some(why) => anyhow!("{why}\nAs a suite, it does not build: {error:#}"),
                        None => error,
                    }
                })?;
                built.record.flags.extend(wrapper.feature_flags());
                built.warnings.extend(link.warning());
                built.inputs.extend(link.libraries);
                built.inputs.extend(library.workspace_files());
                match compilation.port() {
                    Some(port) => port_link::link(compilation, port, built, OwnCode::default()),
                    None => Ok(built),
                }
            }
        }
    }
}

/// On bare metal a user's crate gets our allocator, unless it has its own. Only rustc can tell that.
fn build_crate(compilation: &Compilation, wrapper: &Wrapper) -> Result<Built> {
    if wrapper.has_users_crate() && !compilation.platform.is_linux() {
        let mut with_allocator = wrapper.clone();
        with_allocator.add_allocator()?;
        match cargo::build(compilation, &with_allocator) {
            Err(error) if error.to_string().contains("conflicts with global allocator") => {}
            outcome => return outcome,
        }
        // The C library of a build script's C needs that crate all the same.
        let mut wrapper = wrapper.clone();
        wrapper.add_foreign()?;
        return cargo::build(compilation, &wrapper);
    }
    cargo::build(compilation, wrapper)
}

/// Objects from this machine's compilers need its C library, not a container's.
fn without_container(
    compilation: &Compilation,
    build: impl Fn(&Compilation) -> Result<Built>,
) -> Result<Built> {
    let mut built = build(&Compilation { cross: None, ..compilation.clone() })?;
    let name = &compilation.recipe.suite.name;
    built.warnings.extend(
        compilation
            .cross
            .map(|_| format!("cross builds crates only, so this machine's compilers built {name}")),
    );
    Ok(built)
}
