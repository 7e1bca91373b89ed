//! Builds a wrapper in the cache.
//!
//! A wrapper that holds only our own crates and prebuilt objects is named by all that goes into it,
//! so its image is made once. Around a user's crate, cargo runs every time.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cargo_metadata::{Message, Metadata, Package};
use crosscycle_runners::Image;

use super::image::{finish, stripped};
use super::invocation::{Cargo, is_users};
use crate::build::built::Built;
use crate::build::cache::{self, Slot, key_of};
use crate::build::compilation::Compilation;
use crate::build::environment::command;
use crate::build::foreign::build_scripts;
use crate::build::freshness::Records;
use crate::build::suite_crate::workspace_root;
use crate::build::wrapper::{PROGRAM, TREE_LINK, Wrapper};
use crate::build::{diagnosis, float_abi, inputs, link};

const SLOTS: &str = "images";

/// The image of `wrapper`.
pub(in crate::build) fn build(compilation: &Compilation, wrapper: &Wrapper) -> Result<Built> {
    let mut cargo = Cargo::new(compilation, wrapper)?;
    let slot = Slot::lock(SLOTS, &cargo.key()?)?;
    let _in_wrapper = compilation.shell.push_dir(slot.folder());
    // A flag of the user's may have the linker read any file.
    let is_named_by_key = !wrapper.has_users_crate() && cargo.own_rustflags().is_empty();
    let path = match is_named_by_key {
        true => slot.get_or_make(|| cargo.run(&slot))?,
        false => slot.store(&cargo.run(&slot)?)?,
    };
    let image = match compilation.platform.is_port {
        true => Image::open_any(&path)?,
        false => stripped(compilation, &slot, &path)?,
    };
    Ok(finish(cargo, image))
}

