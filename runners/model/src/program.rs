//! What the harness and the QEMU plugin tell each other of a prebuilt program, as JSON.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::exchange::Landmark;
use crate::figures::Figures;
use crate::layout::InstructionSet;
use crate::recording::Recording;

/// What the plugin says. It waits until the harness has closed the connection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    /// Code is about to run of which it knows nothing. The answer is a [`LoadedCode`].
    Code {
        /// The program's address of it.
        address: u64,
        /// The kernel's address of it, which differs under `qemu-user`.
        mapped_at: u64,
        /// The emulator's process.
        process: u32,
    },
    /// The program starts a thread.
    Thread,
    /// Another process calls the function, or has a part in a call.
    Process,
    /// The instruction at this address, which the chip lacks, is about to run.
    Lacking(u64),
    /// The program ends.
    Ended(Box<Calls>),
}

/// The code of one file, at the addresses where it is loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadedCode {
    /// All of it. It is empty for code that comes from no file.
    pub range: Range<u64>,
    /// The instructions that mean something to the plugin.
    pub landmarks: Vec<(u64, Landmark)>,
    /// The starts of its functions, as far as it has symbols.
    pub functions: Vec<u64>,
    /// Where Arm or Thumb code is known to begin.
    pub sets: Vec<(u64, InstructionSet)>,
}

/// All calls of a function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    /// How many there were.
    pub count: u64,
    /// Their sum.
    pub sum: Figures,
    /// The fewest and the most cycles of a call.
    pub cycles: [u64; 2],
    /// The fewest and the most instructions of a call.
    pub instructions: [u64; 2],
    /// It was called again during a call, and that is a part of the outer one.
    pub is_recursive: bool,
    /// The program ended during the last call.
    pub is_unfinished: bool,
    /// A signal's handler, a coroutine or a jump out of a recursion has hidden where a call ends.
    pub has_unknown_ends: bool,
    /// Their profile.
    pub recording: Option<Recording>,
}

impl Calls {
    /// Takes in one more call.
    pub fn add(&mut self, call: Figures) {
        let is_first = self.count == 0;
        let widened = |[least, most]: [u64; 2], cost: u64| {
            [if is_first { cost } else { least.min(cost) }, most.max(cost)]
        };
        self.cycles = widened(self.cycles, call.cycles());
        self.instructions = widened(self.instructions, call.events.instructions);
        self.sum += call;
        self.count += 1;
    }
}
