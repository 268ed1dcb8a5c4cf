//! The two stacks of a thread: frames, which are the shadow stack, and registers.
//!
//! Frame 0 is a sentinel, so a reader needs only `top`. A push writes the record, fences against the
//! compiler, then moves `top`. There is always a spare frame, so a native call checks nothing.
//!
//! Every register below `register_limit` holds a valid value, if perhaps a stale one: a collection
//! updates those in use and clears the rest. Either stack grows by moving to a larger array, and the
//! old one is kept until the scope ends, because native functions may be borrowing from it.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicPtr, compiler_fence};

use super::code::{Code, Routine};
use crate::base::{Error, ErrorKind, FunctionInfo, Result};
use crate::hooks::Frame;
use crate::interp::machine::Op;
use crate::runtime::heap::{Block, Heap};
use crate::runtime::{Value, Word};
use crate::stdlib;

const FIRST_FRAMES: usize = 28;
const FIRST_REGISTERS: usize = 120;
/// How many registers a scope starts with, so that a call of a small function need not make room.
const READY_REGISTERS: usize = 16;
/// The largest array that is kept from one scope to the next, in bytes.
const MAX_KEPT: usize = 32 << 10;
/// Beyond this many, what a deep recursion has left is given up, and not cleared by every collection.
const MAX_DEAD_REGISTERS: usize = 1 << 10;
/// The most that are made ready beyond those that a call needs.
const SPARE_REGISTERS: usize = MAX_DEAD_REGISTERS / 2;
/// 256 MiB of them.
const MAX_REGISTERS: usize = 1 << 25;

/// One call that is under way.
#[derive(Default)]
#[repr(C)]
pub(crate) struct FrameRecord {
    /// Null in the sentinel.
    routine: AtomicPtr<Routine>,
    /// The instruction being run. This and the rest mean nothing in a native function's frame.
    pub(crate) pc: AtomicPtr<Op>,
    pub(crate) registers: Cell<*mut Word>,
    /// The caller's register for the result, or [`Self::TO_NATIVE`].
    pub(crate) result: Cell<usize>,
}

impl FrameRecord {
    /// The result goes to the Rust code that entered the interpreter.
    pub(crate) const TO_NATIVE: usize = usize::MAX;

    pub(crate) fn of(routine: &Routine) -> Self {
        FrameRecord { routine: AtomicPtr::new(ptr::from_ref(routine).cast_mut()), ..Self::default() }
    }

    /// # Safety
    /// The frame is on a stack.
    #[inline(always)]
    pub(crate) unsafe fn routine<'s>(&self) -> Option<&'s Routine> {
        // SAFETY: a function stays alive while it runs.
        unsafe { self.routine.load(Relaxed).as_ref() }
    }

    /// # Safety
    /// The frame is on a stack, and is a Starlark function's.
    #[inline(always)]
    pub(crate) unsafe fn code<'s>(&self) -> &'s Code {
        // SAFETY: such a frame's pointer was made from a `Code`, which starts with its routine.
        unsafe { &*self.routine.load(Relaxed).cast() }
    }

    /// For a Starlark function's frame, its code and the number of the instruction being run.
    ///
    /// # Safety
    /// The frame is on a stack.
    #[inline]
    pub(crate) unsafe fn running<'s>(&self) -> Option<(&'s Code, usize)> {
        // SAFETY: as the caller promises. Only Starlark functions have instructions.
        unsafe {
            let start = self.routine()?.start();
            (!start.is_null()).then(|| (self.code(), self.pc.load(Relaxed).offset_from_unsigned(start)))
        }
    }

    /// The records from `top` down.
    ///
    /// # Safety
    /// They stay on their stack for `'s`.
    #[inline]
    pub(crate) unsafe fn records<'s>(top: *const FrameRecord) -> impl Iterator<Item = &'s FrameRecord> {
        // SAFETY: the walk stops at the sentinel.
        (0..).map(move |depth| unsafe { &*top.sub(depth) }).take_while(|frame| !frame.routine.load(Relaxed).is_null())
    }

    /// The frames from `top` down, starting with a built-in that is being run in line, if any.
    ///
    /// # Safety
    /// As for [`Self::records`].
    pub(crate) unsafe fn walk<'s>(top: *const FrameRecord) -> impl Iterator<Item = Frame<'s>> {
        // SAFETY: as the caller promises.
        unsafe {
            let inlined = (*top).running().and_then(|(code, pc)| code.ops.get(pc)?.instr.intrinsic());
            let inlined: Option<&Arc<FunctionInfo>> = inlined.and_then(stdlib::intrinsic_info);
            inlined.map(|function| Frame { function, pc: 0 }).into_iter().chain(Self::walk_pushed(top))
        }
    }

    /// The frames from `top` down. A built-in that fails or calls back always has one of its own.
    ///
    /// # Safety
    /// As for [`Self::records`].
    pub(crate) unsafe fn walk_pushed<'s>(top: *const FrameRecord) -> impl Iterator<Item = Frame<'s>> {
        // SAFETY: as the caller promises.
        unsafe {
            Self::records(top).filter_map(|frame| {
                Some(Frame { function: &frame.routine()?.info, pc: frame.running().map_or(0, |(_, pc)| pc as u32) })
            })
        }
    }
}

