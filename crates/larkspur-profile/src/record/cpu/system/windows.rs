//! Threads on Windows, which has no signals.
//!
//! Its CPU clocks move only at the system's ticks, about 64 times a second, so that is the highest rate of CPU samples.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::sync::LazyLock;
use std::{io, mem};

use windows_sys::Win32::Foundation::{FILETIME, HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{CONTEXT, GetThreadContext};
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;
use windows_sys::Win32::System::Memory::{MEMORY_BASIC_INFORMATION, VirtualQuery};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessTimes, GetThreadTimes, OpenThread, ResumeThread, SetThreadPriority,
    SuspendThread, THREAD_GET_CONTEXT, THREAD_PRIORITY_HIGHEST, THREAD_QUERY_INFORMATION, THREAD_SUSPEND_RESUME,
};
use windows_sys::core::{BOOL, w};

cfg_select! {
    target_arch = "aarch64" => {
        use windows_sys::Win32::System::Diagnostics::Debug::CONTEXT_CONTROL_ARM64 as CONTEXT_CONTROL;
        const RETURN: [u8; 4] = 0xd65f_03c0_u32.to_le_bytes();
        const PC: fn(&CONTEXT) -> u64 = |context| context.Pc;
    }
    _ => {
        use windows_sys::Win32::System::Diagnostics::Debug::CONTEXT_CONTROL_AMD64 as CONTEXT_CONTROL;
        const RETURN: [u8; 1] = [0xc3];
        const PC: fn(&CONTEXT) -> u64 = |context| context.Rip;
    }
}

/// The address of `ntdll.dll`. Asking for it takes the loader's lock, which a suspended or ending thread might be holding.
// SAFETY: the name ends in a zero.
static SYSTEM_LIBRARY: LazyLock<usize> = LazyLock::new(|| unsafe { GetModuleHandleW(w!("ntdll.dll")) }.addr());

pub(crate) struct SystemThread {
    handle: OwnedHandle,
}

/// A thread that stands still until this is dropped. It may hold any lock, the allocator's included.
pub(crate) struct Suspended<'t> {
    thread: &'t SystemThread,
    pc: *const u8,
}

impl SystemThread {
    pub(crate) fn open(id: u64) -> io::Result<Self> {
        let rights = THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION;
        // SAFETY: the handle is new or null.
        let handle = unsafe { HandleOrNull::from_raw_handle(OpenThread(rights, 0, id as u32)) };
        Ok(SystemThread { handle: handle.try_into().map_err(|_| io::Error::last_os_error())? })
    }

    pub(crate) fn cpu_time(&self) -> Option<u64> {
        cpu_time(GetThreadTimes, self.handle.as_raw_handle())
    }

    /// Stops a thread other than the caller.
    pub(crate) fn suspend(&self) -> Option<Suspended<'_>> {
        #[repr(align(16))]
        struct Aligned(CONTEXT);

        // SAFETY: the handle is open.
        if unsafe { SuspendThread(self.handle.as_raw_handle()) } == u32::MAX {
            return None;
        }
        let mut suspended = Suspended { thread: self, pc: std::ptr::null() };
        let mut context = Aligned(CONTEXT { ContextFlags: CONTEXT_CONTROL, ..CONTEXT::default() });
        // That was only a request. Reading the registers waits until the thread has stopped.
        // SAFETY: the handle is open, and the record is aligned as the system needs.
        let has_stopped = unsafe { GetThreadContext(self.handle.as_raw_handle(), &mut context.0) } != 0;
        suspended.pc = std::ptr::with_exposed_provenance(PC(&context.0) as usize);
        has_stopped.then_some(suspended)
    }
}

impl Suspended<'_> {
    /// Whether the thread was outside any system call. Windows has no documented way to ask if one is waiting, but
    /// each system call is a function of `ntdll.dll` that enters the kernel and then returns at once.
    pub(crate) fn was_running(&self) -> bool {
        let mut region = MEMORY_BASIC_INFORMATION::default();
        // SAFETY: the record has that size. An instruction of the library is read only if the thread is at one.
        unsafe {
            VirtualQuery(self.pc.cast(), &mut region, mem::size_of_val(&region));
            region.AllocationBase.addr() != *SYSTEM_LIBRARY
                || std::slice::from_raw_parts(self.pc, RETURN.len()) != RETURN
        }
    }
}

impl Drop for Suspended<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is open.
        unsafe { ResumeThread(self.thread.handle.as_raw_handle()) };
    }
}

pub(crate) fn process_cpu_time() -> u64 {
    // SAFETY: the call has no arguments and cannot fail.
    cpu_time(GetProcessTimes, unsafe { GetCurrentProcess() }).unwrap_or(0)
}

type GetTimes = unsafe extern "system" fn(HANDLE, *mut FILETIME, *mut FILETIME, *mut FILETIME, *mut FILETIME) -> BOOL;

fn cpu_time(get_times: GetTimes, handle: HANDLE) -> Option<u64> {
    let nanos = |time: &FILETIME| (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) * 100;
    let [created, ended, kernel, user] = &mut [FILETIME::default(); 4];
    // SAFETY: all four are valid to write.
    (unsafe { get_times(handle, created, ended, kernel, user) } != 0).then(|| nanos(kernel) + nanos(user))
}

pub(crate) fn prepare_sampling_thread() {
    LazyLock::force(&SYSTEM_LIBRARY);
    // A thread of ordinary priority would wait for a busy one's turn to end.
    // SAFETY: the calls take no pointers. If they fail, ticks are only less regular.
    unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_HIGHEST) };
}
