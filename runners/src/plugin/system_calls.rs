//! Linux's numbers of the system calls that matter to the plugin.

use crosscycle_model::exchange::SystemCall::{Clone, Exit, Fork, GetRandom, Read, Time, Wait};
use crosscycle_model::exchange::{SystemCalls, TimeLayout};

use crate::elf::Machine;

pub fn of(machine: Machine) -> Option<SystemCalls> {
    let timespec = |field_bytes| Time(TimeLayout { is_timeval: false, field_bytes });
    let timeval = |field_bytes| Time(TimeLayout { is_timeval: true, field_bytes });
    // The waits are the kinds of `nanosleep`, `poll`, `select`, `epoll_wait` and `futex`.
    let (plain, forks, times, waits, address_bits): (_, &[_], &[_], &[_], _) = match machine {
        Machine::X86_64 => (
            [318, 0, 56, 231, 60],
            &[57, 58],
            &[(228, timespec(8)), (96, timeval(8))],
            &[35, 230, 7, 271, 23, 270, 232, 281, 202],
            64,
        ),
        Machine::Aarch64 => (
            [278, 63, 220, 94, 93],
            &[],
            &[(113, timespec(8)), (169, timeval(8))],
            &[101, 115, 73, 72, 22, 98],
            // The top byte of an address may be a tag.
            56,
        ),
        Machine::Arm => (
            [384, 3, 120, 248, 1],
            &[2, 190],
            &[(263, timespec(4)), (403, timespec(8)), (78, timeval(4))],
            &[162, 265, 407, 168, 336, 414, 142, 335, 413, 252, 346, 240, 422],
            32,
        ),
        Machine::Other => return None,
    };
    let kinds =
        plain.into_iter().zip([GetRandom, Read, Clone, Exit, Exit]).chain(times.iter().copied());
    let kinds = kinds.chain(forks.iter().map(|&number| (number, Fork)));
    let kinds = kinds.chain(waits.iter().map(|&number| (number, Wait))).collect();
    Some(SystemCalls { kinds, address_mask: u64::MAX >> (64 - address_bits) })
}
