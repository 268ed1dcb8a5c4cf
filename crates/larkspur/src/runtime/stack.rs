//! The two stacks of a thread: frames and registers.
//!
//! The frames are the *shadow stack*, which backtraces and profilers read, also from a signal handler.
//! Frame 0 is a sentinel, so a reader needs only `top`. A push writes the record, fences against the
//! compiler, then moves `top`. There is always a spare frame, so a native call checks nothing.
//!
//! Every register below `register_limit` holds a valid value, if perhaps a stale one: a collection
//! updates those in use and clears the rest. Either stack grows by moving to a larger array, and the
//! old one is kept until the scope ends, because native functions may be borrowing from it.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, compiler_fence};

use larkspur_compile::Instr;

use super::heap::{Block, Heap};
use super::os_thread::Frame;
use super::value::object::Object;
use super::{Code, Context, Function, Kind, NativeFunction, Routine, Value, Word, liveness};
use crate::base::{Error, ErrorKind, FunctionInfo, Result, publish};

const FIRST_FRAMES: usize = 28;
const FIRST_REGISTERS: usize = 120;
/// How many registers a scope starts with, so that a call of a small function need not make room.
const READY_REGISTERS: usize = 16;
/// The largest array that is kept from one scope to the next, in bytes.
const MAX_KEPT: usize = 32 << 10;
/// Beyond this many, what a deep recursion has left is given up, and not cleared by every collection.
const MAX_UNUSED_REGISTERS: usize = 1 << 10;
/// The most that are made ready beyond those that a call needs.
const SPARE_REGISTERS: usize = MAX_UNUSED_REGISTERS / 2;
/// 256 MiB of them.
const MAX_REGISTERS: usize = 1 << 25;

/// How a chain of handlers ends. Anything wider than a word would keep the optimiser from making their calls jumps.
pub(crate) type Exit = Result<()>;
/// Runs an instruction, given the top frame, its registers and the instruction, and then those after it.
pub(crate) type Handler = for<'a> unsafe fn(Context<'a>, *mut FrameRecord, *mut Value<'a>, *const Op) -> Exit;
/// A function that the interpreter calls with the top frame, between two of that frame's instructions.
pub(crate) type FrameHook = unsafe fn(Context<'_>, *mut FrameRecord);

/// An instruction that is ready to run.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Op {
    pub(crate) handler: Handler,
    /// What the instruction names, looked up beforehand: a constant, or the address of a site, a function's code, a
    /// `load` statement, the file's counters or the built-in that it stands for. A jump that names none of those has
    /// its target's address. A `CallGlobal` has 0, unless specialising has found that its callee is a constant
    /// function with one parameter for each argument. Then it has that function, and the call needs no binding.
    pub(crate) resolved: usize,
    pub(crate) instr: Instr,
}

/// Code that a function may be made of.
#[derive(Clone, Copy)]
pub(crate) struct Runnable<'a>(&'a Code<'a>);

impl<'a> Runnable<'a> {
    /// # Safety
    /// The linker made `code` from a verified unit, and the heap of `'a` retains its file's owner.
    #[inline(always)]
    pub(crate) unsafe fn new(code: &'a Code<'a>) -> Self {
        Runnable(code)
    }

    #[inline(always)]
    pub(crate) fn get(self) -> &'a Code<'a> {
        self.0
    }
}

/// One call that is under way.
#[derive(Default)]
#[repr(C)]
pub(crate) struct FrameRecord {
    /// Null in the sentinel.
    routine: AtomicPtr<Routine>,
    /// The instruction being run. This and the rest mean nothing in a native function's frame.
    pc: AtomicPtr<Op>,
    /// The function itself is in the register before the first.
    registers: Cell<*mut Word>,
    /// The caller's register for the result, or [`Self::TO_RUST`].
    result: usize,
}

impl FrameRecord {
    /// The result goes to the Rust code that entered the interpreter.
    pub(crate) const TO_RUST: usize = usize::MAX;

