//! Adds the cause and the fix to what a compiler or linker said.

use anyhow::{Result, bail};
use cargo_metadata::diagnostic::Diagnostic;
use crosscycle_runners::Image;

use super::compilation::Compilation;
use super::float_abi;

/// How the linker, or a build script, says that it has no static library to link.
const LIBRARY_IS_MISSING: [&str; 3] = [
    "cannot find -l",
    "attempted static link of dynamic object",
    "pkg-config has not been configured to support cross-compilation",
];

/// The tool's own `message`, followed by advice where it has a known cause. The first line stands
/// alone in summaries, so it holds the first error.
pub(super) fn explain(compilation: &Compilation, message: &str) -> String {
    let target = &compilation.recipe.target.name;
    let (message, layout) = (message.trim_end(), compilation.layout.as_ref());
    if let Some((excess, layout)) = overflow(message).zip(layout) {
        let (memory, length, fix) = match layout.flash {
            Some(flash) if message.contains("region 'FLASH'") => ("flash", flash.length, ""),
            _ => ("RAM", layout.ram.length, "; that counts any `stack` and `heap` that are set"),
        };
        return format!(
            "the image is {excess} bytes too large for the {} KiB of {memory} that {target} has{fix}",
            length / 1024
        );
    }
    let advice = advice(compilation, message).map(|it| format!("\n{it}")).unwrap_or_default();
    let lines = without_glibc_warnings(message).filter_map(without_object_names);
    let lines: Vec<String> = lines.collect();
    let error = first_error(&lines);
    match &lines[..] {
        [only] if *only == error => format!("{error}{advice}"),
        _ => format!("{error}\nThe compiler or linker says:\n{}{advice}", lines.join("\n")),
    }
}

/// The fix for `message` that works on the target, if its cause is known.
fn advice(compilation: &Compilation, message: &str) -> Option<String> {
    let or_hosted = |fix: &str, setting: &str| match compilation.recipe.target.has_linux {
        true => format!(
            "{fix} Or run the code under Linux: add --hosted, or `hosted = true` {setting}."
        ),
        false => fix.to_owned(),
    };
    if message.contains("multiple definition of") {
        Some("Two files define the same name. Rename one, or make it static.".to_owned())
    } else if message.contains("file in wrong format")
        || message.contains("file format not recognized")
    {
        let fix = "That code was built for another chip. A `build-command` must compile with $CC and $CXX.";
        Some(fix.to_owned())
    } else if message.contains("gnu/stubs-") {
        float_abi::mismatch(&compilation.platform, &compilation.build, &[] as &[&str])
    } else if compilation.platform.is_linux()
        && compilation.recipe.suite.is_users_crate()
        && LIBRARY_IS_MISSING.iter().any(|words| message.contains(words))
    {
        Some(static_library_advice(compilation))
    } else if compilation.layout.is_none() {
        None
    } else if message.contains("can't find crate for `std`") {
        let fix = "Bare metal has no `std`. Make the code and its dependencies `no_std`.";
        Some(or_hosted(fix, "under [package.metadata.crosscycle]"))
    } else if ["GOMP_", "omp_get_", "__kmpc_"].iter().any(|name| message.contains(name)) {
        let fix = "OpenMP needs threads, which bare metal lacks. Build without -fopenmp.";
        Some(or_hosted(fix, "to the suite"))
    } else if message.contains("undefined symbol") {
        let fix = "Add the file that defines it. Bare metal has no threads, processes or \
                   folders; define what is missing in a source file, or add your product's \
                   library to the `libraries` of a suite.";
        Some(or_hosted(fix, "to the suite"))
    } else {
        None
    }
}

/// Refuses an `image` that needs a shared library. The linker for Arm lets a crate ask for one.
pub(super) fn check_is_static(compilation: &Compilation, image: &Image) -> Result<()> {
    let elf = image.elf();
    if elf.loader().is_none() {
        return Ok(());
    }
    let names = elf.sections().filter(|section| section.name == ".dynstr");
    let names = names.flat_map(|it| it.bytes.split(|&byte| byte == 0).flat_map(str::from_utf8));
    let libraries: Vec<&str> = names.filter(|name| name.contains(".so")).collect();
    bail!(
        "the code links the shared library {}\n{}",
        libraries.join(", "),
        static_library_advice(compilation)
    )
}

