//! Tunes glibc's allocator.
//!
//! By default heaps grow a few pages at a time, which short commands notice. The number of arenas is left alone:
//! with one for each core, an import needs a tenth less memory, but its threads wait for one another's locks.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "mallopt has no safe wrapper")]
pub(crate) fn tune() {
    for (parameter, value) in [
        // Above a pack's frame, so that the memory of one is used again for the next.
        (libc::M_MMAP_THRESHOLD, 7 << 20),
        (libc::M_TRIM_THRESHOLD, 16 << 20),
        (libc::M_TOP_PAD, 2 << 20),
    ] {
        // SAFETY: mallopt takes two integers, and no other thread runs yet.
        unsafe { libc::mallopt(parameter, value) };
    }
}

/// For a command that ends: once it has run for a while, it hands freed memory back every second.
///
/// What one stage frees stays in its thread's arena, where the threads of the next cannot use it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "malloc_trim has no safe wrapper")]
pub(crate) fn keep_trimming() {
    use std::thread::{sleep, spawn};
    use std::time::Duration;

    spawn(|| {
        sleep(Duration::from_secs(4));
        loop {
            sleep(Duration::from_secs(1));
            // SAFETY: it takes an integer, and locks each arena.
            unsafe { libc::malloc_trim(0) };
        }
    });
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn keep_trimming() {}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn tune() {}