    pub(super) fn of(routine: &Routine) -> Self {
        FrameRecord { routine: AtomicPtr::new(ptr::from_ref(routine).cast_mut()), ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn pc(&self) -> *const Op {
        self.pc.load(Relaxed)
    }

    /// # Safety
    /// `pc` is an instruction of the frame's code.
    #[inline(always)]
    pub(crate) unsafe fn set_pc(&self, pc: *const Op) {
        self.pc.store(pc.cast_mut(), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn registers(&self) -> *mut Word {
        self.registers.get()
    }

    #[inline(always)]
    pub(crate) fn result(&self) -> usize {
        self.result
    }

    /// # Safety
    /// The frame is on a stack for `'s`.
    #[inline(always)]
    unsafe fn routine<'s>(&self) -> Option<&'s Routine> {
        // SAFETY: a function stays alive while it runs.
        unsafe { self.routine.load(Relaxed).as_ref() }
    }

    /// # Safety
    /// The frame is on a stack for `'a`, and is a Starlark function's.
    #[inline(always)]
    pub(crate) unsafe fn code<'a>(&self) -> &'a Code<'a> {
        // SAFETY: such a frame's pointer was made from a `Code`, which starts with its routine.
        unsafe { &*self.routine.load(Relaxed).cast() }
    }

    /// For a Starlark function's frame, its code and the number of the instruction being run.
    ///
    /// # Safety
    /// The frame is on a stack for `'a`.
    #[inline]
    pub(crate) unsafe fn running<'a>(&self) -> Option<(&'a Code<'a>, usize)> {
        // SAFETY: as the caller promises. Only Starlark functions have instructions.
        unsafe {
            let start = self.routine()?.start;
            (start != 0).then(|| (self.code(), (self.pc().addr() - start) / size_of::<Op>()))
        }
    }

    /// The records from `top` down.
    ///
    /// # Safety
    /// They stay on their stack for `'s`.
    #[inline]
    unsafe fn records<'s>(top: *const FrameRecord) -> impl Iterator<Item = &'s FrameRecord> {
        // SAFETY: the walk stops at the sentinel.
        (0..).map(move |depth| unsafe { &*top.sub(depth) }).take_while(|frame| !frame.routine.load(Relaxed).is_null())
    }

    /// The frame as a profiler sees it.
    ///
    /// # Safety
    /// It is on a stack for `'s`.
    #[inline]
    unsafe fn shown<'s>(&self) -> Option<Frame<'s>> {
        // SAFETY: as the caller promises.
        let (routine, running) = unsafe { (self.routine()?, self.running()) };
        let original = |(_, pc): (_, usize)| routine.origins.get(pc).copied().unwrap_or(pc as u32);
        Some(Frame { function: &routine.info, pc: running.map_or(routine.fixed_pc, original) })
    }

    /// The frames from `top` down. A built-in that an instruction is running in line comes first,
    /// though it has no record.
    ///
    /// # Safety
    /// They stay on their stack for `'s`.
    pub(super) unsafe fn walk<'s>(top: *const FrameRecord) -> impl Iterator<Item = Frame<'s>> {
        // SAFETY: as the caller promises. Such an instruction is linked to its built-in, which lives for ever.
        unsafe {
            let op =
                (*top).running().and_then(|(code, pc)| code.ops.get(pc)).filter(|op| op.instr.intrinsic().is_some());
            let in_line = op.map(|op| &*ptr::with_exposed_provenance::<NativeFunction>(op.resolved));
            let in_line = in_line.map(|native| Frame { function: &native.routine.info, pc: 0 });
            in_line.into_iter().chain(Self::records(top).filter_map(|frame| frame.shown()))
        }
    }
}

/// A call that is under way, as safe code may see it.
#[derive(Clone, Copy)]
pub(crate) struct FrameView<'a> {
    pub(crate) frame: Frame<'a>,
    /// For a Starlark function: the function, and the registers that it may be using.
    pub(crate) running: Option<(Function<'a>, &'a [Value<'a>])>,
}

impl<'a> Context<'a> {
    /// If the frame below the top one is a Starlark function's: its code, and the number of the instruction being run.
    #[inline(always)]
    pub(crate) fn caller(self) -> Option<(&'a Code<'a>, usize)> {
        // SAFETY: the frames belong to the callers of whoever holds this context, so they outlive `'a`.
        unsafe { FrameRecord::records(self.vm().stack.top()).nth(1)?.running() }
    }

    /// The value in a register of the function that [`Self::caller`] finds.
    #[inline]
    pub(crate) fn register_of_caller(self, number: usize) -> Option<Value<'a>> {
        let (code, pc) = self.caller()?;
        // SAFETY: there is such a frame, and a register that is in use holds a value of this thread.
        (number < code.live_registers(pc))
            .then(|| unsafe { (*self.vm().stack.top().sub(1)).registers().add(number).read().rebrand() })
    }

    /// The code of the innermost Starlark function that is running.
    #[inline]
    pub(super) fn innermost_code(self) -> Option<&'a Code<'a>> {
        // SAFETY: the frames belong to the callers of whoever holds this context, so they outlive `'a`.
        unsafe { FrameRecord::records(self.vm().stack.top()).find_map(|frame| frame.running()).map(|(code, _)| code) }
    }

    /// The calls under way on this thread, innermost first. A built-in that fails or calls back is always among them.
    pub(crate) fn frames(self) -> impl Iterator<Item = FrameView<'a>> {
        let mut callee = usize::MAX;
        // SAFETY: the frames belong to the callers of whoever holds this context, so they outlive `'a`.
        // Their registers are valid, and are under the floor of any callback.
        unsafe { FrameRecord::records(self.vm().stack.top()) }.filter_map(move |frame| unsafe {
            let running = frame.running().and_then(|(code, pc)| {
                let (first, function) = (frame.registers(), frame.registers().sub(1));
                // A callee's registers start among its caller's.
                let before_callee = std::mem::replace(&mut callee, function.addr()).saturating_sub(first.addr()) / 8;
                let len = code.live_registers(pc).min(before_callee).max(code.locals.len());
                let function = function.cast::<Value<'a>>().read().as_function()?;
                Some((function, std::slice::from_raw_parts(first.cast(), len)))
            });
            Some(FrameView { frame: frame.shown()?, running })
        })
    }
}

/// The three registers of a `for` loop, which needs no object.
///
/// | Over | source | position | last |
/// |---|---|---|---|
/// | a range of small integers | its step, an integer | the next element | the element after the last |
/// | anything else | that value | the next index | `True` if the loop has locked the source |
#[repr(C)]
pub(crate) struct LoopState<'a>([Cell<Value<'a>>; 3]);

