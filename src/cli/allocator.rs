//! Settings of glibc's allocator. Other systems keep their own.

cfg_select! {
    all(target_os = "linux", target_env = "gnu") => {
        use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, c_int, mallopt};

        /// glibc gives each thread a heap of its own, and what one frees is lost to the others. One for each
        /// core, and a spare, takes a tenth less memory on a large bundle. With fewer, threads wait for each other.
        pub fn limit_arenas(cores: usize) {
            set(M_ARENA_MAX, (cores + 1).try_into().unwrap_or(0));
        }

        /// By default, once a large block is freed, later ones come from the heap and are never given
        /// back. That suits a bundle, which reuses them at once. On a cluster it wastes a tenth of the memory.
        pub fn give_back_large_blocks() {
            set(M_MMAP_THRESHOLD, 128 * 1024);
        }

        #[expect(unsafe_code, reason = "the standard library can't configure the system's allocator")]
        fn set(option: c_int, value: c_int) {
            // SAFETY: it takes two integers, and locks the allocator itself.
            unsafe { mallopt(option, value) };
        }
    }
    _ => {
        pub fn limit_arenas(_: usize) {}

        pub fn give_back_large_blocks() {}
    }
}
