//! The flags that aim rustc at a platform.

use crosscycle_runners::{Architecture, FloatAbi, Platform, Profile, System};

use crate::config::code::Build;

/// The first of all flags. Benches for criterion leave them to their crate's own profile.
pub(super) const SET_BY_PROFILE: &[&str] =
    &["-Ccodegen-units=1", "-Cdebug-assertions=off", "-Coverflow-checks=off"];

/// These come after whatever cargo's configuration asks for, and so overrule it.
const DEFAULTS: &[&str] = &["-Cforce-frame-pointers=no", "-Cdebuginfo=1", "-Cstrip=none"];

/// The flags that shape the machine code of every crate.
pub(super) fn code(platform: &Platform) -> Vec<String> {
    let mut flags: Vec<String> =
        SET_BY_PROFILE.iter().chain(DEFAULTS).map(|&flag| flag.into()).collect();
    // Microsoft's format has no such choice.
    flags.extend((!platform.is_msvc()).then(|| "-Csplit-debuginfo=off".into()));
    // The toolchain of a layer may link a position-independent program.
    let is_relocated = platform.is_port && platform.system != System::BareMetal;
    flags.push(format!("-Crelocation-model={}", if is_relocated { "pie" } else { "static" }));
    flags.extend(alignment(platform));
    flags.extend(platform.is_port.then(|| "--cfg=crosscycle_port".into()));
    flags.extend(platform.cpu.iter().map(|cpu| format!("-Ctarget-cpu={cpu}")));
    if platform.is_linux() {
        flags.push("-Ctarget-feature=+crt-static".into());
    } else if platform.architecture == Architecture::Aarch64 && !platform.is_port {
        // The triple assumes that the MMU is off, and so loads vectors one lane at a time. The
        // runtime switches it on first, by aligned words alone.
        flags.push("-Ctarget-feature=-strict-align".into());
    }
    if platform.lacks_crypto() {
        flags.push("-Ctarget-feature=-aes,-sha2".into());
    }
    if uses_fpu_with_soft_abi(platform) {
        flags.push("-Ctarget-feature=-soft-float,+vfp3".into());
    }
    // Rust's 32-bit triples turn NEON off whatever the CPU, and hide the feature from `cfg`.
    if has_32_bit_neon(platform) {
        flags.extend(["-Ctarget-feature=+neon".into(), "--cfg=crosscycle_neon".into()]);
    }
    flags
}

/// A warning if `build` asks for a dynamic image. Rustc lets `+crt-static` win in any order.
pub(super) fn static_link_warning(platform: &Platform, build: &Build) -> Option<String> {
    let mut words = build.rustflags.iter().flatten().flat_map(|flag| flag.split(['=', ',']));
    (platform.is_linux() && words.any(|word| word == "-crt-static")).then(|| {
        format!(
            "`-crt-static` of [builds.{}] has no effect, since an image for Linux is always static",
            build.name
        )
    })
}

/// Lets the runtime hide missing features before the C library learns of them.
pub(super) fn feature_hiding(platform: &Platform) -> Option<String> {
    let is_arm = matches!(platform.architecture, Architecture::Aarch64 | Architecture::Arm);
    (is_arm && !platform.missing_features.is_empty())
        .then(|| "-Clink-arg=-Wl,--wrap=__libc_start_main".to_owned())
}

pub(super) fn alignment(platform: &Platform) -> Vec<String> {
    let family = platform.family();
    let functions = format!("-align-all-functions={}", family.function_alignment.ilog2());
    let loops = family.loop_alignment.map(|bytes| format!("-align-loops={bytes}"));
    [functions].into_iter().chain(loops).map(|flag| format!("-Cllvm-args={flag}")).collect()
}

pub(super) fn linker(platform: &Platform) -> Option<String> {
    (platform.system == System::Linux).then(|| format!("-Clinker={}", platform.gnu_tool("gcc")))
}

/// As `-mfloat-abi=softfp` does, which is how QNX is built for a Cortex-A.
fn uses_fpu_with_soft_abi(platform: &Platform) -> bool {
    platform.is_port
        && (platform.system, platform.float_abi) == (System::Linux, FloatAbi::Soft)
        && is_32_bit_cortex_a(platform)
}

fn has_32_bit_neon(platform: &Platform) -> bool {
    is_32_bit_cortex_a(platform)
        && (platform.float_abi == FloatAbi::Hard || uses_fpu_with_soft_abi(platform))
        && !platform.missing_features.contains(&crosscycle_runners::Feature::Neon)
}

fn is_32_bit_cortex_a(platform: &Platform) -> bool {
    (platform.architecture, platform.profile) == (Architecture::Arm, Profile::Application)
        && platform.cpu.as_ref().is_some_and(|cpu| cpu.starts_with("cortex-a"))
}