impl<'a> LoopState<'a> {
    /// The three values. Before the loop has started, they are its operands.
    #[inline(always)]
    pub(crate) fn get(&self) -> [Value<'a>; 3] {
        [self.0[0].get(), self.0[1].get(), self.0[2].get()]
    }

    /// Sets the position, to half of `doubled`.
    #[inline(always)]
    pub(crate) fn move_to(&self, doubled: i64) {
        self.0[1].set(Value::from_doubled(doubled));
    }

    /// Starts counting. Each argument is twice the integer that it stands for.
    #[inline(always)]
    pub(crate) fn start_counting(&self, start: i64, end: i64, step: i64) {
        self.0
            .iter()
            .zip([step, start, end])
            .for_each(|(register, doubled)| register.set(Value::from_doubled(doubled)));
    }

    /// Starts going over `source`, from `index`.
    #[inline(always)]
    pub(crate) fn start_over(&self, source: Value<'a>, index: usize) {
        let mutable = source.object().filter(|object| object.kind().owns_buffer() && !object.is_frozen());
        // SAFETY: the count is given back by `end`. Loops end in the reverse order of their start, so
        // the outermost's lock serves them all.
        let unlocked = mutable.map(|object| unsafe { &object.header().locks }).filter(|locks| locks.get() == 0);
        unlocked.inspect(|locks| locks.set(1));
        self.0
            .iter()
            .zip([source, Value::from_len(index), unlocked.is_some().into()])
            .for_each(|(to, value)| to.set(value));
    }

