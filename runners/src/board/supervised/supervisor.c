/* Process 1 of a board that stands in for qemu-user. It starts one program, carries its input and
 * output, fetches the host's files as the program names them, and fixes its random bytes.
 *
 * It reaches the host by semihosting, during which the board stands still. So the board's time
 * depends only on what the host says, and never on when. link.rs is the other end. */
#define _GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum request { ORDER, ARGUMENTS, VARIABLES, OUTPUT, ERRORS, ENTRY, LISTING, MAPS, THREAD, EXEC, EXIT };
enum answer { NOTHING, BYTES, FOLDER, END_OF_INPUT };

/* The strings of the answer to ORDER. A worker's INPUT is empty. */
enum { HIDDEN_HWCAP, HIDDEN_HWCAP2, DATE, WORKING_FOLDER, LOADER, PROGRAM, INPUT };

enum { LISTENER = 900, TICK_MS = 20, RANDOM_FILE_BYTES = 1 << 20, MAX_TASKS = 1 << 15 };

/* As in link.rs. `block` holds a whole number of them. */
enum { PART_BYTES = 1 << 14 };

/* The system calls that name a file, and the index of that argument. A descriptor comes before it. */
static const struct { int number, path; } file_calls[] = {
    { SYS_openat, 1 }, { SYS_statx, 1 }, { SYS_faccessat, 1 }, { SYS_faccessat2, 1 },
    { SYS_readlinkat, 1 }, { SYS_mkdirat, 1 }, { SYS_unlinkat, 1 }, { SYS_renameat, 1 },
    { SYS_execve, 0 }, { SYS_chdir, 0 },
#ifdef __aarch64__
    { SYS_newfstatat, 1 },
#else
    { SYS_fstatat64, 1 }, { SYS_open, 0 }, { SYS_stat64, 0 }, { SYS_lstat64, 0 }, { SYS_access, 0 },
    { SYS_readlink, 0 }, { SYS_mkdir, 0 }, { SYS_unlink, 0 }, { SYS_rename, 0 },
#endif
};
#define COUNT(array) (sizeof(array) / sizeof *(array))

static long host_input, host_output;
static char block[1 << 16];
static char **order;
static pid_t program;
static int has_started;

static long semihost(long operation, long first, long second, long third)
{
    long parameters[] = { first, second, third };
#ifdef __aarch64__
    register long result __asm__("x0") = operation;
    register long *pointer __asm__("x1") = parameters;
    __asm__ volatile("hlt 0xf000" : "+r"(result) : "r"(pointer) : "memory");
#else
    register long result __asm__("r0") = operation;
    register long *pointer __asm__("r1") = parameters;
#ifdef __thumb__
    __asm__ volatile("svc 0xab" : "+r"(result) : "r"(pointer) : "memory");
#else
    __asm__ volatile("svc 0x123456" : "+r"(result) : "r"(pointer) : "memory");
#endif
#endif
    return result;
}

/* Both operations return how many bytes are left. The host has gone if none were moved. */
static void transfer(long operation, long handle, const void *bytes, size_t length)
{
    for (const char *end = (const char *)bytes + length; length > 0;) {
        size_t left = semihost(operation, handle, (long)(end - length), length);
        if (left >= length)
            _exit(1);
        length = left;
    }
}

static void receive(void *bytes, size_t length)
{
    /* QEMU takes no page fault for us, so the pages must be ours before it writes. */
    memset(bytes, 0, length);
    for (size_t done = 0; done < length; done += PART_BYTES)
        transfer(6, host_input, (char *)bytes + done, length - done < PART_BYTES ? length - done : PART_BYTES);
}

/* Sends a request. The caller must receive the answer's `size` bytes. */
static enum answer ask(enum request request, const void *bytes, size_t length, size_t *size)
{
    uint32_t header[] = { request, length };
    transfer(5, host_output, header, sizeof header);
    transfer(5, host_output, bytes, length);
    receive(header, sizeof header);
    if (size)
        *size = header[1];
    return header[0];
}

static _Noreturn void end(int status)
{
    ask(EXIT, &status, sizeof status, NULL);
    _exit(0);
}

