//! Runs a command, and holds it at each system call on a file until the test says what becomes of that call.
//!
//! It uses seccomp's notifications (Linux 5.5), which need no privilege and no hook in the product, and which
//! also see the calls that do not go through libc.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::home::Run;

/// A command that makes no call for this long hangs.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Open,
    Read,
    Create,
    Write,
    Truncate,
    Sync,
    Rename,
    Link,
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Proceed,
    Fail(i32),
    Kill,
}

/// How a call names its file.
#[derive(Clone, Copy)]
enum Naming {
    Descriptor,
    Path,
    PathInFolder,
}

const CALLS: &[(libc::c_long, Action, Naming)] = &[
    (libc::SYS_openat, Action::Open, Naming::PathInFolder),
    (libc::SYS_read, Action::Read, Naming::Descriptor),
    (libc::SYS_mkdirat, Action::Create, Naming::PathInFolder),
    (libc::SYS_write, Action::Write, Naming::Descriptor),
    (libc::SYS_writev, Action::Write, Naming::Descriptor),
    (libc::SYS_pwrite64, Action::Write, Naming::Descriptor),
    (libc::SYS_ftruncate, Action::Truncate, Naming::Descriptor),
    (libc::SYS_fsync, Action::Sync, Naming::Descriptor),
    (libc::SYS_fdatasync, Action::Sync, Naming::Descriptor),
    (libc::SYS_renameat, Action::Rename, Naming::PathInFolder),
    (libc::SYS_renameat2, Action::Rename, Naming::PathInFolder),
    (libc::SYS_linkat, Action::Link, Naming::PathInFolder),
    (libc::SYS_unlinkat, Action::Remove, Naming::PathInFolder),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Action::Create, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Action::Rename, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Action::Remove, Naming::Path),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Action::Remove, Naming::Path),
];

/// Runs `command`, asking `judge` before each of its calls on a path below `folder`.
pub(crate) fn step(
    mut command: Command,
    folder: &Path,
    mut judge: impl FnMut(Action, &Path) -> Verdict,
) -> Run {
    let outputs = [(); 2].map(|()| tempfile::tempfile().unwrap());
    command.stdout(outputs[0].try_clone().unwrap()).stderr(outputs[1].try_clone().unwrap());
    // A filter binds one thread and what that starts, so a thread of its own starts the command.
    let (listeners, children) = (std::sync::mpsc::channel(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        listeners.0.send(listen()).unwrap();
        children.0.send(command.spawn().unwrap()).unwrap();
    });
    let listener = listeners.1.recv().unwrap();
    let (mut child, mut heard) = (None::<Child>, Instant::now());
    let status = loop {
        if let Some(call) = receive(&listener) {
            let named = describe(&call).filter(|(_, path)| path.starts_with(folder));
            answer(&listener, &call, named.map_or(Verdict::Proceed, |(action, path)| judge(action, &path)));
            heard = Instant::now();
            continue;
        }
        child = child.or_else(|| children.1.try_recv().ok());
        match child.as_mut().and_then(|child| child.try_wait().unwrap()) {
            Some(status) => break status.code(),
            None if heard.elapsed() > PATIENCE => panic!("it hangs: {:?}", child.map(|mut it| it.kill())),
            None => std::thread::yield_now(),
        }
    };
    let [stdout, stderr] = outputs.map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    });
    Run { status, stdout, stderr }
}

/// Makes `command` obey the permissions of files, even if it runs as root.
pub(crate) fn unprivileged(command: &mut Command) -> &mut Command {
    // SAFETY: both calls take plain numbers, and may be made between fork and exec.
    unsafe {
        command.pre_exec(|| match libc::geteuid() {
            0 => succeeded(libc::prctl(libc::PR_SET_SECUREBITS, libc::SECBIT_NOROOT as libc::c_ulong)),
            _ => Ok(()),
        })
    }
}

/// Lets `command` have no more than `bytes` of memory.
pub(crate) fn capped(command: &mut Command, bytes: u64) -> &mut Command {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: the call only reads `limit`, and may be made between fork and exec.
    unsafe { command.pre_exec(move || succeeded(libc::setrlimit(libc::RLIMIT_DATA, &limit))) }
}

fn succeeded(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn listen() -> OwnedFd {
    let op = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = vec![op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for &(number, ..) in CALLS {
        filter.push(op(libc::BPF_JMP | libc::BPF_JEQ, 1, number as u32));
        filter.push(op(libc::BPF_RET, 0, libc::SECCOMP_RET_USER_NOTIF));
    }
    filter.push(op(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: `program` outlives the call, which returns a new descriptor that nothing else owns.
    unsafe {
        succeeded(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64)).unwrap();
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let listener =
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) as i32;
        succeeded(listener).unwrap();
        OwnedFd::from_raw_fd(listener)
    }
}

/// The next call, if one comes within a few milliseconds.
fn receive(listener: &OwnedFd) -> Option<libc::seccomp_notif> {
    let mut poll = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the kernel fills in plain structures that outlive the calls, and wants the second zeroed.
    unsafe {
        (libc::poll(&mut poll, 1, 5) > 0 && poll.revents & libc::POLLIN != 0).then_some(())?;
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        (libc::ioctl(poll.fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) == 0).then_some(call)
    }
}

fn answer(listener: &OwnedFd, call: &libc::seccomp_notif, verdict: Verdict) {
    let (error, flags) = match verdict {
        Verdict::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Verdict::Fail(code) => (-code, 0),
        Verdict::Kill => (-libc::EINTR, 0),
    };
    let response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
    // SAFETY: the kernel only reads `response`. The caller is held in its call, so the id is still its own.
    unsafe {
        if verdict == Verdict::Kill {
            libc::kill(call.pid as i32, libc::SIGKILL);
        }
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response);
    }
}

fn describe(call: &libc::seccomp_notif) -> Option<(Action, PathBuf)> {
    let &(_, action, naming) =
        CALLS.iter().find(|(number, ..)| *number == libc::c_long::from(call.data.nr))?;
    let (process, arguments) = (PathBuf::from(format!("/proc/{}", call.pid)), call.data.args);
    let descriptor = || fs::read_link(process.join(format!("fd/{}", arguments[0] as i32))).ok();
    let text = |address| {
        let mut bytes = [0; 1024];
        File::open(process.join("mem")).and_then(|memory| memory.read_at(&mut bytes, address)).ok()?;
        Some(PathBuf::from(OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes).ok()?.to_bytes())))
    };
    let path = match naming {
        Naming::Descriptor => descriptor()?,
        Naming::Path => text(arguments[0])?,
        Naming::PathInFolder => descriptor().unwrap_or_default().join(text(arguments[1])?),
    };
    let makes = || arguments[2] as i32 & libc::O_CREAT != 0 && !path.exists();
    match action {
        Action::Open if makes() => Some((Action::Create, path)),
        Action::Create if path.exists() => None,
        _ => Some((action, path)),
    }
}