    /// Ends the loop, which has been started. Ending it again does nothing.
    ///
    /// # Safety
    /// The registers are as one of the two ways of starting left them, but for the position.
    #[inline(always)]
    pub(crate) unsafe fn end(&self) {
        let [source, _, locked] = self.get();
        if locked.is(Value::TRUE) {
            debug_assert!(source.kind().is_some_and(Kind::owns_buffer));
            // SAFETY: the loop has this lock.
            unsafe { Object::assume(source).header() }.locks.update(|locks| locks - 1);
            self.0[2].set(Value::FALSE);
        }
    }
}

pub(crate) struct Stack {
    top: AtomicPtr<FrameRecord>,
    /// A call from this frame or above has to make room first.
    frame_limit: Cell<*mut FrameRecord>,
    register_limit: Cell<*mut Word>,
    /// The table that finds recursion without a walk of the stack, and its length less one. See
    /// [`Self::note_if_surely_not_running`].
    noted: Cell<*mut *const FrameRecord>,
    noted_mask: Cell<usize>,
    frames: Cell<*mut FrameRecord>,
    registers: Cell<*mut Word>,
    max_depth: usize,
    blocks: RefCell<Blocks>,
    has_grown: Cell<bool>,
}

struct Blocks {
    frames: Block,
    registers: Block,
    noted: Vec<*const FrameRecord>,
    /// Earlier and smaller ones, oldest first.
    retired_frames: Vec<Block>,
    retired_registers: Vec<Block>,
}

/// An entry of `noted` that is above every stack.
const NO_FRAME: *const FrameRecord = ptr::without_provenance(usize::MAX);

fn new_array<T>(len: usize) -> Result<Block> {
    Block::new_visible(len * size_of::<T>()).ok_or_else(Error::out_of_memory)
}

fn start_of<T>(block: &Block) -> *mut T {
    ptr::with_exposed_provenance_mut(block.start())
}

/// Making and emptying.
impl Stack {
    pub(super) fn new(max_depth: usize) -> Self {
        let arrays = new_array::<FrameRecord>(FIRST_FRAMES).ok().zip(new_array::<Word>(FIRST_REGISTERS).ok());
        let (frames, registers) = arrays.expect("no memory for a thread");
        // SAFETY: the array is new, and not empty.
        unsafe { start_of::<FrameRecord>(&frames).write(FrameRecord::default()) };
        let blocks =
            Blocks { frames, registers, noted: Vec::new(), retired_frames: Vec::new(), retired_registers: Vec::new() };
        let stack = Stack {
            top: AtomicPtr::default(),
            frame_limit: Cell::default(),
            register_limit: Cell::default(),
            noted: Cell::default(),
            noted_mask: Cell::default(),
            frames: Cell::default(),
            registers: Cell::default(),
            max_depth,
            blocks: RefCell::new(blocks),
            has_grown: Cell::new(true),
        };
        // SAFETY: it has no frames.
        unsafe { stack.reset() };
        stack
    }

    pub(super) fn set_max_depth(&mut self, max_depth: usize) {
        self.max_depth = max_depth;
        self.set_frame_limit(&self.blocks.borrow());
    }

    fn set_frame_limit(&self, blocks: &Blocks) {
        let usable = blocks.frames.size() / size_of::<FrameRecord>() - 2;
        self.frame_limit.set(self.frames.get().wrapping_add(usable.min(self.max_depth)));
    }

    /// Forgets the registers' values, and gives back what the stacks have grown by.
    ///
    /// # Safety
    /// There are no frames, and nothing borrows a register.
    #[inline]
    pub(super) unsafe fn reset(&self) {
        // SAFETY: as the caller promises. No array is shorter than the first, and zero is an integer.
        unsafe {
            if self.has_grown.take() {
                self.shrink();
            }
            self.registers.get().write_bytes(0, READY_REGISTERS);
        }
        self.register_limit.set(self.register(READY_REGISTERS));
    }

