//! Keeping a long-lived process small.

/// Makes the allocator hand freed memory back to the system promptly.
///
/// Left alone, glibc takes one large buffer as a sign of more to come, and keeps megabytes for good.
#[allow(unsafe_code)]
pub fn release_freed_memory_promptly() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::c_int;
        const M_TRIM_THRESHOLD: c_int = -1;
        const M_TOP_PAD: c_int = -2;
        const M_MMAP_THRESHOLD: c_int = -3;
        // SAFETY: this is glibc's signature, and the function checks both of its arguments.
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        }
        mallopt(M_TRIM_THRESHOLD, 32 << 10);
        mallopt(M_TOP_PAD, 0);
        mallopt(M_MMAP_THRESHOLD, 64 << 10);
    }
}
