//! Sets of cores, and the kernel's notation for them.

use core::fmt;
use core::str::FromStr;

use serde::{Deserialize, Serialize};

/// A set of core numbers below [`CoreSet::LIMIT`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoreSet([u64; 16]);

impl CoreSet {
    /// One more than the highest core number, as in Linux's `cpu_set_t`.
    pub const LIMIT: u16 = 1024;

    /// Whether `core` is in the set.
    pub fn contains(&self, core: u16) -> bool {
        core < Self::LIMIT && self.0[usize::from(core / 64)] >> (core % 64) & 1 == 1
    }

    /// The cores, in rising order.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = u16> + Clone {
        (0..Self::LIMIT).filter(move |&core| self.contains(core))
    }

    /// Whether the set has no core.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl FromIterator<u16> for CoreSet {
    /// Numbers from [`CoreSet::LIMIT`] up are left out.
    fn from_iter<I: IntoIterator<Item = u16>>(cores: I) -> Self {
        let mut set = Self::default();
        for core in cores.into_iter().filter(|&core| core < Self::LIMIT) {
            set.0[usize::from(core / 64)] |= 1 << (core % 64);
        }
        set
    }
}

impl FromStr for CoreSet {
    type Err = NoCoreList;

    /// Reads a list such as `0-3,8`.
    fn from_str(list: &str) -> Result<Self, NoCoreList> {
        let core = |text: &str| match text.trim().parse::<u16>() {
            Ok(core) if core < Self::LIMIT => Ok(core),
            _ => Err(NoCoreList::NoSuchCore),
        };
        list.split(',').try_fold(Self::default(), |set, item| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let range = core(first)?..=core(last)?;
            if range.is_empty() {
                return Err(NoCoreList::Backwards);
            }
            Ok(set.iter().chain(range).collect())
        })
    }
}

/// Why a text is not a list of cores.
#[derive(Debug)]
pub enum NoCoreList {
    /// A part is not the number of a core.
    NoSuchCore,
    /// A range ends before it begins.
    Backwards,
}

impl fmt::Display for NoCoreList {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchCore => write!(
                formatter,
                "there is no such core; give numbers below {}, such as 2 or 0,2-3",
                CoreSet::LIMIT
            ),
            Self::Backwards => formatter.write_str("a range runs backwards"),
        }
    }
}

impl core::error::Error for NoCoreList {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn core_lists_read_as_taskset_reads_them() {
        assert_eq!("5, 0,2-3".parse::<CoreSet>().unwrap(), CoreSet::from_iter([0, 2, 3, 5]));
        for wrong in ["", "3-1", "1024", "-1", "one"] {
            assert!(wrong.parse::<CoreSet>().is_err(), "{wrong}");
        }
    }
}