    /// # Safety
    /// As for [`Self::reset`].
    #[cold]
    unsafe fn shrink(&self) {
        let blocks = &mut *self.blocks.borrow_mut();
        let Blocks { frames, registers, retired_frames, retired_registers, .. } = blocks;
        for (current, retired) in [(&mut *frames, &mut *retired_frames), (&mut *registers, &mut *retired_registers)] {
            if let Some(kept) = retired.iter_mut().rfind(|block| current.size() > MAX_KEPT && block.size() <= MAX_KEPT)
            {
                std::mem::swap(current, kept);
            }
        }
        self.frames.set(start_of(frames));
        self.registers.set(start_of(registers));
        // SAFETY: every array of frames starts with the sentinel.
        unsafe { self.set_top(self.frames.get()) };
        retired_frames.clear();
        retired_registers.clear();
        self.set_frame_limit(blocks);
        self.renew_notes(blocks);
    }
}

/// Frames.
impl Stack {
    #[inline(always)]
    pub(super) fn top_slot(&self) -> &AtomicPtr<FrameRecord> {
        &self.top
    }

    #[inline(always)]
    pub(crate) fn top(&self) -> *mut FrameRecord {
        self.top.load(Relaxed)
    }

    /// # Safety
    /// `top` is a complete record on this stack, and nothing uses those above it again.
    #[inline(always)]
    pub(crate) unsafe fn set_top(&self, top: *mut FrameRecord) {
        publish(&self.top, top);
    }

    #[inline(always)]
    pub(crate) fn depth(&self) -> usize {
        (self.top().addr() - self.frames.get().addr()) / size_of::<FrameRecord>()
    }

    /// Calls `read` with the top frame, unless there is none.
    pub(super) fn with_top<R>(&self, read: impl FnOnce(&Arc<FunctionInfo>, u32) -> R) -> Option<R> {
        // SAFETY: the frame belongs to a caller of this.
        unsafe { (*self.top()).shown() }.map(|frame| read(frame.function, frame.pc))
    }

    /// Whether a native function's frame may be pushed, as it always may above a Starlark function's.
    pub(crate) fn has_spare_frame(&self) -> bool {
        self.top() <= self.frame_limit.get()
    }

    /// The instruction that the frame below the top one is at.
    pub(super) fn caller_pc(&self) -> u32 {
        // SAFETY: the frames belong to callers of this.
        unsafe { FrameRecord::records(self.top()).nth(1).and_then(|frame| frame.shown()) }.map_or(0, |frame| frame.pc)
    }

    /// Pushes a native function's frame above `top`.
    ///
    /// # Safety
    /// `top` is the top frame. That is a Starlark function's, or room has been made. The routine outlives the frame.
    #[inline(always)]
    pub(crate) unsafe fn push_native(&self, top: *mut FrameRecord, routine: &Routine) {
        // SAFETY: there is a spare frame.
        unsafe {
            let frame = top.add(1);
            (&raw mut (*frame).routine).write(AtomicPtr::new(ptr::from_ref(routine).cast_mut()));
            self.set_top(frame);
        }
    }

    /// Pushes a frame for `code` above `top`, and returns it.
    ///
    /// # Safety
    /// `top` is the top frame, the call has just been admitted, and the code outlives the frame.
    #[inline(always)]
    pub(crate) unsafe fn push(
        &self,
        top: *mut FrameRecord,
        code: &Code<'_>,
        registers: *mut Word,
        result: usize,
    ) -> *mut FrameRecord {
        let routine = AtomicPtr::new(ptr::from_ref(code).cast_mut().cast());
        let pc = AtomicPtr::new(code.ops.as_ptr().cast_mut());
        // SAFETY: as the caller promises.
        unsafe {
            let frame = top.add(1);
            frame.write(FrameRecord { routine, pc, registers: registers.into(), result });
            self.set_top(frame);
            frame
        }
    }
}

