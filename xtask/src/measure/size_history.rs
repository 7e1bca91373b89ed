//! The sizes that each point went through in the builds that are done.
//!
//! Where builds are measured one after another, this makes them time the same calls.

use std::collections::HashMap;

use super::sizing::Size;

/// The sizes of each point's jobs, by its path, in the order in which its builds were measured.
#[derive(Default)]
pub struct SizeHistory(HashMap<String, Vec<Measured>>);

struct Measured {
    /// The name of the build, which both sides of `--against` share.
    build: String,
    sizes: Vec<Size>,
}

impl SizeHistory {
    pub fn add(&mut self, path: &str, build: String, sizes: &[Size]) {
        self.0.entry(path.to_owned()).or_default().push(Measured { build, sizes: sizes.to_vec() });
    }

    /// The sizes for `build` to follow: those of its other side, or else of the first build.
    pub fn to_follow(&self, path: &str, build: &str) -> Option<&[Size]> {
        let all = self.0.get(path)?;
        Some(&all.iter().find(|it| it.build == build).or(all.first())?.sizes)
    }

    /// The longest sizes that began with `sizes` and went on, of `build` if it has any.
    pub fn continuation(&self, path: &str, build: &str, sizes: &[Size]) -> Option<&[Size]> {
        let goes_on = |it: &&Measured| it.sizes.len() > sizes.len() && it.sizes.starts_with(sizes);
        let longer = self.0.get(path)?.iter().filter(goes_on);
        Some(&longer.max_by_key(|it| (it.build == build, it.sizes.len()))?.sizes)
    }
}