static long check(long result, const char *what)
{
    if (result < 0) {
        ask(ERRORS, block, snprintf(block, sizeof block, "the virtual board: %s: %m\n", what), NULL);
        end(W_EXITCODE(126, 0));
    }
    return result;
}

/* Asks for strings that each end with a zero. The list ends with a null pointer. */
static char **ask_for_strings(enum request request, const char *subject)
{
    size_t size, count = 0;
    ask(request, subject, strlen(subject), &size);
    char **strings = calloc(size + 1, sizeof *strings + 1), *text = (char *)(strings + size + 1);
    receive(text, size);
    for (char *string = text; string < text + size; string += strlen(string) + 1)
        strings[count++] = string;
    return strings;
}

static void copy_answer(int descriptor, size_t size, const char *what)
{
    for (size_t part; size > 0; size -= part) {
        receive(block, part = size < sizeof block ? size : sizeof block);
        for (size_t done = 0; done < part;)
            done += check(write(descriptor, block + done, part - done), what);
    }
}

/* Copies from the host whatever is missing of the absolute `path`, and of the folders above it. */
static void fetch(char *path)
{
    for (char *rest = path; *rest;) {
        rest = strchrnul(rest + 1, '/');
        char separator = *rest;
        size_t size;
        *rest = 0;
        enum answer answer = access(path, F_OK) ? ask(ENTRY, path, rest - path, &size) : NOTHING;
        if (answer == FOLDER) {
            mkdir(path, 0777);
        } else if (answer == BYTES) {
            int file = check(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0777), path);
            copy_answer(file, size, path);
            close(file);
        }
        *rest = separator;
    }
}

static void fetch_entries(const char *folder)
{
    char **paths = ask_for_strings(LISTING, folder);
    for (char **path = paths; *path; path++)
        fetch(*path);
    free(paths);
}

/* SplitMix64. Each process starts from the same state, so no job's bytes depend on an earlier one. */
static void fill_randomly(pid_t task, void *bytes, size_t length)
{
    static uint64_t states[MAX_TASKS];
    for (size_t done = 0; done < length; done += sizeof *states) {
        uint64_t value = states[task % MAX_TASKS] += 0x9e3779b97f4a7c15;
        value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
        value = (value ^ value >> 27) * 0x94d049bb133111eb;
        value ^= value >> 31;
        memcpy((char *)bytes + done, &value, length - done < sizeof value ? length - done : sizeof value);
    }
}

static long give_random_bytes(pid_t task, uintptr_t address, size_t length)
{
    length = length < sizeof block ? length : sizeof block;
    fill_randomly(task, block, length);
    return process_vm_writev(task, &(struct iovec){ block, length }, 1,
                             &(struct iovec){ (void *)address, length }, 1, 0);
}

static void renew_random_file(pid_t task, const char *path)
{
    unlink(path);
    int file = check(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666), path);
    for (size_t done = 0; done < RANDOM_FILE_BYTES; done += sizeof block) {
        fill_randomly(task, block, sizeof block);
        check(write(file, block, sizeof block), path);
    }
    close(file);
}

static void send_maps(void)
{
    static char text[1 << 18];
    size_t length = 0;
    snprintf(text, sizeof text, "/proc/%d/maps", program);
    int file = check(open(text, O_RDONLY | O_CLOEXEC), "maps");
    for (ssize_t part; (part = read(file, text + length, sizeof text - length)) > 0;)
        length += part;
    close(file);
    ask(MAPS, text, length, NULL);
}

