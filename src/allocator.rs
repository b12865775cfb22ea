//! Tunes glibc's allocator.
//!
//! By default each thread gets an arena of its own that keeps what was freed in it, and heaps grow a few pages
//! at a time. These settings take a fifth off an import's peak memory, and time off short commands.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "mallopt has no safe wrapper")]
pub(crate) fn tune() {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(64) as i32);
    for (parameter, value) in [
        (libc::M_ARENA_MAX, cores),
        // Above a pack's frame, so that the memory of one is used again for the next.
        (libc::M_MMAP_THRESHOLD, 7 << 20),
        (libc::M_TRIM_THRESHOLD, 16 << 20),
        (libc::M_TOP_PAD, 2 << 20),
    ] {
        // SAFETY: mallopt takes two integers, and no other thread runs yet.
        unsafe { libc::mallopt(parameter, value) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn tune() {}