fn static_library_advice(Compilation { platform, build, .. }: &Compilation) -> String {
    format!(
        "An image is static, so it needs that library as a libNAME.a for {platform}. Many crates \
         compile their own under a feature such as `static` or `vendored`. Or put the file in a \
         folder of its own, and name that in targets.toml: builds.{}.rustflags = \
         [\"-L/path/to/folder\"]",
        build.name
    )
}

/// The first of a tool's `lines` that says what is wrong, with its place.
fn first_error(lines: &[String]) -> String {
    let is_error = |line: &str| {
        let marks = ["error:", "Error:", "undefined reference to", "multiple definition of"];
        // Indented lines quote the source.
        !line.starts_with(' ')
            && (line.starts_with("error[")
                || marks.iter().chain(&LIBRARY_IS_MISSING).any(|mark| line.contains(mark)))
    };
    // A line that ends in a colon or comma only leads up to another.
    let is_whole = |line: &str| !line.is_empty() && !line.ends_with([':', ',']);
    let position = |is_it: &dyn Fn(&str) -> bool| lines.iter().position(|line| is_it(line));
    let at = position(&is_error).or_else(|| position(&is_whole)).unwrap_or(0);
    let error = lines.get(at).map_or("the tool gave no reason", |line| line.trim_end_matches(':'));
    // Rustc gives the place on the next line.
    match lines.get(at + 1).and_then(|line| line.trim_start().strip_prefix("--> ")) {
        Some(place) => format!("{place}: {error}"),
        None => error.to_owned(),
    }
}

/// Every static link of Rust's `std` draws these, each after a line that names a function.
fn without_glibc_warnings(message: &str) -> impl Iterator<Item = &str> {
    let is_warning = |line: &str| line.contains("in statically linked applications requires");
    let pairs = message.lines().zip(message.lines().skip(1).chain([""]));
    pairs
        .filter(move |(line, next)| !(is_warning(line) || line.ends_with(':') && is_warning(next)))
        .map(|(line, _)| line)
}

/// The objects that lld names are ours, and mean nothing to the user. The function does.
fn without_object_names(line: &str) -> Option<String> {
    let Some(place) = line.strip_prefix(">>>") else { return Some(line.to_owned()) };
    Some(format!("  in {}", place.split_once(":(")?.1.strip_suffix(')')?))
}

/// Rustc's words; of a failed link, the linker's, without its page-long command line.
pub(super) fn rustc_text(diagnostic: &Diagnostic) -> String {
    if !diagnostic.message.starts_with("linking with") {
        return diagnostic.rendered.clone().unwrap_or_default();
    }
    let notes = diagnostic.children.iter().map(|note| note.message.as_str());
    notes.filter(|note| note.contains("error: ")).collect()
}

/// A compiler's warning, ready to follow our own `warning:`.
pub(super) fn as_warning(message: &str) -> String {
    message.trim_end().trim_start_matches("warning: ").to_owned()
}

/// The linker reports each section that ends past the RAM, and the last is out by the most.
fn overflow(message: &str) -> Option<u64> {
    let amounts = message.split("overflowed by ").skip(1);
    amounts.filter_map(|rest| rest.split(' ').next()?.parse().ok()).max()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_error_is_found_in_each_tools_words() {
        for (message, error) in [
            (
                "f.c: In function 'f':\nf.c:1:5: warning: unused\n    1 | puts(\"error: x\");\n\
                 f.c:2:12: error: 'x' undeclared\nf.c:3:1: error: second",
                "f.c:2:12: error: 'x' undeclared",
            ),
            (
                "f.s: Assembler messages:\nf.s:1: Error: bad instruction",
                "f.s:1: Error: bad instruction",
            ),
            (
                "error[E0425]: cannot find `x`\n --> f.rs:1:14\n  |",
                "f.rs:1:14: error[E0425]: cannot find `x`",
            ),
            (
                "ld: a.o: in function `f':\nf.c:(.text+0x4): undefined reference to `g'\n\
                 collect2: error: ld returned 1 exit status",
                "f.c:(.text+0x4): undefined reference to `g'",
            ),
            ("ld: in a.o:\nld: b.o: file in wrong format", "ld: b.o: file in wrong format"),
        ] {
            let lines: Vec<String> = message.lines().map(String::from).collect();
            assert_eq!(super::first_error(&lines), error);
        }
    }
}