/// Admitting a call: making room for it, and refusing recursion where the dialect does.
impl Stack {
    /// Whether a frame for `code`, with its registers at `registers`, may be pushed with no more ado.
    ///
    /// # Safety
    /// `top` is the top frame.
    #[inline(always)]
    pub(crate) unsafe fn admits(&self, top: *mut FrameRecord, code: &Code<'_>, registers: *mut Word) -> bool {
        self.has_room(top, registers.wrapping_add(code.frame_size))
            // SAFETY: as the caller promises.
            && (code.may_recurse || unsafe { self.note_if_surely_not_running(top, &code.routine) })
    }

    /// Admits a frame for `code` whose registers start at number `first`, or says why not. Both stacks may move.
    #[inline(always)]
    pub(crate) fn admit(&self, heap: &Heap, code: &Code<'_>, first: usize) -> Result<()> {
        // SAFETY: it is the top frame.
        if unsafe { self.admits(self.top(), code, self.register(first)) } {
            Ok(())
        } else {
            self.admit_slowly(heap, code, first)
        }
    }

    #[inline(never)]
    fn admit_slowly(&self, heap: &Heap, code: &Code<'_>, first: usize) -> Result<()> {
        // SAFETY: the frames are on this stack.
        let is_running = || unsafe {
            !self.note_if_surely_not_running(self.top(), &code.routine)
                && FrameRecord::records(self.top())
                    .any(|frame| frame.routine().is_some_and(|it| it.id == code.routine.id))
        };
        if !code.may_recurse && is_running() {
            let error = Error::new(format!("function {} called recursively", code.routine.info.name()));
            return Err(error.with_help("this dialect does not allow recursion"));
        }
        self.ensure_room(heap, first + code.frame_size)?;
        // SAFETY: it is the top frame. If the frames have moved, the first note has been lost.
        _ = unsafe { self.admits(self.top(), code, self.register(first)) };
        Ok(())
    }

    /// Whether `routine` is certain to have no frame. If so, notes that it is about to have the one above `top`.
    ///
    /// The low bits of a routine's id pick its entry in `noted`. While any function that may not recurse is
    /// running, its entry names a frame of some routine that picks the same entry. An entry that does not is
    /// left over from a call that has returned, so returning need not clear anything.
    ///
    /// # Safety
    /// `top` is the top frame.
    #[inline(always)]
    unsafe fn note_if_surely_not_running(&self, top: *const FrameRecord, routine: &Routine) -> bool {
        let entry = || self.noted.get().wrapping_add(routine.id & self.noted_mask.get());
        // SAFETY: the table has one more entry than its mask. An entry that is not above `top` is a frame
        // on this stack, and not the sentinel, since the table is renewed whenever the frames move.
        unsafe {
            // A loop makes the same call again and again, and then nothing need be written.
            if *entry() == top.wrapping_add(1) {
                return true;
            }
            std::hint::cold_path();
            // The fence has all be read again, so that the test above keeps nothing in the processor's registers.
            compiler_fence(SeqCst);
            let (entry, mask) = (entry(), self.noted_mask.get());
            if *entry <= top && ((*(**entry).routine.load(Relaxed)).id ^ routine.id) & mask == 0 {
                return false;
            }
            *entry = top.wrapping_add(1);
        }
        true
    }

    /// Makes a table of notes to fit the array of frames. It is sparse enough that two running functions seldom share an entry.
    fn renew_notes(&self, blocks: &mut Blocks) {
        const MAX_ENTRIES: usize = 1 << 14;
        let len = (blocks.frames.size() / size_of::<FrameRecord>() * 4).next_power_of_two().min(MAX_ENTRIES);
        blocks.noted = vec![NO_FRAME; len];
        // SAFETY: the frames are on this stack. Outer ones come last, and so replace inner ones.
        for frame in unsafe { FrameRecord::records(self.top()) } {
            // SAFETY: likewise.
            blocks.noted[unsafe { frame.routine() }.map_or(0, |routine| routine.id) & (len - 1)] = frame;
        }
        self.noted.set(blocks.noted.as_mut_ptr());
        self.noted_mask.set(len - 1);
    }

