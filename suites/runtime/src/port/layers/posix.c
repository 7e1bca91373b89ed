/* The layer `posix`. POSIX has no way to pin a thread, so only Linux gets one here. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "posix_common.h"

#if defined(__x86_64__)

static uint64_t read_tsc(void) { return __builtin_ia32_rdtsc(); }

static void flush_line(const void *address) { __builtin_ia32_clflush(address); }

static void add_core(struct crosscycle_port *port)
{
    port->counter = (struct crosscycle_counter){read_tsc, "TSC", 0, 64, CROSSCYCLE_TICKS};
    port->flush_line = flush_line;
}

#elif defined(__aarch64__)

static uint64_t read_virtual_counter(void)
{
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

static void flush_line(const void *address) { __asm__ volatile("dc civac, %0" : : "r"(address) : "memory"); }

static void add_core(struct crosscycle_port *port)
{
    uint64_t hertz;
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
    port->counter = (struct crosscycle_counter){read_virtual_counter, "CNTVCT", hertz, 64, CROSSCYCLE_TICKS};
    port->flush_line = flush_line;
}

#else

/* User mode on ARMv7 has no counter of its own, and can't flush the data cache. */
static void add_core(struct crosscycle_port *port) { (void)port; }

#endif

#ifdef __linux__

#include <link.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static uintptr_t load_address;

static int note_load_address(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    load_address = program->dlpi_addr;
    return 1;
}

static uintptr_t faulting_address(const void *context)
{
    const mcontext_t *registers = &((const ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    return (uintptr_t)registers->gregs[REG_RIP] - load_address;
#elif defined(__aarch64__)
    return registers->pc - load_address;
#else
    return registers->arm_pc - load_address;
#endif
}

static int pin(unsigned core)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    return sched_setaffinity(0, sizeof cores, &cores) == 0;
}

/* Asks the kernel itself, since the vDSO of a recent qemu-x86_64 always answers 0. */
static unsigned current_core(void)
{
    unsigned core = 0;
    syscall(SYS_getcpu, &core, NULL, NULL);
    return core;
}

static struct rusage thread_usage(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage;
}

static uint32_t page_faults(void) { return (uint32_t)thread_usage().ru_minflt; }

/* Counts the times that other tasks took over 1% of the time since the last call. A long sample
 * always meets some task of the kernel's, which takes next to nothing from it. */
static uint32_t interruptions(void)
{
    static __thread struct moment {
        long preemptions;
        uint64_t elapsed_ns, running_ns;
    } last;
    static __thread uint32_t count;
    struct moment now = {thread_usage().ru_nivcsw, read_system_clock(), read_ns(CLOCK_THREAD_CPUTIME_ID)};
    uint64_t elapsed_ns = now.elapsed_ns - last.elapsed_ns;
    count += now.preemptions != last.preemptions && now.running_ns - last.running_ns < elapsed_ns - elapsed_ns / 100;
    last = now;
    return count;
}

/* The start of a file of the kernel's, or "" if there is none. */
static const char *kernel_file(const char *path)
{
    static char text[256];
    int file = open(path, O_RDONLY);
    text[read_some(file, (uint8_t *)text, sizeof text - 1)] = '\0';
    close(file);
    return text;
}

static void add_memory(struct crosscycle_port *port)
{
    const uint64_t most_bytes = sizeof(void *) == 8 ? (uint64_t)4 << 30 : (uint64_t)640 << 20;
    uint64_t share = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4;
    size_t huge_bytes;
    void *huge;

    port->memory_bytes = (size_t)(share < most_bytes ? share : most_bytes);
    port->memory = map_memory(&port->memory_bytes, MAP_NORESERVE);
    madvise(port->memory, port->memory_bytes, MADV_NOHUGEPAGE);
    if (strstr(kernel_file("/sys/kernel/mm/transparent_hugepage/enabled"), " never") == NULL)
        return;
    huge_bytes = port->memory_bytes;
    huge = map_memory(&huge_bytes, MAP_NORESERVE);
    if (huge_bytes == port->memory_bytes && madvise(huge, huge_bytes, MADV_HUGEPAGE) == 0)
        port->huge_memory = huge;
}

static void add_system(struct crosscycle_port *port)
{
    cpu_set_t allowed;
    unsigned index;

    add_core(port);
    add_memory(port);
    dl_iterate_phdr(note_load_address, NULL);
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        for (index = 0; index < 64; index++)
            port->cores |= (uint64_t)(CPU_ISSET(index, &allowed) != 0) << index;
    port->pin = pin;
    port->current_core = current_core;
    port->interruptions = interruptions;
    port->page_faults = page_faults;
    /* The first two entries are the first level's. */
    for (index = 2; index <= 3; index++) {
        char path[64];
        size_t bytes;
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%u/size", index);
        bytes = strtoul(kernel_file(path), NULL, 10) << 10;
        port->last_cache_bytes = bytes > 0 ? bytes : port->last_cache_bytes;
    }
#ifndef __x86_64__
    /* A user-mode emulator shows the kernel of the machine that it runs on. */
    port->is_emulated = strstr(kernel_file("/sys/devices/system/cpu/modalias"), "x86") != NULL ||
                        strstr(kernel_file("/proc/cpuinfo"), "vendor_id") != NULL;
#endif
}

#else

static uintptr_t faulting_address(const void *context)
{
    (void)context;
    return 0;
}

static void add_system(struct crosscycle_port *port)
{
    add_core(port);
    port->memory_bytes = (size_t)256 << 20;
    port->memory = map_memory(&port->memory_bytes, 0);
}

#endif
