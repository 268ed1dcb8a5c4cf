//! What the compiler refuses, so that safe code cannot reach a dangling value or a data race.
//!
//! Each program that must not compile follows a twin that does, and differs only in the mistake.

/// A value cannot outlive its scope.
///
/// ```
/// let length = larkspur::Thread::new().scope(|cx| cx.len(cx.alloc("text").unwrap()));
/// ```
/// ```compile_fail
/// let value = larkspur::Thread::new().scope(|cx| cx.alloc("text").unwrap());
/// ```
///
/// Nor can it be put somewhere that does.
///
/// ```
/// let mut kept = None;
/// larkspur::Thread::new().scope(|cx| kept = Some(larkspur::Handle::new(cx, cx.alloc("text").unwrap())));
/// ```
/// ```compile_fail,E0521
/// let mut kept = None;
/// larkspur::Thread::new().scope(|cx| kept = Some(cx.alloc("text").unwrap()));
/// ```
///
/// Nor can text that is borrowed from it.
///
/// ```
/// larkspur::Thread::new().scope(|cx| cx.alloc("text").unwrap().unpack::<String>(cx));
/// ```
/// ```compile_fail
/// larkspur::Thread::new().scope(|cx| cx.alloc("text").unwrap().unpack::<&str>(cx));
/// ```
///
/// Nor can what a frozen value lends.
///
/// ```
/// fn read(frozen: larkspur::Frozen) { frozen.peek(|value| value.is_none()); }
/// ```
/// ```compile_fail
/// fn read(frozen: larkspur::Frozen) { frozen.peek(|value| value); }
/// ```
///
/// The heap cannot be collected while a scope is open.
///
/// ```
/// let mut thread = larkspur::Thread::new();
/// thread.scope(|cx| ());
/// thread.collect_garbage();
/// ```
/// ```compile_fail,E0499
/// let mut thread = larkspur::Thread::new();
/// thread.scope(|cx| thread.collect_garbage());
/// ```
struct ValuesDoNotOutliveTheirHeap;

/// A value cannot get into another thread's heap, whether that is the inner or the outer one.
///
/// ```
/// use larkspur::{List, Thread};
/// Thread::new().scope(|a| Thread::new().scope(|b| List::new(b, &[b.alloc("text").unwrap()]).is_ok()));
/// ```
/// ```compile_fail,E0521
/// use larkspur::{List, Thread};
/// Thread::new().scope(|a| Thread::new().scope(|b| List::new(b, &[a.alloc("text").unwrap()]).is_ok()));
/// ```
/// ```compile_fail,E0521
/// use larkspur::{List, Thread};
/// Thread::new().scope(|a| Thread::new().scope(|b| List::new(a, &[b.alloc("text").unwrap()]).is_ok()));
/// ```
///
/// Nor can it be frozen by another.
///
/// ```
/// larkspur::Thread::new().scope(|a| larkspur::Thread::new().freeze(|b| b.alloc("text")));
/// ```
/// ```compile_fail
/// larkspur::Thread::new().scope(|a| larkspur::Thread::new().freeze(|b| a.alloc("text")));
/// ```
///
/// Nor can it travel as host state.
///
/// ```
/// use larkspur::{Handle, Thread};
/// Thread::new().scope(|cx| _ = Thread::new().set_state(Handle::new(cx, cx.alloc("text").unwrap())));
/// ```
/// ```compile_fail,E0521
/// use larkspur::{Handle, Thread};
/// Thread::new().scope(|cx| _ = Thread::new().set_state(cx.alloc("text").unwrap()));
/// ```
///
/// Nor in a native function.
///
/// ```
/// fn capture(value: larkspur::Frozen) { larkspur::native!(fn f(cx) { Ok(value.get(cx).truth()) }); }
/// ```
/// ```compile_fail,E0277
/// fn capture(value: larkspur::Value<'static>) { larkspur::native!(fn f(cx) { Ok(value.truth()) }); }
/// ```
///
/// Nor in a host value.
///
/// ```
/// struct Holder(larkspur::Frozen);
/// impl larkspur::HostType for Holder { fn type_name(&self) -> &str { "holder" } }
/// ```
/// ```compile_fail,E0277
/// struct Holder(larkspur::Handle);
/// impl larkspur::HostType for Holder { fn type_name(&self) -> &str { "holder" } }
/// ```
struct ValuesDoNotChangeHeaps;

/// Only what is frozen can go to another OS thread.
///
/// ```
/// fn shared<T: Clone + Send + Sync + 'static>() {}
/// shared::<(larkspur::Frozen, larkspur::Module, larkspur::Program, larkspur::Globals, larkspur::Error)>();
/// ```
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<larkspur::Value<'static>>();
/// ```
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<&larkspur::List<'static>>();
/// ```
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<larkspur::Context<'static>>();
/// ```
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<larkspur::Handle>();
/// ```
/// ```compile_fail,E0277
/// fn sent<T: Send>() {}
/// sent::<larkspur::Thread>();
/// ```
struct ValuesDoNotChangeOsThreads;

/// A fold frees what its steps make, so a step can keep nothing but the state.
///
/// ```
/// use larkspur::Value;
/// larkspur::Thread::new().scope(|outer| {
///     let kept = std::cell::Cell::new(Value::NONE);
///     outer.fold(kept.get(), [Value::NONE], |cx, _, _| Ok([cx.alloc("text")?])).is_ok()
/// });
/// ```
/// ```compile_fail,E0277
/// use larkspur::Value;
/// larkspur::Thread::new().scope(|outer| {
///     let kept = std::cell::Cell::new(Value::NONE);
///     outer.fold(kept.get(), [Value::NONE], |_, state, _| Ok((kept.set(outer.alloc("text")?), state).1)).is_ok()
/// });
/// ```
struct FoldsKeepOnlyTheirState;
