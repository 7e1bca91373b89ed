//! Keeps the calls that are under way, from the branches alone, since QEMU may show no registers.

use std::sync::atomic::Ordering;

use crosscycle_model::{Branch, BranchKind, InstructionSet};

use super::code;
use crate::piece::Piece;

/// How control came from one piece to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// By no branch, a jump, a call or the innermost call's return.
    Plain,
    /// By leaving calls before their ends, as `longjmp` and exceptions do.
    Unwound,
    /// By a return which shows that such a jump had left more calls than it seemed to.
    Corrected,
    /// By a return that belongs to no call, as from a signal's handler or into a coroutine.
    Unmatched,
}

#[derive(Default)]
pub struct CallStack {
    return_addresses: Vec<u64>,
    /// A jump has landed in a recursive function, and was taken to be in its innermost call.
    has_guessed: bool,
}

impl CallStack {
    #[inline]
    pub fn depth(&self) -> usize {
        self.return_addresses.len()
    }

    /// Follows the step from `piece`, which ends with `branch`, to `next`.
    #[inline]
    pub fn follow(&mut self, piece: &Piece, branch: Option<Branch>, next: &Piece) -> Step {
        if next.start == piece.end {
            return Step::Plain;
        }
        let is_return = self.return_addresses.last() == Some(&next.start);
        match branch {
            Some(Branch { kind: BranchKind::Call, .. }) => {
                self.return_addresses.push(piece.end);
                if !next.was_called.load(Ordering::Relaxed) {
                    next.was_called.store(true, Ordering::Relaxed);
                    code::add_function(next.start);
                }
            }
            Some(Branch { kind: BranchKind::Jump, is_indirect: false, .. }) => {}
            // Code may return through any register, and a signal's handler may come in between.
            _ if is_return => drop(self.return_addresses.pop()),
            Some(Branch { kind: BranchKind::Return, .. }) => {
                return self.unwind(piece, next.start, true);
            }
            Some(_) if moves_the_stack(piece) => return self.unwind(piece, next.start, false),
            _ => {}
        }
        Step::Plain
    }

    /// Follows a jump to `target` that may end several calls, as `longjmp` and exceptions do. Those
    /// land inside a function that has made one of the calls.
    #[cold]
    fn unwind(&mut self, piece: &Piece, target: u64, is_return: bool) -> Step {
        let stack = &mut self.return_addresses;
        let function = code::function_of(target).filter(|&start| {
            start != target && (is_return || code::function_of(piece.start) != Some(start))
        });
        let is_its_call =
            |&address: &u64| function.is_some() && code::function_of(address - 1) == function;
        let exact = stack.iter().rposition(|&address| address == target);
        let Some(depth) = exact.or_else(|| stack.iter().rposition(is_its_call)) else {
            return if is_return { Step::Unmatched } else { Step::Plain };
        };
        let is_correction = self.has_guessed && is_return && exact.is_some();
        self.has_guessed |= stack[..depth].iter().any(is_its_call);
        stack.truncate(depth);
        if is_correction { Step::Corrected } else { Step::Unwound }
    }
}

/// Whether `piece` has `mov sp, xN` or `add sp, sp, xN`. That tells AArch64's `longjmp` and its
/// unwinder from a `switch` or a tail call, which end with the same jump.
fn moves_the_stack(piece: &Piece) -> bool {
    let mut words = piece.encodings.iter().flat_map(|it| it[..].try_into()).map(u32::from_le_bytes);
    piece.set == Some(InstructionSet::A64)
        && words.any(|word| word & 0xffff_fc1f == 0x9100_001f || word & 0xffe0_ffff == 0x8b20_63ff)
}