    #[inline(always)]
    fn has_room(&self, top: *mut FrameRecord, end: *mut Word) -> bool {
        top < self.frame_limit.get() && end <= self.register_limit.get()
    }

    /// Makes room for a frame whose registers end at number `end`. Both stacks may move.
    #[inline(always)]
    pub(crate) fn ensure_room(&self, heap: &Heap, end: usize) -> Result<()> {
        if self.has_room(self.top(), self.register(end)) { Ok(()) } else { self.make_room(heap, end) }
    }

    #[inline(never)]
    fn make_room(&self, heap: &Heap, end: usize) -> Result<()> {
        let blocks = &mut *self.blocks.borrow_mut();
        let (depth, valid) = (self.depth(), self.number_of(self.register_limit.get()));
        if depth >= self.max_depth || end > MAX_REGISTERS {
            let message = format!("stack overflow: calls are nested {depth} deep");
            return Err(Error::of_kind(ErrorKind::DepthLimit, message));
        }
        if (depth + 3) * size_of::<FrameRecord>() > blocks.frames.size() {
            heap.check_memory(blocks.frames.size() * 2)?;
            let larger = new_array::<FrameRecord>(depth * 2 + 4)?;
            // SAFETY: the new array is larger than the part of the old one that is in use.
            unsafe {
                start_of::<FrameRecord>(&larger).copy_from_nonoverlapping(self.frames.get(), depth + 1);
                self.frames.set(start_of(&larger));
                self.set_top(self.frames.get().add(depth));
            }
            blocks.retired_frames.push(std::mem::replace(&mut blocks.frames, larger));
            self.set_frame_limit(blocks);
            self.renew_notes(blocks);
            self.has_grown.set(true);
        }
        if end * size_of::<Word>() > blocks.registers.size() {
            let len = (end * 2).min(MAX_REGISTERS);
            heap.check_memory(len * size_of::<Word>())?;
            let larger = new_array::<Word>(len)?;
            // SAFETY: the new array is larger than the old one, and the frames are on this stack.
            unsafe {
                start_of::<Word>(&larger).copy_from_nonoverlapping(self.registers.get(), valid);
                for frame in FrameRecord::records(self.top()).filter(|frame| frame.running().is_some()) {
                    frame.registers.update(|old| start_of::<Word>(&larger).add(self.number_of(old)));
                }
            }
            self.registers.set(start_of(&larger));
            blocks.retired_registers.push(std::mem::replace(&mut blocks.registers, larger));
            self.has_grown.set(true);
        }
        let spare = (end / 2).min(SPARE_REGISTERS);
        let wanted = if end > valid { (end + spare).min(blocks.registers.size() / size_of::<Word>()) } else { valid };
        // SAFETY: the range is within the array, and zero is an integer.
        unsafe { self.register(valid).write_bytes(0, wanted - valid) };
        self.register_limit.set(self.register(wanted));
        Ok(())
    }
}

/// Registers.
impl Stack {
    #[inline(always)]
    pub(crate) fn register(&self, number: usize) -> *mut Word {
        self.registers.get().wrapping_add(number)
    }

    #[inline(always)]
    pub(crate) fn number_of(&self, register: *mut Word) -> usize {
        (register.addr() - self.registers.get().addr()) / size_of::<Word>()
    }

    /// The number of the first register that no frame is using.
    #[inline]
    pub(crate) fn first_free(&self) -> usize {
        self.frame_ends().next().unwrap_or(0)
    }

