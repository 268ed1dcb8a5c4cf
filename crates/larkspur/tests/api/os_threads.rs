//! What a visitor of [`OsThread::for_each`] may do. A lock that was held around it would make these hang.

use std::sync::mpsc;

use larkspur::hooks::OsThread;

use crate::module;

/// Uses the VM, and returns the OS thread's record.
fn use_the_vm() -> &'static OsThread {
    assert_eq!(module("x = 1 + 1").get_as::<i32>("x").unwrap(), 2);
    OsThread::current()
}

/// Runs `body` in the visit of `wanted`.
fn while_visiting(wanted: &OsThread, body: impl FnOnce()) {
    let mut body = Some(body);
    OsThread::for_each(|thread| body.take_if(|_| std::ptr::eq(thread, wanted)).into_iter().for_each(|body| body()));
    assert!(body.is_none(), "the thread was not visited");
}

#[test]
fn a_visitor_may_be_its_threads_first_use_of_the_vm_and_visit_again() {
    let first = use_the_vm();
    let visit = move || while_visiting(first, || while_visiting(use_the_vm(), || while_visiting(first, || ())));
    std::thread::spawn(visit).join().unwrap();
}

#[test]
fn a_visitor_may_start_and_join_a_thread_that_uses_the_vm() {
    while_visiting(use_the_vm(), || _ = std::thread::spawn(use_the_vm).join().unwrap());
}

#[test]
fn a_visitor_may_join_a_thread_that_was_listed_and_that_is_then_not_visited() {
    let ((started, has_started), (stop, is_stopped)) = (mpsc::channel(), mpsc::channel::<()>());
    let own = use_the_vm();
    let worker = std::thread::spawn(move || {
        started.send(use_the_vm().system_id()).unwrap();
        is_stopped.recv().unwrap_err();
    });
    let (id, mut running) = (has_started.recv().unwrap(), Some((stop, worker)));
    OsThread::for_each(|thread| {
        if let Some((stop, worker)) = running.take_if(|_| std::ptr::eq(thread, own)) {
            drop(stop);
            worker.join().unwrap();
        }
        assert!(thread.system_id() != id || !cfg!(target_os = "linux"));
    });
    assert!(running.is_none());
}

#[test]
fn a_visitor_that_panics_does_not_keep_the_thread_from_ending() {
    let visit = || while_visiting(use_the_vm(), || std::panic::resume_unwind(Box::new(())));
    assert!(std::thread::spawn(visit).join().is_err());
}