/* Gets the file ready that the argument at `index` of a system call names. */
static void prepare_file(const struct seccomp_notif *call, int index)
{
    char name[PATH_MAX] = "", link[64], path[2 * PATH_MAX] = "";
    process_vm_readv(call->pid, &(struct iovec){ name, sizeof name - 1 }, 1,
                     &(struct iovec){ (void *)(uintptr_t)call->data.args[index], sizeof name - 1 }, 1, 0);
    if (!*name)
        return;
    if (*name != '/') {
        int folder = index > 0 ? (int)call->data.args[0] : AT_FDCWD;
        snprintf(link, sizeof link, folder == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", call->pid, folder);
        if (readlink(link, path, PATH_MAX - 1) < 0 || *path != '/')
            return;
        strcat(path, "/");
    }
    strcat(path, name);
    if (!strcmp(path, "/dev/urandom") || !strcmp(path, "/dev/random"))
        return renew_random_file(call->pid, path);
    fetch(path);
    if (call->data.nr == SYS_openat && call->data.args[2] & O_DIRECTORY)
        fetch_entries(path);
}

static void serve_system_call(void)
{
    struct seccomp_notif call = { 0 };
    if (ioctl(LISTENER, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    struct seccomp_notif_resp reply = { .id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
    int number = call.data.nr, is_program = has_started && call.pid == (uint32_t)program;
    if (number == SYS_getrandom) {
        long length = give_random_bytes(call.pid, call.data.args[0], call.data.args[1]);
        reply = (struct seccomp_notif_resp){ .id = call.id, .val = length < 0 ? 0 : length, .error = length < 0 ? -EFAULT : 0 };
    } else if (number == SYS_close && is_program) {
        /* A loader closes a library after it has mapped it, and before any of it runs. */
        send_maps();
    } else if (number == SYS_clone && call.data.args[0] & CLONE_THREAD) {
        ask(THREAD, NULL, 0, NULL);
    } else if (number == SYS_execve && is_program) {
        ask(EXEC, NULL, 0, NULL);
    }
    for (size_t at = 0; at < COUNT(file_calls); at++)
        if (file_calls[at].number == number)
            prepare_file(&call, file_calls[at].path);
    ioctl(LISTENER, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

static void add_rule(struct sock_fprog *rules, int number, uint32_t action)
{
    rules->filter[rules->len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1);
    rules->filter[rules->len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
}

/* Has the kernel hand some of this process's system calls to LISTENER. */
static void filter_system_calls(void)
{
    struct sock_filter code[64] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)) };
    struct sock_fprog rules = { 1, code };
    for (size_t at = 0; at < COUNT(file_calls); at++)
        add_rule(&rules, file_calls[at].number, SECCOMP_RET_USER_NOTIF);
    add_rule(&rules, SYS_getrandom, SECCOMP_RET_USER_NOTIF);
    add_rule(&rules, SYS_close, SECCOMP_RET_USER_NOTIF);
    add_rule(&rules, SYS_clone, SECCOMP_RET_USER_NOTIF);
    /* qemu-user lacks these too. */
    add_rule(&rules, SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS);
    add_rule(&rules, SYS_perf_event_open, SECCOMP_RET_ERRNO | ENOSYS);
    code[rules.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &rules);
    check(dup3(check(listener, "seccomp"), LISTENER, O_CLOEXEC), "dup3");
}

/* Edits the auxiliary vector of the program, which is stopped before its first instruction. */
static void edit_auxiliary_vector(void)
{
    long registers[64];
    check(ptrace(PTRACE_GETREGSET, program, NT_PRSTATUS, &(struct iovec){ registers, sizeof registers }), "ptrace");
    long *entry = (long *)registers[sizeof(long) == 8 ? 31 : 13] + 1;
    for (int lists = 0; lists < 2;)
        lists += !ptrace(PTRACE_PEEKDATA, program, entry++, 0);
    for (long type; (type = ptrace(PTRACE_PEEKDATA, program, entry, 0)) != AT_NULL; entry += 2) {
        long value = ptrace(PTRACE_PEEKDATA, program, entry + 1, 0);
        if (type == AT_RANDOM)
            give_random_bytes(program, value, 16);
        /* Without the vDSO, reading the clock is a system call, as it is under qemu-user. */
        else if (type == AT_SYSINFO_EHDR)
            ptrace(PTRACE_POKEDATA, program, entry, AT_IGNORE);
        else if (type == AT_HWCAP || type == AT_HWCAP2)
            ptrace(PTRACE_POKEDATA, program, entry + 1,
                   value & ~strtoul(order[type == AT_HWCAP ? HIDDEN_HWCAP : HIDDEN_HWCAP2], NULL, 10));
    }
}

static void start(int input, int output, int errors)
{
    char **arguments = ask_for_strings(ARGUMENTS, ""), **variables = ask_for_strings(VARIABLES, "");
    fetch(order[WORKING_FOLDER]);
    fetch(order[LOADER]);
    check(chdir(order[WORKING_FOLDER]), order[WORKING_FOLDER]);
    /* The two share their descriptors until `execve`, which is how LISTENER gets here. */
    program = check(syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0), "clone");
    if (program == 0) {
        dup2(input, 0), dup2(output, 1), dup2(errors, 2);
        filter_system_calls();
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        kill(getpid(), SIGSTOP);
        check(execve(order[PROGRAM], arguments, variables), order[PROGRAM]);
    }
    waitpid(program, NULL, 0);
    ptrace(PTRACE_CONT, program, 0, 0);
}

/* The plugin follows the program between the two calls of this. */
__attribute__((noipa)) void marker(void) { __asm__ volatile(""); }

/* Gives the program's status once it has ended, and else -1. */
static int reap(void)
{
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == program && !WIFSTOPPED(status))
            return status;
        if (ended == program) {
            edit_auxiliary_vector();
            send_maps();
            has_started = 1;
            marker();
            ptrace(PTRACE_DETACH, program, 0, 0);
        }
    }
    return -1;
}

/* Sends what has been written to `from`, or with OUTPUT even nothing, since its answer is the input. */
static int forward(int from, enum request request)
{
    ssize_t length = read(from, block, sizeof block);
    size_t size = 0;
    if (length > 0 || request == OUTPUT)
        if (ask(request, block, length > 0 ? length : 0, &size) == END_OF_INPUT)
            shutdown(from, SHUT_WR);
    copy_answer(from, size, "input");
    return length > 0;
}

int main(void)
{
    mlockall(MCL_CURRENT);
    host_input = semihost(1, (long)":tt", 0, 3);
    host_output = semihost(1, (long)":tt", 4, 3);
    order = ask_for_strings(ORDER, "");
    umask(0);
    mkdir("/proc", 0555), mkdir("/sys", 0555), mkdir("/tmp", 01777), mkdir("/dev/shm", 01777);
    check(mount("proc", "/proc", "proc", 0, NULL), "/proc");
    check(mount("sysfs", "/sys", "sysfs", 0, NULL), "/sys");
    mknod("/dev/null", S_IFCHR | 0666, makedev(1, 3));
    mknod("/dev/zero", S_IFCHR | 0666, makedev(1, 5));
    clock_settime(CLOCK_REALTIME, &(struct timespec){ .tv_sec = atol(order[DATE]) });

    int standard[2], errors[2];
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, standard), "socketpair");
    check(pipe2(errors, O_CLOEXEC), "pipe");
    fcntl(standard[0], F_SETFL, O_NONBLOCK), fcntl(errors[0], F_SETFL, O_NONBLOCK);
    if (*order[INPUT]) {
        fetch(order[INPUT]);
        int input = check(open(order[INPUT], O_RDONLY | O_CLOEXEC), order[INPUT]);
        /* Some programs skip their work if they find that it goes to /dev/null. */
        start(input, open("/dev/zero", O_WRONLY | O_CLOEXEC), errors[1]);
    } else {
        start(standard[1], standard[1], errors[1]);
    }

    sigset_t children;
    sigemptyset(&children), sigaddset(&children, SIGCHLD), sigprocmask(SIG_BLOCK, &children, NULL);
    int signals = check(signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"), status;
    struct pollfd watched[] = {
        { LISTENER, POLLIN, 0 }, { standard[0], POLLIN, 0 }, { errors[0], POLLIN, 0 }, { signals, POLLIN, 0 },
    };
    while ((status = reap()) < 0) {
        int is_tick = poll(watched, COUNT(watched), TICK_MS) == 0;
        if (watched[0].revents & POLLIN)
            serve_system_call();
        if (watched[1].revents || is_tick)
            forward(standard[0], OUTPUT);
        if (watched[2].revents)
            forward(errors[0], ERRORS);
        if (watched[3].revents)
            check(read(signals, block, sizeof block), "signals");
    }
    while (forward(errors[0], ERRORS) || forward(standard[0], OUTPUT)) {}
    marker();
    end(status);
}
