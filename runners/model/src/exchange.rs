//! What the harness and the QEMU plugin tell each other, as JSON.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::figures::Figures;
use crate::layout::{InstructionSet, Layout};
use crate::parameters::Parameters;
use crate::recording::Recording;

/// The file that the plugin's `setup` argument names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The file to which the plugin appends one [`Record`] a line.
    pub records: PathBuf,
    /// The file in which it keeps the instructions that have run since a job or a region last began
    /// or ended, as 8 little-endian bytes.
    pub progress: PathBuf,
    /// The instructions that mean something to the plugin, by their address in the ELF file.
    pub landmarks: Vec<(u64, Landmark)>,
    /// Where the ELF file's code starts, if Linux may load it elsewhere.
    pub movable_code_start: Option<u64>,
    /// Under `qemu-user`, the calls whose results the plugin makes the same in every run.
    pub system_calls: Option<SystemCalls>,
    /// What to model. Without it, the plugin only counts instructions.
    pub model: Option<(Parameters, Layout)>,
    /// Whether the model records a profile.
    pub records_profile: bool,
    /// The virtual board that it runs on, if any.
    pub board: Option<Board>,
    /// How to follow a prebuilt program, in the place of an image's jobs.
    pub program: Option<Program>,
}

/// A Linux system, of which only one process's own instructions count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Board {
    /// That of the kernel.
    pub instruction_set: InstructionSet,
    /// The kernel has all addresses from this one on.
    pub kernel_start: u64,
    /// The code of the process that starts and serves the other.
    pub supervisor: Range<u64>,
    /// The function that it calls before the other starts, and again when that has ended.
    pub marker: u64,
}

/// How to follow a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// Where the harness takes each [message](crate::program::Message), on a connection of its own.
    pub socket: PathBuf,
    /// The whole program is one call. Otherwise calls begin at each [`Landmark::Entry`].
    pub is_whole: bool,
    /// The bits to clear in `AT_HWCAP` and `AT_HWCAP2`.
    pub hidden_capabilities: [u32; 2],
}

/// The date on which every Linux program starts, in seconds from 1970: 1 January 2025.
pub const FIXED_DATE: u64 = 1_735_689_600;

/// The system calls that matter to the plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SystemCalls {
    /// Each with its number.
    pub kinds: Vec<(i64, SystemCall)>,
    /// The bits of an argument that make an address.
    pub address_mask: u64,
}

impl SystemCalls {
    /// What the call with `number` does, if that matters.
    pub fn kind(&self, number: i64) -> Option<SystemCall> {
        self.kinds.iter().find(|&&(own, _)| own == number).map(|&(_, kind)| kind)
    }
}

/// What a system call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SystemCall {
    /// `getrandom`.
    GetRandom,
    /// `read`.
    Read,
    /// It gives the time.
    Time(TimeLayout),
    /// It may wait for some time.
    Wait,
    /// `clone`, with its flags first.
    Clone,
    /// `fork` or `vfork`.
    Fork,
    /// `exit` or `exit_group`.
    Exit,
}

/// How a system call gives the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeLayout {
    /// As `gettimeofday` does, and not as `clock_gettime` does.
    pub is_timeval: bool,
    /// The size of the seconds, and of their fraction.
    pub field_bytes: usize,
}

/// What the execution of an instruction tells the plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Landmark {
    /// A job begins.
    JobBegin,
    /// A job ends.
    JobEnd,
    /// This is the first instruction of a timed region.
    RegionBegin,
    /// This is the first instruction after a timed region.
    RegionEnd,
    /// The caches are emptied.
    EmptyCaches,
    /// The model leaves out what follows.
    Pause,
    /// The latest pause ends.
    Resume,
    /// This is the first instruction of the function of a program that is timed.
    Entry,
    /// The chip lacks this instruction of a program.
    Lacking,
    /// The program on a board has ended.
    Exit,
}

/// Something that the plugin saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// A job ended.
    JobEnd,
    /// A timed region ended. It has no figures if other threads ran meanwhile.
    Region(Option<Figures>),
    /// The profile of a sample, just before its last region.
    Profile(Recording),
}
