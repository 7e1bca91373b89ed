//! Gives cargo an image's flags, runs it, and reads its messages.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand, Package};
use crosscycle_runners::Profile;
use xshell::Cmd;

use crate::build::cache::{Slot, cache_dir, key_of};
use crate::build::compilation::Compilation;
use crate::build::foreign::{build_scripts, c_compiler};
use crate::build::freshness::{self, Records};
use crate::build::wrapper::{PROFILE, PROGRAM, TREE_LINK, Wrapper};
use crate::build::{cross, diagnosis, embedded, inputs, link, rust_flags, tool};
use crate::console;

/// The runs of cargo that make one image.
pub(in crate::build) struct Cargo<'a> {
    pub compilation: &'a Compilation<'a>,
    pub wrapper: &'a Wrapper,
    /// The manifest to build in place of the wrapper's, and the options that choose from it.
    pub manifest: Option<PathBuf>,
    pub choice: Vec<String>,
    pub rustflags: Vec<String>,
    pub(super) link_flags: Vec<String>,
    /// The script that makes the runtime small, on a chip that needs that.
    rustc_wrapper: Option<PathBuf>,
    /// The program that a user's build script compiles C with.
    pub(super) c_compiler: Option<PathBuf>,
    /// The flags that give that C, and C++, the headers of bare metal.
    pub(super) c_headers: [Vec<String>; 2],
    pub(super) has_c_library: bool,
    /// The files that the flags name, and then those that the compilers read.
    pub inputs: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl<'a> Cargo<'a> {
    pub fn new(compilation: &'a Compilation, wrapper: &'a Wrapper) -> Result<Self> {
        let Compilation { build, toolchain, platform, .. } = compilation;
        let mut rustflags = [compilation.shared_rust_flags(), toolchain.flags(platform)].concat();
        let mut inputs = inputs::named_by(build.rustflags.as_deref().unwrap_or(&[]), &cache_dir());
        let mut c_compiler = None;
        if wrapper.has_users_crate() {
            c_compiler = build.cc.as_ref().and_then(|_| c_compiler::path(compilation));
            inputs.extend(inputs::named_by(build.cflags.as_deref().unwrap_or(&[]), &cache_dir()));
            inputs.extend(c_compiler.clone());
        }
        if !inputs.is_empty() {
            // Cargo compiles every crate again when a flag changes, but not when its file does.
            let contents = inputs.iter().map(std::fs::read).collect::<Result<Vec<_>, _>>()?;
            rustflags.push(format!("--cfg=crosscycle_files_{}", key_of(contents)));
        }

        let mut link_flags = wrapper.link_flags.clone();
        if let Some(layout) = &compilation.layout {
            let arguments = link::arguments(layout, platform, wrapper.memory, &wrapper.runtime);
            link_flags.extend(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
        } else if !platform.is_port {
            // This is how the runtime learns that the measured code starts threads.
            link_flags.push("-Clink-arg=-Wl,--wrap=pthread_create,--wrap=thrd_create".into());
            link_flags.extend(rust_flags::feature_hiding(platform));
        }
        if !compilation.recipe.suite.is_built_in() && !platform.is_port {
            // They tell what each function reaches, and are not loaded.
            let driver = if platform.is_linux() { "-Wl," } else { "" };
            link_flags.push(format!("-Clink-arg={driver}--emit-relocs"));
        }
        let rustc_wrapper =
            (platform.profile == Profile::RealTime && !platform.is_port).then(|| {
                let script = std::fs::read(wrapper.runtime.join("src/bare/compact.sh"))?;
                Slot::lock("scripts", "rustc")?.store(&script)
            });
        let (rustc_wrapper, warnings) = (rustc_wrapper.transpose()?, Vec::new());
        Ok(Self {
            compilation,
            wrapper,
            manifest: None,
            choice: Vec::new(),
            rustflags,
            link_flags,
            rustc_wrapper,
            c_compiler,
            c_headers: Default::default(),
            has_c_library: false,
            inputs,
            warnings,
        })
    }

    pub(super) fn own_rustflags(&self) -> &[String] {
        self.compilation.build.rustflags.as_deref().unwrap_or_default()
    }

    pub(super) fn variables(&self) -> Vec<(String, String)> {
        let mut variables = build_scripts::variables(self.compilation, &self.c_headers);
        variables.push(("CARGO_ENCODED_RUSTFLAGS".to_owned(), self.rustflags.join("\x1f")));
        variables
    }

    /// The tree of `--against` that holds the user's crate. A container could not follow a link to it.
    pub(super) fn tree_to_link(&self) -> Option<&Path> {
        let is_wanted = self.wrapper.has_users_crate() && self.compilation.cross.is_none();
        self.compilation.tree().filter(|_| is_wanted).map(|tree| tree.root())
    }

    /// All wrappers share it, so that the runtime is compiled once for each set of flags. Build
    /// scripts that were linked in a container may not run outside it, nor the reverse.
    pub fn target_name(&self) -> &'static str {
        match self.compilation.cross {
            Some(_) => "target-cross",
            // Cargo takes a crate's two sides for one, and would compile each over the other in every
            // run. The names are equally long, since generated code may hold its own path.
            None if self.compilation.is_base() && self.tree_to_link().is_some() => "before",
            None => "target",
        }
    }

    /// This machine's cargo.
    fn command(&self, subcommand: &str) -> Cmd<'a> {
        let cargo = self.compilation.toolchain.cargo(self.compilation.shell);
        let manifest = self.manifest.iter().flat_map(|it| [Path::new("--manifest-path"), it]);
        self.configure(cargo.arg(subcommand).args(manifest), &cache_dir().join(self.target_name()))
    }

    fn configure(&self, cargo: Cmd<'a>, build_folder: &Path) -> Cmd<'a> {
        cargo
            .envs(self.variables())
            .envs(self.rustc_wrapper.iter().map(|script| ("RUSTC_WRAPPER", script)))
            .env("CARGO_TARGET_DIR", cache_dir().join(self.target_name()))
            .env("CARGO_BUILD_BUILD_DIR", build_folder)
            .env("CARGO_TERM_QUIET", "true")
    }

    /// Deletes what cargo has of those of `users` that `records` don't vouch for.
    pub fn clean_stale(&self, users: &[&Package], records: &Records, is_new: bool) -> Result<()> {
        let stale: Vec<_> = users.iter().filter(|package| !records.is_current(package)).collect();
        if is_new || !stale.is_empty() {
            console::say(format_args!("building {}", self.compilation.recipe));
        }
        if !stale.is_empty() {
            let clean = self.command("clean").args(self.selection());
            tool::run(clean.args(stale.iter().map(|it| format!("--package={}", it.name))))?;
        }
        Ok(())
    }

    pub fn metadata(&self) -> Result<Metadata> {
        let Compilation { platform, toolchain, .. } = self.compilation;
        let triples =
            [&platform.triple, &toolchain.host].map(|it| format!("--filter-platform={it}"));
        let cargo = self.command("metadata").arg("--format-version=1").args(&self.choice);
        let output = tool::run(cargo.args(triples))?;
        Ok(MetadataCommand::parse(str::from_utf8(&output.stdout)?)?)
    }

    fn selection(&self) -> [&str; 4] {
        ["--profile", PROFILE, "--target", &self.compilation.platform.triple]
    }

    /// Returns cargo's messages, and the text of its errors if it failed.
    pub fn compile(&self) -> Result<(Vec<Message>, Option<String>)> {
        let Compilation { shell, toolchain, cross, .. } = self.compilation;
        let cargo = match cross {
            Some(tool) => {
                let cross =
                    tool.cargo(shell, toolchain, self.wrapper.workspace_manifest.clone())?;
                self.configure(cross.arg("rustc"), Path::new(cross::TARGET_FOLDER))
            }
            None => self.command("rustc"),
        };
        let cargo = cargo.arg("--message-format=json").args(self.selection()).args(&self.choice);
        let output = cargo.arg("--").args(&self.link_flags).ignore_status().output()?;
        let messages: Vec<Message> = Message::parse_stream(&*output.stdout).flatten().collect();
        if output.status.success() {
            return Ok((messages, None));
        }
        let errors = messages.iter().filter_map(|message| match message {
            Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => {
                Some(diagnosis::rustc_text(&it.message))
            }
            _ => None,
        });
        let errors = Some(errors.collect::<String>()).filter(|errors| !errors.is_empty());
        let errors = errors.unwrap_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned());
        Ok((messages, Some(errors)))
    }

    /// The files that `package` was compiled from, if rustc's list of them is sure to be whole.
    pub fn all_sources(
        &self,
        package: &Package,
        artifacts: &[&Artifact],
        metadata: &Metadata,
        folder: &Path,
    ) -> Result<Option<Vec<PathBuf>>> {
        let [artifact] = artifacts else { return Ok(None) };
        let Some(library) = artifact.filenames.first() else { return Ok(None) };
        // What is compiled for a build script's use is shared by all triples, and a record is not.
        let is_for_host = !self.on_host(library).starts_with(self.output_folder());
        // A folder among the flags may hold a native library that rustc copies into the crate.
        let may_bundle = self.own_rustflags().iter().any(|flag| flag.contains('/'));
        if is_for_host || may_bundle || freshness::runs_code_while_building(package, metadata) {
            return Ok(None);
        }
        let list = inputs::dependency_file(artifact);
        Ok(list.and_then(|list| inputs::listed_in(&self.on_host(list), folder).ok()))
    }

    pub fn note_warnings(&mut self, messages: &[Message], users: &[&Package]) {
        for message in messages {
            // Rustc's remarks on our own flags have no place in a file.
            if let Message::CompilerMessage(it) = message
                && users.iter().any(|package| package.id == it.package_id)
                && !it.message.spans.is_empty()
            {
                self.warnings.push(diagnosis::as_warning(
                    &self.with_true_paths(&diagnosis::rustc_text(&it.message)),
                ));
            }
        }
    }

    /// Rustc's `message`, with the tree's own path in the place of the link to it.
    pub(super) fn with_true_paths(&self, message: &str) -> String {
        match self.tree_to_link() {
            Some(root) => {
                message.replace(&format!("--> {TREE_LINK}/"), &format!("--> {}/", root.display()))
            }
            None => message.to_owned(),
        }
    }

    /// This machine's path for one that cargo reports.
    pub(super) fn on_host(&self, path: impl AsRef<Path>) -> PathBuf {
        let inside = path.as_ref().strip_prefix(cross::TARGET_FOLDER).ok();
        match inside.filter(|_| self.compilation.cross.is_some()) {
            Some(inside) => cache_dir().join(self.target_name()).join(inside),
            None => path.as_ref().to_owned(),
        }
    }

    pub(super) fn output_folder(&self) -> PathBuf {
        cache_dir().join(self.target_name()).join(&self.compilation.platform.triple).join(PROFILE)
    }
}

/// Whether `package` lies in a folder of the user's, and so may change without a new version.
pub(in crate::build) fn is_users(package: &Package) -> bool {
    package.source.is_none()
        && package.name != PROGRAM
        && !package.manifest_path.starts_with(embedded::crates_dir())
}
