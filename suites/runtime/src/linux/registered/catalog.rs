//! The names that a program offers: writes them down, or looks for the one to run.

use core::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::string::String;
use std::vec::Vec;

/// What tells a point from the others, in whatever order the program offers them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub name: String,
    /// How many points before it have the same name.
    repeat: usize,
    /// The iterations of its loop, or 0 where the sampler chooses.
    pub loop_length: u32,
}

pub enum Purpose {
    /// Write each name to this file.
    List(File),
    Find(Entry),
    /// The point has been offered.
    Found,
}

std::thread_local! {
    /// Only the thread that runs the program has one.
    static PURPOSE: RefCell<Option<Purpose>> = const { RefCell::new(None) };
}

/// Runs `program`, and says whether it offered the point to find.
pub fn run(program: fn(), purpose: Purpose) -> bool {
    PURPOSE.set(Some(purpose));
    program();
    matches!(PURPOSE.take(), Some(Purpose::Found))
}

/// Declares the point `name`, and says whether to run it now.
pub fn offer(name: &str) -> bool {
    offer_with_length(name, 0)
}

/// The same, for a point that may fix the length of its loop.
pub fn offer_with_length(name: &str, loop_length: u32) -> bool {
    PURPOSE.with_borrow_mut(|purpose| match purpose {
        None => panic!(
            "the benchmark `{name}` is run from another thread than that of `main`, whose counters \
             crosscycle reads; run it from `main`"
        ),
        Some(Purpose::List(file)) => {
            file.write_all(&record(name, loop_length)).expect("there is no room for the names");
            false
        }
        Some(Purpose::Find(wanted)) if wanted.name == name => {
            let Some(repeat) = wanted.repeat.checked_sub(1) else {
                *purpose = Some(Purpose::Found);
                return true;
            };
            wanted.repeat = repeat;
            false
        }
        Some(Purpose::Find(_) | Purpose::Found) => false,
    })
}

fn record(name: &str, loop_length: u32) -> Vec<u8> {
    [&loop_length.to_ne_bytes(), &name.len().to_ne_bytes()[..], name.as_bytes()].concat()
}

/// The entries in the `records` that a listing wrote.
pub fn entries(mut records: &[u8]) -> Vec<Entry> {
    let mut seen = std::collections::BTreeMap::new();
    let next = || {
        let (loop_length, rest) = records.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let name;
        (name, records) = rest.split_at_checked(usize::from_ne_bytes(*length))?;
        let repeat = *seen.entry(name).and_modify(|count| *count += 1).or_insert(0);
        let name = String::from_utf8_lossy(name).into_owned();
        Some(Entry { name, repeat, loop_length: u32::from_ne_bytes(*loop_length) })
    };
    core::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_found_by_its_name_and_its_repeat() {
        let entries = entries(&["a", "b\0\n", "a"].map(|name| record(name, 0)).concat());
        assert_eq!(entries[1].name, "b\0\n");
        PURPOSE.set(Some(Purpose::Find(entries[2].clone())));
        assert_eq!(["b\0\n", "a", "a", "a"].map(offer), [false, false, true, false]);
        assert!(!run(|| assert!(!offer("c")), Purpose::Find(entries[0].clone())));
    }

    #[test]
    #[should_panic = "`lost` is run from another thread"]
    fn a_point_on_another_thread_is_not_lost_in_silence() {
        offer("lost");
    }
}
