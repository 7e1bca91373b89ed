//! Times each call of one function of a program, or the whole program.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crosscycle_model::exchange::{Landmark, Program, Setup};
use crosscycle_model::program::{Calls, Message};
use crosscycle_model::{Branch, Effect, InstructionSet, Model};

use super::call_stack::{CallStack, Step};
use super::capabilities;
use super::harness::tell;
use crate::follower::Follower;
use crate::piece::Piece;
use crate::{clock, qemu, system_calls};

/// The instructions between two reports of progress: some hundredths of a second.
const PROGRESS_STEP: u64 = 1 << 20;

pub struct ProgramObserver {
    program: &'static Program,
    progress: &'static Path,
    model: Model,
    stack: CallStack,
    /// The piece that ran last, and its branch.
    previous: Option<(&'static Piece, Option<Branch>)>,
    call: Option<Call>,
    calls: Calls,
    /// A call was left before its end, and so a coroutine may go on with it.
    was_left: bool,
    instructions: u64,
    next_report: u64,
    /// The size of the words in which capabilities are yet to be hidden.
    unhidden: Option<u64>,
    /// This is the copy in a child process, which only looks out for the function.
    is_child: bool,
    has_told_of_others: bool,
}

/// The call that is being timed.
struct Call {
    entry: u64,
    /// It has ended once fewer calls than this are under way.
    depth: usize,
    system_calls: u64,
}

impl ProgramObserver {
    pub fn new(setup: &'static Setup, program: &'static Program) -> Result<Self, &'static str> {
        let (parameters, layout) = setup.model.clone().ok_or("a program needs a model")?;
        let word_bytes = if layout.instruction_set == InstructionSet::A64 { 8 } else { 4 };
        let model = Model::new(parameters, layout);
        Ok(Self {
            program,
            progress: &setup.progress,
            model: if setup.records_profile { model.with_recorder() } else { model },
            stack: CallStack::default(),
            previous: None,
            call: None,
            calls: Calls::default(),
            was_left: false,
            instructions: 0,
            next_report: 0,
            // On a board the supervisor hides them.
            unhidden: setup.board.is_none().then_some(word_bytes),
            is_child: false,
            has_told_of_others: false,
        })
    }

    fn begin_call(&mut self, entry: u64) {
        self.model.go_to(entry);
        self.model.begin_region();
        self.call = Some(Call { entry, depth: self.stack.depth(), system_calls: 0 });
    }

    fn end_call(&mut self) {
        let Some(call) = self.call.take() else { return };
        let mut figures = self.model.end_region();
        figures.events.system_calls = call.system_calls;
        self.calls.add(figures);
    }

    #[cold]
    fn pass(&mut self, landmark: Landmark, address: u64) {
        match (landmark, &self.call) {
            (Landmark::Entry, None) => self.begin_call(address),
            (Landmark::Entry, Some(call)) => {
                self.calls.is_recursive |= address == call.entry && self.stack.depth() > call.depth;
            }
            (Landmark::Lacking, _) => drop(tell(self.program, &Message::Lacking(address))),
            _ => {}
        }
    }

    fn tell_of_others(&mut self) {
        if !std::mem::replace(&mut self.has_told_of_others, true) {
            tell(self.program, &Message::Process);
        }
    }

    #[cold]
    fn report_progress(&mut self) {
        self.next_report = self.instructions + PROGRESS_STEP;
        // It is opened each time, since the program may close any file. It may also have used up
        // its descriptors, and a later report then does as well.
        let file = File::options().write(true).open(self.progress);
        let _ = file.and_then(|file| file.write_all_at(&self.instructions.to_le_bytes(), 0));
    }
}

impl Follower for ProgramObserver {
    #[inline]
    fn execute(&mut self, piece: &'static Piece) {
        clock::advance(piece.encodings.len() as u64);
        if self.is_child {
            return self.other_task_ran(piece);
        }
        self.instructions += piece.encodings.len() as u64;
        if self.instructions >= self.next_report {
            self.report_progress();
        }
        if system_calls::has_threads() {
            return;
        }
        let step = self.previous.map(|(last, branch)| self.stack.follow(last, branch, piece));
        match (step, self.program.is_whole) {
            (None, true) => self.begin_call(piece.start),
            (Some(Step::Unmatched), false) => {
                self.calls.has_unknown_ends |= self.call.is_some() || self.was_left;
            }
            (Some(Step::Corrected), false) => {
                // Unless this is the timed call's own return, that call had ended some time ago.
                let depth = self.stack.depth();
                self.calls.has_unknown_ends |= self.call.iter().any(|it| depth + 1 < it.depth);
            }
            _ => {}
        }
        if self.call.as_ref().is_some_and(|call| self.stack.depth() < call.depth) {
            self.was_left |= step == Some(Step::Unwound);
            self.model.go_to(piece.start);
            self.end_call();
        }
        if let Some(landmark) = piece.landmark {
            self.pass(landmark, piece.start);
        }
        self.call.iter_mut().for_each(|it| it.system_calls += u64::from(piece.is_system_call));
        let block = piece.block(&mut self.model);
        self.previous = Some((piece, self.model.branch_of(block)));
        self.model.enter(block);
    }

    #[inline]
    fn access(&mut self, instruction: u64, address: u64, access: qemu::Access) {
        if self.is_child || system_calls::has_threads() {
            return;
        }
        if let Some(word_bytes) = self.unhidden.take_if(|_| access.is_store()) {
            // SAFETY: a program has no memory to write but its stack before it has saved a register.
            unsafe { capabilities::hide(self.program.hidden_capabilities, address, word_bytes) };
        }
        self.model.access(instruction, address, access.bytes(), access.is_store());
    }

    fn hint(&mut self, instruction: u64, resolved: Option<(Effect, u64)>) {
        // A hint between two calls that the model can't follow is no matter for the row.
        let is_followed = !self.is_child && !system_calls::has_threads();
        if is_followed && (resolved.is_some() || self.call.is_some()) {
            self.model.hint(instruction, resolved);
        }
    }

    fn other_task_ran(&mut self, piece: &Piece) {
        if self.call.is_some() || piece.landmark == Some(Landmark::Entry) {
            self.tell_of_others();
        }
    }

    fn forked(&mut self, is_child: bool) {
        self.is_child |= is_child;
        if self.call.is_some() {
            self.tell_of_others();
        }
    }

    fn exit(&mut self) {
        if !self.is_child {
            self.calls.is_unfinished = self.call.is_some() && !self.program.is_whole;
            self.end_call();
            let recording = self.model.take_program_recording(self.calls.count as usize);
            let calls = Calls { recording, ..std::mem::take(&mut self.calls) };
            tell(self.program, &Message::Ended(calls.into()));
        }
    }
}