impl Cargo<'_> {
    /// Stands for all that shapes the image, except the files of the user's crates.
    fn key(&self) -> Result<String> {
        let Self { compilation: Compilation { toolchain, platform, cross, .. }, wrapper, .. } =
            self;
        let mut parts = vec![toolchain.version.clone(), platform.triple.clone()];
        parts.extend([wrapper.manifest(platform), wrapper.main.clone(), wrapper.lock_file.clone()]);
        parts.extend(self.variables().into_iter().map(|(_, value)| value));
        parts.extend(self.link_flags.iter().cloned());
        parts.extend(self.tree_to_link().map(|root| root.display().to_string()));
        match cross {
            Some(cross) => parts.push(cross.key.clone()),
            None if platform.is_linux() => parts.extend(self.system_libraries()?),
            None => {}
        }
        Ok(key_of(parts))
    }

    /// The versions of the files that the system's linker adds to a Linux image.
    fn system_libraries(&self) -> Result<Vec<String>> {
        let Compilation { shell, platform, .. } = self.compilation;
        let version = |library: &&str| {
            let gcc = command(shell, platform.gnu_tool("gcc"));
            let path = gcc.arg(format!("-print-file-name={library}")).read()?;
            Ok(cache::file_version(Path::new(&path)))
        };
        ["libc.a", "libgcc.a", "libstdc++.a"].iter().map(version).collect()
    }

    /// Returns the image.
    fn run(&mut self, slot: &Slot) -> Result<Vec<u8>> {
        let platform = &self.compilation.platform;
        cache::drop_unused(SLOTS);
        let is_first_run = !slot.path("Cargo.lock").exists();
        let metadata = self.write_workspace(slot)?;
        let packages = metadata.iter().flat_map(|metadata| &metadata.packages);
        let users: Vec<&Package> = packages.filter(|package| is_users(package)).collect();

        let target = Slot::lock(self.target_name(), "crosscycle")?;
        let mut records = Records::take(target.path(&platform.triple), &users)?;
        self.clean_stale(&users, &records, is_first_run)?;
        // Every wrapper's program has one name, so cargo must find this one's source to be new.
        self.remove_earlier_programs();
        self.compilation.shell.write_file("main.rs", &self.wrapper.main)?;
        let takes_c_library = self.compilation.layout.is_some()
            && metadata.as_ref().is_some_and(build_scripts::may_compile_c);
        if takes_c_library {
            self.c_headers = build_scripts::header_flags(self.compilation)?;
        }
        let (mut messages, mut failure) = self.compile()?;
        let libraries = build_scripts::libraries(&messages);
        if takes_c_library && self.add_c_library(&libraries)? {
            (messages, failure) = self.compile()?;
        }

        let artifacts = messages.iter().filter_map(|message| match message {
            Message::CompilerArtifact(artifact) => Some(artifact),
            _ => None,
        });
        if let Some(metadata) = &metadata {
            for package in &users {
                let own: Vec<_> =
                    artifacts.clone().filter(|it| it.package_id == package.id).collect();
                if let Some(sources) = self.all_sources(package, &own, metadata, slot.folder())? {
                    records.save(package, &sources)?;
                }
            }
        }
        float_abi::check_build_scripts(platform, &libraries)?;
        if let Some(text) = failure {
            bail!("{}", diagnosis::explain(self.compilation, &self.with_true_paths(&text)));
        }
        let program = artifacts.rev().find_map(|artifact| match artifact.target.is_staticlib() {
            true => artifact.filenames.first(),
            false => artifact.executable.as_ref(),
        });
        let program = self.on_host(program.context("cargo ended well, but made no program")?);
        self.note_inputs(&program, &users, slot)?;
        self.note_warnings(&messages, &users);
        Ok(std::fs::read(program)?)
    }

    /// Has the next link take what the build scripts' `libraries` need, and says if that is anything.
    fn add_c_library(&mut self, libraries: &[PathBuf]) -> Result<bool> {
        let selection = build_scripts::select_library(self.compilation, libraries)?;
        if selection.objects.is_empty() {
            return Ok(false);
        }
        self.link_flags.retain(|flag| !(selection.unwinds && flag.ends_with(link::NO_UNWINDER)));
        // A C name that the crate defines in Rust comes first, and so overrules the library's.
        self.link_flags.push("-Clink-arg=--allow-multiple-definition".into());
        self.link_flags
            .extend(selection.objects.iter().map(|it| format!("-Clink-arg={}", it.display())));
        let main = format!("{}crosscycle_foreign::files!(0:);\n", self.wrapper.main);
        self.compilation.shell.write_file("main.rs", main)?;
        self.has_c_library = true;
        Ok(true)
    }

    /// Writes the wrapper's manifest and lock file. Around a user's crate, returns its packages.
    fn write_workspace(&mut self, slot: &Slot) -> Result<Option<Metadata>> {
        let platform = &self.compilation.platform;
        let write = |wrapper: &Wrapper| {
            cache::put(&slot.path("Cargo.toml"), wrapper.manifest(platform))?;
            // Cargo adds what the lock file lacks, and those choices stand for later builds.
            match slot.path("Cargo.lock").exists() {
                true => Ok(()),
                false => cache::put(&slot.path("Cargo.lock"), &wrapper.lock_file),
            }
        };
        // Symbols and `file!()` depend on a crate's path, which is relative if it lies inside the
        // wrapper. So both sides of `--against` are reached through a link there, unless a manifest
        // has a path that leaves the tree or is absolute.
        if let Some(root) = self.tree_to_link() {
            cache::put_link(&slot.path(TREE_LINK), root)?;
            write(&self.wrapper.through_link(root))?;
            if let Ok(metadata) = self.metadata() {
                return Ok(Some(metadata));
            }
        }
        write(self.wrapper)?;
        if !self.wrapper.has_users_crate() {
            return Ok(None);
        }
        self.rustflags.extend(self.compilation.tree().and_then(|tree| tree.rust_path_flag()));
        let explain = |error| diagnosis::explain(self.compilation, &format!("{error:#}"));
        self.metadata().map(Some).map_err(|error| anyhow::anyhow!(explain(error)))
    }

    fn note_inputs(&mut self, program: &Path, users: &[&Package], slot: &Slot) -> Result<()> {
        let listed = inputs::listed_in(&program.with_extension("d"), slot.folder())?;
        let listed: Vec<PathBuf> = listed.iter().map(|path| self.on_host(path)).collect();
        self.inputs.extend(listed);
        for package in users {
            let manifest = package.manifest_path.canonicalize()?;
            let workspace = workspace_root(&manifest.with_file_name(""));
            self.inputs.extend([manifest, workspace.join("Cargo.toml")]);
        }
        Ok(())
    }

    /// Keeps the shared target folder from growing with every edit.
    fn remove_earlier_programs(&self) {
        let folder = glob::Pattern::escape(&self.output_folder().to_string_lossy());
        // Cargo spells the name with `-` in one place and `_` in the other.
        let name = PROGRAM.replace('-', "?");
        for place in ["deps", ".fingerprint"] {
            let earlier = glob::glob(&format!("{folder}/{place}/{name}-*"));
            for path in earlier.into_iter().flatten().flatten() {
                // What can't be deleted only takes up room.
                let _ = self.compilation.shell.remove_path(path);
            }
        }
    }
}