    /// The number of a callback's first register. Each of many callbacks may collect, and so clear
    /// all the registers from there on, so few are left there.
    #[inline(always)]
    pub(crate) fn callback_floor(&self) -> usize {
        let first = self.first_free();
        if self.register_limit.get() > self.register(first + MAX_UNUSED_REGISTERS) {
            self.give_up_unused()
        } else {
            first
        }
    }

    /// Gives up what a deep recursion has left, and returns the end of the frame that reaches farthest.
    #[cold]
    fn give_up_unused(&self) -> usize {
        let end = self.frame_ends().max().unwrap_or(0);
        self.register_limit.update(|limit| limit.min(self.register(end + SPARE_REGISTERS)));
        end
    }

    /// Where the registers of each Starlark function's frame end, innermost first.
    #[inline]
    fn frame_ends(&self) -> impl Iterator<Item = usize> {
        // SAFETY: the frames are on this stack.
        unsafe { FrameRecord::records(self.top()) }.filter_map(|frame| {
            // SAFETY: likewise.
            unsafe { frame.running() }.map(|(code, _)| self.number_of(frame.registers()) + code.frame_size)
        })
    }

    /// For a collection: clears the registers from number `end` on, and returns those from `floor` up to there.
    ///
    /// # Safety
    /// No register from `end` on is in use, and nobody borrows one from `floor` on.
    pub(super) unsafe fn roots(&self, floor: usize, end: usize) -> &[Cell<Word>] {
        if self.number_of(self.register_limit.get()) > end * 4 + MAX_UNUSED_REGISTERS {
            // A caller's frame may reach beyond its callee's.
            self.register_limit.set(self.register(self.frame_ends().fold(end, usize::max)));
        }
        let valid = self.number_of(self.register_limit.get());
        // SAFETY: registers are initialised up to the limit, and the caller promises the rest.
        let above_floor: &[Cell<Word>] =
            unsafe { std::slice::from_raw_parts(self.register(floor).cast(), valid - floor) };
        let (in_use, unused) = above_floor.split_at(end - floor);
        unused.iter().for_each(|register| register.set(Value::ZERO));
        in_use
    }

    /// Clears the [dead](liveness) registers of the frames above `floor`, and says whether there were any.
    ///
    /// # Safety
    /// The top frame is a Starlark function's, and nobody borrows a register from `floor` on.
    pub(super) unsafe fn clear_dead_registers(&self, floor: usize) -> bool {
        let (mut callee, mut has_cleared) = (None, false);
        // SAFETY: the frames are on this stack, and their registers are valid.
        unsafe {
            for frame in FrameRecord::records(self.top()) {
                let Some((code, pc)) = frame.running().filter(|_| self.number_of(frame.registers()) >= floor) else {
                    break;
                };
                let len = callee.map_or(code.live_registers(pc), |callee: *mut Word| {
                    callee.offset_from_unsigned(frame.registers())
                });
                let registers: &[Cell<Word>] = std::slice::from_raw_parts(frame.registers().cast(), len);
                let is_candidate = |&number: &u32| {
                    code.locals.get(number as usize).is_none_or(|local| local.is_element)
                        && !registers[number as usize].get().is_frozen()
                };
                let holds_method = |number| {
                    registers
                        .get(number as usize)
                        .and_then(|it| it.get().as_builtin())
                        .is_some_and(|it| it.native().is_method())
                };
                let candidates: Vec<u32> = (0..len as u32).filter(is_candidate).collect();
                for number in liveness::dead_among(
                    code,
                    |pc| &code.ops[pc].instr,
                    (pc, callee.is_some()),
                    &candidates,
                    holds_method,
                ) {
                    registers[number as usize].set(if (number as usize) < code.locals.len() {
                        Value::UNBOUND
                    } else {
                        Value::ZERO
                    });
                    has_cleared = true;
                }
                callee = Some(frame.registers().sub(1));
            }
        }
        has_cleared
    }

    /// How many registers a collection would have to look at or clear.
    #[cfg(test)]
    pub(crate) fn registers_above(&self, floor: usize) -> usize {
        self.number_of(self.register_limit.get()) - floor
    }
}
