//! Sparing the heap its page faults. Only the GNU C library takes this advice.

/// Memory that is given back is soon faulted in again.
pub(super) fn hold_on() {
    #[cfg(target_env = "gnu")]
    for threshold in [libc::M_TRIM_THRESHOLD, libc::M_MMAP_THRESHOLD] {
        // SAFETY: the call takes numbers.
        unsafe { libc::mallopt(threshold, 1 << 20) };
    }
}

/// Has the next `bytes` of the heap come in huge pages. Those that go unused cost nothing.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn expect(bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    const MOST: usize = 64 << 20;
    const USUAL_MAPPINGS: libc::c_int = 1 << 16;
    if bytes < 4 * HUGE_PAGE {
        return;
    }
    // SAFETY: the advice changes no contents, and covers only the block.
    unsafe {
        // The block must be a part of the heap, and stay one when it is freed.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * MOST as libc::c_int);
        libc::mallopt(libc::M_MMAP_MAX, 0);
        let block = libc::memalign(HUGE_PAGE, bytes.min(MOST));
        libc::mallopt(libc::M_MMAP_MAX, USUAL_MAPPINGS);
        if !block.is_null() {
            libc::madvise(block, bytes.min(MOST), libc::MADV_HUGEPAGE);
            libc::free(block);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn expect(_: usize) {}
