//! From the program that cargo linked to an image and its record.

use std::path::Path;

use anyhow::Result;
use crosscycle_reports::run::ImageRecord;
use crosscycle_runners::{Image, elf};

use super::invocation::Cargo;
use crate::build::built::Built;
use crate::build::cache::Slot;
use crate::build::compilation::Compilation;
use crate::build::diagnosis;
use crate::build::foreign::c_library;

/// `image`, with what the runs of `cargo` have shown.
pub(in crate::build) fn finish(cargo: Cargo, image: Image) -> Built {
    let compilation @ Compilation { toolchain, cross, platform, .. } = cargo.compilation;
    let record = ImageRecord {
        sha256: image.sha256(),
        triple: platform.triple.clone(),
        compiler: match cross {
            Some(cross) => format!("{}, under {}", toolchain.version, cross.version),
            None => toolchain.version.clone(),
        },
        flags: compilation.rust_flags(),
        not_comparable: None,
    };
    let mut built = Built::new(image, record, cargo.warnings);
    if cargo.has_c_library {
        built.record.compiler += &format!("; {}", c_library::NAME);
    }
    (built.inputs, built.toolchain_paths) = (cargo.inputs, cargo.c_compiler.into_iter().collect());
    built
}

/// The copy that runs of the program at `path`.
pub(in crate::build) fn stripped(
    compilation: &Compilation,
    slot: &Slot,
    path: &Path,
) -> Result<Image> {
    let unstripped = Image::open(path)?;
    diagnosis::check_is_static(compilation, &unstripped)?;
    let image = Image::open(&slot.store(&elf::without_debug_info(unstripped.bytes())?)?)?;
    Ok(image.with_debug_info(unstripped, Some(compilation.source_root())))
}