pub(crate) struct Stack {
    top: AtomicPtr<FrameRecord>,
    /// A call from this frame or above needs [`Self::make_room`] first.
    frame_limit: Cell<*mut FrameRecord>,
    register_limit: Cell<*mut Word>,
    frames: Cell<*mut FrameRecord>,
    registers: Cell<*mut Word>,
    max_depth: usize,
    blocks: RefCell<Blocks>,
    has_grown: Cell<bool>,
}

struct Blocks {
    frames: Block,
    registers: Block,
    /// Earlier and smaller ones, oldest first.
    retired_frames: Vec<Block>,
    retired_registers: Vec<Block>,
}

fn new_array<T>(len: usize) -> Result<Block> {
    Block::new_visible(len * size_of::<T>()).ok_or_else(Error::out_of_memory)
}

fn start_of<T>(block: &Block) -> *mut T {
    ptr::with_exposed_provenance_mut(block.start)
}

impl Stack {
    pub(crate) fn new(max_depth: usize) -> Self {
        let allocated =
            new_array::<FrameRecord>(FIRST_FRAMES).and_then(|frames| Ok((frames, new_array::<Word>(FIRST_REGISTERS)?)));
        let (frames, registers) = allocated.expect("no memory for a thread");
        // SAFETY: the array is new, and not empty.
        unsafe { start_of::<FrameRecord>(&frames).write(FrameRecord::default()) };
        let stack = Stack {
            top: AtomicPtr::default(),
            frame_limit: Cell::default(),
            register_limit: Cell::default(),
            frames: Cell::default(),
            registers: Cell::default(),
            max_depth,
            blocks: RefCell::new(Blocks {
                frames,
                registers,
                retired_frames: Vec::new(),
                retired_registers: Vec::new(),
            }),
            has_grown: Cell::new(true),
        };
        stack.reset();
        stack
    }

    pub(crate) fn set_max_depth(&mut self, max_depth: usize) {
        self.max_depth = max_depth;
        self.set_frame_limit(&self.blocks.borrow());
    }

    fn set_frame_limit(&self, blocks: &Blocks) {
        let usable = blocks.frames.size / size_of::<FrameRecord>() - 2;
        self.frame_limit.set(self.frames.get().wrapping_add(usable.min(self.max_depth)));
    }

    /// Empties a stack that has no frames, and gives back what it has grown by.
    #[inline]
    pub(crate) fn reset(&self) {
        if self.has_grown.take() {
            self.shrink();
        }
        // SAFETY: no array is shorter than the first, and zero is an integer.
        unsafe { self.registers.get().write_bytes(0, READY_REGISTERS) };
        self.register_limit.set(self.register(READY_REGISTERS));
    }

    #[cold]
    fn shrink(&self) {
        let Blocks { frames, registers, retired_frames, retired_registers } = &mut *self.blocks.borrow_mut();
        for (current, retired) in [(&mut *frames, &mut *retired_frames), (&mut *registers, &mut *retired_registers)] {
            if let Some(kept) = retired.iter_mut().rfind(|block| current.size > MAX_KEPT && block.size <= MAX_KEPT) {
                std::mem::swap(current, kept);
            }
        }
        self.frames.set(start_of(frames));
        self.registers.set(start_of(registers));
        self.set_top(self.frames.get());
        self.frame_limit.set(self.frames.get());
        retired_frames.clear();
        retired_registers.clear();
    }

    #[inline(always)]
    pub(crate) fn top_slot(&self) -> &AtomicPtr<FrameRecord> {
        &self.top
    }

    #[inline(always)]
    pub(crate) fn top(&self) -> *mut FrameRecord {
        self.top.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set_top(&self, top: *mut FrameRecord) {
        compiler_fence(Release);
        self.top.store(top, Relaxed);
        compiler_fence(Release);
    }

    #[inline(always)]
    pub(crate) fn depth(&self) -> usize {
        (self.top().addr() - self.frames.get().addr()) / size_of::<FrameRecord>()
    }

    /// Pushes a native function's frame above `top`.
    ///
    /// # Safety
    /// The top frame is a Starlark function's, or room has been made. The routine outlives the frame.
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
    /// [`Self::has_room`] holds, and the code outlives the frame.
    #[inline(always)]
    pub(crate) unsafe fn push(
        &self,
        top: *mut FrameRecord,
        code: &Code,
        registers: *mut Word,
        result: usize,
    ) -> *mut FrameRecord {
        let (routine, pc) = (ptr::from_ref(code).cast_mut().cast::<Routine>(), code.routine.start().cast_mut());
        // SAFETY: as the caller promises.
        unsafe {
            let frame = top.add(1);
            frame.write(FrameRecord {
                routine: routine.into(),
                pc: pc.into(),
                registers: registers.into(),
                result: result.into(),
            });
            self.set_top(frame);
            frame
        }
    }

    /// Whether a frame whose registers reach `end` may be pushed above `top`.
    #[inline(always)]
    pub(crate) fn has_room(&self, top: *mut FrameRecord, end: *mut Word) -> bool {
        top < self.frame_limit.get() && end <= self.register_limit.get()
    }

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
        if self.register_limit.get() > self.register(first + MAX_DEAD_REGISTERS) { self.pass_dead() } else { first }
    }

