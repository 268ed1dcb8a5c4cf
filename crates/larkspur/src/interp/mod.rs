//! The interpreter.

#![allow(unsafe_code)]

mod bind;
mod call;
mod entry;
mod fold;
mod handlers;
mod loops;
pub(crate) mod machine;
pub(crate) mod variables;

use crate::runtime::code;
use crate::runtime::code::{AttrSite, Code, Keywords, Routine};
use crate::runtime::stack::FrameRecord;
use crate::runtime::vm::{FailureHandler, MAX_LOAD_DEPTH, Vm};