    /// Gives up what a deep recursion has left, and returns the end of the frame that reaches farthest.
    #[cold]
    fn pass_dead(&self) -> usize {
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
            unsafe { frame.running() }.map(|(code, _)| self.number_of(frame.registers.get()) + code.frame_size)
        })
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
        if (depth + 3) * size_of::<FrameRecord>() > blocks.frames.size {
            heap.check_memory(blocks.frames.size * 2)?;
            let larger = new_array::<FrameRecord>(depth * 2 + 4)?;
            // SAFETY: the new array is larger than the part of the old one that is in use.
            unsafe { start_of::<FrameRecord>(&larger).copy_from_nonoverlapping(self.frames.get(), depth + 1) };
            self.frames.set(start_of(&larger));
            self.set_top(self.frames.get().wrapping_add(depth));
            blocks.retired_frames.push(std::mem::replace(&mut blocks.frames, larger));
            self.has_grown.set(true);
        }
        self.set_frame_limit(blocks);
        if end * size_of::<Word>() > blocks.registers.size {
            let len = (end * 2).min(MAX_REGISTERS);
            heap.check_memory(len * size_of::<Word>())?;
            let larger = new_array::<Word>(len)?;
            // SAFETY: likewise, and the frames are on this stack.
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
        let wanted = if end > valid { (end + spare).min(blocks.registers.size / size_of::<Word>()) } else { valid };
        // SAFETY: the range is within the array, and zero is an integer.
        unsafe { self.register(valid).write_bytes(0, wanted - valid) };
        self.register_limit.set(self.register(wanted));
        Ok(())
    }

    /// For a collection: clears the registers from number `end` on, and returns those from the heap's
    /// floor up to there.
    pub(crate) fn roots(&self, heap: &Heap, end: usize) -> &[Cell<Word>] {
        if self.number_of(self.register_limit.get()) > end * 4 + MAX_DEAD_REGISTERS {
            // A caller's frame may reach beyond its callee's.
            self.register_limit.set(self.register(self.frame_ends().fold(end, usize::max)));
        }
        let (floor, valid) = (heap.floor_register(), self.number_of(self.register_limit.get()));
        // SAFETY: registers are initialised up to the limit, and nobody borrows those above the floor.
        let above_floor: &[Cell<Word>] =
            unsafe { std::slice::from_raw_parts(self.register(floor).cast(), valid - floor) };
        let (live, dead) = above_floor.split_at(end - floor);
        dead.iter().for_each(|register| register.set(Value::ZERO));
        live
    }
}

#[cfg(test)]
mod tests {
    use super::MAX_DEAD_REGISTERS;
    use crate::{Globals, Program, Thread, native};

    #[test]
    fn a_callback_has_few_registers_to_clear_whatever_its_callers_have_used() {
        let key = native!(fn check(cx, result: crate::Value) {
            let stack = &cx.vm().stack;
            let above = stack.number_of(stack.register_limit.get()) - cx.heap().floor_register();
            assert!(above <= MAX_DEAD_REGISTERS, "{above} registers are above the floor");
            Ok(result)
        });
        let globals = Globals::extended().builder().function(key).build().unwrap();
        let (wide, some) = ("x, ".repeat(20_000), "x, ".repeat(50));
        let prelude = format!(
            "x = [0]
def sort(): return sorted([1, 2, 3], key = lambda n: check([-n])) == [3, 2, 1] or fail('unsorted')
def deep(n, then): return [{some}deep(n - 1, then)] if n else then()\n"
        );
        let uses = [
            format!("[{wide}]\nsort()"),
            format!("[{wide}sort(), {wide}]"),
            format!("[{wide}]\nstruct(sort = sort).sort()"),
            "deep(200, sort)".to_owned(),
            "def both(): return len(deep(200, list)) and sort()\ndeep(200, both)".to_owned(),
        ];
        for text in uses {
            let program = Program::compile("wide.star", format!("{prelude}{text}"), &globals).unwrap();
            Thread::new().execute(&program).unwrap();
        }
    }
}
